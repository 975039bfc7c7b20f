/* Grouped-query attention (GQA). With as many KV heads as heads it is MHA, and with one it is MQA. */
#include "models/workload/layers/sublayer.h"

static const struct key keys[] = {
    {"kv_heads", KEY_INTEGER, MODEL(kv_heads), "Key and value heads, fewer for GQA; `heads` by default.", .min = 1,
     .max = MODEL_WIDTH_MAX},
    {"head_dim", KEY_INTEGER, MODEL(head_dim), "The width of a query or key; hidden / heads by default.", .min = 1,
     .max = MODEL_WIDTH_MAX},
    {"value_dim", KEY_INTEGER, MODEL(value_dim), "The width of a value; head_dim by default.", .min = 1,
     .max = MODEL_WIDTH_MAX},
    {"attention_extra", KEY_INTEGER, MODEL(attention_extra),
     "Further outputs of attention's first projection, such as a gate's; 0 by default.", .max = MODEL_WIDTH_MAX},
    {"full_attention_pattern", KEY_INTEGERS, MODEL(full_attention_pattern),
     "1 for a layer with full attention, and 0 for one with the window, linear attention or convolution; repeated from "
     "the first layer, and all 0 by default.",
     .max = 1},
    {0},
};

static bool has_other_attention(const struct transformer *model)
{
    return model->sliding_window > 0 || model->linear.heads > 0 || model->conv_kernel > 0;
}

static struct objection complete(struct transformer *model)
{
    if (model->head_dim == 0 && model->hidden % model->heads != 0)
        return objection(true, "heads", "%d heads do not divide hidden %d; give head_dim", model->heads, model->hidden);
    model->head_dim = model->head_dim ? model->head_dim : model->hidden / model->heads;
    model->value_dim = model->value_dim ? model->value_dim : model->head_dim;
    model->kv_heads = model->kv_heads ? model->kv_heads : model->heads;
    model->attention_extra = (int32_t)MAX(model->attention_extra, -(double)model->heads * model->head_dim);
    if (model->heads % model->kv_heads != 0)
        return objection(true, "kv_heads", "%d KV heads do not divide the %d heads", model->kv_heads, model->heads);
    bool idle = model->full_attention_pattern.count > 0 && !has_other_attention(model);
    return objection(false, idle ? "full_attention_pattern" : NULL,
                     "has no effect without sliding_window, linear_heads or conv_kernel");
}

static struct objection check_split(const struct transformer *model, struct weight_split split)
{
    if (model->heads % split.tp != 0)
        return objection(true, "tp", "tp %d does not divide the model's %d heads", split.tp, model->heads);
    if (model->kv_heads % split.tp != 0 && split.tp % model->kv_heads != 0)
        return objection(true, "tp", "tp %d neither divides the model's %d KV heads nor is a multiple of them",
                         split.tp, model->kv_heads);
    return NO_OBJECTION;
}

double transformer_kv_width(const struct transformer *model, int32_t tp)
{
    return (double)divide_up(model->kv_heads, tp) * (model->head_dim + model->value_dim);
}

bool attention_is_full(const struct transformer *model, int32_t layer)
{
    const int32_vec *pattern = &model->full_attention_pattern;
    return !has_other_attention(model) ||
           (pattern->count > 0 && pattern->items[MIN(layer, model->layers - 1) % pattern->count]);
}

void attention_add_core(struct sublayer *sublayer)
{
    const struct layer_shape *shape = &sublayer->shape;
    const struct transformer *model = shape->model;
    double heads = (double)model->heads / shape->split.tp, queries = heads * model->head_dim;
    sublayer->scores = shape->token_pairs * heads;
    sublayer->score_length = shape->token_pairs / shape->tokens;
    sublayer->score_width = model->head_dim + model->value_dim;
    sublayer->kv_width = transformer_kv_width(model, shape->split.tp);
    sublayer_add_norm(sublayer, MODULE_INPUT);
    sublayer_add_kernel(sublayer, MODULE_Q, PART_IN, shape->tokens * (queries + sublayer->kv_width), 4, 4); /* RoPE */
    sublayer_save(sublayer, MODULE_Q, shape->tokens * queries, false);
    sublayer_save(sublayer, MODULE_KV, shape->tokens * sublayer->kv_width, false);
    sublayer_save(sublayer, MODULE_CONTEXT, shape->tokens * heads * model->value_dim, false);
    if (model->attention_extra > 0)
        sublayer_save(sublayer, MODULE_Q, shape->tokens * model->attention_extra / shape->split.tp, false);
    sublayer_add_matrix(sublayer, MODULE_ATTENTION_OUT, PART_OUT, heads * model->value_dim, model->hidden);
}

static void describe(struct sublayer *sublayer, const struct transformer *model, const struct layer_shape *shape)
{
    struct matrix *qkv = sublayer_add_matrix(sublayer, MODULE_Q | MODULE_KV, PART_IN, model->hidden, 0);
    attention_add_core(sublayer);
    qkv->outputs =
        ((double)model->heads * model->head_dim + model->attention_extra) / shape->split.tp + sublayer->kv_width;
    sublayer->kv_cache = shape->tokens * sublayer->kv_width;
}

static bool is_in(const struct transformer *model, int32_t layer)
{
    return model->kv_rank == 0 && attention_is_full(model, layer);
}

const struct sublayer_kind sublayer_gqa = {
    .kind = {"gqa", "Grouped-query attention.", KEYS(keys)},
    .op_names = {"attention forward", "attention backward"},
    .is_in = is_in,
    .describe = describe,
    .complete = complete,
    .check_split = check_split,
};
