#include "base/slabs.h"

#include <sys/mman.h>
#include <unistd.h>

/* Each slab is twice the last, within these bounds. */
enum { SLAB_BYTES_MIN = 1 << 18, SLAB_BYTES_MAX = 1 << 26 };

struct slab {
    struct slab *earlier;
    size_t bytes;
};

static size_t round_up(size_t bytes, size_t unit)
{
    return (bytes + unit - 1) & ~(unit - 1);
}

void prefer_huge_pages(void *start, size_t bytes)
{
    enum { HUGE_PAGE_BYTES = 1 << 21 };
    if (bytes < HUGE_PAGE_BYTES)
        return;
    size_t offset = (uintptr_t)start % (size_t)getpagesize();
    madvise((char *)start - offset, offset + bytes, MADV_HUGEPAGE);
}

static bool add_slab(struct slabs *slabs, size_t needed)
{
    size_t bytes = slabs->latest ? MIN(2 * slabs->latest->bytes, SLAB_BYTES_MAX) : SLAB_BYTES_MIN;
    bytes = round_up(needed, (size_t)1 << (63 - __builtin_clzll(bytes)));
    struct slab *slab = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (slab == MAP_FAILED)
        return false;
    prefer_huge_pages(slab, bytes);
    *slab = (struct slab){slabs->latest, bytes};
    *slabs = (struct slabs){slab, sizeof *slab};
    return true;
}

void *slabs_take(struct slabs *slabs, size_t bytes, size_t alignment)
{
    bool fits = slabs->latest && round_up(slabs->used, alignment) + bytes <= slabs->latest->bytes;
    if (!fits && !add_slab(slabs, round_up(sizeof(struct slab), alignment) + bytes))
        return NULL;
    size_t start = round_up(slabs->used, alignment);
    slabs->used = start + bytes;
    return (char *)slabs->latest + start;
}

void slabs_free(struct slabs *slabs)
{
    for (struct slab *slab = slabs->latest, *earlier; slab; slab = earlier) {
        earlier = slab->earlier;
        munmap(slab, slab->bytes);
    }
    *slabs = (struct slabs){0};
}
