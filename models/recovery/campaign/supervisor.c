#include "models/recovery/campaign/supervisor.h"

#include "models/recovery/campaign/hooks.h"
#include "models/recovery/campaign/journal.h"
#include "models/recovery/campaign/restart.h"

#include <math.h>

enum { ASKS_MAX = 100000 }; /* in one outage */

static bool has_script(const struct job_state *job)
{
    return recovery_lists(job->setup->recovery, POLICY_SCRIPT);
}

static void add_causes(struct job_state *job, const incident_refs *incidents)
{
    VEC_EACH(incident, incidents)
        job_add_cause(job, *incident);
}

static void add_causes_on_ranks(struct job_state *job, enum fault_effect effect)
{
    VEC_EACH(incident, &job->health->active)
        if ((*incident)->effect == effect && incident_hits(*incident, job->rank_map))
            job_add_cause(job, *incident);
}

static void come_up(struct job_state *job)
{
    job->phase = JOB_UP;
    job->death_notice_ns = job->crash_ns = job->notice_ns = job->reroute_ns = job->ask_ns = NS_NEVER;
    job->waited = job->memory_lost = false;
    job->asks = 0;
    job->causes.count = job->relaunched.count = 0;
}

/* When the watchdog or the transport ends the blocked job, if `detect` has put off the notice beyond that. */
static int64_t crash_time_ns(const struct job_state *job)
{
    const struct setup *setup = job->setup;
    if (setup->recovery->detect_s < 0 || (setup->first_attempt_completes && job->totals.first_stop_ns == NS_NEVER))
        return NS_NEVER;
    int64_t crash_ns = ns_add(job->since_ns, setup->timeout_ns);
    VEC_EACH(obstacle, &job->verdict.obstacles)
        crash_ns = MIN(crash_ns, ns_add(MAX(job->since_ns, (*obstacle)->start_ns), setup->retry_ns));
    return MAX(crash_ns, job->progress.now_ns);
}

static void schedule_notice(struct job_state *job)
{
    const struct setup *setup = job->setup;
    const struct job_verdict *verdict = &job->verdict;
    int64_t now_ns = job->progress.now_ns;
    bool died = job->death_notice_ns != NS_NEVER, cut = !died && verdict->obstacles.count;
    if (died)
        job->notice_ns = MIN(job->notice_ns, job->death_notice_ns);
    else
        job->notice_ns = ns_add(job->since_ns, cut ? setup->detect_link_ns : setup->detect_stall_ns);
    if (setup->first_notice_ns >= 0 && job->totals.first_stop_ns == NS_NEVER)
        job->notice_ns = ns_add(setup->first_notice_ns, job->progress.spent_ns[SPENT_CHECKPOINT]);
    job->notice_ns = MAX(now_ns, job->notice_ns);
    job->crash_ns = died ? NS_NEVER : crash_time_ns(job);
    bool reroutes = cut && (has_script(job) || recovery_lists(setup->recovery, POLICY_REROUTE));
    job->reroute_ns = reroutes ? MAX(now_ns, ns_add(job->since_ns, setup->reroute_after_ns)) : NS_NEVER;
}

/* After the system has changed under a job that has not been stopped. */
static bool assess(struct job_state *job)
{
    struct job_verdict *verdict = &job->verdict;
    struct job_progress *progress = &job->progress;
    bool died = job->death_notice_ns != NS_NEVER;
    if (!died && !health_examine(job->health, job->setup->speeds, job->rank_map, verdict))
        return false;
    if (!died && verdict->runs) {
        if (job->phase == JOB_BLOCKED) {
            /* It was never noticed, so the job has only waited. */
            progress->spent_ns[SPENT_IDLE] += progress->spent_ns[SPENT_DETECTION] - job->detection_before_ns;
            progress->spent_ns[SPENT_DETECTION] = job->detection_before_ns;
            come_up(job);
        }
        job->task = TASK_IMPROVE;
        return true;
    }
    job_block(job);
    if (!died && verdict->silent)
        add_causes_on_ranks(job, EFFECT_CHIPS_STALLED);
    else if (!died)
        add_causes(job, verdict->obstacles.count ? &verdict->obstacles : &verdict->slow_parts);
    schedule_notice(job);
    job->task = TASK_NONE;
    return true;
}

