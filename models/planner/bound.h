/* Times that no step of a layout can beat. Faults, throttling and contention only add to a step, so they stay true. */
#pragma once

#include "models/planner/floor.h"
#include "models/workload/training/settings.h"
#include "models/workload/workload.h"

/* From the programs of one rank in each stage, with their communication. */
double bound_close_s(const struct training *training, int32_t rank_count, const struct build_context *context,
                     struct floors *floors);

/* The same, but with the busiest rank of each draw of the experts' popularity beside it, for which it has to wait. */
double bound_skewed_s(const struct training *training, int32_t rank_count, const struct build_context *context,
                      struct floors *floors);

/* What any bound is multiplied by, for rounding and jitter. */
double bound_margin(const struct training *training);

/* The first stage's rank whose experts are the busiest or, with none, whose send closes the ring of ring attention, and
 * so goes the farthest. */
int32_t bound_busiest_rank(const struct training *training, const struct expert_shares *shares);
