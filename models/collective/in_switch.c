/* Reduction in switches. Each member sends its buffer up once and receives the result once. Between domains, one
 * member of each rail carries that rail's part through binary trees (NVLS-tree) or the network's switches (SHARP). */
#include "base/map.h"
#include "models/collective/algorithms.h"
#include "models/collective/rails.h"

#include <math.h>

#define CHUNK_COSTS_IN_FLIGHT 8
#define NEGLIGIBLE_FILL 0.02

struct switching {
    struct builder *builder;
    struct map endpoints; /* by fabric node */
    double needs;         /* so far */
};

/* A library's chunks grow smoothly with the size, but a plan has a whole number: the price makes up the rest. */
static int32_t chunks_in_domain(struct builder *builder)
{
    int32_t members = builder->layout.count;
    double wanted = pipeline_chunks(builder->bytes / members, 1, builder->costs->switch_chunk_bytes);
    int32_t chunks = builder_chunks(builder, wanted, 1, 2.0 * members);
    if (!builder->chunks && builder->library->kind != LIBRARY_IDEAL)
        builder->fill_chunks = fmax(0, 1 / wanted - 1.0 / chunks);
    return chunks;
}

/* The network's buffers bound what is on its way, so beyond that the chunks stop growing, until the time to fill the
 * pipeline is too small a share to matter. */
static int32_t chunks_across_domains(struct builder *builder)
{
    const struct layout *layout = &builder->layout;
    double depth = 3 + 2 * (builder->algorithm == ALGORITHM_SHARP ? 1 : log2(layout->domain_count));
    double bytes = builder->bytes / layout->largest_domain, chunk_bytes = builder->costs->switch_tree_chunk_bytes;
    double bounded = depth * fmin(bytes / (CHUNK_COSTS_IN_FLIGHT * chunk_bytes), 1 / NEGLIGIBLE_FILL);
    return builder_chunks(builder, fmax(pipeline_chunks(bytes, depth, chunk_bytes), bounded), depth,
                          2.0 * layout->count + 8.0 * layout_rails(layout) * layout->domain_count);
}

static int32_t relay_endpoint(struct switching *switching, int32_t node)
{
    struct builder *builder = switching->builder;
    int32_t **endpoint = (int32_t **)map_slot(builder->scratch, &switching->endpoints, (uint64_t)node);
    if (!*endpoint) {
        *endpoint = NEW(builder->scratch, int32_t);
        **endpoint = builder->plan->member_count + builder->plan->relays.count;
        VEC_PUSH(builder->arena, &builder->plan->relays, node);
    }
    return **endpoint;
}

/* Hangs the tree's nodes, all members, on their switches in a tier, and those on theirs until one is left. */
static bool grow_switches(struct switching *switching, struct tree *tree, int32_t tier)
{
    struct builder *builder = switching->builder;
    const struct layout *layout = &builder->layout;
    for (int32_t first = 0, end = tree->nodes.count; first == 0 || end - first > 1;
         first = end, end = tree->nodes.count)
        for (int32_t node = first; node < end; node++) {
            int32_t endpoint = tree->nodes.items[node].endpoint, parent = tree->nodes.count - 1;
            int32_t above = first == 0 ? fabric_chip_switch(layout->fabric, tier, layout->chips[endpoint])
                                       : fabric_parent_switch(layout->fabric,
                                                              builder->plan->relays.items[endpoint - layout->count]);
            if (above < 0)
                return FAIL(builder->error, "%s needs a switch above all of the ranks, and tier %d has none",
                            algorithm_names[builder->algorithm], tier);
            int32_t relay = relay_endpoint(switching, above);
            while (parent >= end && tree->nodes.items[parent].endpoint != relay)
                parent--;
            parent = parent >= end ? parent : tree_add(builder, tree, relay, -1);
            tree->nodes.items[node].parent = parent;
        }
    return true;
}

/* What each switch sends down waits for all that comes up to it. */
static bool reserve_switches(struct switching *switching, const struct tree *tree)
{
    double fan_in = 0;
    VEC_EACH(node, &tree->nodes)
        fan_in += node->parent == tree->nodes.count - 1;
    switching->needs += fan_in * fan_in;
    return builder_reserve(switching->builder, 0, switching->needs);
}

static bool plant_domain(struct switching *switching, int32_t domain, int32_t tier, struct tree *tree)
{
    const struct layout *layout = &switching->builder->layout;
    for (int32_t place = layout->domain_start[domain]; place < layout->domain_start[domain + 1]; place++)
        tree_add(switching->builder, tree, layout->order[place], -1);
    return grow_switches(switching, tree, tier) && reserve_switches(switching, tree);
}

static void move_root(struct tree *tree, int32_t node)
{
    for (int32_t below = -1; node >= 0;) {
        int32_t above = tree->nodes.items[node].parent;
        tree->nodes.items[node].parent = below;
        below = node;
        node = above;
    }
}

/* A reduce-scatter sends whole buffers up and pieces down; an all-gather does the reverse. */
static void scatter_or_gather(struct builder *builder, int32_t relay)
{
    int32_t n = builder->plan->member_count;
    bool scatters = builder->call->op == CALL_REDUCE_SCATTER;
    struct span whole = {0, builder->plan->length};
    for (int32_t i = 0; i < n; i++) {
        builder_lane(builder, i, relay, scatters ? whole : span_part(whole, i, n))->reduced = scatters;
        builder_share(builder, i, span_part(whole, i, n));
    }
    int32_t gate = builder_gate(builder, relay);
    for (int32_t i = 0; i < n; i++)
        builder_need(builder, NEED_ARRIVED, i, 0);
    for (int32_t i = 0; i < n; i++) {
        builder_lane(builder, relay, i, scatters ? span_part(whole, i, n) : whole);
        builder_need(builder, NEED_ARRIVED, gate, 0);
    }
}

