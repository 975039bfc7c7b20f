#include "base/key.h"

#include "base/names.h"
#include "base/vec.h"

const char *const *kind_names(struct arena *arena, const struct kind *const *kinds)
{
    text_vec names = {0};
    for (; *kinds; kinds++)
        VEC_PUSH(arena, &names, (*kinds)->name);
    VEC_PUSH(arena, &names, NULL);
    return names.items;
}

const struct kind *kind_find(const struct kind *const *kinds, const char *written)
{
    while (*kinds && !name_matches(written, (*kinds)->name))
        kinds++;
    return *kinds;
}
