#include "scenarios/import/hang/dump.h"

#include <stdlib.h>
#include <string.h>

const char *dump_intern(struct dump_pool *pool, const char *text)
{
    void **slot = map_slot(pool->arena, &pool->texts, hash_text(0, text));
    if (!*slot)
        *slot = arena_text(pool->arena, text);
    return *slot;
}

const int32_vec *dump_intern_ranks(struct dump_pool *pool, const int32_vec *ranks)
{
    uint64_t key = 0;
    VEC_EACH(rank, ranks)
        key = hash_mix(key, (uint64_t)*rank);
    void **slot = map_slot(pool->arena, &pool->rank_lists, key);
    if (!*slot) {
        int32_vec *copy = *slot = arena_copy(pool->arena, ranks, 1, sizeof *ranks);
        VEC_UNSHARE(pool->arena, copy);
    }
    return *slot;
}

bool dump_is_on_host(const struct dump_entry *entry)
{
    return strncmp(entry->name, "gloo", 4) == 0;
}

int dump_compare_statuses(const void *a, const void *b)
{
    int64_t left = ((const struct dump_status *)a)->local_group, right = ((const struct dump_status *)b)->local_group;
    return (left > right) - (left < right);
}

const struct dump_status *dump_status_of(const struct dump *dump, int64_t local_group)
{
    struct dump_status key = {.local_group = local_group};
    return dump->statuses.count
               ? bsearch(&key, dump->statuses.items, (size_t)dump->statuses.count, sizeof key, dump_compare_statuses)
               : NULL;
}
