#include "base/ranks.h"
#include "models/recovery/campaign/restart.h"

#include <string.h>

struct job_state *job_start(struct repeat *repeat, const struct setup *setup)
{
    struct job_state *job = NEW(repeat->arena, struct job_state);
    *job = (struct job_state){repeat->arena,
                              repeat,
                              setup,
                              repeat->health,
                              .totals.first_stop_ns = NS_NEVER,
                              .task = TASK_ASSESS,
                              .progress = progress_start(&setup->checkpointing, setup->goal_ns),
                              .rank_map = rank_map_create(repeat->arena, setup->home)};
    job->reconfig = (struct reconfig){setup->recovery, setup->speeds, job->health, job->rank_map,
                                      .rank_map = rank_map_create(job->arena, setup->home)};
    job->death_notice_ns = job->crash_ns = job->notice_ns = job->reroute_ns = job->ask_ns = NS_NEVER;
    job->pause_ns = job->clean_ns = job->tick_ns = NS_NEVER;
    return job;
}

/* Puts the time that it has lost since the last call down to incidents. */
static void charge(struct job_state *job)
{
    int64_t stopped_ns = 0, degraded_ns = job->progress.spent_ns[SPENT_DEGRADED] - job->charged_ns[SPENT_DEGRADED];
    for (enum spent account = SPENT_LOST; account < SPENT_COUNT; account++)
        stopped_ns += account == SPENT_CHECKPOINT ? 0 : job->progress.spent_ns[account] - job->charged_ns[account];
    memcpy(job->charged_ns, job->progress.spent_ns, sizeof job->charged_ns);
    if (job->phase != JOB_UP && job->causes.count) {
        job->blamed.count = 0;
        VEC_EACH(cause, &job->causes) {
            VEC_PUSH(job->arena, &job->blamed, *cause);
            if (incidents_include(&job->health->active, *cause))
                incidents_insert(job->arena, &job->wounds, *cause);
        }
    }
    const incident_refs *slowing = job->verdict.slow_parts.count ? &job->verdict.slow_parts
                                   : job->wounds.count           ? &job->wounds
                                                                 : &job->blamed;
    bool tests = job->pause_ns != NS_NEVER && job->pause == PAUSE_TEST && job->phase == JOB_UP;
    ledger_charge(&job->repeat->ledger, tests ? &(incident_refs){0} : &job->blamed, 0,
                  ns_to_s(stopped_ns) * job->setup->share);
    ledger_charge(&job->repeat->ledger, slowing, 0, ns_to_s(degraded_ns) * job->setup->share);
}

int64_t job_roll_back(struct job_state *job, bool peers)
{
    struct job_progress *progress = &job->progress;
    bool stored = job->memory_lost || (job->clean_ns != NS_NEVER && progress->rule.mode == CHECKPOINT_MEMORY);
    progress->saved_ns = MIN(progress->saved_ns, job->clean_ns);
    job->clean_ns = NS_NEVER;
    int64_t lost_ns = progress_roll_back(progress, peers    ? SURVIVES_STEP
                                                   : stored ? SURVIVES_STORAGE
                                                            : SURVIVES_CHECKPOINT);
    while (job->taints.count && job->taints.items[job->taints.count - 1].from_ns >= progress->spent_ns[SPENT_USEFUL])
        job->taints.count--;
    charge(job);
    return lost_ns;
}

static void strand(struct job_state *job, int32_t chip)
{
    if (rank_map_holds(job->rank_map, chip))
        VEC_PUSH(job->arena, &job->totals.stranded,
                 job->setup->part ? job->setup->part->ranks[job->rank_map->rank_of_chip[chip]]
                                  : job->rank_map->rank_of_chip[chip]);
}

static void find_stranded(struct job_state *job)
{
    const struct fabric *fabric = job->setup->experiment->system->fabric;
    VEC_EACH(incident, &job->health->active)
        for (int32_t chip = (*incident)->first_chip; chip < (*incident)->end_chip; chip++)
            if ((*incident)->effect != EFFECT_HIDDEN && (*incident)->effect != EFFECT_CHIPS_CORRUPT &&
                !incident_slows(*incident))
                strand(job, chip);
    if (job->totals.stranded.count)
        return;
    VEC_EACH(incident, &job->health->active) {
        if ((*incident)->effect != EFFECT_LINKS_DOWN ||
            (rank_map_avoids(job->rank_map, *incident) && !incidents_include(&job->causes, *incident)))
            continue;
        job->totals.stranded_by_link = true;
        VEC_EACH(link, &(*incident)->fault->links) {
            strand(job, fabric->links.items[*link].from);
            strand(job, fabric->links.items[*link].to);
        }
    }
    if (job->totals.stranded_by_link)
        return;
    /* A death that has been repaired still ends a job whose policy gives up. */
    VEC_EACH(incident, &job->causes)
        for (int32_t chip = (*incident)->first_chip; chip < (*incident)->end_chip; chip++)
            strand(job, chip);
}

