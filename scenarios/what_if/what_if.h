/* What would make a finished run faster: it is rerun with one change at a time, until a deadline. */
#pragma once

#include "scenarios/what_if/changes.h"

struct what_if {
    struct changes changes;
    struct rerun stored;   /* what the run gave when it was made */
    bool same_version;     /* by this version of podsim */
    struct rerun baseline; /* what it gives today, once that has been asked */
    bool baseline_asked;
    VEC(struct change *) repairs; /* tried for the findings' costs, and so not rerun */
    double deadline_s;            /* by rerun_clock_s */
};

/* For findings_analyze. */
struct repair_tester what_if_tester(struct what_if *what_if);

/* Puts the list `what_if` in the analysis, best first, and adds to its `notes`. */
void what_if_advise(struct what_if *what_if, struct value *analysis);
