/* Rings, meshes, tori (plain and twisted) and full meshes: chips linked straight to chips, routed in dimension order.
 */
#include "models/fabric/shape.h"
#include "models/fabric/slice.h"

#include <stdlib.h>

enum { TWISTED_DIMS_MAX = 3 };

bool grid_wraps(const struct tier *tier, int32_t dim)
{
    /* With two units, the way round is the link that they already have. */
    return (tier->spec.kind == TIER_RING || tier->spec.kind == TIER_TORUS) && tier->spec.dims[dim] > 2;
}

/* A full mesh keeps its rows whole, and a mesh or torus grows toward a cube. */
void grid_rack_box(const struct tier *tier, int32_t units, int32_t *sides)
{
    const struct tier_spec *spec = &tier->spec;
    int32_t held = 1;
    for (int32_t dim = 0; dim < spec->dim_count; dim++) {
        sides[dim] = spec->kind == TIER_FULL_MESH ? MIN(spec->dims[dim], MAX(units / held, 1)) : 1;
        held *= sides[dim];
    }
    for (int32_t before = 0; before < held;) {
        before = held;
        for (int32_t dim = 0; dim < spec->dim_count; dim++)
            if (sides[dim] < spec->dims[dim] && held + held / sides[dim] <= units)
                held += held / sides[dim]++;
    }
}

static int32_t shortest_dim(const struct tier_spec *spec)
{
    int32_t shortest = spec->dims[0];
    for (int32_t dim = 1; dim < spec->dim_count; dim++)
        shortest = MIN(shortest, spec->dims[dim]);
    return shortest;
}

static bool can_twist(const struct tier_spec *spec)
{
    int32_t shortest = shortest_dim(spec), long_dims = 0;
    for (int32_t dim = 0; dim < spec->dim_count; dim++) {
        if (spec->dims[dim] == 2 * shortest)
            long_dims++;
        else if (spec->dims[dim] != shortest)
            return false;
    }
    return spec->kind == TIER_TORUS && long_dims > 0 && shortest > 2 && spec->dim_count <= TWISTED_DIMS_MAX;
}

static bool settle(struct tier *tier, int32_t chip_count, double *links, struct error *error)
{
    struct tier_spec *spec = &tier->spec;
    if (spec->twisted && !can_twist(spec))
        return FAIL(error, "a twisted torus has dims of k and 2k only, with k at least 3: such as [4, 8], [4, 4, 8] or "
                           "[4, 8, 8]");
    if (spec->routing == ROUTING_DEFAULT)
        spec->routing = ROUTING_BALANCED;
    int32_t degree = 0;
    for (int32_t dim = 0; dim < spec->dim_count; dim++)
        degree += spec->kind == TIER_FULL_MESH ? spec->dims[dim] - 1 : MIN(spec->dims[dim] - 1, 2);
    tier_share_bandwidth(tier, degree);
    *links = 0.5 * degree * chip_count;
    return true;
}

static int32_t moved_to(const struct tier *tier, int32_t chip, int32_t dim, int32_t coordinate)
{
    return chip + (coordinate - tier_coordinate(tier, chip, dim)) * tier_dim_stride(tier, dim);
}

/* The neighbour that a full domain would have, or -1 at the edge of a mesh. */
static int32_t next_chip(const struct tier *tier, int32_t chip, int32_t dim, int32_t step)
{
    const struct tier_spec *spec = &tier->spec;
    int32_t length = spec->dims[dim], stride = tier_dim_stride(tier, dim), next = chip / stride % length + step;
    if (next >= 0 && next < length)
        return chip + step * stride;
    if (spec->kind == TIER_MESH || length == 1)
        return -1;
    chip -= step * (length - 1) * stride;
    for (int32_t other = 0; spec->twisted && other < spec->dim_count; other++)
        if (spec->dims[other] > length)
            chip = moved_to(tier, chip, other, (tier_coordinate(tier, chip, other) + length) % spec->dims[other]);
    return chip;
}

int32_t fabric_neighbour(const struct fabric *fabric, int32_t tier, int32_t chip, int32_t dim, int32_t step)
{
    int32_t next = next_chip(&fabric->tiers.items[tier], chip, dim, step);
    return next < fabric->chip_count ? next : -1;
}

static void wire(struct arena *arena, struct fabric *fabric, const struct tier *tier)
{
    for (int32_t chip = 0; chip < fabric->chip_count; chip++) {
        for (int32_t dim = 0; dim < tier->spec.dim_count; dim++) {
            int32_t above = tier->spec.dims[dim] - 1 - tier_coordinate(tier, chip, dim);
            int32_t reach = tier->spec.kind == TIER_FULL_MESH ? above : above > 0 || grid_wraps(tier, dim);
            for (int32_t step = 1; step <= reach; step++) {
                int32_t other = next_chip(tier, chip, dim, step);
                if (other < fabric->chip_count)
                    fabric_add_link(arena, fabric, tier_link(tier, chip, other));
            }
        }
    }
}

/* Signed steps along each dimension. */
struct way {
    int32_t steps[TIER_DIMS_MAX];
};

