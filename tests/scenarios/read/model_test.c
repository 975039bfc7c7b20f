#include "scenarios/read/model/model.h"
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

/* GPT-2 has 124,439,808 parameters, of which about 100,000 are biases. */
Test(training_model, reads_the_older_names_of_gpt2)
{
    const struct transformer *model =
        from_config("{\"model_type\": \"gpt2\", \"activation_function\": \"gelu_new\", \"n_embd\": 768, \"n_head\": 12,"
                    " \"n_layer\": 12, \"n_inner\": null, \"vocab_size\": 50257}");
    ASSERT_NEAR(transformer_parameters(model), 124439808.0, 1e-3);
    cr_assert(model->dropout);
}

Test(training_model, names_what_is_wrong_with_a_model)
{
    ASSERT_CONTAINS(REFUSAL(JOB, "workload.model=llama3-70"), "llama3-70b");
    ASSERT_CONTAINS(REFUSAL(JOB, "workload.model={layers: 2, hidden: 8, heads: 2}"), "missing key 'vocab'");
    ASSERT_CONTAINS(REFUSAL(JOB, "workload.model.heads=7"), "give head_dim");
    ASSERT_CONTAINS(REFUSAL(JOB, "workload.model.kv_heads=3"), "workload.model.kv_heads");
    ASSERT_CONTAINS(REFUSAL(JOB, "workload.model.experts=4"), "top_k from 1 to 4");
    test_write("config.json", "{\"model_type\": \"baichuan\", \"num_hidden_layers\": 2}");
    ASSERT_CONTAINS(REFUSAL(JOB, "workload.model=config.json"), "no 'hidden_size'");
}

Test(training_model, assumes_no_dropout_from_a_shape)
{
    cr_assert_not(training_of(LOAD(JOB))->model.dropout);
    cr_assert_not(training_of(LOAD(JOB, "workload.model=gpt3-175b"))->model.dropout);
    cr_assert_not(from_config("{model_type: gpt_neox}")->dropout);
    cr_assert_not(from_config("{model_type: gpt2, attn_pdrop: 0}")->dropout);
    cr_assert(from_config("{model_type: llama, attention_dropout: 0.1}")->dropout);
}

/* The counts are of the models that transformers 5.17.0 builds, or else the published ones. */
Test(training_model, follows_each_familys_conventions_and_defaults)
{
    static const struct {
        const char *config;
        double parameters;
    } cases[] = {
        {"afmoe", 19232600000},
        {"apertus", 6979596352},
        {"axk2", 20314494976},
        {"bitnet", 2741155840},
        {"cohere", 34980831232},
        {"deepseek_v32", 671877929216},
        {"ernie4_5_moe", 21825437888},
        {"falcon", 6921720704},
        {"gemma3", 2628658432},
        {"gemma4_unified_text", 3010758400},
        {"glm4_moe", 103481200640},
        {"hy_v4", 58278193133},
        {"kimi_linear", 49133074464},
        {"lfm2", 2705497600},
        {"llama4", 107769861120},
        {"mimo_v2_flash", 308778768832},
        {"minicpm3", 4073875968},
        {"minimax", 47373946880},
        {"olmo_hybrid", 7430870688},
        {"opt", 125239296},
        {"qwen3_5_text", 8953803264},
        {"qwen3_next", 79674391296},
        {"starcoder2", 3030371328},
        {"falcon, num_kv_heads: 71", 6921720704},
        {"qwen, hidden_size: 4096, intermediate_size: 22016, num_hidden_layers: 32, num_attention_heads: 32, "
         "vocab_size: 151936",
         7720000000},
        {"chatglm, hidden_size: 4096, ffn_hidden_size: 13696, num_layers: 28, num_attention_heads: 32, "
         "multi_query_attention: true, multi_query_group_num: 2, padded_vocab_size: 65024",
         6243584000},
        {"deepseek_v2, num_hidden_layers: 27, hidden_size: 2048, num_attention_heads: 16, intermediate_size: 10944, "
         "moe_intermediate_size: 1408, num_experts_per_tok: 6, first_k_dense_replace: 1, q_lora_rank: null",
         15700000000},
        {"dbrx, d_model: 6144, n_heads: 48, n_layers: 40, vocab_size: 100352, attn_config: {kv_n_heads: 8}, "
         "ffn_config: {ffn_hidden_size: 10752, moe_num_experts: 16, moe_top_k: 4}",
         132000000000},
        {"lfm2, num_hidden_layers: 16, hidden_size: 2048, full_attn_idxs: [2, 5, 8, 10, 12, 14]", 1170340608},
        {"llava, text_config: {model_type: llama, vocab_size: 32000}", 6738415616},
    };
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        double parameters = transformer_parameters(from_config(FORMAT("{model_type: %s}", cases[index].config)));
        cr_assert_float_eq(parameters / cases[index].parameters, 1, 0.005, "%s: %.0f", cases[index].config, parameters);
    }
}

