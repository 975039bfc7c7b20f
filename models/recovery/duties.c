#include "models/recovery/duties.h"

#include "base/ranks.h"
#include "models/recovery/counsel.h"
#include "models/recovery/journal.h"

#include <math.h>

enum { ASKS_MAX = 100000 }; /* in one outage */

static bool has_script(const struct replica *replica)
{
    return recovery_lists(replica->ground->recovery, POLICY_SCRIPT);
}

void duties_add_cause(struct replica *replica, const struct incident *incident)
{
    if (incidents_insert(replica->arena, &replica->causes, incident))
        replica->asked = false;
}

static void add_causes(struct replica *replica, const incident_refs *incidents)
{
    VEC_EACH(incident, incidents)
        duties_add_cause(replica, *incident);
}

static void add_causes_on_ranks(struct replica *replica, enum fault_effect effect)
{
    VEC_EACH(incident, &replica->health->active)
        if ((*incident)->effect == effect && incident_hits(*incident, replica->seating))
            duties_add_cause(replica, *incident);
}

void duties_block(struct replica *replica)
{
    if (replica->phase != JOB_UP)
        return;
    replica->phase = JOB_BLOCKED;
    replica->since_ns = replica->progress.now_ns;
    replica->detection_before_ns = replica->progress.spent_ns[SPENT_DETECTION];
    replica->causes.count = 0;
    replica->asked = replica->remedy.evict_slow = false;
}

static void come_up(struct replica *replica)
{
    replica->phase = JOB_UP;
    replica->death_notice_ns = replica->crash_ns = replica->notice_ns = replica->reroute_ns = replica->ask_ns =
        NS_NEVER;
    replica->waited = replica->memory_lost = false;
    replica->asks = 0;
    replica->causes.count = 0;
}

/* When the watchdog or the transport ends the blocked job, if `detect` has put off the notice beyond that. */
static int64_t crash_time_ns(const struct replica *replica)
{
    const struct ground *ground = replica->ground;
    if (ground->recovery->detect_s < 0 || (ground->first_attempt_completes && replica->tally.first_stop_ns == NS_NEVER))
        return NS_NEVER;
    int64_t crash_ns = ns_add(replica->since_ns, ground->timeout_ns);
    VEC_EACH(obstacle, &replica->verdict.obstacles)
        crash_ns = MIN(crash_ns, ns_add(MAX(replica->since_ns, (*obstacle)->start_ns), ground->retry_ns));
    return MAX(crash_ns, replica->progress.now_ns);
}

static void schedule_notice(struct replica *replica)
{
    const struct ground *ground = replica->ground;
    const struct job_verdict *verdict = &replica->verdict;
    int64_t now_ns = replica->progress.now_ns;
    bool died = replica->death_notice_ns != NS_NEVER, cut = !died && verdict->obstacles.count;
    if (died)
        replica->notice_ns = MIN(replica->notice_ns, replica->death_notice_ns);
    else
        replica->notice_ns = ns_add(replica->since_ns, cut ? ground->detect_link_ns : ground->detect_stall_ns);
    if (ground->first_notice_ns >= 0 && replica->tally.first_stop_ns == NS_NEVER)
        replica->notice_ns = ns_add(ground->first_notice_ns, replica->progress.spent_ns[SPENT_CHECKPOINT]);
    replica->notice_ns = MAX(now_ns, replica->notice_ns);
    replica->crash_ns = died ? NS_NEVER : crash_time_ns(replica);
    bool reroutes = cut && (has_script(replica) || recovery_lists(ground->recovery, POLICY_REROUTE));
    replica->reroute_ns = reroutes ? MAX(now_ns, ns_add(replica->since_ns, ground->reroute_after_ns)) : NS_NEVER;
}

/* After the system has changed under a job that has not been stopped. */
static bool assess(struct replica *replica)
{
    struct job_verdict *verdict = &replica->verdict;
    struct job_progress *progress = &replica->progress;
    bool died = replica->death_notice_ns != NS_NEVER;
    if (!died && !health_examine(replica->health, replica->ground->speeds, replica->seating, verdict))
        return false;
    if (!died && verdict->runs) {
        if (replica->phase == JOB_BLOCKED) {
            /* It was never noticed, so the job has only waited. */
            progress->spent_ns[SPENT_IDLE] += progress->spent_ns[SPENT_DETECTION] - replica->detection_before_ns;
            progress->spent_ns[SPENT_DETECTION] = replica->detection_before_ns;
            come_up(replica);
        }
        replica->duty = DUTY_IMPROVE;
        return true;
    }
    duties_block(replica);
    if (!died && verdict->silent)
        add_causes_on_ranks(replica, EFFECT_CHIPS_STALLED);
    else if (!died)
        add_causes(replica, verdict->obstacles.count ? &verdict->obstacles : &verdict->drags);
    schedule_notice(replica);
    replica->duty = DUTY_NONE;
    return true;
}

