/* Finds a group's axes and domains from the numbers of its chips. */
#include "models/collective/layout.h"

#include "models/fabric/slice.h"
#include "sim/time.h"

#include <math.h>
#include <stdlib.h>

/* NCCL's search stops at this many rings. */
enum { RAILS_MAX = 32 };

static int compare_keys(const void *a, const void *b)
{
    int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

static int32_t *order_by_chip(struct arena *arena, const int32_t *chips, int32_t count)
{
    int32_t *order = NEW_ARRAY(arena, int32_t, count);
    bool rising = true, falling = true;
    for (int32_t i = 1; i < count; i++) {
        rising &= chips[i - 1] < chips[i];
        falling &= chips[i - 1] > chips[i];
    }
    if (rising || falling) {
        for (int32_t i = 0; i < count; i++)
            order[i] = rising ? i : count - 1 - i;
        return order;
    }
    int64_t *keys = NEW_ARRAY(arena, int64_t, count);
    for (int32_t i = 0; i < count; i++)
        keys[i] = (int64_t)chips[i] << 32 | i;
    qsort(keys, (size_t)count, sizeof *keys, compare_keys);
    for (int32_t i = 0; i < count; i++)
        order[i] = (int32_t)(keys[i] & INT32_MAX);
    return order;
}

int32_t layout_block_end(const struct layout *layout, int32_t place, int32_t block)
{
    int64_t limit = ((int64_t)layout->places[layout->order[place]] / block + 1) * block;
    while (place < layout->count && layout->places[layout->order[place]] < limit)
        place++;
    return place;
}

struct coverage {
    int32_t blocks, fewest, most;
};

static struct coverage cover(const struct layout *layout, int32_t block)
{
    struct coverage coverage = {.fewest = layout->count};
    for (int32_t place = 0, end; place < layout->count; place = end, coverage.blocks++) {
        end = layout_block_end(layout, place, block);
        coverage.fewest = MIN(coverage.fewest, end - place);
        coverage.most = MAX(coverage.most, end - place);
    }
    return coverage;
}

/* Whether the shortest way from each member of an axis to the next goes the same way round a torus, or its slice. */
static bool goes_round(const struct layout *layout, const struct tier *tier, int32_t dim, const struct axis *axis)
{
    const struct slice *slice = tier_common_slice(tier, layout->chips[0], layout->chips[0]);
    int32_t side = slice && slice->wraps[dim] ? slice->dims[dim] : tier->spec.dims[dim],
            last = tier_coordinate(tier, layout->places[layout->order[(int64_t)(axis->size - 1) * axis->stride]], dim);
    for (int32_t place = 0; place < axis->size * axis->stride; place += axis->stride) {
        int32_t at = tier_coordinate(tier, layout->places[layout->order[place]], dim);
        if (2 * ((at - last + side) % side) >= side)
            return false;
        last = at;
    }
    return axis->size == side || !tier->spec.twisted;
}

int32_t layout_first_tier(const struct layout *layout, int32_t tier)
{
    for (const struct tier *at = &layout->fabric->tiers.items[tier]; tier > 0; at--, tier--)
        if (!tier_is_grid(at) || at->spec.kind != at[-1].spec.kind || at->spec.bytes_per_s != at[-1].spec.bytes_per_s ||
            at->spec.scale_out != at[-1].spec.scale_out)
            break;
    return tier;
}

static void describe_axis(const struct layout *layout, const struct tier *tier, int32_t dim, bool merged,
                          struct axis *axis)
{
    const struct tier_kind *kind = tier->spec.kind;
    double link_bytes_per_s = (double)tier->spec.bytes_per_s, link_s = time_to_s(tier->spec.latency_ps);
    axis->hop_s = link_s;
    axis->bytes_per_s = link_bytes_per_s;
    if (!tier_is_grid(tier)) {
        axis->bytes_per_s = (double)tier->spec.chip_bytes_per_s;
        axis->hop_s = (MIN(axis->size, tier->spec.size) <= tier->spec.leaf ? 2 : 4) * link_s;
    } else if (merged) {
        axis->shape = AXIS_SWITCHED;
    } else if (kind->cliques) {
        axis->shape = AXIS_FULL;
        /* A detour takes two links. */
        axis->bytes_per_s *=
            axis->size - 1 + (tier->spec.routing == ROUTING_DETOURS) * (tier->spec.dims[dim] - axis->size) / 2.0;
    } else if (tier_wraps(tier, dim) && goes_round(layout, tier, dim, axis)) {
        axis->shape = AXIS_RING;
        axis->bytes_per_s *= 2;
    } else {
        axis->shape = AXIS_LINE;
    }
}

/* Also notes which tiers join members that the tiers before them do not. */
static void find_axes(struct layout *layout, bool *spanned)
{
    int32_t grid = 1, blocks = layout->count;
    bool merged = false;
    for (int32_t index = 0; index < layout->fabric->tiers.count && blocks > 1; index++) {
        const struct tier *tier = &layout->frame->tiers.items[index];
        int32_t first = layout_first_tier(layout, index);
        for (int32_t dim = 0; dim < tier->spec.dim_count; dim++) {
            struct coverage coverage = cover(layout, tier_dim_stride(tier, dim) * tier->spec.dims[dim]);
            spanned[first] = spanned[first] || coverage.blocks < blocks;
            blocks = coverage.blocks;
            if (coverage.fewest != coverage.most) {
                merged = true;
                layout->ragged = layout->ragged || tier_is_grid(tier);
            } else if (coverage.most > grid) {
                struct axis *axis = &layout->axes[layout->axis_count++];
                *axis = (struct axis){.size = coverage.most / grid, .stride = grid, .tier = first};
                describe_axis(layout, tier, dim, merged, axis);
                grid = coverage.most;
                merged = false;
            }
        }
    }
    ASSERT(grid == layout->count);
}

/* The tier at which the group falls into domains, or -1. */
static int32_t find_split(struct layout *layout, const bool *spanned)
{
    int32_t last = -1, before_last = -1, network = -1;
    for (int32_t index = 0; index < layout->fabric->tiers.count; index++) {
        if (!spanned[index])
            continue;
        before_last = last;
        last = index;
        if (network < 0 && layout->fabric->tiers.items[index].spec.scale_out) {
            network = index;
            layout->inner_tier = before_last;
            layout->network_stride = layout->fabric->tiers.items[index].stride;
        }
    }
    bool splits = network >= 0 || before_last >= 0;
    layout->outer_tier = splits ? last : -1;
    if (network >= 0)
        return network;
    layout->inner_tier = splits ? before_last : last;
    return layout->outer_tier;
}

double layout_bytes_per_s(const struct layout *layout, int32_t tier, int32_t member)
{
    const struct fabric *fabric = layout->fabric;
    const struct tier_spec *spec = &fabric->tiers.items[tier].spec;
    double sum = 0, fastest_link = 0;
    for (int32_t a = 0; a < layout->axis_count; a++)
        sum += layout->axes[a].tier == tier ? layout->axes[a].bytes_per_s : 0;
    sum = sum > 0 ? sum : (double)spec->chip_bytes_per_s;
    if (!layout->mixed)
        return sum;
    for (int32_t chip = layout->chips[member], out = fabric->first_out[chip]; out < fabric->first_out[chip + 1];
         out++) {
        const struct fabric_link *link = &fabric->links.items[fabric->out_links[out]];
        fastest_link = fmax(fastest_link, link->tier == tier ? (double)link->bytes_per_s : 0);
    }
    return fastest_link > 0 ? sum * fmin(1, fastest_link / (double)spec->bytes_per_s) : sum;
}

/* Over the spanned tiers from `first` to `last`; 0 if those are -1. */
static double slowest_bytes_per_s(const struct layout *layout, const bool *spanned, int32_t first, int32_t last)
{
    if (last < 0)
        return 0;
    double slowest = INFINITY;
    for (int32_t tier = first; tier <= last; tier++)
        for (int32_t member = 0; spanned[tier] && member < (layout->mixed ? layout->count : 1); member++)
            slowest = fmin(slowest, layout_bytes_per_s(layout, tier, member));
    return slowest;
}

struct layout layout_of(struct arena *arena, const struct system *system, const int32_t *chips, int32_t count)
{
    const struct fabric *fabric = system->fabric;
    int32_t *places = NEW_ARRAY(arena, int32_t, count);
    for (int32_t member = 0; member < count; member++)
        places[member] = tier_place(fabric->tiers.items, chips[member]);
    struct layout layout = {.fabric = fabric,
                            .frame = fabric_of_places(arena, fabric, chips[0]),
                            .places = places,
                            .chips = chips,
                            .count = count,
                            .order = order_by_chip(arena, places, count),
                            .mixed = system->kind_of_chip != NULL};
    bool spanned[FABRIC_TIERS_MAX] = {0};
    find_axes(&layout, spanned);
    int32_t split = find_split(&layout, spanned);
    int32_t block = split < 0 ? fabric->chip_count : fabric->tiers.items[split].stride;
    struct coverage coverage = cover(&layout, block);
    layout.domain_count = coverage.blocks;
    layout.smallest_domain = coverage.fewest;
    layout.largest_domain = coverage.most;
    layout.domain_start = NEW_ARRAY(arena, int32_t, coverage.blocks + 1);
    for (int32_t domain = 0; domain < coverage.blocks; domain++)
        layout.domain_start[domain + 1] = layout_block_end(&layout, layout.domain_start[domain], block);
    layout.inner_bytes_per_s = slowest_bytes_per_s(&layout, spanned, layout.inner_tier, layout.inner_tier);
    layout.outer_bytes_per_s = slowest_bytes_per_s(&layout, spanned, split, layout.outer_tier);
    return layout;
}

int32_t layout_place(const struct layout *layout, int32_t member)
{
    int32_t place = 0;
    while (layout->order[place] != member)
        place++;
    return place;
}

int32_t layout_rails(const struct layout *layout)
{
    if (layout->domain_count == 1)
        return 1;
    if (layout->smallest_domain <= RAILS_MAX)
        return layout->smallest_domain;
    /* A few more change little, and if they divide the domain then its members are alike and can be folded. */
    for (int32_t rails = RAILS_MAX; rails <= RAILS_MAX + RAILS_MAX / 2; rails++)
        if (layout->smallest_domain % rails == 0)
            return rails;
    return RAILS_MAX;
}

int32_t layout_grid_axes(const struct layout *layout)
{
    const struct tier *tiers = layout->fabric->tiers.items;
    int32_t count = 0;
    while (count < layout->axis_count && layout->axes[count].shape != AXIS_SWITCHED &&
           tiers[layout->axes[count].tier].spec.scale_out == tiers[layout->axes->tier].spec.scale_out)
        count++;
    return count;
}

bool layout_is_switched(const struct layout *layout)
{
    for (int32_t a = 0; a < layout->axis_count; a++)
        if (layout->axes[a].shape != AXIS_SWITCHED)
            return false;
    return layout->inner_tier < 0 || layout->domain_count == 1 ||
           !tier_is_grid(&layout->fabric->tiers.items[layout->inner_tier]);
}

bool layout_domains_are_cliques(const struct layout *layout)
{
    const struct tier *first = layout->fabric->tiers.items;
    return layout->inner_tier == 0 && first->spec.kind->cliques && first->spec.dim_count == 1 &&
           (layout->fabric->tiers.count == 1 || layout_first_tier(layout, 1) == 1);
}

bool layout_is_switched_cliques(const struct layout *layout)
{
    for (int32_t a = 1; a < layout->axis_count; a++)
        if (layout->axes[a].shape != AXIS_SWITCHED)
            return false;
    return layout->domain_count > 1 && layout_domains_are_cliques(layout);
}
