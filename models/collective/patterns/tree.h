/* Chunks that flow through a tree: reduced on the way up, and copied on the way down. Chains and stars are trees too.
 */
#pragma once

#include "models/collective/builder.h"

struct tree_node {
    int32_t endpoint;
    int32_t parent;    /* a node, or -1 at the root */
    int32_vec sources; /* lanes that must have brought chunk k before the node can send it */
    int32_t first_child, sibling, up_lane, down_lane; /* filled in by tree_flow */
};

struct tree {
    VEC(struct tree_node) nodes;
};

/* `count` chunks of a span. With several `ways`, each chunk is cut that many ways, and this is cut number `way`. */
struct chunking {
    struct span span;
    int32_t count, ways, way;
};

/* Returns the new node. Its parent may be added later. */
int32_t tree_add(struct builder *builder, struct tree *tree, int32_t endpoint, int32_t parent);

void tree_flow(struct builder *builder, struct tree *tree, struct chunking chunking, bool up, bool down);

/* tree_flow in the directions that the call's op needs. */
void tree_serve(struct builder *builder, struct tree *tree, struct chunking chunking);

/* Appends the lanes whose chunk k gives the node the result of the flow. */
void tree_result_lanes(struct builder *builder, const struct tree *tree, int32_t node, int32_vec *lanes);
/* Makes the last lane added follow those. */
void tree_follow_result(struct builder *builder, const struct tree *tree, int32_t node);

struct lane *chunked_lane(struct builder *builder, int32_t from, int32_t to, struct chunking chunking, bool reduces);

/* The parent of a node in one of two binary trees over `count` nodes, or -1. All but at most one of the nodes are a
 * leaf in one of the trees. */
int32_t double_tree_parent(int32_t node, int32_t count, int32_t which);
