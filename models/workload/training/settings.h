/* What a scenario says about a training job. The readers check it; see docs/training.md for each key. */
#pragma once

#include "models/workload/layers/sublayer.h"
#include "models/workload/schedules/schedule.h"
#include "models/workload/training/kernels.h"
#include "models/workload/training/recomputation.h"

enum precision { PRECISION_BF16, PRECISION_FP16, PRECISION_FP8 };
enum gradient_precision { GRADIENTS_BF16, GRADIENTS_FP16, GRADIENTS_FP32 };
enum sharding { SHARDING_NONE, SHARDING_ZERO1, SHARDING_FSDP };
enum recompute { RECOMPUTE_NONE, RECOMPUTE_SELECTIVE, RECOMPUTE_FULL };
enum dispatch_mode {
    DISPATCH_AUTO,
    DISPATCH_PER_EXPERT,
    DISPATCH_PER_DOMAIN,
    DISPATCH_LOW_LATENCY,
    DISPATCH_ALL_GATHER,
    DISPATCH_EINSUM
};
enum cp_comm_type { CP_P2P, CP_ALL_GATHER, CP_ALL_TO_ALL };
enum optimizer_kind { OPTIMIZER_ADAM, OPTIMIZER_MUON };
enum master_weights { MASTER_SEPARATE, MASTER_SHARED, MASTER_ONLY, MASTER_NONE };
enum moment_precision { MOMENT_FP32, MOMENT_BF16 };
enum muon_owners { OWNERS_FIRST_FIT, OWNERS_MACHINE_BALANCED };

/* Indexed by the enums above, and ended by a null. */
extern const char *const precision_names[], *const gradient_precision_names[];
extern const char *const sharding_names[], *const recompute_names[], *const optimizer_names[];
extern const char *const master_weight_names[], *const moment_precision_names[];
extern const char *const muon_owner_names[], *const dispatch_names[], *const cp_comm_type_names[];

struct parallel {
    int32_t tp, pp, vpp, cp, ep, etp;
};

struct optimizer {
    enum optimizer_kind kind;
    enum muon_owners owners;
    enum master_weights master_weights;
    enum moment_precision first_moment, second_moment;
};

/* A user's own measurements, for one micro-batch on one rank. */
struct measured_times {
    bool given;
    double layer_forward_s, layer_backward_s, head_s, optimizer_s;
};

struct routing {
    double skew;     /* the sigma of the experts' lognormal popularity; 0 is balanced */
    double capacity; /* an expert drops what exceeds this many times the mean load; 0 drops nothing */
    int32_t draws;   /* of the popularity; each layer takes one of them in each step */
    bool pad;        /* every expert's tokens are filled up to its capacity */
    enum dispatch_mode dispatch;
    int32_t fp8; /* 1 if tokens are dispatched in 8 bits; they come back in 16 */
};

struct fsdp {
    int32_t prefetch;   /* layers gathered ahead */
    int32_t shard_size; /* data-parallel ranks that share one copy of the weights; 0 for all */
};

/* How the software spends memory. */
struct memory_use {
    double logit_bytes, gradient_copy_bytes; /* for each logit; for each parameter */
    double fragmentation;                    /* as a share of what is freed within a step */
    double cached_bytes, retry_slowdown;     /* see memory_allocator_retries */
    bool keep_gathered_inputs, fused_activation, fp8_activation_input, gather_by_matrix;
};

struct training {
    struct transformer model;
    int32_t seq_len, global_batch, micro_batch;
    struct parallel parallel;
    int32_vec stage_layers; /* by chunk of the model; empty for an even split */
    enum precision precision;
    const struct schedule *schedule;
    enum sharding sharding;
    enum recompute recompute;
    struct recomputation selective; /* nothing for the default */
    int32_t recompute_layers;       /* of each stage, the first so many are recomputed in full */
    bool recompute_early_stop;
    unsigned offloaded; /* the modules whose saved outputs wait in the host's memory */
    enum cp_comm_type cp_comm_type;
    bool sequence_parallel, flash_attention, legacy_attention, tp_overlap, dp_overlap, ep_overlap, cuda_graphs,
        fp8_param_gather;
    struct optimizer optimizer;
    struct measured_times times;
    struct routing routing;
    struct fsdp fsdp;

    enum gradient_precision gradient_precision;
    int64_t bucket_bytes;        /* 0 for the default, which grows with the group */
    double gradient_compression; /* gradients travel in this many times fewer bytes */
    int32_t sync_every;          /* steps */

    int32_t steps;
    double jitter;
    struct memory_use memory;
    const struct efficiency *efficiencies; /* by the system's kind of chip */
};

/* The defaults of the optional keys. */
extern const struct training training_defaults;

static inline int32_t training_gradient_bytes(const struct training *training)
{
    return training->gradient_precision == GRADIENTS_FP32 ? 4 : 2;
}

/* These two are for each parameter. Muon has no second moment. */
static inline int32_t training_weight_bytes(const struct training *training)
{
    return training->optimizer.master_weights == MASTER_ONLY ? 4 : VALUE_BYTES;
}

static inline int32_t training_state_bytes(const struct training *training, enum optimizer_kind kind)
{
    static const int32_t master[] = {[MASTER_SEPARATE] = 4, [MASTER_SHARED] = 2, [MASTER_NONE] = 0}, moment[] = {4, 2};
    const struct optimizer *optimizer = &training->optimizer;
    return master[optimizer->master_weights] + moment[optimizer->first_moment] +
           (kind == OPTIMIZER_ADAM ? moment[optimizer->second_moment] : 0);
}

/* In a pipeline, as in PyTorch's, FSDP keeps a stage's weights gathered and its gradients whole until the step ends. */
static inline bool training_reshards(const struct training *training)
{
    return training->sharding == SHARDING_FSDP && training->parallel.pp == 1;
}

/* Whether a forward and a backward pass share a turn, to hide each other's all-to-alls. */
static inline bool training_overlaps_passes(const struct training *training)
{
    return training->ep_overlap && training->parallel.ep > 1;
}

static inline bool training_uses_ring_attention(const struct training *training)
{
    return training->parallel.cp > 1 && training->cp_comm_type == CP_P2P;
}

static inline struct weight_split training_split(const struct training *training)
{
    return (struct weight_split){training->parallel.tp, training->parallel.ep, training->parallel.etp};
}

/* Those that Adam updates, and whose gradients go in buckets. Muon's matrices go to their owners instead. */
static inline double training_adam_parameters(const struct training *training, const struct parameters *parameters,
                                              enum weight_class weights)
{
    bool muon = training->optimizer.kind == OPTIMIZER_MUON;
    return parameters->count[weights] - (muon ? parameters->in_matrices[weights] : 0);
}

/* Of a layer that is `in_full` one of the recompute_layers, or is not. */
struct recomputation training_recomputation(const struct training *training, bool in_full);

/* The rows that an expert works on, for each that balanced routing gives it. */
static inline double routing_load(const struct routing *routing)
{
    return routing->pad ? routing->capacity : routing->capacity > 0 ? MIN(routing->capacity, 1) : 1;
}
