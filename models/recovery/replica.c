#include "models/recovery/replica.h"

#include "base/ranks.h"
#include "models/recovery/counsel.h"
#include "models/recovery/duties.h"
#include "models/recovery/journal.h"

#include <string.h>

struct replica *replica_create(const struct ground *ground, int32_t index, int32_t events_max)
{
    struct arena *arena = arena_create(NULL);
    struct replica *replica = NEW(arena, struct replica);
    replica->arena = arena;
    replica->ground = ground;
    replica->index = index;
    replica->events_max = events_max;
    return replica;
}

void replica_destroy(struct replica *replica)
{
    counsel_close(replica);
    arena_destroy(replica->arena);
}

static void start(struct replica *replica)
{
    const struct ground *ground = replica->ground;
    replica->started = true;
    replica->health = health_create(replica->arena, ground->experiment->system);
    replica->seating = seating_create(replica->arena, ground->home);
    replica->remedy.seating = seating_create(replica->arena, ground->home);
    replica->progress = progress_start(&ground->checkpointing, ground->goal_ns);
    replica->death_notice_ns = replica->crash_ns = replica->notice_ns = replica->reroute_ns = replica->ask_ns =
        NS_NEVER;
    replica->tally.first_stop_ns = NS_NEVER;
    replica->duty = DUTY_ASSESS;
    replica->failed =
        !history_draw(replica->arena, ground->hazards, replica->index, &replica->history, &replica->error);
    if (ground->hazards->climate)
        replica->heat =
            heat_create(replica->arena, ground->hazards->climate, history_sensor_seed(ground->hazards, replica->index),
                        &replica->history, replica->index ? NULL : &replica->tally.loads);
    counsel_open(replica);
    duties_set_interval(replica);
}

static void strand(struct replica *replica, int32_t chip)
{
    if (seating_holds(replica->seating, chip))
        VEC_PUSH(replica->arena, &replica->tally.stranded, replica->seating->rank_of_chip[chip]);
}

static void find_stranded(struct replica *replica)
{
    const struct fabric *fabric = replica->ground->experiment->system->fabric;
    VEC_EACH(incident, &replica->health->active)
        for (int32_t chip = (*incident)->first_chip; chip < (*incident)->end_chip; chip++)
            if ((*incident)->effect != EFFECT_HIDDEN && !incident_slows(*incident))
                strand(replica, chip);
    if (replica->tally.stranded.count)
        return;
    VEC_EACH(incident, &replica->health->active) {
        if ((*incident)->effect != EFFECT_LINKS_DOWN ||
            (seating_avoids(replica->seating, *incident) && !incidents_include(&replica->causes, *incident)))
            continue;
        replica->tally.stranded_by_link = true;
        VEC_EACH(link, &(*incident)->fault->links) {
            strand(replica, fabric->links.items[*link].from);
            strand(replica, fabric->links.items[*link].to);
        }
    }
    if (replica->tally.stranded_by_link)
        return;
    /* A death that has been repaired still ends a job whose policy gives up. */
    VEC_EACH(incident, &replica->causes)
        for (int32_t chip = (*incident)->first_chip; chip < (*incident)->end_chip; chip++)
            strand(replica, chip);
}

static void finish(struct replica *replica)
{
    if (!replica->ground->experiment->campaign && !replica->tally.finished) {
        find_stranded(replica);
        ranks_sort(&replica->tally.stranded);
    }
    if (replica->phase == JOB_DOWN || (replica->phase == JOB_BLOCKED && replica->death_notice_ns != NS_NEVER))
        duties_roll_back(replica);
    memcpy(replica->tally.spent_ns, replica->progress.spent_ns, sizeof replica->tally.spent_ns);
    replica->tally.checkpoints = replica->progress.checkpoints;
    replica->tally.lost = replica->phase == JOB_LOST;
    replica->ended = true;
}

static void stop(struct replica *replica)
{
    replica->tally.first_stop_ns = MIN(replica->tally.first_stop_ns, replica->progress.now_ns);
    replica->phase = JOB_DOWN;
    replica->crash_ns = replica->notice_ns = replica->reroute_ns = NS_NEVER;
    replica->duty = DUTY_RECOVER;
}

