/* Where ranks go when chips fail: spares, regrouped replicas, and home again. */
#include "tests/models/recovery/common.h"

#include "sim/random.h"

#define RECOVERY(policy)                                                                                               \
    "recovery: {policy: " policy ", detect: 10 s, restart: 50 s, checkpoint: {every: 300 s, cost: 0}}\n"               \
    "campaign: {duration: 30000 s}\n"

/* Six replicas of two stages, with tp 2 in nodes of two chips. */
static const char pipelines[] =
    "system: {packaging: {node: 2}, fabric: [{kind: switch, size: 2, bandwidth: 100 GB/s, latency: 0},\n"
    "  {kind: switch, size: 12, bandwidth: 100 GB/s, latency: 0}]}\n" RECOVERY(
        "shrink") "workload: {kind: training, chips: 24, seq_len: 2, global_batch: 60, micro_batch: 1, parallel: {tp: "
                  "2, pp: 2},\n"
                  "  model: {layers: 2, hidden: 8, ffn_hidden: 8, heads: 2, vocab: 8}, times: {layer_forward: 1 s}}\n";

/* Seeded outages of distinct nodes, none near another in time: after each, the replicas are as many as the nodes allow.
 */
Test(swap, shrink_runs_as_many_replicas_as_the_sound_nodes_make)
{
    for (uint64_t seed = 0; seed < 12; seed++) {
        struct text faults = {.arena = test_arena()};
        int32_t starts[6], ends[6], spares = (int32_t)(seed % 2), first = (int32_t)(random_at(seed) * 12);
        text_printf(&faults, "faults=[");
        for (int32_t i = 0; i < 6; i++) {
            starts[i] = 1000 + 2000 * i;
            ends[i] = starts[i] + 300 + 200 * i + 2000 * (int32_t)(random_at(hash_mix(seed, (uint64_t)i)) * 8);
            text_printf(&faults, "{kind: node-down, node: %d, at: %d, for: %d},", (first + 5 * i) % 12, starts[i],
                        ends[i] - starts[i]);
        }
        text_printf(&faults, "]");
        const struct trial *trial = TRIAL(pipelines, faults.data, "recovery.policy=[spares, shrink]",
                                          arena_printf(test_arena(), "system.fabric.1.size=%d", 12 + spares));
        for (int32_t moment = 0; moment < 12; moment++) {
            int32_t at = (moment < 6 ? starts[moment] : ends[moment - 6]) + 150, nodes = 12 + spares, replicas = 6;
            for (int32_t i = 0; i < 6; i++)
                nodes -= starts[i] < at && at < ends[i];
            VEC_EACH(event, &trial->events)
                if (event->time_s < at && strstr(event->detail, "replicas run"))
                    replicas = event->detail[0] - '0';
            cr_assert_eq(replicas, MIN(6, nodes / 2), "seed %d at %d s\n%s", (int)seed, at, events_text(trial, NULL));
        }
    }
}

Test(swap, shrink_waits_where_the_smaller_job_does_not_fit)
{
    /* 8 billion parameters at 16 bytes or more are too many for one chip of 80 GB, but not for three. */
    static const char sharded[] = "system: {preset: dgx-h100, chips: 4}\n" RECOVERY(
        "shrink") "workload: {kind: training, model: llama3-8b, seq_len: 512, global_batch: 12, sharding: fsdp, "
                  "recompute: full}\n"
                  "faults: [{at: 1000 s, kind: chip-down, chip: 0}]\n";
    cr_assert_eq(account(SIMULATE(sharded), "idle"), 0);
    const struct trial *trial = TRIAL(sharded, "faults.1={at: 1000 s, kind: chip-down, chip: 1, for: 5000 s}",
                                      "faults.2={at: 1000 s, kind: chip-down, chip: 2, for: 5000 s}");
    cr_assert_eq(account(trial->summary, "idle"), 4990);
    ASSERT_CONTAINS(trial->warnings.items[trial->warnings.count - 1], "does not fit in memory");
}

