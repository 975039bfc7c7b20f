#include "models/runtime/shortcuts/folding/openings.h"

#include "base/map.h"

enum { DEPTH_MAX = 4 };

/* Null unless it is a repeat that runs. */
static const struct op *first_repeat(const struct block *block)
{
    const struct op *op = block && block->ops.count ? block->ops.items : NULL;
    return op && op->kind == OP_REPEAT && op->times > 0 ? op : NULL;
}

static bool cut_programs(struct arena *arena, const struct job *job, int32_t most, struct openings *openings)
{
    struct map known = {0};
    for (int32_t rank = 0; rank < job->ranks.count; rank++) {
        const struct op *op = first_repeat(job->ranks.items[rank].program);
        for (int32_t depth = 1; op && depth < openings->depth; depth++)
            op = first_repeat(op->block);
        if (!op)
            return false;
        void **slot = map_slot(arena, &known, hash_mix(hash_mix(0, (uintptr_t)op->block), (uint64_t)op->times));
        if (!*slot) {
            struct block *opening = *slot = NEW(arena, struct block);
            VEC_PUSH(arena, &opening->ops, *op);
        }
        openings->programs[rank] = *slot;
        if (known.count > (size_t)most)
            return false;
    }
    return true;
}

bool openings_find(struct arena *arena, const struct job *job, int32_t most, struct openings *openings)
{
    openings->programs = NEW_ARRAY(arena, const struct block *, job->ranks.count);
    for (openings->depth = 1; openings->depth <= DEPTH_MAX; openings->depth++)
        if (cut_programs(arena, job, most, openings))
            return true;
    return false;
}

struct cursor openings_resume(struct arena *arena, const struct openings *openings, const struct block *program,
                              const struct cursor *cursor)
{
    if (cursor_depth(cursor) && cursor_frame_index(cursor_frame(cursor, 0)) == 0)
        return cursor_start(arena, program);
    struct cursor whole = {.arena = arena, .program = program};
    const struct op *repeat = &(struct op){.block = program, .times = 1};
    for (int32_t depth = 0; depth < openings->depth; depth++, repeat = repeat->block->ops.items)
        cursor_enter(&whole, cursor_frame_at(repeat->block, 1, repeat->times));
    for (int32_t inner = 1; inner < cursor_depth(cursor); inner++)
        cursor_enter(&whole, *cursor_frame(cursor, inner));
    return whole;
}
