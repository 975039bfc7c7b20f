/* The model `lossless_network`: switches that drop nothing, and instead pause the sender when a buffer fills.
 *
 * A flow is fluid while no link would build a queue: it runs at its share of its sender's link, in a fair network, and
 * is one event. Once a link is offered more than it can carry, every flow connected to it goes on in chunks, which
 * wait in a FIFO for each output and count against the input that they came by.
 *
 * A link with no flow keeps no state, and ties are broken by link number and path key. So flows that share no link do
 * not affect each other, which lets a collective's result be reused. */
#pragma once

#include "sim/network/lossless/agenda.h"
#include "sim/network/network.h"

/* The full link behind the longest wait so far. */
struct blame {
    int64_t wait_ps;
    int32_t root; /* -1 for none */
};

struct chunk {
    struct chunk *next;
    struct stage *stage;
    int64_t bytes, queued_ps; /* when it reaches, or reached, its queue */
};

/* One priority class and virtual channel of a link. */
struct channel {
    struct link *link;
    struct channel *next; /* of the link: by falling priority, and then by number */
    struct chunk *head, *tail;
    struct stage *first_turn, *last_turn; /* the flows with queues of their own, which alternate with the FIFO */
    bool fifo_is_next;
    int32_t priority, number;
    int64_t held_bytes;          /* that it has sent, and that wait in a FIFO at its far end */
    int64_t pause_ps, resume_ps; /* it is paused from the first until the second, which is TIME_NEVER if not yet sent */
    int64_t paused_ps, counted_ps; /* in all, up to the second */
    struct blame blame;            /* for its latest pause */
    struct blame longest;          /* of its recent earlier pauses */
    int64_t longest_end_ps;
};

struct link {
    struct chunk *sending;
    int64_t due_ps;                           /* when that ends, or when it looks for more to send */
    struct chunk *first_flying, *last_flying; /* sent, and yet to reach the next link's queue */
    int64_t queued_bytes, peak_bytes;
    double ps_per_byte; /* 0 if it has no bandwidth */
    struct channel *channels;
    int32_t number, last_channel;
    int64_t pause_bytes, resume_bytes, latency_ps;

    VEC(struct stage *) stages; /* of every flow that uses it */
    uint128 load;               /* of the fluid ones, in the fair network's units */
    int32_t fluid_count, chunked_count, narrowed_count;
    int32_t priority, ways; /* of a fluid flow, and the paths that its message is sprayed over */
    bool mixed;             /* another fluid flow differs in either */
    bool stuck, suspect;
    int64_t metered_ps;
};

/* One hop of one flow. Bytes are those on the wire. */
struct stage {
    struct lossless_flow *flow;
    struct link *link;
    struct channel *channel;
    int64_t sent_bytes;
    bool own_queue, is_last;
    /* With a queue of its own: */
    bool has_turn, is_held; /* it is among its channel's turns; it waits for room in `next_own` */
    int64_t waiting_bytes, room_bytes, paused_before_ps;
    struct stage *next_turn, *next_own, *previous_own;

    int32_t place; /* among the link's stages */
    int64_t metered_bytes;
};

enum flow_state {
    FLOW_NEW,    /* it is admitted when the instant settles */
    FLOW_PARKED, /* a link of its path is down */
    FLOW_FLUID,
    FLOW_CHUNKED,
};

struct lossless_flow {
    struct flow flow; /* first, so that a flow is its lossless_flow */
    struct lossless *network;
    enum flow_state state;
    VEC(struct stage) stages;
    struct lossless_flow *sibling; /* the next, round a ring, of the same message */
    int32_t place;                 /* among the network's flows */
    int64_t serial;                /* orders those of one call that start together on one path, as rerouted ones may */
    int64_t start_ps, metered_ps, left_ps;
    int64_t delivered_bytes; /* before it last became fluid */

    /* While fluid: */
    struct flow *fluid;
    struct path fluid_path;
    VEC(struct hop) fluid_hops;
    uint64_t rate;
    bool narrowed; /* a switch's link is slower than its sender */

    /* While in chunks: */
    int64_t chunk_bytes, ready_ps; /* the second keeps it to its path's limit */
    int64_t moved_ps;
    struct blame blame;
    int64_t paused_ps; /* the most that one of its own queues was, until it had sent all */
    int32_t pause_root;
};

/* A flow's last byte has left its sender, or its last link. */
struct news {
    struct lossless_flow *flow;
    bool through;
};

typedef VEC(struct lossless_flow *) flow_vec;

struct lossless {
    struct network network;
    struct arena *arena;
    const struct link_spec *specs;
    struct link **links;
    flow_vec flows, spare_flows, new_flows, scratch;
    VEC(struct link *) suspects, changed, thinned; /* may be contended; have a new bandwidth; have one flow left */

    int64_t started; /* flows so far */

    struct agenda due; /* when links are to send and to land chunks; times that have since changed are void */
    struct chunk *spare_chunks;
    VEC(struct news) news;
    int64_t reached_ps; /* of the last chunk that was run ahead of the clock, or TIME_NEVER */
};

/* carried.c */
/* The part of so many of its bytes on the wire that is metered. */
int64_t payload_bytes(const struct flow *flow, int64_t wire_bytes);
/* Bytes that are sent again are not charged again. */
void meter_flow(struct lossless_flow *flow, int64_t now_ps);

/* chunks.c */

void chunks_reset_link(struct link *link);
/* The flow sends what it has not delivered. */
void chunks_admit(struct lossless *network, struct lossless_flow *flow, int64_t now_ps);
/* Takes its chunks out of every queue, as if they had not been sent. */
void chunks_withdraw(struct lossless *network, struct lossless_flow *flow, int64_t now_ps);
/* Files the times of a link that comes from another network. */
void chunks_adopt_link(struct lossless *network, struct link *link);
/* Has an idle link look for something to send. */
void chunks_wake(struct lossless *network, struct link *link, int64_t time_ps);
int64_t chunks_next_ps(struct lossless *network);
/* Does all that is due at chunks_next_ps, which may add news. */
void chunks_run_instant(struct lossless *network, int64_t now_ps);
/* Brings `paused_ps` and the meter up to date. */
void chunks_count_pauses(struct lossless *network, struct channel *channel, int64_t now_ps);

/* deadlock.c */

void lossless_find_deadlock(const struct network *network, struct arena *arena, int32_vec *links);
