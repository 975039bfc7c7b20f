/* Adds the messages of reused outcomes to the run's tallies, and their bytes to its meter. Executions that lie in one
 * window of the meter are only counted, and added together later. */
#pragma once

#include "models/runtime/internal.h"
#include "models/runtime/shortcuts/outcome.h"

/* Executions of one wiring, which follow one another. A zeroed one is empty. */
struct uncharged {
    const struct wiring *wiring; /* null if there are none */
    const struct outcome *like;  /* any of their outcomes, since all have the same messages */
    int64_t count, last_arrival_ps;
    int64_t until_ps; /* the end of their window */
    enum account account;
};

/* Start them as `{.run = run}`. */
struct charges {
    struct run *run;
    VEC(struct uncharged *) waiting;
};

/* Only for charges_add. */
void charges_add_first(struct charges *charges, struct uncharged *uncharged, const struct wiring *wiring,
                       const struct outcome *outcome, int64_t first_ps, enum account account);

static inline void charges_add(struct charges *charges, struct uncharged *uncharged, const struct wiring *wiring,
                               const struct outcome *outcome, int64_t first_ps, enum account account)
{
    if (uncharged->wiring != wiring || uncharged->account != account ||
        first_ps + outcome->end_ps >= uncharged->until_ps) {
        charges_add_first(charges, uncharged, wiring, outcome, first_ps, account);
        return;
    }
    uncharged->count++;
    uncharged->last_arrival_ps = MAX(uncharged->last_arrival_ps, first_ps + outcome->tally.last_arrival_ps);
}

/* Must come before the meter or the tallies are read, and before a link or a route changes. */
void charges_flush(struct charges *charges);
