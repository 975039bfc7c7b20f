/* Each policy on scheduled faults, with every account worked out by hand. */
#include "tests/models/recovery/common.h"

#define RECOVERY(policy)                                                                                               \
    "recovery: {policy: " policy ", detect: 10 s, restart: 50 s, checkpoint: {every: 300 s, cost: 0}}\n"
#define CAMPAIGN "campaign: {duration: 3000 s}\n"
#define CHIP_DIES "faults: [{at: 400 s, kind: chip-down, chip: 3, for: 1000 s}]\n"

#define ASSERT_ACCOUNTS(summary, degraded, lost, checkpoint, detection, restart, idle)                                 \
    do {                                                                                                               \
        const struct value *result = summary;                                                                          \
        const double expected[] = {degraded, lost, checkpoint, detection, restart, idle};                              \
        const char *const names[] = {"degraded", "lost", "checkpoint", "detection", "restart", "idle"};                \
        for (size_t i = 0; i < COUNT_OF(names); i++)                                                                   \
            cr_assert_float_eq(account(result, names[i]), expected[i], 0.01, "%s is %g, not %g", names[i],             \
                               account(result, names[i]), expected[i]);                                                \
    } while (0)

static const char restart[] = SWITCH_OF(9) COMPUTE_STEP RECOVERY("restart") CAMPAIGN CHIP_DIES;

Test(policies, none_keeps_only_the_last_checkpoint)
{
    const struct value *summary = SIMULATE(restart, "recovery.policy=none");
    cr_assert_eq(goodput(summary), 0.1);
    cr_assert_eq(test_number(summary, "campaign.jobs_lost"), 1);
}

Test(policies, restart_waits_for_the_repair)
{
    ASSERT_ACCOUNTS(SIMULATE(restart), 0, 100, 0, 10, 50, 990);
    ASSERT_ACCOUNTS(SIMULATE(restart, "faults.0.chip=8"), 0, 0, 0, 0, 0, 0);
    ASSERT_ACCOUNTS(SIMULATE(restart, "recovery.checkpoint.every=never"), 0, 400, 0, 10, 50, 990);
}

Test(policies, failures_strike_checkpoints_and_restarts)
{
    const struct value *summary = SIMULATE(
        restart, "recovery.checkpoint.cost=20 s", "campaign.duration=500 s",
        "faults=[{at: 315 s, kind: chip-down, chip: 0, for: 1 s}, {at: 355 s, kind: chip-down, chip: 1, for: 1 s}]");
    ASSERT_ACCOUNTS(summary, 0, 300, 15, 20, 30 + 50, 0);
    cr_assert_eq(test_number(summary, "campaign.interruptions.mean"), 2);
}

Test(policies, detection_defaults_to_the_timeout)
{
    ASSERT_ACCOUNTS(SIMULATE(restart, "recovery.detect=null", "runtime.timeout=200 s"), 0, 100, 0, 200, 50, 800);
    const struct trial *unwatched = TRIAL(restart, "recovery.detect=null");
    ASSERT_CONTAINS(unwatched->warnings.items[unwatched->warnings.count - 1], "noticed at once");
}

Test(policies, a_short_stall_is_only_waited_for)
{
    ASSERT_ACCOUNTS(SIMULATE(restart, "faults.0.kind=stall", "faults.0.for=9 s"), 0, 0, 0, 0, 0, 9);
    ASSERT_ACCOUNTS(SIMULATE(restart, "faults.0.kind=stall", "faults.0.for=12 s"), 0, 100, 0, 10, 50, 0);
}

Test(policies, a_restart_ends_a_stall_unless_it_is_persistent)
{
    ASSERT_ACCOUNTS(SIMULATE(restart, "faults.0.kind=stall", "faults.0.for=null"), 0, 100, 0, 10, 50, 0);
    ASSERT_ACCOUNTS(SIMULATE(restart, "faults.0.kind=stall", "faults.0.persistent=true"), 0, 100, 0, 10, 50, 990);
    /* A spare has no process to hang. */
    ASSERT_ACCOUNTS(SIMULATE(restart, "recovery.policy=spares", "faults.1={kind: stall, chip: 8}"), 0, 100, 0, 10, 50,
                    0);
}

