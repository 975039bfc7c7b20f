/* The compute time of one piece of the model for one micro-batch on one rank: from the chip model, or from `times`. */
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

/* The attention, MLP or experts of a layer, cut where communication may come between. */
struct part_cost {
    double outer_s;             /* norm, residual and routing */
    double in_s, core_s, out_s; /* the first matrices, what lies between, and the last matrix */
};

enum part { PART_ATTENTION, PART_MLP, PART_EXPERTS, PART_COUNT };

/* The embedding and the head have only PART_MLP. */
struct piece_cost {
    struct part_cost parts[PART_COUNT];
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
struct piece_cost cost_of_piece(const struct cost_model *model, enum piece_kind kind, enum pass pass,
                                const struct batch_shape *shape);

double part_cost_s(const struct part_cost *cost);
double piece_cost_s(const struct piece_cost *cost);

/* Of an Adam update of this many parameters, on a rank that has gradients for `held`. */
double cost_of_adam(const struct cost_model *model, double updated, double held);

/* Of Muon's update of one matrix. */
double cost_of_muon(const struct cost_model *model, double rows, double columns);

/* Of element-wise work outside the layers, such as compressing a bucket; 0 with `times`. */
double cost_of_traffic(const struct cost_model *model, double bytes);
