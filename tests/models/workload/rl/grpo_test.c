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
                  "WHERE src = 0 AND (bytes = 24 OR bytes % 512 = 0) AND bytes < 1e6 ORDER BY start_s)");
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
    const struct value *padded = SIMULATE(small_grpo(), "workload.parallel.pp=1");
    ASSERT_NEAR(test_number(padded, "grpo.padding_waste"), 1 - 340.0 / 460, 1e-12);
    ASSERT_NEAR(test_number(padded, "grpo.imbalance"), 400.0 / 230, 1e-12);
    cr_assert_eq(test_number(padded, "tokens_per_step"), 340);
    cr_assert_eq(test_number(SIMULATE(small_grpo(), "workload.padding_free=true"), "grpo.padding_waste"), 0);
}

Test(training_grpo, the_phases_sum_to_the_step)
{
    const struct value *summary = SIMULATE(small_grpo(), "workload.steps=2");
    double total_s = 0;
    VEC_EACH(phase, &test_find(summary, "grpo.phases")->children) {
        cr_assert_gt((*phase)->number, 0, "%s", (*phase)->key);
        total_s += (*phase)->number;
    }
    ASSERT_NEAR(total_s, step_s(summary), 1e-9);
}

/* A few live sequences on a chip with endless arithmetic: each token of the longest reads the weights once. */
Test(training_grpo, generation_lasts_as_long_as_the_longest_sequence)
{
    const struct value *summary = SIMULATE(small_grpo(), "workload.model=llama3-8b", "workload.efficiency={launch: 0}",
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
    cr_assert_str_eq(test_text(SIMULATE(small_grpo(), defect, "workload.parallel.pp=1"), "outcome"), "completed");
}

Test(training_grpo, without_the_shape_exchange_only_equal_lengths_get_through)
{
    const char *silent = "workload.exchange_shapes=false";
    cr_assert_str_eq(test_text(SIMULATE(small_grpo(), silent), "diagnosis.cause"), "size-mismatch");
    cr_assert_str_eq(test_text(SIMULATE(small_grpo(), silent, "workload.lengths.max=10"), "outcome"), "completed");
}
