#include "models/recovery/policies/absences.h"

#include <string.h>

static int32_t place_of(const struct actions *actions, enum policy_id id)
{
    int32_t place = 0;
    while (place < actions->count && actions->ids[place] != id)
        place++;
    return place;
}

bool actions_include(const struct actions *actions, enum policy_id id)
{
    return place_of(actions, id) < actions->count;
}

void actions_add(struct actions *actions, enum policy_id id)
{
    if (!actions_include(actions, id))
        actions->ids[actions->count++] = id;
}

bool reconfig_prefers(const struct reconfig *reconfig, enum policy_id id, enum policy_id other)
{
    return place_of(&reconfig->actions, id) < place_of(&reconfig->actions, other);
}

bool reconfig_falls_back(const struct reconfig *reconfig)
{
    const struct actions *actions = &reconfig->actions;
    return actions->count && policy_kinds[actions->ids[actions->count - 1]]->shrinks_last;
}

bool reconfig_needs_restart(const struct reconfig *reconfig)
{
    for (enum policy_id id = 0; id < POLICY_COUNT; id++)
        if (reconfig->took[id] && !policy_kinds[id]->live)
            return true;
    return false;
}

struct swap_rule reconfig_swap_rule(const struct reconfig *reconfig, bool spares)
{
    return (struct swap_rule){reconfig->health->unfit, spares ? reconfig->recovery->of[POLICY_SPARES].unit : SPARE_AUTO,
                              spares, false};
}

bool reconfig_avoid(struct reconfig *reconfig, const struct incident *incident)
{
    struct rank_map *map = reconfig->rank_map;
    return incident_cuts(incident) && !incident_hits(incident, map) &&
           incidents_insert(map->arena, &map->detours, incident);
}

/* A restart leaves out of its routes the chips that it has given up, and their dead links. An absent rank
 * is given up anew at each restart, so its links are not routed round. */
static bool avoid_abandoned(struct reconfig *reconfig, const struct health *health)
{
    bool changed = false;
    VEC_EACH(item, &health->active) {
        const struct incident *incident = *item;
        const struct fabric *fabric = health->system->fabric;
        bool of_chips = incident->effect == EFFECT_CHIPS_DOWN;
        for (int32_t i = 0; i < incident_link_count(incident); i++) {
            const struct fabric_link *link = &fabric->links.items[incident->fault->links.items[i]];
            of_chips |= fabric_link_lower_end(link) < fabric->chip_count &&
                        !rank_map_ignores(reconfig->rank_map, link->from) &&
                        !rank_map_ignores(reconfig->rank_map, link->to);
        }
        reconfig->suspects.count = 0;
        incident_suspects(health->arena, incident, reconfig->rank_map, &reconfig->suspects);
        if (of_chips && !reconfig->suspects.count)
            changed |= reconfig_avoid(reconfig, incident);
    }
    return changed;
}

static void find_suspects(struct reconfig *reconfig, const struct health *health)
{
    const struct job_verdict *verdict = &reconfig->verdict;
    bool too_slow = reconfig->evict_slow || (!verdict->runs && !verdict->silent && !verdict->obstacles.count);
    reconfig->suspects.count = 0;
    VEC_EACH(item, &health->active) {
        enum fault_effect effect = (*item)->effect;
        if (effect == EFFECT_CHIPS_DOWN || effect == EFFECT_CHIPS_STALLED || effect == EFFECT_CHIPS_WARNED ||
            incidents_include(&verdict->obstacles, *item) ||
            (too_slow && incidents_include(&verdict->slow_parts, *item)))
            incident_suspects(health->arena, *item, reconfig->rank_map, &reconfig->suspects);
    }
}

static bool evict(struct reconfig *reconfig, enum policy_id id, policy_evict *give_up)
{
    bool changed = false;
    find_suspects(reconfig, reconfig->health);
    VEC_EACH(chip, &reconfig->suspects)
        if (rank_map_holds(reconfig->rank_map, *chip))
            changed |= give_up(reconfig, reconfig->rank_map->rank_of_chip[*chip]);
    reconfig->took[id] |= changed;
    return avoid_abandoned(reconfig, reconfig->health) || changed;
}

