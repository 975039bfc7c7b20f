/* The pairs of ranks whose messages went wrong. One such pair does not show which end erred, but several that share an
 * end do. */
#pragma once

#include "base/map.h"
#include "base/vec.h"

/* Start one as `{.arena = arena}`. */
struct disputes {
    struct arena *arena;
    struct map pairs, peers;
};

void disputes_add(struct disputes *disputes, int32_t one, int32_t other);
/* The peers that the rank is at odds with, in no set order. */
int32_vec disputes_peers(const struct disputes *disputes, int32_t rank);
/* The end that is at odds with more peers than the other is, and so is at fault alone; -1 if neither is. */
int32_t disputes_shared_end(const struct disputes *disputes, int32_t one, int32_t other);
