#include "models/recovery/campaign/results.h"

#include "base/value_tree.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_sort_double.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>

enum { SUMMARY_EVENTS_MAX = 1000 };

enum measure { GOODPUT, GOODPUT_PER_CHIP, DOWNTIME, INTERRUPTIONS, FAILURES, REROUTES, PLANNED_STOPS, MEASURE_COUNT };
static const char *const measure_names[] = {"goodput",  "goodput_per_chip", "downtime",     "interruptions",
                                            "failures", "reroutes",         "planned_stops"};

static double extra_chips(const struct setup *setup)
{
    double count = 0;
    for (enum policy_id id = 0; id < POLICY_COUNT; id++)
        if (policy_kinds[id]->extra_chips && recovery_lists(setup->recovery, id))
            count += policy_kinds[id]->extra_chips(setup->experiment->system, &setup->recovery->of[id]);
    return count;
}

static double measure_of(const struct setup *setup, const struct repeat_totals *totals, enum measure measure)
{
    double chips = setup->experiment->system->fabric->chip_count;
    double goodput = (double)totals->all.spent_ns[SPENT_USEFUL] / (double)setup->duration_ns;
    double values[MEASURE_COUNT] = {
        [GOODPUT] = goodput,
        [GOODPUT_PER_CHIP] = goodput * (setup->home->busy_ranks / (chips + extra_chips(setup))),
        [DOWNTIME] = totals->system.dead_chip_s / chips / ns_to_s(setup->duration_ns),
        [INTERRUPTIONS] = (double)totals->all.interruptions,
        [FAILURES] = (double)totals->system.failures,
        [REROUTES] = (double)totals->all.reroutes,
        [PLANNED_STOPS] = (double)totals->all.planned_stops,
    };
    return values[measure];
}

/* The mean, Student's 95% interval for it, and percentiles. No measure is negative, and no share is over 1. */
static double put_interval(struct value *map, double *samples, int32_t count, bool share)
{
    double mean = gsl_stats_mean(samples, 1, (size_t)count), half = 0;
    if (count > 1)
        half = gsl_cdf_tdist_Pinv(0.975, count - 1) * gsl_stats_sd_m(samples, 1, (size_t)count, mean) / sqrt(count);
    value_put_number(map, "mean", mean);
    value_put_number(map, "low", MAX(0, mean - half));
    value_put_number(map, "high", share ? MIN(1, mean + half) : mean + half);
    gsl_sort(samples, 1, (size_t)count);
    value_put_number(map, "p5", gsl_stats_quantile_from_sorted_data(samples, 1, (size_t)count, 0.05));
    value_put_number(map, "p50", gsl_stats_quantile_from_sorted_data(samples, 1, (size_t)count, 0.5));
    value_put_number(map, "p95", gsl_stats_quantile_from_sorted_data(samples, 1, (size_t)count, 0.95));
    return mean;
}

static void put_accounts(struct value *parent, const struct repeat_totals *totals, int32_t count)
{
    struct value *accounts = value_put_map(parent, "accounts_s");
    for (enum spent account = 0; account < SPENT_COUNT; account++) {
        double total_s = 0;
        for (int32_t i = 0; i < count; i++)
            total_s += ns_to_s(totals[i].all.spent_ns[account]);
        value_put_number(accounts, spent_names[account], total_s / count);
    }
}

static void put_settings(struct value *parent, const struct setup *setup)
{
    struct value *policies = value_put_list(parent, "policy");
    VEC_EACH(policy, &setup->recovery->policies)
        value_put_text(policies, NULL, policy->name);
    if (!policies->children.count)
        value_put_text(policies, NULL, policy_names[POLICY_NONE]);
    value_put_number(parent, "detect_s", ns_to_s(setup->detect_dead_ns));
    value_put_number(parent, "restart_s", setup_usual_restart_s(setup));
    const struct checkpointing *rule = &setup->checkpointing;
    if (rule->every_ns == NS_NEVER)
        return;
    struct value *checkpoint = value_put_map(parent, "checkpoint");
    value_put_text(checkpoint, "mode", checkpoint_mode_names[rule->mode]);
    value_put_number(checkpoint, "every_s", ns_to_s(rule->every_ns));
    value_put_number(checkpoint, "cost_s", ns_to_s(rule->cost_ns));
    if (rule->mode == CHECKPOINT_ASYNC)
        value_put_number(checkpoint, "write_s", ns_to_s(rule->write_ns));
}

