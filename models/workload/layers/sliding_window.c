/* GQA over the nearest tokens only: a sliding window, or Llama 4's chunks. */
#include "models/workload/layers/sublayer.h"

static const struct key keys[] = {
    {"sliding_window", KEY_INTEGER, MODEL(sliding_window),
     "The tokens that a query sees in a layer without full attention; 0, the default, for all.", .max = 1 << 30},
    {"chunked_attention", KEY_BOOL, MODEL(chunked_attention),
     .help = "The window does not slide: a query sees only its own chunk of that size; false by default."},
    {0},
};

static struct objection complete(struct transformer *model)
{
    if (model->sliding_window > 0 && (model->kv_rank > 0 || model->conv_kernel > 0))
        return objection(true, "sliding_window", "does not go with %s", model->kv_rank > 0 ? "MLA" : "conv_kernel");
    return objection(false, model->chunked_attention && model->sliding_window == 0 ? "chunked_attention" : NULL,
                     "has no effect without sliding_window");
}

/* Scores count the masked half too, so a query far into the sequence has twice the window. */
static void describe(struct sublayer *sublayer, const struct transformer *model, const struct layer_shape *shape)
{
    sublayer_gqa.describe(sublayer, model, shape);
    double length = sublayer->score_length, window = model->sliding_window;
    if (length <= window)
        return;
    sublayer->score_length = model->chunked_attention ? window : window * (2 - window / length);
    sublayer->scores *= sublayer->score_length / length;
    sublayer->kv_cache *= window / length;
}

static bool is_in(const struct transformer *model, int32_t layer)
{
    return model->sliding_window > 0 && !attention_is_full(model, layer);
}

const struct sublayer_kind sublayer_sliding_window = {
    .kind = {"sliding-window", "Sliding-window attention.", KEYS(keys)},
    .op_names = {"attention forward", "attention backward"},
    .is_in = is_in,
    .describe = describe,
    .complete = complete,
};
