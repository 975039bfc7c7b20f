/* Growable arrays in an arena. A zeroed one is empty. Pushing may move the items. */
#pragma once

#include "base/arena.h"

#include <stdlib.h>

// NOLINTBEGIN(bugprone-macro-parentheses): types and declared names cannot be put in brackets
#define VEC(type)                                                                                                      \
    struct {                                                                                                           \
        type *items;                                                                                                   \
        int32_t count, capacity;                                                                                       \
    }

/* Makes room for one more item. A vector with room has items, which the analyser must be told. */
#define VEC_MAKE_ROOM(arena, vec)                                                                                      \
    (__builtin_expect((vec)->count == (vec)->capacity, 0)                                                              \
         ? (void)((vec)->items = vec_grow(arena, (vec)->items, &(vec)->capacity, sizeof *(vec)->items))                \
     : (vec)->items ? (void)0                                                                                          \
                    : __builtin_unreachable())

/* VEC_PUSH(arena, &vec, item); the item must not read `vec`. */
#define VEC_PUSH(arena, vec, ...) (VEC_MAKE_ROOM(arena, vec), (void)((vec)->items[(vec)->count++] = (__VA_ARGS__)))

/* Makes room for so many items in all. */
#define VEC_RESERVE(arena, vec, wanted)                                                                                \
    ((vec)->capacity < (wanted)                                                                                        \
         ? (void)((vec)->items =                                                                                       \
                      arena_resize(arena, (vec)->items, (size_t)((vec)->capacity = (wanted)), sizeof *(vec)->items))   \
         : (void)0)

/* Gives a vector that was copied by assignment items of its own. */
#define VEC_UNSHARE(arena, vec)                                                                                        \
    ((vec)->items = arena_copy(arena, (vec)->items, (size_t)(vec)->count, sizeof *(vec)->items),                       \
     (void)((vec)->capacity = (vec)->count))

/* VEC_EACH(item, &vec) points `item` at each item in turn. */
#define VEC_EACH(item, vec)                                                                                            \
    for (__typeof__(*(vec)->items) *item = (vec)->items; item && item < (vec)->items + (vec)->count; item++)

/* Appends formatted text to a text_vec. */
#define VEC_PRINTF(arena, texts, ...) VEC_PUSH(arena, texts, arena_printf(arena, __VA_ARGS__))

/* Appends the items of another vector. */
#define VEC_EXTEND(arena, vec, other)                                                                                  \
    do {                                                                                                               \
        VEC_EACH(added_, other)                                                                                        \
            VEC_PUSH(arena, vec, *added_);                                                                             \
    } while (0)

/* VEC_KEEP(item, &vec, item->size > 0) drops the other items, and keeps the order. */
#define VEC_KEEP(item, vec, wanted)                                                                                    \
    do {                                                                                                               \
        int32_t kept_ = 0;                                                                                             \
        VEC_EACH(item, vec)                                                                                            \
            if (wanted)                                                                                                \
                (vec)->items[kept_++] = *item;                                                                         \
        (vec)->count = kept_;                                                                                          \
    } while (0)

#define VEC_SORT(vec, compare)                                                                                         \
    ((vec)->count ? qsort((vec)->items, (size_t)(vec)->count, sizeof *(vec)->items, compare) : (void)0)

/* Binary search. PARTITION_POINT(at, 0, count, items[at] < wanted) is the first index at which the condition is false,
 * or `end`. It must be true at all before that one. */
#define PARTITION_POINT(index, first, end, is_before)                                                                  \
    __extension__({                                                                                                    \
        int32_t low_ = (first), high_ = (end);                                                                         \
        while (low_ < high_) {                                                                                         \
            int32_t index = low_ + (high_ - low_) / 2;                                                                 \
            if (is_before)                                                                                             \
                low_ = index + 1;                                                                                      \
            else                                                                                                       \
                high_ = index;                                                                                         \
        }                                                                                                              \
        low_;                                                                                                          \
    })
// NOLINTEND(bugprone-macro-parentheses)

typedef VEC(int32_t) int32_vec;
typedef VEC(int64_t) int64_vec;
typedef VEC(const char *) text_vec;

/* Doubles the capacity, and returns where the items now are. */
void *vec_grow(struct arena *arena, void *items, int32_t *capacity, size_t item_size) __attribute__((returns_nonnull));
