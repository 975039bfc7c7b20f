#include "models/workload/rl/packing.h"
#include "tests/models/workload/training/scenarios.h"

/* Micro-batches of two: padded they have 60 and 400 tokens, and packed 40 and 300. */
static const char *small_grpo(void)
{
    test_write("lengths.csv", "length\n10\n30\n100\n200\n");
    return SLOW_SYSTEM(2) "workload: {kind: grpo, model: " SMALL_MODEL ", prompts: 2, group_size: 2, micro_batch: 2,\n"
                          "  lengths: {file: lengths.csv}, parallel: {pp: 2}}\n";
}

/* Sizes in tokens, or "shape", of the small messages from the first stage to the second. */
static const char *sent_forward(const char *setting)
{
    const char *database = test_path(FORMAT("%s.db", setting));
    struct outcome run =
        PODSIM("run", test_write("grpo.yaml", small_grpo()), "--set", setting, "--detail", "messages", "-o", database);
    cr_assert_eq(run.status, 0, "%s", run.err);
    return test_query(
        database, "SELECT group_concat(iif(bytes = 24, 'shape', bytes / 512), ' ') FROM (SELECT bytes FROM messages "
                  "WHERE src = 0 AND start_s < (SELECT min(start_s) FROM ops WHERE name = 'refit') AND (bytes = 24 OR "
                  "bytes % 512 = 0) AND bytes BETWEEN 1 AND 3e5 ORDER BY start_s)");
}

/* Once each for the reference, the policy and the update. */
#define THRICE(text) text " " text " " text

Test(training_grpo, each_micro_batch_travels_at_its_own_size_after_its_shape)
{
    cr_assert_str_eq(sent_forward("workload.batch_p2p=true"), THRICE("shape 60 shape 400"));
    cr_assert_str_eq(sent_forward("workload.batch_p2p=false"), THRICE("shape 60 shape 400"));
    cr_assert_str_eq(sent_forward("workload.padding_free=true"), THRICE("shape 40 shape 300"));
}

Test(training_grpo, no_schedule_deadlocks_on_the_shape_exchange)
{
    const char *job = small_grpo();
    for (const struct kind *const *schedule = schedules; *schedule; schedule++) {
        int least = ((const struct schedule *)*schedule)->default_chunks;
        for (int index = 0; index < 3 * 2 * 6 && !((const struct schedule *)*schedule)->bidirectional; index++) {
            int stages = 2 + index % 3, chunks = MAX(1 + index / 3 % 2, least), count = 1 + index / 6;
            const struct value *summary = SIMULATE(
                job, FORMAT("system.fabric.0.size=%d", stages), FORMAT("workload.schedule=%s", (*schedule)->name),
                FORMAT("workload.parallel={pp: %d, vpp: %d}", stages, chunks), FORMAT("workload.prompts=%d", count));
            cr_assert_str_eq(test_text(summary, "outcome"), "completed", "%s: pp %d, vpp %d, %d micro-batches",
                             (*schedule)->name, stages, chunks, count);
        }
    }
}

Test(training_grpo, reports_padding_and_imbalance)
{
    const struct value *padded = SIMULATE(small_grpo(), "workload.parallel.pp=1", "workload.balance_batch=false");
    ASSERT_NEAR(test_number(padded, "grpo.padding_waste"), 1 - 340.0 / 460, 1e-12);
    ASSERT_NEAR(test_number(padded, "grpo.imbalance"), 400.0 / 230, 1e-12);
    cr_assert_eq(test_number(padded, "tokens_per_step"), 340);
    /* Balanced, one replica has 200 and 10, and the other 100 and 30. */
    ASSERT_NEAR(
        test_number(SIMULATE(small_grpo(), "workload.parallel.pp=1", "workload.padding_free=true"), "grpo.imbalance"),
        210.0 / 170, 1e-12);
    cr_assert_eq(test_number(SIMULATE(small_grpo(), "workload.padding_free=true"), "grpo.padding_waste"), 0);
}

