/* Attention that is not plain GQA or MLA: windows, the other layers of hybrids, gates and indexers. A width here is a
 * count of weights, over `hidden`. */
#include "scenarios/read/model/family.h"
#include "scenarios/read/model/model.h"

#include <math.h>
#include <string.h>

struct heads {
    int32_t count, kv_count, dim, value_dim;
};

static int32_t size_or(struct config *config, int32_t fallback, const char *const *names)
{
    int32_t size = config_size(config, names[0], names);
    return size > 0 ? size : fallback;
}

#define SIZE_OR(fallback, ...) size_or(config, fallback, NAMES(__VA_ARGS__))

static void read_gated_delta(struct config *config, struct transformer *model, struct heads heads)
{
    int32_t key_heads = SIZE_OR(heads.count, "linear_num_key_heads");
    int32_t key_dim = SIZE_OR(3 * model->hidden / 4 / key_heads, "linear_key_head_dim");
    model->linear = (struct linear_attention){SIZE_OR(heads.count, "linear_num_value_heads"), key_heads, key_dim,
                                              SIZE_OR(2 * key_dim, "linear_value_head_dim"), .gate_rank = 0};
}

static void read_kimi_delta(struct config *config, struct transformer *model, struct heads heads)
{
    model->linear.heads = SIZE_OR(heads.count, "linear_num_heads", "linear_attn_config.num_heads");
    model->linear.key_dim = model->linear.gate_rank =
        SIZE_OR(heads.dim, "linear_head_dim", "linear_attn_config.head_dim");
}

static void read_lightning(struct config *config, struct transformer *model, struct heads heads)
{
    (void)config;
    model->linear.heads = heads.count;
}

static void read_convolution(struct config *config, struct transformer *model, struct heads heads)
{
    (void)heads;
    model->conv_kernel = SIZE_OR(3, "conv_L_cache");
}

static void read_window(struct config *config, struct transformer *model, struct heads heads)
{
    (void)heads;
    const struct value *used = value_get(config->keys, "use_sliding_window");
    const struct value *window =
        config_value(config, "sliding_window",
                     NAMES("sliding_window", "sliding_window_size", "window_size", "attention_chunk_size"));
    if (model->kv_rank == 0 && (!used || used->number != 0))
        model->sliding_window = config_integer(config, window, 0, 1 << 30);
    model->chunked_attention = model->sliding_window > 0 && config_flag(config, "chunked_attention", NULL);
}

static double windowed_heads(struct config *config, const struct transformer *model, struct heads heads)
{
    int32_t dim = SIZE_OR(heads.dim, "swa_head_dim");
    return (double)(SIZE_OR(heads.count, "swa_num_attention_heads") +
                    SIZE_OR(2 * heads.kv_count, "swa_num_key_value_heads")) *
           (dim + SIZE_OR(model->value_dim ? model->value_dim : dim, "swa_v_head_dim"));
}

/* Gemma 4's full layers have wider heads, whose keys may serve as the values too. */
static double global_heads(struct config *config, const struct transformer *model, struct heads heads)
{
    (void)model;
    const struct value *layers = value_get(config->keys, "per_layer_config");
    struct config own = {config->reader, layers && layers->children.count > 0 ? layers->children.items[0] : NULL,
                         .failed = config->failed};
    bool shared = config_flag(config, "attention_k_eq_v", NULL);
    double dim = size_or(&own, SIZE_OR(heads.dim, "global_head_dim"), NAMES("head_dim"));
    double kv_count = size_or(&own, shared ? SIZE_OR(heads.kv_count, "num_global_key_value_heads") : heads.kv_count,
                              NAMES("num_key_value_heads"));
    config->failed = config->failed || own.failed;
    return (2.0 * heads.count + (shared ? 1 : 2) * kv_count) * dim;
}

/* The first is for a family that names none. */
static const struct rule {
    const char *name;
    /* Sets what the layers without full attention have. */
    void (*read)(struct config *config, struct transformer *model, struct heads heads);
    /* Of the layers whose heads differ from the model's, which are the full ones or the others. May be null. */
    double (*width)(struct config *config, const struct transformer *model, struct heads heads);
    bool of_full_layers;
} rules[] = {
    {"window", .read = read_window},
    {"gated-delta", .read = read_gated_delta},
    {"kimi-delta", .read = read_kimi_delta},
    {"lightning", .read = read_lightning},
    {"convolution", .read = read_convolution},
    {"windowed-heads", read_window, windowed_heads, false},
    {"global-heads", read_window, global_heads, true},
};