Test(policies, a_late_detector_does_not_undo_a_crash)
{
    const char *barrier = "workload.ops=[{op: compute, time: 1 s}, {op: barrier}]";
    const char *link = "faults=[{at: 400 s, kind: link-down, chip: 3, for: 5 s}]";
    ASSERT_ACCOUNTS(SIMULATE(restart, barrier, link, "runtime.retry_budget=5 s"), 0, 0, 0, 0, 0, 5);
    ASSERT_ACCOUNTS(SIMULATE(restart, barrier, link, "runtime.retry_budget=4 s"), 0, 100, 0, 10, 50, 0);
    ASSERT_ACCOUNTS(SIMULATE(restart, barrier, link, "faults.0.kind=stall", "runtime.timeout=4 s"), 0, 100, 0, 10, 50,
                    0);
}

Test(policies, the_default_restart_loads_the_checkpoint)
{
    const char *unset = "recovery.restart=null";
    const char *stored = "recovery.checkpoint={every: 300 s, size: 400 GB, storage_bandwidth: 10 GB/s}";
    cr_assert_eq(account(SIMULATE(restart, stored), "restart"), 50);
    cr_assert_eq(account(SIMULATE(restart, stored, unset), "restart"), 300 + 40);
    cr_assert_eq(test_number(SIMULATE(restart, stored, unset), "campaign.restart_s"), 300 + 40);
    cr_assert_eq(account(SIMULATE(restart, stored, unset, "faults.0.at=100 s"), "restart"), 300);
    cr_assert_eq(account(SIMULATE(restart, stored, unset, "recovery.checkpoint.mode=in-memory"), "restart"),
                 300 + 400.0 / 8 / 25);
}

Test(policies, an_async_checkpoint_counts_once_it_is_written)
{
    ASSERT_ACCOUNTS(SIMULATE(restart, "recovery.checkpoint.mode=async", "recovery.checkpoint.write=100 s"), 0, 100, 0,
                    10, 50, 990);
    ASSERT_ACCOUNTS(SIMULATE(restart, "recovery.checkpoint.mode=async", "recovery.checkpoint.write=101 s"), 0, 400, 0,
                    10, 50, 990);
}

Test(policies, an_in_memory_checkpoint_is_lost_with_both_of_its_hosts)
{
    static const char memory[] = SWITCH_OF(8) COMPUTE_STEP CAMPAIGN
        "recovery: {policy: restart, detect: 0, restart: 0, checkpoint: {mode: in-memory, every: 10 s, cost: 0, "
        "store_every: 300 s}}\n"
        "faults: [{at: 405 s, kind: node-down, node: 0, for: 9 s}, {at: 406 s, kind: node-down, node: 1, for: 1 s}]";
    cr_assert_eq(account(SIMULATE(memory, "system.packaging.node=2"), "lost"), 5);
    cr_assert_eq(account(SIMULATE(memory, "system.packaging.node=2", "faults.1.node=2"), "lost"), 105);
}

Test(policies, a_checkpoint_costs_its_size_over_the_bandwidth)
{
    const struct value *blocking =
        SIMULATE(restart, "recovery.checkpoint={every: 1 h, size: 400 GB, storage_bandwidth: 10 GB/s}");
    cr_assert_eq(test_number(blocking, "campaign.checkpoint.cost_s"), 40);
    const struct value *async = SIMULATE(restart, "recovery.checkpoint={mode: async, every: 1 h, size: 400 GB}");
    cr_assert_eq(test_number(async, "campaign.checkpoint.cost_s"), 400.0 / 8 / 25);
    cr_assert_eq(test_number(async, "campaign.checkpoint.write_s"), 400);
}

Test(policies, spares_restart_at_once_until_they_run_out)
{
    ASSERT_ACCOUNTS(SIMULATE(restart, "recovery.policy=spares", "recovery.spares.restart=20 s"), 0, 100, 0, 10, 20, 0);
    /* At 900 s the job has 300 + 440 s of work, and no spare until chip 3 is repaired and takes its rank back. */
    ASSERT_ACCOUNTS(
        SIMULATE(restart, "recovery.policy=spares",
                 "faults=[{at: 400 s, kind: chip-down, chip: 3, for: 1000 s}, {at: 900 s, kind: chip-down, chip: 4}]"),
        0, 100 + 140, 0, 20, 100, 490);
}

Test(policies, a_spare_node_serves_several_dead_chips)
{
    const struct value *summary =
        SIMULATE(restart, "recovery.policy=spares", "system.fabric.0.size=12", "system.packaging.node=4",
                 "faults=[{at: 400 s, kind: chip-down, chip: 3}, {at: 900 s, kind: chip-down, chip: 4}]");
    cr_assert_eq(account(summary, "idle"), 0);
}

