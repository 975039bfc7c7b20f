/* What an exchange does when it runs alone, remembered for each pattern of its endpoints' start times, and shared by
 * all wirings with one signature. */
#pragma once

#include "models/runtime/shortcuts/leasing.h"
#include "models/runtime/shortcuts/sandbox.h"

/* Times count from the first start. */
struct outcome {
    int32_t users; /* its table, while it is there, and whoever else reads it later */
    struct outcome_table *table;
    int64_t end_ps;
    struct tally tally;
    struct link_outcome *links; /* in the order of the wiring's */
    struct queue_use *queues;   /* likewise; null unless the network has them */
    wire_holdup_vec holdups;
    int64_t done_ps[]; /* by endpoint */
};

/* Executions of a wiring whose bytes the meter has yet to hear of. All lie in one of its windows. */
struct unmetered {
    const struct wiring *wiring;
    int64_t count, end_ps;
    const struct outcome *like; /* any of their outcomes, since all have the same bytes */
};

/* What the shortcuts keep of a wiring. */
struct memo {
    struct outcome_table *table; /* of its signature as of `epoch`; null until first used */
    uint32_t epoch;
    bool may_wait; /* for members that start late */
    /* Learning an outcome and then being intruded on does the work twice; a wiring that keeps doing so rests. */
    int32_t wasted, resting;
    struct unmetered unmetered;
    struct leasing leasing;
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

/* Adds its messages to the run's. Its bytes may wait in `unmetered` until the next outcomes_meter, which must come
 * before the meter is read, and before a link or a route changes. */
void outcome_charge(struct outcomes *outcomes, struct unmetered *unmetered, const struct wiring *wiring,
                    const struct outcome *outcome, int64_t first_ps, enum account account);
void outcomes_meter(struct outcomes *outcomes);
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
