#include "tests/models/workload/training/scenarios.h"

#define JOB FAST_SYSTEM(2) SMALL_TRAINING
#define MODEL_WITH(...) (&training_of(LOAD(JOB, __VA_ARGS__))->model)

static double flops_at(const struct transformer *model, double length)
{
    return transformer_forward_flops(model, length, length * length);
}

/* A score costs two GEMMs' worth for each of a token's hidden values. A query meets half of its own key. */
Test(sublayers, a_window_or_a_chunk_saves_the_scores_that_its_mask_hides)
{
    enum { WINDOW = 48, LENGTH = 5 * WINDOW };
    double beyond_window = 0, beyond_chunk = 0;
    for (int32_t query = 0; query < LENGTH; query++)
        for (int32_t key = 0; key < query; key++) {
            beyond_window += query - key == WINDOW ? 0.5 : query - key > WINDOW;
            beyond_chunk += query / WINDOW != key / WINDOW;
        }
    double full = flops_at(MODEL_WITH("workload.model.sliding_window=0"), LENGTH), score = 4.0 * HIDDEN * LAYERS;
    ASSERT_NEAR(full - flops_at(MODEL_WITH("workload.model.sliding_window=48"), LENGTH), beyond_window * score, 1e-9);
    ASSERT_NEAR(full - flops_at(MODEL_WITH("workload.model.sliding_window=48", "workload.model.chunked_attention=true"),
                                LENGTH),
                beyond_chunk * score, 1e-9);
    ASSERT_NEAR(flops_at(MODEL_WITH("workload.model.sliding_window=240"), LENGTH), full, 1e-12);
}

/* DeepSeek-V3's 70 KB a token and Llama 3.1 405B's 516 KB are from arXiv:2505.09343, table 1. */
Test(sublayers, each_kind_keeps_its_own_kv_cache)
{
    cr_assert_eq(transformer_kv_cache(MODEL_WITH("workload.model=deepseek-v3"), 8, 1) * VALUE_BYTES, 70272);
    cr_assert_eq(transformer_kv_cache(MODEL_WITH("workload.model=llama3-405b"), 1, 1) * VALUE_BYTES, 516096);
    const struct transformer *model =
        MODEL_WITH("workload.model.sliding_window=10", "workload.model.full_attention_pattern=[0, 1]");
    ASSERT_NEAR(transformer_kv_cache(model, 1, 1000), (10 + 1000) * HIDDEN * LAYERS, 1e-12);
    model = MODEL_WITH("workload.model.linear_heads=4", "workload.model.linear_key_dim=16");
    cr_assert_eq(transformer_kv_cache(model, 2, 1000) * VALUE_BYTES, 2 * 16 * 16 * 4 * LAYERS);
}

Test(sublayers, linear_attention_costs_a_token_the_same_at_any_length)
{
#define LINEAR JOB, "workload.model.linear_heads=8", "workload.efficiency={host: 0, launch: 0, wave_outputs: 0}"
    double short_s = test_number(
        SIMULATE(LINEAR, "workload.seq_len=4096", "workload.micro_batch=4", "workload.global_batch=8"), "step_time_s");
    ASSERT_NEAR(test_number(SIMULATE(LINEAR, "workload.seq_len=16384", "workload.global_batch=2"), "step_time_s"),
                short_s, 1e-9);
}

Test(sublayers, an_mtp_layer_adds_a_layer_and_a_head_to_the_last_stage)
{
    const char *times = "workload.times={layer_forward: 1 ms, layer_backward: 2 ms, head: 6 ms}";
    const struct value *plain = SIMULATE(JOB, times, "workload.parallel.pp=2");
    const struct value *mtp = SIMULATE(JOB, times, "workload.parallel.pp=2", "workload.model.mtp_layers=1");
    ASSERT_NEAR(test_number(mtp, "step_time_s") - test_number(plain, "step_time_s"), SEQUENCES * 9e-3, 1e-6);
    cr_assert_eq(test_number(mtp, "model.parameters"), MODEL_PARAMETERS);
    cr_assert_eq(test_number(mtp, "checkpoint_bytes") - test_number(plain, "checkpoint_bytes"),
                 14 * (LAYER_PARAMETERS + 2.0 * HIDDEN * HIDDEN + 3 * HIDDEN));
}

Test(sublayers, keys_that_do_not_go_together_are_refused)
{
    ASSERT_CONTAINS(REFUSAL(JOB, "workload.model.linear_key_dim=8"), "needs linear_heads");
    ASSERT_CONTAINS(REFUSAL(JOB, "workload.model.linear_heads=8", "workload.model.sliding_window=8"), "only one of");
    ASSERT_CONTAINS(REFUSAL(JOB, "workload.model.linear_heads=3", "workload.parallel.tp=2"), "3 value heads");
    ASSERT_CONTAINS(REFUSAL(JOB, "workload.model.kv_rank=8", "workload.model.sliding_window=8"), "MLA");
}
