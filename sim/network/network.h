/* The network as the rest of podsim sees it: start a flow, change a link, hear when a flow has left. How flows share
 * links is up to a model, which is one folder beside this header. */
#pragma once

#include "base/vec.h"
#include "sim/meter.h"
#include "sim/time.h"

/* A flow of rate r takes weight * r of the link. Weights above 1 stand for folded flows. */
struct hop {
    int32_t link, weight;
};

/* Besides its bandwidth, which changes. Zeroes are a link with no buffer to speak of. */
struct link_spec {
    int64_t latency_ps;
    int64_t queueing_ps;               /* what a flow waits if other traffic already fills the link */
    int64_t pause_bytes, resume_bytes; /* held at its far end, for each port, at which it is stopped and restarted */
    int32_t ports;                     /* physical links that act as this one */
};

/* A hop with this channel queues each flow apart and serves them in turn, as a NIC does. */
enum { OWN_QUEUE = 0x80 };

/* Which buffers a path takes, in a network that has them. */
struct path_buffers {
    uint64_t key;       /* orders flows that start together */
    int32_t priority;   /* a higher class is sent first, and has buffers of its own */
    bool adaptive;      /* a message's bytes move to whichever of its paths has the shortest queues */
    uint8_t channels[]; /* by hop: its virtual channel, or'ed with OWN_QUEUE */
};

struct path {
    const struct hop *hops;
    int32_t hop_count;
    int32_t contended_count;  /* the first so many; the others can never be full, and are only metered */
    uint64_t max_bytes_per_s; /* 0 for no limit but the links' */
    int64_t latency_ps;
    const struct path_buffers *buffers; /* null unless the model has queues */
};

/* What pauses and queues cost a flow. */
struct holdup {
    int64_t lost_ps;
    int32_t root; /* the full link at which the back-pressure began */
    bool crosses; /* the flow uses that link; otherwise it was only in the way */
};

/* What the flows that take one message's paths share, in a network with queues. They start one after another. */
struct message {
    /* Called as a flow's last byte leaves the last link, with the latency still to come. */
    void (*through)(struct message *message, int64_t latency_ps, const struct holdup *holdup);
    int64_t sequence; /* orders flows that start together on one path */
};

struct flow {
    const struct path *path;                            /* must outlive the flow */
    void (*left)(void *owner, const struct path *path); /* called once the last byte has; it must cancel no flow */
    void *owner;
    int64_t bytes, wire_bytes; /* what is metered, and what takes up the links */
    uint64_t caller;           /* flows with the same one never meet `queueing_ps` behind each other */

    /* Only a model with queues reads this. It calls `left`, unless that is null, as the last byte leaves the sender,
     * and then clears it. */
    struct message *message;
};

/* Compares two flows that start together in a network with queues; 0 if they are one call's, on one path. */
static inline int flow_order(const struct flow *x, const struct flow *y)
{
    uint64_t x_key = x->path->buffers->key, y_key = y->path->buffers->key;
    if (x_key != y_key)
        return x_key < y_key ? -1 : 1;
    return (x->message->sequence > y->message->sequence) - (x->message->sequence < y->message->sequence);
}

enum { ALL_LINKS = -1 };

/* The first member of a model's own state. */
struct network {
    const struct network_model *model;
    struct meter *meter;
    struct network *fluid; /* the fair network that carries its flows while they meet no queue; may be itself */
    int64_t next_ps;       /* when it next has work to do, or TIME_NEVER */
    bool unsettled;        /* flows or links have changed in this instant */
    bool out_of_range;     /* a flow was to end beyond the range of time */
    /* If set, a large network calls it shortly before these flows leave, once their owners have been asked for. */
    void (*fetch_owners)(const struct flow *const *flows, int32_t count);
};

struct network_model {
    /* The meter gives the number of links. Bandwidths start at 0, which is a link that is down. */
    struct network *(*create)(struct arena *arena, struct meter *meter, const struct link_spec *links);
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
    /* Moves every flow into a network with the same links, which has none on the links that they use. */
    void (*move)(struct network *from, struct network *to);

    /* The rest is null unless the model has queues. */

    /* Does work that is due before `until_ps` and that nobody hears of, given that nothing else happens until then. */
    void (*run_ahead)(struct network *network, int64_t until_ps);
    /* While a link with no bandwidth is stuck, what is sent to it backs up, where one that is down drops it. */
    void (*set_stuck)(struct network *network, int32_t link, bool stuck);
    /* How long the link has kept its lowest class waiting. */
    int64_t (*wait_ps)(const struct network *network, int64_t now_ps, int32_t link);
    /* When a chunk of a flow that is still under way last moved, or 0. */
    int64_t (*last_move_ps)(const struct network *network);
    /* Appends a cycle of links that each wait for ever for room in the next, if there is one. */
    void (*find_deadlock)(const struct network *network, struct arena *arena, int32_vec *links);
};

extern const struct network_model fair_network, lossless_network;

static inline bool network_has_queues(const struct network *network)
{
    return network->fluid != network;
}

/* The `queueing_ps` that a flow meets if it starts now. */
int64_t network_queueing_ps(struct network *network, int64_t now_ps, const struct path *path, uint64_t caller);
