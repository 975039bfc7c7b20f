#include "models/diagnosis/call_counts.h"

/* An operation of a block that makes calls on a channel, and how many the block has made once it is over. */
struct step {
    int32_t position;
    int64_t calls;
};

struct tally {
    uint64_t key;
    VEC(struct step) steps;
};

struct block_tallies {
    struct map by_key;
    VEC(struct tally *) all;
};

static uint64_t channel_key(struct channel channel)
{
    return (uint64_t)channel.kind << 61 | (uint64_t)channel.single << 60 | (uint64_t)channel.slot << 32 |
           (uint32_t)channel.peer;
}

struct channel channel_of(const struct call_counts *counts, int32_t rank, const struct op *op, bool batched)
{
    if (op->kind == OP_CRASH)
        return (struct channel){.kind = CHANNEL_CRASH,
                                .peer = (int32_t)(hash_text(0, op->label ? op->label : "") >> 33)};
    if (op->kind == OP_COLLECTIVE)
        return (struct channel){.kind = CHANNEL_COLLECTIVE, .slot = op->slot};
    int32_t group = counts->job->ranks.items[rank].memberships.items[op->slot].group;
    bool single = counts->lazy && !batched && !counts->job->groups.items[group].on_host;
    return (struct channel){op->kind == OP_SEND ? CHANNEL_SEND : CHANNEL_RECV, single, op->slot, op->peer};
}

static int64_t tally_total(const struct tally *tally)
{
    return tally && tally->steps.count ? tally->steps.items[tally->steps.count - 1].calls : 0;
}

static void add_calls(struct call_counts *counts, struct block_tallies *tallies, uint64_t key, int32_t position,
                      int64_t calls)
{
    void **slot = map_slot(counts->arena, &tallies->by_key, key);
    struct tally *tally = *slot;
    if (!tally) {
        tally = *slot = NEW(counts->arena, struct tally);
        tally->key = key;
        VEC_PUSH(counts->arena, &tallies->all, tally);
    }
    struct step step = {position, tally_total(tally) + calls};
    VEC_PUSH(counts->arena, &tally->steps, step);
}

static void add_call(struct call_counts *counts, struct block_tallies *tallies, struct channel channel,
                     int32_t position)
{
    add_calls(counts, tallies, channel_key(channel), position, 1);
    if (counts->lazy && channel.kind != CHANNEL_CRASH) {
        struct channel needed = {CHANNEL_COMMUNICATOR, channel.single, channel.slot, channel.single ? channel.peer : 0};
        add_calls(counts, tallies, channel_key(needed), position, 1);
    }
}

/* `rank` is any that runs the block. Recurses no deeper than REPEAT_DEPTH_MAX. */
static const struct block_tallies *tallies_of(struct call_counts *counts, int32_t rank, const struct block *block,
                                              bool batched)
{
    uint64_t block_key = (uintptr_t)block | batched;
    struct block_tallies *tallies = map_get(&counts->blocks, block_key);
    if (tallies)
        return tallies;
    tallies = *map_slot(counts->arena, &counts->blocks, block_key) = NEW(counts->arena, struct block_tallies);
    for (int32_t position = 0; position < block->ops.count; position++) {
        const struct op *op = &block->ops.items[position];
        if (op->kind == OP_COLLECTIVE || op->kind == OP_SEND || op->kind == OP_RECV || op->kind == OP_CRASH)
            add_call(counts, tallies, channel_of(counts, rank, op, batched), position);
        int64_t times = op->kind == OP_REPEAT ? op->times : op->kind == OP_BATCH;
        if (times <= 0 || !op->block)
            continue;
        const struct block_tallies *inner = tallies_of(counts, rank, op->block, op->kind == OP_BATCH);
        VEC_EACH(tally, &inner->all)
            add_calls(counts, tallies, (*tally)->key, position, tally_total(*tally) * times);
    }
    return tallies;
}

static const struct tally *tally_of(struct call_counts *counts, int32_t rank, const struct block *block, bool batched,
                                    struct channel channel)
{
    return block ? map_get(&tallies_of(counts, rank, block, batched)->by_key, channel_key(channel)) : NULL;
}

/* How many of the steps lie before `position` and have made at most `calls`. */
static int32_t steps_within(const struct tally *tally, int32_t position, int64_t calls)
{
    return PARTITION_POINT(at, 0, tally->steps.count,
                           tally->steps.items[at].position < position && tally->steps.items[at].calls <= calls);
}

static int64_t calls_in_steps(const struct tally *tally, int32_t steps)
{
    return steps ? tally->steps.items[steps - 1].calls : 0;
}

int64_t calls_in_all(struct call_counts *counts, int32_t rank, struct channel channel)
{
    return tally_total(tally_of(counts, rank, counts->job->ranks.items[rank].program, false, channel));
}

int64_t calls_remaining(struct call_counts *counts, int32_t rank, const struct cursor *rest, struct channel channel)
{
    int64_t remaining = 0;
    for (int32_t depth = 0; depth < cursor_depth(rest); depth++) {
        const struct cursor_frame *frame = cursor_frame(rest, depth);
        const struct tally *tally = tally_of(counts, rank, frame->block, false, channel);
        if (tally)
            remaining += tally_total(tally) * frame->times_left -
                         calls_in_steps(tally, steps_within(tally, cursor_frame_index(frame), INT64_MAX));
    }
    return remaining;
}

/* Finds a call, and adds the calls on `other` that come before it to `*before`. */
static const struct op *locate(struct call_counts *counts, int32_t rank, struct channel channel, int64_t index,
                               const struct channel *other, int64_t *before)
{
    const struct block *block = counts->job->ranks.items[rank].program;
    const struct tally *tally = tally_of(counts, rank, block, false, channel);
    const struct tally *others = other ? tally_of(counts, rank, block, false, *other) : NULL;
    if (index < 0 || index >= tally_total(tally))
        return NULL;
    while (tally) {
        int32_t earlier = steps_within(tally, INT32_MAX, index), position = tally->steps.items[earlier].position;
        const struct op *op = &block->ops.items[position];
        if (others)
            *before += calls_in_steps(others, steps_within(others, position, INT64_MAX));
        if (op->kind != OP_REPEAT && op->kind != OP_BATCH)
            return op;
        index -= calls_in_steps(tally, earlier);
        block = op->block;
        tally = tally_of(counts, rank, block, op->kind == OP_BATCH, channel);
        others = others ? tally_of(counts, rank, block, op->kind == OP_BATCH, *other) : NULL;
        *before += index / MAX(tally_total(tally), 1) * tally_total(others);
        index %= MAX(tally_total(tally), 1);
    }
    return NULL;
}

const struct op *nth_call(struct call_counts *counts, int32_t rank, struct channel channel, int64_t index)
{
    int64_t before = 0;
    return locate(counts, rank, channel, index, NULL, &before);
}

int64_t calls_before(struct call_counts *counts, int32_t rank, struct channel channel, int64_t index,
                     struct channel other)
{
    int64_t before = 0;
    return locate(counts, rank, channel, index, &other, &before) ? before : -1;
}
