/* Reduce-scatter along one axis after another, and all-gather back. */
#include "models/collective/patterns/patterns.h"

#include "models/collective/patterns/tree.h"

#include <stdlib.h>
#include <string.h>

/* The largest colour has this many shares of the buffer, where they differ. */
enum { SHARE_STEPS = 32 };

/* One part of the buffer takes the axes in its own order and direction. */
struct colour {
    struct axis axes[AXES_MAX];
    bool backward;
    int32_t hub; /* a rooted call on a full mesh passes through the member this far from the root; or 0 */
    int32_t first_share, shares;        /* of the buffer */
    struct milestone *queues[AXES_MAX]; /* by member, for each of its axes; null where nothing queues */
};

struct grid {
    const int32_t *order; /* members, by place */
    int32_t count, axis_count;
    int32_t root; /* its place */
    struct colour *colours;
    int32_t colour_count, chunks, shares;
    int32_t turned; /* colours take turns on this many first axes, because their steps there differ in length */
    struct milestone *passed; /* [(colour * chunks + chunk) * members + member] */
};

/* What a place owns of a span once it has been scattered along the first axes. */
static struct span owned_span(const struct colour *colour, int32_t axis_count, int32_t place, struct span span)
{
    for (int32_t a = 0; a < axis_count; a++)
        span = span_part(span, axis_index(&colour->axes[a], place), colour->axes[a].size);
    return span;
}

/* One chunk of a colour's part of the buffer. */
static struct span chunk_span(const struct builder *builder, const struct grid *grid, const struct colour *colour,
                              int32_t chunk)
{
    int32_t first = colour->first_share * grid->chunks + chunk * colour->shares, parts = grid->shares * grid->chunks;
    struct span from = builder_part(builder, first, parts),
                to = builder_part(builder, first + colour->shares - 1, parts);
    return (struct span){from.offset, to.offset + to.length - from.offset};
}

/* The head of a subgroup hands each of the others a piece of a broadcast, or collects theirs for a reduction. */
static void serve_subgroup(struct builder *builder, const struct phase *phase, int32_t head)
{
    bool collects = phase->kind == PHASE_GATHER;
    int32_t first = builder->plan->lanes.count;
    for (int32_t i = 0; i < phase->count; i++) {
        int32_t member = phase->members[(int64_t)i * phase->stride], from = collects ? member : head;
        if (member == head)
            continue;
        builder_lane(builder, from, collects ? head : member, span_part(phase->span, i, phase->count));
        builder_await(builder, phase->after[from]);
        builder_await(builder, phase->queue[member]);
        phase->queue[member] = (struct milestone){.left = builder->plan->lanes.count};
        if (!collects)
            phase->passed[member] = (struct milestone){.arrived = builder->plan->lanes.count};
    }
    int32_t gate = builder_gate_after(builder, head, collects ? NEED_ARRIVED : NEED_LEFT, first);
    builder_await(builder, phase->after[head]);
    phase->passed[head] = (struct milestone){.arrived = gate + 1};
}

/* The member of the subgroup at a place that is in line with the root, on this axis and every later one; or null. */
static const int32_t *subgroup_head(const struct grid *grid, const struct colour *colour, int32_t level, int32_t place)
{
    for (int32_t a = level + 1; a < grid->axis_count; a++)
        if (axis_index(&colour->axes[a], place) != axis_index(&colour->axes[a], grid->root))
            return NULL;
    return &grid->order[place + axis_index(&colour->axes[level], grid->root) * colour->axes[level].stride];
}

/* Every subgroup along the colour's axis runs the phase on what it owns of the phase's span. A broadcast's scatter and
 * a reduction's gather involve only the subgroups that have a head. */
