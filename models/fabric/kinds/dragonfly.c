/* A dragonfly: the routers of a group form a full mesh, and every two groups share the same number of global links.
 * A minimal route takes at most one local link, one global link, and one more local link. A detour is Valiant's: two
 * such routes, by way of a third group. */
#include "models/fabric/detours.h"
#include "models/fabric/internal.h"

struct dragonfly {
    struct tier_spec spec;
    int32_t group, global_links;
};

static struct dragonfly *own(const struct tier *tier)
{
    return tier->spec.own;
}

static int32_t router_count(const struct tier *tier)
{
    return (int32_t)divide_up(tier->spec.size, tier->spec.leaf);
}

static int32_t group_count(const struct tier *tier)
{
    return (int32_t)divide_up(router_count(tier), own(tier)->group);
}

static int32_t routers_in(const struct tier *tier, int32_t group)
{
    return MIN(own(tier)->group, router_count(tier) - group * own(tier)->group);
}

static int64_t links_per_pair(const struct tier *tier)
{
    return (int64_t)own(tier)->group * own(tier)->global_links / MAX(group_count(tier) - 1, 1);
}

static int32_t router_of(const struct tier *tier, int32_t chip)
{
    return tier_unit(tier, chip) / tier->spec.leaf;
}

/* The router of `group` that holds its link number `index` to `other`. Ports are dealt to the routers in turn. */
static int32_t gateway(const struct tier *tier, int32_t group, int32_t other, int64_t index)
{
    int32_t offset = (other - group - 1 + group_count(tier)) % group_count(tier);
    return group * own(tier)->group + (int32_t)((offset * links_per_pair(tier) + index) % routers_in(tier, group));
}

static bool settle(struct tier *tier, int32_t chip_count, double *links, struct error *error)
{
    struct tier_spec *spec = &tier->spec;
    if (spec->leaf < 1 || own(tier)->group < 1)
        return FAIL(error, "a dragonfly needs `leaf` (units on one router) and `group` (routers in one group)");
    if (spec->routing != ROUTING_ECMP && spec->routing != ROUTING_DETOURS)
        spec->routing = ROUTING_BALANCED;
    int32_t groups = group_count(tier), needed = (int32_t)divide_up(groups - 1, own(tier)->group);
    if (own(tier)->global_links == 0)
        own(tier)->global_links = MAX(needed, (own(tier)->group + 1) / 2);
    if (own(tier)->global_links < needed)
        return FAIL(error, "%d groups of %d routers need at least %d global_links, not %d", groups, own(tier)->group,
                    needed, own(tier)->global_links);
    tier_share_bandwidth(tier, 1);
    tier->node_count = tier->domains * router_count(tier);
    *links = chip_count + 0.5 * tier->node_count * (routers_in(tier, 0) - 1) +
             0.5 * tier->domains * groups * (groups - 1) * (double)links_per_pair(tier);
    return true;
}

static void wire_domain(struct arena *arena, struct fabric *fabric, const struct tier *tier, int32_t base)
{
    for (int32_t group = 0; group < group_count(tier); group++) {
        int32_t first = base + group * own(tier)->group, end = first + routers_in(tier, group);
        for (int32_t router = first; router < end; router++)
            for (int32_t other = router + 1; other < end; other++)
                fabric_add_link(arena, fabric, tier_link(tier, router, other));
        for (int32_t other = group + 1; other < group_count(tier); other++)
            for (int64_t index = 0; index < links_per_pair(tier); index++)
                fabric_add_link(arena, fabric,
                                tier_link(tier, base + gateway(tier, group, other, index),
                                          base + gateway(tier, other, group, index)));
    }
}

static void wire(struct arena *arena, struct fabric *fabric, const struct tier *tier)
{
    for (int32_t chip = 0; chip < fabric->chip_count; chip++) {
        int32_t base = tier->first_node + tier_domain(tier, chip) * router_count(tier);
        fabric_add_link(arena, fabric, tier_link(tier, chip, base + router_of(tier, chip)));
    }
    for (int32_t domain = 0; domain < tier->domains; domain++)
        wire_domain(arena, fabric, tier, tier->first_node + domain * router_count(tier));
}

