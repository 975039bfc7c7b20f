#include "scenarios/read/model/hugging_face.h"

#include "scenarios/read/model/model.h"

#include <string.h>

/* A size, under the names that the model families give it. */
struct size_key {
    const char *names[7];
    size_t offset;
    int32_t min, max;
    bool required;
};

#define AT(member) offsetof(struct transformer, member)

static const struct size_key size_keys[] = {
    {{"num_hidden_layers", "n_layer", "n_layers", "num_layers"}, AT(layers), 1, MODEL_LAYERS_MAX, true},
    {{"hidden_size", "n_embd", "d_model", "n_embed"}, AT(hidden), 1, MODEL_WIDTH_MAX, true},
    {{"num_attention_heads", "n_head", "n_heads"}, AT(heads), 1, MODEL_WIDTH_MAX, true},
    {{"vocab_size", "padded_vocab_size"}, AT(vocab), 1, 1 << 26, true},
    {{"intermediate_size_mlp", "dense_intermediate_size", "intermediate_size", "n_inner", "ffn_dim", "ffn_hidden_size"},
     AT(ffn_hidden),
     1,
     MODEL_WIDTH_MAX,
     false},
    {{"num_key_value_heads", "num_kv_heads"}, AT(kv_heads), 1, MODEL_WIDTH_MAX, false},
    {{"head_dim"}, AT(head_dim), 1, MODEL_WIDTH_MAX, false},
    {{"num_local_experts", "num_experts", "n_routed_experts"}, AT(experts), 0, MODEL_EXPERTS_MAX, false},
};

static const struct size_key expert_keys[] = {
    {{"num_experts_per_tok", "experts_per_token", "num_experts_per_token", "top_k_experts"},
     AT(top_k),
     1,
     MODEL_EXPERTS_MAX,
     true},
    {{"moe_intermediate_size", "intermediate_size"}, AT(expert_ffn_hidden), 1, MODEL_WIDTH_MAX, true},
    {{"shared_expert_intermediate_size", "shared_intermediate_size"}, AT(shared_ffn_hidden), 0, MODEL_WIDTH_MAX, false},
    {{"first_k_dense_replace"}, AT(dense_layers), 0, MODEL_LAYERS_MAX, false},
    {{"n_group"}, AT(expert_groups), 0, MODEL_EXPERTS_MAX, false},
    {{"topk_group"}, AT(top_groups), 0, MODEL_EXPERTS_MAX, false},
};

static const struct size_key latent_keys[] = {
    {{"kv_lora_rank"}, AT(kv_rank), 1, MODEL_WIDTH_MAX, true},
    {{"q_lora_rank"}, AT(q_rank), 0, MODEL_WIDTH_MAX, false},
    {{"qk_nope_head_dim"}, AT(head_dim), 1, MODEL_WIDTH_MAX, true},
    {{"qk_rope_head_dim"}, AT(rope_dim), 0, MODEL_WIDTH_MAX, true},
    {{"v_head_dim"}, AT(value_dim), 1, MODEL_WIDTH_MAX, true},
};

/* The first of the keys that has a value. */
static const struct value *find(const struct value *map, const char *const *names)
{
    for (; *names; names++) {
        const struct value *value = value_get(map, *names);
        if (value && value->kind != VALUE_NULL)
            return value;
    }
    return NULL;
}

#define FIND(map, ...) find(map, (const char *const[]){__VA_ARGS__, NULL})

const char *hugging_face_file(const struct value *map)
{
    const struct value *mark = FIND(map, "model_type", "architectures", "num_hidden_layers", "n_layer", "text_config");
    return mark ? mark->file : NULL;
}

static bool read_sizes(struct reader *reader, const struct value *map, const struct size_key *keys, size_t count,
                       struct transformer *model)
{
    for (const struct size_key *key = keys; key < keys + count; key++) {
        const struct value *value = find(map, key->names);
        if (!value && key->required)
            return FAIL_AT(reader, map, "the Hugging Face configuration has no '%s'", key->names[0]);
        if (!read_int32(reader, value, key->min, key->max, (int32_t *)((char *)model + key->offset)))
            return false;
    }
    return true;
}

static bool family_is(const struct value *map, const char *const *prefixes)
{
    const char *family = value_get_text(map, "model_type", "");
    for (; *prefixes; prefixes++)
        if (strncmp(family, *prefixes, strlen(*prefixes)) == 0)
            return true;
    return false;
}

#define FAMILY_IS(map, ...) family_is(map, (const char *const[]){__VA_ARGS__, NULL})

/* No key says whether the MLP is gated. It is in Gemma, and wherever the activation is not a plain GELU or ReLU. */
static bool is_gated(const struct value *map)
{
    static const char *const plain[] = {"gelu",  "gelu_new",     "gelu_fast", "gelu_pytorch_tanh", "quick_gelu", "relu",
                                        "relu2", "squared_relu", NULL};
    const struct value *activation = FIND(map, "hidden_act", "hidden_activation", "activation_function");
    if (FAMILY_IS(map, "gemma"))
        return true;
    if (!activation || activation->kind != VALUE_TEXT)
        return !FAMILY_IS(map, "gpt2", "gpt_neo", "gptj", "gpt_bigcode", "opt", "bloom", "falcon", "mpt");
    return name_find(activation->text, plain) < 0;
}

