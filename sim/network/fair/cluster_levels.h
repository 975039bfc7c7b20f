#pragma once

#include "sim/network/fair/clusters.h"

/* Water-fills the cluster. `levels`, by link, gets the rate at which it stops its flows, or RATE_UNBOUNDED; so a flow's
 * rate is the least of its limit and its links' levels. */
void cluster_find_levels(struct cluster *cluster, uint64_t *levels);