/* A live chip that routes cannot reach is waited for, and not dropped. */
static bool apply(struct reconfig *reconfig, int32_t place)
{
    enum policy_id id = reconfig->actions.ids[place];
    const struct policy_kind *kind = policy_kinds[id];
    if (kind->apply ? kind->apply(reconfig) : evict(reconfig, id, kind->evict))
        return true;
    return kind->shrinks_last && place == reconfig->actions.count - 1 && !reconfig->live &&
           !(kind->live && reconfig->verdict.obstacles.count) && evict(reconfig, POLICY_SHRINK, shrink_policy.evict);
}

const char *reconfig_report(const struct reconfig *reconfig, enum policy_id id, struct phrase *detail)
{
    if (policy_kinds[id]->report)
        return policy_kinds[id]->report(reconfig, detail);
    int32_t before = absences_count(reconfig->before, id), after = absences_count(reconfig->rank_map, id);
    *detail = phrase_printf("%s %d of %d chips", policy_kinds[id]->stands_in ? "in place of" : "without", after,
                            reconfig->before->home->busy_ranks);
    if (!after)
        *detail = (struct phrase){"all ranks are back"};
    bool newly = false;
    VEC_EACH(rank, &reconfig->rank_map->absent)
        newly |= reconfig->rank_map->absent_by[*rank] == id && reconfig->before->absent_by[*rank] != id;
    return after < before && !newly ? "regrow" : after ? policy_names[id] : NULL;
}

/* A rank that has the chip takes the pinned one's in exchange. */
static void follow_pins(struct reconfig *reconfig)
{
    struct rank_map *map = reconfig->rank_map;
    for (int32_t rank = 0; rank < map->home->rank_count; rank++) {
        int32_t from = map->chip_of_rank[rank], to = reconfig->pins[rank];
        if (to < 0 || to == from || reconfig->health->unfit[to] || !rank_map_runs(map, rank))
            continue;
        int32_t other = map->rank_of_chip[to];
        if (other >= 0)
            rank_map_lift(map, other);
        rank_map_move(map, rank, to);
        if (other >= 0)
            rank_map_move(map, other, from);
    }
}

void reconfig_start(struct reconfig *reconfig)
{
    rank_map_copy(reconfig->rank_map, reconfig->before);
    if (!reconfig->live)
        rank_map_take_back(reconfig->rank_map, 0);
    memset(reconfig->took, 0, sizeof reconfig->took);
    reconfig->lacks_memory = false;
    for (enum policy_id id = 0; id < POLICY_COUNT && !reconfig->live; id++)
        if (policy_kinds[id]->undo)
            policy_kinds[id]->undo(reconfig);
    if (reconfig->pins && !reconfig->live)
        follow_pins(reconfig);
}

enum outlook reconfig_find(struct reconfig *reconfig)
{
    const struct actions *actions = &reconfig->actions;
    if (actions->count && actions->ids[0] == POLICY_NONE)
        return OUTLOOK_LOST;
    reconfig_start(reconfig);
    int32_t count = MIN(place_of(actions, POLICY_RESTART), place_of(actions, POLICY_NONE));
    for (;;) {
        absences_weigh(reconfig);
        if (!health_examine(reconfig->health, reconfig->speeds, reconfig->rank_map, &reconfig->verdict))
            return OUTLOOK_UNKNOWN;
        bool runs = reconfig->verdict.runs && !reconfig->verdict.warned, changed = false;
        if (runs && !(reconfig->evict_slow && reconfig->verdict.slow_parts.count))
            return OUTLOOK_RUNS;
        for (int32_t i = 0; !changed && i < count; i++)
            changed = apply(reconfig, i);
        for (const enum policy_id *id = actions->ids; !changed && id < actions->ids + count; id++)
            changed = policy_kinds[*id]->last_resort && evict(reconfig, *id, policy_kinds[*id]->last_resort);
        if (!changed)
            return runs                                                      ? OUTLOOK_RUNS
                   : reconfig_prefers(reconfig, POLICY_NONE, POLICY_RESTART) ? OUTLOOK_LOST
                                                                             : OUTLOOK_WAITS;
    }
}
