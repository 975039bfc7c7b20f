/* Faults are planted, the scenario and the events are erased, and the fault must be the first finding. */
#include "tests/analysis/analyzed.h"

static const char training[] =
    "system: {preset: dgx-h100, chips: 32}\n"
    "workload: {kind: training, seq_len: 4096, global_batch: 16, parallel: {tp: 4, pp: 2},\n"
    "           model: {layers: 4, hidden: 4096, ffn_hidden: 14336, heads: 32, vocab: 32000}}\n";

#define RING_ALL_REDUCE "workload: {kind: collective, op: all_reduce, size: 1 GB, algorithm: ring}\n"
#define STEPS                                                                                                          \
    "workload: {kind: program, ops: [{op: repeat, times: 10, ops: [{op: compute, time: 1 s}, {op: barrier}]}]}\n"

static const char *on_fabric(const char *tier, const char *workload)
{
    return TEXT("system: {fabric: [{kind: %s, bandwidth: 100 GB/s, latency: 0}]}\n%s", tier, workload);
}

static int32_t pick(uint64_t seed, const char *purpose, int32_t count)
{
    return (int32_t)(hash_text(seed, purpose) % (uint64_t)count);
}

static void assert_first(const struct value *analysis, const char *kind, const char *where)
{
    const char *all = test_json(analysis, "findings");
    cr_assert(test_find(analysis, "findings.0"), "no %s at %s", kind, where);
    cr_assert_str_eq(test_text(analysis, "findings.0.kind"), kind, "%s", all);
    cr_assert(!where || strcmp(test_json(analysis, "findings.0.where"), where) == 0, "not at %s: %s", where, all);
}

static void assert_only(const struct value *analysis, const char *kind, const char *where)
{
    assert_first(analysis, kind, where);
    cr_assert_null(test_find(analysis, "findings.1"), "%s", test_json(analysis, "findings"));
}

static void assert_quiet(const struct value *analysis, const char *what)
{
    cr_assert_str_eq(test_json(analysis, "findings"), "[]", "%s: %s", what, test_json(analysis, "findings"));
}

Test(findings, a_slow_link_in_a_ring_costs_what_the_closed_form_says)
{
    const double factors[] = {0.1, 0.5, 0.8, 0.95};
    for (uint64_t seed = 0; seed < 8; seed++) {
        int32_t size = 3 + pick(seed, "size", 30), chip = pick(seed, "chip", size - 1);
        double factor = factors[seed % 4];
        bool is_ring = seed < 4;
        const struct value *analysis =
            ANALYZE_BLIND(on_fabric(TEXT("%s, size: %d", is_ring ? "ring" : "switch", size), RING_ALL_REDUCE),
                          TEXT("faults=[{kind: link-slow, link: [%d, %s], factor: %g}]", chip,
                               is_ring ? TEXT("%d", chip + 1) : "t0.switch0", factor));
        assert_only(analysis, "congested-link",
                    TEXT("{\"link\":[%d,%s]}", chip, is_ring ? TEXT("%d", chip + 1) : "\"t0.switch0\""));
        ASSERT_NEAR(test_number(analysis, "findings.0.bandwidth_share"), factor, 1e-3);
        ASSERT_NEAR(test_number(analysis, "findings.0.cost_s"), 2.0 * (size - 1) / size * 0.01 * (1 / factor - 1),
                    1e-3);
    }
}

Test(findings, a_slow_link_in_training_is_first_and_names_its_groups)
{
    for (uint64_t seed = 0; seed < 4; seed++) {
        int32_t chip = pick(seed, "chip", 32), tier = (int32_t)seed % 2;
        const struct value *analysis =
            ANALYZE_BLIND(training, TEXT("faults=[{kind: link-slow, chip: %d, tier: %d, factor: %g}]", chip, tier,
                                         seed < 2 ? 0.1 : 0.5));
        assert_only(analysis, "congested-link", NULL);
        cr_assert_eq(test_number(analysis, "findings.0.where.link.0"), chip);
        cr_assert_eq(test_number(analysis, "findings.0.tier"), tier);
        cr_assert_eq(strstr(test_json(analysis, "findings.0.groups"), "\"tp\"") != NULL, tier == 0);
        cr_assert_gt(test_number(analysis, "findings.0.cost_s"), 0);
    }
}

