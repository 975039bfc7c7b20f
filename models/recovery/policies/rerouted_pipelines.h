/* One step of parallel pipelines in which some workers are dead, and their peers share out their micro-batches. It is
 * simulated pass by pass. A free worker takes a backward pass, or else a forward one if it has the memory, or else
 * finds some weights' gradients. With virtual stages, a second order is tried too. */
#pragma once

#include "models/workload/schedules/schedule.h"

struct rerouted_pipelines {
    int32_t count, stages, chunks, micro_batches;
    const double *turn_s;      /* by stage: its work on one micro-batch */
    double shares[PASS_COUNT]; /* of that, in each pass */
    const int32_t *live;       /* by stage: its workers, at least one */
    double transfer_s;         /* from one stage to the next */
};

/* From one step to the next, where each stage starts its own as soon as it has ended the last. */
double rerouted_period_s(struct arena *arena, const struct rerouted_pipelines *pipelines);