static enum outlook find_reconfig(struct job_state *job, bool live)
{
    job->reconfig.live = live;
    job->reconfig.after_repair = false;
    return reconfig_find(&job->reconfig);
}

static bool ask_about_failure(struct job_state *job)
{
    if (!job->asked && job->ask_ns == NS_NEVER && has_script(job) && ++job->asks > ASKS_MAX) {
        job->repeat->failed = true;
        return FAIL(&job->repeat->error,
                    "recovery.policy: on_failure has been asked %s times in one outage of replica %d; a script that "
                    "asks to be called again must give up some time",
                    format_count(ASKS_MAX).text, job->repeat->index);
    }
    if (!job->asked) {
        struct answer answer = hooks_ask(job, HOOK_ON_FAILURE);
        job->reconfig.actions = answer.actions;
        job->ask_ns = ns_add(job->progress.now_ns, ns_from_s(answer.again_s));
        job->asked = true;
    }
    return !job->repeat->failed;
}

/* The one reconfig that needs no restart. */
static bool reroute(struct job_state *job)
{
    struct reconfig *reconfig = &job->reconfig;
    if (!ask_about_failure(job))
        return false;
    enum outlook outlook =
        actions_include(&reconfig->actions, POLICY_REROUTE) ? find_reconfig(job, true) : OUTLOOK_WAITS;
    if (outlook == OUTLOOK_UNKNOWN)
        return false;
    job->reroute_ns = NS_NEVER;
    job->task = TASK_NONE;
    if (outlook != OUTLOOK_RUNS || reconfig_needs_restart(reconfig))
        return true;
    journal_symptom(job, "reroute", restart_speed(job).text);
    rank_map_copy(job->rank_map, reconfig->rank_map);
    job->totals.reroutes++;
    come_up(job);
    job->task = TASK_ASSESS;
    return true;
}

void supervisor_set_interval(struct job_state *job)
{
    double every_s = has_script(job) ? hooks_ask(job, HOOK_CHECKPOINT_EVERY).every_s : NAN;
    if (!isnan(every_s))
        progress_set_interval(&job->progress, ns_from_s(every_s));
}

/* While the job is down. */
static bool recover(struct job_state *job)
{
    if (job->pause_ns == NS_NEVER && !ask_about_failure(job))
        return false;
    if (job->pause_ns != NS_NEVER) {
        job->task = TASK_NONE;
        return true;
    }
    restart_relaunch_failed(job);
    enum outlook outlook = find_reconfig(job, false);
    if (outlook == OUTLOOK_UNKNOWN)
        return false;
    job->task = TASK_NONE;
    if (outlook == OUTLOOK_RUNS) {
        restart_job(job);
        supervisor_set_interval(job);
        come_up(job);
        job->repaired = job->reconfig.evict_slow = false;
        job->task = TASK_ASSESS;
    } else if (outlook == OUTLOOK_LOST) {
        journal_note(job->repeat, "job-lost", journal_job(job), "the policy is `none`; %s of work lost",
                     format_seconds(ns_to_s(job_roll_back(job, false))).text);
        job->phase = JOB_LOST;
        job->ask_ns = job->tick_ns = NS_NEVER;
        job->repeat->changed |= job->repeat->jobs.count > 1;
    } else if (!job->waited) {
        journal_symptom(job, "wait", "for a repair");
        job->waited = true;
    }
    job->totals.lacked_memory |= outlook == OUTLOOK_WAITS && job->reconfig.lacks_memory;
    return true;
}

void supervisor_plan_stop(struct job_state *job, bool saves, const char *reason)
{
    journal_symptom(job, "planned-stop", reason);
    progress_plan_stop(&job->progress, saves);
}

