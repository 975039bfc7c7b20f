/* Counts the calls in programs, and finds the n-th, without unrolling their repeats. Each block is read once, however
 * many ranks share it. */
#pragma once

#include "base/map.h"
#include "models/runtime/cursor.h"

/* Calls on one channel match their counterparts in order. */
enum channel_kind {
    CHANNEL_COLLECTIVE,
    CHANNEL_SEND,
    CHANNEL_RECV,
    CHANNEL_COMMUNICATOR, /* every call that needs a group's communicator or, if `single`, a pair's */
    CHANNEL_CRASH,
};

struct channel {
    enum channel_kind kind;
    bool single;        /* in lazy mode, a send or receive outside a batch, on a device */
    int32_t slot, peer; /* `peer` is 0 where there is none */
};

/* Start one as `{.arena = arena, .job = job, .lazy = lazy}`. */
struct call_counts {
    struct arena *arena;
    const struct job *job;
    bool lazy;
    struct map blocks;
};

/* Of a collective, send, receive or crash. Crashes share a channel if they have one cause. */
struct channel channel_of(const struct call_counts *counts, int32_t rank, const struct op *op, bool batched);

int64_t calls_in_all(struct call_counts *counts, int32_t rank, struct channel channel);
int64_t calls_remaining(struct call_counts *counts, int32_t rank, const struct cursor *rest, struct channel channel);
/* From 0; null if there are not that many. */
const struct op *nth_call(struct call_counts *counts, int32_t rank, struct channel channel, int64_t index);
/* How many calls on `other` the rank issues before that one; -1 if there is no such call. */
int64_t calls_before(struct call_counts *counts, int32_t rank, struct channel channel, int64_t index,
                     struct channel other);
