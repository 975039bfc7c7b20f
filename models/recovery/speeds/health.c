#include "models/recovery/speeds/health.h"

#include "models/facility/change.h"

struct health *health_create(struct arena *arena, const struct system *system)
{
    int32_t chips = system->fabric->chip_count;
    struct health *health = NEW(arena, struct health);
    *health = (struct health){.arena = arena,
                              .system = system,
                              .unfit = NEW_ARRAY(arena, int32_t, chips),
                              .deaths = NEW_ARRAY(arena, int32_t, chips)};
    return health;
}

static const struct fabric_link *link_of(const struct system *system, const struct incident *incident, int32_t i)
{
    return &system->fabric->links.items[incident->fault->links.items[i]];
}

/* The chip that a link is blamed on, or -1. */
static int32_t blamed_end(const struct system *system, const struct fabric_link *link)
{
    int32_t chips = system->fabric->chip_count;
    return link->from < chips ? link->from : link->to < chips ? link->to : -1;
}

static void count(struct health *health, const struct incident *incident, int32_t change)
{
    if (incident->effect == EFFECT_HIDDEN)
        return;
    for (int32_t chip = incident->first_chip; chip < incident->end_chip; chip++) {
        health->unfit[chip] += change;
        if (incident->effect == EFFECT_CHIPS_DOWN) {
            health->dead_chips -= health->deaths[chip] > 0;
            health->deaths[chip] += change;
            health->dead_chips += health->deaths[chip] > 0;
        }
    }
    for (int32_t i = 0; i < incident_link_count(incident); i++) {
        int32_t chip = blamed_end(health->system, link_of(health->system, incident, i));
        if (chip >= 0)
            health->unfit[chip] += change;
    }
}

void health_add(struct health *health, const struct incident *incident)
{
    incidents_insert(health->arena, &health->active, incident);
    count(health, incident, 1);
}

void health_remove(struct health *health, const struct incident *incident)
{
    incidents_forget(&health->active, incident);
    count(health, incident, -1);
}

int64_t health_next_end_ns(const struct health *health)
{
    int64_t next_ns = NS_NEVER;
    VEC_EACH(incident, &health->active)
        next_ns = MIN(next_ns, (*incident)->end_ns);
    return next_ns;
}

void incident_suspects(struct arena *arena, const struct incident *incident, const struct rank_map *rank_map,
                       int32_vec *chips)
{
    const struct system *system = rank_map->home->system;
    for (int32_t chip = incident->first_chip; chip < incident->end_chip; chip++)
        if (rank_map_holds(rank_map, chip))
            VEC_PUSH(arena, chips, chip);
    for (int32_t i = 0; i < incident_link_count(incident); i++) {
        int32_t chip = blamed_end(system, link_of(system, incident, i));
        if (chip >= 0 && rank_map_holds(rank_map, chip))
            VEC_PUSH(arena, chips, chip);
    }
}

bool incident_hits(const struct incident *incident, const struct rank_map *rank_map)
{
    for (int32_t chip = incident->first_chip; chip < incident->end_chip; chip++)
        if (rank_map_holds(rank_map, chip))
            return true;
    return false;
}

static bool in_the_way(struct health *health, const struct speeds *speeds, const struct speed *speed,
                       const struct incident *incident)
{
    health->links.count = 0;
    incident_links(health->arena, health->system->fabric, incident, &health->links);
    VEC_EACH(link, &health->links)
        if (speeds_uses_link(speeds, &health->state, speed, *link))
            return true;
    return false;
}

/* Whether the running ranks can all reach each other round the state's dead parts. */
static bool connected(struct health *health)
{
    const struct fabric *fabric = health->system->fabric;
    const struct rank_map *rank_map = health->state.rank_map;
    struct arena *scratch = arena_create(health->arena);
    bool *dead = NEW_ARRAY(scratch, bool, fabric->links.count / 2),
         *seen = NEW_ARRAY(scratch, bool, fabric->node_count);
    int32_t *queue = NEW_ARRAY(scratch, int32_t, fabric->node_count), queued = 1, reached = 0;
    health->links.count = 0;
    VEC_EACH(incident, &health->state.damage)
        if (incident_cuts(*incident))
            incident_links(health->arena, fabric, *incident, &health->links);
    VEC_EACH(link, &health->links)
        dead[*link / 2] = true;
    while (!rank_map_holds(rank_map, queue[0]))
        queue[0]++;
    seen[queue[0]] = true;
    for (int32_t next = 0; next < queued; next++) {
        int32_t node = queue[next];
        reached += rank_map_holds(rank_map, node);
        for (int32_t out = fabric->first_out[node]; out < fabric->first_out[node + 1]; out++) {
            int32_t link = fabric->out_links[out], to = fabric->links.items[link].to;
            if (!dead[link / 2] && !seen[to]) {
                seen[to] = true;
                queue[queued++] = to;
            }
        }
    }
    arena_destroy(scratch);
    return reached == rank_map->home->busy_ranks - rank_map->dropped.count * rank_map->home->replica_ranks;
}