Test(training_grpo, the_phases_sum_to_the_step)
{
    const struct value *summary = SIMULATE(small_grpo(), "workload.steps=2", "workload.reward_time=3 s");
    double total_s = 0;
    VEC_EACH(phase, &test_find(summary, "grpo.phases")->children) {
        cr_assert_gt((*phase)->number, 0, "%s", (*phase)->key);
        total_s += (*phase)->number;
    }
    cr_assert_eq(test_number(summary, "grpo.phases.reward_s"), 3);
    ASSERT_NEAR(total_s, step_s(summary), 1e-9);
}

/* A few live sequences on a chip with endless arithmetic: each token of the longest reads the weights once. */
Test(training_grpo, generation_lasts_as_long_as_the_longest_sequence)
{
    const struct value *summary = SIMULATE(small_grpo(), "workload.model=llama3-8b", "workload.framework=ideal",
                                           "workload.rollout={engine: kernels, kernel_time: 0, weight_reads: 1}",
                                           "system.chip={flops: 1e20, memory: 1e12, memory_bandwidth: 1e12, power: 1}");
    double read_bytes = 2 * (8030261248.0 - 128256.0 * 4096);
    ASSERT_NEAR(test_number(summary, "grpo.phases.generation_s"), 200 * read_bytes / 1e12, 0.01);
}

Test(training_grpo, the_unbalanced_group_defect_crashes_any_pipeline)
{
    const char *defect = "runtime.defects=[unbalanced-p2p-group]";
    for (int batched = 0; batched < 2; batched++) {
        const struct value *summary =
            SIMULATE(small_grpo(), defect, batched ? "workload.batch_p2p=true" : "workload.batch_p2p=false");
        cr_assert_str_eq(test_text(summary, "outcome"), "crash");
        cr_assert_str_eq(test_text(summary, "diagnosis.cause"), "unbalanced-group-call");
    }
    cr_assert_str_eq(test_text(SIMULATE(small_grpo(), defect, "workload.schedule=zero-bubble"), "outcome"), "crash");
    cr_assert_str_eq(test_text(SIMULATE(small_grpo(), defect, "workload.parallel.pp=1"), "outcome"), "completed");
}

Test(training_grpo, without_the_shape_exchange_only_equal_lengths_get_through)
{
    const char *silent = "workload.exchange_shapes=false";
    cr_assert_str_eq(test_text(SIMULATE(small_grpo(), silent), "diagnosis.cause"), "size-mismatch");
    cr_assert_str_eq(test_text(SIMULATE(small_grpo(), silent, "workload.lengths.max=10"), "outcome"), "completed");
}

/* A batch takes 1 s to generate, in 100 iterations. Each trainer rank has 4 micro-batches of 24 layers, which take 5
 * layer_forward each: twice for log-probabilities, and three in the update. */
#define PACED                                                                                                          \
    "system: {chip: {flops: 1e22, memory: 1e12, memory_bandwidth: 1e20, power: 1},\n"                                  \
    "  fabric: [{kind: switch, size: 4, bandwidth: 1 PB/s, latency: 0}]}\n"                                            \
    "workload: {kind: grpo, model: " SMALL_MODEL ", prompts: 4, group_size: 2, lengths: 100, framework: ideal,\n"      \
    "  rollout: {chips: 2, engine: kernels, kernel_time: 0, iteration_time: 10 ms}}\n"

static const char *training_for(double seconds)
{
    return FORMAT("workload.times={layer_forward: %.12g, layer_backward: %.12g}", seconds / 480, seconds / 240);
}

