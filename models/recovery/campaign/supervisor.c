#include "models/recovery/campaign/supervisor.h"

#include "base/ranks.h"
#include "models/recovery/campaign/hooks.h"
#include "models/recovery/campaign/journal.h"

#include <math.h>

enum { ASKS_MAX = 100000 }; /* in one outage */

static bool has_script(const struct repeat *repeat)
{
    return recovery_lists(repeat->setup->recovery, POLICY_SCRIPT);
}

void supervisor_add_cause(struct repeat *repeat, const struct incident *incident)
{
    if (incidents_insert(repeat->arena, &repeat->causes, incident))
        repeat->asked = false;
}

static void add_causes(struct repeat *repeat, const incident_refs *incidents)
{
    VEC_EACH(incident, incidents)
        supervisor_add_cause(repeat, *incident);
}

static void add_causes_on_ranks(struct repeat *repeat, enum fault_effect effect)
{
    VEC_EACH(incident, &repeat->health->active)
        if ((*incident)->effect == effect && incident_hits(*incident, repeat->rank_map))
            supervisor_add_cause(repeat, *incident);
}

void supervisor_block(struct repeat *repeat)
{
    if (repeat->phase != JOB_UP)
        return;
    repeat->phase = JOB_BLOCKED;
    repeat->since_ns = repeat->progress.now_ns;
    repeat->detection_before_ns = repeat->progress.spent_ns[SPENT_DETECTION];
    repeat->causes.count = 0;
    repeat->asked = repeat->reconfig.evict_slow = false;
}

static void come_up(struct repeat *repeat)
{
    repeat->phase = JOB_UP;
    repeat->death_notice_ns = repeat->crash_ns = repeat->notice_ns = repeat->reroute_ns = repeat->ask_ns = NS_NEVER;
    repeat->waited = repeat->memory_lost = false;
    repeat->asks = 0;
    repeat->causes.count = 0;
}

/* When the watchdog or the transport ends the blocked job, if `detect` has put off the notice beyond that. */
static int64_t crash_time_ns(const struct repeat *repeat)
{
    const struct setup *setup = repeat->setup;
    if (setup->recovery->detect_s < 0 || (setup->first_attempt_completes && repeat->totals.first_stop_ns == NS_NEVER))
        return NS_NEVER;
    int64_t crash_ns = ns_add(repeat->since_ns, setup->timeout_ns);
    VEC_EACH(obstacle, &repeat->verdict.obstacles)
        crash_ns = MIN(crash_ns, ns_add(MAX(repeat->since_ns, (*obstacle)->start_ns), setup->retry_ns));
    return MAX(crash_ns, repeat->progress.now_ns);
}

static void schedule_notice(struct repeat *repeat)
{
    const struct setup *setup = repeat->setup;
    const struct job_verdict *verdict = &repeat->verdict;
    int64_t now_ns = repeat->progress.now_ns;
    bool died = repeat->death_notice_ns != NS_NEVER, cut = !died && verdict->obstacles.count;
    if (died)
        repeat->notice_ns = MIN(repeat->notice_ns, repeat->death_notice_ns);
    else
        repeat->notice_ns = ns_add(repeat->since_ns, cut ? setup->detect_link_ns : setup->detect_stall_ns);
    if (setup->first_notice_ns >= 0 && repeat->totals.first_stop_ns == NS_NEVER)
        repeat->notice_ns = ns_add(setup->first_notice_ns, repeat->progress.spent_ns[SPENT_CHECKPOINT]);
    repeat->notice_ns = MAX(now_ns, repeat->notice_ns);
    repeat->crash_ns = died ? NS_NEVER : crash_time_ns(repeat);
    bool reroutes = cut && (has_script(repeat) || recovery_lists(setup->recovery, POLICY_REROUTE));
    repeat->reroute_ns = reroutes ? MAX(now_ns, ns_add(repeat->since_ns, setup->reroute_after_ns)) : NS_NEVER;
}

/* After the system has changed under a job that has not been stopped. */
static bool assess(struct repeat *repeat)
{
    struct job_verdict *verdict = &repeat->verdict;
    struct job_progress *progress = &repeat->progress;
    bool died = repeat->death_notice_ns != NS_NEVER;
    if (!died && !health_examine(repeat->health, repeat->setup->speeds, repeat->rank_map, verdict))
        return false;
    if (!died && verdict->runs) {
        if (repeat->phase == JOB_BLOCKED) {
            /* It was never noticed, so the job has only waited. */
            progress->spent_ns[SPENT_IDLE] += progress->spent_ns[SPENT_DETECTION] - repeat->detection_before_ns;
            progress->spent_ns[SPENT_DETECTION] = repeat->detection_before_ns;
            come_up(repeat);
        }
        repeat->task = TASK_IMPROVE;
        return true;
    }
    supervisor_block(repeat);
    if (!died && verdict->silent)
        add_causes_on_ranks(repeat, EFFECT_CHIPS_STALLED);
    else if (!died)
        add_causes(repeat, verdict->obstacles.count ? &verdict->obstacles : &verdict->slow_parts);
    schedule_notice(repeat);
    repeat->task = TASK_NONE;
    return true;
}