/* Which layers have experts is told by a period, by a flag for each layer, or by a list of those without. */
static bool read_dense_layers(struct reader *reader, const struct value *map, struct transformer *model)
{
    const struct value *spacing = FIND(map, "decoder_sparse_step", "moe_layer_freq", "interleave_moe_layer_step");
    const struct value *dense_list = value_get(map, "mlp_only_layers");
    int32_t every = 1, scattered = dense_list ? dense_list->children.count : 0;
    if (spacing && spacing->kind == VALUE_LIST) {
        model->dense_layers = 0;
        for (int32_t layer = 0; layer < spacing->children.count; layer++) {
            int32_t has_experts = 0;
            if (!read_int32(reader, spacing->children.items[layer], 0, 1, &has_experts))
                return false;
            *(layer == model->dense_layers ? &model->dense_layers : &scattered) += !has_experts;
        }
    } else if (!read_int32(reader, spacing, 1, MODEL_LAYERS_MAX, &every)) {
        return false;
    }
    scattered += model->layers - model->layers / every;
    if (scattered > 0)
        reader_warn(reader, dense_list && dense_list->children.count > 0 ? dense_list : spacing,
                    "the %d layers without experts are modelled as the first ones", scattered);
    model->dense_layers = MIN(model->dense_layers + scattered, model->layers);
    return true;
}

static bool read_experts(struct reader *reader, const struct value *map, struct transformer *model)
{
    int32_t shared = FAMILY_IS(map, "llama4");
    if (!read_sizes(reader, map, expert_keys, COUNT_OF(expert_keys), model) ||
        !read_int32(reader, FIND(map, "n_shared_experts", "num_shared_experts"), 0, 256, &shared))
        return false;
    if (model->shared_ffn_hidden == 0)
        model->shared_ffn_hidden = shared * model->expert_ffn_hidden;
    /* Gemma keeps its plain MLP beside the experts. */
    if (model->shared_ffn_hidden == 0 && FAMILY_IS(map, "gemma"))
        model->shared_ffn_hidden = model->ffn_hidden;
    return read_dense_layers(reader, map, model);
}

/* Read as a stack of like layers, these would come out several times too large or too small. */
static bool refuse_other_designs(struct reader *reader, const struct value *map)
{
    static const struct {
        const char *keys[5], *design;
    } designs[] = {
        {{"hybrid_override_pattern", "layers_block_type", "attn_layer_period", "mamba_d_state"}, "state-space layers"},
        {{"block_configs"}, "layers of differing shapes"},
        {{"moe_latent_size", "routed_expert_hidden_size"}, "experts that work in a narrower width"},
        {{"moe_num_experts"}, "experts in a form of its own"},
        {{"num_decoder_layers", "decoder_layers"}, "an encoder and a decoder"},
    };
    const struct value *mlp = FIND(map, "ffn_config");
    for (size_t index = 0; index < COUNT_OF(designs); index++) {
        const struct value *mark = find(map, designs[index].keys);
        mark = mark || !mlp ? mark : find(mlp, designs[index].keys);
        if (mark)
            return FAIL_AT(reader, mark,
                           "this model has %s, which podsim does not read; give the nearest shape as `model: {layers, "
                           "hidden, ...}`",
                           designs[index].design);
    }
    return true;
}

static void warn_of_other_attention(struct reader *reader, const struct value *map)
{
    const struct value *types = value_get(map, "layer_types"), *window = FIND(map, "sliding_window");
    const struct value *used = value_get(map, "use_sliding_window"), *other = NULL;
    if (window && (!used || used->number != 0))
        other = window;
    for (int32_t index = 0; types && index < types->children.count; index++)
        if (types->children.items[index]->text && strcmp(types->children.items[index]->text, "full_attention") != 0)
            other = types;
    if (other)
        reader_warn(reader, other, "every layer is modelled with full causal attention, which may cost more");
}

bool read_hugging_face(struct reader *reader, const struct value *map, struct transformer *model)
{
    const struct value *text = FIND(map, "text_config"), *tied = FIND(map, "tie_word_embeddings");
    if (text && !FIND(map, "num_hidden_layers")) {
        reader_warn(reader, text, "only the language model is simulated");
        map = text;
        tied = FIND(map, "tie_word_embeddings") ? FIND(map, "tie_word_embeddings") : tied;
    }
    model->gated_mlp = is_gated(map);
    model->tied_embeddings =
        FAMILY_IS(map, "gpt2", "gpt_bigcode", "gemma", "opt", "bloom", "falcon", "mpt", "starcoder2");
    bool one_kv_head = false;
    if (!refuse_other_designs(reader, map) || !read_sizes(reader, map, size_keys, COUNT_OF(size_keys), model) ||
        !read_bool(reader, tied, &model->tied_embeddings) || !read_bool(reader, FIND(map, "multi_query"), &one_kv_head))
        return false;
    if (one_kv_head && model->kv_heads == 0)
        model->kv_heads = 1;
    if (FIND(map, "kv_lora_rank")) {
        if (!read_sizes(reader, map, latent_keys, COUNT_OF(latent_keys), model))
            return false;
        model->head_dim += model->rope_dim;
    }
    warn_of_other_attention(reader, map);
    return model->experts == 0 || read_experts(reader, map, model);
}
