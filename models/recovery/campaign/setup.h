/* What all the repeats of a campaign share: the scenario's settings with every default worked out.
 * Each job of a workload of several has one of its own, as if it were alone on the system. */
#pragma once

#include "models/recovery/checkpoints/progress.h"
#include "models/recovery/failures/history.h"
#include "models/recovery/policies/policy.h"

/* Where a restart finds the job's state, nearest first. */
enum state_source { SOURCE_PEERS, SOURCE_HOSTS, SOURCE_STORAGE, SOURCE_COUNT };

struct setup {
    const struct experiment *experiment;
    const struct recovery *recovery;
    const struct home *home;
    const struct hazards *hazards;
    struct speeds *speeds;
    const struct climate *climate;    /* null unless heat plays a part, or a script could cap the power */
    VEC(struct setup *) jobs;         /* itself, unless the workload has several */
    const struct workload_part *part; /* of one of several */
    double share;                     /* of all the jobs' chips */
    double *compute_s;                /* by rank, in one healthy step */
    int32_t repeats, threads;
    int64_t duration_ns; /* NS_NEVER for a single run... */
    int64_t goal_ns;     /* ...and this for a campaign */
    int64_t healthy_ps;  /* of one run of the workload */
    struct checkpointing checkpointing;

    /* How long each takes to be noticed. */
    int64_t detect_dead_ns, detect_stall_ns, detect_link_ns;
    bool detection_assumed;  /* nothing would notice, so it was taken to be instant */
    int64_t first_notice_ns; /* in a single run: when its watchdog fires, checkpoints apart; or negative */
    int64_t reroute_after_ns;
    /* How long a blocked job lasts before its watchdog or its transport ends it, noticed or not. */
    int64_t timeout_ns, retry_ns;
    bool first_attempt_completes; /* in a single run: so neither did */

    double mtbf_s;     /* between the failures that stop the job */
    bool has_copies;   /* each DP replica has all the state... */
    bool copies_state; /* ...and every restart takes it from them */
    enum state_source checkpoint_source;
    int64_t load_ns[SOURCE_COUNT];
    int64_t *delays_ns; /* by job: what its loading from storage costs each of the others; may be null */
};

/* `healthy` is a completed run of `experiment` without its faults. */
struct setup *setup_create(struct arena *arena, const struct experiment *experiment, const struct trial *healthy,
                           const struct trial_options *options, struct error *error);

/* From the decision to restart by that action until work resumes. It does not count a copy from peers. */
int64_t setup_restart_ns(const struct setup *setup, enum policy_id action, enum state_source source);

/* Of a plain restart from the newest checkpoint, if there are any. */
double setup_usual_restart_s(const struct setup *setup);

/* The experiment as one step of it is simulated. */
struct experiment experiment_without_faults(const struct experiment *experiment);
