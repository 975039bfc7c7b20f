/* The trainer's side of a GRPO step: forward passes for log-probabilities, and an update for each mini-batch, over
 * micro-batches that all differ. */
#pragma once

#include "models/workload/rl/merge_layers.h"
#include "models/workload/rl/packing.h"
#include "models/workload/training/assembly.h"

/* Start one with the fields before `merger`. */
struct trainer {
    const struct grpo *grpo;
    struct assembly *assembly;
    struct layer_merger merger;
    struct map traffic;
    bool in_lockstep; /* some step was too large for each replica of an expert group to have its own shapes */
};

struct trainer_step {
    VEC(struct mini_batch) mini_batches;
    int32_t micro_batches, written; /* of a replica, in all of them; and those left once short ones are joined */
    double tokens, token_pairs;
    double padded_tokens, most_padded_tokens; /* of all replicas, and of the busiest */
    int32_t lockstep_replicas;                /* this many neighbours take the shapes of their longest micro-batches */
    struct map roles, traffic;
};

/* What the ranks that do alike in a step share. */
struct trainer_role {
    const struct block *forward;
    struct stage **stages;          /* by mini-batch */
    const struct block *updates[2]; /* by whether the step syncs */
    struct memory memory;
};

struct trainer_step trainer_pack(struct trainer *trainer, int32_t index);

/* Null on error. */
struct trainer_role *trainer_role(struct trainer *trainer, struct trainer_step *step, int32_t rank,
                                  struct error *error);

/* Every mini-batch's passes, reduction of the gradients and optimizer step. */
const struct block *trainer_update(struct trainer *trainer, const struct trainer_step *step, struct trainer_role *role,
                                   int32_t rank, bool synced);
