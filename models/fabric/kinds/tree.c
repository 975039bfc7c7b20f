/* Trees of switches: one switch, a PCIe tree, and folded Clos networks of up to four levels, with or without rails.
 *
 * Switch i of a group has `uplinks / parallel` parents, numbered from i times that in the group above, with `parallel`
 * links to each. */
#include "models/fabric/internal.h"

#include <math.h>

#define BUNDLE_BYTES_PER_S_MAX 1e18

/* Leaves are grouped rail by rail, so that a rail stays under few spines. */
struct place {
    int32_t domain, tree, group;
};

static int32_t trees_per_domain(const struct tier *tier)
{
    return tier->spec.rails == RAILS_ONLY ? tier->stride : 1;
}

static int32_t leaves_per_rail(const struct tier *tier)
{
    return (int32_t)divide_up(tier->spec.size, tier->spec.leaf);
}

/* How far apart the rails' first leaves are among the groups, which may leave gaps. */
static int32_t rail_pitch(const struct tier *tier)
{
    return tier->level[0].groups / (tier->spec.rails == RAILS_JOINED ? tier->spec.rail_count : 1);
}

static int32_t chips_per_leaf(const struct tier *tier)
{
    return tier->spec.leaf * (int32_t)divide_up(tier->stride, tier->spec.rail_count);
}

/* The ports that a chip takes on its leaf, in each plane. */
static int32_t ports_per_chip(const struct tier *tier)
{
    return (int32_t)divide_up(tier->spec.cables, tier->spec.planes);
}

/* Otherwise a group of switches is one node, and its uplinks are one link. */
static bool is_physical(const struct tier *tier)
{
    return tier->spec.routing == ROUTING_ECMP || tier->spec.routing == ROUTING_SPRAY;
}

static int32_t nodes_per_group(const struct tier *tier, int32_t level)
{
    return is_physical(tier) ? tier->level[level].width : 1;
}

static struct place leaf_of(const struct tier *tier, int32_t chip)
{
    int32_t rail = tier_position(tier, chip) % tier->spec.rail_count, block = tier_unit(tier, chip) / tier->spec.leaf;
    if (tier->spec.rails == RAILS_ONLY)
        return (struct place){tier_domain(tier, chip), rail, block};
    return (struct place){tier_domain(tier, chip), 0, rail * rail_pitch(tier) + block};
}

/* Leaves are numbered with the rail changing fastest, so that adding chips renames none. */
static int32_t node_at(const struct tier *tier, int32_t level, struct place place, int32_t index)
{
    int32_t group = place.group;
    if (level == 0 && tier->spec.rails == RAILS_JOINED)
        group = group % rail_pitch(tier) * tier->spec.rail_count + group / rail_pitch(tier);
    int32_t number = (place.domain * tier->level[level].groups + group) * trees_per_domain(tier) + place.tree;
    return tier->level[level].first_node + number * nodes_per_group(tier, level) + index;
}

static bool settle_leaf(struct tier *tier, struct error *error)
{
    struct tier_spec *spec = &tier->spec;
    spec->rail_count = MIN(spec->rail_count, tier->stride);
    if (spec->rails != RAILS_JOINED || spec->rail_count == 0)
        spec->rail_count = spec->rails == RAILS_NONE ? 1 : tier->stride;
    ASSERT(spec->rail_count > 0);
    if (spec->leaf == 0 && spec->radix > 0) {
        double down = spec->radix * spec->oversubscription / (spec->oversubscription + 1);
        /* A unit that is too large for one leaf on each rail gets more rails. */
        int64_t most_chips = MAX((int64_t)(down / ports_per_chip(tier) + 1e-9), 1);
        int32_t rails_needed = (int32_t)divide_up(tier->stride, most_chips);
        if (spec->rails == RAILS_JOINED && rails_needed > spec->rail_count)
            spec->rail_count = rails_needed;
        int64_t unit_ports = divide_up(tier->stride, spec->rail_count) * ports_per_chip(tier);
        bool one_leaf =
            spec->size * unit_ports <= spec->radix && (spec->rails != RAILS_JOINED || spec->rail_count == 1);
        spec->leaf = one_leaf ? spec->size : MAX((int32_t)(down / (double)unit_ports + 1e-9), 1);
    }
    if (spec->leaf == 0)
        return FAIL(error, "it needs `leaf`: the units under one switch");
    if ((double)spec->leaf * (double)divide_up(tier->stride, spec->rail_count) * ports_per_chip(tier) >
        FABRIC_CHIPS_MAX)
        return FAIL(error, "a leaf would have more than %s ports", format_count(FABRIC_CHIPS_MAX).text);
    return true;
}

