/* Runs all of a campaign's repeats, on as many threads as it has, with results that do not depend on them. */
#pragma once

#include "models/recovery/campaign/repeat.h"

struct repeat_totals {
    struct system_totals system;
    struct job_totals *jobs;
    struct job_totals
        all; /* of a campaign's jobs, the mean by their chips; of a single run's, the last to end. Counts are sums */
};

/* Returns the totals, by repeat, and adds to the events and the ledger. Null on error. `progress` has the callback, if
 * any. */
struct repeat_totals *repeats_run(struct arena *arena, const struct setup *setup, const struct run_options *progress,
                                  event_vec *events, struct ledger *ledger, struct error *error);