Test(training_grpo, staleness_overlaps_generation_with_training)
{
    const struct value *in_turn = SIMULATE(PACED, training_for(0.5));
    ASSERT_NEAR(step_s(in_turn), 1.5, 1e-4);
    ASSERT_NEAR(test_number(in_turn, "grpo.trainer_idle_s"), 1, 1e-4);
    ASSERT_NEAR(test_number(in_turn, "rollout.idle_s"), 0.5, 1e-3);

    const char *one = "workload.max_staleness=1";
    ASSERT_NEAR(step_s(SIMULATE(PACED, training_for(3), one)), 3, 1e-3);
    ASSERT_NEAR(step_s(SIMULATE(PACED, training_for(0.2), one, "workload.framework.in_flight_updates=false",
                                "workload.rollout.max_num_seqs=4")),
                1, 0.11);
    ASSERT_NEAR(step_s(SIMULATE(PACED, training_for(0.2), one, "workload.rollout.max_num_seqs=4")), 1, 0.02);
    /* k + 1 batches are under way, each for its generation and its training. */
    for (int32_t k = 1; k <= 3; k++)
        ASSERT_NEAR(step_s(SIMULATE(PACED, training_for(0.2), FORMAT("workload.max_staleness=%d", k))), 1.2 / (k + 1),
                    0.03);
    ASSERT_CONTAINS(REFUSAL(PACED, one, "workload.rollout.chips=0"), "rollout.chips");
}

Test(training_grpo, an_asynchronous_step_is_the_mean_of_whole_cycles)
{
    for (int32_t k = 1; k <= 3; k += 2)
        for (int32_t steps = 1; steps <= 5; steps += 2) {
            const struct value *summary = SIMULATE(PACED, training_for(0.2), FORMAT("workload.max_staleness=%d", k),
                                                   FORMAT("workload.steps=%d", steps));
            ASSERT_NEAR(step_s(summary), 1.2 / (k + 1), 0.03);
            cr_assert_eq(test_number(summary, "steps"), steps + k - (steps + k) % (k + 1));
        }
}

Test(training_grpo, passes_can_be_left_out_and_mini_batches_each_step_the_optimizer)
{
    ASSERT_NEAR(
        step_s(SIMULATE(PACED, training_for(1), "workload.reference_model=false", "workload.old_log_probs=false")), 1.6,
        1e-4);
    ASSERT_NEAR(step_s(SIMULATE(PACED, training_for(1), "workload.times.optimizer=1 s", "workload.mini_batch=2")), 6,
                1e-4);
    ASSERT_CONTAINS(REFUSAL(PACED, "workload.mini_batch=3"), "does not divide");
}

Test(training_grpo, each_step_has_fresh_lengths)
{
    test_write("steps.csv", "length\n100\n100\n300\n300\n");
    const struct value *summary = SIMULATE(PACED, training_for(0), "workload.prompts=1",
                                           "workload.lengths={file: steps.csv}", "workload.steps=2");
    ASSERT_NEAR(test_number(summary, "step_times_s.0"), 1, 1e-4);
    ASSERT_NEAR(test_number(summary, "step_times_s.1"), 3, 1e-4);
}

Test(training_grpo, a_refit_moves_the_whole_model_to_every_rank)
{
    const char *slow = "system.fabric.0.bandwidth=1 GB/s";
    double model_s = 2 * MODEL_PARAMETERS / 1e9;
    ASSERT_NEAR(test_number(SIMULATE(PACED, slow), "grpo.phases.weight_sync_s"), model_s * 3 / 4, 0.01);
    const struct value *shared = SIMULATE(PACED, slow, "workload.rollout.chips=0", "workload.parallel.tp=4");
    ASSERT_NEAR(test_number(shared, "grpo.phases.weight_sync_s"), model_s * 3 / 4, 0.01);

    /* Weights and Adam's state are 14 bytes a parameter, and the engine's copy 2. */
    const struct value *offloaded =
        SIMULATE(PACED, "workload.rollout.chips=0", "workload.sharding=none",
                 "workload.framework={preset: ideal, offload: true, sleep_level: 1, host_bandwidth: 1 GB/s}");
    ASSERT_NEAR(test_number(offloaded, "grpo.phases.offload_s"), 8 * model_s, 0.01);
    ASSERT_NEAR(test_number(offloaded, "grpo.phases.weight_sync_s"), 8 * model_s, 0.01);
}

