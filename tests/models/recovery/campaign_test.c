/* Whole campaigns, against closed forms and published figures. */
#include "models/recovery/campaign/runner.h"
#include "tests/models/recovery/common.h"

#define SET(...) arena_printf(test_arena(), __VA_ARGS__)

static const char daly[] = SWITCH_OF(8) COMPUTE_STEP
    "recovery: {policy: restart, detect: 0, restart: 10 min, checkpoint: {every: optimal, cost: 5 min}}\n"
    "campaign: {duration: 1 d, replicas: 10, failures: [{kind: chip-down, mtbf: 1 h}]}";

/* Daly, "A higher order estimate of the optimum checkpoint interval for restart dumps", 2006. */
static double daly_efficiency(double mtbf, double cost, double restart, double every)
{
    return every / (mtbf * exp(restart / mtbf) * expm1((every + cost) / mtbf));
}

Test(campaign, goodput_is_within_a_percent_of_daly)
{
    static const struct {
        double mtbf, cost, restart, every, failures; /* minutes */
    } regimes[] = {{1440, 5, 10, 117, 2e3},
                   {185.6, 5, 10, 40, 2e4},
                   {185.6, 0.5, 10, 13, 1e4},
                   {60, 1, 0, 30, 3e4},
                   {15, 5, 10, 9, 3e5}};
    for (size_t i = 0; i < COUNT_OF(regimes); i++) {
        double mtbf = regimes[i].mtbf, cost = regimes[i].cost, restart = regimes[i].restart, every = regimes[i].every;
        const struct value *summary =
            SIMULATE(daly, SET("campaign.failures.0.mtbf=%g min", 8 * mtbf), SET("recovery.restart=%g min", restart),
                     SET("recovery.checkpoint={every: %g min, cost: %g min}", every, cost),
                     SET("campaign.duration=%g min", mtbf * regimes[i].failures / 10));
        ASSERT_NEAR(goodput(summary), daly_efficiency(mtbf, cost, restart, every), 0.01);
        ASSERT_NEAR(test_number(summary, "campaign.interruptions.mean"), regimes[i].failures / 10, 0.06);
    }
}

/* Kokolis et al., "Revisiting Reliability in Large-Scale Machine Learning Research Clusters", 2025: the effective
 * training time of jobs on nodes of 8 GPUs, with restarts of 5 min and optimal checkpoints. */
Test(campaign, gives_metas_ratios)
{
    static const struct {
        int chips;
        double per_1000_node_days, cost_s, low, high;
    } jobs[] = {{2048, 6.5, 300, 0.85, 0.9},
                {4096, 6.5, 300, 0.84, 0.9},
                {12000, 6.5, 300, 0.7, 0.77},
                {12000, 1, 300, 0.89, 0.91},
                {12000, 6.5, 10, 0.9, 0.93}};
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        double mtbf_s = 86400 * 1000 / jobs[i].per_1000_node_days / (jobs[i].chips / 8.0), cost_s = jobs[i].cost_s;
        const struct value *summary =
            SIMULATE(daly, SET("system.fabric.0.size=%d", jobs[i].chips), SET("workload.chips=%d", jobs[i].chips),
                     SET("campaign.failures=[{kind: node-down, mtbf: %g d}]", 1000 / jobs[i].per_1000_node_days),
                     SET("campaign.duration=%g", 500 * mtbf_s), "recovery.restart=5 min",
                     SET("recovery.checkpoint.cost=%g", cost_s));
        double every_s = sqrt(2 * cost_s * mtbf_s);
        ASSERT_NEAR(goodput(summary), (1 - (300 + every_s / 2) / mtbf_s) / (1 + cost_s / every_s), 0.015);
        cr_assert(goodput(summary) > jobs[i].low && goodput(summary) < jobs[i].high, "%g", goodput(summary));
    }
}

Test(campaign, without_failures_only_checkpoints_cost)
{
    cr_assert_eq(goodput(SIMULATE(SWITCH_OF(8) COMPUTE_STEP "campaign: {duration: 200 d}")), 1);
    const struct value *summary = SIMULATE(daly, "campaign.failures=[]", "campaign.duration=200 d",
                                           "recovery.checkpoint={every: 3 s, cost: 1 s}", "system.fabric.0.size=10");
    cr_assert_eq(goodput(summary), 0.75);
    ASSERT_NEAR(test_number(summary, "campaign.goodput_per_chip.mean"), 0.6, 1e-12);
    cr_assert_eq(test_number(summary, "time_s"), 200 * 86400);
}

Test(campaign, intervals_cover_the_true_mean)
{
    int covered = 0;
    for (int seed = 0; seed < 100; seed++) {
        const struct value *summary =
            SIMULATE(daly, SET("seed=%d", seed), "campaign.duration=3 h", "campaign.replicas=5", "campaign.threads=1");
        covered +=
            test_number(summary, "campaign.failures.low") <= 24 && 24 <= test_number(summary, "campaign.failures.high");
    }
    cr_assert(covered >= 88 && covered < 100, "%d", covered);
}