static enum outlook find_reconfig(struct repeat *repeat, bool live)
{
    repeat->reconfig.live = live;
    repeat->reconfig.after_repair = false;
    return reconfig_find(&repeat->reconfig);
}

static bool ask_about_failure(struct repeat *repeat)
{
    if (!repeat->asked && repeat->ask_ns == NS_NEVER && has_script(repeat) && ++repeat->asks > ASKS_MAX) {
        repeat->failed = true;
        return FAIL(&repeat->error,
                    "recovery.policy: on_failure has been asked %s times in one outage of replica %d; a script that "
                    "asks to be called again must give up some time",
                    format_count(ASKS_MAX).text, repeat->index);
    }
    if (!repeat->asked) {
        struct answer answer = hooks_ask(repeat, HOOK_ON_FAILURE);
        repeat->reconfig.actions = answer.actions;
        repeat->ask_ns = ns_add(repeat->progress.now_ns, ns_from_s(answer.again_s));
        repeat->asked = true;
    }
    return !repeat->failed;
}

static struct phrase describe_speed(const struct repeat *repeat)
{
    return phrase_printf("at %.4g%% of full speed",
                         100 * (double)repeat->setup->healthy_ps / (double)repeat->reconfig.verdict.time_ps);
}

/* The one reconfig that needs no restart. */
static bool reroute(struct repeat *repeat)
{
    struct reconfig *reconfig = &repeat->reconfig;
    if (!ask_about_failure(repeat))
        return false;
    enum outlook outlook =
        actions_include(&reconfig->actions, POLICY_REROUTE) ? find_reconfig(repeat, true) : OUTLOOK_WAITS;
    if (outlook == OUTLOOK_UNKNOWN)
        return false;
    repeat->reroute_ns = NS_NEVER;
    repeat->task = TASK_NONE;
    if (outlook != OUTLOOK_RUNS || reconfig_needs_restart(reconfig))
        return true;
    journal_symptom(repeat, "reroute", describe_speed(repeat).text);
    rank_map_copy(repeat->rank_map, reconfig->rank_map);
    repeat->totals.reroutes++;
    come_up(repeat);
    repeat->task = TASK_ASSESS;
    return true;
}

int64_t supervisor_roll_back(struct repeat *repeat)
{
    enum survivor survivor = repeat->memory_lost ? SURVIVES_STORAGE : SURVIVES_CHECKPOINT;
    return progress_roll_back(&repeat->progress, survivor);
}

void supervisor_set_interval(struct repeat *repeat)
{
    double every_s = has_script(repeat) ? hooks_ask(repeat, HOOK_CHECKPOINT_EVERY).every_s : NAN;
    if (!isnan(every_s))
        progress_set_interval(&repeat->progress, ns_from_s(every_s));
}

static void note_restart(struct repeat *repeat, int64_t lost_ns)
{
    for (enum policy_id id = 0; id < POLICY_COUNT; id++) {
        struct phrase detail;
        const char *kind = policy_kinds[id]->report ? policy_kinds[id]->report(&repeat->reconfig, &detail) : NULL;
        if (kind && repeat->reconfig.took[id])
            journal_symptom(repeat, kind, detail.text);
        else if (kind)
            journal_note(repeat, kind, "job", "%s", detail.text);
    }
    journal_note(repeat, "restart", "job", "%s of work lost; resumes in %s %s", format_seconds(ns_to_s(lost_ns)).text,
                 format_seconds(ns_to_s(repeat->restart_left_ns)).text, describe_speed(repeat).text);
}