static void record_symptom(struct job_state *job)
{
    int32_vec nodes = has_script(job) ? symptom_nodes(job->arena, job) : (int32_vec){0};
    VEC_EACH(node, &nodes)
        repeat_record(job->repeat, *node, symptom_kind(job));
    arena_free(nodes.items);
}

static bool consider_evicting(struct job_state *job)
{
    struct reconfig *reconfig = &job->reconfig;
    if (job->slowed) {
        job->slowed = false;
        job->causes.count = 0;
        add_causes(job, &job->verdict.slow_parts);
        record_symptom(job);
        struct answer answer = job->causes.count ? hooks_ask(job, HOOK_ON_SLOW) : (struct answer){0};
        reconfig->evict_slow = answer.actions.count > 0;
        if (reconfig->evict_slow)
            reconfig->actions = answer.actions;
    }
    if (!reconfig->evict_slow || !job->verdict.slow_parts.count)
        return true;
    enum outlook outlook = find_reconfig(job, false);
    if (outlook == OUTLOOK_RUNS && reconfig_needs_restart(reconfig) &&
        reconfig->verdict.time_ps < job->verdict.time_ps) {
        job->asked = true;
        supervisor_plan_stop(job, !restart_copies_state(job), "to give up slow chips");
    }
    return outlook != OUTLOOK_UNKNOWN;
}

/* After a repair, replicas may come back and ranks go home. */
static bool consider_repairs(struct job_state *job)
{
    const struct setup *setup = job->setup;
    const struct rank_map *rank_map = job->rank_map;
    struct reconfig *reconfig = &job->reconfig;
    if (!job->repaired || job->progress.stopping ||
        (!rank_map->dropped.count && !rank_map->moved.count && !rank_map->absent.count))
        return true;
    reconfig->live = false;
    reconfig->after_repair = true;
    reconfig_start(reconfig);
    bool regrows = reconfig->rank_map->dropped.count < rank_map->dropped.count;
    if (!regrows && ((reconfig->rank_map->moved.count >= rank_map->moved.count && !rank_map->absent.count) ||
                     !restart_pays(job, setup->healthy_ps)))
        return true;
    enum outlook outlook = reconfig_find(reconfig);
    if (outlook != OUTLOOK_RUNS)
        return outlook != OUTLOOK_UNKNOWN;
    regrows = reconfig->rank_map->dropped.count < rank_map->dropped.count;
    if ((regrows ? reconfig->verdict.time_ps < job->verdict.time_ps : restart_pays(job, reconfig->verdict.time_ps)) &&
        hooks_ask(job, HOOK_ON_REPAIR).regrow) {
        job->causes.count = 0;
        job->asked = true;
        supervisor_plan_stop(job, !restart_copies_state(job),
                             regrows                  ? "to take back repaired replicas"
                             : rank_map->absent.count ? "to take back repaired chips"
                                                      : "to move ranks back to their repaired chips");
    }
    return true;
}

/* Whether a running job should stop of its own accord. */
static bool improve(struct job_state *job)
{
    if (recovery_acts(job->setup->recovery)) {
        if (job->verdict.warned)
            add_causes_on_ranks(job, EFFECT_CHIPS_WARNED);
        if (job->verdict.warned && !job->progress.saves_at_stop)
            supervisor_plan_stop(job, true, "to leave chips that have an alarm");
        if (!job->progress.stopping && (!consider_evicting(job) || !consider_repairs(job)))
            return false;
    }
    job->repaired = false;
    job->task = TASK_NONE;
    return true;
}

bool supervisor_settle(struct job_state *job)
{
    static bool (*const tasks[])(struct job_state *) = {
        [TASK_ASSESS] = assess, [TASK_IMPROVE] = improve, [TASK_REROUTE] = reroute, [TASK_RECOVER] = recover};
    bool settled = true;
    if (job->task == TASK_NONE)
        return !job->repeat->failed;
    repeat_reserve(job->repeat, job, 1);
    while (settled && job->task != TASK_NONE && !job->repeat->failed)
        settled = tasks[job->task](job);
    repeat_reserve(job->repeat, job, -1);
    return settled && !job->repeat->failed;
}

