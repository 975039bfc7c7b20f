/* Sets of ranks: ascending, with none twice. */
#pragma once

#include "base/value.h"

/* Makes a set of any list, in place or as a copy. */
void ranks_sort(int32_vec *list);
int32_vec ranks_sorted(struct arena *arena, const int32_vec *list);
/* 0 to count - 1. */
int32_vec ranks_all(struct arena *arena, int32_t count);
bool ranks_contain(const int32_vec *set, int32_t rank);
int32_vec ranks_without(struct arena *arena, const int32_vec *set, const int32_vec *others);
int32_vec ranks_common(struct arena *arena, const int32_vec *set, const int32_vec *others);

/* For people: "rank 3", "ranks 0-2,8"; a long set is cut short. */
const char *ranks_phrase(struct arena *arena, const int32_vec *set);
/* For a scenario or another program: text such as "0-3,8", whole, in the order of the list. */
const char *ranks_in_full(struct arena *arena, const int32_vec *list);
void ranks_put_text(struct value *map, const char *key, const int32_vec *list);
/* For a summary: a list of numbers. */
void ranks_put_list(struct value *map, const char *key, const int32_vec *list);
/* And back. `list` may be null. */
int32_vec ranks_of_list(struct arena *arena, const struct value *list);
