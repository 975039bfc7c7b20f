#include "models/recovery/campaign/repeat.h"

#include "models/recovery/campaign/hooks.h"
#include "models/recovery/campaign/journal.h"
#include "models/recovery/campaign/supervisor.h"
#include "sim/random.h"

#include <math.h>

struct repeat *repeat_create(const struct setup *setup, int32_t index, int32_t events_max)
{
    struct arena *arena = arena_create(NULL);
    struct repeat *repeat = NEW(arena, struct repeat);
    *repeat = (struct repeat){arena, setup, index, .ledger = {.arena = arena, .system = setup->experiment->system},
                              .events_max = events_max};
    return repeat;
}

void repeat_destroy(struct repeat *repeat)
{
    VEC_EACH(job, &repeat->jobs)
        hooks_close(*job);
    arena_destroy(repeat->arena);
}

double repeat_random(const struct repeat *repeat, const char *purpose, uint64_t key)
{
    return random_at(hash_mix(
        hash_mix(hash_text(hash_mix(0, repeat->setup->experiment->seed), purpose), (uint64_t)repeat->index), key));
}

static void start_heat(struct repeat *repeat, bool logged)
{
    const struct setup *setup = repeat->setup;
    repeat->heat = heat_create(repeat->arena, setup->climate, history_sensor_seed(setup->hazards, repeat->index),
                               &repeat->history, logged ? &repeat->totals.loads : NULL);
}

static void start(struct repeat *repeat)
{
    const struct setup *setup = repeat->setup;
    repeat->started = true;
    repeat->health = health_create(repeat->arena, setup->experiment->system);
    repeat->failed = !history_draw(repeat->arena, setup->hazards, repeat->index, &repeat->history, &repeat->error);
    bool logged = setup->hazards->climate && repeat->index == 0, heated = logged;
    VEC_EACH(incident, &repeat->history)
        heated |= incident->effect == EFFECT_HIDDEN;
    if (heated)
        start_heat(repeat, logged);
    VEC_EACH(own, &setup->jobs)
        VEC_PUSH(repeat->arena, &repeat->jobs, job_start(repeat, *own));
    VEC_EACH(job, &repeat->jobs) {
        hooks_open(*job);
        supervisor_set_interval(*job);
    }
}

void repeat_record(struct repeat *repeat, int32_t node, const char *kind)
{
    if (recovery_lists(repeat->setup->recovery, POLICY_SCRIPT))
        VEC_PUSH(repeat->arena, &repeat->records, (struct node_record){node, repeat->now_ns, kind});
}

void repeat_hold(struct repeat *repeat, int32_t first_chip, int32_t end_chip, int64_t until_ns,
                 const struct incident *origin)
{
    struct incident hold = {repeat->now_ns,       until_ns,          EFFECT_CHIPS_WARNED, .first_chip = first_chip,
                            .end_chip = end_chip, .name = "evicted", .origin = origin};
    if (until_ns > repeat->now_ns)
        health_add(repeat->health, arena_copy(repeat->arena, &hold, 1, sizeof hold));
    repeat->changed = true;
}

void repeat_evict(struct repeat *repeat, int32_t node, double for_s, const char *kind, const struct incident *origin)
{
    const struct system *system = repeat->health->system;
    int32_t first = node * system->chips_per_node;
    journal_note(repeat, kind, phrase_printf("node %d", node).text, "out of service for %s",
                 isinf(for_s) ? "good" : format_seconds(for_s).text);
    repeat_record(repeat, node, "evicted");
    repeat_hold(repeat, first, MIN(first + system->chips_per_node, system->fabric->chip_count),
                ns_add(repeat->now_ns, ns_from_s(for_s)), origin);
}

