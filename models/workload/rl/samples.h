/* The lengths of a step's sequences, and the times of rewards and tool calls. */
#pragma once

#include "models/workload/rl/settings.h"

static inline int32_t samples_count(const struct samples *samples)
{
    return samples->prompts * samples->group_size;
}

/* Each step has its own. Steps before 0 are those that an asynchronous run has behind it. */
int32_vec samples_lengths(struct arena *arena, const struct samples *samples, uint64_t seed, int32_t step);

/* The median of the lognormal whose values, cut at `max`, have this mean, which is below `max`. */
double lognormal_median_for_mean(double mean, double sigma, double max);

/* `key` picks the draw. The longest of `count` independent ones. */
double duration_longest_s(const struct duration *duration, uint64_t key, int32_t count);
