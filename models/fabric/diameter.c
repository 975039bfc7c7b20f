/* Views of a fabric, and their diameter: by a few searches where symmetry or a bound settles it, or else by all. */
#include "models/fabric/metrics.h"
#include "models/fabric/search.h"

#include <math.h>

/* The links that searching may visit. */
#define SEARCH_BUDGET 1e8

struct fabric_view fabric_view(struct arena *arena, const struct fabric *fabric, int32_t tier)
{
    if (tier < 0)
        return (struct fabric_view){fabric, fabric->tiers.items, fabric->tiers.count};
    struct fabric *part = NEW(arena, struct fabric);
    part->chip_count = MIN(fabric->chip_count, fabric->tiers.items[tier].span);
    int32_t *local = NEW_ARRAY(arena, int32_t, fabric->node_count); /* a switch's number in the part, once it has one */
    int32_vec nodes = {0};
    for (int32_t chip = 0; chip < part->chip_count; chip++) {
        local[chip] = chip;
        VEC_PUSH(arena, &nodes, chip);
    }
    for (int32_t index = 0; index < nodes.count; index++) {
        int32_t node = nodes.items[index];
        for (int32_t out = fabric->first_out[node]; out < fabric->first_out[node + 1]; out++) {
            struct fabric_link link = fabric->links.items[fabric->out_links[out]];
            if (link.tier > tier || (link.tier < tier && !fabric->tiers.items[tier].spec.kind->between_sites))
                continue;
            if (link.to >= fabric->chip_count && local[link.to] == 0) {
                local[link.to] = nodes.count;
                VEC_PUSH(arena, &nodes, link.to);
            }
            link.from = index;
            link.to = local[link.to];
            if (link.from < link.to)
                fabric_add_link(arena, part, link);
        }
    }
    part->node_count = nodes.count;
    fabric_index_links(arena, part);
    return (struct fabric_view){part, &fabric->tiers.items[tier], 1};
}

/* Whether no chip is further from the rest than chip 0 is: all are alike, or it is the corner of a product of grids. */
static bool first_chip_is_outermost(const struct fabric_view *view)
{
    bool alike = true, grids = true;
    for (const struct tier *tier = view->tiers; tier < view->tiers + view->tier_count; tier++) {
        grids &= tier_is_grid(tier);
        alike &= tier->spec.kind->chips_alike && tier->spec.kind->chips_alike(tier);
    }
    return view_is_full(view) && (alike || grids);
}

/* No two chips are further apart than this: through the outermost tier alone, or by the inner tiers and then along one
 * rail or position. INFINITY where that has no simple form. */
static double longest_route(const struct fabric_view *view)
{
    double longest = 0;
    for (const struct tier *tier = view->tiers; tier < view->tiers + view->tier_count; tier++) {
        const struct tier_kind *kind = tier->spec.kind;
        double own = kind->most_hops ? kind->most_hops(tier, false) : (double)INFINITY;
        double by_rail = longest + (kind->most_hops ? kind->most_hops(tier, true) : own);
        longest = tier_keeps_position(tier) ? by_rail : MIN(by_rail, own);
    }
    return longest;
}

struct metric view_diameter(struct arena *arena, const struct fabric_view *view)
{
    const struct fabric *graph = view->graph;
    int32_t *hops = NEW_ARRAY(arena, int32_t, graph->node_count), *queue = NEW_ARRAY(arena, int32_t, graph->node_count);
    bool all = (double)graph->chip_count * (graph->links.count + graph->node_count) <= SEARCH_BUDGET;
    int32_t searches = all ? graph->chip_count : 4, source = 0;
    double most = longest_route(view);
    struct metric diameter = {0};
    for (int32_t search = 0; search < searches && !diameter.exact; search++) {
        int32_t last = search_distances(graph, source, hops, queue) - 1;
        while (queue[last] >= graph->chip_count)
            last--;
        diameter.value = MAX(diameter.value, hops[queue[last]]);
        diameter.exact = diameter.value >= most || first_chip_is_outermost(view);
        source = all ? search + 1 : queue[last];
    }
    diameter.exact |= all;
    return diameter;
}
