/* A gated short convolution in place of attention, as in LFM2. */
#include "models/workload/layers/sublayer.h"

static const struct key keys[] = {
    {"conv_kernel", KEY_INTEGER, MODEL(conv_kernel),
     "The tokens of a gated convolution that takes attention's place; 0, the default, for none.", .max = 1024},
    {0},
};

static void describe(struct sublayer *sublayer, const struct transformer *model, const struct layer_shape *shape)
{
    double width = (double)model->hidden / shape->split.tp;
    sublayer_add_norm(sublayer, MODULE_INPUT);
    sublayer_add_matrix(sublayer, MODULE_KV, PART_IN, model->hidden, 3 * width); /* the input and two gates */
    sublayer_add_matrix(sublayer, MODULE_ATTENTION_OUT, PART_OUT, width, model->hidden);
    sublayer_add_kernel(sublayer, MODULE_CONTEXT, PART_CORE, shape->tokens * width, 16, 26);
    sublayer_save(sublayer, MODULE_KV, 3 * shape->tokens * width, false);
    sublayer_save(sublayer, MODULE_CONTEXT, 3 * shape->tokens * width, false);
    sublayer->other_parameters += model->conv_kernel * width;
    sublayer->kv_cache = model->conv_kernel * width;
}

static bool is_in(const struct transformer *model, int32_t layer)
{
    return model->conv_kernel > 0 && !attention_is_full(model, layer);
}

const struct sublayer_kind sublayer_convolution = {
    .kind = {"convolution", "A gated short convolution.", KEYS(keys)},
    .op_names = {"convolution forward", "convolution backward"},
    .is_in = is_in,
    .describe = describe,
};