Test(findings, an_outage_says_when)
{
    const struct value *analysis = ANALYZE_BLIND(on_fabric("ring, size: 8", RING_ALL_REDUCE),
                                                 "faults=[{at: 5 ms, kind: link-down, link: [2, 3], for: 30 ms}]");
    assert_only(analysis, "congested-link", "{\"link\":[2,3]}");
    ASSERT_NEAR(test_number(analysis, "findings.0.cost_s"), 0.03, 1e-3);
    ASSERT_NEAR(test_number(analysis, "findings.0.start_s"), 0.005, 0.11);
    ASSERT_NEAR(test_number(analysis, "findings.0.end_s"), 0.035, 0.02);
}

Test(findings, an_incast_overloads_the_receivers_link)
{
    const char *incast =
        "workload: {kind: traffic, messages: [{src: 1, dst: 0, size: 1 GB}, {src: 2, dst: 0, size: 1 GB},"
        " {src: 3, dst: 0, size: 1 GB}, {src: 5, dst: 6, size: 0.5 GB}]}";
    assert_only(ANALYZE_BLIND(on_fabric("switch, size: 8", incast)), "congested-link", "{\"link\":[\"t0.switch0\",0]}");
    assert_only(ANALYZE_BLIND(on_fabric("ring, size: 8", incast)), "congested-link", "{\"link\":[1,0]}");
    assert_quiet(ANALYZE_BLIND(on_fabric("switch, size: 8", incast), "workload.messages.1.start=1 s",
                               "workload.messages.2.start=2 s"),
                 "senders that take turns");
    assert_quiet(ANALYZE_BLIND(on_fabric("ring, size: 8", "workload: {kind: traffic, messages: [{src: 0, dst: 2, size: "
                                                          "1 GB}, {src: 4, dst: 7, size: 1 MB}]}")),
                 "one long message");
}

Test(findings, a_slow_chip_is_first_and_those_that_wait_are_not_blamed)
{
    const char *shapes[] = {"workload.parallel={tp: 4, pp: 2}", "workload.parallel={tp: 8, pp: 4}",
                            "workload.parallel={tp: 2}", "workload.tp_overlap=true", "workload.sharding=fsdp"};
    const double factors[] = {0.3, 0.8, 0.97};
    for (uint64_t seed = 0; seed < 10; seed++) {
        int32_t chip = pick(seed, "chip", 32);
        const struct value *analysis =
            ANALYZE_BLIND(training, shapes[seed % 5],
                          TEXT("faults=[{kind: chip-slow, chip: %d, factor: %g}]", chip, factors[seed % 3]));
        assert_only(analysis, "straggler", TEXT("{\"chip\":%d}", chip));
        ASSERT_NEAR(test_number(analysis, "findings.0.speed"), factors[seed % 3], 1e-3);
    }
}

Test(findings, a_slow_chip_stands_out_from_jitter)
{
    for (int32_t seed = 1; seed <= 3; seed++) {
        assert_quiet(ANALYZE_BLIND(training, "workload.jitter=0.05", TEXT("seed=%d", seed)), "jitter");
        assert_only(ANALYZE_BLIND(training, "workload.jitter=0.05", TEXT("seed=%d", seed),
                                  TEXT("faults=[{kind: chip-slow, chip: %d, factor: 0.85}]", 9 * seed)),
                    "straggler", TEXT("{\"chip\":%d}", 9 * seed));
    }
}

Test(findings, a_straggler_is_named_by_chip_with_its_cost_and_its_waiters)
{
    const struct value *analysis = ANALYZE_BLIND(on_fabric("switch, size: 4", STEPS), "placement=[2, 3, 0, 1]",
                                                 "faults=[{kind: chip-slow, chip: 3, factor: 0.8}]");
    assert_only(analysis, "straggler", "{\"chip\":3}");
    cr_assert_str_eq(test_json(analysis, "findings.0.ranks"), "[1]");
    cr_assert_str_eq(test_json(analysis, "findings.0.waiting_ranks"), "[0,2,3]");
    ASSERT_NEAR(test_number(analysis, "findings.0.cost_s"), 2.5, 1e-6);
    cr_assert_eq(test_number(analysis, "critical_path.ranks.0.rank"), 1);
}