static const char shrink[] = SWITCH_OF(5) TRAINING_STEP RECOVERY("shrink") CAMPAIGN CHIP_DIES;

Test(policies, shrink_keeps_the_batch_and_regrows)
{
    /* Steps take 4 s in place of 3 from 460 s until the repair, at 1400 s. */
    const struct trial *trial = TRIAL(shrink);
    ASSERT_ACCOUNTS(trial->summary, 940.0 / 4, 100, 0, 10, 100, 0);
    cr_assert_eq(events_count(trial, "shrink", "chip 3"), 1);
    cr_assert_eq(events_count(trial, "regrow", NULL), 1);
    cr_assert_eq(test_number(trial->summary, "campaign.interruptions.mean"), 1);
    ASSERT_ACCOUNTS(SIMULATE(shrink, "recovery.shrink={regrow: never, rollback: false}"), 2540.0 / 4, 1, 0, 10, 50, 0);
    ASSERT_ACCOUNTS(SIMULATE(shrink, "recovery.shrink.min_replicas=4"), 0, 100, 0, 10, 50, 990);
}

Test(policies, only_a_whole_copy_of_the_state_spares_the_rollback)
{
    const char *keep = "recovery.shrink={regrow: never, rollback: false}";
    ASSERT_NEAR(account(SIMULATE(shrink, keep, "workload.sharding=zero1"), "lost"), 100, 1e-4);
    ASSERT_NEAR(account(SIMULATE(shrink, keep, "workload.sharding=fsdp"), "lost"), 100, 1e-4);
    ASSERT_NEAR(account(SIMULATE(shrink, keep, "faults.0.for=1 s"), "lost"), 1, 1e-3);
    /* Chips 1 and 3 hold the same shard. */
    const char *fsdp = "workload.sharding=fsdp", *hybrid = "workload.fsdp.shard_size=2";
    ASSERT_NEAR(account(SIMULATE(shrink, keep, fsdp, hybrid), "lost"), 1, 1e-3);
    ASSERT_NEAR(account(SIMULATE(shrink, keep, fsdp, hybrid, "faults.1={at: 400 s, kind: chip-down, chip: 1}"), "lost"),
                100, 1e-4);
}

Test(policies, a_returning_replica_copies_the_state_from_a_peer)
{
    const char *saves = "recovery.checkpoint={every: never, size: 200 GB}";
    ASSERT_ACCOUNTS(SIMULATE(shrink, saves, "recovery.shrink.rollback=false"), 940.0 / 4, 1, 0, 10, 50 + 50 + 2, 0);
    cr_assert_eq(account(SIMULATE(shrink, saves), "checkpoint"), 200);
}

Test(policies, shrink_shares_a_uniform_programs_compute)
{
    /* Seven ranks do the work of eight from 460 s on. */
    const char *forever = "faults.0.for=null";
    ASSERT_ACCOUNTS(SIMULATE(restart, "recovery.policy=shrink", forever), 2540.0 / 8, 100, 0, 10, 50, 0);
    ASSERT_ACCOUNTS(SIMULATE(restart, "recovery.policy=reroute", forever,
                             "workload.ops=[{op: repeat, times: 2, ops: [{op: compute, time: 0.5 s}, {op: barrier}]}]"),
                    2540.0 / 8, 100, 0, 10, 50, 0);
    const struct trial *uneven =
        TRIAL(restart, "recovery.policy=shrink", "workload.ops=[{ranks: 0-3, op: compute, time: 1 s}]");
    ASSERT_ACCOUNTS(uneven->summary, 0, 100, 0, 10, 50, 990);
}

Test(policies, many_steps_slow_as_one_does)
{
    ASSERT_ACCOUNTS(SIMULATE(shrink, "workload.steps=50"), 940.0 / 4, 100, 0, 10, 100, 0);
}

Test(policies, shrink_drops_every_stage_of_one_replica)
{
    /* With two stages, chips 0 and 2 are one replica. Chip 2 then stands in for chip 1, and nothing for a third. */
    const char *two = "faults=[{at: 400 s, kind: chip-down, chip: 0}, {at: 400 s, kind: chip-down, chip: 1}]";
    const char *stages = "workload.parallel.pp=2", *layers = "workload.model.layers=2";
    cr_assert_eq(account(SIMULATE(shrink, stages, layers, two), "idle"), 0);
    cr_assert_eq(
        account(SIMULATE(shrink, stages, layers, two, "faults.2={at: 400 s, kind: chip-down, chip: 2}"), "idle"), 2590);
}

