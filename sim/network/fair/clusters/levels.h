#pragma once

#include "sim/network/fair/clusters/clusters.h"

/* Water-fills the cluster. `levels`, by link, gets the rate at which it stops its flows, or RATE_UNBOUNDED; so a flow's
 * rate is the least of its limit and its links' levels. Returns a rate that no flow without a limit passes. */
uint64_t cluster_find_levels(struct cluster *cluster, uint64_t *levels);