static enum prospect find_remedy(struct replica *replica, bool live)
{
    struct remedy *remedy = &replica->remedy;
    remedy->live = live;
    remedy->regrow = replica->ground->recovery->shrink.regrow != REGROW_NEVER;
    return remedy_find(remedy, replica->ground, replica->health, replica->seating);
}

static bool ask_about_failure(struct replica *replica)
{
    if (!replica->asked && replica->ask_ns == NS_NEVER && has_script(replica) && ++replica->asks > ASKS_MAX) {
        replica->failed = true;
        return FAIL(&replica->error,
                    "recovery.policy: on_failure has been asked %s times in one outage of replica %d; a script that "
                    "asks to be called again must give up some time",
                    format_count(ASKS_MAX).text, replica->index);
    }
    if (!replica->asked) {
        struct answer answer = counsel_ask(replica, HOOK_ON_FAILURE);
        replica->remedy.actions = answer.actions;
        replica->ask_ns = ns_add(replica->progress.now_ns, ns_from_s(answer.again_s));
        replica->asked = true;
    }
    return !replica->failed;
}

static const char *describe_speed(struct arena *arena, const struct replica *replica)
{
    return arena_printf(arena, "at %.4g%% of full speed",
                        100 * (double)replica->ground->healthy_ps / (double)replica->remedy.verdict.time_ps);
}

/* The one remedy that needs no restart. */
static bool reroute(struct replica *replica)
{
    struct remedy *remedy = &replica->remedy;
    if (!ask_about_failure(replica))
        return false;
    enum prospect prospect =
        actions_include(&remedy->actions, POLICY_REROUTE) ? find_remedy(replica, true) : PROSPECT_WAITS;
    if (prospect == PROSPECT_UNKNOWN)
        return false;
    replica->reroute_ns = NS_NEVER;
    replica->duty = DUTY_NONE;
    if (prospect != PROSPECT_RUNS || remedy->took[POLICY_SPARES] || remedy->took[POLICY_SHRINK])
        return true;
    struct arena *scratch = arena_create(replica->arena);
    journal_symptom(replica, "reroute", describe_speed(scratch, replica));
    arena_destroy(scratch);
    seating_copy(replica->seating, remedy->seating);
    replica->tally.reroutes++;
    come_up(replica);
    replica->duty = DUTY_ASSESS;
    return true;
}

int64_t duties_roll_back(struct replica *replica)
{
    enum survivor survivor = replica->memory_lost ? SURVIVES_STORAGE : SURVIVES_CHECKPOINT;
    return progress_roll_back(&replica->progress, survivor);
}

void duties_set_interval(struct replica *replica)
{
    double every_s = has_script(replica) ? counsel_ask(replica, HOOK_CHECKPOINT_EVERY).every_s : NAN;
    if (!isnan(every_s))
        progress_set_interval(&replica->progress, ns_from_s(every_s));
}

static void note_restart(struct replica *replica, int64_t lost_ns)
{
    const struct remedy *remedy = &replica->remedy;
    int32_t full = replica->ground->home->replica_count, dropped = remedy->seating->dropped.count;
    struct arena *scratch = arena_create(replica->arena);
    const char *replicas = arena_printf(scratch, "%d of %d replicas run", full - dropped, full);
    if (remedy->took[POLICY_SPARES])
        journal_symptom(replica, "spares", arena_printf(scratch, "ranks on spares: %d", remedy->seating->moved.count));
    if (dropped < replica->seating->dropped.count)
        journal_note(replica, "regrow", "job", "%s", replicas);
    else if (remedy->took[POLICY_SHRINK])
        journal_symptom(replica, "shrink", replicas);
    if (remedy->took[POLICY_REROUTE])
        journal_symptom(replica, "reroute", "with the restart");
    journal_note(replica, "restart", "job", "%s of work lost; resumes in %s %s", format_seconds(ns_to_s(lost_ns)).text,
                 format_seconds(ns_to_s(replica->restart_left_ns)).text, describe_speed(scratch, replica));
    arena_destroy(scratch);
}

