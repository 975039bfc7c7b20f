#include "models/collective/nccl_tuner.h"

const struct nccl_latency nccl_ring_latencies[] = {[PROTOCOL_LL] = {6.6, 0.6, 2.7}, {14, 1.9, 4.0}, {8.4, 3.4, 14}};
const struct nccl_latency nccl_tree_latencies[] = {[PROTOCOL_LL] = {6.8, 0.6, 5.0}, {14, 1.25, 8.5}, {8.4, 4.0, 14}};

static struct nccl_tuner tuner_for(const struct builder *builder)
{
    const struct layout *layout = &builder->layout;
    /* NCCL counts an NVLink at four fifths of its bandwidth, and a NIC at 96%. */
    struct nccl_tuner tuner = {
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
    tuner.ll_ceiling = tuner.nodes == 1   ? builder->costs->tuner_ll_share * tuner.ring
                       : tuner.nodes == 2 ? 39e9
                                          : 20.4e9;
    /* Each member heads one channel of bounded bandwidth, so a few cannot fill the links. */
    if (tuner.op == CALL_ALL_REDUCE && builder->library->nvls && layout->smallest_domain > 1 &&
        domains_can_reduce(layout))
        tuner.nvls = fmin(1, layout->smallest_domain * builder->costs->tuner_nvls_share) * tuner.inner;
    return tuner;
}

void choose_as_nccl(struct builder *builder)
{
    const struct layout *layout = &builder->layout;
    bool over_pcie = layout->inner_tier >= 0 && layout->fabric->tiers.items[layout->inner_tier].spec.kind->pcie;
    struct nccl_tuner tuner = tuner_for(builder);
    int32_t asked = builder->call->algorithm;
    enum protocol forced = builder->protocol;
    double best_s = INFINITY;
    for (int32_t index = 0; algorithms[index]; index++) {
        const struct algorithm *algorithm = algorithm_at(index);
        if (!algorithm->nccl_estimate_s || !algorithm_serves(index, tuner.op) ||
            (asked != ALGORITHM_AUTO && asked != index))
            continue;
        for (tuner.protocol = PROTOCOL_LL; tuner.protocol <= PROTOCOL_SIMPLE; tuner.protocol++) {
            bool allowed = (forced == PROTOCOL_AUTO || forced == tuner.protocol) &&
                           (tuner.protocol == PROTOCOL_SIMPLE || !algorithm->simple_only) &&
                           (tuner.protocol != PROTOCOL_LL128 || !over_pcie);
            double time_s = allowed ? algorithm->nccl_estimate_s(&tuner) : INFINITY;
            if (time_s < best_s) {
                best_s = time_s;
                builder->algorithm = algorithm;
                builder->protocol = tuner.protocol;
            }
        }
    }
}