void repeat_cap_power(struct repeat *repeat, struct fault cap)
{
    incident_vec one = {0};
    cap.at_s = ns_to_s(repeat->now_ns);
    incidents_add(repeat->arena, &one, repeat->health->system, arena_copy(repeat->arena, &cap, 1, sizeof cap), NULL);
    one.items->start_ns = repeat->now_ns;
    if (!repeat->heat) {
        start_heat(repeat, false);
        heat_advance(repeat->heat, repeat->now_ns);
    }
    heat_add_cap(repeat->heat, one.items);
    journal_begin(repeat, one.items);
    if (repeat->index == 0)
        VEC_PUSH(repeat->arena, &repeat->totals.caps, cap);
}

/* When something next fails or is repaired, or the campaign ends. */
static int64_t next_change_ns(const struct repeat *repeat)
{
    int64_t next_ns = MIN(health_next_end_ns(repeat->health), repeat->setup->duration_ns);
    if (repeat->next_incident < repeat->history.count)
        next_ns = MIN(next_ns, repeat->history.items[repeat->next_incident].start_ns);
    VEC_EACH(job, &repeat->jobs)
        next_ns = MIN(next_ns, (*job)->crash_ns);
    return next_ns;
}

/* Tells the thermal model how hard the chips work. Returns when that, or their heat, may next change. */
static int64_t load_chips(struct repeat *repeat)
{
    struct job_work *works = NEW_ARRAY(repeat->arena, struct job_work, repeat->jobs.count);
    int64_t until_ns = NS_NEVER;
    for (int32_t i = 0; i < repeat->jobs.count; i++)
        works[i] = job_work(repeat->jobs.items[i], heat_is_transient(repeat->heat), &until_ns);
    heat_set_work(repeat->heat, works, repeat->jobs.count);
    arena_free(works);
    return MIN(until_ns, heat_next_ns(repeat->heat));
}

/* False if the repeat's time is up. All jobs stop where the first does. */
static bool pass_time(struct repeat *repeat)
{
    int64_t from_ns = repeat->now_ns, until_ns = next_change_ns(repeat), tick_ns = NS_NEVER;
    int64_t heat_ns = repeat->heat ? load_chips(repeat) : NS_NEVER;
    bool runs = false, lives = repeat->setup->duration_ns != NS_NEVER;
    until_ns = MIN(until_ns, heat_ns);
    VEC_EACH(item, &repeat->jobs) {
        struct job_state *job = *item;
        until_ns = MIN(until_ns, job_next_timer_ns(job));
        tick_ns = MIN(tick_ns, job->tick_ns);
        runs |= job->phase == JOB_UP;
        lives |= job->phase < JOB_LOST;
        job->totals.link_unnoticed |= job->phase == JOB_BLOCKED && !job_is_watched(job) && job->verdict.obstacles.count;
    }
    if (!lives || (!runs && until_ns == NS_NEVER))
        return false;
    until_ns = MIN(until_ns, tick_ns);
    VEC_EACH(job, &repeat->jobs)
        until_ns = repeat->jobs.count > 1 ? job_stop_ns(*job, until_ns) : until_ns;
    lives = false;
    VEC_EACH(job, &repeat->jobs) {
        if ((*job)->phase == JOB_DONE)
            continue;
        job_pass_time(*job, until_ns);
        repeat->now_ns = (*job)->progress.now_ns;
        lives |= (*job)->phase != JOB_DONE;
    }
    repeat->totals.dead_chip_s += repeat->health->dead_chips * ns_to_s(repeat->now_ns - from_ns);
    return lives && repeat->now_ns < repeat->setup->duration_ns;
}

/* A hung process lasts only while it is one of a job that has not been stopped. */
static bool process_is_gone(const struct repeat *repeat, const struct incident *incident)
{
    bool gone = incident->effect == EFFECT_CHIPS_STALLED && incident->fault && !incident->fault->persistent;
    for (int32_t i = 0; gone && i < repeat->jobs.count; i++)
        gone = repeat->jobs.items[i]->phase == JOB_DOWN || !incident_hits(incident, repeat->jobs.items[i]->rank_map);
    return gone;
}

