#include "base/ranks.h"

#include "base/format.h"

#include <stdlib.h>

static int compare_ranks(const void *a, const void *b)
{
    return *(const int32_t *)a - *(const int32_t *)b;
}

void ranks_sort(int32_vec *list)
{
    if (!list->count)
        return;
    VEC_SORT(list, compare_ranks);
    int32_t kept = 1;
    VEC_EACH(rank, list)
        if (*rank != list->items[kept - 1])
            list->items[kept++] = *rank;
    list->count = kept;
}

int32_vec ranks_sorted(struct arena *arena, const int32_vec *list)
{
    int32_vec set = {arena_copy(arena, list->items, (size_t)list->count, sizeof *list->items), list->count,
                     list->count};
    ranks_sort(&set);
    return set;
}

int32_vec ranks_all(struct arena *arena, int32_t count)
{
    int32_vec set = {NEW_ARRAY(arena, int32_t, count), count, count};
    for (int32_t rank = 0; rank < count; rank++)
        set.items[rank] = rank;
    return set;
}

bool ranks_contain(const int32_vec *set, int32_t rank)
{
    return set->count && bsearch(&rank, set->items, (size_t)set->count, sizeof rank, compare_ranks);
}

int32_vec ranks_without(struct arena *arena, const int32_vec *set, const int32_vec *others)
{
    int32_vec rest = {0};
    VEC_EACH(rank, set)
        if (!ranks_contain(others, *rank))
            VEC_PUSH(arena, &rest, *rank);
    return rest;
}

int32_vec ranks_common(struct arena *arena, const int32_vec *set, const int32_vec *others)
{
    int32_vec outside = ranks_without(arena, set, others);
    return ranks_without(arena, set, &outside);
}

const char *ranks_phrase(struct arena *arena, const int32_vec *set)
{
    return arena_printf(arena, "rank%s %s", set->count == 1 ? "" : "s", format_ranges(set->items, set->count).text);
}

const char *ranks_in_full(struct arena *arena, const int32_vec *list)
{
    struct text text = {.arena = arena};
    for (int32_t first = 0, last; first < list->count; first = last + 1) {
        for (last = first; last + 1 < list->count && list->items[last + 1] == list->items[last] + 1;)
            last++;
        text_printf(&text, "%s%d", first ? "," : "", list->items[first]);
        if (last > first)
            text_printf(&text, "-%d", list->items[last]);
    }
    return text.data;
}

void ranks_put_text(struct value *map, const char *key, const int32_vec *list)
{
    if (list->count == 1)
        value_put_number(map, key, list->items[0]);
    else
        value_put_text(map, key, ranks_in_full(map->arena, list));
}

void ranks_put_list(struct value *map, const char *key, const int32_vec *list)
{
    struct value *numbers = value_put_list(map, key);
    VEC_EACH(rank, list)
        value_put_number(numbers, NULL, *rank);
}

int32_vec ranks_of_list(struct arena *arena, const struct value *list)
{
    int32_vec ranks = {0};
    for (int32_t i = 0; list && i < list->children.count; i++)
        VEC_PUSH(arena, &ranks, (int32_t)MAX(0, MIN(list->children.items[i]->number, INT32_MAX - 1)));
    return ranks;
}
