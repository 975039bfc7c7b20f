/* Which rank sits on which chip. */
#pragma once

#include "models/workload/workload.h"

enum placement_policy {
    PLACEMENT_TOPOLOGY_AWARE, /* groups are whole within domains, and boxes on a grid */
    PLACEMENT_LINEAR,         /* rank r takes the pool's chip r, or axes vary in the given `order` */
    PLACEMENT_RANDOM,
};

extern const char *const placement_policy_names[];

struct placement {
    enum placement_policy policy;
    int32_vec chips;  /* the pool, in order; empty is every chip */
    text_vec order;   /* axes, fastest first; those left out follow in the workload's order */
    slice_vec slices; /* if there are any, they take the pool's place */
    uint64_t seed;
};

/* Gives a topology-aware placement slices of its pool for so many ranks, if the fabric offers them. They wrap round
 * only in a fabric_with_slices. */
void placement_take_slices(struct arena *arena, struct placement *placement, const struct fabric *fabric,
                           int32_t rank_count);

/* The chip of each of the workload's ranks, in the arena. A null placement is the default. Null on error. */
int32_t *placement_chips(struct arena *arena, const struct placement *placement, const struct system *system,
                         const struct workload *workload, struct error *error);

/* Null, or a warning that a model-parallel group lies in more domains than it needs, for want of spare chips. */
const char *placement_shortage(struct arena *arena, const struct fabric *fabric, const struct workload *workload,
                               const int32_t *chip_of_rank);
