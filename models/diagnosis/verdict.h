/* How a run ended, and who is at fault if it failed. */
#pragma once

#include "base/value.h"

/* OUTCOME_INVALID is a point of a sweep that could not be run. */
enum run_outcome {
    OUTCOME_COMPLETED,
    OUTCOME_TIMEOUT,
    OUTCOME_HANG,
    OUTCOME_CRASH,
    OUTCOME_WRONG_RESULT,
    OUTCOME_INVALID
};
extern const char *const outcome_names[];

struct diagnosis {
    const char *cause, *group, *explanation; /* `group` may be null */
    int32_vec ranks, other_side;
};

/* A call that some ranks had made, and that could not end. */
struct blocked_call {
    const char *call, *group;
    double since_s;
    int32_vec ranks, waiting_for;
    bool mismatched;
};

struct run_verdict {
    enum run_outcome outcome;
    VEC(struct diagnosis) diagnoses;  /* the first cause first */
    VEC(struct blocked_call) waiting; /* the oldest of `waiting_calls` */
    int32_t waiting_calls;
    bool verified;
    int64_t verified_results;
};

/* The ranks of all its diagnoses, ascending. */
int32_vec verdict_culprits(struct arena *arena, const struct run_verdict *verdict);

/* Writes all but the outcome, leaving out what is empty. `put_ranks` writes a set of ranks. */
void verdict_put(const struct run_verdict *verdict, void (*put_ranks)(struct value *, const char *, const int32_vec *),
                 struct value *map);
