/* What can be known of a training layout without simulating it, to prune a search. All of it is for a layout that
 * layout_check accepts, with routing balanced, and takes time in proportion to one replica's work. */
#pragma once

#include "models/workload/training/memory.h"

/* Of the fullest rank; with Muon, if its owners are balanced. It stops at a stage that needs over `enough_bytes`. */
struct memory training_least_memory(const struct training *training, int32_t rank_count, const struct system *system,
                                    double enough_bytes);

/* The compute on the longest chain through the pipeline, with free communication, as if every chip were of the same
 * kind as `chip`. No step is shorter, unless jitter makes some compute faster than its mean. */
double training_step_bound_s(const struct training *training, int32_t rank_count, const struct system *system,
                             int32_t chip);

/* Seconds of each pass through one type of layer, by whether it is one of the recompute_layers. */
typedef double pass_times[2][PASS_COUNT];

/* Whether turns of two passes find the weights' gradients too. That is quicker than a pass for those alone. */
bool training_joins_weight_gradients(const struct training *training);

/* The passes that take least between them, as in such a turn, are those up to this one... */
enum pass training_last_pass(const struct training *training);
/* ...and this is each. */
struct layer_pass training_least_pass(const struct training *training, const struct layer_type *type, enum pass pass,
                                      bool in_full);

/* Their compute, by the type's id. */
pass_times *training_pass_times(struct arena *arena, const struct cost_model *costs);

/* Seconds in the first step, by stage, and then by the draw of the experts' popularity and the type's id. */
struct layer_times {
    pass_times **by_stage;
    int32_t draws;
};

/* Where a stage's times have those of a layer with this draw. */
static inline int32_t layer_times_index(const struct training *training, const struct layer_type *type, int32_t draw)
{
    return draw * training->model.types.count + type->id;
}

/* The same chain, from those. The optimizer's update counts unless `updates` is null. */
double training_chain_s(const struct layout *layout, struct layer_times times, const struct cost_model *updates);
