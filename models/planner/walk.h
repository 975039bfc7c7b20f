/* Follows stretches of a rank's program with every call at its floor, and no peer late but those followed with it. */
#pragma once

#include "models/planner/floor.h"
#include "models/workload/training/parallel/emit.h"
#include "models/workload/workload.h"

struct walked_group {
    int32_t *chips; /* null until it is needed */
    uint64_t hash;
};

/* Start one with the fields before `groups`. */
struct walker {
    struct writer *writer;
    const struct build_context *context;
    struct floors *floors;
    int32_t rank;
    double overlap_slowdown; /* as the job will have it, or less */
    struct walked_group groups[AXIS_COUNT];
    struct map known; /* by call and slot, or by block */
};

struct stretch {
    double host_s;               /* until the rank can issue what follows */
    double compute_s, blocked_s; /* the parts of that which are compute at full speed, and calls that hold the rank */
    double dp_stream_s;          /* for which the data-parallel stream is busy */
    double ep_s, blocked_ep_s;   /* in the experts' collectives, and in those of them that hold the rank */
};

/* The least that it adds to the step. Where a pass shares its turn with another, all that it waits for may be hidden.
 */
static inline double stretch_least_s(struct stretch stretch, const struct layout *layout)
{
    return layout->pipeline.overlaps ? stretch.compute_s + stretch.blocked_s - stretch.blocked_ep_s : stretch.host_s;
}

/* To be run in order; either may be null. */
struct blocks {
    const struct block *first, *second;
};

/* From idle streams, for the first of some members of one expert-parallel group, each with its own blocks. They wait
 * for each other in the all-to-alls that start together. Several take as long to walk as they have operations; one
 * alone goes through each block only once. */
struct stretch walk_blocks(struct walker *walkers, const struct blocks *blocks, int32_t count);

/* The floor of a send from the walker's rank to another. */
double walk_send(struct walker *walker, const struct call *call, int32_t to);
