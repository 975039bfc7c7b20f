#include "models/workload/rl/merge_layers.h"

/* Layers of several kinds may alternate with up to this period. */
enum { PATTERN_MAX = 8 };

static void **scaled_slot(struct layer_merger *merger, struct map *map, const void *original, int64_t times)
{
    return map_slot(merger->arena, map, hash_mix(hash_mix(1, (uintptr_t)original), (uint64_t)times));
}

static const struct call *scaled_call(struct layer_merger *merger, const struct call *call, int64_t times)
{
    void **slot = scaled_slot(merger, &merger->calls, call, times);
    if (!*slot) {
        struct call *scaled = *slot = arena_copy(merger->arena, call, 1, sizeof *call);
        scaled->repeats = (int32_t)(MAX(call->repeats, 1) * times);
        scaled->bytes = call->bytes > INT64_MAX / 8 / times ? INT64_MAX / 8 : call->bytes * times;
    }
    return *slot;
}

static const struct block *scaled_block(struct layer_merger *merger, const struct block *block, int64_t times)
{
    struct block *scaled = *scaled_slot(merger, &merger->blocks, block, times);
    if (scaled)
        return scaled;
    scaled = arena_copy(merger->arena, block, 1, sizeof *block);
    VEC_UNSHARE(merger->arena, &scaled->ops);
    VEC_EACH(op, &scaled->ops) {
        op->time_ps = time_times(op->time_ps, times);
        op->call = op->call ? scaled_call(merger, op->call, times) : NULL;
        op->block = op->block ? scaled_block(merger, op->block, times) : NULL;
    }
    return *scaled_slot(merger, &merger->blocks, block, times) = scaled;
}

/* A layer leaves nothing running. Buckets of gradients do, and later waits count them. */
static bool is_layer(const struct op *op)
{
    return op->kind == OP_REPEAT && !op->block->ops.items[op->block->ops.count - 1].async;
}

void merge_layers(struct layer_merger *merger, const struct block *block)
{
    void **visited = map_slot(merger->arena, &merger->visited, (uintptr_t)block);
    if (*visited)
        return;
    struct block *own = *visited = (void *)block;
    struct op *ops = own->ops.items;
    int32_t kept = 0;
    VEC_EACH(op, &own->ops) {
        int32_t at = kept - 1;
        while (at >= 0 && at > kept - PATTERN_MAX && is_layer(&ops[at]) && ops[at].block != op->block)
            at--;
        if (at >= 0 && is_layer(op) && ops[at].block == op->block)
            ops[at].times += op->times;
        else
            ops[kept++] = *op;
    }
    own->ops.count = kept;
    VEC_EACH(op, &own->ops) {
        if (op->kind == OP_REPEAT)
            merge_layers(merger, op->block);
        if (op->times > 1 && is_layer(op)) {
            op->block = scaled_block(merger, op->block, op->times);
            op->times = 1;
        }
    }
}
