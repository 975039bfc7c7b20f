/* What the worst failure of one component of each kind takes down. */
#include "models/fabric/search.h"
#include "models/fabric/topology.h"

#include <string.h>

/* The links that may be visited for one kind of component; with more components than that allows, some are tried. */
#define TRIAL_BUDGET 4e6

enum component { COMPONENT_CHIPS, COMPONENT_LINK, COMPONENT_SWITCH };

/* The components of one kind. */
struct components {
    const char *name;
    enum component component;
    int32_t tier;      /* or -1 */
    int32_t chips;     /* in each, for COMPONENT_CHIPS */
    int32_vec members; /* first chips, links or nodes */
    int64_t physical;  /* how many there really are */
};

struct damage {
    int32_t chips_down;     /* dead, or cut off from the largest part that is left */
    int32_t chips_degraded; /* the rest that lose any of their own links */
    double bytes_per_s;     /* of the links lost, one way */
};

struct reachability {
    struct arena *arena;
    const struct fabric *fabric;
    bool *touched;         /* by node */
    bool *cut;             /* by link */
    int32_t *hops, *queue; /* a dead node counts as visited */
};

/* Takes `share` of each of the node's links. */
static void strike_node(struct reachability *reach, int32_t node, double share, struct damage *damage)
{
    const struct fabric *fabric = reach->fabric;
    reach->hops[node] = share >= 1 ? 0 : -1;
    for (int32_t out = fabric->first_out[node]; out < fabric->first_out[node + 1]; out++) {
        const struct fabric_link *link = &fabric->links.items[fabric->out_links[out]];
        reach->touched[link->to] = true;
        if (reach->hops[link->to] < 0)
            damage->bytes_per_s += (double)link->bytes_per_s * share;
    }
}

static struct damage try_failure(struct reachability *reach, const struct components *kind, int32_t member)
{
    const struct fabric *fabric = reach->fabric;
    size_t nodes = (size_t)fabric->node_count;
    memset(reach->hops, -1, nodes * sizeof *reach->hops);
    memset(reach->touched, 0, nodes * sizeof *reach->touched);
    memset(reach->cut, 0, (size_t)fabric->links.count * sizeof *reach->cut);
    struct damage damage = {0};
    if (kind->component == COMPONENT_LINK) {
        const struct fabric_link *link = &fabric->links.items[member];
        reach->cut[member] = reach->cut[member ^ 1] = link->cables == 1;
        reach->touched[link->from] = reach->touched[link->to] = true;
        damage.bytes_per_s = (double)link->bytes_per_s / link->cables;
    } else if (kind->component == COMPONENT_SWITCH) {
        strike_node(reach, member, 1.0 / topology_switches_in(fabric, member), &damage);
    } else {
        for (int32_t chip = member; chip < MIN(member + kind->chips, fabric->chip_count); chip++)
            strike_node(reach, chip, 1, &damage);
    }

    /* One chip that reaches no other is as cut off as the rest. */
    damage.chips_down = fabric->chip_count;
    for (int32_t chip = 0; chip < fabric->chip_count; chip++) {
        int32_t count = reach->hops[chip] < 0 ? search_onward(fabric, reach->cut, chip, reach->hops, reach->queue) : 0;
        int32_t chips = 0, degraded = 0;
        for (const int32_t *node = reach->queue; node < reach->queue + count; node++) {
            chips += *node < fabric->chip_count;
            degraded += *node < fabric->chip_count && reach->touched[*node];
        }
        if (fabric->chip_count - chips < damage.chips_down && (chips > 1 || fabric->chip_count <= 2))
            damage = (struct damage){fabric->chip_count - chips, degraded, damage.bytes_per_s};
    }
    return damage;
}

static bool worse(struct damage a, struct damage b)
{
    if (a.chips_down != b.chips_down)
        return a.chips_down > b.chips_down;
    return a.chips_degraded != b.chips_degraded ? a.chips_degraded > b.chips_degraded : a.bytes_per_s > b.bytes_per_s;
}

