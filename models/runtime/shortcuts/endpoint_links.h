/* The contended links that each endpoint of a wiring needs once it has joined. A ring's channels mostly share theirs,
 * so this is far less to read than the wires and their paths. */
#pragma once

#include "models/runtime/messages/wiring.h"

struct endpoint_link {
    int32_t link;
    int32_t other; /* the endpoint that must have joined too, or -1 */
};

struct endpoint_links {
    uint32_t route_epoch;
    VEC(struct endpoint_link) links;
    int32_t first[]; /* in `links`, by endpoint; and then their count */
};

/* By the wiring's present routes. `*known` keeps them, and starts as null. */
const struct endpoint_links *endpoint_links_of(const struct wiring *wiring, struct endpoint_links **known);