/* Whether each part of the state is still on some rank that the outage has spared. */
static bool peers_hold_state(const struct replica *replica)
{
    const struct home *home = replica->ground->home;
    const struct seating *seating = replica->seating;
    if (!replica->ground->copies_state || replica->waited ||
        (replica->restart_left_ns > 0 && replica->source != SOURCE_PEERS))
        return false;
    struct arena *scratch = arena_create(replica->arena);
    int32_vec lost = {0};
    VEC_EACH(cause, &replica->causes)
        if (incident_cuts(*cause) || (*cause)->effect == EFFECT_CHIPS_STALLED)
            incident_suspects(scratch, *cause, seating, &lost);
    ranks_sort(&lost);
    bool whole = true;
    for (int32_t place = 0; whole && place < home->replica_ranks; place++) {
        whole = false;
        for (int32_t peer = 0; !whole && peer < home->replica_count; peer++)
            whole = !seating->is_dropped[peer] &&
                    !ranks_contain(&lost, seating->chip_of_rank[home_replica_ranks(home, peer)[place]]);
    }
    arena_destroy(scratch);
    return whole;
}

static enum state_source find_source(const struct replica *replica)
{
    if (peers_hold_state(replica))
        return SOURCE_PEERS;
    bool in_memory = replica->ground->checkpoint_source == SOURCE_HOSTS && !replica->memory_lost;
    return in_memory && !(replica->restart_left_ns > 0 && replica->source == SOURCE_STORAGE) ? SOURCE_HOSTS
                                                                                             : SOURCE_STORAGE;
}

/* How long it takes to restart with the remedy's seating. */
static int64_t restart_ns(const struct replica *replica, enum state_source source)
{
    const struct ground *ground = replica->ground;
    const struct remedy *remedy = &replica->remedy;
    bool resized = remedy->took[POLICY_SHRINK] || remedy->seating->dropped.count != replica->seating->dropped.count;
    bool swapped = remedy->took[POLICY_SPARES];
    if (!resized && !swapped)
        return ground_restart_ns(ground, POLICY_RESTART, source);
    return MAX(resized ? ground_restart_ns(ground, POLICY_SHRINK, source) : 0,
               swapped ? ground_restart_ns(ground, POLICY_SPARES, source) : 0);
}

/* Whether some rank will run on a chip that does not have its state. */
static bool needs_copy(const struct replica *replica)
{
    const struct seating *before = replica->seating, *after = replica->remedy.seating;
    bool needed = !replica->remedy.took[POLICY_SHRINK];
    VEC_EACH(dropped, &before->dropped)
        needed |= !after->is_dropped[*dropped];
    VEC_EACH(rank, &after->moved)
        needed |= before->chip_of_rank[*rank] != after->chip_of_rank[*rank];
    return needed;
}

static void restart(struct replica *replica)
{
    const struct remedy *remedy = &replica->remedy;
    enum state_source source = replica->source = find_source(replica);
    int64_t lost_ns =
        source == SOURCE_PEERS ? progress_roll_back(&replica->progress, SURVIVES_STEP) : duties_roll_back(replica);
    replica->restart_left_ns = restart_ns(replica, replica->progress.saved_ns > 0 ? source : SOURCE_PEERS);
    if (source == SOURCE_PEERS && needs_copy(replica))
        replica->restart_left_ns += replica->ground->load_ns[SOURCE_PEERS];
    note_restart(replica, lost_ns);
    seating_copy(replica->seating, remedy->seating);
    replica->tally.restarts++;
    duties_set_interval(replica);
    come_up(replica);
    replica->repaired = replica->remedy.evict_slow = false;
    replica->duty = DUTY_ASSESS;
}

/* While the job is down. */
static bool recover(struct replica *replica)
{
    if (!ask_about_failure(replica))
        return false;
    enum prospect prospect = find_remedy(replica, false);
    if (prospect == PROSPECT_UNKNOWN)
        return false;
    replica->duty = DUTY_NONE;
    if (prospect == PROSPECT_RUNS) {
        restart(replica);
    } else if (prospect == PROSPECT_LOST) {
        journal_note(replica, "job-lost", "job", "the policy is `none`; %s of work lost",
                     format_seconds(ns_to_s(duties_roll_back(replica))).text);
        replica->phase = JOB_LOST;
        replica->ask_ns = NS_NEVER;
    } else if (!replica->waited) {
        journal_symptom(replica, "wait", "for a repair");
        replica->waited = true;
    }
    replica->tally.lacked_memory |= prospect == PROSPECT_WAITS && replica->remedy.lacks_memory;
    return true;
}

static void plan_stop(struct replica *replica, bool saves, const char *reason)
{
    journal_symptom(replica, "planned-stop", reason);
    progress_plan_stop(&replica->progress, saves);
}