static void warn(struct arena *arena, const struct setup *setup, const struct repeat_totals *totals,
                 struct trial *trial)
{
    bool died = false, unnoticed = false, cut = false, crowded = false;
    for (int32_t i = 0; i < setup->repeats; i++) {
        died |= totals[i].all.rank_died && !totals[i].all.lost;
        unnoticed |= totals[i].all.link_unnoticed;
        crowded |= totals[i].all.lacked_memory;
        cut |= totals[i].system.events_cut;
    }
    if (died && setup->detection_assumed)
        VEC_PUSH(arena, &trial->warnings,
                 "no timeout or heartbeat would notice a dead chip, so it is taken to be noticed at once; set "
                 "recovery.detect");
    if (unnoticed)
        VEC_PUSH(arena, &trial->warnings,
                 "no timeout would notice a dead link, so the job only waits for it, and no restart is counted; set "
                 "recovery.detect");
    if (crowded && setup->jobs.count > 1)
        VEC_PUSH(arena, &trial->warnings,
                 "a job waited for repairs, since on fewer replicas it does not fit in memory");
    else if (crowded)
        VEC_PUSH(
            arena, &trial->warnings,
            arena_printf(
                arena,
                "the job waited for repairs, since on fewer than %d data-parallel replicas it does not fit in memory",
                setup->home->fewest_replicas));
    if (totals->all.corrupt)
        VEC_PUSH(arena, &trial->warnings, "the job ended before a silent corruption of its work was found");
    if (cut)
        VEC_PUSH(arena, &trial->warnings,
                 "`events` has only the first rows of each replica, a million in all; the results are complete");
}

static bool replay_one_history(const struct setup *setup)
{
    const struct campaign *campaign = setup->experiment->campaign;
    return !campaign->failures.count && campaign->duration_s >= campaign->trace.length_s &&
           domain_count(setup->experiment->system, DOMAIN_NODE) == campaign->trace.node_count;
}

static void put_jobs(struct arena *arena, struct value *campaign, const struct setup *setup,
                     const struct repeat_totals *totals)
{
    struct value *jobs =
        workload_is_several_jobs(&setup->experiment->workload) ? value_put_list(campaign, "jobs") : NULL;
    for (int32_t index = 0; jobs && index < setup->jobs.count; index++) {
        struct value *job = value_put_map(jobs, NULL);
        struct repeat_totals *own = NEW_ARRAY(arena, struct repeat_totals, setup->repeats);
        double *samples = NEW_ARRAY(arena, double, setup->repeats);
        value_put_text(job, "name", setup->jobs.items[index]->part->name);
        for (const enum measure *measure = (const enum measure[]){GOODPUT, INTERRUPTIONS, MEASURE_COUNT};
             *measure != MEASURE_COUNT; measure++) {
            for (int32_t i = 0; i < setup->repeats; i++) {
                own[i].all = totals[i].jobs[index];
                samples[i] = measure_of(setup, &own[i], *measure);
            }
            put_interval(value_put_map(job, measure_names[*measure]), samples, setup->repeats, *measure == GOODPUT);
        }
        put_accounts(job, own, setup->repeats);
        put_settings(job, setup->jobs.items[index]);
        arena_free(own);
    }
}

static void put_losses(struct value *list, const loss_vec *losses)
{
    VEC_EACH(loss, losses) {
        struct value *item = value_put_map(list, NULL);
        if (loss->part)
            value_put_text(item, "part", loss->part);
        if (loss->node >= 0)
            value_put_number(item, "node", loss->node);
        value_put_text(item, "cause", loss->cause);
        value_put_number(item, "lost_s", loss->lost_s);
        value_put_number(item, "failures", loss->failures);
        value_put_number(item, "interruptions", loss->interruptions);
    }
}

static void put_rows(struct arena *arena, struct value *campaign, const struct setup *setup,
                     const struct repeat_totals *totals, const struct ledger *ledger, struct campaign_rows *rows)
{
    _Static_assert((int)REPEAT_ACCOUNTS == (int)SPENT_COUNT, "the view has a column for each account");
    double checkpoints_s = 0;
    for (const struct repeat_totals *each = totals; each < totals + setup->repeats; each++) {
        struct repeat_row row = {measure_of(setup, each, GOODPUT), each->all.interruptions,
                                 .failures = each->system.failures};
        for (enum spent account = 0; account < SPENT_COUNT; account++)
            row.accounts_s[account] = ns_to_s(each->all.spent_ns[account]);
        checkpoints_s += row.accounts_s[SPENT_CHECKPOINT] / setup->repeats;
        VEC_PUSH(arena, &rows->repeats, row);
    }
    ledger_rank(ledger, setup->repeats, checkpoints_s, rows);
    put_losses(value_put_list(campaign, "causes"), &rows->causes);
    put_losses(value_put_list(campaign, "worst_parts"), &rows->parts);
}

