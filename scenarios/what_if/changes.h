/* The changes to a scenario that are worth a rerun. */
#pragma once

#include "models/trial/repair.h"
#include "scenarios/what_if/rerun.h"

/* Who can make it: an operator, an engineer, an architect. */
enum change_kind { CHANGE_MEND, CHANGE_SET, CHANGE_BUY };

struct change {
    enum change_kind kind;
    const char *text;
    struct value *set;       /* paths and values */
    struct change *fallback; /* another way to the same end, if this one is invalid; may be null */
    struct rerun rerun;
};

/* Start one with the first three fields. */
struct changes {
    struct arena *arena;
    const struct scenario_source *source;
    const struct scenario *scenario;
    VEC(struct change *) all;
};

/* These append to `all`. */
void changes_mend_faults(struct changes *changes);
void changes_of_settings(struct changes *changes);
void changes_of_hardware(struct changes *changes);
void changes_favour_group(struct changes *changes, const char *group);
void changes_against_deadlock(struct changes *changes);
void changes_for_repair(struct changes *changes, const struct repair *repair);
/* The planner's best layout, if that is another. False if the search did not finish in that wall time. */
bool changes_of_layout(struct changes *changes, double time_limit_s);

/* Fills the tester's `faults`, unless there are too many to mend one by one. */
void changes_list_faults(const struct changes *changes, struct repair_tester *tester);
