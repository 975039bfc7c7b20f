/* Memory with one owner: everything allocated from an arena is freed with it. An arena belongs to one thread.
 * An allocation never returns null; see arena_exhausted. */
#pragma once

#include "base/common.h"

struct arena;

enum { CACHE_LINE = 64 };

/* With a parent, the new arena is destroyed with it, unless it was destroyed earlier. */
struct arena *arena_create(struct arena *parent);
/* For what a large run visits in no order: its small allocations lie side by side on huge pages, and are not reused
 * when they are freed. */
struct arena *arena_create_packed(struct arena *parent);
void arena_destroy(struct arena *arena);

/* Zeroed, and never null. */
void *arena_alloc(struct arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
/* The same, but a packed arena packs it whatever its size. For arrays that are many, and seldom grow. */
void *arena_alloc_packed(struct arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
/* Zeroed, and at the start of a cache line. It cannot be resized or freed. */
void *arena_alloc_aligned(struct arena *arena, size_t bytes) __attribute__((returns_nonnull));
/* Like realloc: added memory is not zeroed, and `memory` may be null. */
void *arena_resize(struct arena *arena, void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
/* Gives one allocation back early. `memory` may be null. */
void arena_free(void *memory);

void *arena_copy(struct arena *arena, const void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
char *arena_text(struct arena *arena, const char *text) __attribute__((returns_nonnull));
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3) __attribute__((returns_nonnull));

#define NEW(arena, type) ((type *)arena_alloc(arena, 1, sizeof(type)))
#define NEW_ARRAY(arena, type, count) ((type *)arena_alloc(arena, (size_t)(count), sizeof(type)))
#define NEW_ALIGNED(arena, type, count) ((type *)arena_alloc_aligned(arena, (size_t)(count) * sizeof(type)))

/* Called when an allocation fails. A program defines this to say how it ends; if it does not, that is a failed ASSERT.
 */
_Noreturn void arena_exhausted(void);