static const char everything[] =
    "system:\n"
    "  fabric: [{kind: torus, dims: [4, 3], bandwidth: 10 kB/s, latency: 1 us}]\n"
    "  packaging: {node: 2, rack: 4}\n"
    "  cooling: {health_monitor: true}\n" TRAINING_STEP
    "recovery: {policy: restart, detect: 20 s, restart: 2 min, evict_below: 0.9, checkpoint: {every: 5 min, cost: 7 s, "
    "size: 50 GB}}\n"
    "campaign:\n"
    "  {duration: 1 d, replicas: 6, simulations: 3, failures: [{kind: chip-down, mtbf: 30 h, repair: 1 h, "
    "repair_shape: 0.5},\n"
    "   {kind: link-down, mtbf: 30 h, repair: 10 min, repair_shape: 0.4}, {kind: rack-down, mtbf: 4 d, repair: 0},\n"
    "   {kind: chip-slow, mtbf: 3 d, factor: 0.5, repair: 2 h}, {kind: stall, persistent: true, mtbf: 2 d, repair: 30 "
    "s, repair_shape: "
    "1},\n"
    "   {kind: link-slow, mtbf: 9 d, factor: 0.1, repair: 2 h}, {kind: cold-plate-clog, mtbf: 20 d, factor: 0.02, "
    "repair: 1 h}]}";

static const char *const policies[] = {
    "none", "restart", "spares", "shrink", "reroute", "[reroute, spares, shrink]", "[shrink, spares, none]"};

Test(campaign, every_replicas_accounts_sum_to_the_nanosecond)
{
    for (size_t i = 0; i < COUNT_OF(policies); i++) {
        const struct experiment *experiment = &LOAD(everything, SET("recovery.policy=%s", policies[i]),
                                                    SET("recovery.checkpoint.mode=%s", checkpoint_mode_names[i % 3]))
                                                   ->experiment;
        struct experiment step = experiment_without_faults(experiment);
        struct trial_options options = {0};
        struct trial healthy = {0};
        struct error error;
        cr_assert(trial_run(test_arena(), &step, &options, &healthy, &error));
        struct setup *setup = setup_create(test_arena(), experiment, &healthy, &options, &error);
        struct repeat_totals *totals =
            repeats_run(test_arena(), setup, &options.run, &healthy.events,
                        &(struct ledger){.arena = test_arena(), .system = experiment->system}, &error);
        cr_assert(totals, "%s", error.message);
        for (int32_t replica = 0; replica < 6; replica++) {
            int64_t sum_ns = 0;
            for (enum spent spent = 0; spent < SPENT_COUNT; spent++) {
                cr_assert(spent == SPENT_DEGRADED || totals[replica].all.spent_ns[spent] >= 0);
                sum_ns += totals[replica].all.spent_ns[spent];
            }
            cr_assert_eq(sum_ns, 86400 * 1000000000LL, "%s", policies[i]);
            cr_assert_gt(totals[replica].all.interruptions, 0);
        }
    }
}

Test(campaign, results_do_not_depend_on_threads)
{
    const char *policy = "recovery.policy=[reroute, spares]";
    const struct trial *one = TRIAL(everything, policy, "campaign.simulations=0", "campaign.threads=1");
    const struct trial *many = TRIAL(everything, policy, "campaign.simulations=0", "campaign.threads=5");
    cr_assert_gt(test_number(one->summary, "campaign.approximated"), 0);
    cr_assert_str_eq(test_json(one->summary, "campaign"), test_json(many->summary, "campaign"));
    cr_assert_str_eq(events_text(one, NULL), events_text(many, NULL));
}

Test(campaign, policies_meet_the_same_failures)
{
    const struct trial *first = TRIAL(everything, "recovery.policy=none");
    for (size_t i = 1; i < 4; i++) {
        const struct trial *other = TRIAL(everything, SET("recovery.policy=%s", policies[i]));
        for (const char *const *kind =
                 (const char *const[]){"chip-down", "link-down", "repaired", "cold-plate-clog", NULL};
             *kind; kind++) {
            cr_assert_gt(events_count(first, *kind, NULL), 0, "%s", *kind);
            cr_assert_str_eq(events_text(first, *kind), events_text(other, *kind));
        }
    }
}

Test(campaign, like_states_give_nearly_the_exact_answer)
{
    const struct value *exact = SIMULATE(everything, "recovery.policy=[reroute, spares]", "campaign.simulations=1000");
    const struct value *rough = SIMULATE(everything, "recovery.policy=[reroute, spares]", "campaign.simulations=0");
    cr_assert_eq(test_number(exact, "campaign.approximated"), 0);
    cr_assert_gt(test_number(rough, "campaign.approximated"), 0);
    ASSERT_NEAR(goodput(rough), goodput(exact), 0.01);
}

Test(campaign, a_step_that_hangs_is_reported_as_itself)
{
    const struct value *summary = SIMULATE(daly, "workload.ops=[{ranks: 0, op: barrier}]");
    cr_assert_str_eq(test_text(summary, "outcome"), "hang");
    cr_assert_null(test_find(summary, "campaign"));
}