static void report_kind(struct reachability *reach, const struct components *kind, struct value *list)
{
    int32_t count = kind->members.count;
    if (count == 0)
        return;
    int32_t trials = (int32_t)MIN(MAX(TRIAL_BUDGET / (reach->fabric->links.count + 1), 2), count);
    struct damage worst = {0};
    for (int32_t trial = 0; trial < trials; trial++) {
        int64_t index = (int64_t)trial * (count - 1) / MAX(trials - 1, 1);
        struct damage damage = try_failure(reach, kind, kind->members.items[index]);
        if (worse(damage, worst))
            worst = damage;
    }
    struct value *row = value_put_map(list, NULL);
    value_put_text(row, "component", kind->name);
    if (kind->tier >= 0)
        value_put_number(row, "tier", kind->tier);
    value_put_number(row, "count", (double)kind->physical);
    value_put_number(row, "chips_down", worst.chips_down);
    value_put_number(row, "chips_degraded", worst.chips_degraded);
    value_put_number(row, "lost_bytes_per_s", worst.bytes_per_s);
    value_put_bool(row, "exact", trials == count);
}

static void report_chips(struct reachability *reach, const char *name, int32_t chips, struct value *list)
{
    struct components kind = {.name = name, .component = COMPONENT_CHIPS, .tier = -1, .chips = chips};
    for (int32_t chip = 0; chips > 0 && chip < reach->fabric->chip_count; chip += chips)
        VEC_PUSH(reach->arena, &kind.members, chip);
    kind.physical = kind.members.count;
    report_kind(reach, &kind, list);
}

static void report_tier(struct reachability *reach, int32_t index, struct value *list)
{
    const struct fabric *fabric = reach->fabric;
    const struct tier *tier = &fabric->tiers.items[index];
    struct components links[] = {{.name = "link", .component = COMPONENT_LINK, .tier = index},
                                 {.name = "switch-link", .component = COMPONENT_LINK, .tier = index}};
    for (int32_t link = tier->first_link; link < tier->first_link + tier->link_count; link += 2) {
        const struct fabric_link *own = &fabric->links.items[link];
        struct components *kind = &links[fabric_link_lower_end(own) >= fabric->chip_count];
        if (own->cables > 0)
            VEC_PUSH(reach->arena, &kind->members, link);
        kind->physical += own->cables;
    }
    report_kind(reach, &links[0], list);
    report_kind(reach, &links[1], list);

    struct components levels[TIER_LEVELS_MAX] = {0};
    for (int32_t node = tier->first_node; node < tier->first_node + tier->node_count; node++) {
        struct components *kind = &levels[tier_level_of(tier, node)];
        int32_t switches = topology_switches_in(fabric, node);
        kind->physical += switches;
        if (switches > 0)
            VEC_PUSH(reach->arena, &kind->members, node);
    }
    for (int32_t level = 0; level < tier->spec.levels && tier->node_count > 0; level++) {
        levels[level].name = tier->spec.kind->switch_words[level];
        levels[level].component = COMPONENT_SWITCH;
        levels[level].tier = index;
        report_kind(reach, &levels[level], list);
    }
}

void topology_fault_domains(struct arena *arena, const struct system *system, struct value *list)
{
    const struct fabric *fabric = system->fabric;
    struct reachability reach = {.arena = arena,
                                 .fabric = fabric,
                                 .cut = NEW_ARRAY(arena, bool, fabric->links.count),
                                 .touched = NEW_ARRAY(arena, bool, fabric->node_count),
                                 .hops = NEW_ARRAY(arena, int32_t, fabric->node_count),
                                 .queue = NEW_ARRAY(arena, int32_t, fabric->node_count)};
    report_chips(&reach, "chip", 1, list);
    report_chips(&reach, "node", system->chips_per_node, list);
    report_chips(&reach, "rack", system->chips_per_rack, list);
    for (int32_t tier = 0; tier < fabric->tiers.count; tier++)
        report_tier(&reach, tier, list);
}
