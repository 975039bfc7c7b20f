#include "models/collective/nccl_tuner.h"

static bool build(struct builder *builder)
{
    if (builder->layout.domain_count == 1)
        return reduce_in_one_domain(builder);
    return build_as(builder, rails_can_reduce(&builder->layout) ? &algorithm_sharp : &algorithm_nvls_tree);
}

static double nccl_estimate_s(const struct nccl_tuner *tuner)
{
    return tuner->nvls > 0 && tuner->nodes == 1 ? 25e-6 + tuner->bytes / (0.8 * tuner->nvls) : INFINITY;
}

const struct algorithm algorithm_nvls = {
    .kind = {"nvls", "NVLink SHARP: the scale-up switch reduces and copies."},
    .ops = OPS_SCATTER_GATHER | OPS_ROOTED,
    .chunked_ops = OPS_SCATTER_GATHER | OPS_ROOTED,
    .simple_only = true,
    .pipelined = true,
    .build = build,
    .nccl_estimate_s = nccl_estimate_s,
};
