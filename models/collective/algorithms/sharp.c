#include "models/collective/nccl_tuner.h"

static bool build(struct builder *builder)
{
    return builder->layout.domain_count == 1 ? reduce_in_one_domain(builder) : reduce_across_domains(builder, true);
}

static double nccl_estimate_s(const struct nccl_tuner *tuner)
{
    const struct builder *builder = tuner->builder;
    if (tuner->op != CALL_ALL_REDUCE || tuner->nodes == 1 || !builder->library->sharp ||
        !rails_can_reduce(&builder->layout))
        return INFINITY;
    double inner = tuner->per_node == 1 ? INFINITY : fmax(0.7 * tuner->nvls, 0.5 * tuner->inner);
    return 43e-6 + tuner->bytes / fmin(inner, tuner->network);
}

const struct algorithm algorithm_sharp = {
    .kind = {"sharp", "The network's switches reduce each rail's part."},
    .ops = OPS_SCATTER_GATHER | OPS_ROOTED,
    .chunked_ops = OPS_SCATTER_GATHER | OPS_ROOTED,
    .simple_only = true,
    .pipelined = true,
    .build = build,
    .nccl_estimate_s = nccl_estimate_s,
    .note = "no measurement checks the time of SHARP",
};
