/* Multi-token prediction (MTP), as in DeepSeek-V3. Each of its layers joins the next token's embedding to the hidden
 * state, works as the model's last layer does, and is followed by another pass through the head. */
#include "models/workload/layers/sublayer.h"

static const struct key keys[] = {
    {"mtp_layers", KEY_INTEGER, MODEL(mtp_layers), "Layers of multi-token prediction, beyond `layers`; 0 by default.",
     .max = 64},
    {0},
};

static void describe(struct sublayer *sublayer, const struct transformer *model, const struct layer_shape *shape)
{
    sublayer_add_norm(sublayer, MODULE_INPUT);
    sublayer_add_norm(sublayer, MODULE_ATTENTION_OUT);
    sublayer_add_matrix(sublayer, MODULE_MLP_IN, PART_IN, 2.0 * model->hidden, (double)model->hidden / shape->split.tp);
}

static bool is_in(const struct transformer *model, int32_t layer)
{
    return layer >= model->layers;
}

const struct sublayer_kind sublayer_mtp = {
    .kind = {"mtp", "The projection that starts an MTP layer.", KEYS(keys)},
    .op_names = {"mtp forward", "mtp backward"},
    .is_in = is_in,
    .describe = describe,
};
