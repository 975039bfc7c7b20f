/* The double binary tree: each of two trees carries half of the buffer, and a member that has children in one is a
 * leaf in the other. */
#include "models/collective/nccl_tuner.h"
#include "models/collective/patterns/rails.h"
#include "models/collective/price.h"

/* A tree is not worth its lanes for less than this. */
enum { TREE_BYTES_MIN = 4096 };

/* A broadcast's or reduction's root stands above both trees, which hold the other members. */
static void add_rooted(struct builder *builder, struct tree *tree, int32_t which)
{
    const struct layout *layout = &builder->layout;
    int32_t root = layout_place(layout, builder->call->root), others = layout->count - 1;
    tree_add(builder, tree, builder->call->root, -1);
    for (int32_t i = 0; i < others; i++)
        tree_add(builder, tree, layout->order[(root + 1 + i) % layout->count],
                 1 + double_tree_parent(i, others, which));
}

static bool build_double_tree(struct builder *builder)
{
    const struct layout *layout = &builder->layout;
    bool rooted = call_has_root(builder->call->op);
    builder->paths = builder->plan->length > 1 ? 2 : 1;
    double lanes = (rooted ? 1.0 : 2.0) * builder->paths * layout->count;
    if (!builder_reserve(builder, lanes, lanes))
        return false;
    double depth = (rooted ? 1 : 2) * log2(layout->count);
    int32_t chunks =
        builder_chunks(builder, pipeline_chunks(builder->bytes, depth, builder->costs->tree_chunk_bytes), depth, lanes);
    for (int32_t which = 0; which < builder->paths; which++) {
        struct tree tree = {0};
        if (rooted)
            add_rooted(builder, &tree, which);
        for (int32_t place = 0; place < layout->count && !rooted; place++)
            tree_add(builder, &tree, layout->order[place], double_tree_parent(place, layout->count, which));
        struct span half = span_part(plan_buffer(builder->plan), which, builder->paths);
        tree_serve(builder, &tree, (struct chunking){.span = half, .count = chunks});
    }
    return true;
}

/* From the domain's last member to its first. */
static void add_chain(struct builder *builder, int32_t domain, struct tree *chain)
{
    const struct layout *layout = &builder->layout;
    for (int32_t place = layout->domain_start[domain + 1] - 1; place >= layout->domain_start[domain]; place--)
        tree_add(builder, chain, layout->order[place],
                 place > layout->domain_start[domain] ? chain->nodes.count + 1 : -1);
}

/* NCCL has a chain for each rail. One chain that carries it all loads the links alike, in far fewer messages. */
static bool build_rail_trees(struct builder *builder)
{
    const struct layout *layout = &builder->layout;
    struct rails rails = {.rails = (int32_t)fmax(1, fmin(layout_rails(layout), builder->bytes / (2 * TREE_BYTES_MIN))),
                          .trees = layout->domain_count > 1 && builder->bytes >= 2 * TREE_BYTES_MIN ? 2 : 1,
                          .inner = NEW_ARRAY(builder->scratch, struct tree, layout->domain_count)};
    if (!rails_add_trees(builder, &rails))
        return false;
    double depth = 2 * (layout->largest_domain + log2(layout->domain_count));
    double wanted = pipeline_chunks(builder->bytes / rails.rails, depth, builder->costs->tree_chunk_bytes);
    rails.chunks =
        builder_chunks(builder, wanted, depth, 2 * (layout->count + 2.0 * builder->paths * layout->domain_count));
    for (int32_t domain = 0; domain < layout->domain_count; domain++)
        add_chain(builder, domain, &rails.inner[domain]);
    rails_flow(builder, &rails);
    return true;
}

/* Each member sends and receives the buffer twice along a chain. */
static double bytes_per_s(const struct builder *builder, double rails)
{
    const struct layout *layout = &builder->layout;
    const struct library_costs *costs = builder->costs;
    double chain = layout->inner_bytes_per_s * protocol_efficiency(&costs->scale_up, builder->protocol) /
                   (2 + (layout->domain_count > 1) / rails);
    return tree_bytes_per_s(builder, rails, chain) *
           (costs->tree_efficiency * (layout->domain_count > 2 ? costs->tree_scaling : 1));
}

static bool build(struct builder *builder)
{
    if (!builder_follows_topology(builder) || call_has_root(builder->call->op))
        return build_double_tree(builder);
    bool built = build_rail_trees(builder);
    builder->max_bytes_per_s = bytes_per_s(builder, fmax(1, builder->paths / 2.0));
    return built;
}

/* Tenths of its bandwidth that a tree is expected to reach at 64 B, 128 B, ... 256 MiB. */
static const char tree_tenths[][23] = {
    [PROTOCOL_LL] = {10, 10, 10, 10, 9, 8, 7, 7, 7, 7, 6, 5, 4, 4, 5, 6, 7, 8, 9, 10, 10, 10, 10},
    [PROTOCOL_LL128] = {10, 10, 10, 10, 10, 9, 8, 8, 8, 7, 6, 6, 6, 6, 6, 6, 8, 9, 9, 9, 9, 10, 10},
    [PROTOCOL_SIMPLE] = {9, 9, 9, 9, 9, 9, 9, 8, 7, 6, 6, 5, 5, 5, 5, 6, 7, 8, 7, 7, 8, 9, 9},
};

static double nccl_estimate_s(const struct nccl_tuner *tuner)
{
    enum protocol protocol = tuner->protocol;
    if (tuner->op != CALL_ALL_REDUCE)
        return INFINITY;
    double latency_us = nccl_tree_latencies[protocol].base +
                        2 * (tuner->per_node - 1) * nccl_tree_latencies[protocol].hop +
                        2 * floor(log2(tuner->nodes)) * nccl_tree_latencies[protocol].network;
    double bus = 0.92 * (tuner->nodes > 2 ? tuner->builder->costs->tree_scaling : 1) * tuner->ring;
    if (protocol == PROTOCOL_LL)
        bus = fmin(bus / 3.8, tuner->ll_ceiling);
    else if (protocol == PROTOCOL_LL128)
        bus *= tuner->nodes == 1 ? 7.0 / 9 : 120.0 / 128;
    size_t doublings = (size_t)log2(fmax(1, tuner->bytes / 64));
    if (doublings < sizeof tree_tenths[0])
        bus *= tree_tenths[protocol][doublings] / 10.0;
    return latency_us * 1e-6 + 2 * tuner->bytes / bus;
}

static double rough_s(const struct builder *builder)
{
    const struct layout *layout = &builder->layout;
    if (call_has_root(builder->call->op))
        return 0;
    return rough_time_s(builder, layout->largest_domain - 1, ceil(log2(layout->domain_count)),
                        builder->bytes / bytes_per_s(builder, layout_rails(layout)));
}

const struct algorithm algorithm_tree = {
    .kind = {"tree", "Two binary trees, each with half of the buffer."},
    .ops = OP(ALL_REDUCE) | OPS_ROOTED,
    .chunked_ops = OP(ALL_REDUCE) | OPS_ROOTED,
    .pipelined = true,
    .build = build,
    .nccl_estimate_s = nccl_estimate_s,
    .rough_time_s = rough_s,
};