static void notice(struct job_state *job)
{
    job->totals.interruptions++;
    ledger_charge(&job->repeat->ledger, &job->causes, 1, 0);
    journal_symptom(job, "detected", symptom_kind(job));
    record_symptom(job);
    const struct diagnosis_settings *diagnosis = &job->setup->recovery->diagnosis;
    if (job->pause_ns == NS_NEVER && recovery_acts(job->setup->recovery) &&
        (diagnosis->time_s > 0 || diagnosis->accuracy < 1))
        job_pause(job, PAUSE_DIAGNOSIS, ns_from_s(diagnosis->time_s));
}

/* Whether what stopped the job would do so again. */
static bool culprit_remains(const struct job_state *job)
{
    VEC_EACH(cause, &job->causes)
        if (incidents_include(&job->health->active, *cause))
            return true;
    return false;
}

/* A wrong diagnosis takes out another of the job's nodes. Returns whether this one is wrong. */
static bool blame_wrongly(struct job_state *job)
{
    const struct diagnosis_settings *diagnosis = &job->setup->recovery->diagnosis;
    const struct home *home = job->setup->home;
    uint64_t key = hash_mix((uint64_t)job->totals.interruptions, (uint64_t)home->chip_of_rank[0]);
    if (repeat_random(job->repeat, "diagnosis", key) < diagnosis->accuracy)
        return false;
    int32_t first = (int32_t)(repeat_random(job->repeat, "blamed", key) * home->rank_count);
    for (int32_t i = 0; i < home->rank_count; i++) {
        int32_t chip = job->rank_map->chip_of_rank[(first + i) % home->rank_count];
        if (rank_map_holds(job->rank_map, chip) && !job->health->unfit[chip]) {
            repeat_evict(job->repeat, chip / home->system->chips_per_node, diagnosis->quarantine_s, "misdiagnosis",
                         job->causes.count ? job->causes.items[0] : NULL);
            break;
        }
    }
    return true;
}

/* After a wrong diagnosis the job restarts with the culprit, and fails again at once. */
static void end_pause(struct job_state *job)
{
    const struct setup *setup = job->setup;
    job->pause_ns = NS_NEVER;
    if (job->pause == PAUSE_TEST)
        hooks_end_test(job);
    else if (job->pause == PAUSE_DIAGNOSIS && blame_wrongly(job) && culprit_remains(job))
        job_pause(job, PAUSE_FUTILE_RESTART, ns_from_s(setup_usual_restart_s(setup)));
    else if (job->pause == PAUSE_FUTILE_RESTART && culprit_remains(job))
        job_pause(job, PAUSE_DETECTION, setup->detect_dead_ns);
    else if (job->pause == PAUSE_DETECTION)
        notice(job);
    job->waited |= job->pause == PAUSE_FUTILE_RESTART;
    job_look_again(job);
}

void supervisor_take_timer(struct job_state *job)
{
    int64_t now_ns = job->progress.now_ns;
    if (job->phase >= JOB_LOST)
        return;
    if (job->ask_ns <= now_ns) {
        job_look_again(job);
    } else if (job->reroute_ns <= now_ns) {
        job->task = TASK_REROUTE;
    } else if (job->notice_ns <= now_ns) {
        notice(job);
        job_stop(job);
    } else if (job->crash_ns <= now_ns) {
        journal_symptom(job, "crash", "the job has given up waiting");
        job->death_notice_ns = job->notice_ns;
        job->crash_ns = job->reroute_ns = NS_NEVER;
    } else if (job->pause_ns <= now_ns && job->task == TASK_NONE) {
        repeat_reserve(job->repeat, job, 1);
        end_pause(job);
        repeat_reserve(job->repeat, job, -1);
    } else if (job->tick_ns <= now_ns && job->task == TASK_NONE) {
        repeat_reserve(job->repeat, job, 1);
        hooks_tick(job);
        repeat_reserve(job->repeat, job, -1);
    }
}
