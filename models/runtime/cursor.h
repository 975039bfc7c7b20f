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

struct cursor {
    struct arena *arena;
    const struct block *program;
    VEC(struct cursor_frame) frames; /* outermost first */
};

/* `program` may be null. */
struct cursor cursor_start(struct arena *arena, const struct block *program);
struct cursor cursor_copy(struct arena *arena, const struct cursor *cursor);

/* As cursor_peek, entering and leaving blocks on the way. */
const struct op *cursor_seek(struct cursor *cursor);

/* The next operation, which is never a repeat, or null at the end. */
static inline const struct op *cursor_peek(struct cursor *cursor)
{
    if (!cursor->frames.count)
        return NULL;
    const struct cursor_frame *frame = &cursor->frames.items[cursor->frames.count - 1];
    return frame->next < frame->end && frame->next->kind != OP_REPEAT ? frame->next : cursor_seek(cursor);
}

/* Steps past the operation that cursor_peek gave. */
static inline void cursor_skip(struct cursor *cursor)
{
    cursor->frames.items[cursor->frames.count - 1].next++;
}

/* How many operations, repeats too, follow in the block of the one that was skipped last. */
static inline ptrdiff_t cursor_left_in_block(const struct cursor *cursor)
{
    const struct cursor_frame *frame = &cursor->frames.items[cursor->frames.count - 1];
    return frame->end - frame->next;
}

/* Steps past some of those, which must not be repeats. */
static inline void cursor_skip_some(struct cursor *cursor, int32_t count)
{
    cursor->frames.items[cursor->frames.count - 1].next += count;
}

/* Lists up to `most` of the operations to come, and returns how many. For hints: a repeat counts once. */
int32_t cursor_preview(const struct cursor *cursor, const struct op **ops, int32_t most);

/* Undoes the latest cursor_skip, and returns its operation. */
const struct op *cursor_back(struct cursor *cursor);
