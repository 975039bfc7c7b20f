#include "models/recovery/results.h"

#include "base/value_tree.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>

enum { SUMMARY_EVENTS_MAX = 1000 };

enum measure { GOODPUT, GOODPUT_PER_CHIP, DOWNTIME, INTERRUPTIONS, FAILURES, REROUTES, PLANNED_STOPS, MEASURE_COUNT };
static const char *const measure_names[] = {"goodput",  "goodput_per_chip", "downtime",     "interruptions",
                                            "failures", "reroutes",         "planned_stops"};

static double measure_of(const struct ground *ground, const struct replica_tally *tally, enum measure measure)
{
    double chips = ground->experiment->system->fabric->chip_count;
    double goodput = (double)tally->spent_ns[SPENT_USEFUL] / (double)ground->duration_ns;
    double values[MEASURE_COUNT] = {
        [GOODPUT] = goodput,
        [GOODPUT_PER_CHIP] = goodput * (ground->home->busy_ranks / chips),
        [DOWNTIME] = tally->dead_chip_s / chips / ns_to_s(ground->duration_ns),
        [INTERRUPTIONS] = (double)tally->interruptions,
        [FAILURES] = (double)tally->failures,
        [REROUTES] = (double)tally->reroutes,
        [PLANNED_STOPS] = (double)tally->planned_stops,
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

static void put_accounts(struct value *parent, const struct replica_tally *tallies, int32_t count)
{
    struct value *accounts = value_put_map(parent, "accounts_s");
    for (enum spent account = 0; account < SPENT_COUNT; account++) {
        double total_s = 0;
        for (int32_t i = 0; i < count; i++)
            total_s += ns_to_s(tallies[i].spent_ns[account]);
        value_put_number(accounts, spent_names[account], total_s / count);
    }
}

static void put_settings(struct value *parent, const struct ground *ground)
{
    struct value *policies = value_put_list(parent, "policy");
    VEC_EACH(policy, &ground->recovery->policies)
        value_put_text(policies, NULL, policy->name);
    if (!policies->children.count)
        value_put_text(policies, NULL, policy_names[POLICY_NONE]);
    value_put_number(parent, "detect_s", ns_to_s(ground->detect_dead_ns));
    value_put_number(parent, "restart_s", ground_usual_restart_s(ground));
    const struct checkpointing *rule = &ground->checkpointing;
    if (rule->every_ns == NS_NEVER)
        return;
    struct value *checkpoint = value_put_map(parent, "checkpoint");
    value_put_text(checkpoint, "mode", checkpoint_mode_names[rule->mode]);
    value_put_number(checkpoint, "every_s", ns_to_s(rule->every_ns));
    value_put_number(checkpoint, "cost_s", ns_to_s(rule->cost_ns));
    if (rule->mode == CHECKPOINT_ASYNC)
        value_put_number(checkpoint, "write_s", ns_to_s(rule->write_ns));
}

static void warn(struct arena *arena, const struct ground *ground, const struct replica_tally *tallies,
                 struct trial *trial)
{
    bool died = false, unnoticed = false, cut = false, crowded = false;
    for (int32_t i = 0; i < ground->replicas; i++) {
        died |= tallies[i].rank_died && !tallies[i].lost;
        unnoticed |= tallies[i].link_unnoticed;
        crowded |= tallies[i].lacked_memory;
        cut |= tallies[i].events_cut;
    }
    if (died && ground->detection_assumed)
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
                ground->min_replicas));
    if (cut)
        VEC_PUSH(arena, &trial->warnings,
                 "`events` has only the first rows of each replica, a million in all; the results are complete");
}

static bool replay_one_history(const struct ground *ground)
{
    const struct campaign *campaign = ground->experiment->campaign;
    return !campaign->failures.count && campaign->duration_s >= campaign->trace.length_s &&
           domain_count(ground->experiment->system, DOMAIN_NODE) == campaign->trace.node_count;
}