Test(findings, extra_work_makes_a_straggler)
{
    const struct value *analysis =
        ANALYZE_BLIND(on_fabric("switch, size: 4", "workload: {kind: program, ops: [{op: compute, time: 2 s}, {ranks: "
                                                   "2, op: compute, time: 1 s}, {op: barrier}]}"));
    assert_only(analysis, "straggler", "{\"chip\":2}");
    ASSERT_NEAR(test_number(analysis, "findings.0.cost_s"), 1, 1e-6);
}

Test(findings, a_stall_ranks_above_the_spike_that_it_makes)
{
    const struct value *analysis =
        ANALYZE_BLIND(on_fabric("switch, size: 4", STEPS), "faults=[{at: 4.5 s, kind: stall, chip: 2, for: 3 s}]");
    assert_first(analysis, "straggler", "{\"chip\":2}");
    ASSERT_NEAR(test_number(analysis, "findings.0.cost_s"), 2.5, 1e-6);
    cr_assert_str_eq(test_text(analysis, "findings.1.kind"), "step-spike");
    cr_assert_eq(test_number(analysis, "findings.1.where.step"), 4);
    ASSERT_NEAR(test_number(analysis, "findings.1.cost_s"), 2.5, 1e-6);
}

Test(findings, the_costlier_fault_is_first)
{
    const char *job = on_fabric("ring, size: 4", "workload: {kind: program, ops: [{op: compute, time: 15 ms},"
                                                 " {op: all_reduce, size: 1 GB, algorithm: ring}]}");
    const char *faults = "faults=[{kind: chip-slow, chip: 3, factor: %g}, {kind: link-slow, link: [0, 1], factor: %g}]";
    assert_first(ANALYZE_BLIND(job, TEXT(faults, 0.3, 0.7)), "straggler", "{\"chip\":3}");
    assert_first(ANALYZE_BLIND(job, TEXT(faults, 0.7, 0.3)), "congested-link", "{\"link\":[0,1]}");
}

Test(findings, a_group_that_leaves_its_server_is_a_bad_placement)
{
    const char *placements[] = {"placement={order: [dp, pp, tp]}", "placement={order: [dp, tp, pp]}",
                                "placement=random", "placement=random"};
    double good_s = test_number(SIMULATE(training), "time_s");
    for (int32_t seed = 0; seed < 4; seed++) {
        const struct value *analysis = ANALYZE_BLIND(training, placements[seed], TEXT("seed=%d", seed + 1));
        assert_first(analysis, "bad-placement", "{\"group\":\"tp\"}");
        ASSERT_NEAR(test_number(analysis, "findings.0.cost_s"), test_number(analysis, "time_s") - good_s, 0.5);
    }
}

Test(findings, groups_that_straddle_racks_or_lie_flat_are_a_bad_placement)
{
    static const char *const rows[][3] = {
        {"{preset: gb200-nvl72, chips: 48, domain: 12}", "chips: 32, global_batch: 32, parallel: {ep: 8}", "straddle"},
        {"{preset: tpu-v4-torus, chips: 1024}", "global_batch: 1024, parallel: {ep: 8}", "8 x 1 x 1"},
        {"{fabric: [{kind: mesh, dims: [8, 8], bandwidth: 50 GB/s}]}", "global_batch: 64, parallel: {ep: 16}",
         "8 x 2"}};
    for (size_t row = 0; row < COUNT_OF(rows); row++) {
        const char *job = TEXT("system: %s\nworkload: {kind: training, seq_len: 4096, %s, model: {layers: 2, hidden: "
                               "4096, heads: 32, vocab: 1000, experts: 16, top_k: 8, expert_ffn_hidden: 256}}",
                               rows[row][0], rows[row][1]);
        const char *linear = test_json(ANALYZE_BLIND(job, "placement=linear"), "findings");
        ASSERT_CONTAINS(linear, "bad-placement");
        ASSERT_CONTAINS(linear, rows[row][2]);
        cr_assert_null(strstr(test_json(ANALYZE_BLIND(job), "findings"), "bad-placement"), "%s", job);
    }
}

