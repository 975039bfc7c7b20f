/* Runs a scenario again with some paths set, as `podsim run --set` would, until a deadline. */
#pragma once

#include "scenarios/scenario.h"

enum rerun_state { RERUN_OUT_OF_TIME, RERUN_INVALID, RERUN_DONE };

struct rerun {
    enum rerun_state state;
    enum run_outcome outcome;
    struct run_figures figures;
    double took_s; /* by rerun_clock_s */
};

/* The lesser of the wall time and the CPU time since its first call, so that a busy machine does no less work before a
 * deadline than one core would. */
double rerun_clock_s(void);
/* How much faster the wall clock has run: 1 or more. */
double rerun_clock_lag(void);

/* `set` maps paths to values, and may be null. The deadline is by rerun_clock_s. Safe in several threads. */
struct rerun rerun_with(const struct scenario_source *source, const struct value *set, double deadline_s);

static inline bool rerun_completed(const struct rerun *rerun)
{
    return rerun->state == RERUN_DONE && rerun->outcome == OUTCOME_COMPLETED;
}
