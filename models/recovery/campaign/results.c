#include "models/recovery/campaign/results.h"

#include "base/value_tree.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>

enum { SUMMARY_EVENTS_MAX = 1000 };

enum measure { GOODPUT, GOODPUT_PER_CHIP, DOWNTIME, INTERRUPTIONS, FAILURES, REROUTES, PLANNED_STOPS, MEASURE_COUNT };
static const char *const measure_names[] = {"goodput",  "goodput_per_chip", "downtime",     "interruptions",
                                            "failures", "reroutes",         "planned_stops"};

static double measure_of(const struct setup *setup, const struct repeat_totals *totals, enum measure measure)
{
    double chips = setup->experiment->system->fabric->chip_count;
    double goodput = (double)totals->spent_ns[SPENT_USEFUL] / (double)setup->duration_ns;
    double values[MEASURE_COUNT] = {
        [GOODPUT] = goodput,
        [GOODPUT_PER_CHIP] = goodput * (setup->home->busy_ranks / chips),
        [DOWNTIME] = totals->dead_chip_s / chips / ns_to_s(setup->duration_ns),
        [INTERRUPTIONS] = (double)totals->interruptions,
        [FAILURES] = (double)totals->failures,
        [REROUTES] = (double)totals->reroutes,
        [PLANNED_STOPS] = (double)totals->planned_stops,
    };
    return values[measure];
}

/* The mean, and Student's 95% interval for it. No measure is negative, and no share is over 1. */
static void put_interval(struct value *map, const double *samples, int32_t count, bool share)
{
    double mean = gsl_stats_mean(samples, 1, (size_t)count), half = 0;
    if (count > 1)
        half = gsl_cdf_tdist_Pinv(0.975, count - 1) * gsl_stats_sd_m(samples, 1, (size_t)count, mean) / sqrt(count);
    value_put_number(map, "mean", mean);
    value_put_number(map, "low", MAX(0, mean - half));
    value_put_number(map, "high", share ? MIN(1, mean + half) : mean + half);
}

static void put_accounts(struct value *parent, const struct repeat_totals *totals, int32_t count)
{
    struct value *accounts = value_put_map(parent, "accounts_s");
    for (enum spent account = 0; account < SPENT_COUNT; account++) {
        double total_s = 0;
        for (int32_t i = 0; i < count; i++)
            total_s += ns_to_s(totals[i].spent_ns[account]);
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
        died |= totals[i].rank_died && !totals[i].lost;
        unnoticed |= totals[i].link_unnoticed;
        crowded |= totals[i].lacked_memory;
        cut |= totals[i].events_cut;
    }
    if (died && setup->detection_assumed)
        VEC_PUSH(arena, &trial->warnings,
                 "no timeout or heartbeat would notice a dead chip, so it is taken to be noticed at once; set "
                 "recovery.detect");
    if (unnoticed)
        VEC_PUSH(arena, &trial->warnings,
                 "no timeout would notice a dead link, so the job only waits for it, and no restart is counted; set "
                 "recovery.detect");
    if (crowded)
        VEC_PUSH(
            arena, &trial->warnings,
            arena_printf(
                arena,
                "the job waited for repairs, since on fewer than %d data-parallel replicas it does not fit in memory",
                setup->home->fewest_replicas));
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

void results_put_campaign(struct arena *arena, const struct setup *setup, const struct repeat_totals *totals,
                          struct trial *trial)
{
    struct value *campaign = value_put_map(trial->summary, "campaign");
    int32_t count = setup->repeats;
    double *samples = NEW_ARRAY(arena, double, count), lost = 0, borrowed = 0;
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
        for (int32_t i = 0; i < count; i++)
            samples[i] = measure_of(setup, &totals[i], measure);
        put_interval(value_put_map(campaign, measure_names[measure]), samples, count, measure <= DOWNTIME);
        if (measure == GOODPUT)
            trial->figures.campaign.goodput = gsl_stats_mean(samples, 1, (size_t)count);
    }
    for (int32_t i = 0; i < count; i++) {
        lost += totals[i].lost;
        borrowed += (double)totals[i].borrowed_ns / (double)setup->duration_ns;
    }
    value_put_number(campaign, "jobs_lost", lost / count);
    put_accounts(campaign, totals, count);
    value_put_number(campaign, "duration_s", ns_to_s(setup->duration_ns));
    value_put_number(campaign, "replicas", count);
    put_settings(campaign, setup);
    value_put_number(campaign, "healthy_run_s", trial->figures.campaign.healthy_run_s = time_to_s(setup->healthy_ps));
    value_put_number(campaign, "simulations", speeds_simulated(setup->speeds));
    value_put_number(campaign, "approximated", borrowed / count);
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
    value_put_number(recovery, "interruptions", (double)totals->interruptions);
    value_put_number(recovery, "reroutes", (double)totals->reroutes);
    value_put_number(recovery, "planned_stops", (double)totals->planned_stops);
    value_put_number(recovery, "checkpoints", (double)totals->checkpoints);
    put_accounts(recovery, totals, 1);
    put_settings(recovery, setup);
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
    heat_replay(arena, setup->hazards->climate, history_sensor_seed(setup->hazards, 0), &history, &first->loads,
                until_s, &record);
    return true;
}
