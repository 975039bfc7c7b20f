/* Max-min fair rates, repaired where a change disturbs them.
 *
 * Rates are integers. They are those of water-filling in whole steps: all rise together, and a link that cannot afford
 * one more step for all its rising flows stops them all. So they depend on the present flows alone, never on history or
 * numbering, which is what lets the shortcuts be exact.
 *
 * A flow is either at its ceiling or held by one link, its bottleneck, and then has that link's level for its rate. */
#pragma once

#include "sim/network/fair/worklist.h"
#include "sim/network/network.h"
#include "sim/prefetch.h"

#define RATE_UNBOUNDED ((uint64_t)1 << 62)
#define CAPACITY_MAX ((uint64_t)1 << 61)

enum { NO_LINK = -1 };

/* One flow's demand. The owner zeroes it once, and sets the first three fields before each maxmin_add. */
struct demand {
    const struct hop *hops; /* each link at most once */
    int32_t hop_count;
    uint64_t limit; /* its own ceiling, at most RATE_UNBOUNDED */

    const uint64_t *rate; /* its ceiling, or its bottleneck's level */
    uint64_t ceiling;     /* its rate if it were alone */
    int32_t bottleneck;   /* or NO_LINK */
    int32_t held_weight;  /* on its bottleneck */
    int32_t held_place;   /* in its bottleneck's `held` */
    int32_t moved_place;  /* in `moved`, plus one */
    int32_vec places;     /* by hop: where it is in that link's `uses` */
};

struct maxmin_use {
    struct demand *demand;
    int32_t weight, hop;
};

/* A link's sums. Its "others" are the flows that cross it, but that it does not hold. */
struct maxmin_link {
    _Alignas(CACHE_LINE) uint64_t left; /* capacity less the others' load, modulo 2^64 */
    int64_t alarm;                      /* it is disturbed if `left` is changed to less than this */
    uint64_t level;                     /* RATE_UNBOUNDED if it holds no flow */
    uint64_t weight, held_weight;
    /* Bounds, exact only after a scan: no other flow is faster, and none of those held has a lower ceiling. */
    uint64_t others_rate, held_ceiling;
    bool releveled; /* it is among the solver's */
};

struct held_flow {
    struct demand *demand;
    int32_t first_hop, hop_count; /* its stretch of `held_hops` */
};

/* A link's lists. */
struct maxmin_flows {
    _Alignas(CACHE_LINE) VEC(struct maxmin_use) uses;
    VEC(struct held_flow) held;
    VEC(struct hop) held_hops; /* where those put load on other links, unless `hops_are_stale` */
    bool hops_are_stale;
};

/* A flow that a link may have to take hold of. */
struct contender {
    struct demand *demand;
    uint64_t rate, weight;
};

struct maxmin {
    struct arena *arena;
    /* By link. */
    uint64_t *capacities;
    struct maxmin_link *links;
    struct maxmin_flows *flows;

    /* What has changed since maxmin_clear_changes. */
    VEC(struct demand *) moved; /* new, or with a new bottleneck or ceiling; null where one was removed */
    int32_vec releveled;        /* links with a new level */

    VEC(struct contender) contenders; /* scratch */
    struct worklist disturbed;
};

/* The solver must be zeroed. Capacities start at 0, and are at most CAPACITY_MAX. */
void maxmin_init(struct maxmin *solver, struct arena *arena, int32_t link_count);
void maxmin_set_capacity(struct maxmin *solver, int32_t index, uint64_t capacity);
void maxmin_add(struct maxmin *solver, struct demand *demand);
void maxmin_remove(struct maxmin *solver, struct demand *demand);

/* Brings every rate up to date. The caller then reads `moved` and `releveled`, and calls maxmin_clear_changes. */
void maxmin_solve(struct maxmin *solver);
void maxmin_clear_changes(struct maxmin *solver);

/* Of the flows on a link, as last solved. */
uint64_t maxmin_load(const struct maxmin *solver, int32_t index);

static inline bool maxmin_is_stale(const struct maxmin *solver)
{
    return !worklist_is_empty(&solver->disturbed) || solver->moved.count;
}

/* The rate of a flow that has these links to itself. */
static inline uint64_t maxmin_ceiling(const struct maxmin *solver, const struct hop *hops, int32_t hop_count,
                                      uint64_t limit)
{
    for (const struct hop *hop = hops, *end = hop + hop_count; hop < end; hop++) {
        uint64_t capacity = solver->capacities[hop->link];
        uint64_t alone = hop->weight <= 1 ? capacity : capacity / (uint32_t)hop->weight;
        limit = MIN(limit, alone);
    }
    return limit;
}
