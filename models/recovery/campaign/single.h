/* A recovery policy with no campaign: the scenario's faults strike one run of the workload. */
#pragma once

#include "models/trial/trial.h"

/* As trial_run. The first attempt is simulated with its faults, and has the timeline. If the policy has to stop it, the
 * rest is worked out as in a campaign. */
bool single_run(struct arena *arena, const struct experiment *experiment, const struct trial_options *options,
                struct trial *trial, struct error *error);
