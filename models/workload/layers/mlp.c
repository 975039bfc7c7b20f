/* A dense MLP. Gate and up are one matrix. */
#include "models/workload/layers/sublayer.h"

static const struct key keys[] = {
    {"ffn_hidden", KEY_INTEGER, MODEL(ffn_hidden), "The MLP's inner width; 4 x hidden by default.",
     .max = MODEL_WIDTH_MAX},
    {"gated_mlp", KEY_BOOL, MODEL(gated_mlp), .help = "Three matrices in an MLP, as with SwiGLU; false by default."},
    {0},
};

static struct objection complete(struct transformer *model)
{
    model->ffn_hidden = model->ffn_hidden ? model->ffn_hidden : 4 * model->hidden;
    return NO_OBJECTION;
}

void mlp_add(struct sublayer *sublayer, unsigned modules, double rows, double width, int32_t copies,
             enum weight_class weights)
{
    double hidden = sublayer->shape.model->hidden, branches = sublayer->shape.model->gated_mlp ? 2 : 1;
    FEW_ADD(sublayer->matrices, (struct matrix){modules | MODULE_MLP_IN, PART_IN, rows, hidden, branches * width,
                                                copies, .weights = weights});
    FEW_ADD(sublayer->matrices,
            (struct matrix){modules | MODULE_MLP_OUT, PART_OUT, rows, width, hidden, copies, .weights = weights});
    sublayer_add_kernel(sublayer, modules | MODULE_ACTIVATION, PART_CORE, rows * width, 2 + 2 * branches,
                        2 + 4 * branches);
    sublayer_save(sublayer, modules | MODULE_MLP_IN, rows * branches * width, false);
    sublayer_save(sublayer, modules | MODULE_ACTIVATION, rows * width, true);
    if (branches > 1 && sublayer->shape.keeps_gate)
        sublayer_save(sublayer, modules | MODULE_ACTIVATION, rows * width, false);
}

static void describe(struct sublayer *sublayer, const struct transformer *model, const struct layer_shape *shape)
{
    sublayer_add_norm(sublayer, MODULE_ATTENTION_OUT);
    mlp_add(sublayer, MODULE_DENSE_MLP, shape->tokens, (double)model->ffn_hidden / shape->split.tp, 1, WEIGHTS_DENSE);
}

static bool is_in(const struct transformer *model, int32_t layer)
{
    return !experts_are_in(model, layer);
}

const struct sublayer_kind sublayer_mlp = {
    .kind = {"mlp", "A dense MLP.", KEYS(keys)},
    .op_names = {"mlp forward", "mlp backward"},
    .is_in = is_in,
    .describe = describe,
    .complete = complete,
};
