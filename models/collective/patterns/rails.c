#include "models/collective/patterns/rails.h"

bool rails_add_trees(struct builder *builder, struct rails *rails)
{
    const struct layout *layout = &builder->layout;
    builder->paths = rails->rails * rails->trees;
    double on_rails = rails->inner ? 2.0 * layout->domain_count : layout->count;
    if (!builder_reserve(builder, 2 * (layout->count + builder->paths * on_rails),
                         2.0 * builder->paths * layout->count))
        return false;
    rails->outer = NEW_ARRAY(builder->scratch, struct tree, builder->paths);
    for (int32_t way = 0; way < builder->paths; way++) {
        for (int32_t domain = 0; domain < layout->domain_count; domain++)
            tree_add(builder, &rails->outer[way],
                     layout->order[layout_rail_place(layout, domain, way / rails->trees, rails->rails)],
                     double_tree_parent(domain, layout->domain_count, way % rails->trees));
    }
    return true;
}

/* Hands one tree's result at a node to a node of another, which needs no message if both are the same member. */
static void hand_over(struct builder *builder, const struct tree *tree, int32_t node, struct tree_node *taker,
                      struct chunking cut)
{
    int32_t giver = tree->nodes.items[node].endpoint;
    if (giver == taker->endpoint) {
        tree_result_lanes(builder, tree, node, &taker->sources);
        return;
    }
    VEC_PUSH(builder->scratch, &taker->sources, builder->plan->lanes.count);
    chunked_lane(builder, giver, taker->endpoint, cut, false);
    tree_follow_result(builder, tree, node);
}

void rails_flow(struct builder *builder, const struct rails *rails)
{
    struct plan *plan = builder->plan;
    int32_t domains = rails->inner ? builder->layout.domain_count : 0;
    /* Padded, so that the rails' cuts make up whole chunks. */
    int64_t grain = (int64_t)rails->chunks * builder->paths;
    plan->buffer_length = divide_up(plan->length, grain) * grain;
    const struct chunking whole = {.span = {0, plan->buffer_length}, .count = rails->chunks};
    struct chunking cut = {.span = whole.span, .count = whole.count, .ways = builder->paths};
    for (int32_t domain = 0; domain < domains; domain++) {
        struct tree *inner = &rails->inner[domain];
        tree_flow(builder, inner, whole, true, false);
        for (cut.way = 0; cut.way < cut.ways; cut.way++)
            hand_over(builder, inner, inner->nodes.count - 1, &rails->outer[cut.way].nodes.items[domain], cut);
    }
    for (cut.way = 0; cut.way < cut.ways; cut.way++)
        tree_flow(builder, &rails->outer[cut.way], cut, true, true);
    for (int32_t domain = 0; domain < domains; domain++) {
        struct tree *inner = &rails->inner[domain];
        for (cut.way = 0; cut.way < cut.ways; cut.way++)
            hand_over(builder, &rails->outer[cut.way], domain, &inner->nodes.items[inner->nodes.count - 1], cut);
        tree_flow(builder, inner, whole, false, true);
    }
}