Test(training_grpo, each_phase_must_fit_in_memory)
{
    const char *job = "system: {preset: dgx-h100, chips: 8}\n"
                      "workload: {kind: grpo, model: llama3-8b, prompts: 2, group_size: 4, lengths: 64, framework: "
                      "verl, reference_model: false}\n";
    cr_assert_eq(test_number(SIMULATE(job), "fits_memory"), 1);
    const struct value *greedy = SIMULATE(job, "workload.rollout.gpu_memory_utilization=0.9");
    cr_assert_eq(test_number(greedy, "fits_memory"), 0);
    ASSERT_CONTAINS(test_json(greedy, "warnings"), "framework.offload");
    cr_assert_eq(
        test_number(SIMULATE(job, "workload.rollout.gpu_memory_utilization=0.9", "workload.framework.offload=true"),
                    "fits_memory"),
        1);
}

Test(training_grpo, packing_keeps_every_token_within_the_budget)
{
    for (uint64_t seed = 0; seed < 50; seed++) {
        gsl_rng *random = random_stream(test_arena(), seed, "packing", 0);
        struct grpo grpo = {.training = training_defaults, .micro_batch_tokens = 1000, .balance_batch = seed % 2};
        grpo.training.global_batch = 12;
        const struct layout layout = layout_create(&grpo.training, 1 + (int32_t)(seed % 4));
        int32_t lengths[100], count = 1 + (int32_t)gsl_rng_uniform_int(random, 100);
        double tokens = 0, packed = 0;
        for (int32_t index = 0; index < count; index++)
            tokens += lengths[index] = 2 + (int32_t)gsl_rng_uniform_int(random, 999);
        struct mini_batch batch = pack_mini_batch(test_arena(), &grpo, &layout, lengths, count);
        for (int32_t index = 0; index < layout.dp * batch.micro_batches; index++) {
            cr_assert_leq(batch.shapes[index].tokens, 1000, "seed %d", (int)seed);
            packed += batch.shapes[index].tokens > 1 ? batch.shapes[index].tokens : 0;
        }
        cr_assert_eq(packed, tokens, "seed %d", (int)seed);
        cr_assert_leq(batch.micro_batches, divide_up(count, layout.dp) + 2);
    }
}

static double update_s(const char *job, const char *shorten)
{
    return test_number(SIMULATE(job, FORMAT("workload.shorten=%s", shorten)), "grpo.phases.update_s");
}

Test(training_grpo, a_shortened_program_takes_as_long_as_the_whole)
{
    const char *experts =
        "system: {preset: dgx-h100, chips: 16}\n"
        "workload: {kind: grpo, model: {preset: qwen3-30b-a3b, layers: 8}, prompts: 16, group_size: 4, framework: "
        "ideal,\n"
        "  lengths: {median: 6000, sigma: 0.7, max: 32000}, parallel: {tp: 2, pp: 2, ep: 8}, rollout: {tp: 1}}\n";
    double whole_s = update_s(experts, "never");
    ASSERT_NEAR(update_s(experts, "auto"), whole_s, 0.02);
    ASSERT_NEAR(update_s(experts, "always"), whole_s, 0.05);

    const char *many = "system: {preset: dgx-h100, chips: 4}\nworkload: {kind: grpo, model: llama3-8b, prompts: 100, "
                       "group_size: 4, framework: ideal,\n"
                       "  lengths: {median: 4000, sigma: 0.9, max: 32000}, parallel: {pp: 4}, rollout: {tp: 1}}\n";
    ASSERT_NEAR(update_s(many, "always"), update_s(many, "never"), 0.05);
}

Test(training_grpo, either_placement_shrinks_and_takes_spares)
{
    for (int32_t apart = 0; apart < 2; apart++) {
        const char *chips = FORMAT("workload.rollout.chips=%d", 2 * apart),
                   *fault = "faults=[{kind: chip-down, chip: 3, at: 0.5 s}]";
        const struct value *shrunk = SIMULATE(PACED, training_for(1), chips, fault, "system.packaging={node: 1}",
                                              "workload.steps=4", "recovery={policy: shrink}");
        cr_assert_str_eq(test_text(shrunk, "outcome"), "completed");
        const struct value *spared =
            SIMULATE(PACED, training_for(1), chips, fault, "system.packaging={node: 1}", "system.fabric.0.size=5",
                     "workload.chips=4", "recovery={policy: spares}");
        cr_assert_str_eq(test_text(spared, "outcome"), "completed");
    }
}

