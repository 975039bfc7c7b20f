/* The thermal state beside one run: it learns each chip's load from the run, and sets the chip's clock in return. */
#pragma once

#include "base/value.h"
#include "models/facility/log.h"
#include "models/facility/settings.h"
#include "models/facility/verdict.h"
#include "models/fault/fault.h"

struct cooled_run;

struct cooled_run_setup {
    const struct cooling *cooling; /* null models limits on power alone */
    const struct system *system;
    const struct job *job;
    const struct fault_list *faults; /* may be null */
    uint64_t seed;
    bool recording;
    event_vec *events;     /* these two are pushed with the arena */
    verdict_vec *verdicts; /* one means that the run must end */
};

/* The chips start in the steady state of `loads`, under the faults of time 0. With null they start at full load. */
struct cooled_run *cooled_run_create(struct arena *arena, const struct cooled_run_setup *setup, const double *loads);

/* Whether, up to and including that time, no fault begins and no chip could reach a limit. */
bool cooled_run_is_calm(const struct cooled_run *cooled, int64_t until_ps);

/* As a cosimulator's `wake`. `compute_ps` is how long each chip has computed so far; null leaves the loads as they are.
 * While it is calm, `run` may be null. */
int64_t cooled_run_wake(struct cooled_run *cooled, struct run *run, int64_t now_ps, const int64_t *compute_ps);

/* Why the chip was taken offline, as a sentence; null if it was not. */
const char *cooled_run_offline_reason(const struct cooled_run *cooled, int32_t chip);

/* Catches up with the stopped run and adds `cooling` to the summary. The log is null without cooling. */
const struct facility_log *cooled_run_finish(struct cooled_run *cooled, int64_t end_ps, const int64_t *compute_ps,
                                             struct value *summary);
