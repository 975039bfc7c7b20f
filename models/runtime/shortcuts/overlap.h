/* An async operation, a compute beside it, and a wait for it, as in ring attention and under `tp_overlap`. Once the
 * first one's end is known, the others follow by arithmetic, and need no tasks. */
#pragma once

#include "models/runtime/actor.h"

/* The actor's `speed` is that without the async operation. */
struct overlap {
    struct work work; /* of the compute, as of the start */
    double speed;     /* until the async operation ends */
};

/* For an async operation on an idle stream, in a block with that end. */
static inline bool opens_overlap(const struct op *op, const struct op *end)
{
    const struct op *compute = op + 1, *wait = op + 2;
    return end - op > 2 && compute->kind == OP_COMPUTE && holds_host_alone(compute) && !compute->on_host &&
           wait->kind == OP_WAIT && holds_host_alone(wait) && wait->awaited == op->stream && !wait->keep;
}

/* `serial` is the compute's. It `slows` if the async operation contends, and no other does. */
static inline struct overlap overlap_of(const struct actor *actor, const struct op *compute, int64_t serial,
                                        int64_t start_ps, bool slows)
{
    return (struct overlap){{actor_work_ps(actor, compute, serial), start_ps},
                            slows ? contended_speed(actor, actor->speed) : actor->speed};
}

/* When the compute ends, if the async operation does at that time. */
int64_t overlap_computed_ps(const struct actor *actor, const struct overlap *overlap, int64_t async_end_ps);

/* Gives the compute, which is next at the cursor, or else the wait the task that it would have by now. The async
 * operation must have its own, unless it has ended at that time; otherwise that is TIME_NEVER. */
void overlap_resume(struct actor *actor, const struct overlap *overlap, int64_t ended_ps);
