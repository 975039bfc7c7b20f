#include "tests/support/support.h"

#define SMALL                                                                                                          \
    "system: {chip: {flops: 100 TFLOP/s, memory: 1.2 GB, memory_bandwidth: 1 TB/s, power: 400 W}, fabric: [{kind: "    \
    "switch, size: 2, bandwidth: 100 GB/s, latency: 1 us}, {kind: switch, size: 2, bandwidth: 10 GB/s, latency: 5 "    \
    "us}]}\nworkload:\n  kind: training\n  seq_len: 2048\n  global_batch: 4\n"                                         \
    "  model: {layers: 4, hidden: 1024, ffn_hidden: 4096, heads: 8, vocab: 8000}\n"

static double best_s(struct outcome outcome)
{
    cr_assert_eq(outcome.status, 0, "%s", outcome.err);
    return test_number(outcome.json, "layouts.0.step_time_s");
}

Test(plan, finds_the_best_of_a_sweep_over_every_layout)
{
    const char *path = test_write("small.yaml", SMALL);
    struct outcome all =
        PODSIM("sweep", path, "--vary", "workload.parallel.tp=1,2,4", "--vary", "workload.parallel.cp=1,2,4", "--vary",
               "workload.parallel.pp=1,2,4", "--vary", "workload.parallel.vpp=1..3", "--vary",
               "workload.micro_batch=1,2,4", "--vary", "workload.sharding=none,zero1,fsdp", "--vary",
               "workload.recompute=none,selective,full", "--detail", "summary", "-o", test_path("all.db"), "--json");
    struct outcome plan = PODSIM("plan", path, "--top", "1", "--json");
    cr_assert_eq(best_s(plan), test_number(all.json, "runs.0.step_time_s"));
    cr_assert_gt(test_number(plan.json, "search.too_large"), 0);
    cr_assert_lt(test_number(plan.json, "search.simulated"), test_number(plan.json, "search.layouts") / 10);
}

Test(plan, lists_what_trying_them_all_lists_on_any_number_of_threads)
{
    const char *path = test_write("small.yaml", SMALL);
    const char *experts = "workload.model={layers: 2, hidden: 1024, ffn_hidden: 4096, heads: 8, vocab: 8000, experts: "
                          "4, top_k: 2, expert_ffn_hidden: 2048}";
    struct outcome one = PODSIM("plan", path, "--set", experts, "--jobs", "1", "--json");
    struct outcome all = PODSIM("plan", path, "--set", experts, "--exhaustive", "--json");
    cr_assert_str_eq(PODSIM("plan", path, "--set", experts, "--jobs", "5", "--json").out, one.out);
    cr_assert_str_eq(test_json(one.json, "layouts"), test_json(all.json, "layouts"));
    cr_assert_eq(test_find(one.json, "layouts")->children.count, 10);
    const struct value *counts = test_find(one.json, "search");
    cr_assert_eq(test_number(counts, "simulated") + test_number(counts, "too_large") + test_number(counts, "too_slow"),
                 test_number(counts, "layouts"));
    cr_assert_eq(test_number(all.json, "search.too_slow") + test_number(all.json, "search.untried"), 0);
}

Test(plan, its_settings_run_to_the_same_time_whatever_layout_the_file_has)
{
    const char *path = test_write("small.yaml", SMALL "  parallel: {tp: 3, dp: 7}\n  micro_batch: 5\n");
    struct outcome plan = PODSIM("plan", path, "--top", "1", "--json");
    text_vec words = {0};
    VEC_PUSH(test_arena(), &words, "run");
    VEC_PUSH(test_arena(), &words, path);
    VEC_PUSH(test_arena(), &words, "--json");
    VEC_EACH(set, &test_find(plan.json, "layouts.0.set")->children) {
        const char *value = (*set)->text ? (*set)->text : "null";
        VEC_PUSH(test_arena(), &words, arena_printf(test_arena(), "--set=%s=%s", (*set)->key, value));
    }
    VEC_PUSH(test_arena(), &words, NULL);
    struct outcome run = test_podsim(words.items);
    cr_assert_eq(test_number(run.json, "step_time_s"), best_s(plan));
    cr_assert_str_eq(test_json(run.json, "fits_memory"), "true");
}

