#include "models/collective/nccl_tuner.h"
#include "models/collective/price.h"

/* The smallest size in the run that `scale_delay` comes from. Smaller calls pay it in proportion. */
enum { SCALE_DELAY_BYTES = 1 << 29 };

static bool build(struct builder *builder)
{
    const struct library_costs *costs = builder->costs;
    if (builder->layout.domain_count == 1)
        return build_as(builder, &algorithm_nvls);
    if (!reduce_across_domains(builder, false))
        return false;
    double scale = fmin(1, builder->layout.count / costs->scale_ranks), rails = fmax(1, builder->paths / 2.0);
    double inner = builder->layout.inner_bytes_per_s * costs->scale_up.switch_efficiency / (1 + 1 / rails);
    builder->delay_s = scale * costs->scale_delay_s * fmin(1, builder->bytes / SCALE_DELAY_BYTES);
    if (builder_follows_topology(builder))
        builder->max_bytes_per_s = tree_bytes_per_s(builder, rails, inner / (1 + scale * costs->scale_slowdown));
    return true;
}

static double nccl_estimate_s(const struct nccl_tuner *tuner)
{
    if (tuner->nvls == 0 || tuner->nodes == 1)
        return INFINITY;
    double network =
        tuner->network * (tuner->nodes == 2 ? 1 : 0.92 / call_bus_factor(tuner->op, (int32_t)tuner->ranks));
    /* The hop is 14 us, as in NCCL 2.21 to 2.27, which made most published runs; 2.30 has 20.9. */
    return (25 + 2 * floor(log2(tuner->nodes)) * 14) * 1e-6 + tuner->bytes / fmin(0.7 * tuner->nvls, network);
}

const struct algorithm algorithm_nvls_tree = {
    .kind = {"nvls-tree", "NVLS in each domain, and two binary trees on each rail."},
    .ops = OP(ALL_REDUCE),
    .chunked_ops = OP(ALL_REDUCE),
    .simple_only = true,
    .pipelined = true,
    .build = build,
    .nccl_estimate_s = nccl_estimate_s,
};
