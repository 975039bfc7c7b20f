#include "models/workload/layers/sublayer.h"

#include <string.h>

static bool are_alike(const struct layer_type *a, const struct layer_type *b)
{
    return a->mtp == b->mtp && memcmp(a->sublayers.items, b->sublayers.items, sizeof a->sublayers.items) == 0;
}

static void add_layer(struct arena *arena, struct transformer *model, enum layer_role role, int32_t index)
{
    struct layer_type layer = {role, .mtp = index >= model->layers};
    for (const struct kind *const *row = sublayer_kinds; *row; row++) {
        const struct sublayer_kind *kind = (const struct sublayer_kind *)*row;
        if (kind->role != role || (kind->is_in && !kind->is_in(model, index)))
            continue;
        ASSERT(layer.sublayers.count < SUBLAYERS_MAX);
        layer.sublayers.items[layer.sublayers.count++] = kind;
    }
    while (layer.id < model->types.count && !are_alike(model->types.items[layer.id], &layer))
        layer.id++;
    if (layer.id == model->types.count)
        VEC_PUSH(arena, &model->types, arena_copy(arena, &layer, 1, sizeof layer));
    model->types.items[layer.id]->copies++;
    VEC_PUSH(arena, &model->chain, model->types.items[layer.id]);
}

void transformer_list_layers(struct arena *arena, struct transformer *model)
{
    add_layer(arena, model, LAYER_EMBEDDING, 0);
    for (int32_t index = 0; index < model->layers; index++)
        add_layer(arena, model, LAYER_TRANSFORMER, index);
    for (int32_t index = model->layers; index < model->layers + model->mtp_layers; index++) {
        add_layer(arena, model, LAYER_TRANSFORMER, index);
        add_layer(arena, model, LAYER_HEAD, index);
    }
    add_layer(arena, model, LAYER_HEAD, 0);
}

struct parameters layer_parameters(const struct transformer *model, const struct layer_type *layer,
                                   struct weight_split split)
{
    struct parameters parameters = {0};
    VEC_EACH(kind, &layer->sublayers) {
        struct sublayer sublayer = sublayer_describe(*kind, layer_shape_of(model, split, 1, 1));
        parameters.count[WEIGHTS_DENSE] += sublayer.other_parameters;
        VEC_EACH(matrix, &sublayer.matrices) {
            double count =
                layer->mtp && layer->role == LAYER_HEAD ? 0 : matrix->inputs * matrix->outputs * matrix->copies;
            parameters.count[matrix->weights] += count;
            parameters.in_matrices[matrix->weights] += matrix->precise ? 0 : count;
        }
    }
    return parameters;
}

/* The whole model's parameters, counting only this share of the experts'. */
static double count_parameters(const struct transformer *model, double expert_share)
{
    double total = model->tied_embeddings ? -(double)model->vocab * model->hidden : 0;
    VEC_EACH(layer, &model->types) {
        int32_t copies = (*layer)->mtp ? 0 : (*layer)->copies;
        struct parameters one = layer_parameters(model, *layer, UNSPLIT);
        total += copies * (one.count[WEIGHTS_DENSE] + expert_share * one.count[WEIGHTS_EXPERT]);
    }
    return total;
}

double transformer_parameters(const struct transformer *model)
{
    return count_parameters(model, 1);
}

double transformer_active_parameters(const struct transformer *model)
{
    return count_parameters(model, (double)model->top_k / MAX(model->experts, 1));
}

double transformer_forward_flops(const struct transformer *model, double tokens, double token_pairs)
{
    double flops = 0;
    VEC_EACH(layer, &model->types)
        VEC_EACH(kind, &(*layer)->sublayers) {
            struct sublayer sublayer = sublayer_describe(*kind, layer_shape_of(model, UNSPLIT, tokens, token_pairs));
            flops += (*layer)->copies * (sublayer.scores * sublayer.score_width + sublayer.other_flops);
            VEC_EACH(matrix, &sublayer.matrices)
                flops += 2 * (*layer)->copies * matrix->rows * matrix->inputs * matrix->outputs;
        }
    return flops;
}

double transformer_kv_cache(const struct transformer *model, int32_t tp, double length)
{
    struct layer_shape shape = layer_shape_of(model, (struct weight_split){tp, 1, tp}, length, length * length);
    double values = 0;
    VEC_EACH(layer, &model->types)
        VEC_EACH(kind, &(*layer)->sublayers)
            values += !(*layer)->mtp * (*layer)->copies * sublayer_describe(*kind, shape).kv_cache;
    return values;
}
