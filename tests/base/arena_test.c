#include "base/vec.h"
#include "tests/support/support.h"

Test(arena, a_packed_one_keeps_what_grows_past_its_slabs)
{
    enum { VECTORS = 300, ITEMS = 5000 };
    struct arena *arena = arena_create_packed(test_arena());
    int32_vec *vectors = NEW_ARRAY(arena, int32_vec, VECTORS);
    int64_t wrong = 0;
    for (int32_t item = 0; item < ITEMS; item++) {
        for (int32_t index = 0; index < VECTORS; index++)
            VEC_PUSH(arena, &vectors[index], index + item);
        int64_t *line = NEW_ALIGNED(arena, int64_t, 1 + item % 20),
                *dropped = NEW_ARRAY(arena, int64_t, item % 1000 ? item : 100 * item);
        wrong += (uintptr_t)line % CACHE_LINE != 0 || line[item % 20] != 0;
        line[item % 20] = -1;
        arena_free(dropped);
    }
    for (int32_t index = 0; index < VECTORS; index++)
        for (int32_t item = 0; item < ITEMS; item++)
            wrong += vectors[index].items[item] != index + item;
    cr_assert_eq(wrong, 0);
    arena_destroy(arena);
}
