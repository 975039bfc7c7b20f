#include "tests/models/workload/training/scenarios.h"

#define JOB FAST_SYSTEM(1) SMALL_TRAINING

static const char llama[] =
    "{\"architectures\": [\"LlamaForCausalLM\"], \"model_type\": \"llama\", \"hidden_act\": \"silu\",\n"
    " \"hidden_size\": 4096, \"intermediate_size\": 14336, \"num_attention_heads\": 32, \"num_hidden_layers\": 32,\n"
    " \"num_key_value_heads\": 8, \"rope_scaling\": null, \"rms_norm_eps\": 1e-05, \"top_k\": 50,\n"
    " \"tie_word_embeddings\": false, \"vocab_size\": 128256}";

static const struct transformer *from_config(const char *json)
{
    test_write("config.json", json);
    return &training_of(LOAD(JOB, "workload.model=config.json"))->model;
}

Test(training_model, reads_a_llama_configuration_and_lets_keys_override_it)
{
    cr_assert_eq(transformer_parameters(from_config(llama)), 8030261248.0);
    const struct transformer *shorter =
        &training_of(LOAD(JOB, "workload.model=config.json", "workload.model.layers=4"))->model;
    cr_assert_eq(LOAD(JOB, "workload.model=config.json")->warnings.count, 0);
    cr_assert_eq(shorter->layers, 4);
    cr_assert_eq(shorter->ffn_hidden, 14336);
}

Test(training_model, reads_latent_attention_and_shared_experts)
{
    const struct transformer *model = from_config(
        "{\"model_type\": \"deepseek_v3\", \"hidden_act\": \"silu\", \"hidden_size\": 7168, \"intermediate_size\": "
        "18432,"
        " \"num_hidden_layers\": 61, \"num_attention_heads\": 128, \"num_key_value_heads\": 128, \"vocab_size\": "
        "129280,"
        " \"first_k_dense_replace\": 3, \"moe_intermediate_size\": 2048, \"moe_layer_freq\": 1, \"n_routed_experts\": "
        "256,"
        " \"n_shared_experts\": 1, \"num_experts_per_tok\": 8, \"kv_lora_rank\": 512, \"q_lora_rank\": 1536,"
        " \"qk_nope_head_dim\": 128, \"qk_rope_head_dim\": 64, \"v_head_dim\": 128, \"n_group\": 8, \"topk_group\": "
        "4}");
    ASSERT_NEAR(transformer_parameters(model), 671e9, 1e-4);
    cr_assert_eq(model->expert_groups, 8);
    cr_assert_eq(model->top_groups, 4);
}

Test(training_model, lifts_a_node_limit_that_too_few_experts_cannot_meet)
{
    cr_assert_eq(training_of(LOAD(JOB, "workload.model=deepseek-v3"))->model.top_groups, 4);
    cr_assert_eq(training_of(LOAD(JOB, "workload.model={preset: deepseek-v3, experts: 8}"))->model.expert_groups, 1);
    ASSERT_CONTAINS(REFUSAL(JOB, "workload.model={preset: deepseek-v3, top_groups: 9}"), "more than the 8");
}

/* GPT-2 has 124,439,808 parameters, of which 786,432 are positions and about 100,000 are biases. */
Test(training_model, reads_the_older_names_of_gpt2)
{
    const struct transformer *model =
        from_config("{\"model_type\": \"gpt2\", \"activation_function\": \"gelu_new\", \"n_embd\": 768, \"n_head\": 12,"
                    " \"n_layer\": 12, \"n_inner\": null, \"vocab_size\": 50257}");
    ASSERT_NEAR(transformer_parameters(model), 124439808.0 - 786432, 1e-3);
}

Test(training_model, names_what_is_wrong_with_a_model)
{
    ASSERT_CONTAINS(REFUSAL(JOB, "workload.model=llama3-70"), "llama3-70b");
    ASSERT_CONTAINS(REFUSAL(JOB, "workload.model={layers: 2, hidden: 8, heads: 2}"), "missing key 'vocab'");
    ASSERT_CONTAINS(REFUSAL(JOB, "workload.model.heads=7"), "give head_dim");
    ASSERT_CONTAINS(REFUSAL(JOB, "workload.model.kv_heads=3"), "workload.model.kv_heads");
    ASSERT_CONTAINS(REFUSAL(JOB, "workload.model.experts=4"), "top_k from 1 to 4");
    test_write("config.json", "{\"model_type\": \"llama\", \"num_hidden_layers\": 2}");
    ASSERT_CONTAINS(REFUSAL(JOB, "workload.model=config.json"), "no 'hidden_size'");
}

#define SMALL_CONFIG "{\"num_hidden_layers\": 4, \"hidden_size\": 64, \"num_attention_heads\": 4, \"vocab_size\": 99, "

Test(training_model, reads_a_flag_for_each_layer_that_has_experts)
{
    const struct transformer *model =
        from_config(SMALL_CONFIG
                    "\"num_experts\": 8, \"top_k_experts\": 2, \"intermediate_size\": 32, \"first_k_dense_replace\": 1,"
                    " \"dense_intermediate_size\": 128, \"moe_layer_freq\": [0, 1, 0, 1]}");
    cr_assert_eq(model->dense_layers, 2);
    cr_assert_eq(model->ffn_hidden, 128);
    cr_assert_eq(model->expert_ffn_hidden, 32);
    cr_assert_eq(model->top_k, 2);
}

Test(training_model, refuses_a_design_that_is_no_stack_of_like_layers)
{
    test_write("config.json", SMALL_CONFIG "\"hybrid_override_pattern\": \"M-M*\"}");
    ASSERT_CONTAINS(REFUSAL(JOB, "workload.model=config.json"), "state-space layers");
    test_write("config.json", SMALL_CONFIG "\"block_configs\": [{}]}");
    ASSERT_CONTAINS(REFUSAL(JOB, "workload.model=config.json"), "differing shapes");
    test_write("config.json", SMALL_CONFIG "\"ffn_config\": {\"moe_num_experts\": 16}}");
    ASSERT_CONTAINS(REFUSAL(JOB, "workload.model=config.json"), "ffn_config.moe_num_experts");
}
