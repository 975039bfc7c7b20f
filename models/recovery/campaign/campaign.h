/* Runs an experiment that has a recovery policy or a campaign. */
#pragma once

#include "models/trial/trial.h"

/* As trial_run. With a campaign, the workload is the step that is repeated for the campaign's duration; without one,
 * the scenario's faults strike one run of it, and the policy acts. */
bool campaign_run(struct arena *arena, const struct experiment *experiment, const struct trial_options *options,
                  struct trial *trial, struct error *error);