/* As many parallel links as the ports allow, and so as few switches as can share the uplinks equally. */
static int32_t most_parallel(int32_t uplinks, int32_t children, int32_t radix)
{
    int32_t parallel = MAX(MIN(radix / children, uplinks), 1);
    while (uplinks % parallel != 0)
        parallel--;
    return parallel;
}

/* Adds the level above `below`: the top one, or else one that uses half of its ports to go further up. */
static bool add_level(struct tier_level *below, bool top, int32_t radix, struct error *error)
{
    struct tier_level *level = below + 1;
    level->children = top ? below->groups : MAX(radix / 2, 1);
    level->groups = (int32_t)divide_up(below->groups, level->children);
    level->parallel = top ? most_parallel(below->uplinks, level->children, radix) : 1;
    level->uplinks = top ? 0 : level->children;
    if ((double)below->width * below->uplinks > FABRIC_LINKS_MAX)
        return FAIL(error, "a group of switches would have more than %s uplinks", format_count(FABRIC_LINKS_MAX).text);
    level->width = below->width * (below->uplinks / level->parallel);
    return true;
}

/* No rail straddles two groups of spines unless it needs both, so that all rails are wired alike. */
static void align_rails(struct tier *tier, int32_t radix)
{
    const struct tier_spec *spec = &tier->spec;
    int32_t children = MAX(radix / 2, 1), pitch = leaves_per_rail(tier);
    bool tall = spec->levels > 0 ? spec->levels > 2 : spec->radix > 0 && tier->level[0].groups > radix;
    if (!tall || spec->rails != RAILS_JOINED)
        return;
    while (pitch > children ? pitch % children : children % pitch)
        pitch++;
    tier->level[0].groups = pitch * spec->rail_count;
}

static bool settle_levels(struct tier *tier, struct error *error)
{
    struct tier_spec *spec = &tier->spec;
    struct tier_level *level = tier->level;
    int32_t down = chips_per_leaf(tier) * ports_per_chip(tier);
    *level =
        (struct tier_level){.groups = leaves_per_rail(tier) * spec->rail_count / trees_per_domain(tier), .width = 1};
    bool alone = spec->levels == 0 && level->groups == 1;
    if (!alone)
        level->uplinks =
            spec->uplinks > 0 ? spec->uplinks : (int32_t)MIN(ceil(down / spec->oversubscription - 1e-9), 1e9);
    if (spec->radix > 0 && down + level->uplinks > spec->radix)
        return FAIL(error, "a leaf needs %d ports down and %d up, but radix is %d", down, level->uplinks, spec->radix);

    int32_t radix = spec->radix > 0 ? spec->radix : down + level->uplinks, count = 1;
    align_rails(tier, radix);
    for (bool top = alone; !top; level++) {
        count++;
        bool fits = spec->radix == 0 || level->groups <= radix;
        top = spec->levels > 0 ? count == spec->levels : fits;
        if (!fits && (top || count == TIER_LEVELS_MAX))
            return FAIL(error, "%d levels of %d-port switches cannot join %s leaves; raise radix", count, radix,
                        format_count(tier->level[0].groups).text);
        if (!add_level(level, top, radix, error))
            return false;
    }
    spec->levels = count;
    return true;
}

/* Of all the uplinks of a full group. */
static double uplink_bytes_per_s(const struct tier *tier, int32_t level)
{
    if (tier->spec.uplinks > 0)
        return (double)tier->spec.bytes_per_s * tier->spec.uplinks;
    double total = (double)tier->spec.bytes_per_s * chips_per_leaf(tier) / tier->spec.oversubscription;
    for (int32_t inner = 1; inner <= level; inner++)
        total *= tier->level[inner].children;
    return total;
}

