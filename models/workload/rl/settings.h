/* What a scenario says about a rollout and a GRPO job. The readers check it; docs/grpo.md has each key. */
#pragma once

#include "models/workload/training/settings.h"

/* The sequences of each step. A length counts the prompt, and a prompt's samples are neighbours. */
struct samples {
    int32_t prompts, group_size, prompt_length;
    int32_vec lengths; /* a file's, which the steps take in turn; empty if they are drawn */
    double median, sigma;
    int32_t max_length;
};

/* A lognormal time. */
struct duration {
    double median_s, sigma, max_s;
};

/* An inference engine, such as vLLM, on one kind of chip. */
struct engine_model {
    int32_t max_num_seqs, max_num_batched_tokens;
    int32_t reserved_tokens; /* a request is admitted if every sequence could then grow by this many */
    double memory_utilization;
    double sampler_bytes; /* set aside for each logit of a full batch */
    bool prefix_caching, enforce_eager;

    /* The host's time for each iteration, for each sequence in it, and for each kernel that is in no CUDA graph. */
    double iteration_s, sequence_s, eager_kernel_s;
    double multi_node_s; /* more for each iteration, if one scheduler drives workers on several nodes */

    /* Shares of the peak rate: a GEMM's, the factors on that for quantized weights and for experts, and attention's. */
    double gemm, quantized_gemm, expert_gemm, attention;
    double weight_reads, kv_reads; /* shares of the memory bandwidth */
    double fp4_speedup;            /* the chip's peak rate in FP4, over that in FP8 */
    double kernel_s;               /* what each kernel takes besides */
};

enum engine_dtype { ENGINE_BF16, ENGINE_FP16, ENGINE_FP8, ENGINE_FP4 };

struct rollout {
    struct engine_model engine;          /* on the system's first kind of chip */
    const struct engine_model *on_chips; /* by the system's kind of chip */
    int32_t chips;                       /* its own; 0 if it shares the trainer's */
    int32_t tp, pp, ep;
    enum engine_dtype dtype, kv_dtype;
    int32_t tool_calls; /* of each sample */
    struct duration tool_time;
};

/* With `ep` above `tp`, an engine has several data-parallel replicas of attention, which step together. */
static inline int32_t rollout_dp(const struct rollout *rollout)
{
    return MAX(rollout->ep / rollout->tp, 1);
}

static inline int32_t rollout_engine_ranks(const struct rollout *rollout)
{
    return rollout->tp * rollout_dp(rollout) * rollout->pp;
}

/* `kind: rollout`. */
struct generation_job {
    struct samples samples;
    struct transformer model;
    struct rollout rollout;
};

/* An RL framework, such as verl, on one kind of chip. */
struct rl_framework {
    double colocated_memory_utilization;
    bool deals_in_turn;     /* otherwise each engine takes an equal run of a synchronous step's samples */
    bool offload;           /* the trainer's state and the reference model are on the host between their uses */
    int32_t sleep_level;    /* 1: a sleeping engine keeps its weights on the host. 2: it drops them */
    bool in_flight_updates; /* engines pause for a refit, instead of first finishing their requests */
    bool broadcast_from_host;
    bool fitted; /* to runs on this chip */
    double host_bytes_per_s;
    double bucket_bytes, bucket_s, tensor_s; /* of a refit */
    double step_s, token_s;                  /* the driver's own work */
    double trainer_efficiency, trainer_host; /* factors on the rates of the chip model, and on its host's time */
};

/* Whether the trainer's program is written with fewer layers and micro-batches than it has. */
enum shortening { SHORTEN_IF_LARGE, SHORTEN_NEVER, SHORTEN_ALWAYS };

/* In `training`, seq_len is the longest sequence and global_batch their number. */
struct grpo {
    struct training training;
    struct samples samples;
    struct rollout rollout;
    struct rl_framework framework;
    int32_t max_staleness;
    int32_t mini_batch;         /* sequences in one update */
    int32_t micro_batch_tokens; /* 0 if a micro-batch has `micro_batch` sequences */
    int32_t distinct_steps;     /* later ones repeat their lengths */
    enum shortening shortening;
    struct duration reward_time;
    bool balance_batch, reference_model, old_log_probs;
    bool padding_free, batch_p2p, exchange_shapes;
};