static bool is_full(struct config *config, int32_t layer, bool hybrid)
{
    const struct value *type = config_of_layer(config, "layer_types", layer);
    const struct value *softmax = config_of_layer(config, "attn_type_list", layer);
    const struct value *windowed = config_of_layer(config, "hybrid_layer_pattern", layer);
    const struct value *from_0 = config_value(config, "full_attn_idxs", NULL);
    const struct value *from_1 = config_value(config, "linear_attn_config.full_attn_layers", NULL);
    if (type)
        return type->text && name_find(type->text, NAMES("full_attention", "attention", "hybrid")) >= 0;
    if (softmax || windowed)
        return softmax ? softmax->number != 0 : windowed->number == 0;
    if (from_0 || from_1)
        return list_has_number(from_0, layer) || list_has_number(from_1, layer + 1);
    if (!hybrid && value_get(config->keys, "max_window_layers"))
        return layer < config_size(config, "max_window_layers", NULL);
    const struct value *period =
        config_value(config, "full_attention_interval",
                     NAMES("full_attention_interval", "sliding_window_pattern", "global_attn_every_n_layers"));
    if (period && period->kind == VALUE_TEXT && strspn(period->text, "LG") > 0) /* EXAONE's "LLLG" */
        return period->text[(size_t)layer % strlen(period->text)] == 'G';
    int32_t last = !config_flag(config, "full_attention_first", NULL);
    return period ? (layer + last) % MAX(config_integer(config, period, 0, MODEL_LAYERS_MAX), 1) == 0 : hybrid;
}

/* Of MLA's additions in every layer: the indexer of sparse attention, and a gate that is made with the queries. */
static double mla_extra(struct config *config, const struct transformer *model, struct heads heads)
{
    double index_heads = config_size(config, "index_n_heads", NULL), dim = config_size(config, "index_head_dim", NULL);
    double from_rank = index_heads * dim;
    double indexer = (model->q_rank * from_rank / model->hidden + dim + index_heads) / SIZE_OR(1, "index_topk_freq");
    double gate = heads.count * (heads.dim + 2.0 * heads.value_dim) * model->q_rank / model->hidden;
    return indexer + (config_flag(config, "query_gate", NULL) ? gate : 0);
}

/* Of the attention that the sizes give, whose defaults it fills in. */
static double plain_attention_width(struct arena *arena, struct transformer *plain)
{
    (void)sublayer_gqa.complete(plain);
    transformer_list_layers(arena, plain);
    struct sublayer attention =
        sublayer_describe(plain->chain.items[1]->sublayers.items[0], layer_shape_of(plain, UNSPLIT, 1, 1));
    double weights = 0;
    VEC_EACH(matrix, &attention.matrices)
        weights += matrix->inputs * matrix->outputs;
    return weights / plain->hidden;
}

void read_other_attention(struct config *config, struct transformer *model)
{
    struct transformer plain = *model;
    double plain_width = plain_attention_width(config->reader->arena, &plain), extra = 0;
    struct heads heads = {plain.heads, plain.kv_heads, plain.head_dim, plain.value_dim};
    const struct rule *rule = rules;
    for (size_t index = 0; index < COUNT_OF(rules); index++)
        if (strcmp(rules[index].name, value_get_text(config->family, "attention", "")) == 0)
            rule = &rules[index];
    rule->read(config, model, heads);

    bool hybrid = rule->read != read_window;
    int32_t softmax_layers = 0;
    for (int32_t layer = 0; layer < model->layers; layer++) {
        bool full = is_full(config, layer, hybrid);
        if (hybrid || model->sliding_window > 0)
            VEC_PUSH(config->reader->arena, &model->full_attention_pattern, full);
        if (hybrid && !full)
            continue;
        int32_t own_heads =
            config_integer(config, config_of_layer(config, "num_attention_heads_per_layer", layer), 1, MODEL_WIDTH_MAX);
        softmax_layers++;
        if (rule->width && full == rule->of_full_layers)
            extra += rule->width(config, model, heads) - plain_width;
        else if (own_heads > 0)
            extra += (double)(own_heads - heads.count) * (heads.dim + heads.value_dim);
        else if (config_flag(config, "output_gate", NAMES("attn_output_gate")))
            extra += (double)heads.count * heads.value_dim;
    }
    extra = extra / MAX(softmax_layers, 1) + (model->kv_rank > 0 ? mla_extra(config, model, heads) : 0);
    extra += (double)heads.count * config_size(config, "d_rel", NULL); /* a projection to relative positions */
    model->attention_extra = (int32_t)round(MAX(MIN(extra, MODEL_WIDTH_MAX), -MODEL_WIDTH_MAX));

    if (value_get(config->family, "encoder") && !config_flag(config, "is_decoder", NULL))
        reader_warn(config->reader, config->keys, "attention is modelled as causal, with half of an encoder's scores");
    else if (config_size(config, "index_n_heads", NULL) > 0)
        reader_warn(config->reader, config->keys, "sparse attention is modelled as full, which may cost more");
}
