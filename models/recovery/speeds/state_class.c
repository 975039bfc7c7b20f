#include "models/recovery/speeds/state_class.h"

#include "models/runtime/messages/buffers.h"

#include <math.h>
#include <stdlib.h>

struct classifier {
    const struct home *home;
    const struct roles *roles;
    bool blocks[FABRIC_TIERS_MAX]; /* where a chip is can change its bandwidth to others */
    bool isolates_nodes;           /* units of the outermost tier compete for no link, and pause none */
    bool drops_freely;             /* which DP replicas are dropped changes no bandwidth */
};

/* Keys are sums of these, so that order does not matter. */
static uint64_t term(uint64_t tag, int64_t a, int64_t b, double factor)
{
    return hash_mix(hash_mix(hash_mix(hash_mix(0, tag), (uint64_t)a), (uint64_t)b), (uint64_t)llround(factor * 1e12));
}

bool state_detours(const struct state *state)
{
    VEC_EACH(incident, &state->damage)
        if (incident_cuts(*incident))
            return true;
    return false;
}

bool state_wounds(struct arena *arena, const struct state *state, incident_refs *wounds)
{
    const struct home *home = state->rank_map->home;
    bool *wounded = NEW_ARRAY(arena, bool, home->replica_count), separate = true;
    VEC_EACH(incident, &state->damage) {
        int32_t before = wounds->count;
        for (int32_t i = 0; incident_cuts(*incident) && i < incident_link_count(*incident); i++) {
            const struct fabric_link *link = &home->system->fabric->links.items[(*incident)->fault->links.items[i]];
            int32_t rank = rank_map_own_rank(state->rank_map, fabric_link_lower_end(link));
            if (rank < 0)
                continue;
            separate &= !wounded[home->replica_of_rank[rank]];
            wounded[home->replica_of_rank[rank]] = true;
            if (wounds->count == before)
                VEC_PUSH(arena, wounds, *incident);
        }
    }
    return separate;
}

uint64_t state_key(const struct state *state)
{
    const struct rank_map *rank_map = state->rank_map;
    uint64_t key = 0;
    VEC_EACH(replica, &rank_map->dropped)
        key += term('d', *replica, 0, 0);
    VEC_EACH(rank, &rank_map->moved)
        key += term('m', *rank, rank_map->chip_of_rank[*rank], 0);
    VEC_EACH(item, &state->damage) {
        const struct incident *incident = *item;
        for (int32_t chip = incident->first_chip; chip < incident->end_chip; chip++)
            key += term('c', chip, incident->effect, incident->factor);
        for (int32_t i = 0; i < incident_link_count(incident); i++)
            key += term('l', incident->fault->links.items[i] / 2, 0, incident->factor);
    }
    return key;
}

uint64_t slowdowns_key(const struct slowdown *slowdowns, int32_t count)
{
    uint64_t key = 0;
    for (int32_t i = 0; i < count; i++)
        key += term(slowdowns[i].role, 0, 0, slowdowns[i].factor);
    return key;
}

/* Whether no unit of the outermost tier, such as a node, is shared between DP replicas. */
static bool replicas_fill_units(const struct home *home)
{
    const struct fabric *fabric = home->system->fabric;
    int32_t stride = home_unit_chips(home), last = -1;
    for (int32_t chip = 0; chip < fabric->chip_count; chip++) {
        int32_t rank = home->rank_of_chip[chip];
        if (rank < 0)
            continue;
        if (last >= 0 && last / stride == chip / stride &&
            home->replica_of_rank[home->rank_of_chip[last]] != home->replica_of_rank[rank])
            return false;
        last = chip;
    }
    return true;
}

struct classifier *classifier_create(struct arena *arena, const struct home *home, const struct roles *roles)
{
    const struct fabric *fabric = home->system->fabric;
    struct classifier *classifier = NEW(arena, struct classifier);
    *classifier = (struct classifier){.home = home, .roles = roles};
    VEC_EACH(link, &fabric->links) {
        bool to_switch = (link->from < fabric->chip_count) != (link->to < fabric->chip_count);
        classifier->blocks[link->tier] |= !to_switch && !link->never_full;
    }
    bool blocks = classifier->blocks[MAX(0, fabric->tiers.count - 1)];
    classifier->isolates_nodes = !blocks && fabric->tiers.count && !fabric_is_lossless(fabric);
    classifier->drops_freely = !blocks && replicas_fill_units(home);
    return classifier;
}

static const struct fabric_link *port(const struct fabric *fabric, int32_t chip, int32_t index)
{
    return &fabric->links.items[fabric->out_links[fabric->first_out[chip] + index]];
}

