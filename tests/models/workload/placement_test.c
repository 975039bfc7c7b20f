#include "models/workload/placement.h"
#include "sim/random.h"
#include "tests/models/fabric/samples.h"
#include "tests/support/support.h"

static const int32_t *place(const struct system *system, const struct placement *placement, int32_t tp, int32_t dp,
                            int32_t pp)
{
    struct workload_axis axes[] = {{"tp", tp, 1}, {"dp", dp, tp}, {"pp", pp, tp * dp}};
    struct workload workload = {.rank_count = tp * dp * pp, .axes = {axes, 3, 3}};
    VEC_EACH(axis, &workload.axes)
        if (axis->size > 1)
            VEC_PUSH(test_arena(), &workload.groups,
                     (struct rank_groups){axis->name, axis->size, axis->stride, .bytes = 1.0 / axis->stride});
    struct error error;
    const int32_t *chips = placement_chips(test_arena(), placement, system, &workload, &error);
    cr_assert(chips, "%s", error.message);
    return chips;
}

static const struct experiment *load(const char *system, const char *placement)
{
    const char *format = "system: %s\nworkload: {kind: collective, op: barrier, chips: 4}\nplacement: %s";
    return &LOAD(arena_printf(test_arena(), format, system, placement))->experiment;
}

Test(placement, explicit_chips_come_from_a_list_or_a_file)
{
    test_write("ranks.csv", "rank,chip\n3,4\n0,7\n1,0\n2,3\n");
    static const char *const forms[] = {"[7, 0, 3, 4]", "7,0,3-4", "{chips: [7, 0, 3, 4]}", "{file: ranks.csv}"};
    for (size_t index = 0; index < COUNT_OF(forms); index++) {
        const struct experiment *experiment = load("{preset: dgx-h100}", forms[index]);
        cr_expect_arr_eq(place(experiment->system, experiment->placement, 4, 1, 1), ((int32_t[]){7, 0, 3, 4}),
                         4 * sizeof(int32_t), "%s", forms[index]);
    }
}

Test(placement, an_order_makes_its_first_axis_change_fastest)
{
    struct placement placement = {0};
    VEC_PUSH(test_arena(), &placement.order, "pp");
    cr_assert_arr_eq(place(load("{preset: dgx-h100}", "linear")->system, &placement, 2, 2, 2),
                     ((int32_t[]){0, 2, 4, 6, 1, 3, 5, 7}), 8 * sizeof(int32_t));
}

static const char *moe(const char *system, int32_t chips, const char *parallel)
{
    return arena_printf(test_arena(),
                        "system: {%s}\nworkload: {kind: training, chips: %d, seq_len: 4096, global_batch: %d,\n"
                        "  parallel: {%s}, model: {layers: 2, hidden: 4096, heads: 32, vocab: 1000, experts: 384,\n"
                        "  top_k: 8, expert_ffn_hidden: 256}}\n",
                        system, chips, chips, parallel);
}

static const int32_t *chips_of(const struct scenario *scenario)
{
    const struct experiment *experiment = &scenario->experiment;
    return placement_chips(test_arena(), experiment->placement, experiment->system, &experiment->workload,
                           &(struct error){0});
}

Test(placement, groups_are_whole_within_racks_or_share_them_evenly)
{
    static const struct {
        const char *parallel;
        int32_t ranks, in_a_rack;
    } rows[] = {{"ep: 64", 256, 64},       {"tp: 16", 256, 64},  {"cp: 32", 256, 64},
                {"tp: 4, cp: 8", 256, 64}, {"ep: 128", 256, 64}, {"tp: 2, ep: 16, etp: 2, pp: 2", 256, 64},
                {"ep: 48", 192, 48},       {"ep: 96", 192, 48},  {"tp: 8, ep: 24", 216, 72},
                {"tp: 4, cp: 5", 180, 60}};
    for (size_t row = 0; row < COUNT_OF(rows); row++) {
        const struct scenario *scenario =
            LOAD(moe("preset: gb200-nvl72, chips: 288", rows[row].ranks, rows[row].parallel));
        const int32_t *chips = chips_of(scenario), each = rows[row].in_a_rack;
        for (int32_t rank = 0; rank < rows[row].ranks; rank++)
            cr_assert_eq(chips[rank], rank / each * 72 + rank % each, "%s", rows[row].parallel);
        cr_assert_eq(scenario->warnings.count, 0);
    }
}

Test(placement, a_job_in_racks_runs_as_on_domains_of_its_own_size_and_folds)
{
    const struct value *racks = SIMULATE(moe("preset: gb200-nvl72, chips: 144", 128, "ep: 64"));
    const struct value *fitted = SIMULATE(moe("preset: gb200-nvl72, chips: 128, domain: 64", 128, "ep: 64"));
    ASSERT_NEAR(test_number(racks, "time_s"), test_number(fitted, "time_s"), 1e-3);
    cr_assert_lt(test_number(racks, "simulated_messages"), test_number(racks, "messages") / 10);
}

Test(placement, too_few_racks_for_whole_groups_are_reported)
{
    const struct scenario *scenario = LOAD(moe("preset: gb200-nvl72, chips: 256", 256, "ep: 64"));
    cr_assert_eq(scenario->warnings.count, 1);
    ASSERT_CONTAINS(scenario->warnings.items[0], "system.chips: 288");
}

Test(placement, expert_groups_are_cubes_of_a_torus)
{
    const int32_t *chips = chips_of(LOAD(moe("preset: tpu-v4-torus, chips: 4096", 4096, "ep: 64")));
    for (int32_t rank = 0; rank < 4096; rank++)
        for (int32_t stride = 1; stride < 4096; stride *= 16)
            cr_assert_eq(chips[rank] / stride % 16 / 4, chips[rank / 64 * 64] / stride % 16 / 4);
}