static void run_job_until(struct replica *replica, int64_t until_ns)
{
    struct job_progress *progress = &replica->progress;
    int64_t restarting_ns = MIN(replica->restart_left_ns, until_ns - progress->now_ns);
    progress_wait(progress, SPENT_RESTART, progress->now_ns + restarting_ns);
    replica->restart_left_ns -= restarting_ns;
    if (replica->restart_left_ns > 0)
        return;
    int64_t from_ns = progress->now_ns;
    enum reached reached =
        progress_run(progress, (struct pace){replica->ground->healthy_ps, replica->verdict.time_ps}, until_ns);
    replica->tally.borrowed_ns += replica->verdict.borrowed ? progress->now_ns - from_ns : 0;
    replica->tally.finished = reached == REACHED_GOAL;
    if (reached == REACHED_STOP) {
        replica->tally.planned_stops++;
        replica->since_ns = progress->now_ns;
        stop(replica);
    }
}

/* When something next fails or is repaired, or the campaign ends. */
static int64_t next_change_ns(const struct replica *replica)
{
    int64_t next_ns = MIN(health_next_end_ns(replica->health), replica->ground->duration_ns);
    if (replica->next_incident < replica->history.count)
        next_ns = MIN(next_ns, replica->history.items[replica->next_incident].start_ns);
    next_ns = MIN(next_ns, replica->crash_ns);
    return next_ns;
}

static int64_t next_event_ns(const struct replica *replica)
{
    return MIN(MIN(next_change_ns(replica), replica->ask_ns), MIN(replica->notice_ns, replica->reroute_ns));
}

/* Tells the thermal model how hard the chips work. Returns when that, or their heat, may next change. */
static int64_t load_chips(struct replica *replica)
{
    const struct job_progress *progress = &replica->progress;
    const struct home *home = replica->ground->home;
    struct pace pace = {replica->ground->healthy_ps, replica->verdict.time_ps};
    int64_t until_ns = NS_NEVER;
    bool works = replica->phase == JOB_UP && !replica->restart_left_ns;
    if (replica->phase == JOB_UP && !works) {
        until_ns = ns_add(progress->now_ns, replica->restart_left_ns);
    } else if (works && progress->rule.cost_ns >= ns_from_s(1) && heat_is_transient(replica->heat)) {
        until_ns = progress_next_turn_ns(progress, pace);
        works = progress->saving_left_ns < 0;
    }
    double size = 1 - (double)replica->seating->dropped.count / home->replica_count;
    heat_set_work(replica->heat, replica->seating, works ? (double)pace.healthy_ps / (double)pace.actual_ps / size : 0);
    return MIN(until_ns, heat_next_ns(replica->heat));
}

/* False if the replica's time is up. */
static bool pass_time(struct replica *replica)
{
    struct job_progress *progress = &replica->progress;
    int64_t from_ns = progress->now_ns, until_ns = next_event_ns(replica);
    int64_t heat_ns = replica->heat ? load_chips(replica) : NS_NEVER;
    until_ns = MIN(until_ns, heat_ns);
    bool watched = MIN(replica->notice_ns, replica->reroute_ns) != NS_NEVER;
    replica->tally.link_unnoticed |= replica->phase == JOB_BLOCKED && !watched && replica->verdict.obstacles.count;
    if (replica->phase == JOB_UP)
        run_job_until(replica, until_ns);
    else if (until_ns == NS_NEVER || (replica->phase == JOB_LOST && replica->ground->duration_ns == NS_NEVER))
        return false;
    else
        progress_wait(progress, replica->phase == JOB_BLOCKED && watched ? SPENT_DETECTION : SPENT_IDLE, until_ns);
    replica->tally.dead_chip_s += replica->health->dead_chips * ns_to_s(progress->now_ns - from_ns);
    return !replica->tally.finished && progress->now_ns < replica->ground->duration_ns;
}

