/* Says how a run ended and, if it failed, who is at fault. */
#pragma once

#include "models/diagnosis/verdict.h"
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

/* Call after every run, with a zeroed verdict. After run_abort the outcome is a crash, and the caller adds its reason.
 */
bool diagnose(struct arena *arena, const struct diagnosis_request *request, struct run_verdict *verdict,
              struct error *error);
