/* What an exchange does when it runs alone, remembered for each pattern of its endpoints' start times, and shared by
 * all wirings with one signature. */
#pragma once

#include "models/runtime/shortcuts/charges.h"
#include "models/runtime/shortcuts/lookahead/leasing.h"

/* What the shortcuts keep of a wiring. A call that runs ahead of the clock reads only the first cache line. */
struct memo {
    struct outcome *even; /* of its table, for equal starts; null until it is needed */
    uint32_t epoch;
    bool may_wait; /* for members that start late */
    struct uncharged uncharged;
    struct outcome_table *table; /* of its signature as of `epoch`; null until first used */
    /* Learning an outcome and then being intruded on does the work twice; a wiring that keeps doing so rests. */
    int32_t wasted, resting;
    struct leasing leasing;
    struct endpoint_links *endpoint_links;
};

struct outcomes *outcomes_create(struct run *run);
void outcomes_link_changing(struct outcomes *outcomes, int32_t link, double bytes_per_s);

struct memo *memo_create(struct wiring *wiring);

static inline struct memo *memo_of(struct wiring *wiring)
{
    return wiring->memo ? wiring->memo : memo_create(wiring);
}

/* Null if the exchange never ends, as when it would outlast the range of time, or if the run is cancelled. Sets
 * `*learned` if it had to be simulated. `start_ps` may be null if all start at `first_ps`. */
struct outcome *outcome_find(struct outcomes *outcomes, struct wiring *wiring, const int64_t *start_ps,
                             int64_t first_ps, enum account account, bool *learned);

/* For a user that is done with it. */
void outcome_release(struct outcome *outcome);

void outcome_charge_holdups(struct match *match, const wire_holdup_vec *holdups);

/* Where the components of the wiring's signature are kept. */
struct lane_components **outcomes_components(struct outcomes *outcomes, struct wiring *wiring);

/* It must be left empty: by an exchange that ends, or else by one of the next two functions. */
struct sandbox *outcomes_sandbox(struct outcomes *outcomes);
void outcomes_abandon_sandbox(struct outcomes *outcomes);
/* Its exchange has been run up to the present, and goes on at that site of the run. */
void outcomes_take_over_sandbox(struct outcomes *outcomes, struct exchange_site site);

/* Runs the match from its `start_ps` up to the present, and lets it go on as messages. */
void outcome_replay(struct outcomes *outcomes, struct match *match);
