/* The state of a fair network, shared by the files of this folder and by no one else. */
#pragma once

#include "sim/network/fair/clusters.h"

struct fair_flow {
    struct flow flow; /* first, so that a flow is its fair_flow */
    int64_t metered_bytes, metered_ps;
    int32_t place; /* among the network's flows */
    bool alone;
    struct cluster_place in_cluster;
    struct progress progress; /* unless it is in a cluster */
    struct demand demand;     /* unless it is in a cluster, or alone */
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

/* fetch_ahead.c: hints, for a fabric that does not fit in the cache, that the next flows or these are about to finish.
 */
void fair_fetch_due(struct fair *fair, int64_t now_ps);
void fair_fetch_finished(struct progress *const *finished, int32_t count);
