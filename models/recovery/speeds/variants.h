/* Variants of the job, each of DP replicas that are all alike. A wounded job has several kinds of replica, which meet
 * only to sum their gradients, so its step follows from a variant for each kind. Those keep the job's symmetry, so they
 * are quick to simulate, and they hold wherever the wounds are.
 *
 * Each is simulated when it is first asked for. The results depend on nothing else, and any thread may ask. */
#pragma once

#include "models/recovery/ranks/home.h"
#include "models/workload/training/settings.h"

struct variants;

/* A zero is as in the job. */
struct variant {
    int32_t tp, pp, dp, micro_batches;
    bool planned;        /* the planner chooses its virtual stages and recomputation */
    double clock;        /* a share of the full one */
    double direct_delay; /* every link between two chips has this much more latency, in seconds... */
    int32_t delayed;     /* ...or only those of this many chips */
};

struct variant_step {
    double time_s;    /* of one period of its steps; INFINITY if it cannot run, or does not fit in memory */
    double sync_s;    /* of that, what the first stage spends on data parallelism alone */
    double update_s;  /* and on the optimizer */
    double *stages_s; /* and what each stage spends on its micro-batches */
    int32_t vpp;
};

/* `step` is cut to one period of its steps, which takes `healthy_s`. */
struct variants *variants_create(struct arena *arena, const struct experiment *step, const struct home *home,
                                 double healthy_s, bool no_shortcuts);

/* Null unless the workload is `training`. Only then may a variant's layout differ from the job's. */
const struct training *workload_training(const struct workload *workload);

/* The job itself, with no zeroes in its layout. `training` may be null. */
struct variant_base {
    const struct experiment *step;
    const struct training *training;
    int32_t dp, micro_batches;
    double time_s;
};
const struct variant_base *variants_base(const struct variants *variants);

/* Where chips forward messages, one that the variant leaves idle is dead, and messages go round it. */
struct variant_step variants_step(struct variants *variants, struct variant variant);

/* Calls `find` once for each key. It may ask for steps. */
double variants_remember(struct variants *variants, uint64_t key, double (*find)(const void *), const void *context);

int32_t variants_simulated(const struct variants *variants);