static bool chips_match(const struct system *system, int32_t chip, int32_t other)
{
    const struct fabric *fabric = system->fabric;
    int32_t ports = fabric->first_out[chip + 1] - fabric->first_out[chip];
    bool match = system_chip(system, chip) == system_chip(system, other) &&
                 ports == fabric->first_out[other + 1] - fabric->first_out[other];
    for (int32_t i = 0; match && i < ports; i++)
        match = port(fabric, chip, i)->bytes_per_s == port(fabric, other, i)->bytes_per_s &&
                port(fabric, chip, i)->latency_ps == port(fabric, other, i)->latency_ps;
    return match;
}

/* 0 if the rank moved to a like chip on its own rail, under switches that cannot be congested, together with all of its
 * unit of that tier. Otherwise a number for the kind of move. */
static uint64_t move_kind(const struct classifier *classifier, const struct rank_map *rank_map, int32_t rank)
{
    const struct home *home = classifier->home;
    const struct fabric *fabric = home->system->fabric;
    int32_t from = home->chip_of_rank[rank], to = rank_map->chip_of_rank[rank];
    int32_t common = fabric_common_tier(fabric, from, to);
    const struct tier *tier = &fabric->tiers.items[common];
    bool whole = tier_position(tier, from) == tier_position(tier, to), blocked = false;
    int32_t first = from - tier_position(tier, from);
    for (int32_t chip = first; whole && chip < MIN(first + tier->stride, fabric->chip_count); chip++)
        whole = home->rank_of_chip[chip] < 0 || rank_map->chip_of_rank[home->rank_of_chip[chip]] == chip + to - from;
    for (int32_t outer = common; outer < fabric->tiers.count; outer++) {
        tier = &fabric->tiers.items[outer];
        blocked |= classifier->blocks[outer] ||
                   (tier->spec.rails != RAILS_NONE &&
                    (tier_position(tier, from) - tier_position(tier, to)) % tier->spec.rail_count != 0);
    }
    bool match = chips_match(home->system, from, to);
    if (whole && match && !blocked)
        return 0;
    int64_t chip_kind = system_chip(home->system, to) - home->system->chip_kinds.items;
    return term('m', common, chip_kind * 4 + (whole ? 2 : 0) + match, 0);
}

static int compare_slowdowns(const void *left, const void *right)
{
    const struct slowdown *a = left, *b = right;
    return a->role != b->role ? (a->role < b->role ? -1 : 1) : (a->factor > b->factor) - (a->factor < b->factor);
}

/* Leaves one for each role: the slowest, or else the product. Returns how many there were as slow as the slowest. */
static int32_t merge(slowdown_vec *list, bool multiply)
{
    VEC_SORT(list, compare_slowdowns);
    int32_t kept = 0, slowest = 0;
    VEC_EACH(item, list) {
        if (!kept || list->items[kept - 1].role != item->role)
            list->items[kept++] = *item;
        else if (multiply)
            list->items[kept - 1].factor *= item->factor;
        slowest += item->factor == list->items[kept - 1].factor;
    }
    list->count = kept;
    return slowest;
}

/* The factor of each damaged chip and link. A part's number is its rank, or the chip count plus its link. */
static slowdown_vec damaged_parts(struct arena *arena, const struct state *state)
{
    const struct rank_map *rank_map = state->rank_map;
    uint64_t chips = (uint64_t)rank_map->home->system->fabric->chip_count;
    slowdown_vec parts = {0};
    VEC_EACH(item, &state->damage) {
        const struct incident *incident = *item;
        int32_vec links = {0};
        incident_links(arena, rank_map->home->system->fabric, incident, &links);
        VEC_EACH(link, &links)
            VEC_PUSH(arena, &parts,
                     (struct slowdown){.role = chips + (uint64_t)*link / 2,
                                       .factor = incident_cuts(incident) ? 0 : incident->factor});
        for (int32_t chip = incident->first_chip; incident_slows(incident) && chip < incident->end_chip; chip++)
            if (rank_map_own_rank(rank_map, chip) >= 0)
                VEC_PUSH(arena, &parts,
                         (struct slowdown){.role = (uint64_t)rank_map->rank_of_chip[chip], .factor = incident->factor});
    }
    merge(&parts, true);
    return parts;
}

