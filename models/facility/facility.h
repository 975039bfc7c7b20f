/* Cooling and the control plane beside one run. Call start, run_job, finish, diagnose and explain, in that order. */
#pragma once

#include "models/diagnosis/verdict.h"
#include "models/facility/log.h"
#include "models/facility/settings.h"
#include "models/fault/fault.h"

struct facility_run;

/* Sets `options->cosimulator`. The job's chips and the other options must be final. `faults` may be null. So may
 * `facility`, since limits on power need none. The result is null if there is nothing to model; the functions below
 * accept that. */
struct facility_run *facility_start(struct arena *arena, const struct facility *facility, const struct system *system,
                                    const struct job *job, const struct fault_list *faults,
                                    struct run_options *options);

/* Adds `cooling` and `control_plane` to the summary, and alarms and actions to `events`. The log is null without
 * cooling, and has no samples unless the options had `record_timeline`. */
const struct facility_log *facility_finish(struct facility_run *facility_run, const struct run *run,
                                           struct value *summary, event_vec *events);

/* Adds to the verdict: why the facility ended the run, or why it took dead ranks' chips offline. */
void facility_explain(const struct facility_run *facility_run, struct run_verdict *verdict);
