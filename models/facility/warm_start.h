/* How hot a run's chips start. A run stands for a stretch of a long job, so each chip starts in the steady state of its
 * mean load over the run's first minute. That is not known at time 0. While heat cannot act on the job, its compute
 * times are only noted, and the plant is run through them afterwards. If heat may act sooner, a pilot run finds the
 * loads. */
#pragma once

#include "models/facility/cooled_run.h"

struct warm_start;

/* `setup` and `options` must outlive it. It serves every attempt at the run. */
struct warm_start *warm_start_create(struct arena *arena, const struct cooled_run_setup *setup,
                                     const struct run_options *options);

/* Begins an attempt, whose memory comes from `arena`. */
void warm_start_reset(struct warm_start *start, struct arena *arena);

/* As a cosimulator's `wake`. */
int64_t warm_start_wake(struct warm_start *start, struct run *run, int64_t now_ps);

/* As cooled_run_finish. */
const struct facility_log *warm_start_finish(struct warm_start *start, const struct run *run, struct value *summary);

const struct cooled_run *warm_start_plant(const struct warm_start *start);
