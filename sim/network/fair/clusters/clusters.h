/* A few flows that share their links with no others. Where a change moves many of them, it is quickest to find all
 * their rates afresh, from a few lines of memory that hold all there is to know. */
#pragma once

#include "sim/network/fair/clocks.h"

enum { CLUSTER_FLOWS_MAX = 128, CLUSTER_LINKS_MAX = 32, CLUSTER_HOPS_MAX = 7 };

/* A link's share is a capacity and the weight of the flows that share it, in one word. So one subtraction takes out a
 * flow and its rate, and no level times a weight overflows. */
enum { CLUSTER_WEIGHT_MAX = 7, CLUSTER_WEIGHT_BITS = 10, CLUSTER_CAPACITY_BITS = 64 - CLUSTER_WEIGHT_BITS };
_Static_assert(CLUSTER_WEIGHT_MAX *CLUSTER_FLOWS_MAX < 1 << CLUSTER_WEIGHT_BITS, "the weights on a link fit");

static inline uint64_t share_of(uint64_t capacity, uint64_t weight)
{
    return capacity << CLUSTER_WEIGHT_BITS | weight;
}

static inline uint64_t share_capacity(uint64_t share)
{
    return share >> CLUSTER_WEIGHT_BITS;
}

static inline uint64_t share_weight(uint64_t share)
{
    return share % (1 << CLUSTER_WEIGHT_BITS);
}

/* Part of each flow and of each link. */
struct cluster_place {
    struct cluster *cluster; /* or null */
    int32_t index;
};

/* Its flows are all in one cluster, or all the solver's; or there is one, which is alone. */
struct fair_link {
    _Alignas(CACHE_LINE / 2) struct cluster_place place;
    struct fair_flow *alone;
    int32_t flow_count;
};

struct cluster_flow {
    uint128 work;                /* that is left at the cluster's `set_ps` */
    uint64_t rate, earlier_rate; /* in force since then, and just before */
    uint64_t limit;
    struct cluster_place *place;
    struct cluster_hop {
        uint8_t link, weight;
    } hops[CLUSTER_HOPS_MAX]; /* if there is one, the second repeats it */
    uint8_t hop_count;
};

struct cluster_link {
    uint128 flows; /* a bit for each */
    uint64_t share;
    int32_t number; /* in the network */
};

/* [a][b] is the weight on link b of the flows that also cross a. */
typedef uint16_t pair_weights[CLUSTER_LINKS_MAX][CLUSTER_LINKS_MAX];

struct link_pairs {
    pair_weights all, unlimited;
};

struct cluster {
    struct heap_node node; /* first, so that a node is its cluster */
    bool unsolved;         /* it is listed as such */
    bool may_split;        /* a flow has left that may have been all that connected two parts */
    bool has_pair_weights;
    uint8_t solves; /* modulo 256 */
    int32_t waste;  /* flows that were solved again of late, where repairing would have been quicker */
    int32_t link_count;
    int32_t long_count;  /* the first so many flows are behind; see long_flows.h */
    uint32_t used_links; /* a bit for each; links keep their indexes, and flows do not */
    int64_t set_ps;
    uint64_t horizon_ps;                  /* a guess: a flow finishes within this */
    uint64_t lowest_limit, highest_limit; /* bounds */
    uint128 limited;                      /* a bit for each flow that has one */
    struct cluster_place *first;          /* the one flow that finishes when it is filed; null if that is not known */
    VEC(struct cluster_flow) flows;
    VEC(struct cluster_link) links;
    uint8_t order[CLUSTER_LINKS_MAX]; /* of the used links: that in which they filled last time */
    struct link_pairs *pairs;         /* kept only for many flows, none of more than two hops */
    uint64_t shape;                   /* kept with those; see known_levels.h */
    struct solve_log *log;            /* of its long flows */
};

struct clusters {
    struct arena *arena;
    const uint64_t *capacities; /* by link; one that is in a cluster must not change */
    struct fair_link *links;
    heap finishes; /* by when a flow first may; one whose flows have just finished waits for its rates */
    VEC(struct cluster *) unsolved, spare;
    VEC(struct cluster *) wasteful; /* those in which changes move few flows; the owner empties them, and this */
    struct known_levels *known;     /* null until a cluster has pair weights */
    bool out_of_range;              /* a flow was to finish beyond the range of time */
};

