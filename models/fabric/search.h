/* Shortest paths by breadth-first search, for where no formula gives the route. For this folder only. */
#pragma once

#include "models/fabric/internal.h"

/* The links that a search may use. */
struct search_bounds {
    int32_t last_tier;
    const bool *avoid; /* by link, or null */
};

enum search_spread {
    SPREAD_FIRST,       /* one path: at each node, to the lowest-numbered neighbour that is nearer */
    SPREAD_HASHED,      /* one path, by the leg's hash */
    SPREAD_BY_CAPACITY, /* all of them, each branch taking a share in proportion to what it can carry */
    SPREAD_EVENLY,      /* all of them, in equal shares */
};

/* What a route keeps from call to call. */
struct route_scratch {
    struct route leg, joined;
    struct search_node *nodes;
    int32_t node_count;
    uint64_t search; /* counts the searches, so that `nodes` never needs clearing */
    int32_vec queues[2];
};

/* Appends the leg's shortest paths, or marks it broken. It searches from both ends, so it sees few nodes. */
void search_paths(struct leg *leg, const struct search_bounds *bounds, enum search_spread spread);

/* Fills `hops` for every node, with -1 where there is no way. `queue` has room for every node; it returns how many it
 * holds, nearest first. */
int32_t search_distances(const struct fabric *fabric, int32_t source, int32_t *hops, int32_t *queue);
/* The same, but only through nodes whose `hops` are still negative. `avoid` is by link, or null. */
int32_t search_onward(const struct fabric *fabric, const bool *avoid, int32_t source, int32_t *hops, int32_t *queue);
