/* What a library adds to a plan. Inefficiency is padding, so that it holds links and meets contention like payload;
 * software latency delays each arrival; and work within a chip delays its joining. */
#include "models/collective/algorithms.h"

#include <math.h>

/* Smaller calls and sends use fewer channels and LL alone, and pay for the rest in proportion to their size. */
enum { RAMP_BYTES = 65536 };
/* The smallest size in the run that `scale_delay` comes from. Smaller calls pay it in proportion. */
enum { SCALE_DELAY_BYTES = 1 << 29 };

/* An all-to-all copies a rank's own block beside its sends, which hide the rest of that time. */
#define ALL_TO_ALL_COPY_SHARE 0.6

double protocol_hop_s(const struct link_costs *link, enum protocol protocol)
{
    return protocol == PROTOCOL_LL      ? link->ll_hop_s
           : protocol == PROTOCOL_LL128 ? link->ll128_hop_s
                                        : link->simple_hop_s;
}

static double nics_bytes_per_s(const struct layout *layout)
{
    return layout_rails(layout) * layout->outer_bytes_per_s;
}

double protocol_efficiency(const struct link_costs *link, enum protocol protocol)
{
    return link->efficiency * (protocol == PROTOCOL_LL      ? link->ll_efficiency
                               : protocol == PROTOCOL_LL128 ? link->ll128_efficiency
                                                            : 1);
}

/* The payload that a domain's host can post to all of its NICs. Only LL, whose flags it must poll, is held back. */
static double host_limit_bytes_per_s(const struct builder *builder, enum protocol protocol)
{
    const struct library_costs *costs = builder->costs;
    return protocol == PROTOCOL_LL && builder->layout.network_stride && costs->network_ll_bytes_per_s > 0
               ? costs->network_ll_bytes_per_s * costs->network.efficiency
               : INFINITY;
}

double ring_bytes_per_s(const struct builder *builder, enum protocol protocol)
{
    const struct layout *layout = &builder->layout;
    const struct library_costs *costs = builder->costs;
    double inner = layout->inner_bytes_per_s * protocol_efficiency(&costs->scale_up, protocol);
    double outer = fmin(host_limit_bytes_per_s(builder, protocol),
                        nics_bytes_per_s(layout) *
                            protocol_efficiency(layout->network_stride ? &costs->network : &costs->scale_up, protocol));
    return inner == 0 ? outer : outer == 0 ? inner : fmin(inner, outer);
}

static bool is_send(const struct builder *builder)
{
    return builder->call->op == CALL_SEND_RECV || builder->call->op == CALL_ALL_TO_ALL;
}

static bool in_switches(const struct builder *builder)
{
    return builder->algorithm >= ALGORITHM_NVLS;
}

/* Whether members pass pieces on step by step, rather than chunks down a pipeline. */
static bool goes_by_pieces(const struct builder *builder)
{
    return !is_send(builder) && !in_switches(builder) && !call_has_root(builder->call->op) &&
           builder->algorithm != ALGORITHM_TREE && builder->algorithm != ALGORITHM_PAT;
}

static double piece_bytes(const struct builder *builder)
{
    return builder->call->op == CALL_SEND_RECV ? builder->bytes : builder->bytes / builder->layout.count;
}

/* The links that a lane takes. Its cost depends on these alone, so that a faster link elsewhere cannot raise it. */
struct hop {
    const struct link_costs *costs;
    double bytes_per_s; /* of the slower end */
    int32_t rails;      /* that share a ring's step */
    bool at_switch;
};

static struct hop hop_in(const struct builder *builder, bool between_domains, double bytes_per_s)
{
    const struct layout *layout = &builder->layout;
    return (struct hop){.costs = between_domains && layout->network_stride ? &builder->costs->network
                                                                           : &builder->costs->scale_up,
                        .bytes_per_s = bytes_per_s,
                        .rails = between_domains ? layout_rails(layout) : 1};
}

