#include "scenarios/read/model/hugging_face.h"

#include "scenarios/read/formats/yaml.h"
#include "scenarios/read/model/family.h"
#include "scenarios/read/model/model.h"

#include <math.h>
#include <string.h>

/* The names under which the families give the model's sizes. */
static const struct {
    const char *key, *names[8];
} sizes[] = {
    {"layers", {"num_hidden_layers", "n_layer", "n_layers", "num_layers"}},
    {"hidden", {"hidden_size", "n_embd", "d_model", "n_embed"}},
    {"heads", {"num_attention_heads", "n_head", "n_heads", "num_heads", "attention_heads"}},
    {"vocab", {"vocab_size", "padded_vocab_size"}},
    {"ffn_hidden",
     {"block_ff_dim", "dense_intermediate_size", "intermediate_size", "n_inner", "ffn_dim", "ffn_hidden_size", "dff"}},
    {"kv_heads", {"num_key_value_heads", "num_kv_heads"}},
    {"head_dim", {"head_dim"}},
    {"value_dim", {"v_head_dim"}},
    {"tied_embeddings", {"tie_embedding", "tie_word_embeddings"}},
    {"kv_rank", {"kv_lora_rank"}},
    {"q_rank", {"q_lora_rank"}},
    {"rope_dim", {"qk_rope_head_dim"}},
    {"experts", {"num_local_experts", "num_experts", "n_routed_experts", "moe_num_experts"}},
    {"top_k",
     {"num_experts_per_tok", "experts_per_token", "num_experts_per_token", "top_k_experts", "moe_k", "moe_topk"}},
    {"expert_ffn_hidden", {"moe_intermediate_size"}},
    {"shared_ffn_hidden", {"shared_expert_intermediate_size", "shared_intermediate_size"}},
    {"expert_groups", {"n_group", "num_expert_group"}},
    {"top_groups", {"topk_group"}},
    {"mtp_layers", {"num_nextn_predict_layers", "mtp_num_hidden_layers", "num_mtp_layers"}},
};

const struct file *hugging_face_file(const struct reader *reader, const struct value *map)
{
    for (const char *const *mark = NAMES("model_type", "architectures", "num_hidden_layers", "n_layer", "text_config");
         *mark; mark++)
        if (reader_file_holding(reader, value_get(map, *mark)))
            return reader_file_holding(reader, value_get(map, *mark));
    return NULL;
}

/* A list that has one value for every layer stands for that value. */
static const struct value *same_in_all_layers(const struct value *value)
{
    if (!value || value->kind != VALUE_LIST || value->children.count == 0)
        return value;
    VEC_EACH(item, &value->children)
        if ((*item)->number != value->children.items[0]->number)
            return value;
    return value->children.items[0];
}

static void read_sizes(struct config *config, struct transformer *model)
{
    for (size_t index = 0; index < COUNT_OF(sizes) && !config->failed; index++) {
        const struct key *key = model_key(sizes[index].key);
        const struct value *value = same_in_all_layers(config_value(config, key->name, sizes[index].names));
        void *field = (char *)model + key->offset;
        if (value && value->kind == VALUE_LIST)
            config_refuse(config, value, "layers of differing shapes");
        else if (key->type == KEY_BOOL)
            config->failed = !read_bool(config->reader, value, field);
        else
            *(int32_t *)field = config_integer(config, value, (int32_t)key->min, (int32_t)key->max);
        if (!value && model_needs(key->name))
            config->failed = !FAIL_AT(config->reader, config->keys, "the Hugging Face configuration has no '%s'",
                                      sizes[index].names[0]);
    }
}

static void read_attention(struct config *config, struct transformer *model)
{
    const struct value *grouped = value_get(config->keys, "multi_query_attention");
    if (config_flag(config, "multi_query", NULL) && !config_flag(config, "new_decoder_architecture", NULL))
        model->kv_heads = 1;
    if (grouped && grouped->number == 0)
        model->kv_heads = 0;
    if (model->kv_rank > 0) {
        model->kv_heads = 0;
        model->head_dim = config_size(config, "qk_nope_head_dim", NULL) + model->rope_dim;
        model->value_dim = model->value_dim ? model->value_dim : model->hidden / model->heads;
    } else if (model->head_dim == 0 && model->hidden % model->heads != 0) {
        model->head_dim = model->hidden / model->heads;
    }
    model->dropout = config_number(config, "attention_dropout",
                                   NAMES("attention_dropout", "attn_pdrop", "attention_probs_dropout_prob")) > 0;
    read_other_attention(config, model);
}

static void read_mlp(struct config *config, struct transformer *model)
{
    const struct value *gated = value_get(config->family, "gated_mlp");
    const char *rule = value_get_text(config->family, "mlp", "");
    double ratio = config_number(config, "ffn_ratio", NULL);
    double width = ratio > 0 ? ratio * model->hidden : model->ffn_hidden;
    if (strcmp(rule, "halved") == 0)
        width /= 2;
    if (strcmp(rule, "lfm2") == 0 && config_flag(config, "block_auto_adjust_ff_dim", NULL)) {
        double factor = config_number(config, "block_ffn_dim_multiplier", NULL);
        double unit = MAX(config_size(config, "block_multiple_of", NULL), 1);
        width = floor(2 * width / 3);
        width = factor > 0 ? unit * ceil(floor(factor * width) / unit) : width;
    }
    model->ffn_hidden = (int32_t)MIN(width, MODEL_WIDTH_MAX);
    model->expert_bias = value_get(config->family, "expert_bias") != NULL;
    model->gated_mlp = !gated || gated->number != 0;
}

