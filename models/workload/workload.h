/* A workload: settings that can be turned into a job, and that know what a run of it means. */
#pragma once

#include "base/key.h"
#include "base/value.h"
#include "models/fabric/slice.h"
#include "models/runtime/run.h"

struct experiment;
struct workload;

struct build_context {
    const struct system *system;
    const struct library *library;
    const int32_t *chip_of_rank; /* as placed */
    uint64_t seed;
    double shortest_timeout_s; /* that a group may get */
    text_vec *warnings;        /* pushed with the arena given to `build` */
};

static inline int32_t context_chip(const struct build_context *context, int32_t rank)
{
    return context->chip_of_rank ? context->chip_of_rank[rank] : rank;
}

struct built_workload {
    struct job *job;     /* the caller sets the ranks' chips, and the timeouts that are still 0 */
    const void *details; /* the kind's own, for `summarize` */
    bool exceeds_memory; /* some rank needs more than its chip has */
    double memory_bytes; /* of the fullest rank, or 0 */
};

/* One step of a run. Each figure is 0 where the workload has none. */
struct step_figures {
    bool timed; /* the workload has steps, and they completed */
    bool exceeds_memory;
    double time_s, tokens_per_s, mfu, peak_memory_bytes;
};

typedef bool workload_build(struct arena *arena, const struct workload *workload, const struct build_context *context,
                            struct built_workload *built, struct error *error);
/* Adds the kind's own fields to the summary, whatever the stop, and returns its step. */
typedef struct step_figures workload_summarize(const struct workload *workload, const struct built_workload *built,
                                               const struct run_result *result, struct value *summary);
/* Gives a copy of `whole` settings that suit its smaller `rank_count` or `steps`. */
typedef void workload_resize(struct arena *arena, const struct workload *whole, struct workload *smaller);

/* A row of `workloads`, in scenarios/read/workload. Its keys leave out `kind` and `chips`. */
struct workload_kind {
    struct kind kind;
    /* `node` has those keys. `workload` has its kind, and a `rank_count` of `chips` or else all of the system's. The
     * experiment has its seed, system, runtime and facility. */
    bool (*read)(struct reader *reader, const struct value *node, const struct experiment *experiment,
                 struct workload *workload);
    workload_build *build;
    workload_summarize *summarize; /* may be null */
    workload_resize *resize;       /* null if its settings hold for any size */
    bool only_communicates;
};

/* How ranks are laid out along one axis of parallelism. */
struct workload_axis {
    const char *name;
    int32_t size, stride;
};

typedef VEC(struct workload_axis) axis_vec;

enum group_traffic {
    GROUP_RINGS, /* all-reduce, all-gather and reduce-scatter */
    GROUP_ALL_TO_ALL,
    GROUP_SENDS, /* from each member to the next */
};

/* Communicators that partition the ranks: each has `size` members, which are `stride` ranks apart. */
struct rank_groups {
    const char *name;
    int32_t size, stride;
    enum group_traffic traffic;
    double bytes;        /* about what a rank sends in a step */
    bool model_parallel; /* every layer waits for it */
    int32_t top_k;       /* of an all-to-all of tokens: the copies of each that those bytes count */
};

typedef VEC(struct rank_groups) rank_groups_vec;

struct workload_part;

struct workload {
    const struct workload_kind *kind;
    const void *settings; /* the kind's own */
    int32_t rank_count;
    axis_vec axes;          /* fastest first; empty if the workload has none */
    rank_groups_vec groups; /* those that gain most from sharing a domain come first */
    /* The jobs that it consists of, each on ranks of its own; empty if it is one job. Any other rank is idle. */
    VEC(struct workload_part) parts;
    bool coupled; /* its parts are the sides of one job: none runs alone, and they fail and restart together */
    /* Set by a workload that has chosen its chips itself, so that its rank r is chip r: the slices that it took. */
    const slice_vec *slices;
    int32_t replica_ranks; /* in one data-parallel replica that could be dropped, or 0 */
    bool has_threads;      /* a rank issues calls from several, in an order that the seed picks */
    bool shards_state; /* the weights or the optimizer are sharded across those replicas, so none has a whole copy */
    int32_t steps;     /* in one run; 0 means 1 */
    int32_t period;    /* the fewest steps that the rest repeat; 0 means all of them */
    double checkpoint_bytes; /* of all the state that a restart needs, or 0 */
};

struct workload_part {
    const char *name;
    struct workload workload;
    const int32_t *ranks; /* the whole's rank for each of its own */
    int64_t start_ps;
    int32_t priority; /* the least traffic class of its messages */
};

/* The first `period` steps of the same work, shared among `rank_count` ranks: a whole number of replicas. */
struct workload workload_resized(struct arena *arena, const struct workload *workload, int32_t rank_count);

/* The ranks that have work to do. */
int32_t workload_busy_ranks(const struct workload *workload);

static inline bool workload_is_several_jobs(const struct workload *workload)
{
    return workload->parts.count > 0 && !workload->coupled;
}
