#include "models/recovery/campaign/repeat.h"

#include "base/ranks.h"
#include "models/recovery/campaign/hooks.h"
#include "models/recovery/campaign/journal.h"
#include "models/recovery/campaign/supervisor.h"

#include <string.h>

struct repeat *repeat_create(const struct setup *setup, int32_t index, int32_t events_max)
{
    struct arena *arena = arena_create(NULL);
    struct repeat *repeat = NEW(arena, struct repeat);
    repeat->arena = arena;
    repeat->setup = setup;
    repeat->index = index;
    repeat->events_max = events_max;
    return repeat;
}

void repeat_destroy(struct repeat *repeat)
{
    hooks_close(repeat);
    arena_destroy(repeat->arena);
}

static void start(struct repeat *repeat)
{
    const struct setup *setup = repeat->setup;
    repeat->started = true;
    repeat->health = health_create(repeat->arena, setup->experiment->system);
    repeat->rank_map = rank_map_create(repeat->arena, setup->home);
    repeat->reconfig = (struct reconfig){setup->recovery, setup->speeds, repeat->health, repeat->rank_map,
                                         .rank_map = rank_map_create(repeat->arena, setup->home)};
    repeat->progress = progress_start(&setup->checkpointing, setup->goal_ns);
    repeat->death_notice_ns = repeat->crash_ns = repeat->notice_ns = repeat->reroute_ns = repeat->ask_ns = NS_NEVER;
    repeat->totals.first_stop_ns = NS_NEVER;
    repeat->task = TASK_ASSESS;
    repeat->failed = !history_draw(repeat->arena, setup->hazards, repeat->index, &repeat->history, &repeat->error);
    if (setup->hazards->climate)
        repeat->heat =
            heat_create(repeat->arena, setup->hazards->climate, history_sensor_seed(setup->hazards, repeat->index),
                        &repeat->history, repeat->index ? NULL : &repeat->totals.loads);
    hooks_open(repeat);
    supervisor_set_interval(repeat);
}

static void strand(struct repeat *repeat, int32_t chip)
{
    if (rank_map_holds(repeat->rank_map, chip))
        VEC_PUSH(repeat->arena, &repeat->totals.stranded, repeat->rank_map->rank_of_chip[chip]);
}

static void find_stranded(struct repeat *repeat)
{
    const struct fabric *fabric = repeat->setup->experiment->system->fabric;
    VEC_EACH(incident, &repeat->health->active)
        for (int32_t chip = (*incident)->first_chip; chip < (*incident)->end_chip; chip++)
            if ((*incident)->effect != EFFECT_HIDDEN && !incident_slows(*incident))
                strand(repeat, chip);
    if (repeat->totals.stranded.count)
        return;
    VEC_EACH(incident, &repeat->health->active) {
        if ((*incident)->effect != EFFECT_LINKS_DOWN ||
            (rank_map_avoids(repeat->rank_map, *incident) && !incidents_include(&repeat->causes, *incident)))
            continue;
        repeat->totals.stranded_by_link = true;
        VEC_EACH(link, &(*incident)->fault->links) {
            strand(repeat, fabric->links.items[*link].from);
            strand(repeat, fabric->links.items[*link].to);
        }
    }
    if (repeat->totals.stranded_by_link)
        return;
    /* A death that has been repaired still ends a job whose policy gives up. */
    VEC_EACH(incident, &repeat->causes)
        for (int32_t chip = (*incident)->first_chip; chip < (*incident)->end_chip; chip++)
            strand(repeat, chip);
}

static void finish(struct repeat *repeat)
{
    if (!repeat->setup->experiment->campaign && !repeat->totals.finished) {
        find_stranded(repeat);
        ranks_sort(&repeat->totals.stranded);
    }
    if (repeat->phase == JOB_DOWN || (repeat->phase == JOB_BLOCKED && repeat->death_notice_ns != NS_NEVER))
        supervisor_roll_back(repeat);
    memcpy(repeat->totals.spent_ns, repeat->progress.spent_ns, sizeof repeat->totals.spent_ns);
    repeat->totals.checkpoints = repeat->progress.checkpoints;
    repeat->totals.lost = repeat->phase == JOB_LOST;
    repeat->ended = true;
}