static int32_t most_hops(const struct tier *tier, bool same_position)
{
    int32_t highest = same_position ? 0 : tier->spec.levels - 1;
    for (int32_t rail = 0; rail < tier->spec.rail_count / trees_per_domain(tier); rail++) {
        int32_t first = rail * rail_pitch(tier), last = first + leaves_per_rail(tier) - 1, level = 0;
        while (first != last) {
            level++;
            first /= tier->level[level].children;
            last /= tier->level[level].children;
        }
        highest = MAX(highest, level);
    }
    return 2 * (highest + 1);
}

static double assured_bytes_per_s(const struct tier *tier)
{
    double own = (double)tier->spec.bytes_per_s;
    return tier->spec.levels == 1 ? own : MIN(own, uplink_bytes_per_s(tier, 0) / chips_per_leaf(tier));
}

static double all_to_all_s(const struct tier *tier, double bytes_per_s)
{
    bool between_units = tier->stride == 1 || tier->spec.rails == RAILS_ONLY;
    return between_units ? (1 - 1.0 / tier->spec.size) / fmin(bytes_per_s, assured_bytes_per_s(tier)) : 0;
}

static bool chips_alike(const struct tier *tier)
{
    const struct tier_spec *spec = &tier->spec;
    return spec->levels <= 2 && (spec->size <= spec->leaf || spec->size % spec->leaf == 0) &&
           (spec->rail_count == 1 || spec->rail_count == tier->stride);
}

static bool settle(struct tier *tier, int32_t chip_count, double *links, struct error *error)
{
    struct tier_spec *spec = &tier->spec;
    if (!is_physical(tier))
        spec->routing = ROUTING_ADAPTIVE;
    if (spec->oversubscription <= 0)
        spec->oversubscription = 1;
    if (spec->levels != 0 && (spec->levels < 2 || spec->levels > TIER_LEVELS_MAX))
        return FAIL(error, "levels is 2 to %d", TIER_LEVELS_MAX);
    tier_share_bandwidth(tier, 1);
    if (!settle_leaf(tier, error) || !settle_levels(tier, error))
        return false;
    tier->taper = spec->uplinks > 0 ? (double)spec->leaf / spec->uplinks : spec->oversubscription;
    *links = chip_count;
    for (int32_t index = 0; index < spec->levels; index++) {
        struct tier_level *level = &tier->level[index];
        double nodes = (double)tier->domains * trees_per_domain(tier) * level->groups * nodes_per_group(tier, index);
        if (tier->node_count + nodes > FABRIC_LINKS_MAX)
            return FAIL(error, "this makes more than %s switches", format_count(FABRIC_LINKS_MAX).text);
        if (level->uplinks > 0 && uplink_bytes_per_s(tier, index) > BUNDLE_BYTES_PER_S_MAX)
            return FAIL(error, "uplinks would carry more than %s", format_si(BUNDLE_BYTES_PER_S_MAX, "B/s").text);
        level->first_node = tier->first_node + tier->node_count;
        level->node_width = level->width / nodes_per_group(tier, index);
        tier->node_count += (int32_t)nodes;
        *links += nodes * (is_physical(tier) ? level->uplinks : level->uplinks > 0);
    }
    return true;
}

/* What lies under a group. */
struct subtree {
    double bytes_per_s; /* the most that the links below can bring to it */
    double filled;      /* the share of its leaves that it has; 1 for a leaf that has any chip */
};

