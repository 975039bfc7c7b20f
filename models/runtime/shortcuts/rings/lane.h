/* A lane of a ring, whose messages take known times while nothing slows them. */
#pragma once

#include "models/runtime/messages/exchange.h"

/* Its pieces have two sizes, of which the first `longer` are one element longer. */
struct ring_lane {
    int64_t busy_ps[2]; /* with a shorter piece, and with a longer one; TIME_NEVER at a link that is down */
    int64_t latency_ps;
    int32_t piece; /* of its next message */
    int32_t step, pieces, longer;
};

/* Whether all its wires have one path and equally many messages, each of which waits for nothing but the message before
 * it of at most one other wire. */
bool wiring_is_ring(const struct wiring *wiring);

/* That other wire, or -1. */
static inline int32_t ring_leader(const struct wiring *wiring, const struct wire *wire)
{
    return wire->leaders.count ? (int32_t)(wire - wiring->wires.items) + wire->to_leader : -1;
}

struct ring_lane ring_lane_of(const struct network *network, const struct wiring *wiring, const struct wire *wire);
void ring_lane_seek(struct ring_lane *lane, const struct wire *wire, int32_t message);

/* Moves on by one message, and returns whether that had a longer piece. */
static inline bool ring_lane_step(struct ring_lane *lane)
{
    bool longer = lane->piece < lane->longer;
    lane->piece += lane->step;
    lane->piece -= lane->piece >= lane->pieces ? lane->pieces : 0;
    return longer;
}

/* Messages of one wire that were worked out by arithmetic. */
struct ring_messages {
    int32_t count, longer;
    int64_t from_ps, to_ps; /* from the start of the first until the last had left */
};

/* Adds them to the meter and, but for `simulated` and the last arrival, to the tally. */
void ring_messages_charge(struct ring_messages messages, const struct wiring *wiring, const struct wire *wire,
                          struct meter *meter, struct tally *tally);
