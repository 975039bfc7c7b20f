/* Times that no step of a layout can beat. Faults, throttling and contention only add to a step, so they stay true. */
#pragma once

#include "models/planner/floor.h"
#include "models/workload/training/estimate.h"
#include "models/workload/training/settings.h"
#include "models/workload/workload.h"

/* By stage, the least that a pass through each type of layer takes, whatever `vpp` and `sharding` are. Its calls count
 * only if the context has `chip_of_rank`, which needs one kind of chip, and with skew one step. */
struct layer_times bound_layer_times(struct arena *arena, const struct training *given, int32_t rank_count,
                                     const struct build_context *context, struct floors *floors);

/* Those times, on the longest chain through the pipeline. It takes microseconds. */
double bound_rough_s(const struct training *training, int32_t rank_count, const struct system *system,
                     struct layer_times times);

/* From the programs of one rank in each stage, with their communication; about twenty times as slow. */
double bound_close_s(const struct training *training, int32_t rank_count, const struct build_context *context,
                     struct floors *floors);

/* The same, but with the busiest rank of each draw of the experts' popularity beside it, for which it has to wait. */
double bound_skewed_s(const struct training *training, int32_t rank_count, const struct build_context *context,
                      struct floors *floors);