/* A campaign keeps no work that a corruption has spoilt, though that has yet to be found. */
void job_finish(struct job_state *job)
{
    bool campaign = job->setup->experiment->campaign;
    if (!campaign && !job->totals.finished) {
        find_stranded(job);
        ranks_sort(&job->totals.stranded);
    }
    job->totals.corrupt = job->totals.finished && job->taints.count;
    if (campaign && job->taints.count) {
        job->clean_ns = MIN(job->clean_ns, job->taints.items->clean_ns);
        job->blamed.count = 0;
        VEC_PUSH(job->arena, &job->blamed, job->taints.items->incident);
    }
    if (job->phase == JOB_DOWN || job->clean_ns != NS_NEVER ||
        (job->phase == JOB_BLOCKED && job->death_notice_ns != NS_NEVER))
        job_roll_back(job, restart_source(job) == SOURCE_PEERS);
    memcpy(job->totals.spent_ns, job->progress.spent_ns, sizeof job->totals.spent_ns);
    job->totals.checkpoints = job->progress.checkpoints;
    job->totals.lost = job->phase == JOB_LOST;
}

void job_add_cause(struct job_state *job, const struct incident *incident)
{
    if (incidents_insert(job->arena, &job->causes, incident))
        job->asked = false;
}

void job_block(struct job_state *job)
{
    if (job->phase != JOB_UP)
        return;
    job->phase = JOB_BLOCKED;
    job->since_ns = job->progress.now_ns;
    job->detection_before_ns = job->progress.spent_ns[SPENT_DETECTION];
    job->causes.count = 0;
    job->asked = job->reconfig.evict_slow = false;
}

void job_stop(struct job_state *job)
{
    job->totals.first_stop_ns = MIN(job->totals.first_stop_ns, job->progress.now_ns);
    job->phase = JOB_DOWN;
    job->crash_ns = job->notice_ns = job->reroute_ns = NS_NEVER;
    job->task = TASK_RECOVER;
}

void job_pause(struct job_state *job, enum pause pause, int64_t for_ns)
{
    job->pause = pause;
    job->pause_ns = MIN(ns_add(job->progress.now_ns, for_ns), NS_NEVER - 1);
}

void job_look_again(struct job_state *job)
{
    if (job->ask_ns <= job->progress.now_ns) {
        job->ask_ns = NS_NEVER;
        job->asked = false;
    }
    if (job->phase < JOB_LOST)
        job->task = job->phase == JOB_DOWN ? TASK_RECOVER : TASK_ASSESS;
}

/* No repair undoes it. */
static void lose_state(struct job_state *job, const struct incident *cause, int64_t notice_after_ns)
{
    job_block(job);
    job_add_cause(job, cause);
    job->totals.rank_died = true;
    job->death_notice_ns = MIN(job->death_notice_ns, ns_add(job->progress.now_ns, notice_after_ns));
}

/* A death counts however short it is, since the rank's state is gone. */
void job_begin_incident(struct job_state *job, const struct incident *incident)
{
    job->slowed |= incident_slows(incident);
    if (incident->effect != EFFECT_CHIPS_DOWN || job->phase >= JOB_LOST || !incident_hits(incident, job->rank_map))
        return;
    lose_state(job, incident, job->setup->detect_dead_ns);
    if (job->progress.rule.mode == CHECKPOINT_MEMORY)
        job->memory_lost |= health_loses_memory(job->health, job->rank_map);
}

void job_end_incident(struct job_state *job, const struct incident *incident)
{
    incidents_forget(&job->rank_map->detours, incident);
    incidents_forget(&job->wounds, incident);
    job->repaired = true;
    VEC_EACH(taint, &job->taints) {
        if (taint->incident == incident && job->phase < JOB_LOST) {
            job->clean_ns = MIN(job->clean_ns, taint->clean_ns);
            lose_state(job, incident, 0);
        }
    }
}

