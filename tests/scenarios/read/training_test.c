#include "models/workload/rl/samples.h"
#include "tests/models/workload/training/scenarios.h"

#define JOB FAST_SYSTEM(8) SMALL_TRAINING
#define GRPO FAST_SYSTEM(2) "workload: {kind: grpo, model: " SMALL_MODEL ", prompts: 500, group_size: 8, lengths: {}}\n"

Test(training_reader, blames_the_key_that_makes_a_layout_impossible)
{
    ASSERT_CONTAINS(REFUSAL(JOB, "workload.parallel.pp=3"), "3 ranks do not divide the 8 chips");
    ASSERT_CONTAINS(REFUSAL(JOB, "workload.parallel.tp=8", "workload.model.heads=4"),
                    "parallel.tp: tp 8 does not divide the model's 4 heads");
    ASSERT_CONTAINS(REFUSAL(JOB, "workload.parallel={pp: 8, vpp: 4}"), "too many chunks");
    ASSERT_CONTAINS(REFUSAL(JOB, "workload.parallel={tp: 2, dp: 2}"), "leave 4 on 8 chips");
    ASSERT_CONTAINS(REFUSAL(JOB, "workload.parallel.vpp=2"), "pp is 1");
    ASSERT_CONTAINS(REFUSAL(JOB, "workload.parallel.ep=2"), "no experts");
    ASSERT_CONTAINS(REFUSAL(JOB, "workload.global_batch=12"), "global_batch: 12 sequences are not a multiple of dp 8");
    ASSERT_CONTAINS(REFUSAL(JOB, "workload.sharding=fsdp", "workload.optimizer=muon"), "whole matrices");
    ASSERT_CONTAINS(REFUSAL(JOB, "workload.sharding=fsdp", "workload.fsdp.shard_size=3"), "shard_size 3");
    ASSERT_CONTAINS(REFUSAL(JOB, "workload.model=llama3-70b", "workload.bucket_size=1 KiB"), "bucket_size");
}

Test(training_reader, warns_of_keys_that_have_no_effect)
{
    cr_assert_eq(LOAD(JOB)->warnings.count, 0);
    ASSERT_CONTAINS(LOAD(JOB, "workload.routing.skew=1")->warnings.items[0], "no experts");
    ASSERT_CONTAINS(LOAD(JOB, "workload.fsdp.prefetch=2")->warnings.items[0], "sharding: fsdp");
    ASSERT_CONTAINS(LOAD(JOB, "workload.dtype=fp8", "system.chip=a100-80g")->warnings.items[0], "no FP8");
}

Test(training_reader, takes_the_efficiency_of_the_chip_and_then_the_workloads_own)
{
    const struct efficiency *family = training_of(LOAD(JOB, "system.chip=h100"))->efficiencies;
    const struct efficiency *own =
        training_of(LOAD(JOB, "system.chip=h200", "workload.efficiency.attention=25%"))->efficiencies;
    cr_assert_eq(own->matrix, family->matrix);
    cr_assert_eq(own->attention, 0.25);
    cr_assert_neq(training_of(LOAD(JOB, "system.chip=a100-40g"))->efficiencies->matrix, family->matrix);
}

Test(training_reader, draws_lognormal_lengths_up_to_the_limit)
{
    const struct grpo *grpo =
        LOAD(GRPO, "workload.lengths={distribution: lognormal, median: 1000, sigma: 1, max: 2718}")
            ->experiment.workload.settings;
    double below_median = 0, cut = 0;
    const int32_vec lengths = samples_lengths(test_arena(), &grpo->samples, 1, 0);
    VEC_EACH(length, &lengths) {
        below_median += *length < 1000;
        cut += *length == 2718;
    }
    cr_assert_eq(grpo->training.seq_len, 2718);
    ASSERT_NEAR(below_median / 4000, 0.5, 0.05);
    ASSERT_NEAR(cut / 4000, 0.1587, 0.12); /* beyond one sigma */
}

Test(training_reader, a_mean_length_is_that_after_the_cut)
{
    const struct grpo *grpo =
        LOAD(GRPO, "workload.lengths={mean: 3200, sigma: 0.7, max: 4096}")->experiment.workload.settings;
    const int32_vec lengths = samples_lengths(test_arena(), &grpo->samples, 1, 0);
    double tokens = 0;
    VEC_EACH(length, &lengths)
        tokens += *length;
    ASSERT_NEAR(tokens / 4000, 3200, 0.02);
}

Test(training_reader, refuses_lengths_that_say_nothing_or_too_much)
{
    test_write("lengths.csv", "length\n5\n0\n");
    ASSERT_CONTAINS(REFUSAL(GRPO), "give `file`");
    ASSERT_CONTAINS(REFUSAL(GRPO, "workload.lengths={file: lengths.csv}"), "lengths.csv:3");
    ASSERT_CONTAINS(REFUSAL(GRPO, "workload.lengths={file: lengths.csv, sigma: 1}"), "not both");
}
