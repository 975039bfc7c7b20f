/* The links that a lookahead holds from one call to the next.
 *
 * Members finish a collective at different times, and the next starts among the early ones. The two never meet on a
 * link that only serves one endpoint, since that has to be done with the first before it joins the second. */
#pragma once

#include "models/runtime/shortcuts/claims.h"

/* What lookahead knows of a wiring. */
struct leasing {
    int64_t ticket;       /* of the lease that holds its links */
    bool refused;         /* none can */
    uint32_t route_epoch; /* of the rest */
    const int32_t *users; /* by contended link: the one endpoint that it serves */
    uint64_t key;         /* equal for wirings with the same links and users */
};

/* Claims the links of a wiring that has a memo. False if one is not free, or would serve two endpoints. `held_key` is
 * the holder's: the `key` of the latest wiring whose links it holds, or 0. */
bool lease_links(struct claims *claims, struct holder *holder, uint64_t *held_key, struct wiring *wiring);
