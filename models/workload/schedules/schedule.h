/* Pipeline schedules: where the model's chunks lie, and the order in which a stage works through its micro-batches.
 * A stage's sends and receives, its peak activations and the planner's bounds all follow from the descriptor. */
#pragma once

#include "base/error.h"
#include "base/key.h"
#include "base/vec.h"

/* Unless the schedule splits it, the backward pass finds the weights' gradients too. */
enum pass { PASS_FORWARD, PASS_BACKWARD, PASS_WEIGHTS, PASS_COUNT };

/* One pass of one micro-batch through one of the stage's chunks. */
struct action {
    enum pass pass;
    int32_t chunk, micro_batch;
    /* It runs together with the action before it: a backward pass beside a forward pass, so that each hides the other's
     * all-to-alls; or the weight gradients of that backward pass. */
    bool joined;
};

typedef VEC(struct action) action_vec;

struct pipeline {
    const struct schedule *schedule;
    int32_t stages, chunks, micro_batches; /* `chunks` on each stage; `micro_batches` through each chunk */
    bool overlaps;                         /* the schedule should join forward and backward passes */
};

struct chunk_place {
    int32_t index;                /* among all the model's chunks */
    int32_t from_stage, to_stage; /* in a forward pass; -1 at the embedding and at the head */
    bool reversed;                /* micro-batches pass through it toward stage 0 */
};

/* One stage's actions, as they are being listed. */
struct action_list {
    struct arena *arena;
    struct pipeline pipeline;
    int32_t stage;
    int32_t (*listed)[PASS_COUNT]; /* by chunk */
    action_vec actions;
};

/* A pass takes the micro-batches through a chunk in order: this adds the next, or nothing if none is left. */
bool action_add(struct action_list *list, enum pass pass, int32_t chunk);
/* A forward and a backward pass that do not depend on each other. Returns whether it joined them. */
bool action_add_pair(struct action_list *list, int32_t forward_chunk, int32_t backward_chunk);

struct schedule {
    struct kind kind;
    int32_t default_chunks; /* vpp, where none is given */
    bool splits_backward;   /* it has PASS_WEIGHTS */
    bool drains;            /* for the planner: a stage's last work is a gradient that the stages before it need */
    bool senders_wait;      /* with one chunk, neighbours can meet at every transfer, as they do in Megatron */
    bool can_overlap;       /* it has pairs of passes to join */
    bool bidirectional; /* it has two copies of the model, fed from opposite ends with half the micro-batches each */
    /* Fails unless it can run this pipeline. `*key` is then the setting at fault. */
    bool (*check)(const struct pipeline *pipeline, const char **key, struct error *error);
    struct chunk_place (*place)(const struct pipeline *pipeline, int32_t stage, int32_t chunk);
    /* It starts with a forward pass through chunk 0, and ends with that chunk's last weight gradients. */
    void (*list_actions)(struct action_list *list);
    /* Where senders wait: whether the neighbour sends this input just as it awaits this output. Null for never. */
    bool (*transfers_cross)(const struct pipeline *pipeline, int32_t stage, struct action output, struct action input);
};

extern const struct kind *const schedules[];
extern const struct schedule schedule_1f1b; /* the default */

action_vec pipeline_actions(struct arena *arena, const struct pipeline *pipeline, int32_t stage);

static inline int32_t schedule_copies(const struct schedule *schedule)
{
    return schedule->bidirectional ? 2 : 1;
}

/* The pass that finds the weights' gradients, after which the activations are freed. */
static inline enum pass schedule_gradient_pass(const struct schedule *schedule)
{
    return schedule->splits_backward ? PASS_WEIGHTS : PASS_BACKWARD;
}