static void stop(struct repeat *repeat)
{
    repeat->totals.first_stop_ns = MIN(repeat->totals.first_stop_ns, repeat->progress.now_ns);
    repeat->phase = JOB_DOWN;
    repeat->crash_ns = repeat->notice_ns = repeat->reroute_ns = NS_NEVER;
    repeat->task = TASK_RECOVER;
}

static void run_job_until(struct repeat *repeat, int64_t until_ns)
{
    struct job_progress *progress = &repeat->progress;
    int64_t restarting_ns = MIN(repeat->restart_left_ns, until_ns - progress->now_ns);
    progress_wait(progress, SPENT_RESTART, progress->now_ns + restarting_ns);
    repeat->restart_left_ns -= restarting_ns;
    if (repeat->restart_left_ns > 0)
        return;
    int64_t from_ns = progress->now_ns;
    enum reached reached =
        progress_run(progress, (struct pace){repeat->setup->healthy_ps, repeat->verdict.time_ps}, until_ns);
    repeat->totals.borrowed_ns += repeat->verdict.borrowed ? progress->now_ns - from_ns : 0;
    repeat->totals.finished = reached == REACHED_GOAL;
    if (reached == REACHED_STOP) {
        repeat->totals.planned_stops++;
        repeat->since_ns = progress->now_ns;
        stop(repeat);
    }
}

/* When something next fails or is repaired, or the campaign ends. */
static int64_t next_change_ns(const struct repeat *repeat)
{
    int64_t next_ns = MIN(health_next_end_ns(repeat->health), repeat->setup->duration_ns);
    if (repeat->next_incident < repeat->history.count)
        next_ns = MIN(next_ns, repeat->history.items[repeat->next_incident].start_ns);
    next_ns = MIN(next_ns, repeat->crash_ns);
    return next_ns;
}

static int64_t next_event_ns(const struct repeat *repeat)
{
    return MIN(MIN(next_change_ns(repeat), repeat->ask_ns), MIN(repeat->notice_ns, repeat->reroute_ns));
}

/* Tells the thermal model how hard the chips work. Returns when that, or their heat, may next change. */
static int64_t load_chips(struct repeat *repeat)
{
    const struct job_progress *progress = &repeat->progress;
    const struct home *home = repeat->setup->home;
    struct pace pace = {repeat->setup->healthy_ps, repeat->verdict.time_ps};
    int64_t until_ns = NS_NEVER;
    bool works = repeat->phase == JOB_UP && !repeat->restart_left_ns;
    if (repeat->phase == JOB_UP && !works) {
        until_ns = ns_add(progress->now_ns, repeat->restart_left_ns);
    } else if (works && progress->rule.cost_ns >= ns_from_s(1) && heat_is_transient(repeat->heat)) {
        until_ns = progress_next_turn_ns(progress, pace);
        works = progress->saving_left_ns < 0;
    }
    double size = 1 - (double)repeat->rank_map->dropped.count / home->replica_count;
    heat_set_work(repeat->heat, repeat->rank_map, works ? (double)pace.healthy_ps / (double)pace.actual_ps / size : 0);
    return MIN(until_ns, heat_next_ns(repeat->heat));
}

/* False if the repeat's time is up. */
static bool pass_time(struct repeat *repeat)
{
    struct job_progress *progress = &repeat->progress;
    int64_t from_ns = progress->now_ns, until_ns = next_event_ns(repeat);
    int64_t heat_ns = repeat->heat ? load_chips(repeat) : NS_NEVER;
    until_ns = MIN(until_ns, heat_ns);
    bool watched = MIN(repeat->notice_ns, repeat->reroute_ns) != NS_NEVER;
    repeat->totals.link_unnoticed |= repeat->phase == JOB_BLOCKED && !watched && repeat->verdict.obstacles.count;
    if (repeat->phase == JOB_UP)
        run_job_until(repeat, until_ns);
    else if (until_ns == NS_NEVER || (repeat->phase == JOB_LOST && repeat->setup->duration_ns == NS_NEVER))
        return false;
    else
        progress_wait(progress, repeat->phase == JOB_BLOCKED && watched ? SPENT_DETECTION : SPENT_IDLE, until_ns);
    repeat->totals.dead_chip_s += repeat->health->dead_chips * ns_to_s(progress->now_ns - from_ns);
    return !repeat->totals.finished && progress->now_ns < repeat->setup->duration_ns;
}

