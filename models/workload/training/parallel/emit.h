/* Writes a rank's program, keeping it short: neighbouring compute is merged, and repeated blocks become loops. */
#pragma once

#include "base/map.h"
#include "models/workload/training/parallel/layout.h"

/* A stage may have many ranks that differ, as under routing skew. They still act in one order. */
struct stage_order {
    int32_t stage, micro_batches;
    action_vec actions;
    int32_vec first_like; /* by turn: the first that has the same block, in the latest kind of run... */
    uint64_t run_key;     /* ...which is this */
};

/* What all the programs of one job share. */
struct writer {
    struct arena *arena;
    const struct layout *layout;
    struct map calls;
    struct stage_order latest;
};

struct emitter {
    struct writer *writer;
    struct block *block;
    const char *name; /* given to compute that merges operations of different names */
};

struct emitter emitter_start(struct writer *writer, const char *name);

/* Equal calls share one pointer. Bytes are rounded up to whole elements of `dtype`. */
const struct call *writer_call(struct writer *writer, enum call_op op, enum dtype dtype, double bytes, int32_t root);

/* Valid until it is asked for another stage's. */
const action_vec *writer_actions(struct writer *writer, int32_t stage);

void emit(struct emitter *out, struct op op);
void emit_compute(struct emitter *out, enum account account, const char *name, double seconds);
void emit_block(struct emitter *out, const struct block *block, int64_t times);
/* The same once, but a short one is copied with the blocks that it calls, so that a rank reads them in order. */
void emit_inline(struct emitter *out, const struct block *block);

/* The blocks in order, as loops where they repeat with this period. */
void emit_periodic(struct emitter *out, const struct block *const *blocks, int32_t count, int32_t period);

/* On the axis's stream and account. One that is `async` slows the compute beside it. On an axis of size 1 these emit
 * nothing, and return false. */
bool emit_call(struct emitter *out, enum axis axis, const struct call *call, const char *name, bool async);
bool emit_collective(struct emitter *out, enum axis axis, enum call_op op, double bytes, const char *name, bool async);

/* Sends and receives that start together, and are one operation on that stream. */
void emit_batch(struct emitter *out, const struct op *ops, int32_t count, enum stream stream, bool async);
/* Sends to the next context-parallel rank and receives from the one before, beside the compute. */
void emit_ring_shift(struct emitter *out, int32_t cp_rank, double bytes, const char *name);

/* Until all but the last `keep` operations on the axis's stream have ended. */
void emit_wait(struct emitter *out, enum axis axis, int32_t keep);

/* The type in which weights and activations travel. */
enum dtype writer_dtype(const struct writer *writer);
