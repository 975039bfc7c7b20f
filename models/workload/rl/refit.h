/* Weight refit: the trainer's shards become whole tensors, in the checkpoint's layout, and reach the engines in
 * buckets. Every trainer rank gathers the whole model, so the time follows the model's bytes and its count of tensors.
 */
#pragma once

#include "models/workload/rl/settings.h"
#include "models/workload/training/parallel/stage.h"

/* The gathers over each of the trainer's axes, and the host's work on each tensor and bucket. */
void refit_emit_gathers(const struct grpo *grpo, const struct stage *stage, struct emitter *out);

/* In a group of all ranks, where the engines have chips of their own. It is written as an all-gather, which puts the
 * same bytes on the same rings as a broadcast of a bucket does, in far fewer messages. */
struct op refit_broadcast(struct arena *arena, const struct grpo *grpo, int32_t rank_count);

/* The largest bucket: a tensor is never cut. */
double refit_bucket_bytes(const struct grpo *grpo);
