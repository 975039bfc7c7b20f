/* What an exchange does when it runs alone, remembered for each pattern of its endpoints' start times. */
#pragma once

#include "models/runtime/internal.h"
#include "models/runtime/shortcuts/sandbox.h"

enum { OUTCOMES_KEPT = 16 };

struct link_outcome {
    int64_t bytes, from_ps, to_ps;
};

/* Times count from the first start. */
struct outcome {
    int32_t users; /* it is not replaced while it has any */
    int64_t *done_ps, end_ps;
    struct link_outcome *links; /* in the order of the wiring's */
    struct queue_use *queues;   /* likewise; null unless the network has them */
    wire_holdup_vec holdups;
    struct tally tally;
};

struct memo {
    /* Learning an outcome and then being intruded on does the work twice; a wiring that keeps doing so rests. */
    int32_t wasted, resting;
    bool may_wait;        /* for members that start late */
    int64_t lease_ticket; /* of the lease that holds its links, or its negative if that cannot; see lookahead.h */
    int32_t count, next_to_replace;
    uint64_t keys[OUTCOMES_KEPT]; /* of the starts and of the state of the links */
    struct outcome *outcomes[OUTCOMES_KEPT];
};

struct outcomes *outcomes_create(struct run *run);
void outcomes_link_changing(struct outcomes *outcomes, int32_t link, double bytes_per_s);

struct memo *memo_of(struct wiring *wiring);

/* Null if the exchange never ends, as when it would outlast the range of time, or if the run is cancelled. Sets
 * `*learned` if it had to be simulated. */
struct outcome *outcome_find(struct outcomes *outcomes, struct wiring *wiring, const int64_t *start_ps,
                             int64_t first_ps, enum account account, bool *learned);

/* Adds its messages and bytes to the run's. */
void outcome_charge(struct run *run, const struct wiring *wiring, const struct outcome *outcome, int64_t first_ps,
                    enum account account);
void outcome_charge_holdups(struct match *match, const wire_holdup_vec *holdups);

/* Runs the match from its `start_ps` up to the present, and lets it go on as messages. */
void outcome_replay(struct outcomes *outcomes, struct match *match);
