#include "tests/models/workload/training/scenarios.h"

static const struct transformer *preset(const char *name)
{
    return &training_of(LOAD(FAST_SYSTEM(1) SMALL_TRAINING, FORMAT("workload.model=%s", name)))->model;
}

/* The counts of the released checkpoints. */
Test(training_transformer, counts_every_parameter_of_the_published_models)
{
    cr_assert_eq(transformer_parameters(preset("llama3-8b")), 8030261248.0);
    cr_assert_eq(transformer_parameters(preset("llama3-70b")), 70553706496.0);
    cr_assert_eq(transformer_parameters(preset("llama3-405b")), 405853388800.0);
    cr_assert_eq(transformer_parameters(preset("mixtral-8x7b")), 46702792704.0);
}

Test(training_transformer, matches_the_rounded_counts_of_the_papers)
{
    static const struct {
        const char *name;
        double total, active;
    } published[] = {{"gpt3-175b", 175e9, 175e9},      {"mixtral-8x7b", 46.7e9, 12.9e9}, {"mixtral-8x22b", 141e9, 39e9},
                     {"qwen3-30b-a3b", 30.5e9, 3.3e9}, {"qwen3-235b-a22b", 235e9, 22e9}, {"deepseek-v3", 671e9, 37e9}};
    for (size_t index = 0; index < COUNT_OF(published); index++) {
        ASSERT_NEAR(transformer_parameters(preset(published[index].name)), published[index].total, 0.003);
        ASSERT_NEAR(transformer_active_parameters(preset(published[index].name)), published[index].active, 0.02);
    }
}

/* Korthikanti et al. (2022), appendix A, with the attention term halved for the causal mask. */
Test(training_transformer, flops_and_mfu_follow_the_closed_form)
{
    const struct value *summary = SIMULATE(FAST_SYSTEM(4) SMALL_TRAINING);
    double s = SEQ_LEN, h = HIDDEN, tokens = SEQUENCES * s;
    double flops = 72 * tokens * LAYERS * h * h * (1 + s / (12 * h) + VOCAB / (12 * h * LAYERS));
    ASSERT_NEAR(test_number(summary, "flops_per_step"), flops, 1e-12);
    ASSERT_NEAR(test_number(summary, "mfu"), flops / step_s(summary) / (4 * 989e12), 1e-9);
    ASSERT_NEAR(test_number(summary, "tokens_per_s"), tokens / step_s(summary), 1e-9);
}

Test(training_transformer, a_token_pays_only_for_its_own_experts)
{
    double dense = test_number(SIMULATE(FAST_SYSTEM(1) SMALL_TRAINING), "flops_per_step");
    double with_experts = test_number(SIMULATE(FAST_SYSTEM(1) SMALL_TRAINING, WITH_EXPERTS), "flops_per_step");
    double second_expert = 8.0 * HIDDEN * HIDDEN, router = 8.0 * HIDDEN;
    ASSERT_NEAR(with_experts - dense, 6.0 * SEQUENCES * SEQ_LEN * LAYERS * (second_expert + router), 1e-12);
}
