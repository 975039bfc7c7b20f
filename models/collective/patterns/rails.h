/* An all-reduce in three pipelined stages: up a tree in each domain, between the domains with each rail taking a cut
 * of every chunk, and down again. NCCL's tree, NVLS-tree and SHARP differ only in the trees. */
#pragma once

#include "models/collective/patterns/tree.h"

struct rails {
    int32_t rails, trees; /* for each rail */
    int32_t chunks;
    struct tree *inner; /* by domain, with the root last; null if the outer trees reach every member themselves */
    struct tree *outer; /* by rail and tree; the first nodes are that rail's member in each domain */
};

/* Makes `outer` binary trees, unless the plan would be too large. */
bool rails_add_trees(struct builder *builder, struct rails *rails);

void rails_flow(struct builder *builder, const struct rails *rails);
