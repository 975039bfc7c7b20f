/* Reduction in switches. Each member sends its buffer up once and receives the result once. Between domains, one
 * member of each rail carries that rail's part through binary trees (NVLS-tree) or the network's switches (SHARP). */
#include "models/collective/patterns/patterns.h"

#include "models/collective/patterns/rails.h"

#define CHUNK_COSTS_IN_FLIGHT 8
#define NEGLIGIBLE_FILL 0.02

/* A library's chunks grow smoothly with the size, but a plan has a whole number: the price makes up the rest. */
static int32_t chunks_in_domain(struct builder *builder)
{
    int32_t members = builder->layout.count;
    double wanted = pipeline_chunks(builder->bytes / members, 1, builder->costs->switch_chunk_bytes);
    int32_t chunks = builder_chunks(builder, wanted, 1, 2.0 * members);
    if (!builder->chunks && builder->library->kind != LIBRARY_IDEAL)
        builder->delay_s = fmax(0, 1 / wanted - 1.0 / chunks) * builder->bytes /
                           (builder->layout.inner_bytes_per_s * builder->costs->scale_up.switch_efficiency);
    return chunks;
}

/* The network's buffers bound what is on its way, so beyond that the chunks stop growing, until the time to fill the
 * pipeline is too small a share to matter. */
static int32_t chunks_across_domains(struct builder *builder, bool sharp)
{
    const struct layout *layout = &builder->layout;
    double depth = 3 + 2 * (sharp ? 1 : log2(layout->domain_count));
    double bytes = builder->bytes / layout->largest_domain, chunk_bytes = builder->costs->switch_tree_chunk_bytes;
    double bounded = depth * fmin(bytes / (CHUNK_COSTS_IN_FLIGHT * chunk_bytes), 1 / NEGLIGIBLE_FILL);
    return builder_chunks(builder, fmax(pipeline_chunks(bytes, depth, chunk_bytes), bounded), depth,
                          2.0 * layout->count + 8.0 * layout_rails(layout) * layout->domain_count);
}

/* Links the nodes of one of that many trees, all members, to their switches in a tier, and those to theirs until one is
 * left. */
static bool add_switches(struct builder *builder, struct tree *tree, int32_t tier, int32_t trees)
{
    const struct layout *layout = &builder->layout;
    int32_vec *relays = &builder->plan->relays;
    double fan_in = 0;
    for (int32_t first = 0, end = tree->nodes.count; first == 0 || end - first > 1;
         first = end, end = tree->nodes.count) {
        fan_in = end - first;
        for (int32_t node = first; node < end; node++) {
            int32_t endpoint = tree->nodes.items[node].endpoint, parent = tree->nodes.count - 1;
            int32_t above = first == 0 ? fabric_chip_switch(layout->fabric, tier, layout->chips[endpoint])
                                       : fabric_parent_switch(layout->fabric, relays->items[endpoint - layout->count]);
            if (above < 0)
                return FAIL(builder->error, "%s needs a switch above all of the ranks, and tier %d has none",
                            builder->algorithm->kind.name, tier);
            while (parent >= end && relays->items[tree->nodes.items[parent].endpoint - layout->count] != above)
                parent--;
            if (parent < end) {
                parent = tree_add(builder, tree, layout->count + relays->count, -1);
                VEC_PUSH(builder->arena, relays, above);
            }
            tree->nodes.items[node].parent = parent;
        }
    }
    /* What the top switch sends down waits for all that comes up to it. */
    return builder_reserve(builder, 0, trees * fan_in * fan_in);
}

static bool add_domain_tree(struct builder *builder, int32_t domain, struct tree *tree)
{
    const struct layout *layout = &builder->layout;
    for (int32_t place = layout->domain_start[domain]; place < layout->domain_start[domain + 1]; place++)
        tree_add(builder, tree, layout->order[place], -1);
    return add_switches(builder, tree, layout->inner_tier, layout->domain_count);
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
    int32_t gate = builder_gate_after(builder, relay, NEED_ARRIVED, 0);
    for (int32_t i = 0; i < n; i++) {
        builder_lane(builder, relay, i, scatters ? span_part(whole, i, n) : whole);
        builder_need(builder, NEED_ARRIVED, gate, 0);
    }
}

static bool tier_reduces(const struct layout *layout, int32_t tier)
{
    return tier >= 0 && layout->fabric->tiers.items[tier].spec.reduces;
}

static bool expect_reducing(struct builder *builder, int32_t tier)
{
    if (tier_reduces(&builder->layout, tier))
        return true;
    return FAIL(builder->error,
                "%s needs switches that reduce, and tier %d has none; if it is a tier of switches, give it "
                "`reduces: true`",
                builder->algorithm->kind.name, tier);
}