/* Whether each part of the state is still on some rank that the outage has spared. */
static bool peers_hold_state(const struct repeat *repeat)
{
    const struct home *home = repeat->setup->home;
    const struct rank_map *rank_map = repeat->rank_map;
    if (!repeat->setup->copies_state || repeat->waited ||
        (repeat->restart_left_ns > 0 && repeat->source != SOURCE_PEERS))
        return false;
    struct arena *scratch = arena_create(repeat->arena);
    int32_vec lost = {0};
    VEC_EACH(cause, &repeat->causes)
        if (incident_cuts(*cause) || (*cause)->effect == EFFECT_CHIPS_STALLED)
            incident_suspects(scratch, *cause, rank_map, &lost);
    ranks_sort(&lost);
    bool whole = true;
    for (int32_t place = 0; whole && place < home->replica_ranks; place++) {
        whole = false;
        for (int32_t peer = 0; !whole && peer < home->replica_count; peer++)
            whole = !rank_map->is_dropped[peer] &&
                    !ranks_contain(&lost, rank_map->chip_of_rank[home_replica_ranks(home, peer)[place]]);
    }
    arena_destroy(scratch);
    return whole;
}

static enum state_source find_source(const struct repeat *repeat)
{
    if (peers_hold_state(repeat))
        return SOURCE_PEERS;
    bool in_memory = repeat->setup->checkpoint_source == SOURCE_HOSTS && !repeat->memory_lost;
    return in_memory && !(repeat->restart_left_ns > 0 && repeat->source == SOURCE_STORAGE) ? SOURCE_HOSTS
                                                                                           : SOURCE_STORAGE;
}

/* That of the slowest of the policies that have a part in it. */
static int64_t restart_ns(const struct repeat *repeat, enum state_source source)
{
    int64_t longest_ns = -1;
    for (enum policy_id id = 0; id < POLICY_COUNT; id++) {
        const struct policy_kind *kind = policy_kinds[id];
        if (kind->report && !kind->live && kind->report(&repeat->reconfig, &(struct phrase){0}))
            longest_ns = MAX(longest_ns, setup_restart_ns(repeat->setup, id, source));
    }
    return longest_ns >= 0 ? longest_ns : setup_restart_ns(repeat->setup, POLICY_RESTART, source);
}

/* Whether some rank will run on a chip that does not have its state. */
static bool needs_copy(const struct repeat *repeat)
{
    const struct rank_map *before = repeat->rank_map, *after = repeat->reconfig.rank_map;
    bool needed = true;
    for (enum policy_id id = 0; id < POLICY_COUNT; id++)
        needed &= !(repeat->reconfig.took[id] && policy_kinds[id]->drops_replicas);
    VEC_EACH(dropped, &before->dropped)
        needed |= !after->is_dropped[*dropped];
    VEC_EACH(rank, &after->moved)
        needed |= before->chip_of_rank[*rank] != after->chip_of_rank[*rank];
    return needed;
}

static void restart(struct repeat *repeat)
{
    const struct reconfig *reconfig = &repeat->reconfig;
    enum state_source source = repeat->source = find_source(repeat);
    int64_t lost_ns =
        source == SOURCE_PEERS ? progress_roll_back(&repeat->progress, SURVIVES_STEP) : supervisor_roll_back(repeat);
    repeat->restart_left_ns = restart_ns(repeat, repeat->progress.saved_ns > 0 ? source : SOURCE_PEERS);
    if (source == SOURCE_PEERS && needs_copy(repeat))
        repeat->restart_left_ns += repeat->setup->load_ns[SOURCE_PEERS];
    note_restart(repeat, lost_ns);
    rank_map_copy(repeat->rank_map, reconfig->rank_map);
    repeat->totals.restarts++;
    supervisor_set_interval(repeat);
    come_up(repeat);
    repeat->repaired = repeat->reconfig.evict_slow = false;
    repeat->task = TASK_ASSESS;
}

/* While the job is down. */
static bool recover(struct repeat *repeat)
{
    if (!ask_about_failure(repeat))
        return false;
    enum outlook outlook = find_reconfig(repeat, false);
    if (outlook == OUTLOOK_UNKNOWN)
        return false;
    repeat->task = TASK_NONE;
    if (outlook == OUTLOOK_RUNS) {
        restart(repeat);
    } else if (outlook == OUTLOOK_LOST) {
        journal_note(repeat, "job-lost", "job", "the policy is `none`; %s of work lost",
                     format_seconds(ns_to_s(supervisor_roll_back(repeat))).text);
        repeat->phase = JOB_LOST;
        repeat->ask_ns = NS_NEVER;
    } else if (!repeat->waited) {
        journal_symptom(repeat, "wait", "for a repair");
        repeat->waited = true;
    }
    repeat->totals.lacked_memory |= outlook == OUTLOOK_WAITS && repeat->reconfig.lacks_memory;
    return true;
}

static void plan_stop(struct repeat *repeat, bool saves, const char *reason)
{
    journal_symptom(repeat, "planned-stop", reason);
    progress_plan_stop(&repeat->progress, saves);
}

