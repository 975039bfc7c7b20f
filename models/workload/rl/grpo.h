/* The `grpo` workload: the rollout, the reference and policy passes, the update and the weight sync, all on the same
 * ranks, over sequences of different lengths. Its settings are a `struct grpo`. */
#pragma once

#include "models/workload/workload.h"

workload_build grpo_build;
workload_summarize grpo_summarize;
workload_resize grpo_resize;
