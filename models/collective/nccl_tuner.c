/* Picks an algorithm and a protocol as NCCL 2.30 does (src/graph/tuning.cc): it estimates each as a latency plus bytes
 * over a bandwidth, and takes the least. The figures here are NCCL's beliefs. They decide what runs, and never how long
 * it takes, so where NCCL switches too early podsim shows the same bump. */
#include "models/collective/algorithms.h"

#include <math.h>

/* Microseconds, by protocol. */
static const struct {
    double ring_base, ring_hop, ring_network, tree_base, tree_hop, tree_network;
} latencies[] = {
    [PROTOCOL_LL] = {6.6, 0.6, 2.7, 6.8, 0.6, 5.0},
    [PROTOCOL_LL128] = {14, 1.9, 4.0, 14, 1.25, 8.5},
    [PROTOCOL_SIMPLE] = {8.4, 3.4, 14, 8.4, 4.0, 14},
};

/* Tenths of its bandwidth that a tree is expected to reach at 64 B, 128 B, ... 256 MiB. */
static const char tree_tenths[][23] = {
    [PROTOCOL_LL] = {10, 10, 10, 10, 9, 8, 7, 7, 7, 7, 6, 5, 4, 4, 5, 6, 7, 8, 9, 10, 10, 10, 10},
    [PROTOCOL_LL128] = {10, 10, 10, 10, 10, 9, 8, 8, 8, 7, 6, 6, 6, 6, 6, 6, 8, 9, 9, 9, 9, 10, 10},
    [PROTOCOL_SIMPLE] = {9, 9, 9, 9, 9, 9, 9, 8, 7, 6, 6, 5, 5, 5, 5, 6, 7, 8, 7, 7, 8, 9, 9},
};

struct tuner {
    const struct builder *builder;
    enum call_op op;
    double bytes, ranks, nodes, per_node;
    double inner, network, ring; /* bytes per second: in a node, over all its NICs, and the lesser */
};

static double ll_ceiling(const struct tuner *tuner)
{
    if (tuner->nodes == 1)
        return tuner->builder->costs->tuner_ll_share * tuner->ring;
    return tuner->nodes == 2 ? 39e9 : 20.4e9;
}

static double ring_estimate_s(const struct tuner *tuner, enum protocol protocol)
{
    double hop_us = latencies[protocol].ring_hop, passes = phase_kind_of(tuner->op) == PHASE_BOTH ? 2 : 1;
    double network_us = tuner->per_node == 1 ? latencies[protocol].tree_network : latencies[protocol].ring_network;
    if (tuner->nodes > 1)
        hop_us = fmax(hop_us, protocol == PROTOCOL_SIMPLE ? 3 : 1);
    double latency_us = latencies[protocol].ring_base;
    if (call_has_root(tuner->op))
        latency_us += tuner->ranks * hop_us;
    else
        latency_us += passes * ((tuner->ranks - tuner->nodes) * hop_us + (tuner->nodes - 1) * network_us);
    if (protocol == PROTOCOL_SIMPLE && tuner->op == CALL_ALL_REDUCE && tuner->nodes > 1)
        latency_us *= 1.4;
    double bus = tuner->ring;
    if (protocol == PROTOCOL_LL)
        bus = fmin(0.5 * bus, ll_ceiling(tuner));
    else if (protocol == PROTOCOL_LL128) /* its cap is per channel, and NICs bring more and slower channels */
        bus *= tuner->nodes == 1 ? tuner->builder->costs->tuner_ll128_share : 0.92;
    return latency_us * 1e-6 + tuner->bytes * call_bus_factor(tuner->op, (int32_t)tuner->ranks) / bus;
}

static double tree_estimate_s(const struct tuner *tuner, enum protocol protocol)
{
    double latency_us = latencies[protocol].tree_base + 2 * (tuner->per_node - 1) * latencies[protocol].tree_hop +
                        2 * floor(log2(tuner->nodes)) * latencies[protocol].tree_network;
    double bus = 0.92 * (tuner->nodes > 2 ? tuner->builder->costs->tree_scaling : 1) * tuner->ring;
    if (protocol == PROTOCOL_LL)
        bus = fmin(bus / 3.8, ll_ceiling(tuner));
    else if (protocol == PROTOCOL_LL128)
        bus *= tuner->nodes == 1 ? 7.0 / 9 : 120.0 / 128;
    size_t doublings = (size_t)log2(fmax(1, tuner->bytes / 64));
    if (doublings < sizeof tree_tenths[0])
        bus *= tree_tenths[protocol][doublings] / 10.0;
    return latency_us * 1e-6 + 2 * tuner->bytes / bus;
}

