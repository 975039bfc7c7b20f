/* Pipeline schedules: the order in which a stage works through its micro-batches.
 *
 * Every stage takes its forward passes in one common order, and its backward passes in another. So the messages
 * between two stages are sent in the order in which they are awaited, and no schedule can deadlock. */
#pragma once

#include "models/workload/training/settings.h"

/* Only `zero-bubble` has PASS_WEIGHTS. Elsewhere the backward pass finds the weights' gradients too. */
enum pass { PASS_FORWARD, PASS_BACKWARD, PASS_WEIGHTS, PASS_COUNT };

/* One pass of one micro-batch through one of the stage's chunks. */
struct turn {
    enum pass pass;
    int32_t chunk, micro_batch;
};

typedef VEC(struct turn) turn_vec;

struct schedule {
    enum schedule_kind kind;
    int32_t stages, chunks, micro_batches;
    bool forward_only;
};

turn_vec schedule_turns(struct arena *arena, const struct schedule *schedule, int32_t stage);

/* The pass that finds the weights' gradients, after which the activations are freed. */
static inline enum pass schedule_gradient_pass(enum schedule_kind kind)
{
    return kind == SCHEDULE_ZERO_BUBBLE ? PASS_WEIGHTS : PASS_BACKWARD;
}
