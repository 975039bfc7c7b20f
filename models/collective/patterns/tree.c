/* Turns a tree into lanes. */
#include "models/collective/patterns/tree.h"

int32_t tree_add(struct builder *builder, struct tree *tree, int32_t endpoint, int32_t parent)
{
    VEC_PUSH(
        builder->scratch, &tree->nodes,
        (struct tree_node){
            .endpoint = endpoint, .parent = parent, .first_child = -1, .sibling = -1, .up_lane = -1, .down_lane = -1});
    return tree->nodes.count - 1;
}

struct lane *chunked_lane(struct builder *builder, int32_t from, int32_t to, struct chunking chunking, bool reduces)
{
    struct lane *lane = builder_lane(builder, from, to, chunking.span);
    lane->count = chunking.count;
    lane->piece_step = MAX(chunking.ways, 1);
    lane->pieces = chunking.count * lane->piece_step;
    lane->first_piece = chunking.way;
    lane->reduced = reduces ? chunking.count : 0;
    return lane;
}

static void feeding_lanes(struct builder *builder, const struct tree *tree, const struct tree_node *node,
                          int32_vec *lanes)
{
    VEC_EXTEND(builder->scratch, lanes, &node->sources);
    for (int32_t child = node->first_child; child >= 0; child = tree->nodes.items[child].sibling)
        VEC_PUSH(builder->scratch, lanes, tree->nodes.items[child].up_lane);
}

void tree_result_lanes(struct builder *builder, const struct tree *tree, int32_t node, int32_vec *lanes)
{
    const struct tree_node *holder = &tree->nodes.items[node];
    if (holder->parent >= 0)
        VEC_PUSH(builder->scratch, lanes, holder->down_lane);
    else
        feeding_lanes(builder, tree, holder, lanes);
}

/* Empties the list too. */
static void follow(struct builder *builder, int32_vec *lanes)
{
    VEC_EACH(lane, lanes)
        builder_need(builder, NEED_FOLLOW, *lane, 1);
    lanes->count = 0;
}

void tree_follow_result(struct builder *builder, const struct tree *tree, int32_t node)
{
    tree_result_lanes(builder, tree, node, &builder->awaited);
    follow(builder, &builder->awaited);
}

void tree_flow(struct builder *builder, struct tree *tree, struct chunking chunking, bool up, bool down)
{
    struct tree_node *nodes = tree->nodes.items;
    int32_t next_lane = builder->plan->lanes.count;
    for (int32_t i = 0; i < tree->nodes.count; i++) {
        if (nodes[i].parent < 0)
            continue;
        nodes[i].up_lane = up ? next_lane++ : -1;
        nodes[i].down_lane = down ? next_lane++ : -1;
        if (up) {
            nodes[i].sibling = nodes[nodes[i].parent].first_child;
            nodes[nodes[i].parent].first_child = i;
        }
    }
    VEC_EACH(node, &tree->nodes) {
        if (node->up_lane >= 0) {
            chunked_lane(builder, node->endpoint, nodes[node->parent].endpoint, chunking, true);
            feeding_lanes(builder, tree, node, &builder->awaited);
            /* A source overwrites the parent's chunk, so it must land before anything is reduced into that. */
            VEC_EXTEND(builder->scratch, &builder->awaited, &nodes[node->parent].sources);
            follow(builder, &builder->awaited);
        }
        if (node->down_lane >= 0) {
            chunked_lane(builder, nodes[node->parent].endpoint, node->endpoint, chunking, false);
            tree_follow_result(builder, tree, node->parent);
        }
    }
}

void tree_serve(struct builder *builder, struct tree *tree, struct chunking chunking)
{
    tree_flow(builder, tree, chunking, builder->call->op != CALL_BROADCAST, builder->call->op != CALL_REDUCE);
}

/* Node 0 is the root, with one child. A node's height is the number of zeroes that end it, so odd nodes are leaves. */
static int32_t binary_parent(int32_t node, int32_t count)
{
    if (node == 0)
        return -1;
    int32_t bit = node & -node, parent = (node ^ bit) | bit << 1;
    return parent < count ? parent : node ^ bit;
}

int32_t double_tree_parent(int32_t node, int32_t count, int32_t which)
{
    if (which == 0)
        return binary_parent(node, count);
    /* Mirroring an even count, or shifting an odd one, swaps the odd nodes with the even. */
    bool mirrored = count % 2 == 0;
    int32_t parent = binary_parent(mirrored ? count - 1 - node : (node + count - 1) % count, count);
    return parent < 0 ? -1 : mirrored ? count - 1 - parent : (parent + 1) % count;
}