static void sweep_axis(struct builder *builder, const struct grid *grid, const struct colour *colour, int32_t level,
                       struct phase phase)
{
    const struct axis *axis = &colour->axes[level];
    struct span whole = phase.span;
    bool broadcasts = builder->call->op == CALL_BROADCAST;
    bool by_heads = builder->in_pieces && broadcasts == (phase.kind == PHASE_SCATTER);
    phase.count = axis->size;
    phase.stride = axis->stride;
    for (int32_t block = 0; block < grid->count; block += axis->size * axis->stride)
        for (int32_t place = block; place < block + axis->stride; place++) {
            const int32_t *head = builder->in_pieces ? subgroup_head(grid, colour, level, place) : NULL;
            if (by_heads && !head)
                continue;
            phase.members = &grid->order[place];
            phase.span = owned_span(colour, level, place, whole);
            phase.holder = broadcasts ? head : NULL;
            if (by_heads)
                serve_subgroup(builder, &phase, *head);
            else if (axis->shape == AXIS_FULL && axis->size > 2)
                phase_direct(builder, &phase);
            else
                phase_ring(builder, &phase, colour->backward);
        }
}

/* A broadcast as a scatter and an all-gather, or a reduction as a reduce-scatter and a gather. */
static void add_rooted_colour(struct builder *builder, const struct grid *grid, int32_t index)
{
    const struct colour *colour = &grid->colours[index];
    int64_t members = builder->plan->member_count;
    struct milestone *passed = &grid->passed[members * index * grid->chunks];
    for (int32_t step = 0; step < 2 * grid->axis_count; step++) {
        bool outward = step < grid->axis_count;
        struct phase phase = {.kind = outward ? PHASE_SCATTER : PHASE_GATHER,
                              .queue = NEW_ARRAY(builder->scratch, struct milestone, members)};
        for (int32_t chunk = 0; chunk < grid->chunks; chunk++) {
            phase.span = chunk_span(builder, grid, colour, chunk);
            phase.after = phase.passed = &passed[chunk * members];
            sweep_axis(builder, grid, colour, outward ? step : 2 * grid->axis_count - 1 - step, phase);
        }
    }
}

/* The queue of the first colour that goes the same way along the same axis, if they take turns; or a new one. Chunks
 * take no turns, which would hold them back from the next tier. */
static struct milestone *find_queue(struct builder *builder, const struct grid *grid, const struct colour *colour,
                                    int32_t level)
{
    for (const struct colour *other = grid->colours; other < colour && grid->chunks == 1; other++)
        for (int32_t a = 0; a < grid->turned; a++)
            if (other->backward == colour->backward && other->axes[a].stride == colour->axes[level].stride)
                return other->queues[a];
    return grid->chunks > 1 || level < grid->turned
               ? NEW_ARRAY(builder->scratch, struct milestone, builder->plan->member_count)
               : NULL;
}

/* Each axis serves one chunk at a time, in the order in which they are added here. */
static void add_colours(struct builder *builder, const struct grid *grid)
{
    enum phase_kind kind = phase_kind_of(builder->call->op);
    int32_t last = grid->axis_count - 1;
    struct colour *end = grid->colours + grid->colour_count;
    for (struct colour *colour = grid->colours; colour < end; colour++)
        for (int32_t level = 0; level <= last; level++)
            colour->queues[level] = find_queue(builder, grid, colour, level);
    for (int32_t step = kind == PHASE_GATHER ? last : 0; step <= (kind == PHASE_SCATTER ? last : 2 * last); step++) {
        int32_t level = last - abs(last - step);
        struct milestone *passed = grid->passed;
        for (const struct colour *colour = grid->colours; colour < end; colour++)
            for (int32_t chunk = 0; chunk < grid->chunks; chunk++, passed += builder->plan->member_count)
                sweep_axis(builder, grid, colour, level,
                           (struct phase){.kind = step < last   ? PHASE_SCATTER
                                                  : step > last ? PHASE_GATHER
                                                                : kind,
                                          .span = chunk_span(builder, grid, colour, chunk),
                                          .after = passed,
                                          .passed = passed,
                                          .queue = colour->queues[level]});
    }
    for (const struct colour *colour = grid->colours; colour < end; colour++)
        for (int32_t chunk = 0; chunk < grid->chunks; chunk++)
            for (int32_t place = 0; place < grid->count; place++)
                builder_share(builder, grid->order[place],
                              owned_span(colour, grid->axis_count, place, chunk_span(builder, grid, colour, chunk)));
}

