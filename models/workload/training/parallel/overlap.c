#include "models/workload/training/parallel/overlap.h"

struct cursor {
    const struct block *block;
    int32_t next;
    bool waits; /* for the collective that it started last */
};

static bool is_done(const struct cursor *cursor)
{
    return cursor->next == cursor->block->ops.count && !cursor->waits;
}

static void advance(struct emitter *out, struct cursor *cursor, const struct cursor *other)
{
    if (cursor->waits)
        emit_wait(out, AXIS_EP, other->waits);
    cursor->waits = false;
    while (cursor->next < cursor->block->ops.count && !cursor->waits) {
        struct op op = cursor->block->ops.items[cursor->next++];
        cursor->waits = op.kind == OP_COLLECTIVE && op.slot == out->writer->layout->axes[AXIS_EP].slot;
        op.async |= cursor->waits;
        op.contends |= cursor->waits;
        emit(out, op);
    }
}

const struct block *overlap_passes(struct writer *writer, const struct block *backward, const struct block *forward)
{
    struct emitter out = emitter_start(writer, "forward and backward");
    struct cursor cursors[2] = {{.block = backward}, {.block = forward}};
    for (int32_t side = 0; !is_done(&cursors[0]) || !is_done(&cursors[1]); side = !side)
        advance(&out, &cursors[side], &cursors[!side]);
    return out.block;
}
