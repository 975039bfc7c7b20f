/* Linear attention, in the form of Gated DeltaNet (Yang et al., arXiv:2412.06464). A head keeps a state of keys by
 * values in place of a KV cache, so its cost does not grow with the context. */
#include "models/workload/layers/sublayer.h"

/* Its kernels work on chunks of this many tokens. */
static const double chunk_tokens = 64;

static const struct key keys[] = {
    {"linear_heads", KEY_INTEGER, MODEL(linear.heads), "Linear attention: its value heads; 0, the default, for none.",
     .max = MODEL_WIDTH_MAX},
    {"linear_key_heads", KEY_INTEGER, MODEL(linear.key_heads),
     "Linear attention: its query and key heads; linear_heads by default.", .max = MODEL_WIDTH_MAX},
    {"linear_key_dim", KEY_INTEGER, MODEL(linear.key_dim), "Linear attention: a key's width; head_dim by default.",
     .max = MODEL_WIDTH_MAX},
    {"linear_value_dim", KEY_INTEGER, MODEL(linear.value_dim),
     "Linear attention: a value's width; linear_key_dim by default.", .max = MODEL_WIDTH_MAX},
    {"linear_gate_rank", KEY_INTEGER, MODEL(linear.gate_rank),
     "Linear attention: the rank of Kimi's two gates; 0, the default, for one whole output gate.",
     .max = MODEL_WIDTH_MAX},
    {0},
};

static struct objection complete(struct transformer *model)
{
    struct linear_attention *linear = &model->linear;
    if (linear->heads == 0 && (linear->key_heads || linear->key_dim || linear->value_dim || linear->gate_rank))
        return objection(true, "linear_heads", "linear attention needs linear_heads");
    if (linear->heads > 0 && (model->sliding_window > 0 || model->conv_kernel > 0))
        return objection(true, "linear_heads", "give only one of linear_heads, sliding_window and conv_kernel");
    linear->key_heads = linear->key_heads ? linear->key_heads : linear->heads;
    linear->key_dim = linear->key_dim ? linear->key_dim : model->head_dim;
    linear->value_dim = linear->value_dim ? linear->value_dim : linear->key_dim;
    return NO_OBJECTION;
}

static struct objection check_split(const struct transformer *model, struct weight_split split)
{
    const struct linear_attention *linear = &model->linear;
    if (linear->heads % split.tp == 0 && linear->key_heads % split.tp == 0)
        return NO_OBJECTION;
    return objection(true, "tp", "tp %d does not divide linear attention's %d key heads and %d value heads", split.tp,
                     linear->key_heads, linear->heads);
}

static void describe(struct sublayer *sublayer, const struct transformer *model, const struct layer_shape *shape)
{
    const struct linear_attention *linear = &model->linear;
    double heads = (double)linear->heads / shape->split.tp, values = heads * linear->value_dim;
    double qkv = 2.0 * linear->key_heads / shape->split.tp * linear->key_dim + values, tokens = shape->tokens;
    sublayer_add_norm(sublayer, MODULE_INPUT);
    sublayer_add_matrix(sublayer, MODULE_Q | MODULE_KV, PART_IN, model->hidden,
                        qkv + 2 * heads + (linear->gate_rank > 0 ? 0 : values));
    if (linear->gate_rank > 0) {
        sublayer_add_matrix(sublayer, MODULE_Q, PART_OUTER, model->hidden, 2.0 * linear->gate_rank);
        sublayer_add_matrix(sublayer, MODULE_Q, PART_IN, linear->gate_rank, 2 * values);
    }
    sublayer_add_matrix(sublayer, MODULE_ATTENTION_OUT, PART_OUT, values, model->hidden);

    /* A short convolution, the delta rule, and a gated norm. The rule is bound by memory: its five kernels pass over
     * vectors of a key's and a value's width about seven times, and write and read a state for each chunk. Its
     * backward pass runs them again, and then twice as many. */
    double state = (double)linear->key_dim * linear->value_dim;
    double rule_bytes = VALUE_BYTES * (7.0 * (linear->key_dim + linear->value_dim) + 2 * state / chunk_tokens);
    sublayer_add_kernel(sublayer, MODULE_KV, PART_CORE, tokens * qkv, 4, 6);
    sublayer_add_kernel(sublayer, MODULE_CONTEXT, PART_CORE, tokens * heads, rule_bytes, 3 * rule_bytes);
    sublayer_add_kernel(sublayer, MODULE_NORM, PART_CORE, tokens * values, 6, 10);
    sublayer->host_operators += 4;
    sublayer->other_flops = 6 * tokens * heads * state;
    sublayer_save(sublayer, MODULE_KV, tokens * (2 * qkv + values), false);
    sublayer_save(sublayer, MODULE_CONTEXT, tokens * values, false);
    sublayer_save(sublayer, MODULE_NORM, tokens * values, true);
    sublayer->kv_cache = 2 * heads * state; /* it is kept in fp32 */
}

static bool is_in(const struct transformer *model, int32_t layer)
{
    return model->linear.heads > 0 && !attention_is_full(model, layer);
}

const struct sublayer_kind sublayer_linear_attention = {
    .kind = {"linear-attention", "Gated DeltaNet.", KEYS(keys)},
    .op_names = {"linear attention forward", "linear attention backward"},
    .is_in = is_in,
    .describe = describe,
    .complete = complete,
    .check_split = check_split,
};