/* Returns the most that the group can pass on. Bundled uplinks match the leaves that are there. */
static double wire_uplinks(struct arena *arena, struct fabric *fabric, const struct tier *tier, int32_t level,
                           struct place place, struct subtree below)
{
    const struct tier_level *own = &tier->level[level], *above = own + 1;
    struct place parent = {place.domain, place.tree, place.group / above->children};
    double total = uplink_bytes_per_s(tier, level);
    struct fabric_link link = tier_link(tier, node_at(tier, level, place, 0), node_at(tier, level + 1, parent, 0));
    if (!is_physical(tier)) {
        link.bytes_per_s = (uint64_t)MAX(total * below.filled + 0.5, 1);
        link.cables = (int32_t)MIN(round(below.filled * own->width * own->uplinks) * tier->spec.planes, INT32_MAX);
        /* A switch that reduces is itself a source, which no link below it holds back. */
        link.never_full = below.bytes_per_s <= (double)link.bytes_per_s && !tier->spec.reduces;
        fabric_add_link(arena, fabric, link);
        return MIN(below.bytes_per_s, (double)link.bytes_per_s);
    }
    link.bytes_per_s = (uint64_t)MAX(total / own->width / own->uplinks + 0.5, 1);
    link.cables = tier->spec.planes;
    for (int32_t uplink = 0; uplink < own->width * own->uplinks; uplink++) {
        link.from = node_at(tier, level, place, uplink / own->uplinks);
        link.to = node_at(tier, level + 1, parent, uplink / above->parallel);
        fabric_add_link(arena, fabric, link);
    }
    return below.bytes_per_s;
}

static void wire(struct arena *arena, struct fabric *fabric, const struct tier *tier)
{
    /* By each group's first node; a group with no chips below it is left out. */
    struct subtree *subtrees = NEW_ARRAY(arena, struct subtree, tier->node_count);
    for (int32_t chip = 0; chip < fabric->chip_count; chip++) {
        int32_t leaf = node_at(tier, 0, leaf_of(tier, chip), 0);
        fabric_add_link(arena, fabric, tier_link(tier, chip, leaf));
        subtrees[leaf - tier->first_node].bytes_per_s += (double)tier->spec.bytes_per_s;
        subtrees[leaf - tier->first_node].filled = 1;
    }
    int32_t trees = trees_per_domain(tier);
    for (int32_t level = 0; level + 1 < tier->spec.levels; level++) {
        int32_t groups = tier->level[level].groups;
        for (int32_t index = 0; index < tier->domains * trees * groups; index++) {
            struct place place = {index / groups / trees, index / groups % trees, index % groups};
            struct place parent = {place.domain, place.tree, place.group / tier->level[level + 1].children};
            struct subtree own = subtrees[node_at(tier, level, place, 0) - tier->first_node];
            if (own.filled == 0)
                continue;
            struct subtree *above = &subtrees[node_at(tier, level + 1, parent, 0) - tier->first_node];
            above->bytes_per_s += wire_uplinks(arena, fabric, tier, level, place, own);
            above->filled += own.filled / tier->level[level + 1].children;
        }
    }
    arena_free(subtrees);
}

/* Path `way` of `ways` leaves the leaf by the uplink that many after the hashed one, and so on at each level. */
static void add_path(struct leg *leg, int32_t way, int32_t ways)
{
    const struct tier *tier = &leg->fabric->tiers.items[leg->tier];
    struct place up = leaf_of(tier, leg->from), down[TIER_LEVELS_MAX] = {leaf_of(tier, leg->to)};
    int32_t index[TIER_LEVELS_MAX] = {0}; /* within its group, of the switch used at each level, both up and down */
    int32_t level = 0;
    leg_open(leg, 1.0 / ways);
    leg_step(leg, node_at(tier, 0, up, 0), 0);
    for (; up.group != down[level].group; level++) {
        const struct tier_level *own = &tier->level[level], *above = own + 1;
        int32_t uplink = 0;
        if (is_physical(tier))
            uplink = (int32_t)((hash_mix(leg->hash, (uint64_t)level) % (uint64_t)own->uplinks + (uint64_t)way) %
                               (uint64_t)own->uplinks);
        index[level + 1] = (index[level] * own->uplinks + uplink) / above->parallel;
        up.group /= above->children;
        down[level + 1] = (struct place){up.domain, up.tree, down[level].group / above->children};
        leg_step(leg, node_at(tier, level + 1, up, index[level + 1]), (uint64_t)uplink);
    }
    while (level-- > 0)
        leg_step(leg, node_at(tier, level, down[level], index[level]),
                 hash_mix(leg->hash, (uint64_t)level + TIER_LEVELS_MAX) + (uint64_t)way);
    leg_step(leg, leg->to, 0);
}