void results_put_campaign(struct arena *arena, const struct setup *setup, const struct repeat_totals *totals,
                          const struct ledger *ledger, struct trial *trial)
{
    struct value *campaign = value_put_map(trial->summary, "campaign");
    int32_t count = setup->repeats;
    double *samples = NEW_ARRAY(arena, double, count), lost = 0, borrowed = 0;
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
        for (int32_t i = 0; i < count; i++)
            samples[i] = measure_of(setup, &totals[i], measure);
        double mean =
            put_interval(value_put_map(campaign, measure_names[measure]), samples, count, measure <= DOWNTIME);
        if (measure == GOODPUT)
            trial->figures.campaign.goodput = mean;
    }
    int32_t simulations = 0;
    VEC_EACH(job, &setup->jobs)
        simulations += speeds_simulated((*job)->speeds);
    for (int32_t i = 0; i < count; i++) {
        lost += totals[i].all.lost;
        borrowed += (double)totals[i].all.borrowed_ns / (double)setup->duration_ns;
    }
    value_put_number(campaign, "jobs_lost", lost / count);
    put_accounts(campaign, totals, count);
    value_put_number(campaign, "duration_s", ns_to_s(setup->duration_ns));
    value_put_number(campaign, "replicas", count);
    put_settings(campaign, setup->jobs.items[0]);
    value_put_number(campaign, "healthy_run_s", trial->figures.campaign.healthy_run_s = time_to_s(setup->healthy_ps));
    value_put_number(campaign, "simulations", simulations);
    value_put_number(campaign, "approximated", borrowed / count);
    put_jobs(arena, campaign, setup, totals);
    put_rows(arena, campaign, setup, totals, ledger, &trial->campaign);
    warn(arena, setup, totals, trial);
    if (count > 1 && replay_one_history(setup))
        VEC_PUSH(
            arena, &trial->warnings,
            "every replica meets all of the trace's outages at the same times, so the intervals say nothing of "
            "other such traces; with a `duration` shorter than the trace, replicas start at different times in it");
}

void results_put_recovery(struct arena *arena, const struct setup *setup, const struct repeat_totals *totals,
                          struct trial *trial)
{
    struct value *recovery = value_put_map(trial->summary, "recovery");
    trial->figures.recovered = true;
    value_put_number(recovery, "interruptions", (double)totals->all.interruptions);
    value_put_number(recovery, "reroutes", (double)totals->all.reroutes);
    value_put_number(recovery, "planned_stops", (double)totals->all.planned_stops);
    value_put_number(recovery, "checkpoints", (double)totals->all.checkpoints);
    put_accounts(recovery, totals, 1);
    put_settings(recovery, setup->jobs.items[0]);
    value_put_number(recovery, "healthy_run_s", time_to_s(setup->healthy_ps));

    struct value *events = value_put_list(trial->summary, "events");
    for (int32_t i = 0; i < MIN(trial->events.count, SUMMARY_EVENTS_MAX); i++) {
        const struct logged_event *event = &trial->events.items[i];
        struct value *item = value_put_map(events, NULL);
        value_put_number(item, "time_s", event->time_s);
        value_put_text(item, "kind", event->kind);
        value_put_text(item, "target", event->target ? event->target : "");
        value_put_text(item, "detail", event->detail ? event->detail : "");
    }
    warn(arena, setup, totals, trial);
}

bool results_put_heat(struct arena *arena, const struct setup *setup, const struct repeat_totals *first, double until_s,
                      bool recording, struct trial *trial, struct error *error)
{
    if (!setup->hazards->climate)
        return true;
    const struct value *cooling = value_get(trial->summary, "cooling");
    if (cooling)
        value_remove(trial->summary, cooling);
    struct heat_record record = {.summary = setup->experiment->campaign ? NULL : trial->summary};
    if (recording && trial->facility_log)
        trial->facility_log = record.log = NEW(arena, struct facility_log);
    incident_vec history = {0};
    if (!record.log && !record.summary)
        return true;
    if (!history_draw(arena, setup->hazards, 0, &history, error))
        return false;
    VEC_EACH(cap, &first->system.caps)
        incidents_add(arena, &history, setup->experiment->system, cap, NULL);
    incidents_sort(&history);
    heat_replay(arena, setup->hazards->climate, history_sensor_seed(setup->hazards, 0), &history, &first->system.loads,
                until_s, &record);
    return true;
}