/* Racks of two tp groups, each on two nodes. The network between racks is slow enough to stop a stretched group. */
static const char racks[] =
    "system: {packaging: {node: 2}, fabric: [{kind: switch, size: 8, bandwidth: 100 GB/s, latency: 0},\n"
    "  {kind: switch, size: 2, bandwidth: 1 GB/s, latency: 0}]}\n" RECOVERY(
        "spares") "workload: {kind: training, chips: 8, seq_len: 4000000, global_batch: 2, micro_batch: 1, parallel: "
                  "{tp: 4},\n"
                  "  model: {layers: 1, hidden: 32, ffn_hidden: 8, heads: 4, vocab: 8}, times: {layer_forward: 1 s}}\n"
                  "faults: [{at: 1000 s, kind: node-down, node: 0, for: 2000 s}]\n";

Test(swap, a_tensor_parallel_group_moves_whole)
{
    const struct trial *trial = TRIAL(racks);
    ASSERT_CONTAINS(events_text(trial, "spares"), "ranks on spares: 4");
    cr_assert_lt(account(trial->summary, "degraded"), 1);
    /* Going home would gain less than its restart costs. */
    cr_assert_eq(events_count(trial, "planned-stop", NULL), 0);
    /* The node that the group left behind is the next one's spare. */
    trial = TRIAL(racks, "system.chips=12", "faults.1={at: 2000 s, kind: node-down, node: 3}");
    cr_assert_eq(account(trial->summary, "idle"), 0);
    cr_assert_lt(account(trial->summary, "degraded"), 1);
}

Test(swap, a_group_is_stretched_only_as_a_last_resort_and_until_the_repair)
{
    const struct trial *trial = TRIAL(racks, "system.chips=10");
    ASSERT_CONTAINS(events_text(trial, "spares"), "ranks on spares: 2");
    cr_assert_eq(events_count(trial, "planned-stop", NULL), 1);
    cr_assert_eq(account(trial->summary, "restart"), 100);
    cr_assert(account(trial->summary, "degraded") > 100 && account(trial->summary, "degraded") < 1940);
    cr_assert_eq(events_count(TRIAL(racks, "system.chips=10", "recovery.policy=[spares, shrink]"), "spares", NULL), 0);
}

Test(swap, an_expert_group_stays_in_one_rack)
{
    ASSERT_CONTAINS(
        events_text(
            TRIAL(racks, "workload.parallel={ep: 8}", "workload.global_batch=8", "workload.seq_len=8",
                  "workload.model={layers: 1, hidden: 8, ffn_hidden: 8, heads: 1, vocab: 8, experts: 8, top_k: 2}",
                  "workload.model.expert_ffn_hidden=8"),
            "spares"),
        "ranks on spares: 8");
}

Test(swap, chips_that_no_job_has_are_spares)
{
    static const char jobs[] = SWITCH_OF(6) RECOVERY(
        "spares") "workload: {kind: jobs, jobs: [{workload: {kind: program, chips: 2, ops: [{op: compute, time: 1 s}, "
                  "{op: barrier}]}},\n"
                  "  {placement: 3-4, workload: {kind: program, ops: [{op: compute, time: 1 s}, {op: barrier}]}}]}\n"
                  "faults: [{at: 400 s, kind: chip-down, chip: 3}]\n";
    const struct trial *trial = TRIAL(jobs);
    ASSERT_NEAR(goodput(trial->summary), 1 - 160.0 / 30000 / 2, 1e-6); /* the other job goes on */
    ASSERT_NEAR(test_number(trial->summary, "campaign.goodput_per_chip.mean"), goodput(trial->summary) * 4 / 6, 1e-9);
    cr_assert_eq(trial->warnings.count, 0);
    cr_assert_eq(goodput(SIMULATE(jobs, "faults.0.chip=2")), 1);
}
