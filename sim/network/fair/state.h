/* The state of a fair network, shared by the files of this folder and by no one else. */
#pragma once

#include "sim/network/fair/clusters/clusters.h"

/* Rates count fractions of a byte a second, so that even a slow link divides evenly enough. */
enum { RATE_PER_BYTE = 4096 };
#define WORK_PER_BYTE ((uint64_t)PS_PER_S * RATE_PER_BYTE)

struct fair_flow {
    _Alignas(CACHE_LINE) struct flow flow; /* first, so that a flow is its fair_flow */
    int32_t place;                         /* among the network's flows */
    bool alone;
    int64_t metered_bytes, metered_ps;
    struct progress progress; /* unless it is in a cluster */
    struct cluster_place in_cluster;
    struct demand demand; /* unless it is in a cluster, or alone */
};

/* The last answer to whether other callers fill a link. */
struct fullness {
    int64_t asked_ps;
    uint64_t caller;
    bool full;
};

struct fair {
    struct network network;
    struct arena *arena;
    VEC(struct fair_flow *) flows; /* the first `flow_count` are under way, and the rest are spare */
    int32_t flow_count;
    void (*on_rate)(struct flow *flow, uint64_t rate);
    /* By link. */
    struct fair_link *links;
    struct clock **clock_of; /* of the flows that it holds */
    const struct link_spec *specs;
    struct fullness *fullness;

    int64_t fetched_ps;    /* what finishes by then has been asked for... */
    int64_t fetch_span_ps; /* ...and this is how much further the next asking goes */

    struct clock stopped; /* for flows that wait for their first rate; it does not list them */
    struct clusters clusters;
    struct clocks clocks;
    struct maxmin solver;
};

#define FAIR(network) ((struct fair *)(network))
#define FLOW_WITH(member, pointer) ((struct fair_flow *)((char *)(pointer)-offsetof(struct fair_flow, member)))

static inline uint64_t rate_from(double bytes_per_s)
{
    double rate = bytes_per_s * RATE_PER_BYTE;
    return rate < (double)CAPACITY_MAX ? (uint64_t)rate : CAPACITY_MAX;
}

static inline uint64_t limit_of(const struct path *path)
{
    return path->max_bytes_per_s ? rate_from((double)path->max_bytes_per_s) : RATE_UNBOUNDED;
}

static inline struct fair_flow *flow_on(const struct fair *fair, int32_t link, int32_t index)
{
    if (link == ALL_LINKS)
        return fair->flows.items[index];
    if (fair->links[link].alone)
        return fair->links[link].alone;
    if (fair->links[link].place.cluster)
        return FLOW_WITH(in_cluster, cluster_flow_on(fair->links[link].place, index)->place);
    return FLOW_WITH(demand, fair->solver.flows[link].uses.items[index].demand);
}

static inline uint32_t weight_on(const struct fair *fair, int32_t link, int32_t index)
{
    struct cluster_place place = fair->links[link].place;
    if (place.cluster)
        return cluster_flow_weight(cluster_flow_on(place, index), place);
    if (!fair->links[link].alone)
        return (uint32_t)fair->solver.flows[link].uses.items[index].weight;
    const struct hop *hop = fair->links[link].alone->flow.path->hops;
    while (hop->link != link)
        hop++;
    return (uint32_t)hop->weight;
}

/* Its rate must not have changed after `now_ps`. */
static inline struct pace pace_at(const struct fair_flow *flow, int64_t now_ps)
{
    if (flow->in_cluster.cluster)
        return cluster_pace(flow->in_cluster, now_ps);
    return progress_at(&flow->progress, now_ps);
}

/* As of the latest change that it has met. */
static inline struct pace latest_pace(const struct fair_flow *flow)
{
    const struct cluster *cluster = flow->in_cluster.cluster;
    return pace_at(flow, cluster ? cluster->set_ps : MAX(flow->progress.joined_ps, flow->progress.clock->set_ps));
}

static inline void tell_watcher(const struct fair *fair, struct fair_flow *flow)
{
    if (fair->on_rate)
        fair->on_rate(&flow->flow, flow->progress.clock->rate);
}

/* fetch_ahead.c: hints that the clusters' first flow, the next few flows, or these, are about to finish. */
void fair_fetch_first(const struct fair *fair);
void fair_fetch_due(struct fair *fair, int64_t now_ps);
void fair_fetch_finished(struct progress *const *finished, int32_t count);
