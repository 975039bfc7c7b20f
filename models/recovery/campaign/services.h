/* The sensors and actions that a script's hooks can call, as `podsim.NAME`. */
#pragma once

#include "models/recovery/campaign/repeat.h"

extern const char *const service_names[]; /* ended by a null */

/* As `serve` in interpreter.h. The context is a job_state. */
bool services_serve(void *context, int32_t service, const struct value *arguments, struct value *results,
                    struct error *error);