Test(policies, a_list_is_tried_in_order)
{
    const char *two = "faults=[{at: 400 s, kind: chip-down, chip: 3}, {at: 900 s, kind: chip-down, chip: 1}]";
    const struct trial *trial = TRIAL(shrink, "recovery.policy=[spares, shrink]", two);
    cr_assert_eq(events_count(trial, "spares", "chip 3"), 1);
    cr_assert_eq(events_count(trial, "shrink", "chip 1"), 1);
    trial = TRIAL(shrink, "recovery.policy=[shrink, spares]", "recovery.shrink.min_replicas=3", two);
    cr_assert_eq(events_count(trial, "shrink", "chip 3"), 1);
    cr_assert_eq(events_count(trial, "spares", "chip 1"), 1);
    cr_assert_eq(events_count(TRIAL(shrink, "recovery.policy=reroute"), "shrink", "chip 3"), 1);
}

Test(policies, a_slow_chip_is_borne_or_given_up)
{
    const char *slow = "faults=[{at: 1000 s, kind: chip-slow, chip: 3, factor: 0.5}]";
    ASSERT_ACCOUNTS(SIMULATE(restart, slow, "recovery.policy=spares"), 1000, 0, 0, 0, 0, 0);
    ASSERT_ACCOUNTS(SIMULATE(restart, slow, "recovery.policy=spares", "recovery.evict_below=0.6"), 0, 0, 0, 0, 50, 0);
    ASSERT_ACCOUNTS(SIMULATE(restart, slow, "recovery.policy=spares", "recovery.evict_below=0.4"), 1000, 0, 0, 0, 0, 0);
}

/* Two messages, which share a link only when the first goes the long way round. */
static const char ring[] = RING_OF(5) RECOVERY("reroute") CAMPAIGN
    "workload: {kind: traffic, chips: 4, messages: [{src: 0, dst: 1, size: 1 GB}, {src: 3, dst: 2, size: 1 GB}]}\n"
    "faults: [{at: 400 s, kind: link-down, link: [0, 1], for: 1010 s}]";

Test(policies, reroute_runs_wounded_at_the_simulated_speed)
{
    ASSERT_ACCOUNTS(SIMULATE(ring), 500, 0, 0, 10, 0, 0);
    ASSERT_ACCOUNTS(SIMULATE(ring, "recovery.policy=restart"), 0, 100, 0, 10, 50, 1000);
    ASSERT_ACCOUNTS(SIMULATE(ring, "recovery.policy=restart", "faults.0.link=[1, 2]"), 0, 0, 0, 0, 0, 0);
}

Test(policies, rerouting_after_the_crash_needs_a_restart)
{
    ASSERT_ACCOUNTS(SIMULATE(ring, "runtime.retry_budget=10 s"), 500, 0, 0, 10, 0, 0);
    ASSERT_ACCOUNTS(SIMULATE(ring, "runtime.retry_budget=9 s"), 475, 100, 0, 10, 50, 0);
}

Test(policies, reroute_waits_when_there_is_no_way_round)
{
    for (int exact = 0; exact < 2; exact++)
        ASSERT_ACCOUNTS(
            SIMULATE(
                ring, exact ? "campaign.simulations=9" : "campaign.simulations=0",
                "faults=[{at: 400 s, kind: link-down, link: [0, 1], for: 1010 s}, {at: 0, kind: chip-down, chip: 4}]"),
            0, 100, 0, 10, 50, 1000);
}

Test(policies, a_dead_link_that_nothing_notices_is_waited_for)
{
    /* The ring is in two pieces from 500 s to 1410 s, and then goes round the second link. */
    const char *two = "faults=[{at: 400 s, kind: link-down, link: [0, 1], for: 1010 s}, "
                      "{at: 500 s, kind: link-down, link: [3, 4], for: 2000 s}]";
    const struct trial *trial = TRIAL(ring, "recovery.detect=null", two);
    ASSERT_ACCOUNTS(trial->summary, 50, 0, 0, 0, 0, 910);
    ASSERT_CONTAINS(trial->warnings.items[trial->warnings.count - 1], "would notice a dead link");
    ASSERT_ACCOUNTS(SIMULATE(ring, "campaign=null", "recovery={policy: restart}", "faults.0.at=0.5 s"), 0, 0, 0, 0, 0,
                    1010);
}

