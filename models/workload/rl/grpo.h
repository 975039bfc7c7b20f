/* The `grpo` workload: steps of reinforcement learning, in which rollout engines and a trainer share chips or each have
 * their own. Its settings are a `struct grpo`. */
#pragma once

#include "models/workload/rl/settings.h"
#include "models/workload/workload.h"

workload_build grpo_build;
workload_summarize grpo_summarize;
workload_resize grpo_resize;

/* Sets what placement and campaigns need to know. `workload->rank_count` must be set. The trainer has the first ranks.
 */
void grpo_describe(struct arena *arena, const struct grpo *grpo, struct workload *workload);