/* A hung process lasts only while it is one of a job that has not been stopped. */
static bool process_is_gone(const struct repeat *repeat, const struct incident *incident)
{
    return incident->effect == EFFECT_CHIPS_STALLED && incident->fault && !incident->fault->persistent &&
           (repeat->phase == JOB_DOWN || !incident_hits(incident, repeat->rank_map));
}

static bool end_incidents(struct repeat *repeat)
{
    incident_refs *active = &repeat->health->active;
    int32_t before = active->count;
    for (int32_t i = 0; i < active->count;) {
        const struct incident *incident = active->items[i];
        if (incident->end_ns > repeat->progress.now_ns && !process_is_gone(repeat, incident)) {
            i++;
            continue;
        }
        health_remove(repeat->health, incident);
        incidents_forget(&repeat->rank_map->detours, incident);
        journal_end(repeat, incident);
        repeat->repaired = true;
    }
    return active->count < before;
}

/* A death counts however short it is, since the rank's state is gone. */
static void begin_incident(struct repeat *repeat, const struct incident *incident)
{
    health_add(repeat->health, incident);
    journal_begin(repeat, incident);
    repeat->totals.failures += incident->fault && !incident->inherited;
    repeat->slowed |= incident_slows(incident);
    if (incident->effect != EFFECT_CHIPS_DOWN || repeat->phase == JOB_LOST ||
        !incident_hits(incident, repeat->rank_map))
        return;
    supervisor_block(repeat);
    supervisor_add_cause(repeat, incident);
    repeat->totals.rank_died = true;
    repeat->death_notice_ns =
        MIN(repeat->death_notice_ns, ns_add(repeat->progress.now_ns, repeat->setup->detect_dead_ns));
    if (repeat->progress.rule.mode == CHECKPOINT_MEMORY)
        repeat->memory_lost |= health_loses_memory(repeat->health, repeat->rank_map);
}

/* Returns whether anything changed. */
static bool apply_history(struct repeat *repeat)
{
    const incident_refs *heated =
        repeat->heat ? heat_advance(repeat->heat, repeat->progress.now_ns) : &(incident_refs){0};
    bool changed = end_incidents(repeat) || heated->count;
    const incident_vec *history = &repeat->history;
    while (repeat->next_incident < history->count &&
           history->items[repeat->next_incident].start_ns <= repeat->progress.now_ns) {
        begin_incident(repeat, &history->items[repeat->next_incident++]);
        changed = true;
    }
    VEC_EACH(incident, heated)
        begin_incident(repeat, *incident);
    end_incidents(repeat);
    return changed;
}

/* At one instant the system changes first, then messages are rerouted, and only then is the job stopped. */
static void take_event(struct repeat *repeat)
{
    int64_t now_ns = repeat->progress.now_ns;
    bool changed = apply_history(repeat);
    const struct setup *setup = repeat->setup;
    int32_t histories = setup->hazards->list.count || setup->hazards->chip_links.count ? setup->repeats : 1;
    repeat->health->state.share = (double)(next_change_ns(repeat) - now_ns) / (double)setup->duration_ns / histories;
    if (repeat->ask_ns <= now_ns) {
        repeat->ask_ns = NS_NEVER;
        repeat->asked = false;
        changed = true;
    }
    if (repeat->phase == JOB_LOST)
        return;
    if (changed) {
        repeat->task = repeat->phase == JOB_DOWN ? TASK_RECOVER : TASK_ASSESS;
    } else if (repeat->reroute_ns <= now_ns) {
        repeat->task = TASK_REROUTE;
    } else if (repeat->notice_ns <= now_ns) {
        repeat->totals.interruptions++;
        journal_symptom(repeat, "detected", symptom_kind(repeat));
        stop(repeat);
        end_incidents(repeat);
    } else if (repeat->crash_ns <= now_ns) {
        journal_symptom(repeat, "crash", "the job has given up waiting");
        repeat->death_notice_ns = repeat->notice_ns;
        repeat->crash_ns = repeat->reroute_ns = NS_NEVER;
    }
}

void repeat_run(struct repeat *repeat)
{
    if (!repeat->started)
        start(repeat);
    while (!repeat->ended && supervisor_settle(repeat)) {
        if (pass_time(repeat))
            take_event(repeat);
        else
            finish(repeat);
    }
}
