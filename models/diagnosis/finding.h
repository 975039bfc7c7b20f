/* The causes found so far, and the ways of finding them. */
#pragma once

#include "base/ranks.h"
#include "models/diagnosis/cause.h"
#include "models/diagnosis/verdict.h"
#include "models/diagnosis/wait_graph.h"

struct finding {
    const char *cause;
    int32_vec ranks;      /* more may be added until findings_settle, which sorts them */
    int32_vec other_side; /* where counting cannot tell who erred: the ranks that may have, if `ranks` did not */
    int32_t group;        /* or -1 */
    int64_t since_ps;     /* when it first held a rank up, or when the hardware failed */
    int32_t order;        /* of discovery, which breaks ties */
    struct text explanation, fix;
};

struct findings {
    struct arena *arena;
    const struct job *job;
    const struct run_state *stopped; /* when the job ended; what fails after that is not to blame */
    VEC(struct finding *) all;
    bool *blamed; /* by rank: some finding was added with it */
};

struct findings findings_start(const struct wait_graph *stopped);

/* How many of the ranks are blamed already. */
int32_t findings_blamed(const struct findings *findings, int32_vec ranks);

/* Takes over `ranks`, which may be in any order and have repeats. */
struct finding *finding_add(struct findings *findings, const char *cause, int32_vec ranks, int32_t group,
                            int64_t since_ps);

/* Puts them earliest first, and drops each that only blames the same ranks for the same thing again. */
void findings_settle(struct findings *findings);

/* Copies them into the verdict. `ending` says how the job ended, and may be null. */
void findings_write(struct arena *arena, const struct findings *findings, const char *ending,
                    struct run_verdict *verdict);

/* What no amount of time would mend: calls that are never made, that disagree, and that block each other. The first
 * two mark the matches that they explain, and the last passes those over. */
void find_missing_calls(struct findings *findings, const struct wait_graph *graph);
void find_mismatches(struct findings *findings, const struct wait_graph *graph);
void find_cycles(struct findings *findings, const struct wait_graph *graph);

/* In a run that completed: collectives whose members give them different labels. */
void find_crossed_labels(struct findings *findings, const struct wait_graph *graph);

void find_blocked_aborts(struct findings *findings, const struct wait_graph *graph);
/* Whether a run that is stuck has in fact ended. */
bool only_aborted_calls_remain(struct run_state *state, const struct job *job);

/* The participants of a match, split into those that make `few` calls on its channel and those that make `many`. */
struct split {
    const struct match *match;
    const struct participant *few, *many; /* one of each */
    int32_vec few_ranks, many_ranks;
    bool extra;    /* the many are at fault */
    bool doubtful; /* or else the other side is */
};

/* Sets the live participants that make at most `few_calls` against those that make more. Either side may be empty. */
struct split split_match(const struct findings *findings, const struct wait_graph *graph, const struct match *match,
                         int64_t few_calls);
/* Sets `extra` and `doubtful` by the sizes of the sides, and by what sibling groups do. */
void split_judge(const struct wait_graph *graph, struct split *split);
struct finding *split_blame(struct findings *findings, const struct wait_graph *graph, const struct split *split);

/* A stopped run, and what became of it with no watchdog. */
struct evidence {
    const struct system *system;
    const struct run_options *options;
    const struct wait_graph *stopped, *resumed; /* the same unless a watchdog fired */
    const int32_t *rank_of_chip;                /* -1 for a spare */
    const struct run_result *result;            /* at the first stop */
};

/* After a timeout: ranks that would have arrived too late. With `all`, also those that a later failure kept away.
 * Returns whether the call that timed out was waiting for a transfer that all its participants had started. */
bool find_slow_ranks(struct findings *findings, const struct evidence *evidence, bool all);

/* Dead ranks, links that are down and hosts that stall for good. A link that comes back counts only if a
 * transfer timed out. */
void find_failed_hardware(struct findings *findings, const struct evidence *evidence, bool transfer_timed_out);

/* Buffers that wait for each other in a circle, and pause storms. A storm that ends counts as a link that comes back.
 */
void find_back_pressure(struct findings *findings, const struct evidence *evidence, bool transfer_timed_out);
