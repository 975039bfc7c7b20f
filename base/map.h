/* A hash table from 64-bit keys to pointers. A zeroed one is empty. Entries are never removed.
 * Where the key is itself a hash, the caller chains the values that share it. */
#pragma once

#include "base/arena.h"

/* An entry is free while its key is 0. That key has an entry of its own, after the last, which holds 1 once used. */
struct map_entry {
    uint64_t key;
    void *value;
};

struct map {
    struct map_entry *entries;
    size_t count, capacity;
};

/* MAP_EACH(entry, &map) points `entry` at each entry that has a value, in an order that only a new key changes. */
// NOLINTBEGIN(bugprone-macro-parentheses): a declared name cannot be put in brackets
#define MAP_EACH(entry, map)                                                                                           \
    for (const struct map_entry *entry = (map)->entries; entry && entry <= (map)->entries + (map)->capacity; entry++)  \
        if (entry->value)
// NOLINTEND(bugprone-macro-parentheses)

/* Null if the key is absent. */
void *map_get(const struct map *map, uint64_t key);

/* Makes room for so many keys in all. */
void map_reserve(struct arena *arena, struct map *map, size_t count);

/* Where the key's value is kept; a new key's is null. Valid until the next call. */
void **map_slot(struct arena *arena, struct map *map, uint64_t key) __attribute__((returns_nonnull));

/* For a map that is used as a set. False if it had the key already. */
bool map_add(struct arena *arena, struct map *map, uint64_t key);

/* The key's value, which for a new key is a zeroed one of that type. */
#define MAP_ITEM(arena, map, key, type) ((type *)map_item(arena, map, key, sizeof(type)))
void *map_item(struct arena *arena, struct map *map, uint64_t key, size_t size) __attribute__((returns_nonnull));

static inline uint64_t pair_key(int32_t high, int32_t low)
{
    return (uint64_t)(uint32_t)high << 32 | (uint32_t)low;
}
