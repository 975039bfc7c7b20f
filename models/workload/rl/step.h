/* What building a GRPO job leaves for its summary. */
#pragma once

#include "models/workload/rl/engines.h"
#include "models/workload/rl/trainer.h"

/* As the trainer passes through them. In each step a trainer rank has one mark where its own engine has finished, and
 * then one at the end of each phase. */
enum phase {
    PHASE_GENERATION,
    PHASE_REWARD,
    PHASE_DRIVER,
    PHASE_OFFLOAD,
    PHASE_REFERENCE,
    PHASE_POLICY,
    PHASE_UPDATE,
    PHASE_WEIGHT_SYNC,
    PHASE_COUNT,
};

enum { MARKS_IN_STEP = PHASE_COUNT + 1 };

struct phase_memory {
    double rollout, training, refit; /* of the fullest rank */
};

struct grpo_job {
    const struct grpo *grpo;
    struct assembly *assembly;
    struct trainer trainer;
    struct engines *engines;
    struct phase_memory memory;
    /* Means over the steps. */
    double micro_batches, padded_tokens, most_padded_tokens, tail_share;
    double tool_wait_s; /* of the mean engine */
};
