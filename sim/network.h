/* Flows in time: each holds its max-min share of its links until its last byte has left. */
#pragma once

#include "sim/maxmin.h"
#include "sim/meter.h"
#include "sim/time.h"

struct path {
    const struct hop *hops;
    int32_t hop_count;
    int32_t contended_count;  /* the first so many; the others can never be full, and are only metered */
    uint64_t max_bytes_per_s; /* 0 for no limit but the links' */
    int64_t latency_ps;
};

struct flow {
    struct demand demand; /* first, so that a demand is its flow */
    struct heap_node node;
    const struct path *path;
    void (*left)(void *owner, const struct path *path); /* called once the last byte has */
    void *owner;

    uint64_t rate; /* in force since `settled_ps` */
    /* Its place among the finishes is exact if `exact`, and otherwise early enough for any rate up to `safe_rate`. */
    uint64_t safe_rate;
    bool exact;
    uint128 work; /* left at `settled_ps`, in rate times picoseconds, so that nothing drifts */
    int64_t settled_ps;
    int64_t bytes, wire_bytes; /* what is metered, and what takes up the links */
    int64_t metered_bytes, metered_ps;
};

struct network {
    struct arena *arena;
    struct maxmin solver;
    struct meter *meter;
    heap finishes; /* every flow, by when it may have left; the first is exact */
    VEC(struct flow *) spare;
    bool out_of_range; /* a flow was to end beyond the range of time */
};

/* The meter gives the number of links. Bandwidths start at 0. */
void network_init(struct network *network, struct arena *arena, struct meter *meter);
void network_set_bandwidth(struct network *network, int32_t link, double bytes_per_s);

/* A hint that a flow is about to start on the path. */
static inline void network_fetch_ahead(const struct network *network, const struct path *path)
{
    for (int32_t hop = 0; hop < path->contended_count; hop++)
        prefetch(&network->solver.links[path->hops[hop].link], sizeof(struct maxmin_link));
}

/* The path must outlive the flow. Rates are stale until network_solve. */
void network_start(struct network *network, int64_t now_ps, const struct path *path, int64_t bytes, int64_t wire_bytes,
                   void (*left)(void *owner, const struct path *path), void *owner);
/* Ends a flow early and without its callback. Returns the bytes that it had yet to carry. */
int64_t network_cancel(struct network *network, int64_t now_ps, struct flow *flow);

/* The rate of a flow that has the path to itself, in the solver's units, and how long such a flow lasts. */
uint64_t network_rate_alone(const struct network *network, const struct path *path);
int64_t network_sending_ps(int64_t wire_bytes, uint64_t rate);

/* Applies all changes since the last call. */
void network_solve(struct network *network, int64_t now_ps);

static inline int64_t network_next_ps(const struct network *network)
{
    return network->finishes.count ? (int64_t)network->finishes.items[0].key : TIME_NEVER;
}

/* Whether its last byte leaves in this instant, whatever happens to its links. */
bool network_flow_is_due(const struct flow *flow, int64_t now_ps);

/* Ends some of the flows that are due. Their callbacks must not cancel flows. */
void network_finish_due(struct network *network, int64_t now_ps);

/* Meters what the flows have carried so far. Rates must not have changed after `now_ps`. */
void network_meter_progress(struct network *network, int64_t now_ps);
/* The same for the flows of one link, before its bandwidth changes. */
void network_meter_link(struct network *network, int64_t now_ps, int32_t link);

/* Starts a copy of another network's flow, as far along as that is, and due when that is. */
void network_adopt(struct network *network, const struct flow *original, const struct path *path, void *owner,
                   int64_t finish_ps);

/* Moves every flow into a network with the same links. */
void network_move(struct network *from, struct network *to);
void network_shift(struct network *network, int64_t later_ps);

/* Equal for two networks whose flows are equally far along at their `now_ps`. */
uint64_t network_fingerprint(const struct network *network, int64_t now_ps);

static inline int32_t network_flow_count(const struct network *network, int32_t link)
{
    return network->solver.links[link].uses.count;
}

static inline struct flow *network_flow_on(const struct network *network, int32_t link, int32_t index)
{
    return (struct flow *)network->solver.links[link].uses.items[index].demand;
}

/* The share of the link's bandwidth in use; 1 if it has none. */
double network_load(const struct network *network, int32_t index);

/* Every flow in turn, for `index` below `finishes.count`. */
static inline struct flow *network_flow(const struct network *network, int32_t index)
{
    return (struct flow *)((char *)network->finishes.items[index].node - offsetof(struct flow, node));
}
