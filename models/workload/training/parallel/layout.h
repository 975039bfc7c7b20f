/* How a training job lies on its ranks: the groups of each axis, and the layers of the model on each stage. */
#pragma once

#include "base/error.h"
#include "models/runtime/job.h"
#include "models/workload/training/settings.h"

enum axis {
    AXIS_TP,
    AXIS_CP,
    AXIS_DP, /* ranks that share dense weights, so cp too; under hybrid FSDP, one shard group */
    AXIS_DP_REPLICAS,
    AXIS_ETP,
    AXIS_EP,
    AXIS_EXPERT_DP,
    AXIS_EXPERT_DP_REPLICAS,
    AXIS_PP,
    /* Where a stage sends another both activations and gradients, a second group keeps those apart. */
    AXIS_PP_BACKWARD,
    AXIS_TIED, /* the first and last stages, if they share the embedding; no other rank is a member */
    AXIS_COUNT,
};

enum stream {
    STREAM_TP,
    STREAM_CP,
    STREAM_EP,
    STREAM_DP,
    STREAM_DP_REPLICAS,
    STREAM_SEND_FORWARD_REVERSED, /* a send waits for its receiver, so each neighbour has streams of its own */
    STREAM_SEND_FORWARD,          /* the two of a pass share a cache line */
    STREAM_RECEIVE_FORWARD,
    STREAM_SEND_BACKWARD,
    STREAM_RECEIVE_BACKWARD,
    STREAM_SEND_BACKWARD_REVERSED,
    STREAM_COUNT,
};

/* The name of an axis's communicators, and where their calls run and count. */
extern const struct axis_use {
    const char *name;
    enum stream stream;
    enum account account;
} axis_uses[AXIS_COUNT];

/* An axis of size 1 has no groups. */
struct axis_groups {
    int32_t size, stride;
    int32_t slot; /* which of a rank's memberships */
};

struct layout {
    const struct training *training;
    int32_t rank_count, stage_ranks, dp;
    struct pipeline pipeline; /* where micro-batches do not divide evenly among the replicas, the busiest one's */
    struct axis_groups axes[AXIS_COUNT];
};

struct stage_layer {
    const struct layer_type *type;
    int32_t index;   /* in the model's chain */
    int32_t chunk;   /* of the stage, from 0 */
    bool recomputed; /* it is one of the recompute_layers */
};

typedef VEC(struct stage_layer) stage_layer_vec;

/* The ranks by which the job can grow or shrink. */
int64_t layout_replica_ranks(const struct training *training);

/* Fails, naming the cause, unless this model, batch and layout can run on that many ranks. `*key` is then the setting
 * most likely at fault, such as "tp" or "global_batch". */
bool layout_check(const struct training *training, int32_t rank_count, const char **key, struct error *error);

/* `rank_count` is a multiple of layout_replica_ranks. */
struct layout layout_create(const struct training *training, int32_t rank_count);

void layout_add_groups(const struct layout *layout, struct job *job);

static inline int32_t layout_member(const struct layout *layout, enum axis axis, int32_t rank)
{
    return rank / layout->axes[axis].stride % layout->axes[axis].size;
}

static inline int32_t layout_replica(const struct layout *layout, int32_t rank)
{
    return rank / (layout->stage_ranks / layout->dp) % layout->dp;
}

static inline struct chunk_place layout_chunk(const struct layout *layout, int32_t stage, int32_t chunk)
{
    return layout->pipeline.schedule->place(&layout->pipeline, stage, chunk);
}

static inline enum axis layout_shard_axis(enum weight_class weights)
{
    return weights == WEIGHTS_DENSE ? AXIS_DP : AXIS_EXPERT_DP;
}

static inline enum axis layout_replica_axis(enum weight_class weights)
{
    return weights == WEIGHTS_DENSE ? AXIS_DP_REPLICAS : AXIS_EXPERT_DP_REPLICAS;
}

/* In forward order. Without stage_layers, layers that do not divide evenly leave the outermost chunks short by one, the
 * last first. */
stage_layer_vec layout_layers(struct arena *arena, const struct layout *layout, int32_t stage);

/* A layer's parameters on one rank. A tied embedding counts once where one stage has both of its uses. */
struct parameters layout_layer_parameters(const struct layout *layout, const struct layer_type *type);
struct parameters layout_stage_parameters(const struct layout *layout, const stage_layer_vec *layers);