Test(plan, is_never_worse_than_the_given_layout_however_soon_it_is_cut_short)
{
    const char *path = test_write("small.yaml", SMALL "  parallel: {cp: 2, pp: 2, vpp: 2}\n  recompute: selective\n");
    double given_s = test_number(PODSIM("run", path, "--json").json, "step_time_s");
    cr_assert_eq(best_s(PODSIM("plan", path, "--limit", "1", "--json")), given_s);
    cr_assert_leq(best_s(PODSIM("plan", path, "--time-limit", "1 us", "--json")), given_s);
    struct outcome narrowed = PODSIM("plan", path, "--vary", "pp=1", "--limit", "1", "--json");
    cr_assert_eq(test_number(narrowed.json, "layouts.0.pp"), 1);
}

Test(plan, keeps_to_the_values_and_memory_that_it_is_given)
{
    const char *path = test_write("small.yaml", SMALL);
    struct outcome plan = PODSIM("plan", path, "--set", "workload.parallel.tp=2", "--vary", "recompute=selective,full",
                                 "--memory", "0.6 GB", "--json");
    cr_assert_gt(best_s(plan), 0);
    VEC_EACH(layout, &test_find(plan.json, "layouts")->children) {
        cr_assert_eq(test_number(*layout, "tp"), 2);
        cr_assert_str_neq(test_text(*layout, "recompute"), "none");
        cr_assert_leq(test_number(*layout, "peak_memory_bytes"), 0.6e9);
    }
    plan = PODSIM("plan", path, "--set", "workload.times={layer_forward: 1 ms, layer_backward: 2 ms}", "--json");
    VEC_EACH(layout, &test_find(plan.json, "layouts")->children)
        cr_assert_eq(test_number(*layout, "tp") * test_number(*layout, "cp") * test_number(*layout, "micro_batch"), 1);
}

Test(plan, says_what_it_did_not_try)
{
    const char *path = test_write("small.yaml", SMALL);
    struct outcome cut = PODSIM("plan", path, "--limit", "1", "--json");
    cr_assert_eq(test_number(cut.json, "search.simulated"), 1);
    cr_assert_leq(fmin(test_number(cut.json, "search.untried_bound_s"), best_s(cut)),
                  best_s(PODSIM("plan", path, "--json")));
    ASSERT_CONTAINS(PODSIM("plan", path, "--time-limit", "0", "--top", "100", "--jobs", "1").out, "not tried");

    struct outcome none = PODSIM("plan", path, "--memory", "1 MB");
    cr_assert_eq(none.status, 1);
    ASSERT_CONTAINS(none.out, "No layout was found that fits");
}

Test(plan, refuses_what_it_cannot_search)
{
    const char *path = test_write("small.yaml", SMALL);
    const char *wrong[][3] = {{"--vary", "microbatches=1", "did you mean 'micro_batch'"},
                              {"--vary", "sharding=zero9", "zero1"},
                              {"--vary", "tp=3", "no layout can run"},
                              {"--set", "workload.parallel.dp=2", "follows from"},
                              {"--set", "workload.parallel.ttp=2", "unknown key"},
                              {"--set", "workload={kind: collective, op: barrier}", "kind training"}};
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        struct outcome outcome = PODSIM("plan", path, wrong[i][0], wrong[i][1]);
        cr_assert_eq(outcome.status, 2, "%s", wrong[i][1]);
        ASSERT_CONTAINS(outcome.err, wrong[i][2]);
    }
}

