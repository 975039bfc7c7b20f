/* A job's rollout engines, which turn their schedulers' iterations into programs.
 *
 * Iterations with about as many sequences become one stretch: their compute, and then each of their collectives as one
 * call with `repeats`. Each engine keeps a clock of its own, of a healthy run, to know when a stretch should end, a
 * tool call returns or new weights are due. The times that are reported come from running the programs. */
#pragma once

#include "models/workload/rl/scheduler.h"
#include "models/workload/training/parallel/emit.h"
#include "models/workload/workload.h"

enum engine_group { ENGINE_TP, ENGINE_EP, ENGINE_PP, ENGINE_GROUP_COUNT };

/* Sums over the iterations since the last operations were written. */
struct stretch_sums {
    double iterations, tokens, prefill_tokens, sequences;
    double first_sequences, started_s;
    struct iteration_time time;
};

struct engine {
    const struct iteration_model *cost;
    struct scheduler *replicas;
    double now_s, busy_s;
    double tool_wait_s; /* with nothing to run but tool calls out, since its operations were last taken */
    struct stretch_sums stretch;
    struct emitter out;
};

enum { PROBED_SIZES = 10 };

struct engines {
    struct arena *arena;
    const struct build_context *context;
    const struct transformer *model;
    const struct samples *samples;
    const struct rollout *rollout;
    int32_t first_rank;
    int32_t slots[ENGINE_GROUP_COUNT];
    struct writer writer;
    VEC(struct engine) all;
    double calls_s[PROBED_SIZES]; /* an iteration's collectives alone on the fabric, for 1, 4, 16, ... tokens */
    struct scheduler_counts counts;
    const struct iteration_model *tightest; /* of the engine with the least KV cache */
};

/* The job's ranks from `first_rank` on become engines, and join their groups. Null on error. */
struct engines *engines_create(struct job *job, int32_t first_rank, const struct transformer *model,
                               const struct samples *samples, const struct rollout *rollout,
                               const struct build_context *context, struct error *error);

/* Deals a step's samples to the replicas, in turn or in equal runs. Returns its batch on each engine. */
struct sample_batch *engines_submit(struct engines *engines, int32_t step, bool in_turn);

/* Runs until the engine's part of the batch has finished; with a null batch, until it has nothing to do. In any case
 * no longer than until `until_s`. */
void engine_run(const struct engines *engines, struct engine *engine, const struct sample_batch *batch, double until_s);

/* The operations since the last call. */
const struct block *engine_take_ops(struct engines *engines, struct engine *engine);

static inline int32_t engines_index(const struct engines *engines, int32_t rank)
{
    return (rank - engines->first_rank) / rollout_engine_ranks(engines->rollout);
}

/* What is left for the KV cache on a rank; it may be negative. */
double engine_cache_bytes(const struct iteration_model *cost);

/* What a rank takes: the engine's share of its chip, or more if that does not hold one longest sequence. */
double engines_memory_bytes(const struct engines *engines, int32_t longest);
/* False, with a warning, in the latter case. */
bool engines_fit_memory(const struct engines *engines, int32_t longest);

/* The share of a batch's time that passes after nine tenths of its samples have finished. */
double engines_tail_share(const struct engines *engines, const struct sample_batch *batch);

/* Fills the summary's `rollout`, with counts for one of `steps`. */
void engines_report(const struct engines *engines, int32_t steps, struct value *report);

/* Runs the job as it stands on the context's chips, with no fault and no watchdog. Null on error. */
const struct run_result *run_healthy(struct arena *arena, struct job *job, int32_t first_rank,
                                     const struct build_context *context, struct error *error);

void emit_host_wait(struct emitter *out, enum account account, const char *name, double seconds);