static struct hop slowest_hop(const struct builder *builder, bool between_domains)
{
    const struct layout *layout = &builder->layout;
    return hop_in(builder, between_domains, between_domains ? layout->outer_bytes_per_s : layout->inner_bytes_per_s);
}

static double step_s(const struct builder *builder, struct hop hop)
{
    return piece_bytes(builder) / (hop.rails * hop.bytes_per_s * protocol_efficiency(hop.costs, builder->protocol));
}

/* Simple sends a piece in slices, and channels share a NIC, so one's latency passes while the next is on the wire. */
static double hidden_s(const struct builder *builder, struct hop hop)
{
    if (!goes_by_pieces(builder) ||
        builder->protocol < (hop.costs == &builder->costs->network ? PROTOCOL_LL128 : PROTOCOL_SIMPLE))
        return 0;
    return fmin(protocol_hop_s(hop.costs, builder->protocol), builder->costs->overlap * step_s(builder, hop));
}

/* Each of a library's rings has its own thread blocks, and so cannot use what another leaves while that one waits. */
static bool paces_rings(const struct builder *builder)
{
    return (builder->algorithm == ALGORITHM_RING || builder->algorithm == ALGORITHM_MULTI_RING) && builder->paths > 1 &&
           builder->library->kind != LIBRARY_IDEAL && builder->layout.network_stride &&
           layout_is_switched(&builder->layout);
}

static struct lane_cost cost_on(const struct builder *builder, struct hop hop)
{
    const struct library_costs *costs = builder->costs;
    const struct link_costs *link = hop.costs;
    double efficiency = protocol_efficiency(link, builder->protocol);
    double hop_s = protocol_hop_s(link, builder->protocol) - hidden_s(builder, hop);
    double ceiling =
        link == &costs->network ? host_limit_bytes_per_s(builder, builder->protocol) / hop.rails : INFINITY;
    if (hop.at_switch) {
        efficiency = link->switch_efficiency;
        hop_s = link->switch_hop_s;
    } else if (is_send(builder)) {
        bool one_way = builder->call->op == CALL_SEND_RECV;
        double ramp = fmin(1, piece_bytes(builder) / RAMP_BYTES);
        efficiency *= one_way ? 1 : link->all_to_all_efficiency;
        hop_s = link->ll_hop_s + ramp * ((one_way ? link->send_hop_s : link->all_to_all_hop_s) - link->ll_hop_s);
        if (link == &costs->network && one_way && costs->connection_share < 1)
            ceiling = costs->connection_share * hop.bytes_per_s;
    } else if (builder->algorithm == ALGORITHM_PAT) {
        efficiency *= costs->pat_efficiency;
        ceiling = costs->pat_block_s > 0 ? piece_bytes(builder) / costs->pat_block_s : INFINITY;
    } else if (link == &costs->scale_up && paces_rings(builder)) {
        /* Where each member leaves its domain on one ring, the others share its link; but LL128 has none to spare. */
        int32_t spare = builder->protocol != PROTOCOL_LL128 && builder->paths == builder->layout.largest_domain;
        ceiling = hop.bytes_per_s * efficiency / (builder->paths - spare);
    }
    return (struct lane_cost){.padding = 1 / efficiency - 1,
                              .max_bytes_per_s = isinf(ceiling) ? 0 : (uint64_t)ceil(ceiling / efficiency),
                              .before_ps = time_from_s(costs->message_overhead_s),
                              .after_ps = time_from_s(hop_s)};
}

/* How much of its loss at scale an algorithm suffers here, from 0 to 1. */
static double scale_share(const struct builder *builder)
{
    return builder->algorithm == ALGORITHM_NVLS_TREE ? fmin(1, builder->layout.count / builder->costs->scale_ranks) : 0;
}

