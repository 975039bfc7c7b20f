/* Puts what the replicas came to into a trial's summary and warnings. */
#pragma once

#include "models/recovery/replica.h"

/* Adds `campaign`. */
void results_put_campaign(struct arena *arena, const struct ground *ground, const struct replica_tally *tallies,
                          struct trial *trial);

/* Adds `recovery` and `events`, for a single run. */
void results_put_recovery(struct arena *arena, const struct ground *ground, const struct replica_tally *tally,
                          struct trial *trial);

/* If heat or power play a part, replaces the trial's temperatures and sensors with those of the first replica up to
 * `until_s`. A single run's `cooling` is replaced too; a campaign's is dropped, as one replica does not stand for all.
 */
bool results_put_heat(struct arena *arena, const struct ground *ground, const struct replica_tally *first,
                      double until_s, bool recording, struct trial *trial, struct error *error);
