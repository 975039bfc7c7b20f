/* The state of a paced ring.
 *
 * Message k of a lane passes on what message k - 1 of its leader brought. So a cycle of n lanes moves n pieces, and one
 * time for each piece, that of its latest arrival, is all that the lanes need to know of each other. */
#pragma once

#include "models/runtime/shortcuts/claims.h"
#include "models/runtime/shortcuts/link_loads.h"
#include "models/runtime/shortcuts/rings/lane.h"

enum mode {
    SENDING,    /* the exchange has the lane: it has a real message under way, has yet to start, or is done */
    WAITING,    /* for its next message to be ready */
    CALCULATED, /* the ring holds its links, and may be behind the clock */
};

/* The runners of a cycle lie side by side, each after its leader. */
struct runner {
    struct ring_lane times;
    int64_t left_ps;   /* of its latest message */
    int64_t charge_ps; /* its calculated messages are charged before one that is ready then or later */
    int32_t sent;      /* messages whose arrivals are known */
    int32_t piece;     /* the index in the ring's `arrival_ps` of what its next message passes on */
    int32_t cycle_first, cycle_last;
    int32_t longer_sent; /* since it was last charged */
    enum mode mode;
    uint32_t timer; /* the ticket of the event for its next message, or 0 */
};

/* What is seldom read of a runner. */
struct runner_lane {
    struct lane_run *lane;
    int64_t uncharged_since_ps;
    int32_t
        real_arrival; /* of the piece with its index: that came with the message before this one, which has its event */
    int32_t runner_of_wire;
    int32_t first_hop; /* among the ring's `hops`; its others follow */
};

/* One contended link of one lane. */
struct ring_hop {
    int32_t runner;
    int32_t next; /* on the same link, round in a circle */
};

struct ring {
    struct holder holder;
    struct pacer pacer;
    struct rings *rings;
    struct exchange *exchange;
    bool alone;
    int32_t count, last_message, unfinished;
    int32_t most_on_a_link;      /* of its lanes */
    int32_t uncalculated;        /* the runner that was last found to be so, and most likely still is */
    int64_t known_until_ps;      /* every arrival before this is known */
    int64_t update_ps;           /* when all are next brought up to date, or TIME_NEVER */
    int64_t calculated, updates; /* messages so far, and times that all were brought up to date */
    uint32_t tickets, update_timer;
    struct runner *runners;
    struct runner_lane *lanes; /* by runner */
    int64_t *arrival_ps;       /* by piece */
    VEC(struct ring_hop) hops; /* the claim on a link has one of that link's for its `endpoint` */
};

/* Sets a ring that is not in use to where the exchange has come, and makes its waiting lanes `busy`. False, having
 * changed nothing, if the exchange does not suit. `loads` is scratch. */
bool ring_line_up(struct arena *arena, struct ring *ring, struct exchange *exchange, struct link_loads *loads);

static inline int64_t now_of(const struct ring *ring)
{
    return ring->exchange->site.engine->now_ps;
}

static inline struct runner *leader_of(const struct ring *ring, struct runner *runner)
{
    return runner == &ring->runners[runner->cycle_first] ? &ring->runners[runner->cycle_last] : runner - 1;
}

static inline struct runner *follower_of(const struct ring *ring, struct runner *runner)
{
    return runner == &ring->runners[runner->cycle_last] ? &ring->runners[runner->cycle_first] : runner + 1;
}

static inline struct runner_lane *lane_of(const struct ring *ring, const struct runner *runner)
{
    return &ring->lanes[runner - ring->runners];
}

static inline int32_t piece_of(const struct ring *ring, const struct runner *runner, int32_t message)
{
    int32_t size = runner->cycle_last - runner->cycle_first + 1, place = (int32_t)(runner - ring->runners);
    return runner->cycle_first + (place - runner->cycle_first + size - message % size) % size;
}
