#include "models/recovery/campaign/single.h"

#include "base/value_tree.h"
#include "models/recovery/campaign/results.h"
#include "models/recovery/campaign/runner.h"

#include <string.h>

static bool completed(const struct trial *trial)
{
    return trial->verdict.outcome == OUTCOME_COMPLETED;
}

/* Messages are rerouted in the run itself only if no other policy would be tried first. */
static bool reroutes_first(const struct recovery *recovery)
{
    return recovery->policies.count && recovery->policies.items[0].id == POLICY_REROUTE;
}

static int64_t elapsed_ns(const struct job_totals *totals)
{
    int64_t total_ns = 0;
    for (enum spent account = 0; account < SPENT_COUNT; account++)
        total_ns += totals->spent_ns[account];
    return total_ns;
}

/* Whether the attempt, which completed, is what happens: the policy had no cause to stop it before its end. */
static bool attempt_stands(const struct setup *setup, const struct job_totals *totals, const struct trial *attempt)
{
    if (totals->reroutes && !reroutes_first(setup->recovery))
        return false;
    if (totals->spent_ns[SPENT_DIAGNOSIS] || totals->capped)
        return false;
    if (totals->first_stop_ns == NS_NEVER && totals->finished)
        return true;
    if (totals->rank_died || totals->checkpoints || totals->planned_stops)
        return false;
    return setup->recovery->detect_s < 0 || totals->first_stop_ns >= ns_from_ps(attempt->result->time_ps);
}

/* What the attempt took beyond the healthy run is put down first to the waits that the repeat had. */
static struct job_totals account_for_attempt(const struct job_totals *repeat, int64_t healthy_ns, int64_t attempt_ns)
{
    struct job_totals totals = {
        .checkpoints = repeat->checkpoints, .corrupt = repeat->corrupt, .link_unnoticed = repeat->link_unnoticed};
    int64_t *spent_ns = totals.spent_ns, late_ns = MAX(0, attempt_ns - healthy_ns);
    spent_ns[SPENT_USEFUL] = attempt_ns - late_ns; /* a detour may happen to be faster than the usual route */
    spent_ns[SPENT_CHECKPOINT] = repeat->spent_ns[SPENT_CHECKPOINT];
    spent_ns[SPENT_DETECTION] = repeat->reroutes ? MIN(late_ns, repeat->spent_ns[SPENT_DETECTION]) : 0;
    spent_ns[SPENT_IDLE] = MIN(late_ns - spent_ns[SPENT_DETECTION], repeat->spent_ns[SPENT_IDLE]);
    spent_ns[SPENT_DEGRADED] = late_ns - spent_ns[SPENT_DETECTION] - spent_ns[SPENT_IDLE];
    return totals;
}

/* The accounts end with the attempt, which took no checkpoints. */
static void account_for_failed_attempt(struct job_totals *totals, int64_t attempt_ns)
{
    totals->spent_ns[SPENT_CHECKPOINT] = 0;
    for (enum spent account = 0; account < SPENT_IDLE; account++) {
        totals->spent_ns[account] = MIN(totals->spent_ns[account], attempt_ns);
        attempt_ns -= totals->spent_ns[account];
    }
    totals->spent_ns[SPENT_IDLE] = attempt_ns;
}

static void keep_attempt(const struct setup *setup, struct job_totals *totals, const event_vec *events,
                         struct trial *trial)
{
    struct arena *arena = trial->summary->arena;
    double time_s = time_to_s(trial->result->time_ps) + ns_to_s(totals->spent_ns[SPENT_CHECKPOINT]);
    *totals = account_for_attempt(totals, setup->goal_ns, ns_from_ps(trial->result->time_ps));
    trial->figures.time_s = time_s;
    VEC_EACH(event, events) {
        bool reroute = !strcmp(event->kind, "reroute");
        if (event->time_s > time_s || (!reroute && strcmp(event->kind, "script") != 0))
            continue;
        totals->reroutes += reroute;
        VEC_PUSH(arena, &trial->events, *event);
        for (struct logged_event *at = &trial->events.items[trial->events.count - 1];
             at > trial->events.items && at[-1].time_s > event->time_s; at--) {
            at[0] = at[-1];
            at[-1] = *event;
        }
    }
}

/* The job is stopped for good, by another fault than any that stopped its first attempt. */
static void report_late_fault(const struct job_totals *totals, struct trial *trial)
{
    trial->verdict.outcome = OUTCOME_HANG;
    VEC_PUSH(trial->summary->arena, &trial->verdict.diagnoses,
             (struct diagnosis){
                 totals->stranded_by_link ? "link-down" : "dead-rank", NULL,
                 "A fault stopped the job, and the recovery policy found no way to run it again; see `events`.",
                 .ranks = totals->stranded});
}

