#include "base/vec.h"

void *vec_grow(struct arena *arena, void *items, int32_t *capacity, size_t item_size)
{
    ASSERT(*capacity < INT32_MAX);
    *capacity = *capacity > INT32_MAX / 2 ? INT32_MAX : MAX(4, *capacity * 2);
    return arena_resize(arena, items, (size_t)*capacity, item_size);
}
