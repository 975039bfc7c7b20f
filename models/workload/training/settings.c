#include "models/workload/training/settings.h"

const char *const precision_names[] = {"bf16", "fp16", "fp8", NULL};
const char *const gradient_precision_names[] = {"bf16", "fp16", "fp32", NULL};
const char *const sharding_names[] = {"none", "zero1", "fsdp", NULL};
const char *const recompute_names[] = {"none", "selective", "full", NULL};
const char *const dispatch_names[] = {"auto", "per-expert", "per-domain", "low-latency", "all-gather", "einsum", NULL};
const char *const cp_comm_type_names[] = {"p2p", "all_gather", "a2a", NULL};
const char *const optimizer_names[] = {"adam", "muon", NULL};
const char *const master_weight_names[] = {"separate", "shared", "only", "none", NULL};
const char *const moment_precision_names[] = {"fp32", "bf16", NULL};
const char *const muon_owner_names[] = {"first-fit", "machine-balanced", NULL};

const struct training training_defaults = {
    .micro_batch = 1,
    .parallel = {1, 1, 1, 1, 1, 1},
    .schedule = &schedule_1f1b,
    .sharding = SHARDING_ZERO1,
    .sequence_parallel = true,
    .flash_attention = true,
    .dp_overlap = true,
    .routing = {.draws = 8},
    .fsdp = {.prefetch = 1},
    .gradient_precision = GRADIENTS_FP32,
    .gradient_compression = 1,
    .sync_every = 1,
    .steps = 1,
    .memory = {.logit_bytes = 6, .fragmentation = 0.05, .fused_activation = true},
};

/* By default, selective recomputation repeats what is cheap for its size: attention, if its scores would be kept, and
 * otherwise the norms and the activation. */
struct recomputation training_recomputation(const struct training *training, bool in_full)
{
    struct recomputation policy = training->selective;
    if (in_full || training->recompute == RECOMPUTE_FULL)
        policy = (struct recomputation){.whole = MODULES_RECOMPUTABLE};
    else if (training->recompute == RECOMPUTE_NONE)
        policy = (struct recomputation){0};
    else if (!policy.whole && !policy.half)
        policy.whole = training->flash_attention ? MODULE_NORM | MODULE_ACTIVATION : MODULE_SCORES;
    policy.stops_early = training->recompute_early_stop;
    return policy;
}
