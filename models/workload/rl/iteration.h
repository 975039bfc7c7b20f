/* One forward pass of an inference engine, on one of its ranks: the time of its kernels, and the memory that the
 * weights and the KV cache take. Prefill and decode share it. */
#pragma once

#include "models/fabric/chip.h"
#include "models/workload/rl/settings.h"

/* What a sequence keeps on one rank. */
struct kv_cache {
    double token_bytes;        /* in the layers that see every token: GQA, or MLA, which is whole on each tp rank */
    double window_token_bytes; /* in those with a sliding window, for the last `window` tokens */
    double window;
    double state_bytes; /* of linear attention, whatever the length */
};

static inline double kv_cache_bytes(const struct kv_cache *cache, double tokens)
{
    return cache->token_bytes * tokens + cache->window_token_bytes * MIN(tokens, cache->window) + cache->state_bytes;
}

/* The GEMMs of one shape. */
struct engine_gemm {
    double inputs, outputs, count;
    int32_t experts; /* on this rank; 0 for a dense GEMM */
    bool quantized;
};

/* Times are for all the layers, as a token meets them through the whole pipeline. Memory is one stage's. */
struct iteration_model {
    const struct transformer *model;
    const struct rollout *rollout;
    const struct engine_model *engine;
    const struct chip *chip;
    VEC(struct engine_gemm) gemms;
    bool spans_nodes; /* for the caller to set */
    double expert_layers;
    double kernels;
    double elementwise_bytes, other_flops; /* for each token */
    double decode_flops_per_byte;          /* of attention, for each byte of the cache that it reads */
    double prefill_flops_per_byte;
    struct kv_cache cache;
    double weight_bytes, activation_bytes;
};

/* What one replica of attention has in an iteration. */
struct iteration {
    double sequences, tokens;
    double decode_bytes;  /* of the cache, summed over the sequences that decode */
    double prefill_bytes; /* that each prefilled token attends to, summed */
};

struct iteration_time {
    double device_s, host_s; /* they do not overlap */
};

struct iteration_model iteration_model_of(struct arena *arena, const struct transformer *model,
                                          const struct rollout *rollout, const struct engine_model *engine,
                                          const struct chip *chip);

/* `routed_tokens` are those of all the replicas, which share the experts. Without communication. */
struct iteration_time iteration_time(const struct iteration_model *cost, struct iteration iteration,
                                     double routed_tokens);

/* How many micro-batches are in flight in the engine's pipeline. */
static inline double iteration_micro_batches(const struct rollout *rollout, double sequences)
{
    return MAX(MIN(sequences, rollout->pp), 1);
}