/* The families tell it by a type or a flag for each layer, by a list of those with or without, or by a period. */
static bool has_experts(struct config *config, int32_t layer)
{
    const struct value *type = config_of_layer(config, "mlp_layer_types", layer);
    const struct value *flag = config_of_layer(config, "moe_layer_freq", layer);
    const struct value *with = config_value(config, "moe_layers", NULL);
    if (type)
        return !type->text || strcmp(type->text, "dense") != 0;
    if (flag)
        return config_integer(config, flag, 0, 1) == 1;
    if (with)
        return list_has_number(with, layer);
    int32_t first =
        config_size(config, "dense_layers",
                    NAMES("first_k_dense_replace", "num_dense_layers", "moe_layer_start_index", "dense_mlp_idx"));
    double last = value_get_number(config->keys, "moe_layer_end_index", -1);
    int32_t ends_period =
        config_size(config, "period", NAMES("decoder_sparse_step", "interleave_moe_layer_step", "moe_layer_interval"));
    int32_t starts_period = config_size(config, "moe_layer_freq", NULL);
    return layer >= first && (last < 0 || layer <= last) && (layer + 1) % MAX(ends_period, 1) == 0 &&
           layer % MAX(starts_period, 1) == 0 && !list_has_number(value_get(config->keys, "mlp_only_layers"), layer);
}

static void read_experts(struct config *config, struct transformer *model)
{
    int32_t shared = config_integer(
        config,
        config_value(config, "shared_experts",
                     NAMES("n_shared_experts", "num_shared_experts", "moe_num_shared_experts", "num_shared_expert")),
        0, 256);
    if (config_flag(config, "shared_mlp", NULL))
        model->shared_ffn_hidden = model->ffn_hidden;
    if (model->shared_ffn_hidden == 0)
        model->shared_ffn_hidden = shared * (model->expert_ffn_hidden ? model->expert_ffn_hidden : model->ffn_hidden);
    if (strcmp(value_get_text(config->keys, "topk_method", ""), "greedy") == 0)
        model->expert_groups = model->top_groups = 0;

    int32_vec pattern = {0};
    for (int32_t layer = 0; layer < model->layers; layer++) {
        VEC_PUSH(config->reader->arena, &pattern, has_experts(config, layer));
        if (!pattern.items[layer] && layer == model->dense_layers)
            model->dense_layers++;
        else if (!pattern.items[layer])
            model->expert_pattern.count = model->layers;
    }
    model->expert_pattern.items = pattern.items;
}

/* What only some models of a family have. */
static void refuse_other_designs(struct config *config, const struct transformer *model)
{
    static const char *const designs[][2] = {
        {"hidden_size_per_layer_input", "embeddings for each layer"},
        {"num_kv_shared_layers", "layers that share their keys and values"},
        {"moe_latent_size", "experts that work in a narrower width"},
        {"routed_expert_hidden_size", "experts that work in a narrower width"},
    };
    for (size_t index = 0; index < COUNT_OF(designs); index++)
        if (config_size(config, designs[index][0], NULL) > 0)
            config_refuse(config, value_at(config->keys, designs[index][0]), designs[index][1]);
    for (const char *const *key = NAMES("word_embed_proj_dim", "embedding_size"); *key; key++)
        if (value_get_number(config->keys, *key, model->hidden) != model->hidden)
            config_refuse(config, value_get(config->keys, *key), "an embedding of another width than its layers");
}

bool read_hugging_face(struct reader *reader, const struct value *at, const struct file *file,
                       struct transformer *model)
{
    /* Parsed anew, since a null differs from an absent key here: it sets the family's default aside. */
    struct value *root = value_from_yaml(reader->arena, file, reader->error);
    bool stored = reader_file_is_stored(reader, file);
    struct config config;
    if (!root)
        return false;
    value_stand_in(root, at);
    if (!config_open(reader, root, stored, &config))
        return false;
    read_sizes(&config, model);
    if (!stored)
        refuse_other_designs(&config, model);
    if (config.failed)
        return false;

    const struct value *outer_tie = value_get(root, "tie_word_embeddings");
    if (config.keys != root && !value_get(config.keys, "tie_word_embeddings") && outer_tie &&
        outer_tie->kind == VALUE_BOOL)
        model->tied_embeddings = outer_tie->number != 0;
    if (value_get(config.family, "positions"))
        model->positions = config_size(&config, "positions", NAMES("max_position_embeddings", "n_positions"));
    read_mlp(&config, model);
    read_attention(&config, model);
    if (model->experts > 0)
        read_experts(&config, model);
    else
        model->top_k = model->expert_ffn_hidden = model->shared_ffn_hidden = 0;
    return !config.failed;
}
