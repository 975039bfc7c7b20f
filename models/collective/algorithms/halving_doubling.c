#include "models/collective/patterns/patterns.h"

static bool build(struct builder *builder)
{
    const struct layout *layout = &builder->layout;
    /* An all-reduce comes down to a power of two: each extra member hands its buffer to its neighbour. */
    bool both = phase_kind_of(builder->call->op) == PHASE_BOTH;
    struct layout cube = {.count = both ? 1 << (31 - __builtin_clz((unsigned)layout->count)) : layout->count,
                          .order = NEW_ARRAY(builder->scratch, int32_t, layout->count)};
    int32_t extras = layout->count - cube.count;
    for (int32_t place = 0; place < cube.count; place++)
        cube.order[place] = layout->order[place + MIN(place, extras)];
    /* Axes of two, nearest partners first so that the largest halves stay close; then a ring over what is left. */
    for (int32_t stride = 1; stride < cube.count; stride *= cube.axes[cube.axis_count++].size)
        cube.axes[cube.axis_count] =
            (struct axis){.size = cube.count / stride % 2 ? cube.count / stride : 2, .stride = stride};
    struct milestone *passed = NEW_ARRAY(builder->scratch, struct milestone, layout->count);
    for (int32_t i = 0; i < extras; i++) {
        builder_lane(builder, layout->order[2 * i + 1], cube.order[i], plan_buffer(builder->plan))->reduced = 1;
        passed[cube.order[i]].arrived = builder->plan->lanes.count;
    }
    if (!build_along(builder, &cube, passed))
        return false;
    for (int32_t i = 0; i < extras; i++) {
        builder_lane(builder, cube.order[i], layout->order[2 * i + 1], plan_buffer(builder->plan));
        builder_await(builder, passed[cube.order[i]]);
    }
    return true;
}

const struct algorithm algorithm_halving_doubling = {
    .kind = {"halving-doubling", "Pairs at distances 1, 2, 4 and so on swap halves."},
    .ops = OPS_SCATTER_GATHER,
    .build = build,
};
