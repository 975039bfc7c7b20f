#include "models/runtime/cursor.h"

static inline bool runs_at_all(const struct block *block, int64_t times)
{
    return block && block->ops.count && times > 0;
}

inline void cursor_enter(struct cursor *cursor, struct cursor_frame frame)
{
    if (cursor->inner.block)
        VEC_PUSH(cursor->arena, &cursor->outer, cursor->inner);
    cursor->inner = frame;
}

static inline void leave(struct cursor *cursor)
{
    cursor->inner = cursor->outer.count ? cursor->outer.items[--cursor->outer.count] : (struct cursor_frame){0};
}

struct cursor cursor_start(struct arena *arena, const struct block *program)
{
    struct cursor cursor = {.arena = arena, .program = program};
    if (runs_at_all(program, 1))
        cursor.inner = cursor_frame_at(program, 0, 1);
    return cursor;
}

struct cursor cursor_copy(struct arena *arena, const struct cursor *cursor)
{
    struct cursor copy = *cursor;
    copy.arena = arena;
    VEC_UNSHARE(arena, &copy.outer);
    return copy;
}

/* Most often it goes from the end of one block straight into the same again, or the next. False if that takes more. */
static inline bool go_to_sibling(struct cursor *cursor)
{
    if (cursor->inner.next != cursor->inner.end || !cursor->outer.count)
        return false;
    if (cursor->inner.times_left > 1) {
        cursor->inner.times_left--;
        cursor->inner.next = cursor->inner.block->ops.items;
        return true;
    }
    struct cursor_frame *parent = &cursor->outer.items[cursor->outer.count - 1];
    const struct op *op = parent->next;
    if (op == parent->end || op->kind != OP_REPEAT || !runs_at_all(op->block, op->times))
        return false;
    parent->next++;
    cursor->inner = cursor_frame_at(op->block, 0, op->times);
    return true;
}

static __attribute__((noinline)) const struct op *search(struct cursor *cursor)
{
    for (struct cursor_frame *frame = &cursor->inner; frame->block;) {
        if (frame->next < frame->end) {
            const struct op *op = frame->next;
            if (op->kind != OP_REPEAT)
                return op;
            frame->next++;
            if (runs_at_all(op->block, op->times))
                cursor_enter(cursor, cursor_frame_at(op->block, 0, op->times));
        } else if (--frame->times_left > 0) {
            frame->next = frame->block->ops.items;
        } else {
            leave(cursor);
        }
    }
    return NULL;
}

const struct op *cursor_seek(struct cursor *cursor)
{
    return go_to_sibling(cursor) && cursor->inner.next->kind != OP_REPEAT ? cursor->inner.next : search(cursor);
}

static int32_t list_ops(struct cursor_frame frame, const struct op **ops, int32_t most)
{
    int32_t count = 0;
    for (const struct op *op = frame.next; op < frame.end && count < most; op++)
        if (op->kind != OP_REPEAT)
            ops[count++] = op;
        else if (runs_at_all(op->block, op->times))
            count += list_ops(cursor_frame_at(op->block, 0, 1), ops + count, most - count);
    return count;
}

int32_t cursor_preview(const struct cursor *cursor, const struct op **ops, int32_t most)
{
    int32_t count = 0;
    for (int32_t depth = cursor_depth(cursor) - 1; depth >= 0 && count < most; depth--) {
        const struct cursor_frame *frame = cursor_frame(cursor, depth);
        count += list_ops(*frame, ops + count, most - count);
        if (frame->times_left > 1)
            count += list_ops(cursor_frame_at(frame->block, 0, 1), ops + count, most - count);
    }
    return count;
}

static void enter_at_end(struct cursor *cursor, const struct block *block)
{
    cursor_enter(cursor, cursor_frame_at(block, block->ops.count, 1));
}

const struct op *cursor_back(struct cursor *cursor)
{
    struct cursor_frame *frame = &cursor->inner;
    if (!frame->block)
        enter_at_end(cursor, cursor->program);
    for (;;) {
        if (frame->next > frame->block->ops.items) {
            const struct op *op = frame->next - 1;
            if (op->kind == OP_REPEAT && runs_at_all(op->block, op->times)) {
                enter_at_end(cursor, op->block);
                continue;
            }
            frame->next--;
            if (op->kind != OP_REPEAT)
                return op;
            continue;
        }
        ASSERT(cursor->outer.count);
        if (frame->times_left < cursor->outer.items[cursor->outer.count - 1].next[-1].times) {
            frame->times_left++;
            frame->next = frame->end;
        } else {
            leave(cursor);
            frame->next--;
        }
    }
}
