/* A place in a rank's program. It unrolls repeats as it goes. */
#pragma once

#include "models/runtime/job.h"

struct cursor_frame {
    const struct op *next, *end; /* in its block */
    const struct block *block;
    int64_t times_left;
};

static inline struct cursor_frame cursor_frame_at(const struct block *block, int32_t index, int64_t times_left)
{
    return (struct cursor_frame){block->ops.items + index, block->ops.items + block->ops.count, block, times_left};
}

/* Of the next operation, in its block. */
static inline int32_t cursor_frame_index(const struct cursor_frame *frame)
{
    return (int32_t)(frame->next - frame->block->ops.items);
}

/* What every operation reads comes first. */
struct cursor {
    struct cursor_frame inner;      /* the block that it is in; zeroed at the end */
    VEC(struct cursor_frame) outer; /* those around that, outermost first */
    struct arena *arena;
    const struct block *program;
};

/* How many blocks it is in, and each of those, outermost first. */
static inline int32_t cursor_depth(const struct cursor *cursor)
{
    return cursor->inner.block ? cursor->outer.count + 1 : 0;
}

static inline const struct cursor_frame *cursor_frame(const struct cursor *cursor, int32_t depth)
{
    return depth < cursor->outer.count ? &cursor->outer.items[depth] : &cursor->inner;
}

/* Goes into a block within the one that it is in, if any. */
void cursor_enter(struct cursor *cursor, struct cursor_frame frame);

/* `program` may be null. */
struct cursor cursor_start(struct arena *arena, const struct block *program);
struct cursor cursor_copy(struct arena *arena, const struct cursor *cursor);

/* As cursor_peek, entering and leaving blocks on the way. */
const struct op *cursor_seek(struct cursor *cursor);

/* The next operation, which is never a repeat, or null at the end. */
static inline const struct op *cursor_peek(struct cursor *cursor)
{
    const struct op *op = cursor->inner.next;
    return op != cursor->inner.end && op->kind != OP_REPEAT ? op : cursor_seek(cursor);
}

/* Steps past the operation that cursor_peek gave. */
static inline void cursor_skip(struct cursor *cursor)
{
    cursor->inner.next++;
}

/* Steps past the next operation, and returns it. There must be one. */
static inline const struct op *cursor_take(struct cursor *cursor)
{
    const struct op *op = cursor_peek(cursor);
    cursor_skip(cursor);
    return op;
}

/* The one that was skipped last, until the next cursor_peek. */
static inline const struct op *cursor_last(const struct cursor *cursor)
{
    return cursor->inner.next - 1;
}

/* How many operations, repeats too, follow in the block of the one that was skipped last. */
static inline ptrdiff_t cursor_left_in_block(const struct cursor *cursor)
{
    return cursor->inner.end - cursor->inner.next;
}

/* Steps past some of those, which must not be repeats. */
static inline void cursor_skip_some(struct cursor *cursor, int32_t count)
{
    cursor->inner.next += count;
}

/* Lists up to `most` of the operations to come, and returns how many. For hints: a repeat counts once. */
int32_t cursor_preview(const struct cursor *cursor, const struct op **ops, int32_t most);

/* Undoes the latest cursor_skip, and returns its operation. */
const struct op *cursor_back(struct cursor *cursor);