/* Skew makes some layouts too large that would fit with balanced experts. */
Test(plan, ends_with_a_layout_that_fits_however_little_time_it_has)
{
    const char *path = test_write("small.yaml", SMALL "  routing: {skew: 2}\n");
    const char *experts = "workload.model={layers: 2, hidden: 1024, ffn_hidden: 4096, heads: 8, vocab: 8000, experts: "
                          "4, top_k: 1, expert_ffn_hidden: 8192}";
    struct outcome plan =
        PODSIM("plan", path, "--set", experts, "--vary", "ep=4", "--time-limit", "0", "-j", "1", "--json");
    cr_assert_gt(best_s(plan), 0);
    cr_assert_eq(test_number(plan.json, "search.simulated"), 1);
    cr_assert_leq(test_number(plan.json, "layouts.0.peak_memory_bytes"), 1.2e9);
}

/* Two replicas of two stages on two fast pairs. With so many sequences the activations outweigh the gradients, so the
 * stages should pair up. */
Test(plan, finds_the_best_of_a_sweep_over_placements_and_keeps_one_that_is_written)
{
    const char *path = test_write("small.yaml", SMALL "  parallel: {pp: 2, vpp: 2}\n  recompute: full\n");
    const char *slow = "--set=system.fabric.1.bandwidth=0.5 GB/s", *batch = "--set=workload.global_batch=128";
    struct outcome all = PODSIM("sweep", path, slow, batch, "--vary", "placement.order=[dp,pp],[pp,dp]", "-o",
                                test_path("all.db"), "--json");
    cr_assert_eq(test_number(all.json, "runs.0.point"), 1);
#define PLAN(...)                                                                                                      \
    PODSIM("plan", path, slow, batch, "--vary=tp=1", "--vary=cp=1", "--vary=pp=2", "--vary=vpp=2",                     \
           "--vary=micro_batch=1", "--vary=sharding=zero1", "--vary=recompute=full", __VA_ARGS__)
    struct outcome plan = PLAN("--json");
    cr_assert_eq(best_s(plan), test_number(all.json, "runs.0.step_time_s"));
    const char *set = arena_printf(test_arena(), "--set=placement=%s", test_json(plan.json, "layouts.0.set.placement"));
    cr_assert_eq(test_number(PODSIM("run", path, slow, batch, set, "--json").json, "step_time_s"), best_s(plan));
    cr_assert_eq(best_s(PLAN("--json", "--set=placement=linear")), test_number(all.json, "runs.1.step_time_s"));
}

Test(plan, finds_the_split_of_a_grpo_job_at_which_both_sides_take_as_long)
{
    /* An engine takes 1 s for each sequence, and a trainer 3 s, so two of eight chips should generate. */
    const char *path = test_write(
        "grpo.yaml",
        "system: {chip: {flops: 1e22, memory: 1e12, memory_bandwidth: 1e20, power: 1}, packaging: {node: 1},\n"
        "  fabric: [{kind: switch, size: 8, bandwidth: 1 PB/s, latency: 0}]}\n"
        "workload: {kind: grpo, model: {layers: 1, hidden: 64, ffn_hidden: 64, heads: 1, vocab: 64}, prompts: 6, "
        "group_size: 4,\n"
        "  lengths: 100, framework: ideal, max_staleness: 1, times: {layer_forward: 0.6 s, layer_backward: 1.2 s},\n"
        "  rollout: {chips: 4, engine: kernels, kernel_time: 0, iteration_time: 10 ms, max_num_seqs: 1}}\n");
    struct outcome plan = PODSIM("plan", path, "--json", "--vary", "rollout_chips=2,4,6");
    cr_assert_eq(plan.status, 0, "%s", plan.err);
    cr_assert_eq(test_number(plan.json, "layouts.0.rollout_chips"), 2);
    ASSERT_NEAR(test_number(plan.json, "layouts.0.step_time_s"), 12, 0.01);
    /* Colocated, no chip is ever idle either. */
    ASSERT_NEAR(
        test_number(PODSIM("plan", path, "--json", "--set", "workload.rollout.chips=0").json, "layouts.0.step_time_s"),
        12, 0.01);
}
