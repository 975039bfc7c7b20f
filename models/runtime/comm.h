/* Communicators: who a call matches with, and the wirings that their calls take. */
#pragma once

#include "models/runtime/internal.h"

/* The communicator of a rank's call, and the rank's member number in it. */
struct comm_id comm_of_call(const struct job *job, const struct rank *rank, const struct op *op, int32_t *member);
uint64_t comm_key(struct comm_id id);
int32_t comm_size(const struct job *job, struct comm_id id);
int32_t comm_rank(const struct job *job, struct comm_id id, int32_t member);
uint64_t comm_flow_key(uint64_t seed, struct comm_id id);

/* Equal for calls that have the same plan. */
uint64_t call_hash(const struct call *call, int32_t member_count);

struct comm_plan {
    struct plan plan;
    const int32_t *chips; /* by member */
};

/* Null on error. `chips` may be null, or those of another plan of the communicator. */
const struct comm_plan *comm_plan(struct arena *arena, const struct run *run, struct comm_id id,
                                  const struct call *call, const int32_t *chips, struct error *error);

/* The same, for a call with that hash that the run is going to make, and will then find planned. */
const struct comm_plan *comm_plan_early(struct run *run, struct comm_id id, const struct call *call, uint64_t hash,
                                        struct error *error);

/* Both make the communicator on first use. */
struct place comm_find_place(struct run *run, struct comm_id id, int32_t member);
struct place *comm_place(struct actor *actor, const struct op *op, bool batched);

static inline uint64_t comm_pair_key(const struct op *op, bool batched)
{
    return (uint64_t)op->slot << 33 | (uint64_t)batched << 32 | (uint64_t)op->peer << 1 | (op->kind == OP_SEND);
}

/* Where the actor first looks for the pair of a send or receive. Another may be there. */
static inline struct recent_pair *comm_recent_pair(struct actor *actor, const struct op *op, bool batched)
{
    return &actor->recent_pairs[(comm_pair_key(op, batched) + 2 * (uint64_t)op->slot) % RECENT_PAIRS];
}

/* Null if the run has been stopped for want of one. */
struct wiring *comm_wiring(struct comm *comm, const struct op *op);
