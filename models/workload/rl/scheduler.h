/* Continuous batching on one replica of an engine, as in vLLM's V1 scheduler. Running sequences come first; waiting
 * ones are admitted in order while there are tokens in the budget, slots and KV cache; when the cache runs out, the
 * newest is preempted and later prefilled again. Iterations in which nothing changes but the lengths are taken
 * together, so the work follows the sequences and not their tokens. */
#pragma once

#include "models/workload/rl/iteration.h"

/* The samples of one prompt on one replica compute and keep its whole blocks once. */
struct shared_prompt {
    int32_t tokens, users;
    bool computed; /* its blocks outlast their last user, unless a full cache took them */
};

/* The samples that one update needs. */
struct sample_batch {
    int32_t unfinished;
    double submitted_s;
    VEC(double) finished_s;
};

struct sequence {
    struct sample_batch *batch;
    struct shared_prompt *prompt;
    uint64_t key;          /* for the times of its tool calls */
    int32_t start, length; /* the tokens that it has at first, and at its end */
    int32_t known, cached; /* those that it has so far, and those of them that are in the cache */
    int32_t scheduled;     /* in this iteration */
    int32_t tool_calls;    /* made so far */
    double resumes_s;      /* when its last tool call returns */
    struct sequence *next; /* in the queue */
};

struct scheduler_counts {
    double preemptions, recomputed_tokens, output_tokens;
    int32_t most_running;
};

/* Start one with the fields before `running`. */
struct scheduler {
    struct arena *arena;
    const struct iteration_model *cost;
    double cache_bytes;
    int32_t max_length;
    struct scheduler_counts *counts;
    VEC(struct sequence *) running; /* oldest first; those in a tool call keep their slots and their cache */
    struct sequence *waiting, *last_waiting;
};

/* The next iteration, which has no tokens if nothing can run. */
struct scheduled {
    struct iteration iteration;
    double prefill_tokens;
    double growth_bytes; /* of `decode_bytes`, with each iteration */
    int32_t repeats;     /* at most this many iterations are alike, but for that growth */
    double resumes_s;    /* when the next tool call returns; INFINITY if none is out */
};

void scheduler_submit(struct scheduler *scheduler, struct sequence *sequence);
struct scheduled scheduler_schedule(struct scheduler *scheduler, double now_s);
/* That many of the scheduled iterations have run, and ended at `now_s`. */
void scheduler_advance(struct scheduler *scheduler, int32_t iterations, double now_s);

/* In a block of the KV cache. */
enum { BLOCK_TOKENS = 16 };
