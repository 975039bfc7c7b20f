#include "models/collective/patterns/patterns.h"

static bool build(struct builder *builder)
{
    const struct layout *layout = &builder->layout;
    return layout_is_switched(layout) || layout_is_switched_cliques(layout) || !layout_is_even(layout)
               ? build_rail_rings(builder)
               : build_by_axes(builder, true);
}

const struct algorithm algorithm_multi_ring = {
    .kind = {"multi-ring", "Rings on every link at once: each axis of a grid, or each rail."},
    .ops = OPS_SCATTER_GATHER | OPS_ROOTED,
    .chunked_ops = OPS_SCATTER_GATHER | OPS_ROOTED,
    .build = build,
};
