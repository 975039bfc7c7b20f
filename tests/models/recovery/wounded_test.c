/* The policies that run a wounded job, against closed forms. */
#include "tests/models/recovery/common.h"

#define SET(...) arena_printf(test_arena(), __VA_ARGS__)

/* Four replicas of tp 4, each with twelve micro-batches of one second. Chip 1 is dead throughout. */
static const char job[] = SWITCH_OF(32) "workload: {kind: training, chips: 16, seq_len: 1, global_batch: 48, "
                                        "micro_batch: 1, sharding: none, parallel: {tp: 4},\n"
                                        "  model: {layers: 2, hidden: 8, ffn_hidden: 8, heads: 4, vocab: 8}, times: "
                                        "{layer_forward: 0.25 s, layer_backward: 0.25 s}}\n"
                                        "recovery: {policy: nonuniform-tp, detect: 0, restart: 0}\n"
                                        "campaign: {duration: 12000 s}\n"
                                        "faults: [{kind: chip-down, chip: 1}]\n";

Test(wounded, a_group_of_three_takes_three_quarters_of_its_batch)
{
    ASSERT_NEAR(goodput(SIMULATE(job, "workload.global_batch=40")), 37.0 / 40, 1e-4); /* 7.5 rounds down */
    ASSERT_NEAR(goodput(SIMULATE(job, "workload.chips=4", "workload.global_batch=12")), 0.75, 1e-4);
    cr_assert_geq(goodput(SIMULATE(job, "recovery.nonuniform-tp.power=2")), 0.9999);
    /* With no group left, or too small a one, the replica is dropped: 16 micro-batches each, for 12. */
    ASSERT_NEAR(goodput(SIMULATE(job, "recovery.nonuniform-tp.min_tp=4")), 0.75, 1e-4);
    ASSERT_NEAR(goodput(SIMULATE(job, "system.packaging.node=4", "faults=[{kind: node-down, node: 0}]")), 0.75, 1e-4);
}

Test(wounded, damaged_groups_are_packed_into_one_replica)
{
    const char *two = "faults=[{kind: chip-down, chip: 1}, {kind: chip-down, chip: 9}]";
    cr_assert_eq(goodput(SIMULATE(job, "workload.chips=32", "workload.parallel.pp=2", two)),
                 goodput(SIMULATE(job, "workload.chips=32", "workload.parallel.pp=2")));
    ASSERT_NEAR(goodput(SIMULATE(job, "workload.global_batch=40", two)), 34.0 / 40, 1e-4);
}

Test(wounded, one_dead_chip_costs_nonuniform_tp_less_than_half_of_what_it_costs_shrink)
{
    const char *real[] = {
        "system={preset: dgx-h100, chips: 64}",
        "workload={kind: training, model: llama3-8b, seq_len: 8192, global_batch: 128, parallel: {tp: 8}}"};
    double wounded = 1 - goodput(SIMULATE(job, real[0], real[1]));
    cr_assert(wounded > 1.0 / 64 &&
              2 * wounded < 1 - goodput(SIMULATE(job, real[0], real[1], "recovery.policy=shrink")));
}

Test(wounded, a_replica_group_drops_out_and_rejoins_while_the_others_go_on)
{
    const struct trial *trial = TRIAL(job, "recovery={policy: replica-groups, restart: 595 s}",
                                      "faults=[{at: 1206 s, kind: chip-down, chip: 1, for: 2405 s}]");
    ASSERT_NEAR(account(trial->summary, "detection"), 5, 1e-9);
    ASSERT_NEAR(account(trial->summary, "lost"), 6, 1e-3);
    ASSERT_NEAR(account(trial->summary, "degraded"), (2400 + 595) / 4.0, 0.01);
    cr_assert_lt(account(trial->summary, "restart"), 1e-3);
    cr_assert_eq(events_count(trial, "regrow", NULL), 1);

    /* With no whole copy, every process goes back to the last checkpoint. */
    trial = TRIAL(job, "recovery={policy: replica-groups, restart: 595 s}", "workload.sharding=zero1",
                  "faults.0.at=1206 s");
    ASSERT_NEAR(account(trial->summary, "lost"), 1206, 1e-6);
    ASSERT_NEAR(account(trial->summary, "restart"), 595, 1e-9);
    ASSERT_CONTAINS(test_text(trial->summary, "warnings.0"), "the state is sharded");
}

Test(wounded, a_domain_has_only_so_many_backup_chips)
{
    const char *policy = "recovery={policy: backup-chip, detect: 0, restart: 0}",
               *racks = "system.packaging={node: 4, rack: 8}";
    const struct value *summary =
        SIMULATE(job, policy, racks, "faults=[{kind: chip-down, chip: 1}, {kind: chip-down, chip: 9}]");
    cr_assert_eq(goodput(summary), 1);
    ASSERT_NEAR(test_number(summary, "campaign.goodput_per_chip.mean"), 16.0 / 36, 1e-9);
    cr_assert_eq(
        goodput(SIMULATE(job, policy, racks, "faults=[{kind: chip-down, chip: 1}, {kind: chip-down, chip: 2}]")), 0);
}

