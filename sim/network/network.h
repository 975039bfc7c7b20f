/* The network as the rest of podsim sees it: start a flow, change a link, hear when a flow has left. How flows share
 * links is up to a model, which is one folder beside this header. */
#pragma once

#include "sim/meter.h"
#include "sim/time.h"

/* A flow of rate r takes weight * r of the link. Weights above 1 stand for folded flows. */
struct hop {
    int32_t link, weight;
};

struct path {
    const struct hop *hops;
    int32_t hop_count;
    int32_t contended_count;  /* the first so many; the others can never be full, and are only metered */
    uint64_t max_bytes_per_s; /* 0 for no limit but the links' */
    int64_t latency_ps;
};

struct flow {
    const struct path *path;                            /* must outlive the flow */
    void (*left)(void *owner, const struct path *path); /* called once the last byte has; it must cancel no flow */
    void *owner;
    int64_t bytes, wire_bytes; /* what is metered, and what takes up the links */
};

enum { ALL_LINKS = -1 };

/* The first member of a model's own state. */
struct network {
    const struct network_model *model;
    struct meter *meter;
    int64_t next_ps;   /* when it next has work to do, or TIME_NEVER */
    bool unsettled;    /* flows or links have changed in this instant */
    bool out_of_range; /* a flow was to end beyond the range of time */
};

struct network_model {
    /* The meter gives the number of links. Bandwidths start at 0, which is a link that is down. */
    struct network *(*create)(struct arena *arena, struct meter *meter);
    void (*set_bandwidth)(struct network *network, int32_t link, double bytes_per_s);
    void (*start)(struct network *network, int64_t now_ps, const struct flow *flow);
    /* Ends one of its flows early and without its callback. Returns the bytes that it had yet to carry. */
    int64_t (*cancel)(struct network *network, int64_t now_ps, struct flow *flow);

    /* Does some of the work that is due, when `next_ps` has come. */
    void (*advance)(struct network *network, int64_t now_ps);
    /* Applies an instant's changes, after its last event. */
    void (*settle)(struct network *network, int64_t now_ps);
    /* Meters what the flows on a link, or on ALL_LINKS, have carried so far. */
    void (*meter)(struct network *network, int64_t now_ps, int32_t link);

    /* The flows on a contended link, or on ALL_LINKS. */
    int32_t (*flow_count)(const struct network *network, int32_t link);
    struct flow *(*flow_at)(const struct network *network, int32_t link, int32_t index);
    /* Whether its last byte leaves in this instant, whatever happens to its links. */
    bool (*is_due)(const struct flow *flow, int64_t now_ps);
    /* The share of the link's bandwidth in use; 1 if it has none. */
    double (*load)(const struct network *network, int32_t link);
};

extern const struct network_model fair_network;