/* The link that did this one's work before any rank moved, or -1 if that cannot be told. */
static int32_t link_at_home(const struct rank_map *rank_map, int32_t duplex)
{
    const struct system *system = rank_map->home->system;
    const struct fabric *fabric = system->fabric;
    const struct fabric_link *ends = &fabric->links.items[2 * (size_t)duplex];
    int32_t chip = fabric_link_lower_end(ends), index = 0;
    if (rank_map_own_rank(rank_map, chip) < 0 || MAX(ends->from, ends->to) < fabric->chip_count)
        return -1;
    int32_t home = rank_map->home->chip_of_rank[rank_map->rank_of_chip[chip]];
    while (fabric->out_links[fabric->first_out[chip] + index] / 2 != duplex)
        index++;
    return chips_match(system, chip, home) ? fabric->out_links[fabric->first_out[home] + index] / 2 : -1;
}

/* Whether it is a link of a unit with no ranks, under switches that cannot be congested. The job does as well without.
 */
static bool serves_idle_node(const struct classifier *classifier, const struct rank_map *rank_map, int32_t duplex)
{
    const struct fabric *fabric = classifier->home->system->fabric;
    const struct fabric_link *link = &fabric->links.items[2 * (size_t)duplex];
    int32_t chip = fabric_link_lower_end(link), size = home_unit_chips(classifier->home), first = chip - chip % size;
    bool idle = classifier->isolates_nodes && chip < fabric->chip_count;
    for (int32_t each = first; idle && each < first + size; each++)
        idle = rank_map_own_rank(rank_map, each) < 0;
    return idle;
}

/* Adds the damage to the class's slowdowns, and what those do not bound to `unbounded`. */
static void classify_damage(struct arena *arena, const struct classifier *classifier, const struct state *state,
                            struct state_class *class, slowdown_vec *unbounded)
{
    const struct fabric *fabric = classifier->home->system->fabric;
    const struct roles *roles = classifier->roles;
    slowdown_vec parts = damaged_parts(arena, state);
    VEC_EACH(part, &parts) {
        int32_t rank = (int32_t)part->role, duplex = rank - fabric->chip_count;
        int32_t home = duplex >= 0 && class->displaced ? link_at_home(state->rank_map, duplex) : duplex;
        if (duplex >= 0) {
            const struct fabric_link *link = &fabric->links.items[2 * (size_t)duplex];
            class->confined &= fabric_link_lower_end(link) < fabric->chip_count;
        }
        if (duplex >= 0 && part->factor == 0) {
            if (!serves_idle_node(classifier, state->rank_map, duplex))
                VEC_PUSH(arena, unbounded,
                         (struct slowdown){.role = roles->of_link[ROLE_BROAD][home < 0 ? duplex : home], .factor = 0});
            continue;
        }
        if (duplex >= 0 && home < 0) {
            VEC_PUSH(arena, unbounded,
                     (struct slowdown){.role = term('l', fabric->links.items[2 * (size_t)duplex].tier, 0, 0),
                                       .factor = part->factor});
            home = duplex;
        }
        uint64_t *const *role_of = duplex < 0 ? roles->of_rank : roles->of_link;
        int32_t index = duplex < 0 ? rank : home;
        for (enum role_grain grain = 0; grain < ROLE_GRAINS; grain++)
            VEC_PUSH(arena, &class->slowdowns[grain],
                     (struct slowdown){role_of[grain][index], part->factor, role_of[ROLE_BROAD][index]});
    }
}

struct state_class state_classify(struct arena *arena, const struct classifier *classifier, const struct state *state)
{
    const struct rank_map *rank_map = state->rank_map;
    struct state_class class = {.displaced = rank_map->moved.count || rank_map->dropped.count,
                                .confined = classifier->isolates_nodes && state_detours(state)};
    slowdown_vec unbounded = {0};
    if (rank_map->dropped.count && !classifier->drops_freely)
        VEC_PUSH(arena, &unbounded, (struct slowdown){.role = 'd', .factor = 0});
    VEC_EACH(rank, &rank_map->moved) {
        uint64_t kind = move_kind(classifier, rank_map, *rank);
        if (kind)
            VEC_PUSH(arena, &unbounded, (struct slowdown){.role = kind, .factor = 0});
    }
    classify_damage(arena, classifier, state, &class, &unbounded);
    class.bounded = !unbounded.count && !state_detours(state);
    merge(&class.slowdowns[ROLE_BROAD], false);
    class.slow_parts = merge(&class.slowdowns[ROLE_NARROW], false);
    class.key = term('k', (int64_t)log_step(merge(&unbounded, false), 2), 0, 0);
    VEC_EACH(kind, &unbounded)
        class.key += hash_mix(kind->role, log_step(kind->factor, 1.25));
    return class;
}
