/* A bound as in bound.h, from the times of single layers, which layouts that differ only in `vpp` and `sharding` share.
 */
#pragma once

#include "models/planner/floor.h"
#include "models/workload/training/estimate.h"

/* The least that a pass through each type of layer takes. Its calls count
 * only if the context has `chip_of_rank`, which needs one kind of chip, and with skew one step. */
struct layer_times bound_layer_times(struct arena *arena, const struct training *given, int32_t rank_count,
                                     const struct build_context *context, struct floors *floors);

/* Those times, on the longest chain through the pipeline. It takes a twentieth as long as bound_close_s. */
double bound_rough_s(const struct training *training, int32_t rank_count, const struct system *system,
                     struct layer_times times);