/* Sorts the active incidents by what they do to the undamaged job. Returns whether it needs any of its detours. */
static bool find_damage(struct health *health, const struct speeds *speeds, const struct speed *undamaged,
                        struct job_verdict *verdict)
{
    const struct rank_map *rank_map = health->state.rank_map;
    bool detours = false;
    VEC_EACH(item, &health->active) {
        const struct incident *incident = *item;
        if (incident->effect == EFFECT_CHIPS_SLOW
                ? incident_hits(incident, rank_map)
                : incident_slows(incident) && in_the_way(health, speeds, undamaged, incident))
            VEC_PUSH(health->arena, &verdict->slow_parts, incident);
        if (!incident_cuts(incident) || !in_the_way(health, speeds, undamaged, incident))
            continue;
        if (rank_map_avoids(rank_map, incident))
            detours = true;
        else
            VEC_PUSH(health->arena, &verdict->obstacles, incident);
    }
    return detours;
}

/* A detour may take any link, so with one every slow link counts, and every dead part that is avoided. */
static void list_damage(struct health *health, const struct job_verdict *verdict, bool detours)
{
    struct state *state = &health->state;
    VEC_EACH(part, &verdict->slow_parts)
        if (!detours || (*part)->effect != EFFECT_LINKS_SLOW)
            VEC_PUSH(health->arena, &state->damage, *part);
    VEC_EACH(incident, &health->active)
        if (detours && ((*incident)->effect == EFFECT_LINKS_SLOW || rank_map_avoids(state->rank_map, *incident)))
            VEC_PUSH(health->arena, &state->damage, *incident);
}

bool health_examine(struct health *health, const struct speeds *speeds, const struct rank_map *rank_map,
                    struct job_verdict *verdict)
{
    verdict->silent = verdict->warned = verdict->runs = false;
    verdict->obstacles.count = verdict->slow_parts.count = 0;
    VEC_EACH(item, &health->active) {
        enum fault_effect effect = (*item)->effect;
        if (effect == EFFECT_CHIPS_DOWN || effect == EFFECT_CHIPS_STALLED)
            verdict->silent = verdict->silent || incident_hits(*item, rank_map);
        if (effect == EFFECT_CHIPS_WARNED)
            verdict->warned = verdict->warned || incident_hits(*item, rank_map);
    }
    if (verdict->silent)
        return true;

    struct speed speed;
    health->state.rank_map = rank_map;
    health->state.damage.count = 0;
    if (!speeds_find(speeds, &health->state, &speed))
        return false;
    bool detours = find_damage(health, speeds, &speed, verdict);
    if (verdict->obstacles.count)
        return true;
    list_damage(health, verdict, detours);
    bool joined = !detours || connected(health);
    if (joined && health->state.damage.count && !speeds_find(speeds, &health->state, &speed))
        return false;
    VEC_EACH(incident, &health->active)
        if (detours && incident_cuts(*incident) &&
            (!joined ? rank_map_avoids(rank_map, *incident)
                     : !rank_map_avoids(rank_map, *incident) && in_the_way(health, speeds, &speed, *incident)))
            VEC_PUSH(health->arena, &verdict->obstacles, *incident);
    verdict->runs = speed.completes && !verdict->obstacles.count;
    verdict->time_ps = speed.time_ps;
    verdict->borrowed = !speed.carries;
    return true;
}

/* A dead chip leaves its host's memory whole. */
static bool takes_host(const struct incident *incident)
{
    bool one_chip =
        incident->fault ? incident->fault->target == DOMAIN_CHIP : incident->name == change_names[THERMAL_SHUTDOWN];
    return incident->effect == EFFECT_CHIPS_DOWN && !one_chip;
}

static bool host_down(const struct health *health, int32_t chip)
{
    VEC_EACH(incident, &health->active)
        if (takes_host(*incident) && chip >= (*incident)->first_chip && chip < (*incident)->end_chip)
            return true;
    return false;
}

bool health_loses_memory(const struct health *health, const struct rank_map *rank_map)
{
    const struct home *home = rank_map->home;
    VEC_EACH(incident, &health->active) {
        for (int32_t chip = (*incident)->first_chip; takes_host(*incident) && chip < (*incident)->end_chip; chip++) {
            if (!rank_map_holds(rank_map, chip))
                continue;
            int32_t holder = (rank_map->rank_of_chip[chip] + home->busy_ranks / 2) % home->busy_ranks;
            if (host_down(health, rank_map->chip_of_rank[holder]))
                return true;
        }
    }
    return false;
}