static void route(struct leg *leg)
{
    const struct tier *tier = &leg->fabric->tiers.items[leg->tier];
    bool sprays = tier->spec.routing == ROUTING_SPRAY && leaf_of(tier, leg->from).group != leaf_of(tier, leg->to).group;
    int32_t ways = sprays ? MIN(tier->level[0].uplinks, ROUTE_PATHS_MAX) : 1;
    for (int32_t way = 0; way < ways; way++)
        add_path(leg, way, ways);
}

/* One node, however many ports it takes: its radix bears only on its price. */
static bool settle_switch(struct tier *tier, int32_t chip_count, double *links, struct error *error)
{
    int32_t radix = tier->spec.radix;
    tier->spec.leaf = tier->spec.size;
    tier->spec.radix = 0;
    bool settled = settle(tier, chip_count, links, error);
    tier->spec.radix = radix;
    return settled;
}

static bool settle_pcie(struct tier *tier, int32_t chip_count, double *links, struct error *error)
{
    tier->spec.levels = 2;
    tier->spec.uplinks = 1;
    tier->spec.technology = tier->spec.technology ? tier->spec.technology : "pcie";
    return settle(tier, chip_count, links, error);
}

static void describe_fat_tree(const struct tier *tier, struct value *map)
{
    value_put_number(map, "levels", tier->spec.levels);
    value_put_number(map, "rails", tier->spec.rail_count);
    value_put_bool(map, "rail_only", tier->spec.rails == RAILS_ONLY);
    value_put_number(map, "oversubscription", tier->spec.oversubscription);
}

static const struct key switch_keys[] = {
    {REDUCES_KEY},
    {"planes", KEY_INTEGER, SPEC(planes), "Physical switches that act as one switch; it changes counts, not speed.",
     .min = 1, .max = 1024},
    {"radix", KEY_INTEGER, SPEC(radix), "Ports of a switch, from which follow the levels that the tier needs.",
     .min = 4, .max = 65536},
    {0},
};
static const struct key fat_tree_keys[] = {
    {LEAF_KEY},
    {"oversubscription", KEY_VALUE, NO_FIELD,
     "A leaf's bandwidth down over its bandwidth up, as 2 or 2:1; 1 by default.", .forms = FORM_NUMBER | FORM_TEXT},
    {"rails", KEY_VALUE, NO_FIELD,
     "true: each chip position has its own leaves; only: and no spine joins them; a number: that many rails.",
     .forms = FORM_BOOL | FORM_NUMBER | FORM_TEXT, .choices = (const char *const[]){"only", NULL}},
    {"levels", KEY_INTEGER, SPEC(levels), "Levels of switches; 2 by default, or as `radix` needs.", .min = 2,
     .max = TIER_LEVELS_MAX},
    {0},
};
static const struct section switch_section = {switch_keys, .include = &regular_tier_section};
static const struct section fat_tree_section = {fat_tree_keys, .include = &switch_section};
static const struct section pcie_section = {(const struct key[]){{LEAF_KEY}, {0}}, .include = &regular_tier_section};
static const char *const plain_words[] = {"switch", "root"}, *const clos_words[] = {"leaf", "spine", "core",
                                                                                    "supercore"};

#define TREE                                                                                                           \
    .wire = wire, .route = route, .chips_alike = chips_alike, .most_hops = most_hops, .all_to_all_s = all_to_all_s,    \
    .assured_bytes_per_s = assured_bytes_per_s
/* Where there is only one path. */
#define ALL_ALIKE "dimension-order, balanced, adaptive or ecmp"

const struct tier_kind switch_topology = {{"switch", "One non-blocking switch.", &switch_section},
                                          TREE,
                                          .routings = ALL_ALIKE,
                                          .switch_words = plain_words,
                                          .settle = settle_switch};
const struct tier_kind fat_tree_topology = {
    {"fat-tree", "Leaves under spines, with or without rails.", &fat_tree_section},
    TREE,
    .scale_out = true,
    .routings = "adaptive, balanced, ecmp or spray",
    .switch_words = clos_words,
    .settle = settle,
    .describe = describe_fat_tree};
const struct tier_kind pcie_tree_topology = {
    {"pcie-tree", "Switches that each have one uplink to the root complex.", &pcie_section},
    TREE,
    .pcie = true,
    .routings = ALL_ALIKE,
    .switch_words = plain_words,
    .settle = settle_pcie};