static bool reserve_grid(struct builder *builder, struct grid *grid)
{
    double lanes = 0, flows = (double)grid->colour_count * grid->chunks;
    for (int32_t a = 0; a < grid->axis_count; a++)
        lanes += grid->colours[0].axes[a].shape == AXIS_FULL ? grid->colours[0].axes[a].size : 1;
    lanes *= flows * grid->count * (phase_kind_of(builder->call->op) == PHASE_BOTH ? 2 : 1);
    if (!builder_reserve(builder, lanes, 4 * lanes))
        return false;
    grid->passed = NEW_ARRAY(builder->scratch, struct milestone, flows * builder->plan->member_count);
    return true;
}

/* The next place on the way to the root. Data from the root crosses the colour's last axis first. */
static int32_t parent_place(const struct colour *colour, int32_t axis_count, int32_t place, int32_t root)
{
    for (int32_t a = 0; a < axis_count; a++) {
        const struct axis *axis = &colour->axes[a];
        int32_t at = axis_index(axis, place), goal = axis_index(axis, root), next;
        if (at == goal)
            continue;
        if (axis->shape == AXIS_FULL)
            next = (goal + colour->hub) % axis->size == at ? goal : (goal + colour->hub) % axis->size;
        else if (axis->shape == AXIS_LINE)
            next = at < goal ? at + 1 : at - 1;
        else
            next = (at + (colour->backward ? 1 : axis->size - 1)) % axis->size;
        return place + (next - at) * axis->stride;
    }
    return -1;
}

static bool add_spanning_trees(struct builder *builder, const struct grid *grid)
{
    double lanes = (double)grid->colour_count * grid->count, depth = -1;
    if (!builder_reserve(builder, lanes, lanes))
        return false;
    for (int32_t a = 0; a < grid->axis_count; a++)
        depth += grid->colours[0].axes[a].shape == AXIS_FULL ? 1 + (grid->colours[0].hub > 0)
                                                             : grid->colours[0].axes[a].size - 1;
    double wanted = pipeline_chunks(builder->bytes / grid->colour_count, depth, builder->costs->chain_chunk_bytes);
    int32_t chunks = builder_chunks(builder, wanted, depth, lanes);
    for (int32_t c = 0; c < grid->colour_count; c++) {
        struct tree tree = {0};
        for (int32_t place = 0; place < grid->count; place++)
            tree_add(builder, &tree, grid->order[place],
                     parent_place(&grid->colours[c], grid->axis_count, place, grid->root));
        struct span span = span_part(plan_buffer(builder->plan), c, grid->colour_count);
        tree_serve(builder, &tree, (struct chunking){.span = span, .count = chunks});
    }
    return true;
}

/* Turns the axes of each tier among themselves, so that the tiers keep their order; or only the first `turned`. */
static void rotate_axes(const struct grid *grid, const struct axis *from, int32_t turns, struct axis *axes)
{
    for (int32_t first = 0, end; first < grid->axis_count; first = end) {
        for (end = MAX(first + 1, grid->turned);
             first >= grid->turned && end < grid->axis_count && from[end].tier == from[first].tier;)
            end++;
        for (int32_t a = first; a < end; a++)
            axes[a] = from[first + (a - first + turns) % (end - first)];
    }
}