Test(placement, axes_that_match_a_torus_keep_its_rings)
{
    const struct experiment *experiment = load("{preset: tpu-v4-torus, chips: 512}", "{}");
    const int32_t *chips = place(experiment->system, NULL, 8, 8, 8);
    for (int32_t rank = 0; rank < 512; rank++)
        cr_assert_eq(chips[rank], rank);
}

#define POD(chips) "system: {preset: tpu-v4-torus, chips: " #chips "}\n"

Test(placement, a_job_on_a_pod_runs_as_on_a_slice_of_its_size)
{
    static const char *const workloads[] = {
        "kind: collective, op: all_reduce, size: 1 GB", "kind: collective, op: all_to_all, size: 1 GB",
        "kind: training, model: {preset: llama3-8b, layers: 2}, seq_len: 1024, global_batch: 384, parallel: {tp: 4}"};
    static const int32_t sizes[] = {16, 32, 64, 96, 128};
    for (size_t kind = 0; kind < COUNT_OF(workloads); kind++) {
        for (size_t size = 0; size < COUNT_OF(sizes); size++) {
            const char *yaml =
                arena_printf(test_arena(), POD(512) "workload: {%s, chips: %d}", workloads[kind], sizes[size]);
            const char *alone = arena_printf(test_arena(), "system.chips=%d", sizes[size]);
            cr_assert_eq(test_number(SIMULATE(yaml), "time_s"), test_number(SIMULATE(yaml, alone), "time_s"), "%s",
                         yaml);
        }
    }
}

Test(placement, slices_wrap_from_a_whole_cube_up_and_cost_nothing)
{
    /* An all-to-all crosses the middle of a side of k: k S / 4 B on a line, and half that on a ring. */
    const char *yaml = POD(512) "runtime: {library: ideal}\n"
                                "workload: {kind: collective, op: all_to_all, size: 1 GB, algorithm: direct}";
    const struct value *cube = SIMULATE(yaml, "workload.chips=64"), *half = SIMULATE(yaml, "workload.chips=32");
    ASSERT_NEAR(test_number(cube, "time_s"), 4 * 1e9 / (8 * 50e9), 0.01);
    ASSERT_NEAR(test_number(half, "time_s"), 4 * 1e9 / (4 * 50e9), 0.01);
    cr_assert_eq(test_number(cube, "network.links"), 3 * 512);
    cr_assert_eq(test_number(cube, "network.cost_usd"), test_number(half, "network.cost_usd"));
}

Test(placement, jobs_that_share_a_pod_have_a_slice_each)
{
    const char *job = "kind: collective, op: all_to_all, size: 1 GB";
    const struct value *summary = SIMULATE(
        arena_printf(test_arena(),
                     POD(512) "workload: {kind: jobs, jobs: [{workload: {%s, chips: 8}}, {workload: {%s, chips: 64}},"
                              "{workload: {%s, chips: 128}}]}",
                     job, job, job));
    for (int32_t index = 0; index < 3; index++) {
        const struct value *entry = test_find(summary, "jobs")->children.items[index];
        const struct value *alone =
            SIMULATE(arena_printf(test_arena(), POD(8) "workload: {%s}", job),
                     arena_printf(test_arena(), "system.chips=%.0f", test_number(entry, "ranks")));
        cr_assert_eq(test_number(entry, "time_s"), test_number(alone, "time_s"), "job %d", index);
    }
}

Test(placement, no_two_ranks_share_a_chip)
{
    for (uint64_t seed = 0; seed < 600; seed++) {
        gsl_rng *random = random_stream(test_arena(), seed, "axes", 0);
        struct system system = {.fabric = random_fabric(test_arena(), seed, 64)};
        int32_t room = system.fabric->chip_count, tp = draw(random, 1, MIN(room, 8));
        int32_t pp = draw(random, 1, MIN(room / tp, 3)), dp = draw(random, 1, room / tp / pp);
        struct placement placement = {.policy = seed % 4 ? PLACEMENT_TOPOLOGY_AWARE : PLACEMENT_RANDOM};
        const int32_t *chips = place(&system, &placement, tp, dp, pp);
        bool taken[64] = {0};
        for (int32_t rank = 0; rank < tp * dp * pp; rank++) {
            if (chips[rank] < 0 || chips[rank] >= room || taken[chips[rank]])
                cr_assert_fail("seed %d, rank %d", (int)seed, rank);
            taken[chips[rank]] = true;
        }
    }
}

Test(placement, bad_placements_are_refused)
{
    const char *yaml = "system: {preset: dgx-h100}\nworkload: {kind: collective, op: barrier, chips: 4}";
    ASSERT_CONTAINS(REFUSAL(yaml, "placement=[0, 1]"), "only 2 chips");
    ASSERT_CONTAINS(REFUSAL(yaml, "placement=topology-awar"), "topology-aware");
    ASSERT_CONTAINS(REFUSAL(yaml, "placement={order: [tp]}"), "no axes");
    ASSERT_CONTAINS(REFUSAL(yaml, "placement=[0, 1, 2, 8]"), "placement");
}

Test(placement, topology_aware_does_not_scatter_the_replicas_of_experts)
{
    const char *yaml =
        "system: {preset: ub-mesh, chips: 64}\n"
        "workload: {kind: training, seq_len: 2048, global_batch: 64, parallel: {ep: 4}, model:\n"
        "  {layers: 1, hidden: 4096, heads: 32, vocab: 1000, experts: 8, top_k: 2, expert_ffn_hidden: 4096}}";
    cr_assert_leq(test_number(SIMULATE(yaml), "time_s"), test_number(SIMULATE(yaml, "placement=linear"), "time_s"));
}
