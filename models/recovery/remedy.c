#include "models/recovery/remedy.h"

#include "models/recovery/swap.h"

#include <string.h>

bool actions_include(const struct actions *actions, enum policy_kind kind)
{
    for (int32_t i = 0; i < actions->count; i++)
        if (actions->kinds[i] == kind)
            return true;
    return false;
}

void actions_add(struct actions *actions, enum policy_kind kind)
{
    if (!actions_include(actions, kind))
        actions->kinds[actions->count++] = kind;
}

/* A rank cannot be routed round, so `reroute` with nothing after it drops a dead chip's replica. It waits for
 * a live chip that is cut off. */
static bool ends_with_reroute(const struct actions *actions)
{
    return actions->count && actions->kinds[actions->count - 1] == POLICY_REROUTE;
}

static bool avoid(struct seating *seating, const struct incident *incident)
{
    return incident_cuts(incident) && !incident_hits(incident, seating) &&
           incidents_insert(seating->arena, &seating->detours, incident);
}

/* A restart leaves out of its routes the chips that it has given up, and their dead links. */
static bool avoid_abandoned(struct remedy *remedy, const struct health *health)
{
    bool changed = false;
    VEC_EACH(item, &health->active) {
        const struct incident *incident = *item;
        const struct fabric *fabric = health->system->fabric;
        bool of_chips = incident->effect == EFFECT_CHIPS_DOWN;
        for (int32_t i = 0; i < incident_link_count(incident); i++) {
            const struct fabric_link *link = &fabric->links.items[incident->fault->links.items[i]];
            of_chips |= MIN(link->from, link->to) < fabric->chip_count;
        }
        remedy->suspects.count = 0;
        incident_suspects(health->arena, incident, remedy->seating, &remedy->suspects);
        if (of_chips && !remedy->suspects.count)
            changed |= avoid(remedy->seating, incident);
    }
    return changed;
}

static void find_suspects(struct remedy *remedy, const struct health *health)
{
    const struct job_verdict *verdict = &remedy->verdict;
    bool too_slow = remedy->evict_slow || (!verdict->runs && !verdict->silent && !verdict->obstacles.count);
    remedy->suspects.count = 0;
    VEC_EACH(item, &health->active) {
        enum fault_effect effect = (*item)->effect;
        if (effect == EFFECT_CHIPS_DOWN || effect == EFFECT_CHIPS_STALLED || effect == EFFECT_CHIPS_WARNED ||
            incidents_include(&verdict->obstacles, *item) || (too_slow && incidents_include(&verdict->drags, *item)))
            incident_suspects(health->arena, *item, remedy->seating, &remedy->suspects);
    }
}

/* Whether spares are tried before any replica is dropped. */
static bool spares_first(const struct actions *actions)
{
    for (int32_t i = 0; i < actions->count && actions->kinds[i] != POLICY_SHRINK; i++)
        if (actions->kinds[i] == POLICY_SPARES)
            return true;
    return false;
}

static struct swap_rule swap_rule(const struct ground *ground, const struct health *health, bool spares)
{
    return (struct swap_rule){health->unfit, spares ? ground->recovery->spares.unit : SPARE_AUTO, spares, false};
}

/* The sound chips of the replicas that are already dropped stand in first. */
static bool shrink(struct remedy *remedy, const struct ground *ground, const struct health *health, int32_t rank)
{
    struct seating *seating = remedy->seating;
    struct swap_rule own = swap_rule(ground, health, false), spare = swap_rule(ground, health, true);
    if (seating->dropped.count &&
        (swap_out(seating, rank, &own) || (spares_first(&remedy->actions) && swap_out(seating, rank, &spare))))
        return true;
    int32_t replicas = ground->home->replica_count - seating->dropped.count;
    if (replicas <= ground->min_replicas) {
        remedy->lacks_memory |= replicas > ground->recovery->shrink.min_replicas;
        return false;
    }
    seating_drop(seating, ground->home->replica_of_rank[rank]);
    return true;
}

/* Swaps or drops as many suspects as it can. */
static bool evict(struct remedy *remedy, const struct ground *ground, const struct health *health, enum policy_kind how,
                  bool last_resort)
{
    struct swap_rule rule = swap_rule(ground, health, true);
    rule.stretches = last_resort;
    bool changed = false;
    find_suspects(remedy, health);
    VEC_EACH(chip, &remedy->suspects) {
        int32_t rank = remedy->seating->rank_of_chip[*chip];
        if (rank >= 0)
            changed |=
                how == POLICY_SPARES ? swap_out(remedy->seating, rank, &rule) : shrink(remedy, ground, health, rank);
    }
    remedy->took[how] |= changed;
    return avoid_abandoned(remedy, health) || changed;
}

/* Returns whether the seating changed. */
static bool apply(struct remedy *remedy, const struct ground *ground, const struct health *health, int32_t index)
{
    enum policy_kind action = remedy->actions.kinds[index];
    if (action != POLICY_REROUTE)
        return evict(remedy, ground, health, action, false);
    bool changed = false;
    VEC_EACH(incident, &health->active)
        changed |= avoid(remedy->seating, *incident);
    remedy->took[POLICY_REROUTE] |= changed && remedy->verdict.obstacles.count;
    if (!changed && !remedy->live && !remedy->verdict.obstacles.count && index == remedy->actions.count - 1)
        return evict(remedy, ground, health, POLICY_SHRINK, false);
    return changed;
}

void remedy_start(struct remedy *remedy, const struct ground *ground, const struct health *health,
                  const struct seating *current)
{
    const struct actions *actions = &remedy->actions;
    seating_copy(remedy->seating, current);
    memset(remedy->took, 0, sizeof remedy->took);
    remedy->lacks_memory = false;
    if (remedy->live)
        return;
    struct swap_rule rule = swap_rule(ground, health, spares_first(actions));
    swap_home(remedy->seating, &rule);
    /* A replica takes other chips than its own only if it can be dropped again, should a failed rank need them. */
    if (remedy->regrow)
        swap_regrow(remedy->seating, &rule, actions_include(actions, POLICY_SHRINK) || ends_with_reroute(actions));
}

enum prospect remedy_find(struct remedy *remedy, const struct ground *ground, struct health *health,
                          const struct seating *current)
{
    const struct actions *actions = &remedy->actions;
    if (actions->count && actions->kinds[0] == POLICY_NONE)
        return PROSPECT_LOST;
    remedy_start(remedy, ground, health, current);
    int32_t count = 0;
    while (count < actions->count && actions->kinds[count] != POLICY_RESTART && actions->kinds[count] != POLICY_NONE)
        count++;
    for (;;) {
        if (!health_examine(health, ground->speeds, remedy->seating, &remedy->verdict))
            return PROSPECT_UNKNOWN;
        bool runs = remedy->verdict.runs && !remedy->verdict.warned, changed = false;
        if (runs && !(remedy->evict_slow && remedy->verdict.drags.count))
            return PROSPECT_RUNS;
        for (int32_t i = 0; !changed && i < count; i++)
            changed = apply(remedy, ground, health, i);
        for (int32_t i = 0; !changed && i < count; i++)
            changed = actions->kinds[i] == POLICY_SPARES && evict(remedy, ground, health, POLICY_SPARES, true);
        if (!changed)
            return runs                                                             ? PROSPECT_RUNS
                   : count < actions->count && actions->kinds[count] == POLICY_NONE ? PROSPECT_LOST
                                                                                    : PROSPECT_WAITS;
    }
}