Test(policies, reroute_waits_for_a_live_chip_that_is_cut_off)
{
    ASSERT_ACCOUNTS(SIMULATE(shrink, "recovery.policy=reroute", "faults.0.kind=link-down"), 0, 100, 0, 10, 50, 990);
}

Test(policies, spares_replace_a_chip_whose_link_is_down)
{
    const struct trial *trial = TRIAL(shrink, "recovery.policy=spares", "faults.0.kind=link-down");
    ASSERT_ACCOUNTS(trial->summary, 0, 100, 0, 10, 50, 0);
    cr_assert_eq(events_count(trial, "spares", NULL), 1);
}

Test(policies, a_barrier_needs_its_links)
{
    ASSERT_ACCOUNTS(
        SIMULATE(restart, "faults.0.kind=link-down", "workload.ops=[{op: compute, time: 1 s}, {op: barrier}]"), 0, 100,
        0, 10, 50, 990);
}

static const char single[] =
    SWITCH_OF(9) RECOVERY("restart") CHIP_DIES "workload: {kind: program, chips: 8, ops: [{op: repeat, times: 100, "
                                               "ops: [{op: compute, time: 10 s}, {op: barrier}]}]}\n";

Test(single_run, restart_finishes_the_work)
{
    const struct value *summary = SIMULATE(single);
    cr_assert_str_eq(test_text(summary, "outcome"), "completed");
    ASSERT_NEAR(test_number(summary, "time_s"), 1400 + 50 + 700, 1e-6);
    cr_assert_str_eq(test_text(summary, "events.1.kind"), "detected");
    cr_assert_null(test_find(summary, "diagnosis"));
    ASSERT_NEAR(test_number(SIMULATE(single, "recovery.policy=spares"), "time_s"), 410 + 50 + 700, 1e-6);
    ASSERT_NEAR(test_number(SIMULATE(single, "faults=null", "recovery.checkpoint.cost=7 s"), "time_s"), 1021, 1e-6);
}

Test(single_run, the_real_watchdog_notices)
{
    /* The chip dies at 404 s; its peers call at 410 s, and wait 100 s. */
    const struct value *summary = SIMULATE(single, "recovery.detect=null", "runtime.timeout=100 s",
                                           "recovery.policy=spares", "faults.0.at=404 s");
    ASSERT_NEAR(test_number(summary, "time_s"), 510 + 50 + 700, 1e-6);
}

Test(single_run, a_chip_that_is_never_repaired_is_diagnosed)
{
    const struct value *summary = SIMULATE(single, "faults.0.for=null");
    cr_assert_str_eq(test_text(summary, "outcome"), "hang");
    cr_assert_str_eq(test_text(summary, "diagnosis.cause"), "dead-rank");
    double total_s = 0;
    VEC_EACH(spent, &value_get(value_get(summary, "recovery"), "accounts_s")->children)
        total_s += (*spent)->number;
    ASSERT_NEAR(total_s, test_number(summary, "time_s"), 1e-9);
    summary = SIMULATE(single, "faults.0.for=null", "faults.0.at=1010 s", "recovery.checkpoint.cost=7 s");
    cr_assert_str_eq(test_json(summary, "diagnosis.ranks"), "[3]");
}

Test(single_run, reroute_is_the_run_itself)
{
    const struct trial *trial = TRIAL(ring, "campaign=null", "recovery={policy: reroute}", "faults.0.at=0.5 s");
    cr_assert_str_eq(test_text(trial->summary, "outcome"), "completed");
    ASSERT_NEAR(test_number(trial->summary, "time_s"), 1.5, 1e-6);
    cr_assert_eq(events_count(trial, "reroute", "link 0-1"), 1);
    const struct value *noticed = SIMULATE(ring, "campaign=null", "faults.0.at=0.5 s");
    ASSERT_NEAR(account(noticed, "detection"), 10, 1e-6);
}

Test(single_run, the_fault_that_ends_the_job_is_the_one_diagnosed)
{
    const char *first = "faults=[{at: 100 s, kind: chip-down, chip: 3, for: 1 s}]";
    const struct value *summary = SIMULATE(single, first, "faults.1={at: 600 s, kind: chip-down, chip: 5}");
    cr_assert_str_eq(test_text(summary, "outcome"), "hang");
    cr_assert_str_eq(test_json(summary, "diagnosis.ranks"), "[5]");
    ASSERT_NEAR(test_number(summary, "time_s"), 600 + 10, 1e-6);
    summary = SIMULATE(single, first, "faults.1={at: 600 s, kind: link-down, chip: 6}");
    cr_assert_str_eq(test_text(summary, "diagnosis.cause"), "link-down");
    cr_assert_str_eq(test_json(summary, "diagnosis.ranks"), "[6]");
}

