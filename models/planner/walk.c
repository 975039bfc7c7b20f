#include "models/planner/walk.h"

#include "models/runtime/cursor.h"

#include <math.h>

/* Every member routes alike, so a row and a column tell a matrix. */
static uint64_t hash_call(uint64_t hash, const struct call *call, int32_t members)
{
    hash = hash_mix(hash_mix(hash_mix(hash_mix(hash, call->op), call->dtype), (uint64_t)call->algorithm),
                    (uint64_t)call->bytes);
    hash = HASH_OF(hash, call->combine, call->dispatch != NULL);
    for (int64_t index = 0; call->matrix && index < members; index++)
        hash = HASH_OF(hash, (uint64_t)call->matrix[index], (uint64_t)call->matrix[index * members]);
    return hash;
}

static const struct walked_group *group_of(struct walker *walker, enum axis axis)
{
    const struct layout *layout = walker->writer->layout;
    const struct axis_groups *groups = &layout->axes[axis];
    struct walked_group *group = &walker->groups[axis];
    if (group->chips)
        return group;
    int32_t own = layout_member(layout, axis, walker->rank);
    group->chips = NEW_ARRAY(walker->writer->arena, int32_t, groups->size);
    group->hash = (uint64_t)own;
    for (int32_t member = 0; member < groups->size; member++) {
        group->chips[member] = context_chip(walker->context, walker->rank + (member - own) * groups->stride);
        group->hash = hash_mix(group->hash, (uint64_t)group->chips[member]);
    }
    return group;
}

static struct floor floor_of_op(struct walker *walker, const struct op *op)
{
    uint64_t key = (uint64_t)(uintptr_t)op->call * (AXIS_COUNT + 1) + (uint64_t)op->slot;
    const struct floor *known = map_get(&walker->known, key);
    if (known)
        return *known;
    const struct layout *layout = walker->writer->layout;
    enum axis axis = 0;
    while (axis < AXIS_COUNT - 1 && layout->axes[axis].slot != op->slot)
        axis++;
    const struct walked_group *group = group_of(walker, axis);
    const struct plan_request request = {walker->context->system,
                                         walker->context->library,
                                         op->call,
                                         group->chips,
                                         .member_count = layout->axes[axis].size,
                                         .alone = layout->axes[axis].size == layout->rank_count};
    int32_t own = layout_member(layout, axis, walker->rank);
    struct floor found =
        op->kind == OP_SEND
            ? (struct floor){walk_send(walker, op->call, walker->rank + (op->peer - own) * layout->axes[axis].stride),
                             false}
            : floor_of_call(walker->floors, hash_call(group->hash, op->call, request.member_count), &request, own);
    struct arena *arena = walker->writer->arena;
    *map_slot(arena, &walker->known, key) = arena_copy(arena, &found, 1, sizeof found);
    return found;
}

double walk_send(struct walker *walker, const struct call *call, int32_t to)
{
    const int32_t chips[2] = {context_chip(walker->context, walker->rank), context_chip(walker->context, to)};
    const struct plan_request request = {walker->context->system,
                                         walker->context->library,
                                         call,
                                         chips,
                                         .member_count = 2,
                                         .alone = walker->writer->layout->rank_count == 2};
    return floor_of_call(walker->floors,
                         hash_call(hash_mix(hash_mix(0, (uint64_t)chips[0]), (uint64_t)chips[1]), call, 2), &request, 0)
        .seconds;
}

/* When each operation that was issued on a stream ends. */
struct clocks {
    struct stretch stretch;
    double contended_s; /* until then, some call runs beside the compute */
    VEC(double) ends_s[STREAM_COUNT];
};

/* Of all but the last `keep` operations. */
static double stream_end_s(const struct clocks *clocks, int32_t stream, int32_t keep)
{
    int32_t count = stream >= 0 && stream < STREAM_COUNT ? clocks->ends_s[stream].count : 0;
    return keep >= 0 && count > keep ? clocks->ends_s[stream].items[count - 1 - keep] : 0;
}

/* What compute that starts at `start_s` loses to the calls beside it. If anything before it takes longer than its
 * floor, it may lose less, but by less than that delay. */
static double slowed_s(const struct walker *walker, const struct clocks *clocks, double start_s, double compute_s)
{
    double beside_s = fmax(clocks->contended_s - start_s, 0);
    return walker->overlap_slowdown * fmin(compute_s, beside_s / (1 + walker->overlap_slowdown));
}

/* Anything but a repeat. Leaving an operation out can only make the stretch shorter. */
static void take_step(struct walker *walker, struct clocks *clocks, const struct op *op)
{
    double *host_s = &clocks->stretch.host_s;
    if (op->kind == OP_COMPUTE && !op->async) {
        double seconds = time_to_s(op->time_ps);
        *host_s += seconds + slowed_s(walker, clocks, *host_s, seconds);
        clocks->stretch.compute_s += seconds;
    } else if (op->kind == OP_WAIT && !op->async) {
        *host_s = fmax(*host_s, stream_end_s(clocks, op->awaited, op->keep));
    } else if ((op->kind == OP_COLLECTIVE || op->kind == OP_BATCH) && op->stream < STREAM_COUNT) {
        /* Of a batch, only the first operation counts, which is its send. */
        const struct op *call = op->kind == OP_BATCH ? op->block->ops.items : op;
        double seconds = floor_of_op(walker, call).seconds;
        double end_s = fmax(*host_s, stream_end_s(clocks, op->stream, 0)) + seconds;
        VEC_PUSH(walker->writer->arena, &clocks->ends_s[op->stream], end_s);
        clocks->stretch.dp_stream_s += op->stream == STREAM_DP ? seconds : 0;
        clocks->stretch.ep_s += op->stream == STREAM_EP ? seconds : 0;
        clocks->stretch.blocked_s += op->async ? 0 : seconds;
        clocks->stretch.blocked_ep_s += op->stream == STREAM_EP && !op->async ? seconds : 0;
        clocks->contended_s = fmax(clocks->contended_s, call->contends ? end_s : 0);
        *host_s = op->async ? *host_s : end_s;
    }
}

