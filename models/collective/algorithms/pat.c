/* NCCL's parallel aggregated trees (PAT). Each member's block spreads down a binomial tree, and the blocks that take
 * the same link in a round travel as one message. An all-gather goes from the farthest peer to the nearest, so that
 * most bytes stay close; a reduce-scatter is its mirror image. */
#include "models/collective/nccl_tuner.h"

static bool build(struct builder *builder)
{
    const struct layout *layout = &builder->layout;
    struct plan *plan = builder->plan;
    int32_t n = layout->count, rounds = (int32_t)ceil(log2(n));
    bool scatters = builder->call->op == CALL_REDUCE_SCATTER;
    if (!builder_reserve(builder, (double)n * rounds, 2.0 * n * rounds))
        return false;
    int64_t block = divide_up(plan->length, n);
    plan->length = plan->buffer_length = block * n;
    for (int32_t round = 0, last_shift = 0; round < rounds; round++) {
        int32_t distance = 1 << (scatters ? round : rounds - 1 - round), shift = scatters ? n - distance : distance;
        int32_t blocks = (int32_t)divide_up(n - distance, 2 * (int64_t)distance), before = (round - 1) * n;
        for (int32_t place = 0; place < n; place++) {
            int32_t peer = (place + shift) % n;
            struct lane *lane = builder_lane(builder, layout->order[place], layout->order[peer],
                                             (struct span){(scatters ? peer : place) * block, blocks * block});
            lane->bundle = block > 0 ? blocks : 0;
            lane->bundle_step = n - 2 * distance % n;
            lane->reduced = scatters;
            if (round > 0) {
                builder_need(builder, NEED_LEFT, before + place, 0);
                builder_need(builder, NEED_ARRIVED, before + (place + n - last_shift) % n, 0);
            }
        }
        last_shift = shift;
    }
    for (int32_t place = 0; place < n; place++)
        builder_share(builder, layout->order[place], (struct span){place * block, block});
    builder->efficiency = builder->costs->pat_efficiency;
    if (builder->costs->pat_block_s > 0)
        builder->max_bytes_per_s = builder->bytes / n / builder->costs->pat_block_s;
    return true;
}

static double nccl_estimate_s(const struct nccl_tuner *tuner)
{
    const struct call *call = tuner->builder->call;
    bool scales =
        tuner->op == CALL_REDUCE_SCATTER && (call->reduction == REDUCE_PREMUL_SUM || call->reduction == REDUCE_AVG);
    if (tuner->per_node > 1 || scales)
        return INFINITY;
    return (8 + floor(log2(tuner->nodes)) * 14 / 3.5 + 2.8 * tuner->ranks) * 1e-6 + tuner->bytes / (0.75 * tuner->ring);
}

const struct algorithm algorithm_pat = {
    .kind = {"pat", "NCCL's parallel aggregated trees."},
    .ops = OP(REDUCE_SCATTER) | OP(ALL_GATHER),
    .simple_only = true,
    .pipelined = true,
    .build = build,
    .nccl_estimate_s = nccl_estimate_s,
};