static double pat_estimate_s(const struct tuner *tuner)
{
    const struct call *call = tuner->builder->call;
    bool scales =
        tuner->op == CALL_REDUCE_SCATTER && (call->reduction == REDUCE_PREMUL_SUM || call->reduction == REDUCE_AVG);
    if (tuner->per_node > 1 || scales || !algorithm_serves(ALGORITHM_PAT, tuner->op))
        return INFINITY;
    return (8 + floor(log2(tuner->nodes)) * 14 / 3.5 + 2.8 * tuner->ranks) * 1e-6 + tuner->bytes / (0.75 * tuner->ring);
}

static double in_switch_estimate_s(const struct tuner *tuner, enum algorithm algorithm)
{
    const struct builder *builder = tuner->builder;
    const struct layout *layout = &builder->layout;
    bool nvls = builder->library->nvls && layout->smallest_domain > 1 && domains_can_reduce(layout);
    /* Each member heads one channel of bounded bandwidth, so a few cannot fill the links. */
    double heads = fmin(1, layout->smallest_domain * builder->costs->tuner_nvls_share) * tuner->inner;
    if (algorithm == ALGORITHM_NVLS)
        return nvls && tuner->nodes == 1 ? 25e-6 + tuner->bytes / (0.8 * heads) : INFINITY;
    if (tuner->nodes == 1)
        return INFINITY;
    if (algorithm == ALGORITHM_SHARP) {
        if (!builder->library->sharp || !rails_can_reduce(layout))
            return INFINITY;
        double inner = tuner->per_node == 1 ? INFINITY : fmax(nvls ? 0.7 * heads : 0, 0.5 * tuner->inner);
        return 43e-6 + tuner->bytes / fmin(inner, tuner->network);
    }
    double network = tuner->network * (tuner->nodes == 2 ? 1 : 0.92 / call_bus_factor(tuner->op, layout->count));
    /* The hop is 14 us, as in NCCL 2.21 to 2.27, which made most published runs; 2.30 has 20.9. */
    return nvls ? (25 + 2 * floor(log2(tuner->nodes)) * 14) * 1e-6 + tuner->bytes / fmin(0.7 * heads, network)
                : INFINITY;
}

static double estimate_s(const struct tuner *tuner, enum algorithm algorithm, enum protocol protocol)
{
    const struct layout *layout = &tuner->builder->layout;
    bool over_pcie =
        layout->inner_tier >= 0 && layout->fabric->tiers.items[layout->inner_tier].spec.kind == TIER_PCIE_TREE;
    if (protocol == PROTOCOL_LL128 && over_pcie)
        return INFINITY;
    if (algorithm == ALGORITHM_RING)
        return ring_estimate_s(tuner, protocol);
    if (algorithm == ALGORITHM_PAT)
        return protocol == PROTOCOL_SIMPLE ? pat_estimate_s(tuner) : INFINITY;
    if (tuner->op != CALL_ALL_REDUCE)
        return INFINITY;
    if (algorithm == ALGORITHM_TREE)
        return tree_estimate_s(tuner, protocol);
    return protocol == PROTOCOL_SIMPLE ? in_switch_estimate_s(tuner, algorithm) : INFINITY;
}

void choose_as_nccl(struct builder *builder)
{
    static const enum algorithm candidates[] = {ALGORITHM_RING, ALGORITHM_TREE,      ALGORITHM_PAT,
                                                ALGORITHM_NVLS, ALGORITHM_NVLS_TREE, ALGORITHM_SHARP};
    const struct layout *layout = &builder->layout;
    /* NCCL counts an NVLink at four fifths of its bandwidth, and a NIC at 96%. */
    struct tuner tuner = {
        .builder = builder,
        .op = builder->call->op == CALL_BARRIER ? CALL_ALL_REDUCE : builder->call->op,
        .bytes = builder->bytes,
        .ranks = layout->count,
        .nodes = layout->domain_count,
        .per_node = layout->largest_domain,
        .inner = layout->inner_tier < 0 ? INFINITY : 0.8 * layout->inner_bytes_per_s,
        .network = layout->outer_tier < 0 ? INFINITY : 0.96 * layout_rails(layout) * layout->outer_bytes_per_s,
    };
    tuner.ring = fmin(tuner.inner, tuner.network);
    enum algorithm asked = builder->algorithm;
    enum protocol forced = builder->protocol;
    double best_s = INFINITY;
    for (size_t i = 0; i < COUNT_OF(candidates); i++)
        for (enum protocol protocol = PROTOCOL_LL; protocol <= PROTOCOL_SIMPLE; protocol++) {
            if ((asked != ALGORITHM_AUTO && asked != candidates[i]) || (forced != PROTOCOL_AUTO && forced != protocol))
                continue;
            double time_s = estimate_s(&tuner, candidates[i], protocol);
            if (time_s < best_s) {
                best_s = time_s;
                builder->algorithm = candidates[i];
                builder->protocol = protocol;
            }
        }
}