/* The facility's figures are the attempt's, but for the energy, which would read as the whole run's. */
static struct value *summary_after_recovery(const struct value *attempt, const struct value *healthy)
{
    struct value *summary = value_copy(attempt->arena, healthy);
    for (const char *const *key = (const char *const[]){"cooling", "control_plane", NULL}; *key; key++)
        if (value_get(attempt, *key))
            value_put(summary, *key, value_get(attempt, *key));
    struct value *cooling = value_get(summary, "cooling");
    if (cooling)
        value_remove(cooling, value_get(cooling, "chip_energy_j"));
    return summary;
}

/* Returns whether the result is the repeat's, and not the attempt's. */
static bool conclude(const struct setup *setup, struct job_totals *totals, const event_vec *events,
                     const struct trial *healthy, struct trial *trial)
{
    if (completed(trial) && attempt_stands(setup, totals, trial)) {
        keep_attempt(setup, totals, events, trial);
        return false;
    }
    /* A fault may break a run by its timing alone, which whole steps do not show: then the attempt's failure stands. */
    bool acted = totals->first_stop_ns != NS_NEVER || (totals->reroutes && !reroutes_first(setup->recovery));
    if (!acted && !completed(trial)) {
        *totals = (struct job_totals){.spent_ns[SPENT_LOST] = ns_from_ps(trial->result->time_ps),
                                      .link_unnoticed = totals->link_unnoticed};
        return false;
    }
    trial->events = *events;
    bool resumed = totals->restarts || (totals->reroutes && !reroutes_first(setup->recovery));
    if (!totals->finished && !resumed && !completed(trial)) {
        account_for_failed_attempt(totals, ns_from_ps(trial->result->time_ps));
        VEC_PUSH(trial->summary->arena, &trial->warnings,
                 "the recovery policy found no way to run the job again; it needs a repair (`for`), more spares, or "
                 "replicas to drop");
        return false;
    }
    trial->summary = summary_after_recovery(trial->summary, healthy->summary);
    trial->verdict = healthy->verdict;
    trial->figures = healthy->figures;
    trial->figures.time_s = ns_to_s(elapsed_ns(totals));
    if (!totals->finished)
        report_late_fault(totals, trial);
    return true;
}

bool single_run(struct arena *arena, const struct experiment *experiment, const struct trial_options *options,
                struct trial *trial, struct error *error)
{
    const struct recovery *recovery = experiment->recovery;
    struct trial_options first = *options;
    first.run.reroute = reroutes_first(recovery);
    first.run.reroute_after_ps = time_from_s(reroute_after_s(recovery));
    if (!trial_run(arena, experiment, &first, trial, error))
        return false;

    struct experiment sound = experiment_without_faults(experiment);
    struct trial_options plain = {.run.no_shortcuts = options->run.no_shortcuts, .chip_of_rank = options->chip_of_rank};
    struct trial healthy = {0};
    if (!experiment->faults)
        healthy = *trial;
    else if (!trial_run(arena, &sound, &plain, &healthy, error))
        return false;
    if (!completed(&healthy))
        VEC_PUSH(arena, &trial->warnings,
                 "the workload fails even with no faults, so no recovery policy can complete it");
    if (!completed(&healthy) || healthy.result->time_ps == 0)
        return true;

    struct setup *setup = setup_create(arena, experiment, &healthy, options, error);
    if (!setup)
        return false;
    if (recovery->detect_s < 0 && trial->result->stop != STOP_COMPLETED && trial->result->stop != STOP_STUCK)
        setup->first_notice_ns = ns_from_ps(trial->result->time_ps);
    VEC_EACH(job, &setup->jobs)
        (*job)->first_attempt_completes = trial->result->stop == STOP_COMPLETED;
    event_vec events = {0};
    struct repeat_totals *totals = repeats_run(arena, setup, &plain.run, &events,
                                               &(struct ledger){.arena = arena, .system = experiment->system}, error);
    if (!totals)
        return false;
    if (conclude(setup, &totals->all, &events, &healthy, trial) &&
        !results_put_heat(arena, setup, totals, ns_to_s(elapsed_ns(&totals->all)), options->run.record_timeline, trial,
                          error))
        return false;
    results_put_recovery(arena, setup, totals, trial);
    return true;
}