void results_put_campaign(struct arena *arena, const struct ground *ground, const struct replica_tally *tallies,
                          struct trial *trial)
{
    struct value *campaign = value_put_map(trial->summary, "campaign");
    int32_t count = ground->replicas;
    double *samples = NEW_ARRAY(arena, double, count), lost = 0, borrowed = 0;
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
        for (int32_t i = 0; i < count; i++)
            samples[i] = measure_of(ground, &tallies[i], measure);
        put_interval(value_put_map(campaign, measure_names[measure]), samples, count, measure <= DOWNTIME);
        if (measure == GOODPUT)
            trial->figures.campaign.goodput = gsl_stats_mean(samples, 1, (size_t)count);
    }
    for (int32_t i = 0; i < count; i++) {
        lost += tallies[i].lost;
        borrowed += (double)tallies[i].borrowed_ns / (double)ground->duration_ns;
    }
    value_put_number(campaign, "jobs_lost", lost / count);
    put_accounts(campaign, tallies, count);
    value_put_number(campaign, "duration_s", ns_to_s(ground->duration_ns));
    value_put_number(campaign, "replicas", count);
    put_settings(campaign, ground);
    value_put_number(campaign, "healthy_run_s", trial->figures.campaign.healthy_run_s = time_to_s(ground->healthy_ps));
    value_put_number(campaign, "simulations", speeds_simulated(ground->speeds));
    value_put_number(campaign, "approximated", borrowed / count);
    warn(arena, ground, tallies, trial);
    if (count > 1 && replay_one_history(ground))
        VEC_PUSH(
            arena, &trial->warnings,
            "every replica meets all of the trace's outages at the same times, so the intervals say nothing of "
            "other such traces; with a `duration` shorter than the trace, replicas start at different times in it");
}

void results_put_recovery(struct arena *arena, const struct ground *ground, const struct replica_tally *tally,
                          struct trial *trial)
{
    struct value *recovery = value_put_map(trial->summary, "recovery");
    trial->figures.recovered = true;
    value_put_number(recovery, "interruptions", (double)tally->interruptions);
    value_put_number(recovery, "reroutes", (double)tally->reroutes);
    value_put_number(recovery, "planned_stops", (double)tally->planned_stops);
    value_put_number(recovery, "checkpoints", (double)tally->checkpoints);
    put_accounts(recovery, tally, 1);
    put_settings(recovery, ground);
    value_put_number(recovery, "healthy_run_s", time_to_s(ground->healthy_ps));

    struct value *events = value_put_list(trial->summary, "events");
    for (int32_t i = 0; i < MIN(trial->events.count, SUMMARY_EVENTS_MAX); i++) {
        const struct logged_event *event = &trial->events.items[i];
        struct value *item = value_put_map(events, NULL);
        value_put_number(item, "time_s", event->time_s);
        value_put_text(item, "kind", event->kind);
        value_put_text(item, "target", event->target ? event->target : "");
        value_put_text(item, "detail", event->detail ? event->detail : "");
    }
    warn(arena, ground, tally, trial);
}

bool results_put_heat(struct arena *arena, const struct ground *ground, const struct replica_tally *first,
                      double until_s, bool recording, struct trial *trial, struct error *error)
{
    if (!ground->hazards->climate)
        return true;
    const struct value *cooling = value_get(trial->summary, "cooling");
    if (cooling)
        value_remove(trial->summary, cooling);
    struct heat_record record = {.summary = ground->experiment->campaign ? NULL : trial->summary};
    if (recording && trial->facility_log)
        trial->facility_log = record.log = NEW(arena, struct facility_log);
    incident_vec history = {0};
    if (!record.log && !record.summary)
        return true;
    if (!history_draw(arena, ground->hazards, 0, &history, error))
        return false;
    heat_replay(arena, ground->hazards->climate, history_sensor_seed(ground->hazards, 0), &history, &first->loads,
                until_s, &record);
    return true;
}