static void note_taints(struct job_state *job)
{
    VEC_EACH(incident, &job->health->active) {
        bool is_new = (*incident)->effect == EFFECT_CHIPS_CORRUPT && incident_hits(*incident, job->rank_map);
        for (int32_t i = 0; is_new && i < job->taints.count; i++)
            is_new = job->taints.items[i].incident != *incident;
        if (is_new)
            VEC_PUSH(job->arena, &job->taints,
                     (struct taint){*incident, job->progress.spent_ns[SPENT_USEFUL], job->progress.saved_ns});
    }
}

static struct pace pace_of(const struct job_state *job)
{
    return (struct pace){job->setup->healthy_ps, job->verdict.time_ps};
}

/* Returns whether it is over. */
static bool wait_out(struct job_progress *progress, enum spent account, int64_t *left_ns, int64_t until_ns)
{
    int64_t time_ns = MIN(*left_ns, until_ns - progress->now_ns);
    progress_wait(progress, account, progress->now_ns + time_ns);
    *left_ns -= time_ns;
    return *left_ns == 0;
}

static void run_until(struct job_state *job, int64_t until_ns)
{
    struct job_progress *progress = &job->progress;
    if (!wait_out(progress, SPENT_RESTART, &job->restart_left_ns, until_ns) ||
        !wait_out(progress, SPENT_CHECKPOINT, &job->delay_left_ns, until_ns))
        return;
    int64_t from_ns = progress->now_ns;
    if (until_ns > from_ns)
        note_taints(job);
    enum reached reached = progress_run(progress, pace_of(job), until_ns);
    job->totals.borrowed_ns += job->verdict.borrowed ? progress->now_ns - from_ns : 0;
    charge(job);
    if (reached == REACHED_GOAL) {
        job->totals.finished = true;
        job->phase = JOB_DONE;
        job->tick_ns = NS_NEVER;
    } else if (reached == REACHED_STOP) {
        job->totals.planned_stops++;
        job->since_ns = progress->now_ns;
        job_stop(job);
    }
}

void job_pass_time(struct job_state *job, int64_t until_ns)
{
    static const enum spent accounts[] = {SPENT_DIAGNOSIS, SPENT_RESTART, SPENT_DETECTION, SPENT_DIAGNOSIS};
    if (job->pause_ns != NS_NEVER)
        progress_wait(&job->progress, accounts[job->pause], until_ns);
    else if (job->phase == JOB_UP)
        run_until(job, until_ns);
    else
        progress_wait(&job->progress, job->phase == JOB_BLOCKED && job_is_watched(job) ? SPENT_DETECTION : SPENT_IDLE,
                      until_ns);
    charge(job);
}

int64_t job_stop_ns(const struct job_state *job, int64_t until_ns)
{
    struct job_progress ahead = job->progress;
    ahead.now_ns = ns_add(ahead.now_ns, ns_add(job->restart_left_ns, job->delay_left_ns));
    if (job->phase != JOB_UP || job->pause_ns != NS_NEVER || ahead.now_ns > until_ns)
        return until_ns;
    progress_run(&ahead, pace_of(job), until_ns);
    return ahead.now_ns;
}

struct job_work job_work(const struct job_state *job, bool in_detail, int64_t *until_ns)
{
    const struct job_progress *progress = &job->progress;
    const struct rank_map *map = job->rank_map;
    bool up = job->phase == JOB_UP && job->pause_ns == NS_NEVER, works = up && !job->restart_left_ns;
    if (up && !works) {
        *until_ns = MIN(*until_ns, ns_add(progress->now_ns, job->restart_left_ns));
    } else if (works && progress->rule.cost_ns >= ns_from_s(1) && in_detail) {
        *until_ns = MIN(*until_ns, ns_add(progress_next_turn_ns(progress, pace_of(job)), job->delay_left_ns));
        works = progress->saving_left_ns < 0;
    }
    double size =
        1 - (double)(map->dropped.count * map->home->replica_ranks + map->absent.count - map->stand_ins.count) /
                map->home->busy_ranks;
    return (struct job_work){map, works ? (double)job->setup->healthy_ps / (double)job->verdict.time_ps / size : 0};
}
