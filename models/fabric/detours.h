/* Which idle links a call may borrow. In a row of peers that are all linked to each other, a message can go by way of a
 * third peer, over two links that the call itself leaves unused. */
#pragma once

#include "base/map.h"
#include "models/fabric/fabric.h"

/* The traffic of one call, in the tiers whose routing is `detours`. */
struct detours {
    struct arena *arena;
    double message_bytes; /* of its longest */
    bool alone;           /* no other chips are at work; otherwise each is taken to be making a call like this one */
    bool pair;            /* it has two members */
    struct map counts;    /* of the pairs of peers that it joins, and of the peers that each sends to */
};

bool fabric_has_detours(const struct fabric *fabric);

/* Notes that the call sends from one chip to another. */
void detours_add(struct detours *detours, const struct fabric *fabric, int32_t from, int32_t to);

/* Two peers of a row. */
struct peers {
    int32_t tier, dim, from, to;
};

/* What to send by way of `via` for each byte that goes directly, so that all links are equally busy. It is 0 if the
 * call has its own use for either link. */
double detour_weight(const struct detours *detours, struct peers peers, int32_t via);

/* Whether paths whose weights sum to `weight` save a message more time than the delay of the longest. */
bool detours_pay(const struct detours *detours, double weight, double direct_bytes_per_s, int64_t delay_ps);
