/* Max-min fair rates, repaired where a change disturbs them.
 *
 * Rates are integers. They are those of water-filling in whole steps: all rise together, and a link that cannot afford
 * one more step for all its rising flows stops them all. So they depend on the present flows alone, never on history or
 * numbering, which is what lets the shortcuts be exact. */
#pragma once

#include "sim/heap.h"
#include "sim/network/network.h"
#include "sim/prefetch.h"

#define RATE_UNBOUNDED ((uint64_t)1 << 62)

/* One flow's demand. The owner zeroes it once, and sets the first three fields before each maxmin_add. */
struct demand {
    const struct hop *hops; /* each link at most once */
    int32_t hop_count;
    uint64_t limit; /* its own ceiling, at most RATE_UNBOUNDED */

    uint64_t rate;
    uint64_t ceiling;                    /* its rate if it were alone */
    struct maxmin_link *bottleneck;      /* null at its ceiling */
    struct demand *next_held, **held_by; /* in its bottleneck's list */
    int32_t held_weight;
    int32_t changed_place; /* in `changed`, plus one */
    int32_vec places;      /* by hop: where it is in that link's `uses` */
};

struct maxmin_use {
    struct demand *demand;
    int32_t weight, hop;
};

/* What a change of rate reads of each link on the way fills the first cache line. */
struct maxmin_link {
    _Alignas(CACHE_LINE) uint128 load;
    uint64_t due; /* its key among the disturbed; RATE_UNBOUNDED if it is not there, and 0 while it is being levelled */
    uint64_t capacity, weight;
    struct demand *held; /* the flows whose bottleneck it is */
    uint64_t level;      /* their rate; RATE_UNBOUNDED if there are none */
    /* Bounds, exact only after a scan: no other flow is faster, and none of those held has a lower ceiling. */
    uint64_t others_rate, held_ceiling;
    uint64_t held_weight;
    VEC(struct maxmin_use) uses;
    struct heap_node node;
};

struct maxmin {
    struct arena *arena;
    struct maxmin_link *links;
    heap disturbed;               /* links to revisit, by a bound on the lowest rate that they could change */
    VEC(struct demand *) changed; /* new ones, and those whose rate may have changed; null where one was removed */
};

/* Capacities start at 0. */
void maxmin_init(struct maxmin *solver, struct arena *arena, int32_t link_count);
void maxmin_set_capacity(struct maxmin *solver, int32_t index, uint64_t capacity);
void maxmin_add(struct maxmin *solver, struct demand *demand);
void maxmin_remove(struct maxmin *solver, struct demand *demand);

/* Its rate if it were alone. */
uint64_t maxmin_ceiling(const struct maxmin *solver, const struct demand *demand);

/* Brings every rate up to date. The caller then reads `changed`, and calls maxmin_clear_changed. */
void maxmin_solve(struct maxmin *solver);
void maxmin_clear_changed(struct maxmin *solver);

static inline bool maxmin_is_stale(const struct maxmin *solver)
{
    return solver->disturbed.count || solver->changed.count;
}
