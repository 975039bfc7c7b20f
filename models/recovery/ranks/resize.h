/* Smaller copies of a workload: on fewer data-parallel replicas, or for fewer steps. */
#pragma once

#include "models/workload/workload.h"

/* The ranks in one replica that could be dropped, or 0. Where every rank of a program runs the same compute and the
 * same collectives of the world, each is a replica. */
int32_t resize_replica_ranks(const struct workload *workload);

/* The same work shared among `rank_count` ranks, a whole number of replicas. */
struct workload resize_ranks(struct arena *arena, const struct workload *workload, int32_t rank_count);

/* The fewest steps that the rest of its steps repeat. */
struct workload resize_to_period(struct arena *arena, const struct workload *workload);
