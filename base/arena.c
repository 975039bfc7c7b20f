/* Each allocation is a malloc of its own on a ring, so that sanitizers see its bounds and it can be resized. The small
 * ones of a packed arena come from its slabs instead, and any arena's first few from its own room, unless
 * AddressSanitizer is watching. */
#include "base/arena.h"

#include "base/slabs.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct ring {
    struct ring *previous, *next;
};

/* In a packed allocation, it takes the ring entry's place. */
struct packed {
    struct ring *null;
    size_t room;
};

/* An array that grows leaves its earlier copies behind, so it is packed only while it is smaller. */
enum { ROOM_BYTES = 896, REPACKED_BYTES_MAX = 1 << 14 };

#ifdef __SANITIZE_ADDRESS__
enum { PACKED_BYTES_MAX = 0, ROOM_USABLE = 0 };
#else
enum { PACKED_BYTES_MAX = 1 << 18, ROOM_USABLE = ROOM_BYTES };
#endif

struct arena {
    struct ring siblings; /* first, so that a ring entry is its arena */
    struct ring children, blocks;
    size_t packed_bytes_max; /* 0 unless it is packed */
    struct slabs slabs;
    size_t room_used;
    _Alignas(max_align_t) char room[ROOM_BYTES];
};

static void ring_clear(struct ring *ring)
{
    ring->previous = ring->next = ring;
}

static void ring_add(struct ring *ring, struct ring *entry)
{
    *entry = (struct ring){ring, ring->next};
    ring->next->previous = entry;
    ring->next = entry;
}

static void ring_remove(struct ring *entry)
{
    entry->previous->next = entry->next;
    entry->next->previous = entry->previous;
}

__attribute__((weak)) void arena_exhausted(void)
{
    assert_failed("there is memory left", __FILE__, __LINE__);
}

static void *checked(void *memory)
{
    if (!memory)
        arena_exhausted();
    return memory;
}

static size_t block_size(size_t count, size_t size)
{
    uint128 total = (uint128)count * size + sizeof(struct ring);
    return total > PTRDIFF_MAX ? PTRDIFF_MAX : (size_t)total;
}

struct arena *arena_create(struct arena *parent)
{
    struct arena *arena = checked(malloc(sizeof *arena));
    memset(arena, 0, offsetof(struct arena, room));
    ring_clear(&arena->siblings);
    ring_clear(&arena->children);
    ring_clear(&arena->blocks);
    if (parent)
        ring_add(&parent->children, &arena->siblings);
    return arena;
}

struct arena *arena_create_packed(struct arena *parent)
{
    struct arena *arena = arena_create(parent);
    arena->packed_bytes_max = PACKED_BYTES_MAX;
    return arena;
}

void arena_destroy(struct arena *arena)
{
    if (!arena)
        return;
    for (struct ring *child = arena->children.next, *next; child != &arena->children; child = next) {
        next = child->next;
        arena_destroy((struct arena *)child);
    }
    for (struct ring *block = arena->blocks.next, *next; block != &arena->blocks; block = next) {
        next = block->next;
        free(block);
    }
    slabs_free(&arena->slabs);
    ring_remove(&arena->siblings);
    free(arena);
}

static bool would_pack(const struct arena *arena, size_t bytes)
{
    return bytes <= arena->packed_bytes_max || bytes + arena->room_used <= ROOM_USABLE;
}

static struct packed *pack(struct arena *arena, size_t bytes)
{
    if (arena->packed_bytes_max)
        return checked(slabs_take(&arena->slabs, bytes, _Alignof(max_align_t)));
    char *start = arena->room + arena->room_used;
    arena->room_used += bytes + -bytes % _Alignof(max_align_t);
    return memset(start, 0, bytes);
}

static void *add_block(struct arena *arena, struct ring *block, size_t bytes)
{
    prefer_huge_pages(checked(block), bytes);
    ring_add(&arena->blocks, block);
    return block + 1;
}

static void *allocate(struct arena *arena, size_t count, size_t size, bool packs)
{
    size_t bytes = block_size(count, size);
    if (!packs && !would_pack(arena, bytes))
        return add_block(arena, calloc(1, bytes), bytes);
    struct packed *packed = pack(arena, bytes);
    packed->room = count * size;
    return packed + 1;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
    return allocate(arena, count, size, false);
}

void *arena_alloc_packed(struct arena *arena, size_t count, size_t size)
{
    return allocate(arena, count, size, arena->packed_bytes_max > 0);
}

void *arena_alloc_aligned(struct arena *arena, size_t bytes)
{
    if (arena->packed_bytes_max)
        return checked(slabs_take(&arena->slabs, bytes, CACHE_LINE));
    char *room = arena_alloc(arena, 1, bytes + CACHE_LINE);
    return room + -(uintptr_t)room % CACHE_LINE;
}

/* Null if it is a malloc of its own. */
static const struct packed *as_packed(const void *memory)
{
    const struct packed *packed = (const struct packed *)memory - 1;
    return packed->null ? NULL : packed;
}

void *arena_resize(struct arena *arena, void *memory, size_t count, size_t size)
{
    size_t bytes = block_size(count, size);
    const struct packed *packed = memory ? as_packed(memory) : NULL;
    if (packed && bytes - sizeof *packed <= packed->room)
        return memory;
    if (packed)
        return memcpy(bytes <= REPACKED_BYTES_MAX ? arena_alloc(arena, count, size)
                                                  : add_block(arena, malloc(bytes), bytes),
                      memory, packed->room);
    if (!memory && would_pack(arena, bytes))
        return arena_alloc(arena, count, size);
    struct ring *block = memory ? (struct ring *)memory - 1 : NULL;
    if (block)
        ring_remove(block);
    return add_block(arena, realloc(block, bytes), bytes);
}

void arena_free(void *memory)
{
    if (!memory || as_packed(memory))
        return;
    struct ring *block = (struct ring *)memory - 1;
    ring_remove(block);
    free(block);
}

void *arena_copy(struct arena *arena, const void *memory, size_t count, size_t size)
{
    void *copy = arena_resize(arena, NULL, count, size);
    return count ? memcpy(copy, memory, count * size) : copy;
}

char *arena_text(struct arena *arena, const char *text)
{
    return arena_copy(arena, text, strlen(text) + 1, 1);
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = arena_alloc(arena, size, 1);
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}