Test(training_model, keeps_dense_layers_where_the_configuration_has_them)
{
    const struct transformer *model = from_config("{model_type: llama4_text, interleave_moe_layer_step: 2}");
    for (int32_t layer = 0; layer < 48; layer++)
        cr_assert_eq(experts_are_in(model, layer), layer % 2 == 1);
    model = from_config("{model_type: deepseek_v3, num_hidden_layers: 4, moe_layer_freq: [0, 1, 0, 1]}");
    cr_assert(experts_are_in(model, 1));
    cr_assert_not(experts_are_in(model, 2));
    model = &training_of(LOAD(JOB, WITH_EXPERTS, "workload.model.expert_pattern=[0, 0, 1]"))->model;
    cr_assert_eq(model->chain.items[1 + 2]->copies, LAYERS / 3);
}

/* A letter for each layer: f for full attention, and o for the other kind. */
static const char *attention_of(const char *config)
{
    const struct transformer *model = from_config(FORMAT("{num_hidden_layers: 8, model_type: %s}", config));
    char letters[9] = "";
    for (int32_t layer = 0; layer < 8; layer++)
        letters[layer] = attention_is_full(model, layer) ? 'f' : 'o';
    return FORMAT("%s", letters);
}

/* The `layer_types` that transformers 5.17.0 gives them. */
Test(training_model, keeps_full_attention_where_the_family_has_it)
{
    static const char *const cases[][2] = {
        {"llama", "ffffffff"},
        {"mistral", "oooooooo"},
        {"mistral, sliding_window: null", "ffffffff"},
        {"gemma2", "ofofofof"},
        {"gemma3_text", "ooooofoo"},
        {"cwm", "fooofooo"},
        {"llama4_text", "ooofooof"},
        {"exaone4, sliding_window_pattern: LLLG", "ooofooof"},
        {"qwen2, sliding_window: 512, use_sliding_window: false, max_window_layers: 2", "ffffffff"},
        {"qwen2, sliding_window: 512, use_sliding_window: true, max_window_layers: 2", "ffoooooo"},
        {"qwen3_5_moe_text", "ooofooof"},
        {"minimax", "fofofofo"},
    };
    for (size_t index = 0; index < COUNT_OF(cases); index++)
        cr_assert_str_eq(attention_of(cases[index][0]), cases[index][1], "%s", cases[index][0]);
}

Test(training_model, reads_qwen3_5_as_its_preset_gives_it)
{
    const struct transformer *model = from_config("{model_type: qwen3_5_moe, text_config: {mtp_num_hidden_layers: 1}}");
    cr_assert_eq(model->mtp_layers, 1);
    const struct transformer *preset = &training_of(LOAD(JOB, "workload.model=qwen3.5-35b-a3b"))->model;
    cr_assert_eq(transformer_parameters(model), transformer_parameters(preset));
    cr_assert_eq(transformer_kv_cache(model, 2, 1000), transformer_kv_cache(preset, 2, 1000));
    ASSERT_NEAR(transformer_parameters(model), 35e9, 0.015);
}

Test(training_model, refuses_what_it_cannot_read_and_says_how_to_give_the_shape)
{
    static const char *const cases[][2] = {
        {"{model_type: llama9, hidden_size: 64}", "conventions of the family 'llama9'"},
        {"{model_type: llava, text_config: {model_type: other}}", "text_config.model_type"},
        {"{num_hidden_layers: 4}", "no model_type"},
        {"{model_type: nemotron_h}", "state-space layers"},
        {"{model_type: jetmoe}", "experts in its attention"},
        {"{model_type: gemma4_text}", "embeddings for each layer"},
        {"{model_type: opt, hidden_size: 1024, word_embed_proj_dim: 512}", "embedding of another width"},
        {"{model_type: llama, intermediate_size: [64, 128]}", "differing shapes"},
    };
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        test_write("config.json", cases[index][0]);
        const char *message = REFUSAL(JOB, "workload.model=config.json");
        ASSERT_CONTAINS(message, cases[index][1]);
        ASSERT_CONTAINS(message, "give its shape as `model: {layers,");
    }
}

Test(training_model, opens_a_stored_run_of_a_family_that_it_would_refuse)
{
    static const char config[] =
        "{model_type: other, num_hidden_layers: 2, hidden_size: 64, num_attention_heads: 4, vocab_size: 99}";
    const struct file *file = &(struct file){"config.json", "config.json", config, sizeof config - 1};
    struct error error = {0};
    struct reader reader = {.arena = test_arena(), .error = &error, .stored = &(file_vec){&file, 1, 1}};
    struct transformer model;
    cr_assert(read_model(&reader, &(struct value){.kind = VALUE_TEXT, .text = "config.json"}, true, &model), "%s",
              error.message);
    cr_assert_eq(model.hidden, 64);
    ASSERT_CONTAINS(reader.warnings.items[0], "guessed");
}