static bool consider_evicting(struct repeat *repeat)
{
    struct reconfig *reconfig = &repeat->reconfig;
    if (repeat->slowed) {
        repeat->slowed = false;
        repeat->causes.count = 0;
        add_causes(repeat, &repeat->verdict.slow_parts);
        struct answer answer = repeat->causes.count ? hooks_ask(repeat, HOOK_ON_SLOW) : (struct answer){0};
        reconfig->evict_slow = answer.actions.count > 0;
        if (reconfig->evict_slow)
            reconfig->actions = answer.actions;
    }
    if (!reconfig->evict_slow || !repeat->verdict.slow_parts.count)
        return true;
    enum outlook outlook = find_reconfig(repeat, false);
    if (outlook == OUTLOOK_RUNS && reconfig_needs_restart(reconfig) &&
        reconfig->verdict.time_ps < repeat->verdict.time_ps) {
        repeat->asked = true;
        plan_stop(repeat, !repeat->setup->copies_state, "to give up slow chips");
    }
    return outlook != OUTLOOK_UNKNOWN;
}

/* Whether a planned stop, after which the workload takes `time_ps`, pays for itself before the job would stop anyway.
 */
static bool stop_pays(const struct repeat *repeat, int64_t time_ps)
{
    const struct setup *setup = repeat->setup;
    const struct job_progress *progress = &repeat->progress;
    int64_t left_ns = MIN(setup->duration_ns - progress->now_ns, setup->goal_ns - progress->spent_ns[SPENT_USEFUL]);
    double cost_s =
        ns_to_s(restart_ns(repeat, setup->copies_state ? SOURCE_PEERS : setup->checkpoint_source)) +
        ns_to_s(setup->copies_state ? setup->load_ns[SOURCE_PEERS] : progress->rule.cost_ns + progress->rule.write_ns);
    return MIN(ns_to_s(left_ns), setup->mtbf_s) * (1 - (double)time_ps / (double)repeat->verdict.time_ps) > cost_s;
}

/* After a repair, replicas may come back and ranks go home. */
static bool consider_repairs(struct repeat *repeat)
{
    const struct setup *setup = repeat->setup;
    const struct rank_map *rank_map = repeat->rank_map;
    struct reconfig *reconfig = &repeat->reconfig;
    if (!repeat->repaired || repeat->progress.stopping || (!rank_map->dropped.count && !rank_map->moved.count))
        return true;
    reconfig->live = false;
    reconfig->after_repair = true;
    reconfig_start(reconfig);
    bool regrows = reconfig->rank_map->dropped.count < rank_map->dropped.count;
    if (!regrows && (reconfig->rank_map->moved.count >= rank_map->moved.count || !stop_pays(repeat, setup->healthy_ps)))
        return true;
    enum outlook outlook = reconfig_find(reconfig);
    if (outlook != OUTLOOK_RUNS)
        return outlook != OUTLOOK_UNKNOWN;
    regrows = reconfig->rank_map->dropped.count < rank_map->dropped.count;
    if ((regrows ? reconfig->verdict.time_ps < repeat->verdict.time_ps
                 : stop_pays(repeat, reconfig->verdict.time_ps)) &&
        hooks_ask(repeat, HOOK_ON_REPAIR).regrow) {
        repeat->causes.count = 0;
        repeat->asked = true;
        plan_stop(repeat, !setup->copies_state,
                  regrows ? "to take back repaired replicas" : "to move ranks back to their repaired chips");
    }
    return true;
}

/* Whether a running job should stop of its own accord. */
static bool improve(struct repeat *repeat)
{
    if (recovery_acts(repeat->setup->recovery)) {
        if (repeat->verdict.warned)
            add_causes_on_ranks(repeat, EFFECT_CHIPS_WARNED);
        if (repeat->verdict.warned && !repeat->progress.saves_at_stop)
            plan_stop(repeat, true, "to leave chips that have an alarm");
        if (!repeat->progress.stopping && (!consider_evicting(repeat) || !consider_repairs(repeat)))
            return false;
    }
    repeat->repaired = false;
    repeat->task = TASK_NONE;
    return true;
}

bool supervisor_settle(struct repeat *repeat)
{
    static bool (*const tasks[])(struct repeat *) = {
        [TASK_ASSESS] = assess, [TASK_IMPROVE] = improve, [TASK_REROUTE] = reroute, [TASK_RECOVER] = recover};
    while (repeat->task != TASK_NONE && !repeat->failed)
        if (!tasks[repeat->task](repeat))
            return false;
    return !repeat->failed;
}
