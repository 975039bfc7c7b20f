/* A place in a rank's program. It unrolls repeats as it goes. */
#pragma once

#include "models/runtime/job.h"

struct cursor_frame {
    const struct block *block;
    int32_t next;
    int64_t times_left;
};

struct cursor {
    struct arena *arena;
    VEC(struct cursor_frame) frames; /* outermost first */
};

/* `program` may be null. */
struct cursor cursor_start(struct arena *arena, const struct block *program);
/* Into one that has an arena. */
void cursor_assign(struct cursor *to, const struct cursor *from);
struct cursor cursor_copy(struct arena *arena, const struct cursor *cursor);

/* The next operation, which is never a repeat, or null at the end. */
const struct op *cursor_peek(struct cursor *cursor);

/* Steps past the operation that cursor_peek gave. */
static inline void cursor_skip(struct cursor *cursor)
{
    cursor->frames.items[cursor->frames.count - 1].next++;
}
