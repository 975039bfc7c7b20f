/* What a flow waits at a link that other traffic already fills. */
#include "sim/network/fair/state.h"

/* By the rates from before this instant, so that the order of its events does not matter. */
static inline uint128 load_of(const struct fair_flow *flow, uint32_t weight, int64_t now_ps, uint64_t caller)
{
    if (flow->flow.caller == caller)
        return 0;
    struct pace pace = pace_at(flow, now_ps);
    return pace.work ? (uint128)pace.earlier_rate * weight : 0;
}

static bool others_fill(const struct fair *fair, int32_t link, int64_t now_ps, uint64_t caller)
{
    uint128 load = 0;
    struct cluster_place place = fair->links[link].place;
    for (uint128 flows = place.cluster ? cluster_flows_on(place) : 0; flows;) {
        struct cluster_place own = {place.cluster, take_lowest_bit(&flows)};
        const struct cluster_flow *flow = cluster_flow_at(own);
        if (FLOW_WITH(in_cluster, flow->place)->flow.caller != caller)
            load += (uint128)cluster_earlier_rate(own, now_ps) * cluster_flow_weight(flow, place);
    }
    for (int32_t i = 0; !place.cluster && i < fair->links[link].flow_count; i++)
        load += load_of(flow_on(fair, link, i), weight_on(fair, link, i), now_ps, caller);
    uint64_t capacity = fair->solver.capacities[link];
    return load > capacity - capacity / 100;
}

/* Many flows may start on one link together, so the answer is kept unless it is quickly found. */
static bool is_full(struct fair *fair, int32_t link, int64_t now_ps, uint64_t caller)
{
    enum { FEW_FLOWS = 3 };
    if (fair->links[link].flow_count <= FEW_FLOWS)
        return others_fill(fair, link, now_ps, caller);
    struct fullness *known = &fair->fullness[link];
    if (known->asked_ps != now_ps || known->caller != caller)
        *known = (struct fullness){now_ps, caller, others_fill(fair, link, now_ps, caller)};
    return known->full;
}

int64_t network_queueing_ps(struct network *network, int64_t now_ps, const struct path *path, uint64_t caller)
{
    struct fair *fair = FAIR(network->fluid);
    int64_t longest_ps = 0;
    for (const struct hop *hop = path->hops; hop < path->hops + path->contended_count; hop++) {
        if (fair->links[hop->link].flow_count && fair->specs[hop->link].queueing_ps > longest_ps &&
            is_full(fair, hop->link, now_ps, caller))
            longest_ps = fair->specs[hop->link].queueing_ps;
    }
    return longest_ps;
}