Test(findings, a_scattered_ring_is_blamed_on_its_placement)
{
    const char *fabrics[] = {"ring, size: 16", "torus, dims: [6, 6]",
                             "fat-tree, size: 32, leaf: 8, oversubscription: 4"};
    for (int32_t seed = 1; seed <= 9; seed++) {
        const char *job = on_fabric(fabrics[seed % 3], RING_ALL_REDUCE);
        const struct value *analysis = ANALYZE_BLIND(job, "placement=random", TEXT("seed=%d", seed));
        const struct value *first = test_find(analysis, "findings.0");
        cr_assert(first && (strcmp(test_text(first, "kind"), "bad-placement") == 0 ||
                            strcmp(test_text(first, "cause"), "placement") == 0),
                  "seed %d: %s", seed, test_json(analysis, "findings"));
    }
    const struct value *analysis = ANALYZE_BLIND(
        on_fabric("fat-tree, size: 8, leaf: 4, oversubscription: 4", RING_ALL_REDUCE), "placement=[0,4,1,5,2,6,3,7]");
    assert_first(analysis, "congested-link", "{\"link\":[\"t0.leaf0\",\"t0.spine0\"]}");
    ASSERT_NEAR(test_number(analysis, "findings.0.cost_s"), 3 * 0.0175, 0.01);
}

/* Rows of a 4 by 4 full mesh are one link across; its diagonals are two. Columns are as good as rows. */
Test(findings, groups_off_their_direct_links_are_a_bad_placement)
{
    const char *job = on_fabric("full-mesh, dims: [4, 4]",
                                "workload: {kind: program, chips: 8, groups: {a: {ranks: 0-3}, b: {ranks: 4-7}}, ops: "
                                "[{op: all_to_all, group: a, size: 1 GB}, {op: all_to_all, group: b, size: 1 GB}]}");
    const struct value *analysis = ANALYZE_BLIND(job, "placement=[0, 1, 6, 7, 2, 3, 4, 5]");
    assert_first(analysis, "bad-placement", NULL);
    assert_quiet(ANALYZE_BLIND(job, "placement=[0, 4, 8, 12, 1, 5, 9, 13]"), "columns");
}

Test(findings, a_slow_link_beside_a_slower_one_costs_nothing)
{
    const char *job = "system: {fabric: [{kind: ring, size: 4, bandwidth: 4 GB/s, latency: 0}, {kind: ring, size: 2, "
                      "bandwidth: 1 GB/s, latency: 0}]}\nworkload: {kind: traffic, messages: [{src: 0, dst: 1, size: "
                      "1 GB}, {src: 2, dst: 6, size: 1 GB}]}\nfaults: [{kind: link-slow, link: [0, 1], factor: 0.5}]";
    const struct value *analysis = ANALYZE_BLIND(job);
    assert_only(analysis, "congested-link", "{\"link\":[0,1]}");
    cr_assert_lt(test_number(analysis, "findings.0.cost_s"), 1e-6);
}

Test(findings, the_phases_of_a_collective_are_no_overload)
{
    const char *job = "system: {fabric: [{kind: switch, size: 4, bandwidth: 400 GB/s, latency: 1 us}, {kind: fat-tree, "
                      "size: 4, leaf: 2, bandwidth: 50 GB/s, latency: 1 us}]}\n"
                      "workload: {kind: collective, op: broadcast, size: 64 MiB}";
    assert_quiet(ANALYZE_BLIND(job), "a scatter, then a gather");
    assert_only(ANALYZE_BLIND(on_fabric("switch, size: 8",
                                        "workload: {kind: collective, op: reduce, size: 1 GB, algorithm: direct}")),
                "congested-link", "{\"link\":[\"t0.switch0\",0]}");
}

