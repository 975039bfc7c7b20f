/* Runs all of a campaign's repeats, on as many threads as it has, with results that do not depend on them. */
#pragma once

#include "models/recovery/campaign/repeat.h"

/* Returns the totals, by repeat, and appends the events. Null on error. `progress` has the callback, if any. */
struct repeat_totals *repeats_run(struct arena *arena, const struct setup *setup, const struct run_options *progress,
                                  event_vec *events, struct error *error);