/* The time of one pass, if the colours start on the first `turned` axes with these shares, and keep in step. */
static double pass_s(const struct builder *builder, const struct axis *axes, int32_t count, int32_t turned,
                     const int32_t *shares)
{
    double held[AXES_MAX], total = 0, time_s = 0;
    bool one_tier = builder->layout.axes[count - 1].tier == builder->layout.axes->tier;
    for (int32_t c = 0; c < turned; c++)
        total += held[c] = shares[c];
    for (int32_t level = 0; level < count; level++) {
        double step_s = 0;
        for (int32_t c = 0; c < turned; c++) {
            const struct axis *axis = &axes[level < turned ? (level + c) % turned : level];
            double own_s = held[c] / total * builder->bytes * (axis->size - 1) / axis->size / axis->bytes_per_s /
                           protocol_efficiency(&builder->costs->scale_up, builder->protocol);
            /* Within one tier the shares follow from the shape alone, so that a faster link runs the same plan. */
            double hops_s = one_tier ? 0
                                     : (axis->shape == AXIS_FULL ? 1 : axis->size - 1) *
                                           (axis->hop_s + builder->costs->scale_up.hop_s[builder->protocol]);
            step_s = level < turned || c == 0 ? fmax(step_s, own_s + hops_s) : step_s + own_s;
            held[c] /= axis->size;
        }
        time_s += step_s;
    }
    return time_s;
}

/* Lowers the share of one colour after another for as long as that shortens the pass. Returns its time. */
static double balance(const struct builder *builder, const struct axis *axes, int32_t count, int32_t turned,
                      int32_t *shares)
{
    for (int32_t c = 0; c < turned; c++)
        shares[c] = SHARE_STEPS;
    double best_s = pass_s(builder, axes, count, turned, shares);
    for (int32_t c = 0, idle = 0; idle < turned; c = (c + 1) % turned, idle++) {
        shares[c]--;
        double time_s = shares[c] > 0 ? pass_s(builder, axes, count, turned, shares) : INFINITY;
        if (time_s < best_s * (1 - 1e-9)) {
            best_s = time_s;
            idle = -1;
        } else {
            shares[c]++;
        }
    }
    return best_s;
}

static int compare_axes(const void *a, const void *b)
{
    const struct axis *left = a, *right = b;
    if (left->bytes_per_s != right->bytes_per_s)
        return left->bytes_per_s > right->bytes_per_s ? -1 : 1;
    return left->size != right->size ? right->size - left->size : left->stride - right->stride;
}

/* The time of one pass if every colour takes the tiers in order, and chunks hide most of all but the slowest. */
static double tier_by_tier_s(const struct builder *builder, const struct axis *axes, int32_t count)
{
    double sum_s = 0, most_s = 0;
    for (int32_t first = 0, end = 0; first < count; first = end) {
        double size = 1, slowest = INFINITY;
        for (; end < count && axes[end].tier == axes[first].tier; end++) {
            size *= axes[end].size;
            slowest = fmin(slowest, axes[end].bytes_per_s);
        }
        double tier_s = builder->bytes / axes[first].stride * (size - 1) / size / ((end - first) * slowest) /
                        protocol_efficiency(&builder->costs->scale_up, builder->protocol);
        sum_s += tier_s;
        most_s = fmax(most_s, tier_s);
    }
    return most_s + (sum_s - most_s) / MAX(builder->chunks, 1);
}

/* On a grid whose axes differ, finds on how many of the strongest the colours should start, and with what
 * shares. `axes` is sorted to match. Returns 0 if the axes are alike, or best taken tier by tier. */
static int32_t weigh_axes(const struct builder *builder, struct axis *axes, int32_t *shares)
{
    int32_t count = layout_grid_axes(&builder->layout), turned = 0, tried[AXES_MAX];
    bool alike = true;
    for (const struct axis *axis = axes; axis < axes + count; axis++)
        alike = alike && axis->tier == axes->tier && axis->shape == axes->shape &&
                (axis->size == axes->size || axis->shape == AXIS_FULL);
    if (alike)
        return 0;
    /* A few links within a package, before a whole torus: no single order of the axes could fill them all. */
    bool packaged = count > 2 && axes[0].tier != axes[1].tier && axes[1].tier == axes[count - 1].tier;
    double best_s = packaged ? tier_by_tier_s(builder, axes, count) : INFINITY;
    qsort(axes, (size_t)count, sizeof *axes, compare_axes);
    for (int32_t first = 1; first <= count; first++) {
        double time_s = balance(builder, axes, count, first, tried);
        if (time_s < best_s * (1 - 1e-9)) {
            best_s = time_s;
            turned = first;
            memcpy(shares, tried, (size_t)first * sizeof *shares);
        }
    }
    if (turned == 0)
        memcpy(axes, builder->layout.axes, (size_t)count * sizeof *axes);
    return turned;
}

