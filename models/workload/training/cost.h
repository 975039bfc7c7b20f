/* The compute time of one layer of the model for one micro-batch on one rank: from the chip model, or from `times`. */
#pragma once

#include "models/fabric/system.h"
#include "models/workload/training/settings.h"

/* A micro-batch, as a whole replica sees it. */
struct batch_shape {
    double tokens, token_pairs; /* the sums of its sequences' lengths, and of their squares */
    double expert_rows;         /* the tokens that this rank's experts work on, together */
};

/* Of `micro_batch` whole sequences; `expert_rows` is left 0. */
static inline struct batch_shape batch_shape_uniform(const struct training *training)
{
    double tokens = (double)training->micro_batch * training->seq_len;
    return (struct batch_shape){.tokens = tokens, .token_pairs = tokens * training->seq_len};
}

/* One rank's share of it. */
struct layer_shape batch_layer_shape(const struct training *training, const struct batch_shape *batch);

struct layer_cost {
    double seconds[SUBLAYERS_MAX][PART_COUNT];
};

struct cost_model {
    const struct training *training;
    const struct chip *chip;
    const struct efficiency *efficiency;
    double link_bytes_per_s; /* what a chip's links can carry, all together */
    double ring_bytes_per_s; /* the most that a ring of tp neighbouring chips can pass on */
};

struct cost_model cost_model_of(const struct training *training, const struct system *system, int32_t chip);

/* The backward pass includes selective recomputation, and the weights' gradients unless the schedule splits them off.
 * Full recomputation is a second forward pass, and is left to the caller. */
struct layer_cost cost_of_layer(const struct cost_model *model, const struct layer_type *type, enum pass pass,
                                const struct batch_shape *shape);

double layer_cost_s(const struct layer_cost *cost);

/* Of an Adam update of this many parameters, on a rank that has gradients for `held`. */
double cost_of_adam(const struct cost_model *model, double updated, double held);

/* Of Muon's update of one matrix. */
double cost_of_muon(const struct cost_model *model, double rows, double columns);

/* Of element-wise work outside the layers, such as compressing a bucket; 0 with `times`. */
double cost_of_traffic(const struct cost_model *model, double bytes);