static struct stretch finish(struct clocks *clocks)
{
    for (int32_t stream = 0; stream < STREAM_COUNT; stream++)
        arena_free(clocks->ends_s[stream].items);
    return clocks->stretch;
}

static void take_ops(struct walker *walker, struct clocks *clocks, const struct block *block);

static const struct stretch *inner_stretch(struct walker *walker, const struct block *block)
{
    uint64_t key = (uint64_t)(uintptr_t)block * (AXIS_COUNT + 1) + AXIS_COUNT;
    struct stretch *stretch = map_get(&walker->known, key);
    if (stretch)
        return stretch;
    struct clocks clocks = {0};
    take_ops(walker, &clocks, block);
    stretch = NEW(walker->writer->arena, struct stretch);
    *stretch = finish(&clocks);
    *map_slot(walker->writer->arena, &walker->known, key) = stretch;
    return stretch;
}

/* The compute loses least if all the blocking calls come before it. */
static void take_repeat(struct walker *walker, struct clocks *clocks, const struct op *op)
{
    const struct stretch *inner = inner_stretch(walker, op->block);
    double times = (double)op->times, compute_s = times * inner->compute_s, blocked_s = times * inner->blocked_s;
    double lost_s = slowed_s(walker, clocks, clocks->stretch.host_s + blocked_s, compute_s);
    clocks->stretch.host_s += fmax(times * inner->host_s, blocked_s + compute_s + lost_s);
    clocks->stretch.compute_s += compute_s;
    clocks->stretch.blocked_s += blocked_s;
    clocks->stretch.ep_s += times * inner->ep_s;
    clocks->stretch.blocked_ep_s += times * inner->blocked_ep_s;
}

static void take_ops(struct walker *walker, struct clocks *clocks, const struct block *block)
{
    VEC_EACH(op, &block->ops)
        (op->kind == OP_REPEAT ? take_repeat : take_step)(walker, clocks, op);
}

/* One of several that are walked together. */
struct member {
    struct walker *walker;
    struct clocks clocks;
    struct cursor cursor;
    const struct block *next_block;
};

/* Returns the next all-to-all that waits for all its members, which it has not yet made; or null at the end. */
static const struct op *walk_to_meeting(struct member *member)
{
    for (;;) {
        const struct op *op = cursor_peek(&member->cursor);
        if (!op && !member->next_block)
            return NULL;
        if (!op) {
            member->cursor = cursor_start(member->cursor.arena, member->next_block);
            member->next_block = NULL;
            continue;
        }
        cursor_skip(&member->cursor);
        if (op->kind == OP_COLLECTIVE && op->stream == STREAM_EP && !op->async &&
            floor_of_op(member->walker, op).together)
            return op;
        take_step(member->walker, &member->clocks, op);
    }
}

/* The others may have started long before the first. */
static struct stretch walk_together(struct walker *walkers, const struct blocks *blocks, int32_t count)
{
    const double long_before_s = -1e9;
    struct arena *arena = arena_create(NULL);
    struct member *members = NEW_ARRAY(arena, struct member, count);
    const struct op **calls = NEW_ARRAY(arena, const struct op *, count);
    for (int32_t i = 0; i < count; i++)
        members[i] = (struct member){&walkers[i],
                                     {.stretch.host_s = i ? long_before_s : 0},
                                     cursor_start(arena, blocks[i].first),
                                     blocks[i].second};
    while ((calls[0] = walk_to_meeting(members))) {
        double last_s = members->clocks.stretch.host_s;
        for (int32_t i = 1; i < count; i++) {
            calls[i] = walk_to_meeting(&members[i]);
            last_s = fmax(last_s, members[i].clocks.stretch.host_s);
        }
        for (int32_t i = 0; i < count; i++) {
            members[i].clocks.stretch.host_s = last_s;
            take_step(&walkers[i], &members[i].clocks, calls[i]);
        }
    }
    for (int32_t i = 1; i < count; i++)
        finish(&members[i].clocks);
    struct stretch stretch = finish(&members->clocks);
    arena_destroy(arena);
    return stretch;
}

struct stretch walk_blocks(struct walker *walkers, const struct blocks *blocks, int32_t count)
{
    if (count > 1)
        return walk_together(walkers, blocks, count);
    struct clocks clocks = {0};
    if (blocks->first)
        take_ops(walkers, &clocks, blocks->first);
    if (blocks->second)
        take_ops(walkers, &clocks, blocks->second);
    return finish(&clocks);
}
