/* Follows stretches of one rank's program with every call at its floor, and no peer ever late. */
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
    double ep_s;                 /* in the experts' collectives */
};

/* The blocks in order, from idle streams. The list ends with a null. */
struct stretch walk_blocks(struct walker *walker, const struct block *const *blocks);

/* The floor of a send from the walker's rank to another. */
double walk_send(struct walker *walker, const struct call *call, int32_t to);