static const char *first_finding(const char *name, const char *set, const char *other)
{
    const char *database = test_path(name);
    cr_assert_eq(PODSIM("run", test_write("paced.yaml", PACED), "--set", set, "--set", other, "-o", database).status,
                 0);
    return test_text(PODSIM("analyze", database, "--json").json, "findings.0.kind");
}

Test(training_grpo, analyze_finds_an_idle_side_and_a_long_tail)
{
    cr_assert_str_eq(first_finding("idle.db", training_for(3), "workload.max_staleness=1"), "idle-side");
    test_write("tail.csv", "length\n1000\n10\n10\n10\n10\n10\n10\n10\n10\n10\n10\n10\n");
    cr_assert_str_eq(
        first_finding("tail.db", FORMAT("workload.lengths={file: %s}", test_path("tail.csv")), "workload.prompts=6"),
        "long-tail");
}

Test(training_grpo, tool_calls_are_idle_time_and_not_compute)
{
    const char *tools = "workload.rollout.tool_calls={count: 2, time: 400 s}", *shared = "workload.rollout.chips=0";
    ASSERT_NEAR(test_number(SIMULATE(PACED, tools, shared, "workload.steps=3"), "rollout.idle_s"), 2 * 400, 1e-4);

    const char *database = test_path("tools.db");
    cr_assert_eq(PODSIM("run", test_write("paced.yaml", PACED), "--set", tools, "--set", shared, "-o", database).status,
                 0);
    const struct value *analysis = PODSIM("analyze", database, "--json").json;
    cr_assert_str_eq(test_text(analysis, "critical_path.causes.0.cause"), "tool calls");
    ASSERT_NEAR(test_number(analysis, "critical_path.causes.0.time_s"), 2 * 400, 1e-4);
}

Test(training_grpo, the_advice_on_a_long_tail_is_what_the_run_lacks)
{
    test_write("tail.csv", "length\n1000\n10\n10\n10\n10\n10\n10\n10\n10\n10\n10\n10\n");
    const char *const cases[][2] = {{"rollout.chips=0", "with rollout.chips and max_staleness"},
                                    {"max_staleness=0", "with max_staleness"},
                                    {"max_staleness=1", "with a higher max_staleness"}};
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        const char *database = test_path(FORMAT("%zu.db", index));
        PODSIM("run", test_write("paced.yaml", PACED), "--set", "workload.prompts=6", "--set",
               FORMAT("workload.lengths={file: %s}", test_path("tail.csv")), "--set",
               FORMAT("workload.%s", cases[index][0]), "-o", database);
        ASSERT_CONTAINS(test_json(PODSIM("analyze", database, "--json").json, "findings"), cases[index][1]);
    }
}

Test(training_grpo, a_dense_model_has_no_expert_parallel_engines)
{
    ASSERT_CONTAINS(REFUSAL(PACED, "workload.rollout.ep=2"), "must be 1 for a dense model");
}

Test(training_grpo, many_lengths_within_the_prompt_warn)
{
    ASSERT_CONTAINS(test_json(SIMULATE(small_grpo(), "workload.prompt_length=50"), "warnings"),
                    "nothing to generate in 50% of the sequences");
}

Test(training_grpo, a_framework_with_no_fit_for_the_chip_says_so)
{
    const char *job = "system: {preset: dgx-h100, chips: 8}\n"
                      "workload: {kind: grpo, model: " SMALL_MODEL ", prompts: 2, group_size: 4, lengths: 64}\n";
    ASSERT_CONTAINS(test_json(SIMULATE(job, "workload.framework=verl"), "notes"), "fitted to runs on other chips");
    cr_assert_null(value_get(SIMULATE(job, "workload.framework=nemo-rl"), "notes"));
    cr_assert_null(value_get(SIMULATE(job, "workload.framework=ideal"), "notes"));
}
