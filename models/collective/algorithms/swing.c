/* Swing (De Sensi et al., NSDI 2024): halving-doubling for tori. A rank's peers lie alternately to its left and right,
 * 1, 1, 3, 5, 11... hops away rather than 1, 2, 4, 8..., so fewer messages share a link. Steps take the dimensions in
 * turn, and parts of the buffer start on every dimension and in both directions, one for each port of a chip. */
#include "models/collective/algorithms/algorithm.h"

struct step {
    const struct axis *axis;
    int32_t shift; /* from an even coordinate to its peer; an odd one goes the other way */
};

static int32_t peer_of(struct step step, int32_t place)
{
    int32_t size = step.axis->size, at = axis_index(step.axis, place);
    return place + ((at + size + (at % 2 ? -step.shift : step.shift)) % size - at) * step.axis->stride;
}

static int32_t list_steps(const struct layout *layout, int32_t port, struct step *steps)
{
    int32_t count = 0;
    for (int32_t reach = 1, shift = port % 2 ? -1 : 1, first = shift; reach < layout->count; reach *= 2) {
        for (int32_t turn = 0; turn < layout->axis_count; turn++) {
            const struct axis *axis = &layout->axes[(port / 2 + turn) % layout->axis_count];
            if (reach < axis->size)
                steps[count++] = (struct step){axis, shift};
        }
        shift = first - 2 * shift;
    }
    return count;
}

/* By step and place: the half that it keeps. Ranks that will meet in later steps must keep the same one. */
static bool *choose_halves(struct builder *builder, const struct step *steps, int32_t count)
{
    int32_t n = builder->layout.count, *lowest = NEW_ARRAY(builder->scratch, int32_t, n);
    for (int32_t place = 0; place < n; place++)
        lowest[place] = place; /* of those that it meets from this step on */
    bool *upper = NEW_ARRAY(builder->scratch, bool, (int64_t)count *n);
    for (int32_t s = count - 1; s >= 0; s--)
        for (int32_t place = 0; place < n; place++) {
            int32_t peer = peer_of(steps[s], place);
            if (lowest[place] > lowest[peer]) {
                upper[s * n + place] = true;
                lowest[place] = lowest[peer];
            }
        }
    return upper;
}

/* A reduce-scatter by halves, and then the same steps backward as an all-gather. */
static void add_port(struct builder *builder, int32_t port, struct span part)
{
    const struct layout *layout = &builder->layout;
    struct step steps[AXES_MAX];
    int32_t n = layout->count, count = list_steps(layout, port, steps), first = builder->plan->lanes.count;
    const bool *upper = choose_halves(builder, steps, count);
    for (int32_t round = 0, last = 0; round < 2 * count; round++) {
        bool scatters = round < count;
        int32_t s = scatters ? round : 2 * count - 1 - round;
        for (int32_t place = 0; place < n; place++) {
            int32_t peer = peer_of(steps[s], place), owner = scatters ? peer : place;
            struct span span = part;
            for (int32_t earlier = 0; earlier <= s; earlier++)
                span = span_part(span, upper[earlier * n + owner], 2);
            builder_lane(builder, layout->order[place], layout->order[peer], span)->reduced = scatters;
            if (round > 0) {
                builder_need(builder, NEED_LEFT, first + (round - 1) * n + place, 0);
                builder_need(builder, NEED_ARRIVED, first + (round - 1) * n + peer_of(steps[last], place), 0);
            }
        }
        last = s;
    }
}

static bool build(struct builder *builder)
{
    int32_t n = builder->layout.count, ports = 2 * builder->layout.axis_count;
    if (n & (n - 1))
        return build_as(builder, &algorithm_multi_ring);
    double lanes = 2 * log2(n) * n * ports;
    if (!builder_reserve(builder, lanes, 2 * lanes))
        return false;
    for (int32_t port = 0; port < ports; port++)
        add_port(builder, port, builder_part(builder, port, ports));
    return true;
}

const struct algorithm algorithm_swing = {
    .kind = {"swing", "Halving-doubling for tori, whose peers swing from side to side."},
    .ops = OP(ALL_REDUCE),
    .build = build,
};