bool reduce_in_one_domain(struct builder *builder)
{
    struct tree tree = {0};
    if (!expect_reducing(builder, builder->layout.inner_tier) || !add_domain_tree(builder, 0, &tree))
        return false;
    if (call_has_root(builder->call->op))
        move_root(&tree, layout_place(&builder->layout, builder->call->root));
    if (phase_kind_of(builder->call->op) == PHASE_BOTH)
        tree_serve(builder, &tree,
                   (struct chunking){.span = {0, builder->plan->length}, .count = chunks_in_domain(builder)});
    else if (builder->plan->relays.count == 1)
        scatter_or_gather(builder, builder->plan->member_count);
    else
        return FAIL(builder->error, "%s serves %s only under a single switch", builder->algorithm->kind.name,
                    call_op_names[builder->call->op]);
    builder->delay_s += (builder->layout.count - 1) * builder->costs->scale_up.switch_peer_s;
    return true;
}

/* With no switch to reduce in, the members of a domain send straight to the rail's. */
static void add_members(struct builder *builder, struct tree *tree)
{
    const struct layout *layout = &builder->layout;
    for (int32_t domain = 0; domain < layout->domain_count; domain++)
        for (int32_t place = layout->domain_start[domain]; place < layout->domain_start[domain + 1]; place++)
            if (layout->order[place] != tree->nodes.items[domain].endpoint)
                tree_add(builder, tree, layout->order[place], domain);
}

bool reduce_across_domains(struct builder *builder, bool sharp)
{
    const struct layout *layout = &builder->layout;
    if (phase_kind_of(builder->call->op) != PHASE_BOTH || call_has_root(builder->call->op))
        return FAIL(builder->error, "%s serves %s only within one scale-up domain, and these ranks lie in %d",
                    algorithms[builder->call->algorithm]->name, call_op_names[builder->call->op], layout->domain_count);
    if ((sharp || layout->inner_tier >= 0) &&
        !expect_reducing(builder, sharp ? layout->outer_tier : layout->inner_tier))
        return false;
    struct rails rails = {
        .rails = layout_rails(layout), .trees = sharp ? 1 : 2, .chunks = chunks_across_domains(builder, sharp)};
    if (sharp ? domains_can_reduce(layout) : tier_reduces(layout, layout->inner_tier))
        rails.inner = NEW_ARRAY(builder->scratch, struct tree, layout->domain_count);
    if (!rails_add_trees(builder, &rails))
        return false;
    for (int32_t domain = 0; domain < layout->domain_count && rails.inner; domain++)
        if (!add_domain_tree(builder, domain, &rails.inner[domain]))
            return false;
    for (struct tree *tree = rails.outer; tree < rails.outer + builder->paths; tree++) {
        if (sharp && !add_switches(builder, tree, layout->outer_tier, builder->paths))
            return false;
        if (!rails.inner)
            add_members(builder, tree);
    }
    rails_flow(builder, &rails);
    return true;
}

static int32_t top_switch(const struct layout *layout, int32_t tier, int32_t place)
{
    int32_t top = fabric_chip_switch(layout->fabric, tier, layout->chips[layout->order[place]]);
    for (int32_t above = top; above >= 0; above = fabric_parent_switch(layout->fabric, top))
        top = above;
    return top;
}

static bool share_switch(const struct layout *layout, int32_t tier, int32_t place, int32_t other)
{
    return top_switch(layout, tier, place) >= 0 && top_switch(layout, tier, place) == top_switch(layout, tier, other);
}

bool domains_can_reduce(const struct layout *layout)
{
    bool can =
        tier_reduces(layout, layout->inner_tier) && (double)layout->largest_domain * layout->count <= PLAN_NEEDS_MAX;
    for (int32_t domain = 0; domain < layout->domain_count; domain++)
        for (int32_t place = layout->domain_start[domain]; can && place < layout->domain_start[domain + 1]; place++)
            can = share_switch(layout, layout->inner_tier, layout->domain_start[domain], place);
    return can;
}

bool rails_can_reduce(const struct layout *layout)
{
    bool can = tier_reduces(layout, layout->outer_tier);
    for (int32_t rail = 0, rails = layout_rails(layout); rail < rails; rail++)
        for (int32_t domain = 0; can && domain < layout->domain_count; domain++)
            can = share_switch(layout, layout->outer_tier, layout_rail_place(layout, 0, rail, rails),
                               layout_rail_place(layout, domain, rail, rails));
    return can;
}
