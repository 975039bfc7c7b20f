/* Divides a mini-batch's sequences among the data-parallel replicas, and each replica's into micro-batches. */
#pragma once

#include "models/workload/rl/settings.h"
#include "models/workload/training/cost.h"
#include "models/workload/training/parallel/layout.h"

/* Every replica has as many micro-batches. One with no sequence carries one token, as its groups must still be called.
 */
struct mini_batch {
    int32_t micro_batches;
    struct batch_shape *shapes; /* by [replica * micro_batches + micro-batch] */
    int32_t *repeats;           /* by micro-batch: how many it stands for; null if each is one */
};

struct mini_batch pack_mini_batch(struct arena *arena, const struct grpo *grpo, const struct layout *layout,
                                  const int32_t *lengths, int32_t count);

static inline struct batch_shape *mini_batch_shape(const struct mini_batch *batch, int32_t replica, int32_t micro_batch)
{
    return &batch->shapes[(int64_t)replica * batch->micro_batches + micro_batch];
}

/* These two shorten the programs of a large job. */

/* Replicas that share experts meet in every layer, so all go at the pace of the one with the most to do. Each run of
 * that many takes its shapes. Only the experts work on the mean, whose tokens are left in `expert_rows`. */
void mini_batch_take_longest(struct mini_batch *batch, int32_t dp, int32_t replicas);

/* Neighbouring micro-batches become their mean, with `repeats`, while together they take no longer than the longest.
 * That one sets the pipeline's bubble, which so stays about as it was. */
void mini_batch_join_short(struct arena *arena, struct mini_batch *batch, const struct layout *layout,
                           const struct cost_model *costs);