static bool serve_one_domain(struct switching *switching)
{
    struct builder *builder = switching->builder;
    struct tree tree = {0};
    if (!plant_domain(switching, 0, builder->layout.inner_tier, &tree))
        return false;
    if (call_has_root(builder->call->op))
        move_root(&tree, layout_place(&builder->layout, builder->call->root));
    if (phase_kind_of(builder->call->op) == PHASE_BOTH)
        tree_serve(builder, &tree,
                   (struct chunking){.span = {0, builder->plan->length}, .count = chunks_in_domain(builder)});
    else if (builder->plan->relays.count == 1)
        scatter_or_gather(builder, builder->plan->member_count);
    else
        return FAIL(builder->error, "%s serves %s only under a single switch", algorithm_names[builder->algorithm],
                    call_op_names[builder->call->op]);
    return true;
}

/* With no switch to reduce in, the members of a domain send straight to the rail's. */
static void hang_members(struct builder *builder, struct tree *tree)
{
    const struct layout *layout = &builder->layout;
    for (int32_t domain = 0; domain < layout->domain_count; domain++)
        for (int32_t place = layout->domain_start[domain]; place < layout->domain_start[domain + 1]; place++)
            if (layout->order[place] != tree->nodes.items[domain].endpoint)
                tree_add(builder, tree, layout->order[place], domain);
}

static bool serve_domains(struct switching *switching)
{
    struct builder *builder = switching->builder;
    const struct layout *layout = &builder->layout;
    bool sharp = builder->algorithm == ALGORITHM_SHARP;
    struct rails rails = {
        .rails = layout_rails(layout), .trees = sharp ? 1 : 2, .chunks = chunks_across_domains(builder)};
    if (sharp ? domains_can_reduce(layout) : layout_tier_reduces(layout, layout->inner_tier))
        rails.inner = NEW_ARRAY(builder->scratch, struct tree, layout->domain_count);
    if (!rails_plant(builder, &rails))
        return false;
    for (int32_t domain = 0; domain < layout->domain_count && rails.inner; domain++)
        if (!plant_domain(switching, domain, layout->inner_tier, &rails.inner[domain]))
            return false;
    for (struct tree *tree = rails.outer; tree < rails.outer + builder->paths; tree++) {
        if (sharp && !(grow_switches(switching, tree, layout->outer_tier) && reserve_switches(switching, tree)))
            return false;
        if (!rails.inner)
            hang_members(builder, tree);
    }
    rails_flow(builder, &rails);
    return true;
}

bool domains_can_reduce(const struct layout *layout)
{
    if (!layout_tier_reduces(layout, layout->inner_tier) ||
        (double)layout->largest_domain * layout->count > PLAN_NEEDS_MAX)
        return false;
    for (int32_t domain = 0; domain < layout->domain_count; domain++) {
        int32_t top = layout_top_switch(layout, layout->inner_tier, layout->domain_start[domain]);
        for (int32_t place = layout->domain_start[domain]; place < layout->domain_start[domain + 1]; place++)
            if (top < 0 || layout_top_switch(layout, layout->inner_tier, place) != top)
                return false;
    }
    return true;
}

bool rails_can_reduce(const struct layout *layout)
{
    if (!layout_tier_reduces(layout, layout->outer_tier))
        return false;
    for (int32_t rail = 0, rails = layout_rails(layout); rail < rails; rail++) {
        int32_t top = layout_top_switch(layout, layout->outer_tier, layout_rail_place(layout, 0, rail, rails));
        for (int32_t domain = 0; domain < layout->domain_count; domain++)
            if (top < 0 ||
                layout_top_switch(layout, layout->outer_tier, layout_rail_place(layout, domain, rail, rails)) != top)
                return false;
    }
    return true;
}

static bool expect_reducing(struct builder *builder, int32_t tier)
{
    if (layout_tier_reduces(&builder->layout, tier))
        return true;
    return FAIL(builder->error,
                "%s needs switches that reduce, and tier %d has none; if it is a tier of switches, give it "
                "`reduces: true`",
                algorithm_names[builder->algorithm], tier);
}

bool build_in_switches(struct builder *builder)
{
    const struct layout *layout = &builder->layout;
    struct switching switching = {.builder = builder};
    if (layout->domain_count == 1) {
        builder->algorithm = builder->algorithm == ALGORITHM_NVLS_TREE ? ALGORITHM_NVLS : builder->algorithm;
        return expect_reducing(builder, layout->inner_tier) && serve_one_domain(&switching);
    }
    if (builder->call->op != CALL_ALL_REDUCE && builder->call->op != CALL_BARRIER)
        return FAIL(builder->error, "%s serves %s only within one scale-up domain, and these ranks lie in %d",
                    algorithm_names[builder->algorithm], call_op_names[builder->call->op], layout->domain_count);
    if (builder->algorithm == ALGORITHM_NVLS)
        builder->algorithm = rails_can_reduce(layout) ? ALGORITHM_SHARP : ALGORITHM_NVLS_TREE;
    bool sharp = builder->algorithm == ALGORITHM_SHARP;
    if (sharp ? !expect_reducing(builder, layout->outer_tier)
              : layout->inner_tier >= 0 && !expect_reducing(builder, layout->inner_tier))
        return false;
    return serve_domains(&switching);
}