static void assign_colours(struct builder *builder, struct grid *grid, bool all_links)
{
    const struct layout *layout = &builder->layout;
    int32_t rotations = 1, directions = 1, hubs = 0;
    for (int32_t a = 0, run = 0; a < layout->axis_count && all_links; a++) {
        run = a > 0 && layout->axes[a].tier == layout->axes[a - 1].tier ? run + 1 : 1;
        rotations = MAX(rotations, run);
        directions = layout->axes[a].shape == AXIS_RING ? 2 : directions;
    }
    if (all_links && call_has_root(builder->call->op) && layout->axis_count == 1 && layout->axes[0].shape == AXIS_FULL)
        rotations = hubs = layout->count - 1;
    struct axis axes[AXES_MAX];
    int32_t shares[AXES_MAX];
    memcpy(axes, layout->axes, sizeof axes);
    if (all_links && !call_has_root(builder->call->op))
        grid->turned = weigh_axes(builder, axes, shares);
    rotations = grid->turned ? grid->turned : rotations;
    int64_t most = builder_by_trees(builder) ? builder->plan->length : builder->plan->length / layout->count;
    grid->colour_count = rotations * directions <= most ? rotations * directions : 1;
    /* Colours that start on every axis keep all links busy without chunks. */
    int32_t chunks = grid->turned == grid->axis_count ? builder->call->chunks : builder->chunks;
    grid->chunks = (int32_t)MAX(1, MIN(chunks, most / grid->colour_count));
    grid->colours = NEW_ARRAY(builder->scratch, struct colour, grid->colour_count);
    for (int32_t c = 0; c < grid->colour_count; c++) {
        rotate_axes(grid, axes, c / directions, grid->colours[c].axes);
        grid->colours[c].backward = c % directions;
        grid->colours[c].hub = hubs > 1 && grid->colour_count > 1 ? c + 1 : 0;
        /* On a full mesh, every link is loaded alike if a colour's part goes by the links of its first axis. */
        const struct axis *first = grid->colours[c].axes;
        grid->colours[c].first_share = grid->shares;
        grid->colours[c].shares = grid->turned                ? shares[c / directions]
                                  : first->shape == AXIS_FULL ? first->size - 1
                                                              : 1;
        grid->shares += grid->colours[c].shares;
    }
    builder->paths = grid->colour_count;
}

bool build_by_axes(struct builder *builder, bool all_links)
{
    const struct layout *layout = &builder->layout;
    struct grid grid = {.order = layout->order, .count = layout->count, .axis_count = layout->axis_count};
    grid.root = call_has_root(builder->call->op) ? layout_place(layout, builder->call->root) : 0;
    assign_colours(builder, &grid, all_links);
    if (builder_by_trees(builder))
        return add_spanning_trees(builder, &grid);
    if (!reserve_grid(builder, &grid))
        return false;
    for (int32_t c = 0; c < grid.colour_count && builder->in_pieces; c++)
        add_rooted_colour(builder, &grid, c);
    if (!builder->in_pieces)
        add_colours(builder, &grid);
    return true;
}

bool build_along(struct builder *builder, const struct layout *layout, struct milestone *passed)
{
    struct colour colour = {.shares = 1};
    memcpy(colour.axes, layout->axes, sizeof colour.axes);
    struct grid grid = {layout->order,     layout->count, layout->axis_count, .colours = &colour,
                        .colour_count = 1, .chunks = 1,   .shares = 1};
    if (!reserve_grid(builder, &grid))
        return false;
    grid.passed = passed;
    add_colours(builder, &grid);
    return true;
}
