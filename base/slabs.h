/* Memory that is handed out in order and given back all at once. It lies on huge pages where Linux grants them, so that
 * a large run's accesses seldom miss the TLB. */
#pragma once

#include "base/common.h"

/* A zeroed one is empty. */
struct slabs {
    struct slab *latest;
    size_t used; /* of the latest */
};

/* Zeroed; null if memory has run out. The alignment is a power of two, and at most a page. */
void *slabs_take(struct slabs *slabs, size_t bytes, size_t alignment);
void slabs_free(struct slabs *slabs);

/* A hint for any large stretch of memory, which saves page faults and misses of the TLB. */
void prefer_huge_pages(void *start, size_t bytes);
