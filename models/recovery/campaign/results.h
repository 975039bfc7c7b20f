/* Puts what the repeats came to into a trial's summary and warnings. */
#pragma once

#include "models/recovery/campaign/runner.h"

/* Adds `campaign`. */
void results_put_campaign(struct arena *arena, const struct setup *setup, const struct repeat_totals *totals,
                          const struct ledger *ledger, struct trial *trial);

/* Adds `recovery` and `events`, for a single run. */
void results_put_recovery(struct arena *arena, const struct setup *setup, const struct repeat_totals *totals,
                          struct trial *trial);

/* If heat or power play a part, replaces the trial's temperatures and sensors with those of the first repeat up to
 * `until_s`. A single run's `cooling` is replaced too; a campaign's is dropped, as one repeat does not stand for all.
 */
bool results_put_heat(struct arena *arena, const struct setup *setup, const struct repeat_totals *first, double until_s,
                      bool recording, struct trial *trial, struct error *error);
