/* A mixture of experts (MoE). Shared experts are one dense MLP before the routed ones. */
#include "models/workload/layers/sublayer.h"

static const struct key keys[] = {
    {"experts", KEY_INTEGER, MODEL(experts), "Routed experts in a layer; 0 for a dense model.",
     .max = MODEL_EXPERTS_MAX},
    {"top_k", KEY_INTEGER, MODEL(top_k), "Experts that each token visits.", .max = MODEL_EXPERTS_MAX},
    {"expert_ffn_hidden", KEY_INTEGER, MODEL(expert_ffn_hidden), "An expert's inner width; ffn_hidden by default.",
     .max = MODEL_WIDTH_MAX},
    {"shared_ffn_hidden", KEY_INTEGER, MODEL(shared_ffn_hidden),
     "The inner width of all shared experts together; 0 by default.", .max = MODEL_WIDTH_MAX},
    {"expert_bias", KEY_BOOL, MODEL(expert_bias),
     .help = "The experts' GEMMs have biases, as in GPT-OSS; false by default."},
    {"dense_layers", KEY_INTEGER, MODEL(dense_layers), "First layers that have an MLP and no experts; 0 by default.",
     .max = MODEL_LAYERS_MAX},
    {"expert_pattern", KEY_INTEGERS, MODEL(expert_pattern),
     "1 for a layer with experts and 0 for one without, repeated from the first layer; all 1 by default.", .max = 1},
    {"expert_groups", KEY_INTEGER, MODEL(expert_groups),
     "Node-limited routing: the equal groups that the experts form; 1 by default.", .max = MODEL_EXPERTS_MAX},
    {"top_groups", KEY_INTEGER, MODEL(top_groups),
     "Node-limited routing: the groups within which a token's experts lie; all by default.", .max = MODEL_EXPERTS_MAX},
    {0},
};

static struct objection complete_groups(struct transformer *model)
{
    int32_t groups = MAX(model->expert_groups, 1), top = model->top_groups ? model->top_groups : groups;
    if (top > groups)
        return objection(true, "top_groups", "top_groups %d is more than the %d expert_groups", top, groups);
    /* A preset whose experts are cut down may leave too few for its groups. */
    bool limited = top < groups && model->experts % groups == 0 && top * (model->experts / groups) >= model->top_k;
    model->expert_groups = limited ? groups : 1;
    model->top_groups = limited ? top : 1;
    return objection(
        false, top < groups && !limited ? "experts" : NULL,
        "%d experts form no %d equal groups of which %d hold a top_k of %d, so routing is not node-limited",
        model->experts, groups, top, model->top_k);
}

static struct objection complete(struct transformer *model)
{
    if (model->experts == 0) {
        const char *idle = model->top_k               ? "top_k"
                           : model->expert_ffn_hidden ? "expert_ffn_hidden"
                           : model->shared_ffn_hidden ? "shared_ffn_hidden"
                           : model->dense_layers      ? "dense_layers"
                                                      : NULL;
        model->top_k = 0;
        model->expert_groups = model->top_groups = 1;
        return objection(false, idle, "has no effect, as the model has no experts");
    }
    if (model->top_k < 1 || model->top_k > model->experts)
        return objection(true, "top_k", "a model with %d experts needs a top_k from 1 to %d", model->experts,
                         model->experts);
    model->expert_ffn_hidden = model->expert_ffn_hidden ? model->expert_ffn_hidden : model->ffn_hidden;
    struct objection groups = complete_groups(model);
    if (groups.key || model->dense_layers <= model->layers)
        return groups;
    return objection(false, "dense_layers", "is more than the model's %d layers, so none has experts", model->layers);
}

static struct objection check_split(const struct transformer *model, struct weight_split split)
{
    if (model->experts == 0 && (split.ep > 1 || split.etp > 1))
        return objection(true, split.ep > 1 ? "ep" : "etp", "the model has no experts, so ep and etp must be 1");
    if (model->experts % split.ep != 0)
        return objection(true, "ep", "ep %d does not divide the model's %d experts", split.ep, model->experts);
    return NO_OBJECTION;
}

bool experts_are_in(const struct transformer *model, int32_t layer)
{
    const int32_vec *pattern = &model->expert_pattern;
    layer = MIN(layer, model->layers - 1); /* an MTP layer is like the last */
    return model->experts > 0 && layer >= model->dense_layers &&
           (pattern->count == 0 || pattern->items[layer % pattern->count]);
}

/* Each tensor-parallel rank routes its own stretch of the sequence. */
static void describe(struct sublayer *sublayer, const struct transformer *model, const struct layer_shape *shape)
{
    double tokens = shape->tokens / shape->split.tp;
    sublayer->column_parallel = sublayer->row_parallel = false;
    sublayer->expert_parallel = true;
    sublayer->dispatched_rows = tokens * model->top_k;
    if (model->shared_ffn_hidden == 0)
        sublayer_add_norm(sublayer, MODULE_ATTENTION_OUT);
    FEW_ADD(sublayer->matrices,
            (struct matrix){MODULE_ROUTER, PART_OUTER, tokens, model->hidden, model->experts, 1, .precise = true});
    /* Sorting a routed token by expert reads and writes it; so does putting it back. */
    sublayer_add_kernel(sublayer, MODULE_ROUTER, PART_OUTER, sublayer->dispatched_rows * model->hidden, 8, 8);
    sublayer_save(sublayer, MODULE_ROUTER, shape->expert_rows * model->hidden, true);
    mlp_add(sublayer, 0, shape->expert_rows, (double)model->expert_ffn_hidden / shape->split.etp,
            model->experts / shape->split.ep, WEIGHTS_EXPERT);
}

const struct sublayer_kind sublayer_experts = {
    .kind = {"experts", "Routed experts.", KEYS(keys)},
    .op_names = {"experts forward", "experts backward"},
    .is_in = experts_are_in,
    .describe = describe,
    .complete = complete,
    .check_split = check_split,
};

static void describe_shared(struct sublayer *sublayer, const struct transformer *model, const struct layer_shape *shape)
{
    sublayer_add_norm(sublayer, MODULE_ATTENTION_OUT);
    mlp_add(sublayer, 0, shape->tokens, (double)model->shared_ffn_hidden / shape->split.tp, 1, WEIGHTS_DENSE);
}

static bool shared_are_in(const struct transformer *model, int32_t layer)
{
    return model->shared_ffn_hidden > 0 && experts_are_in(model, layer);
}

const struct sublayer_kind sublayer_shared_experts = {
    .kind = {"shared-experts", "Experts that every token visits.", NULL},
    .op_names = {"mlp forward", "mlp backward"},
    .is_in = shared_are_in,
    .describe = describe_shared,
};
