/* The `rollout` workload: inference engines alone, which are offered all their requests at once. Its settings are a
 * `struct generation_job`. */
#pragma once

#include "models/workload/rl/settings.h"
#include "models/workload/workload.h"

workload_build rollout_build;
workload_summarize rollout_summarize;

/* Adds the engines' groups to those that placement keeps together. */
void rollout_describe(struct arena *arena, const struct rollout *rollout, struct workload *workload);