static bool consider_evicting(struct replica *replica)
{
    struct remedy *remedy = &replica->remedy;
    if (replica->slowed) {
        replica->slowed = false;
        replica->causes.count = 0;
        add_causes(replica, &replica->verdict.drags);
        struct answer answer = replica->causes.count ? counsel_ask(replica, HOOK_ON_SLOW) : (struct answer){0};
        remedy->evict_slow = answer.actions.count > 0;
        if (remedy->evict_slow)
            remedy->actions = answer.actions;
    }
    if (!remedy->evict_slow || !replica->verdict.drags.count)
        return true;
    enum prospect prospect = find_remedy(replica, false);
    if (prospect == PROSPECT_RUNS && (remedy->took[POLICY_SPARES] || remedy->took[POLICY_SHRINK]) &&
        remedy->verdict.time_ps < replica->verdict.time_ps) {
        replica->asked = true;
        plan_stop(replica, !replica->ground->copies_state, "to give up slow chips");
    }
    return prospect != PROSPECT_UNKNOWN;
}

/* Whether a planned stop, after which the workload takes `time_ps`, pays for itself before the job would stop anyway.
 */
static bool stop_pays(const struct replica *replica, int64_t time_ps)
{
    const struct ground *ground = replica->ground;
    const struct job_progress *progress = &replica->progress;
    int64_t left_ns = MIN(ground->duration_ns - progress->now_ns, ground->goal_ns - progress->spent_ns[SPENT_USEFUL]);
    double cost_s = ns_to_s(restart_ns(replica, ground->copies_state ? SOURCE_PEERS : ground->checkpoint_source)) +
                    ns_to_s(ground->copies_state ? ground->load_ns[SOURCE_PEERS]
                                                 : progress->rule.cost_ns + progress->rule.write_ns);
    return MIN(ns_to_s(left_ns), ground->mtbf_s) * (1 - (double)time_ps / (double)replica->verdict.time_ps) > cost_s;
}

/* After a repair, replicas may come back and ranks go home. */
static bool consider_repairs(struct replica *replica)
{
    const struct ground *ground = replica->ground;
    const struct seating *seating = replica->seating;
    struct remedy *remedy = &replica->remedy;
    if (!replica->repaired || replica->progress.stopping || (!seating->dropped.count && !seating->moved.count))
        return true;
    remedy->live = false;
    remedy->regrow = ground->recovery->shrink.regrow == REGROW_ON_REPAIR;
    remedy_start(remedy, ground, replica->health, seating);
    bool regrows = remedy->seating->dropped.count < seating->dropped.count;
    if (!regrows && (remedy->seating->moved.count >= seating->moved.count || !stop_pays(replica, ground->healthy_ps)))
        return true;
    enum prospect prospect = remedy_find(remedy, ground, replica->health, seating);
    if (prospect != PROSPECT_RUNS)
        return prospect != PROSPECT_UNKNOWN;
    regrows = remedy->seating->dropped.count < seating->dropped.count;
    if ((regrows ? remedy->verdict.time_ps < replica->verdict.time_ps : stop_pays(replica, remedy->verdict.time_ps)) &&
        counsel_ask(replica, HOOK_ON_REPAIR).regrow) {
        replica->causes.count = 0;
        replica->asked = true;
        plan_stop(replica, !ground->copies_state,
                  regrows ? "to take back repaired replicas" : "to move ranks back to their repaired chips");
    }
    return true;
}

/* Whether a running job should stop of its own accord. */
static bool improve(struct replica *replica)
{
    if (recovery_acts(replica->ground->recovery)) {
        if (replica->verdict.warned)
            add_causes_on_ranks(replica, EFFECT_CHIPS_WARNED);
        if (replica->verdict.warned && !replica->progress.saves_at_stop)
            plan_stop(replica, true, "to leave chips that have an alarm");
        if (!replica->progress.stopping && (!consider_evicting(replica) || !consider_repairs(replica)))
            return false;
    }
    replica->repaired = false;
    replica->duty = DUTY_NONE;
    return true;
}

bool duties_settle(struct replica *replica)
{
    static bool (*const duties[])(struct replica *) = {
        [DUTY_ASSESS] = assess, [DUTY_IMPROVE] = improve, [DUTY_REROUTE] = reroute, [DUTY_RECOVER] = recover};
    while (replica->duty != DUTY_NONE && !replica->failed)
        if (!duties[replica->duty](replica))
            return false;
    return !replica->failed;
}