Test(findings, an_oversubscribed_fabric_is_not_blamed_on_placement)
{
    const struct value *analysis = ANALYZE_BLIND(on_fabric("fat-tree, size: 16, leaf: 4, oversubscription: 4",
                                                           "workload: {kind: collective, op: all_to_all, size: 1 GB}"));
    assert_only(analysis, "congested-link", NULL);
    cr_assert_str_eq(test_text(analysis, "findings.0.cause"), "overloaded");
    cr_assert_eq(test_number(analysis, "findings.0.links"), 8);
}

Test(findings, no_preset_raises_a_false_alarm)
{
    const char *presets[] = {"dgx-a100",     "dgx-h100",        "dgx-b200", "gb200-nvl72", "mi300x-mesh",
                             "tpu-v4-torus", "cloudmatrix-384", "ub-mesh",  "tianchi-256"};
    const char *ops[] = {"all_reduce", "all_to_all", "all_gather", "broadcast"};
    for (size_t i = 0; i < COUNT_OF(presets); i++) {
        const char *system = TEXT("system={preset: %s, chips: 64}", presets[i]);
        assert_quiet(ANALYZE_BLIND(training, system), presets[i]);
        assert_quiet(
            ANALYZE_BLIND(training, system, TEXT("workload={kind: collective, op: %s, size: 64 MiB}", ops[i % 4])),
            presets[i]);
    }
}

Test(findings, work_that_is_uneven_by_design_raises_no_false_alarm)
{
    const char *changes[] = {"workload.model.layers=7", "workload.parallel={tp: 2, pp: 4}",
                             "workload.steps=5",        "runtime.lazy=true",
                             "workload.sharding=fsdp",  "workload.schedule=zero-bubble"};
    for (size_t i = 0; i < COUNT_OF(changes); i++)
        assert_quiet(ANALYZE_BLIND(training, changes[i]), changes[i]);
    const char *grpo = "system: {preset: dgx-h100, chips: 8}\n"
                       "workload: {kind: grpo, prompts: 8, group_size: 4, prompt_length: 64,\n"
                       "           lengths: {distribution: lognormal, median: 500, sigma: 0.8, max: 4096},\n"
                       "           model: {layers: 4, hidden: 2048, ffn_hidden: 8192, heads: 16, vocab: 32000}}";
    const char *layouts[] = {"{tp: 1}", "{tp: 2}", "{pp: 2}", "{pp: 4}"};
    for (int32_t seed = 0; seed < 8; seed++)
        assert_quiet(ANALYZE_BLIND(grpo, TEXT("workload.parallel=%s", layouts[seed % 4]), TEXT("seed=%d", seed + 1)),
                     layouts[seed % 4]);
}

Test(findings, the_critical_path_passes_from_rank_to_rank)
{
    const struct value *analysis = ANALYZE_BLIND(on_fabric(
        "ring, size: 4", "workload: {kind: program, groups: {pair: {ranks: [1, 2]}}, ops: ["
                         "{ranks: 0, op: compute, time: 3 s}, {ranks: 1-3, op: compute, time: 1 s},"
                         "{ranks: 0, op: send, peer: 1, size: 200 GB}, {ranks: 1, op: recv, peer: 0, size: 200 GB},"
                         "{op: all_reduce, group: pair, size: 50 GB, algorithm: ring},"
                         "{ranks: 2, op: compute, time: 1 s}]}"));
    cr_assert_str_eq(test_json(analysis, "critical_path.causes.1"),
                     TEXT("{\"cause\":\"send_recv\",\"group\":\"world\",\"time_s\":2,\"share\":%.16g}", 2 / 6.5));
    ASSERT_NEAR(test_number(analysis, "critical_path.causes.0.time_s"), 4, 1e-9);
    cr_assert_str_eq(test_text(analysis, "critical_path.causes.2.group"), "pair");
    ASSERT_NEAR(test_number(analysis, "critical_path.causes.2.time_s"), 0.5, 1e-9);
}