/* Until the buffers are full, data is stored and forwarded: by Simple, and by the hosts that post LL128 to a NIC. */
static double fill_s(const struct builder *builder)
{
    const struct layout *layout = &builder->layout;
    const struct link_costs *link = layout->network_stride ? &builder->costs->network : &builder->costs->scale_up;
    double sent = builder->bytes * call_bus_factor(builder->call->op, layout->count);
    double passes = builder->call->op == CALL_ALL_REDUCE ? 2 : 1;
    double buffers = link->buffer_bytes * (layout->network_stride ? passes * layout_rails(layout) : 1);
    double fill = builder->call->op == CALL_ALL_TO_ALL ? link->all_to_all_fill
                  : goes_by_pieces(builder)            ? link->fill
                                                       : 0;
    if (builder->protocol < (layout->network_stride ? PROTOCOL_LL128 : PROTOCOL_SIMPLE))
        return 0;
    return fill * fmin(sent, buffers) / ring_bytes_per_s(builder, PROTOCOL_SIMPLE);
}

static double launch_s(const struct builder *builder)
{
    const struct library_costs *costs = builder->costs;
    const struct layout *layout = &builder->layout;
    double time_s = costs->launch_s + fill_s(builder);
    bool all_to_all = builder->call->op == CALL_ALL_TO_ALL;
    if (!is_send(builder))
        time_s += costs->ramp_s * fmin(1, builder->bytes / RAMP_BYTES);
    /* The last hop has nothing to hide behind. */
    time_s += hidden_s(builder, slowest_hop(builder, layout->inner_tier < 0));
    time_s += scale_share(builder) * costs->scale_delay_s * fmin(1, builder->bytes / SCALE_DELAY_BYTES);
    if (costs->copy_bytes_per_s > 0 && (all_to_all || goes_by_pieces(builder)))
        time_s += (all_to_all ? ALL_TO_ALL_COPY_SHARE : 1) * piece_bytes(builder) / costs->copy_bytes_per_s;
    if (all_to_all) {
        int32_t near = layout->network_stride ? layout->largest_domain : layout->count;
        time_s += (near - 1) * costs->scale_up.peer_s + (layout->count - near) * costs->network.peer_s;
    }
    if (builder->fill_chunks > 0)
        time_s +=
            builder->fill_chunks * builder->bytes / (layout->inner_bytes_per_s * costs->scale_up.switch_efficiency);
    return time_s;
}

static void price_on_host(struct builder *builder)
{
    const struct library_costs *costs = builder->costs;
    VEC_EACH(lane, &builder->plan->lanes) {
        if (lane->count > 0)
            lane->cost = (struct lane_cost){.max_bytes_per_s = (uint64_t)ceil(costs->host_bytes_per_s),
                                            .before_ps = time_from_s(costs->message_overhead_s),
                                            .after_ps = time_from_s(costs->host_hop_s)};
    }
}

static struct hop hop_of(const struct builder *builder, const struct lane *lane)
{
    const struct layout *layout = &builder->layout;
    int32_t relay = MAX(lane->from, lane->to) - layout->count;
    if (relay >= 0) {
        struct hop hop = slowest_hop(builder, layout->outer_tier >= 0 &&
                                                  builder->plan->relays.items[relay] >=
                                                      layout->fabric->tiers.items[layout->outer_tier].first_node);
        hop.at_switch = true;
        return hop;
    }
    int32_t tier = layout_first_tier(
        layout, MAX(0, fabric_common_tier(layout->fabric, layout->chips[lane->from], layout->chips[lane->to])));
    return hop_in(builder, layout->domain_count > 1 && tier > layout->inner_tier,
                  fmin(layout_bytes_per_s(layout, tier, lane->from), layout_bytes_per_s(layout, tier, lane->to)));
}

/* A library's tree runs at the pace of its channels, so every lane takes the same time over a chunk: that of the
 * busiest link. Each member sends and receives the buffer twice along a chain, and once through a switch. */
