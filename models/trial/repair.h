/* How the analysis of a run learns, from a rerun, what one of its findings cost. */
#pragma once

#include "models/fault/fault.h"

/* What to put right: one of these. */
struct repair {
    int32_vec faults; /* indexes into the scenario's `faults`, ascending */
    bool placement;
    int32_t congested_tier;     /* or -1 */
    bool congestion_control;    /* in place of a lossless transport */
    const char *favoured_group; /* its name, for a priority class; or null */
};

/* An entry of the scenario's `faults` has one of these for each thing that it strikes. */
struct written_fault {
    int32_t index;
    const struct fault_kind *kind;
    const char *target; /* as fault_target names it */
};

struct repair_tester {
    VEC(struct written_fault) faults;
    void *context;
    /* How much sooner the run ends with the repair. False if that cannot be learnt in the time allowed. */
    bool (*gain)(void *context, const struct repair *repair, double *gain_s);
};