Test(findings, the_critical_path_of_a_training_step_has_no_gap)
{
    const struct value *analysis = ANALYZE_BLIND(training, "workload.tp_overlap=true", "workload.parallel.vpp=2");
    double total_s = 0;
    VEC_EACH(cause, &test_find(analysis, "critical_path.causes")->children) {
        cr_assert_str_neq(test_text(*cause, "cause"), "stall");
        total_s += test_number(*cause, "time_s");
    }
    ASSERT_NEAR(total_s, test_number(analysis, "time_s"), 1e-9);
}

Test(findings, a_cooling_fault_ranks_above_its_straggler)
{
    const struct value *analysis =
        ANALYZE_BLIND("system: {preset: gb200-nvl72, chips: 72}\n" STEPS, "workload.ops.0.ops.0.time=40 s",
                      "faults=[{at: 1 min, kind: cold-plate-clog, chip: 5, factor: 0.3}]");
    assert_first(analysis, "cold-plate", "{\"chip\":5}");
    cr_assert_str_eq(test_text(analysis, "findings.1.kind"), "straggler");
    cr_assert_eq(test_number(analysis, "findings.1.explained_by"), 0);
    ASSERT_NEAR(test_number(analysis, "findings.0.cost_s"), test_number(analysis, "time_s") - 400, 1e-3);
}

Test(findings, a_hang_is_first_and_the_fault_has_its_reach)
{
    const char *database = test_path("runs.db");
    STORE_RUN(database, on_fabric("switch, size: 4", STEPS), "faults=[{at: 2.5 s, kind: chip-down, chip: 1}]");
    const struct value *analysis = analyze_database(database);
    assert_first(analysis, "hang", "{\"ranks\":[1],\"group\":\"world\"}");
    cr_assert_str_eq(test_text(analysis, "findings.0.cause"), "dead-rank");
    cr_assert_str_eq(test_json(analysis, "faults.0.ranks"), "[1]");
    cr_assert_eq(test_number(analysis, "faults.0.peer_ranks"), 3);
    cr_assert_eq(test_number(analysis, "faults.0.finding"), 0);
}

Test(findings, erasing_the_scenario_and_the_events_changes_no_finding)
{
    const char *database = test_path("runs.db");
    const char *faults = "faults=[{kind: chip-slow, chip: 3, factor: 0.7}, {kind: link-slow, chip: 9, factor: 0.2}]";
    STORE_RUN(database, training, faults);
    const struct value *analysis = PODSIM("analyze", database, "--json", "--time-limit", "0").json;
    cr_assert_eq(test_find(analysis, "findings")->children.count, 3);
    cr_assert_str_eq(test_json(analysis, "findings"), test_json(ANALYZE_BLIND(training, faults), "findings"));
}

Test(findings, the_command_picks_a_run_and_refuses_what_it_cannot_read)
{
    const char *database = test_path("runs.db");
    STORE_RUN(database, on_fabric("switch, size: 4", STEPS), "faults=[{kind: chip-slow, chip: 2, factor: 0.5}]");
    STORE_RUN(database, on_fabric("switch, size: 4", STEPS));
    ASSERT_CONTAINS(PODSIM("analyze", database).out, "No findings");
    ASSERT_CONTAINS(PODSIM("analyze", database, "--run", "1").out, "straggler (slow): chip 2, costs 10 s (50.0%)");
    assert_only(analyze_database(TEXT("%s#1", database)), "straggler", "{\"chip\":2}");
    ASSERT_CONTAINS(PODSIM("analyze", database, "--run", "3").err, "has no run 3");
    cr_assert_eq(PODSIM("analyze", test_path("scenario.yaml")).status, 2);

    cr_assert_eq(PODSIM("run", test_path("scenario.yaml"), "-o", database, "--detail", "summary").status, 0);
    ASSERT_CONTAINS(test_text(analyze_database(database), "notes.0"), "no timeline");

    edit_database(database, "DELETE FROM memberships WHERE run_id = 1 AND rank = 2");
    struct outcome damaged = PODSIM("analyze", database, "--run", "1");
    cr_assert_eq(damaged.status, 2);
    ASSERT_CONTAINS(damaged.err, "is damaged");
}
