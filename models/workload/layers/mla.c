/* Multi-head latent attention (MLA), as in DeepSeek-V2. Every tensor-parallel rank has the whole projection down, and
 * the whole of the compressed KV cache. */
#include "models/workload/layers/sublayer.h"

static const struct key keys[] = {
    {"kv_rank", KEY_INTEGER, MODEL(kv_rank), "MLA: the compressed width of keys and values.", .max = MODEL_WIDTH_MAX},
    {"q_rank", KEY_INTEGER, MODEL(q_rank), "MLA: the compressed width of queries; 0 for none.", .max = MODEL_WIDTH_MAX},
    {"rope_dim", KEY_INTEGER, MODEL(rope_dim), "MLA: the part of head_dim that carries position.",
     .max = MODEL_WIDTH_MAX},
    {0},
};

static struct objection complete(struct transformer *model)
{
    if (model->kv_rank == 0 && (model->q_rank > 0 || model->rope_dim > 0))
        return objection(true, model->q_rank > 0 ? "q_rank" : "rope_dim", "belongs to MLA, which needs kv_rank");
    if (model->rope_dim > model->head_dim)
        return objection(true, "rope_dim", "is more than head_dim %d, of which it is a part", model->head_dim);
    return NO_OBJECTION;
}

static void describe(struct sublayer *sublayer, const struct transformer *model, const struct layer_shape *shape)
{
    double heads = (double)model->heads / shape->split.tp, latent = model->q_rank + model->kv_rank + model->rope_dim;
    sublayer_add_matrix(sublayer, MODULE_MLA_DOWN, PART_OUTER, model->hidden, latent)->rows = shape->outer_tokens;
    sublayer_add_matrix(sublayer, MODULE_Q, PART_IN, model->q_rank > 0 ? model->q_rank : model->hidden,
                        heads * model->head_dim);
    sublayer_add_matrix(sublayer, MODULE_KV, PART_IN, model->kv_rank,
                        heads * (model->head_dim - model->rope_dim + model->value_dim));
    if (model->attention_extra > 0)
        sublayer_add_matrix(sublayer, MODULE_Q, PART_IN, model->hidden,
                            (double)model->attention_extra / shape->split.tp);
    attention_add_core(sublayer);
    sublayer_save(sublayer, MODULE_MLA_DOWN, 2 * shape->outer_tokens * latent, false); /* before and after its norms */
    sublayer->other_parameters += model->q_rank + model->kv_rank;
    sublayer->kv_cache = shape->tokens * (model->kv_rank + model->rope_dim);
}

static bool is_in(const struct transformer *model, int32_t layer)
{
    return model->kv_rank > 0 && attention_is_full(model, layer);
}

const struct sublayer_kind sublayer_mla = {
    .kind = {"mla", "Multi-head latent attention.", KEYS(keys)},
    .op_names = {"attention forward", "attention backward"},
    .is_in = is_in,
    .describe = describe,
    .complete = complete,
};