/* A hung process lasts only while it is one of a job that has not been stopped. */
static bool process_is_gone(const struct replica *replica, const struct incident *incident)
{
    return incident->effect == EFFECT_CHIPS_STALLED && incident->fault && !incident->fault->persistent &&
           (replica->phase == JOB_DOWN || !incident_hits(incident, replica->seating));
}

static bool end_incidents(struct replica *replica)
{
    incident_refs *active = &replica->health->active;
    int32_t before = active->count;
    for (int32_t i = 0; i < active->count;) {
        const struct incident *incident = active->items[i];
        if (incident->end_ns > replica->progress.now_ns && !process_is_gone(replica, incident)) {
            i++;
            continue;
        }
        health_remove(replica->health, incident);
        incidents_forget(&replica->seating->detours, incident);
        journal_end(replica, incident);
        replica->repaired = true;
    }
    return active->count < before;
}

/* A death counts however short it is, since the rank's state is gone. */
static void begin_incident(struct replica *replica, const struct incident *incident)
{
    health_add(replica->health, incident);
    journal_begin(replica, incident);
    replica->tally.failures += incident->fault && !incident->inherited;
    replica->slowed |= incident_slows(incident);
    if (incident->effect != EFFECT_CHIPS_DOWN || replica->phase == JOB_LOST ||
        !incident_hits(incident, replica->seating))
        return;
    duties_block(replica);
    duties_add_cause(replica, incident);
    replica->tally.rank_died = true;
    replica->death_notice_ns =
        MIN(replica->death_notice_ns, ns_add(replica->progress.now_ns, replica->ground->detect_dead_ns));
    if (replica->progress.rule.mode == CHECKPOINT_MEMORY)
        replica->memory_lost |= health_loses_memory(replica->health, replica->seating);
}

/* Returns whether anything changed. */
static bool apply_history(struct replica *replica)
{
    const incident_refs *heated =
        replica->heat ? heat_advance(replica->heat, replica->progress.now_ns) : &(incident_refs){0};
    bool changed = end_incidents(replica) || heated->count;
    const incident_vec *history = &replica->history;
    while (replica->next_incident < history->count &&
           history->items[replica->next_incident].start_ns <= replica->progress.now_ns) {
        begin_incident(replica, &history->items[replica->next_incident++]);
        changed = true;
    }
    VEC_EACH(incident, heated)
        begin_incident(replica, *incident);
    end_incidents(replica);
    return changed;
}

/* At one instant the system changes first, then messages are rerouted, and only then is the job stopped. */
static void take_event(struct replica *replica)
{
    int64_t now_ns = replica->progress.now_ns;
    bool changed = apply_history(replica);
    const struct ground *ground = replica->ground;
    int32_t histories = ground->hazards->list.count || ground->hazards->chip_links.count ? ground->replicas : 1;
    replica->health->state.share = (double)(next_change_ns(replica) - now_ns) / (double)ground->duration_ns / histories;
    if (replica->ask_ns <= now_ns) {
        replica->ask_ns = NS_NEVER;
        replica->asked = false;
        changed = true;
    }
    if (replica->phase == JOB_LOST)
        return;
    if (changed) {
        replica->duty = replica->phase == JOB_DOWN ? DUTY_RECOVER : DUTY_ASSESS;
    } else if (replica->reroute_ns <= now_ns) {
        replica->duty = DUTY_REROUTE;
    } else if (replica->notice_ns <= now_ns) {
        replica->tally.interruptions++;
        journal_symptom(replica, "detected", symptom_kind(replica));
        stop(replica);
        end_incidents(replica);
    } else if (replica->crash_ns <= now_ns) {
        journal_symptom(replica, "crash", "the job has given up waiting");
        replica->death_notice_ns = replica->notice_ns;
        replica->crash_ns = replica->reroute_ns = NS_NEVER;
    }
}

void replica_run(struct replica *replica)
{
    if (!replica->started)
        start(replica);
    while (!replica->ended && duties_settle(replica)) {
        if (pass_time(replica))
            take_event(replica);
        else
            finish(replica);
    }
}
