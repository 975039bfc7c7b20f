/* Plain water-filling from scratch: the slow definition that maxmin.h is tested against. */
#pragma once

#include "sim/network/fair/maxmin.h"

/* Reads each demand's hops and limit, and writes its rate to `rates`. */
void waterfill(const uint64_t *capacities, int32_t link_count, struct demand *const *demands, int32_t demand_count,
               uint64_t *rates);