/* Removes the lowest bit of a set that has one, and returns its index. */
static inline int32_t take_lowest_bit(uint128 *bits)
{
    uint64_t low = (uint64_t)*bits, high = (uint64_t)(*bits >> 64);
    *bits &= *bits - 1;
    return __builtin_ctzll(low ? low : high) + (low ? 0 : 64);
}

static inline uint128 cluster_all_flows(const struct cluster *cluster)
{
    return ~(uint128)0 >> (CLUSTER_FLOWS_MAX - cluster->flows.count);
}

static inline struct cluster_flow *cluster_flow_at(struct cluster_place place)
{
    return &place.cluster->flows.items[place.index];
}

static inline struct cluster *clusters_filed_at(const struct clusters *clusters, int32_t place)
{
    return (struct cluster *)clusters->finishes.items[place].node;
}

/* long_flows.c */
/* Brings them up to `set_ps`, and leaves the cluster with none. */
void long_flows_catch_up(struct cluster *cluster);
struct pace long_flow_pace(const struct cluster *cluster, const struct cluster_flow *flow, int64_t now_ps);
uint64_t long_flow_earlier_rate(const struct cluster *cluster, const struct cluster_flow *flow, int64_t now_ps);

/* For one that is not behind. */
static inline struct pace cluster_flow_pace(const struct cluster *cluster, const struct cluster_flow *flow,
                                            int64_t now_ps)
{
    uint128 served = (uint128)flow->rate * (uint64_t)(now_ps - cluster->set_ps);
    return (struct pace){now_ps, served < flow->work ? flow->work - served : 0, flow->rate,
                         cluster->set_ps < now_ps ? flow->rate : flow->earlier_rate};
}

/* As progress_at. */
static inline struct pace cluster_pace(struct cluster_place place, int64_t now_ps)
{
    return place.index < place.cluster->long_count ? long_flow_pace(place.cluster, cluster_flow_at(place), now_ps)
                                                   : cluster_flow_pace(place.cluster, cluster_flow_at(place), now_ps);
}

/* Its pace's `earlier_rate`, or 0 if it has no work left. */
static inline uint64_t cluster_earlier_rate(struct cluster_place place, int64_t now_ps)
{
    if (place.index < place.cluster->long_count)
        return long_flow_earlier_rate(place.cluster, cluster_flow_at(place), now_ps);
    struct pace pace = cluster_flow_pace(place.cluster, cluster_flow_at(place), now_ps);
    return pace.work ? pace.earlier_rate : 0;
}

/* A bit for each. */
static inline uint128 cluster_flows_on(struct cluster_place link)
{
    return link.cluster->links.items[link.index].flows;
}

/* The flow on a link that has this index there. */
const struct cluster_flow *cluster_flow_on(struct cluster_place link, int32_t index);

static inline uint32_t cluster_flow_weight(const struct cluster_flow *flow, struct cluster_place link)
{
    const struct cluster_hop *hop = flow->hops;
    while (hop->link != link.index)
        hop++;
    return hop->weight;
}

/* Puts a flow into the cluster, or into a new one if that is null, and returns which. Its links must be in no other.
 * Null, having changed nothing, if there is no room. Its rate holds until the next solve. */
struct cluster *cluster_add(struct clusters *clusters, struct cluster *cluster, struct cluster_place *place,
                            const struct demand *demand, const struct pace *pace);
/* Gives a flow a pace that it has had since any time up to the present. */
void cluster_set_pace(struct clusters *clusters, struct cluster_place place, const struct pace *pace);
void cluster_remove(struct clusters *clusters, struct cluster_place *place);
/* By their indexes. */
void cluster_swap_flows(struct cluster *cluster, int32_t one, int32_t other);
/* Returns the one that has all the flows; null, having changed nothing, if there is no room. */
struct cluster *cluster_merge(struct clusters *clusters, struct cluster *one, struct cluster *other);
/* May move parts that are no longer connected into new clusters, which join the unsolved ones. */
void cluster_split_if_loose(struct clusters *clusters, struct cluster *cluster);

/* rates.c */
void clusters_solve(struct clusters *clusters, int64_t now_ps);

static inline int64_t clusters_next_ps(const struct clusters *clusters)
{
    return clusters->finishes.count ? (int64_t)clusters->finishes.items[0].key : TIME_NEVER;
}

/* Removes some of the flows that finish at clusters_next_ps, and returns how many; it may be none. */
int32_t clusters_take_finished(struct clusters *clusters, struct cluster_place **finished, int32_t count_max);

/* They must have been solved. */
void clusters_shift(struct clusters *clusters, int64_t later_ps);
