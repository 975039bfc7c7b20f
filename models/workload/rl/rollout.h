/* GRPO's rollout: prefill, and decode with continuous batching. The ranks regroup into tensor-parallel engines, each
 * with the whole model and an equal run of the sequences. An engine decodes one token of all its live sequences at a
 * time, so it ends with its longest. */
#pragma once

#include "models/workload/training/cost.h"
#include "models/workload/training/parallel/emit.h"

/* The fewest ranks, a multiple of tp that divides the ranks, on which the weights take at most half of the memory. */
int32_t rollout_engine_ranks(const struct grpo *grpo, int32_t rank_count, const struct chip *chip);

struct rollout {
    const struct block *block;
    double compute_s;
};

/* Tokens are merged into a few segments, each with one all-reduce of all their bytes. */
struct rollout rollout_of_engine(struct writer *writer, const struct grpo *grpo, const struct cost_model *costs,
                                 int32_t engine);
