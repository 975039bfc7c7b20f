#include "base/map.h"

static struct map_entry *probe(const struct map *map, uint64_t key)
{
    if (!key)
        return &map->entries[map->capacity];
    size_t mask = map->capacity - 1;
    size_t at = hash_mix(0, key) & mask;
    while (map->entries[at].key && map->entries[at].key != key)
        at = (at + 1) & mask;
    return &map->entries[at];
}

void *map_get(const struct map *map, uint64_t key)
{
    return map->capacity ? probe(map, key)->value : NULL;
}

static void grow(struct arena *arena, struct map *map, size_t capacity)
{
    struct map old = *map;
    map->capacity = capacity;
    map->entries = NEW_ARRAY(arena, struct map_entry, map->capacity + 1);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].key)
            *probe(map, old.entries[i].key) = old.entries[i];
    if (old.entries)
        *probe(map, 0) = *probe(&old, 0);
    arena_free(old.entries);
}

void map_reserve(struct arena *arena, struct map *map, size_t count)
{
    size_t capacity = 8;
    while (capacity <= 2 * count)
        capacity *= 2;
    if (capacity > map->capacity)
        grow(arena, map, capacity);
}

void **map_slot(struct arena *arena, struct map *map, uint64_t key)
{
    if (map->count * 2 >= map->capacity)
        grow(arena, map, MAX(8, map->capacity * 2));
    struct map_entry *entry = probe(map, key);
    if (!entry->key) {
        entry->key = key ? key : 1;
        map->count++;
    }
    return &entry->value;
}

bool map_add(struct arena *arena, struct map *map, uint64_t key)
{
    void **slot = map_slot(arena, map, key);
    bool was_absent = !*slot;
    *slot = map;
    return was_absent;
}

void *map_item(struct arena *arena, struct map *map, uint64_t key, size_t size)
{
    void **slot = map_slot(arena, map, key);
    return *slot = *slot ? *slot : arena_alloc(arena, 1, size);
}