Test(single_run, heat_is_followed_beyond_the_first_attempt)
{
    const char *database = test_path("run.db");
    cr_assert_eq(PODSIM("run", test_write("single.yaml", single), "--set", "system.cooling=true", "--set",
                        "faults.1={at: 900 s, kind: cold-plate-clog, chip: 5, factor: 0.2}", "-o", database)
                     .status,
                 0);
    cr_assert_str_eq(test_query(database, "select summary ->> '$.cooling.hottest_chip', "
                                          "summary ->> '$.cooling.throttled_chips' from runs"),
                     "5|1");
    ASSERT_NEAR(test_query_number(database, "select max(time_s) from sensors"),
                test_query_number(database, "select time_s from runs"), 1e-6);
}

Test(single_run, a_drained_chip_rests_and_so_does_not_shut_down)
{
    /* At 5% of its flow the plate has about 0.33 K/W: too much for the lowest clock's 222 W, but not for 84 W. */
    const char *clog = "faults=[{at: 60 s, kind: cold-plate-clog, chip: 3, factor: 0.05}]";
    const struct trial *left = TRIAL(single, "system.cooling=true", "recovery.policy=spares", clog);
    cr_assert_eq(events_count(left, "thermal-shutdown", "chip 3"), 1);
    const struct trial *drained =
        TRIAL(single, "system.cooling={health_monitor: true}", "recovery.policy=spares", clog);
    cr_assert_eq(events_count(drained, "drain", "chip 3"), 1);
    cr_assert_eq(events_count(drained, "thermal-shutdown", NULL), 0);
    cr_assert_eq(test_number(drained->summary, "cooling.offline_chips"), 0);
}

Test(policies, a_cooling_fault_at_the_start_has_settled)
{
    const char *clog = "faults=[{kind: cold-plate-clog, chip: 3, factor: 0.2}]";
    double clock = test_number(SIMULATE(restart, "system.cooling=true", clog, "campaign=null", "recovery=null"),
                               "cooling.lowest_clock");
    cr_assert_lt(clock, 1);
    ASSERT_NEAR(goodput(SIMULATE(restart, "system.cooling=true", clog, "campaign.duration=10 s")), clock, 1e-6);
}

Test(policies, the_optimal_interval_counts_shutdowns_for_heat)
{
    /* Each full clog shuts its chip down: eight chips, one in 10 h. Daly's interval for a cost of 60 s is 2,039 s. */
    const struct value *summary = SIMULATE(
        restart, "system.fabric.0.size=8", "system.cooling=true", "faults=null",
        "recovery.checkpoint={every: optimal, cost: 60 s}",
        "campaign={duration: 10 d, failures: [{kind: cold-plate-clog, factor: 0, mtbf: 80 h, repair: 10 min}]}");
    ASSERT_NEAR(test_number(summary, "campaign.checkpoint.every_s"), 2039, 0.08);
}

Test(policies, a_campaign_stores_its_first_replicas_heat)
{
    const char *database = test_path("run.db");
    cr_assert_eq(PODSIM("run", test_write("heat.yaml", restart), "--set", "system.cooling=true", "--set",
                        "campaign.duration=200 d", "--set",
                        "faults=[{at: 150 d, kind: cold-plate-clog, chip: 3, factor: 0.5, for: 1 min}]", "-o", database)
                     .status,
                 0);
    cr_assert_eq(test_query_number(database, "select max(time_s) from sensors"), 200 * 86400);
    cr_assert_str_eq(test_query(database, "select chip, time_s - 150 * 86400 from temperatures "
                                          "order by celsius desc limit 1"),
                     "3|60.0");
}

Test(single_run, a_script_is_stored_with_its_run)
{
    test_write("mine.lua", "function on_failure() return 'spares' end");
    const char *database = test_path("run.db");
    cr_assert_eq(
        PODSIM("run", test_write("single.yaml", single), "--set", "recovery.policy=mine.lua", "-o", database).status,
        0);
    cr_assert_str_eq(test_query(database, "select kind from events where time_s = 410 order by kind"),
                     "detected\nrestart\nspares");
    ASSERT_CONTAINS(test_query(database, "select cast(content as text) from files"), "return 'spares'");
}
