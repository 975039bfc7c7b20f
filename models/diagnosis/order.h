/* Compares the order in which one rank makes two calls with that of the ranks that make the same two: on the same
 * groups, or on their siblings. */
#pragma once

#include "models/diagnosis/wait_graph.h"

/* A rank waits in one match, and so keeps another waiting. */
struct order {
    int32_t rank;
    const struct match *first, *second;
};

struct votes {
    int32_t alike, against; /* `alike` includes the rank itself */
    bool opposed;           /* some participant in both of these very matches has the other order */
};

/* `polls` starts empty, and keeps the counts that several ranks share. */
struct votes order_poll(const struct wait_graph *graph, const struct order *order, struct map *polls);
