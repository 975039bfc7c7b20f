/* One ring in the order of the ranks, or a library's own rings, which follow the topology. */
#include "models/collective/nccl_tuner.h"
#include "models/collective/price.h"

enum { HOST_GPUS_MAX = 8 };

static bool build(struct builder *builder)
{
    if (builder->call->op == CALL_ALL_TO_ALL)
        return exchange_flat(builder, true);
    if (builder_follows_topology(builder))
        return algorithm_multi_ring.build(builder);
    if (!builder_reserve(builder, builder->plan->member_count, builder->plan->member_count))
        return false;
    add_ring(builder, phase_of_group(builder).members, plan_buffer(builder->plan));
    return true;
}

static double nccl_estimate_s(const struct nccl_tuner *tuner)
{
    enum protocol protocol = tuner->protocol;
    double hop_us = nccl_ring_latencies[protocol].hop, passes = phase_kind_of(tuner->op) == PHASE_BOTH ? 2 : 1;
    double network_us =
        tuner->per_node == 1 ? nccl_tree_latencies[protocol].network : nccl_ring_latencies[protocol].network;
    if (tuner->nodes > 1)
        hop_us = fmax(hop_us, protocol == PROTOCOL_SIMPLE ? 3 : 1);
    double latency_us = nccl_ring_latencies[protocol].base;
    if (call_has_root(tuner->op))
        latency_us += tuner->ranks * hop_us;
    else
        latency_us += passes * ((tuner->ranks - tuner->nodes) * hop_us + (tuner->nodes - 1) * network_us);
    if (protocol == PROTOCOL_SIMPLE && tuner->op == CALL_ALL_REDUCE && tuner->nodes > 1)
        latency_us *= 1.4;
    double bus = tuner->ring;
    if (protocol == PROTOCOL_LL)
        bus = fmin(0.5 * bus, tuner->ll_ceiling);
    else if (protocol == PROTOCOL_LL128) /* its cap is per channel, and a group beyond one host has more channels */
        bus *= tuner->nodes == 1 && tuner->ranks <= HOST_GPUS_MAX ? tuner->builder->costs->tuner_ll128_share : 0.92;
    return latency_us * 1e-6 + tuner->bytes * call_bus_factor(tuner->op, (int32_t)tuner->ranks) / bus;
}

static double rough_s(const struct builder *builder)
{
    const struct layout *layout = &builder->layout;
    enum call_op op = builder->call->op;
    double crossings =
        layout->domain_count - (layout->domain_count == 1 || layout->inner_tier < 0 || call_has_root(op));
    return rough_time_s(builder, layout->count - 1 - crossings, crossings,
                        builder->bytes * call_bus_factor(op, layout->count) /
                            ring_bytes_per_s(builder, builder->protocol));
}

const struct algorithm algorithm_ring = {
    .kind = {"ring", "Pieces pass from each rank to the next."},
    .ops = ~0U,
    .chunked_ops = OPS_ROOTED,
    .build = build,
    .nccl_estimate_s = nccl_estimate_s,
    .rough_time_s = rough_s,
};