void repeat_end_incident(struct repeat *repeat, const struct incident *incident)
{
    health_remove(repeat->health, incident);
    journal_end(repeat, incident);
    if (incident->effect == EFFECT_CHIPS_CORRUPT)
        repeat_hold(repeat, incident->first_chip, incident->end_chip,
                    ns_add(repeat->now_ns, ns_from_s(incident->fault->for_s)), incident);
    VEC_EACH(job, &repeat->jobs)
        job_end_incident(*job, incident);
    repeat->changed = true;
}

static void end_incidents(struct repeat *repeat)
{
    incident_refs *active = &repeat->health->active;
    for (int32_t i = 0; i < active->count;) {
        if (active->items[i]->end_ns <= repeat->now_ns || process_is_gone(repeat, active->items[i]))
            repeat_end_incident(repeat, active->items[i]);
        else
            i++;
    }
}

static void begin_incident(struct repeat *repeat, const struct incident *incident)
{
    health_add(repeat->health, incident);
    journal_begin(repeat, incident);
    if (incident->fault && !incident->inherited) {
        repeat->totals.failures++;
        ledger_count_failure(&repeat->ledger, incident);
    }
    VEC_EACH(job, &repeat->jobs)
        job_begin_incident(*job, incident);
    repeat->changed = true;
}

static void apply_history(struct repeat *repeat)
{
    const incident_refs *heated = repeat->heat ? heat_advance(repeat->heat, repeat->now_ns) : &(incident_refs){0};
    end_incidents(repeat);
    const incident_vec *history = &repeat->history;
    while (repeat->next_incident < history->count && history->items[repeat->next_incident].start_ns <= repeat->now_ns)
        begin_incident(repeat, &history->items[repeat->next_incident++]);
    VEC_EACH(incident, heated)
        begin_incident(repeat, *incident);
    end_incidents(repeat);
}

/* At one instant the system changes first, and only then do the jobs' timers act. */
static void take_events(struct repeat *repeat)
{
    const struct setup *setup = repeat->setup;
    apply_history(repeat);
    int32_t histories = setup->hazards->list.count || setup->hazards->chip_links.count ? setup->repeats : 1;
    repeat->health->state.share =
        (double)(next_change_ns(repeat) - repeat->now_ns) / (double)setup->duration_ns / histories;
    if (repeat->changed)
        return;
    VEC_EACH(job, &repeat->jobs)
        supervisor_take_timer(*job);
    end_incidents(repeat);
}

void repeat_reserve(struct repeat *repeat, const struct job_state *job, int32_t change)
{
    VEC_EACH(other, &repeat->jobs) {
        const struct rank_map *map = (*other)->rank_map;
        if (*other == job || (*other)->phase >= JOB_LOST)
            continue;
        for (int32_t rank = 0; rank < map->home->rank_count; rank++)
            repeat->health->unfit[map->chip_of_rank[rank]] += rank_map_runs(map, rank) ? change : 0;
        VEC_EACH(stand_in, &map->stand_ins)
            repeat->health->unfit[stand_in->chip] += change;
    }
}

/* False if a job must wait for a speed, or a script has failed. */
static bool settle(struct repeat *repeat)
{
    do {
        VEC_EACH(job, &repeat->jobs)
            if (repeat->changed)
                job_look_again(*job);
        repeat->changed = false;
        VEC_EACH(job, &repeat->jobs) {
            repeat->lacking = (*job)->setup->speeds;
            if (!supervisor_settle(*job))
                return false;
        }
    } while (repeat->changed);
    return true;
}

void repeat_run(struct repeat *repeat)
{
    if (!repeat->started)
        start(repeat);
    while (!repeat->ended && settle(repeat)) {
        repeat->ended = !pass_time(repeat);
        if (!repeat->ended)
            take_events(repeat);
    }
    VEC_EACH(job, &repeat->jobs)
        if (repeat->ended)
            job_finish(*job);
}