static double tree_bytes_per_s(const struct builder *builder, double rails)
{
    const struct layout *layout = &builder->layout;
    const struct library_costs *costs = builder->costs;
    bool chained = builder->algorithm == ALGORITHM_TREE;
    double bytes_per_s = INFINITY;
    if (layout->inner_tier >= 0)
        bytes_per_s =
            layout->inner_bytes_per_s *
            (chained ? protocol_efficiency(&costs->scale_up, builder->protocol) : costs->scale_up.switch_efficiency) /
            ((chained ? 2 : 1) + (layout->domain_count > 1) / rails) /
            (1 + scale_share(builder) * costs->scale_slowdown);
    if (layout->outer_tier >= 0) {
        struct hop hop = slowest_hop(builder, true);
        double rail = fmin(hop.bytes_per_s * protocol_efficiency(hop.costs, builder->protocol),
                           host_limit_bytes_per_s(builder, builder->protocol) / hop.rails);
        bytes_per_s = fmin(bytes_per_s, rails * rail / (layout->domain_count > 2 ? 2 : 1));
    }
    return bytes_per_s * (chained ? costs->tree_efficiency * (layout->domain_count > 2 ? costs->tree_scaling : 1) : 1);
}

double rough_time_s(const struct builder *builder, enum protocol protocol)
{
    struct builder with = *builder;
    with.protocol = protocol;
    const struct layout *layout = &builder->layout;
    bool ring = builder->algorithm == ALGORITHM_RING, stepwise = goes_by_pieces(builder);
    double passes = builder->call->op == CALL_ALL_REDUCE ? 2 : 1, path_s = 0, hop_s = 0;
    double crossings = !ring
                           ? ceil(log2(layout->domain_count))
                           : layout->domain_count - (layout->domain_count == 1 || layout->inner_tier < 0 || !stepwise);
    double hops[] = {ring ? layout->count - 1 - crossings : layout->largest_domain - 1, crossings};
    for (int32_t outer = 0; outer < 2; outer++) {
        if (hops[outer] == 0)
            continue;
        struct hop hop = slowest_hop(&with, outer);
        hop_s = layout->axes[outer ? layout->axis_count - 1 : 0].hop_s + protocol_hop_s(hop.costs, protocol) -
                hidden_s(&with, hop);
        path_s += passes * hops[outer] * (hop_s + (stepwise ? step_s(&with, hop) : 0));
    }
    double transfer_s =
        ring ? builder->bytes * call_bus_factor(builder->call->op, layout->count) / ring_bytes_per_s(&with, protocol)
             : builder->bytes / tree_bytes_per_s(&with, layout_rails(layout));
    /* A ring's steps wait either for the slowest link, or for one piece to go all the way round. */
    return launch_s(&with) + (stepwise ? fmax(path_s, transfer_s + hop_s) : path_s + transfer_s);
}

void price_plan(struct builder *builder)
{
    struct plan *plan = builder->plan;
    if (builder->on_host) {
        price_on_host(builder);
        return;
    }
    bool on_rails = builder->algorithm == ALGORITHM_NVLS_TREE ||
                    (builder->algorithm == ALGORITHM_TREE && !call_has_root(builder->call->op));
    double pace = on_rails && builder->library->kind != LIBRARY_IDEAL
                      ? tree_bytes_per_s(builder, fmax(1, builder->paths / 2.0))
                      : 0;
    struct hop last = {0};
    struct lane_cost cost = {0};
    VEC_EACH(lane, &plan->lanes) {
        if (lane->count == 0)
            continue;
        struct hop hop = hop_of(builder, lane);
        if (hop.costs != last.costs || hop.bytes_per_s != last.bytes_per_s || hop.rails != last.rails ||
            hop.at_switch != last.at_switch)
            cost = cost_on(builder, last = hop);
        lane->cost = cost;
        if (pace > 0)
            lane->cost.max_bytes_per_s = (uint64_t)fmax(1, pace * (1 + cost.padding) / lane->piece_step);
    }
    plan->launch_ps = time_from_s(launch_s(builder));
}
