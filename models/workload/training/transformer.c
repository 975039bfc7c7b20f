#include "models/workload/training/transformer.h"

static const struct weight_split whole = {1, 1, 1};

enum piece_kind transformer_layer_kind(const struct transformer *model, int32_t layer)
{
    const int32_vec *pattern = &model->expert_pattern;
    bool in_pattern = pattern->count == 0 || pattern->items[layer % pattern->count];
    return model->experts > 0 && layer >= model->dense_layers && in_pattern ? PIECE_EXPERT_LAYER : PIECE_DENSE_LAYER;
}

int32_t transformer_layers_of_kind(const struct transformer *model, enum piece_kind kind)
{
    int32_t dense = model->experts > 0 ? MIN(model->dense_layers, model->layers) : model->layers;
    for (int32_t layer = dense; model->expert_pattern.count > 0 && layer < model->layers; layer++)
        dense += transformer_layer_kind(model, layer) == PIECE_DENSE_LAYER;
    return kind == PIECE_DENSE_LAYER ? dense : kind == PIECE_EXPERT_LAYER ? model->layers - dense : 0;
}

int32_t transformer_mlp_width(const struct transformer *model, enum piece_kind kind)
{
    return kind == PIECE_EXPERT_LAYER ? model->shared_ffn_hidden : model->ffn_hidden;
}

double transformer_kv_width(const struct transformer *model, int32_t tp)
{
    return (double)divide_up(model->kv_heads, tp) * (model->head_dim + model->value_dim);
}

static void add(struct matrices *list, enum matrix_role role, double inputs, double outputs, int32_t copies)
{
    list->items[list->count++] = (struct matrix){role, inputs, outputs, copies};
}

static void add_attention(struct matrices *list, const struct transformer *model, int32_t tp)
{
    double heads = (double)model->heads / tp, queries = heads * model->head_dim;
    double extra = (double)model->attention_extra / tp;
    if (model->kv_rank == 0) {
        add(list, MATRIX_ATTENTION_IN, model->hidden, queries + transformer_kv_width(model, tp) + extra, 1);
    } else {
        add(list, MATRIX_LATENT, model->hidden, model->q_rank + model->kv_rank + model->rope_dim, 1);
        add(list, MATRIX_ATTENTION_IN, model->q_rank > 0 ? model->q_rank : model->hidden, queries, 1);
        add(list, MATRIX_ATTENTION_IN, model->kv_rank, heads * (model->head_dim - model->rope_dim + model->value_dim),
            1);
        if (extra > 0)
            add(list, MATRIX_ATTENTION_IN, model->hidden, extra, 1);
    }
    add(list, MATRIX_ATTENTION_OUT, heads * model->value_dim, model->hidden, 1);
}

double transformer_attention_weights(const struct transformer *model)
{
    struct matrices list = {0};
    add_attention(&list, model, 1);
    double weights = 0;
    for (const struct matrix *matrix = list.items; matrix < list.items + list.count; matrix++)
        weights += matrix->inputs * matrix->outputs;
    return weights;
}

struct matrices transformer_matrices(const struct transformer *model, enum piece_kind kind, struct weight_split split)
{
    struct matrices list = {0};
    if (!piece_is_layer(kind))
        return list;
    add_attention(&list, model, split.tp);

    double branches = model->gated_mlp ? 2 : 1, width = (double)transformer_mlp_width(model, kind) / split.tp;
    if (width > 0) {
        add(&list, MATRIX_MLP_IN, model->hidden, branches * width, 1);
        add(&list, MATRIX_MLP_OUT, width, model->hidden, 1);
    }
    if (kind == PIECE_EXPERT_LAYER) {
        width = (double)model->expert_ffn_hidden / split.etp;
        add(&list, MATRIX_ROUTER, model->hidden, model->experts, 1);
        add(&list, MATRIX_EXPERT_IN, model->hidden, branches * width, model->experts / split.ep);
        add(&list, MATRIX_EXPERT_OUT, width, model->hidden, model->experts / split.ep);
    }
    return list;
}

struct parameters transformer_piece_parameters(const struct transformer *model, enum piece_kind kind,
                                               struct weight_split split)
{
    struct parameters parameters = {0};
    if (!piece_is_layer(kind)) {
        double norm_or_positions = (kind == PIECE_HEAD ? 1.0 : model->positions) * model->hidden;
        parameters.count[WEIGHTS_DENSE] = (double)model->vocab * model->hidden / split.tp + norm_or_positions;
        return parameters;
    }
    parameters.count[WEIGHTS_DENSE] = 2.0 * model->hidden + model->q_rank + model->kv_rank; /* the norms */
    struct matrices list = transformer_matrices(model, kind, split);
    for (const struct matrix *matrix = list.items; matrix < list.items + list.count; matrix++) {
        double count = matrix->inputs * matrix->outputs * matrix->copies;
        parameters.count[matrix_class(matrix)] += count;
        if (matrix->role != MATRIX_ROUTER)
            parameters.in_matrices[matrix_class(matrix)] += count;
    }
    return parameters;
}

/* The whole model's parameters, counting only this share of the experts'. */
static double count_parameters(const struct transformer *model, double expert_share)
{
    double total = model->tied_embeddings ? -(double)model->vocab * model->hidden : 0;
    for (enum piece_kind kind = 0; kind < PIECE_KIND_COUNT; kind++) {
        struct parameters piece = transformer_piece_parameters(model, kind, whole);
        int32_t copies = piece_is_layer(kind) ? transformer_layers_of_kind(model, kind) : 1;
        total += copies * (piece.count[WEIGHTS_DENSE] + expert_share * piece.count[WEIGHTS_EXPERT]);
    }
    return total;
}

static double active_share(const struct transformer *model)
{
    return model->experts > 0 ? (double)model->top_k / model->experts : 0;
}

double transformer_parameters(const struct transformer *model)
{
    return count_parameters(model, 1);
}

double transformer_active_parameters(const struct transformer *model)
{
    return count_parameters(model, active_share(model));
}

double transformer_forward_flops(const struct transformer *model, double tokens, double token_pairs)
{
    double weights = (double)model->vocab * model->hidden;
    for (enum piece_kind kind = PIECE_DENSE_LAYER; kind <= PIECE_EXPERT_LAYER; kind++) {
        struct matrices list = transformer_matrices(model, kind, whole);
        for (const struct matrix *matrix = list.items; matrix < list.items + list.count; matrix++) {
            double used = matrix_class(matrix) == WEIGHTS_EXPERT ? model->top_k : 1;
            weights += matrix->inputs * matrix->outputs * used * transformer_layers_of_kind(model, kind);
        }
    }
    double attention = token_pairs * model->layers * model->heads * (model->head_dim + model->value_dim);
    return 2 * weights * tokens + attention;
}
