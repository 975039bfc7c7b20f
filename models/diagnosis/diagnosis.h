/* Says how a run ended and, if it failed, who is at fault. */
#pragma once

#include "base/value.h"
#include "models/runtime/run.h"

struct verifier;

/* For a job with `verify`: sets `options->observer`, so that values travel and results are checked. Null, and no
 * change, for any other job. `drop_single_rank_scale` is the library defect of that name. */
struct verifier *verifier_attach(struct arena *arena, const struct job *job, bool drop_single_rank_scale,
                                 struct run_options *options);

struct diagnosis_request {
    const struct system *system;
    const struct job *job;
    const struct run_options *options; /* as given to run_job */
    const struct verifier *verifier;   /* may be null */
    struct run *run;                   /* stopped. After a timeout it is resumed, so read its cosimulator first */
};

/* Call after every run. Puts `outcome` in the summary and, unless that is "completed", `diagnoses` and `diagnosis`.
 * After run_abort the outcome is "crash", and the caller adds its reason with diagnosis_add. */
bool diagnose(struct arena *arena, const struct diagnosis_request *request, struct value *summary, struct error *error);

/* Appends to the summary's `diagnoses`; the first is also its `diagnosis`. `group` may be null. */
void diagnosis_add(struct value *summary, const char *cause, const int32_t *ranks, int32_t rank_count,
                   const char *group, const char *explanation);

/* The ranks of all of the summary's diagnoses, ascending. */
int32_vec diagnosis_culprits(struct arena *arena, const struct value *summary);