static int32_t group_of(const struct tier *tier, int32_t chip, int32_t dim)
{
    (void)dim;
    return router_of(tier, chip) / own(tier)->group;
}

/* By way of the group `via`, which may be the last, and over each two groups' link number `index`. */
static void add_path(struct leg *leg, const struct tier *tier, int32_t via, int32_t index, double share)
{
    int32_t base = tier->first_node + tier_domain(tier, leg->from) * router_count(tier);
    const int32_t groups[] = {group_of(tier, leg->from, 0), via, group_of(tier, leg->to, 0)};
    leg_open(leg, share);
    leg_step(leg, base + router_of(tier, leg->from), 0);
    for (const int32_t *group = groups; group < groups + 2; group++) {
        if (group[0] == group[1])
            continue;
        leg_step(leg, base + gateway(tier, group[0], group[1], index), 0);
        leg_step(leg, base + gateway(tier, group[1], group[0], index), (uint64_t)(index / own(tier)->group));
    }
    leg_step(leg, base + router_of(tier, leg->to), 0);
    leg_step(leg, leg->to, 0);
}

/* One path through each group that has links to spare, or through as many as a route has room for. */
static void add_detours(struct leg *leg, const struct tier *tier, struct peers row)
{
    int32_t groups = group_count(tier), room = ROUTE_PATHS_MAX - leg->route->paths.count;
    int32_t first = groups > room ? (int32_t)(leg->hash % (uint64_t)groups) : row.from;
    double total = 1;
    for (int32_t via = 0; via < groups; via++)
        total += detour_weight(leg->detours, row, via);
    /* What a chip gets of the direct links while its whole group sends. One chip alone has no need of more. */
    double share_bytes_per_s =
        (double)tier->spec.bytes_per_s * (double)links_per_pair(tier) /
        MAX((double)tier->stride * tier->spec.leaf * own(tier)->group, (double)links_per_pair(tier));
    if ((leg->detours->alone && leg->detours->pair) ||
        !detours_pay(leg->detours, total, share_bytes_per_s, 2 * tier->spec.latency_ps))
        return;
    for (int32_t step = 0; step < groups && leg->route->paths.count < ROUTE_PATHS_MAX; step++) {
        int32_t via = (first + step) % groups;
        double weight = detour_weight(leg->detours, row, via);
        if (weight > 0)
            add_path(leg, tier, via, (int32_t)((leg->from + step) % links_per_pair(tier)), weight);
    }
    route_normalise(leg->route);
}

static void route(struct leg *leg)
{
    const struct tier *tier = &leg->fabric->tiers.items[leg->tier];
    struct peers row = {leg->tier, 0, group_of(tier, leg->from, 0), group_of(tier, leg->to, 0)};
    int32_t choices = row.from == row.to ? 1 : (int32_t)links_per_pair(tier);
    int32_t used = tier->spec.routing == ROUTING_ECMP ? 1 : MIN(choices, ROUTE_PATHS_MAX);
    int32_t start = used < choices ? (int32_t)(leg->hash % (uint64_t)choices) : 0;
    for (int32_t path = 0; path < used; path++)
        add_path(leg, tier, row.to, (start + path) % choices, 1.0 / used);
    if (leg->detours && row.from != row.to)
        add_detours(leg, tier, row);
}

static int32_t most_hops(const struct tier *tier, bool same_position)
{
    (void)tier, (void)same_position;
    return 5;
}

static const struct key keys[] = {
    {LEAF_KEY},
    {"group", KEY_INTEGER, FIELD(struct dragonfly, group), "Routers in one group.", .min = 1, .max = 65536},
    {"global_links", KEY_INTEGER, FIELD(struct dragonfly, global_links),
     "Each router's links to other groups; half of `group` by default.", .min = 1, .max = 1024},
    {0},
};
static const struct section section = {keys, .include = &regular_tier_section, .size = sizeof(struct dragonfly)};

const struct tier_kind dragonfly_topology = {
    {"dragonfly", "Groups of routers, with links between any two groups.", &section},
    .flat = true,
    .scale_out = true,
    .routings = "balanced, adaptive, ecmp or detours",
    .switch_words = (const char *const[]){"router"},
    .settle = settle,
    .wire = wire,
    .route = route,
    .most_hops = most_hops,
    .peer_of = group_of};
