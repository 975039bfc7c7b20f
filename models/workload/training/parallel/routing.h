/* Where tokens go in an expert layer. The experts' popularity is drawn from the seed.
 * A dense model routes no tokens. */
#pragma once

#include "models/workload/training/cost.h"
#include "models/workload/training/parallel/emit.h"
#include "models/workload/workload.h"

struct expert_shares {
    const double *by_member; /* the share of all routed tokens that each expert-parallel rank keeps */
    double imbalance;        /* the busiest rank's load, over what balanced routing would give it */
    double dropped;          /* the share that exceeds capacity */
    bool even;
    const struct dispatch *dispatch; /* null if every token goes straight to each of its experts */
};

/* One micro-batch's trip to the experts and back. */
struct expert_traffic {
    const struct call *dispatch, *combine;
    double routed_rows; /* of a whole expert-parallel group, before any are dropped */
};

/* A micro-batch as one rank works on it. */
struct micro_batch {
    struct batch_shape shape;
    struct expert_traffic experts;
    int32_t cp_rank; /* its place in the ring of ring attention */
    int32_t repeats; /* where micro-batches vary: how many like ones it stands for, or 0 for one */
};

/* The job's dispatch, with `auto` settled: `per-domain` if the library has such kernels, unless a plain all-to-all and
 * its sort take less time in the first expert-parallel group. The rest of this file expects it settled. */
enum dispatch_mode routing_choose_dispatch(const struct training *training, const struct build_context *context);

/* The first draw. */
struct expert_shares routing_draw(struct arena *arena, const struct training *training,
                                  const struct build_context *context);

/* `tokens` gives what each member of an expert-parallel group has to route; null is a uniform micro-batch's share. */
struct expert_traffic routing_traffic(struct writer *writer, const struct expert_shares *shares, const double *tokens);

/* The rank's experts work on their own tokens and on those of its expert-tensor-parallel peers. */
struct micro_batch routing_batch(const struct layout *layout, const struct expert_shares *shares,
                                 struct expert_traffic traffic, struct batch_shape shape, int32_t rank);

/* All the draws, for micro-batches of whole sequences. */
struct routing_draws {
    int32_t count;
    struct expert_shares *shares;
    struct expert_traffic *traffic;
    double imbalance, dropped; /* their means */
};

struct routing_draws routing_draw_all(struct writer *writer, const struct build_context *context);

/* Which of so many a layer takes in a step. */
static inline int32_t routing_layer_draw(int32_t layer, int32_t step, int32_t draws)
{
    return (int32_t)(hash_mix(hash_mix(0, (uint64_t)layer), (uint64_t)step) % (uint64_t)draws);
}

/* One for each draw. */
const struct micro_batch *routing_batches(struct writer *writer, const struct routing_draws *draws, int32_t rank);
