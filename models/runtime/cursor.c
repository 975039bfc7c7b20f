#include "models/runtime/cursor.h"

static void enter(struct cursor *cursor, const struct block *block, int64_t times)
{
    if (block && block->ops.count && times > 0)
        VEC_PUSH(cursor->arena, &cursor->frames, (struct cursor_frame){block, 0, times});
}

struct cursor cursor_start(struct arena *arena, const struct block *program)
{
    struct cursor cursor = {.arena = arena};
    enter(&cursor, program, 1);
    return cursor;
}

void cursor_assign(struct cursor *to, const struct cursor *from)
{
    to->frames.count = 0;
    VEC_EACH(frame, &from->frames)
        VEC_PUSH(to->arena, &to->frames, *frame);
}

struct cursor cursor_copy(struct arena *arena, const struct cursor *cursor)
{
    struct cursor copy = {.arena = arena};
    cursor_assign(&copy, cursor);
    return copy;
}

const struct op *cursor_peek(struct cursor *cursor)
{
    while (cursor->frames.count) {
        struct cursor_frame *frame = &cursor->frames.items[cursor->frames.count - 1];
        if (frame->next < frame->block->ops.count) {
            const struct op *op = &frame->block->ops.items[frame->next];
            if (op->kind != OP_REPEAT)
                return op;
            frame->next++;
            enter(cursor, op->block, op->times);
        } else if (--frame->times_left > 0) {
            frame->next = 0;
        } else {
            cursor->frames.count--;
        }
    }
    return NULL;
}
