/* One pipeline stage's work, for ranks that do alike: passes through its chunks, with their data-parallel traffic. */
#pragma once

#include "models/workload/training/pass.h"

/* Gradients that are reduced together. A bucket that is larger than the user's size goes in several calls. */
struct bucket {
    double parameters;
    int32_t calls;
};

struct stage {
    struct writer *writer;
    int32_t index;
    struct cost_model costs;
    stage_layer_vec layers;

    /* One for each micro-batch if they vary; otherwise one for each of the `draws` of the experts' popularity. */
    const struct micro_batch *batches;
    bool batches_vary;
    int32_t draws, step; /* a layer's draw depends on the step that is being written */

    /* By layer: those that are full once its gradients are found, and that are needed for its forward pass. */
    struct bucket (*buckets)[WEIGHT_CLASS_COUNT];
    int32_t bucket_calls;
    struct map layer_blocks, overlapped_blocks, action_blocks;
};

/* What one run through the pipeline does besides its passes. */
struct dp_sync {
    bool awaits_weights;    /* stage_emit_weight_gathers came before it, and may still be running */
    bool reduces_gradients; /* the replicas agree on their gradients in this step */
};

enum { STAGE_BUCKET_CALLS_MAX = 100000 };

/* The caller then sets the batches. */
struct stage *stage_create(struct writer *writer, int32_t index, struct cost_model costs);

static inline const struct micro_batch *stage_batch(const struct stage *stage, int32_t micro_batch)
{
    return &stage->batches[stage->batches_vary ? micro_batch : 0];
}

/* The same, with the tokens that this layer's router sends to the rank. */
const struct micro_batch *stage_layer_batch(const struct stage *stage, const struct stage_layer *layer,
                                            int32_t micro_batch);

/* Of one action, and any that are joined to it. Equal actions give the same block. */
const struct block *stage_actions_block(struct stage *stage, const struct action *actions, int32_t count,
                                        struct dp_sync sync);

static inline const struct block *stage_action_block(struct stage *stage, struct action action, struct dp_sync sync)
{
    return stage_actions_block(stage, &action, 1, sync);
}

/* Under ZeRO-1, starts to gather the weights that the last update left in shards. False if there is nothing to do. */
bool stage_emit_weight_gathers(struct stage *stage, struct emitter *out);

/* A training step that syncs starts with those gathers, as it does in a long run. Returns what its passes must do. */
struct dp_sync stage_emit_step_start(struct stage *stage, struct emitter *out, bool synced);

/* After the pipeline: what is left of reducing the gradients. */
void stage_emit_gradient_finish(struct stage *stage, struct emitter *out, struct dp_sync sync);

/* Of the Adam update on one rank. */
double stage_update_s(const struct cost_model *costs, const struct layout *layout, const struct parameters *parameters);

/* The call that reduces this many parameters' gradients over the axis, after any compression. */
const struct call *gradient_call(struct writer *writer, enum axis axis, enum call_op op, double parameters,
                                 int32_t root);