/* The shortest ways between two chips, those that go upward in the earlier dimensions first. */
struct ways {
    struct way way[1 << TIER_DIMS_MAX];
    int32_t count, hops;
};

/* Adds every way that has these steps, going the shorter way round in each dimension that `fixed` does not name. */
static void add_ways(struct ways *ways, const struct tier *tier, struct way way, const bool *fixed)
{
    int32_t ties[TIER_DIMS_MAX], tie_count = 0, hops = 0;
    for (int32_t dim = tier->spec.dim_count - 1; dim >= 0; dim--) {
        int32_t length = tier->spec.dims[dim];
        if (grid_wraps(tier, dim) && !fixed[dim]) {
            int32_t upward = (way.steps[dim] + length) % length;
            way.steps[dim] = 2 * upward <= length ? upward : upward - length;
            if (2 * upward == length)
                ties[tie_count++] = dim;
        }
        hops += abs(way.steps[dim]);
    }
    if (hops > ways->hops)
        return;
    if (hops < ways->hops)
        ways->count = 0;
    ways->hops = hops;
    for (unsigned downward = 0; downward < 1U << tie_count; downward++) {
        struct way *added = &ways->way[ways->count++];
        *added = way;
        for (int32_t tie = 0; tie < tie_count; tie++)
            if (downward >> tie & 1)
                added->steps[ties[tie]] *= -1;
    }
}

/* Along each short axis a way may wrap upward, not wrap, or wrap downward; each wrap shifts the long axes. */
static void add_twisted_ways(struct ways *ways, const struct tier *tier, struct way direct)
{
    const struct tier_spec *spec = &tier->spec;
    int32_t length = shortest_dim(spec), choices = 1;
    bool is_short[TIER_DIMS_MAX] = {0};
    for (int32_t dim = 0; dim < spec->dim_count; dim++) {
        if (spec->dims[dim] == length) {
            is_short[dim] = true;
            choices *= 3;
        }
    }
    for (int32_t choice = 0; choice < choices; choice++) {
        struct way way = direct;
        bool shifted = false;
        for (int32_t dim = spec->dim_count - 1, rest = choice; dim >= 0; dim--) {
            if (is_short[dim]) {
                way.steps[dim] += (1 - rest % 3) * length;
                shifted ^= rest % 3 != 1;
                rest /= 3;
            }
        }
        for (int32_t dim = 0; shifted && dim < spec->dim_count; dim++)
            if (!is_short[dim])
                way.steps[dim] += length;
        add_ways(ways, tier, way, is_short);
    }
}

/* The ways of a torus of the slice's size, in which an axis that does not wrap is too long to be worth going round. */
static void add_slice_ways(struct ways *ways, const struct tier *tier, const struct slice *slice, struct way direct)
{
    struct tier torus = *tier;
    for (int32_t dim = 0; dim < tier->spec.dim_count; dim++)
        torus.spec.dims[dim] = slice->dims[dim] * (slice->wraps[dim] ? 1 : 2);
    add_ways(ways, &torus, direct, (const bool[TIER_DIMS_MAX]){0});
}

static void follow(struct leg *leg, const struct tier *tier, const struct way *way, double share)
{
    const struct slice *slice = tier_common_slice(tier, leg->from, leg->to);
    leg_open(leg, share);
    for (int32_t dim = 0; dim < tier->spec.dim_count; dim++) {
        int32_t steps = way->steps[dim];
        if (tier->spec.kind == TIER_FULL_MESH) {
            leg_step(leg, leg->at + steps * tier_dim_stride(tier, dim), 0);
            continue;
        }
        for (int32_t left = abs(steps), step = steps > 0 ? 1 : -1; left > 0 && !leg->broken; left--)
            leg_step(leg,
                     slice ? slice_neighbour(tier, slice, leg->at, dim, step) : next_chip(tier, leg->at, dim, step), 0);
    }
}

static void route(struct leg *leg)
{
    const struct tier *tier = &leg->fabric->tiers.items[leg->tier];
    struct way direct = {{0}};
    for (int32_t dim = 0; dim < tier->spec.dim_count; dim++)
        direct.steps[dim] = tier_coordinate(tier, leg->to, dim) - tier_coordinate(tier, leg->from, dim);
    struct ways ways;
    ways.count = 0;
    ways.hops = INT32_MAX;
    const struct slice *slice = tier_common_slice(tier, leg->from, leg->to);
    if (slice)
        add_slice_ways(&ways, tier, slice, direct);
    else if (tier->spec.twisted)
        add_twisted_ways(&ways, tier, direct);
    else
        add_ways(&ways, tier, direct, (const bool[TIER_DIMS_MAX]){0});
    ASSERT(ways.count > 0);

    int32_t used = tier->spec.routing == ROUTING_BALANCED ? MIN(ways.count, ROUTE_PATHS_MAX) : 1;
    bool hashed = tier->spec.routing != ROUTING_SINGLE && used < ways.count;
    int32_t first = hashed ? (int32_t)(leg->hash % (uint64_t)ways.count) : 0;
    for (int32_t index = 0; index < used; index++)
        follow(leg, tier, &ways.way[(first + index) % ways.count], 1.0 / used);
}

const struct tier_shape grid_shape = {settle, wire, route};