Test(wounded, a_chip_with_a_dead_link_stays_replaced_at_the_next_restart)
{
    const struct trial *trial =
        TRIAL(job, "system={preset: dgx-h100, chips: 16}",
              "recovery={policy: backup-chip, detect: 0, restart: 0, backup-chip: {per: node}}",
              "faults=[{kind: link-down, chip: 1, tier: 0}, {at: 100 s, kind: chip-down, chip: 9}]");
    ASSERT_CONTAINS(events_text(trial, "backup-chip"), "in place of 2 of 16 chips");
}

/* A message over one link of 1 ms takes as much longer as the switch adds. */
Test(wounded, a_backup_chip_is_reached_through_a_switch)
{
    const struct value *summary =
        SIMULATE(job, "system={fabric: [{kind: full-mesh, size: 2, bandwidth: 1 TB/s, latency: 1 ms}]}",
                 "workload={kind: program}",
                 "workload.ops=[{op: send, ranks: 0, peer: 1, size: 8}, {op: recv, ranks: 1, peer: 0, size: 8}]",
                 "recovery={policy: backup-chip, detect: 0, restart: 0, backup-chip: {latency: 3 ms}}");
    ASSERT_NEAR(goodput(summary), 0.25, 1e-4);
}

Test(wounded, a_rewired_cube_has_its_own_faults)
{
    static const char pod[] =
        "system: {fabric: [{kind: torus, dims: [4, 4], slices: [[2, 4]], ocs_cube: 2, bandwidth: 1 GB/s, latency: "
        "0}]}\n"
        "workload: {kind: program, chips: 8, ops: [{op: compute, time: 1 s}, {op: all_reduce, size: 1 kB}]}\n"
        "recovery: {policy: rewire, detect: 0, restart: 100 s, checkpoint: {every: 1 s, cost: 0}}\n"
        "campaign: {duration: 1000 s}\n"
        "faults: [{kind: chip-down, chip: 0}, {at: 500 s, kind: chip-slow, chip: 1, factor: 0.5}]\n";
    ASSERT_CONTAINS(REFUSAL(job, "recovery.policy=rewire"), "needs a torus");
    ASSERT_NEAR(goodput(SIMULATE(pod)), 0.9, 1e-9);                     /* chip 1 has left with its cube */
    ASSERT_NEAR(goodput(SIMULATE(pod, "faults.1.chip=7")), 0.65, 1e-4); /* chips 2, 3, 6 and 7 are in its place */
    ASSERT_NEAR(goodput(SIMULATE(pod, "faults.1={at: 500 s, kind: chip-down, chip: 7}")), 0.8, 2e-3);
    ASSERT_NEAR(goodput(SIMULATE(pod, "faults.1={at: 500 s, kind: link-down, link: [2, 3]}")), 0.8, 2e-3);
}

Test(wounded, the_quick_examples_hold_their_closed_forms)
{
    struct outcome outcome = PODSIM("check", "scenarios/examples/recycle.yaml", "scenarios/examples/replan.yaml",
                                    "scenarios/examples/replica-groups.yaml", "scenarios/examples/lemons.yaml");
    cr_assert_eq(outcome.status, 0, "%s%s", outcome.out, outcome.err);
}

Test(wounded, whatever_happens_the_accounts_and_the_causes_add_up_on_any_threads)
{
    static const char *const policies[] = {"nonuniform-tp",
                                           "recycle",
                                           "replan",
                                           "replica-groups",
                                           "backup-chip",
                                           "spares, nonuniform-tp",
                                           "nonuniform-tp, recycle, spares",
                                           "reroute, backup-chip, replan, shrink",
                                           "replica-groups, spares"};
    for (size_t i = 0; i < COUNT_OF(policies); i++) {
        const char *recovery = SET("recovery={policy: [%s], detect: 30 s, restart: 1 min, evict_below: 0.8, diagnosis: "
                                   "{time: 1 min, accuracy: 0.7},"
                                   " checkpoint: {every: 10 min, cost: 1 s}}",
                                   policies[i]),
                   *results[2];
        for (int threads = 1; threads <= 2; threads++) {
            const struct value *summary =
                SIMULATE(job, recovery, "system.packaging={node: 4, rack: 8}", "workload.parallel={tp: 2, pp: 2}",
                         SET("seed=%zu", i),
                         SET("campaign={duration: 1 d, replicas: 2, threads: %d, repair_crews: 3, failures: [{kind: "
                             "chip-down, mtbf: 4 d, repair: 2 h},"
                             " {kind: node-down, mtbf: 4 d}, {kind: chip-slow, mtbf: 9 d, factor: 0.5, repair: 1 h}, "
                             "{kind: stall, mtbf: 20 d, repair: 1 h},"
                             " {kind: link-down, mtbf: 20 d, repair: 1 h, flap: {for: 1 min, every: 20 min}},"
                             " {kind: silent-corruption, mtbf: 20 d, found_after: 1 h, repair: 1 h}]}",
                             threads));
            double accounts_s = 0, causes_s = account(summary, "useful");
            VEC_EACH(each, &test_find(summary, "campaign.accounts_s")->children)
                accounts_s += (*each)->number;
            VEC_EACH(cause, &test_find(summary, "campaign.causes")->children)
                causes_s += test_number(*cause, "lost_s");
            ASSERT_NEAR(accounts_s, 86400, 1e-12);
            ASSERT_NEAR(causes_s, 86400, 1e-9);
            results[threads - 1] = test_json(summary, "campaign");
        }
        cr_assert_str_eq(results[0], results[1], "%s", policies[i]);
    }
}
