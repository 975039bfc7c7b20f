/* The embedding and the head. Tensor-parallel ranks split the vocabulary. */
#include "models/workload/layers/sublayer.h"

static const struct key keys[] = {
    {"positions", KEY_INTEGER, MODEL(positions), "Rows of a learned position table; 0 by default.",
     .max = MODEL_WIDTH_MAX},
    {"tied_embeddings", KEY_BOOL, MODEL(tied_embeddings),
     .help = "The head uses the embedding's weights; false by default."},
    {0},
};

static void describe_embedding(struct sublayer *sublayer, const struct transformer *model,
                               const struct layer_shape *shape)
{
    sublayer->column_parallel = false;
    sublayer->other_parameters =
        (double)model->vocab * model->hidden / shape->split.tp + (double)model->positions * model->hidden;
    sublayer_add_kernel(sublayer, 0, PART_OUTER, shape->tokens * model->hidden, 4, 6);
    if (model->dropout)
        sublayer_save(sublayer, 0, shape->outer_tokens * model->hidden / VALUE_BYTES, false); /* a mask of bytes */
}

const struct sublayer_kind sublayer_embedding = {
    .kind = {"embedding", "The table of tokens.", KEYS(keys)},
    .op_names = {"embedding forward", "embedding backward"},
    .role = LAYER_EMBEDDING,
    .describe = describe_embedding,
};

static void describe_head(struct sublayer *sublayer, const struct transformer *model, const struct layer_shape *shape)
{
    double vocab = (double)model->vocab / shape->split.tp;
    sublayer->row_parallel = false;
    sublayer_add_norm(sublayer, 0);
    sublayer_add_matrix(sublayer, 0, PART_OUTER, model->hidden, vocab)->precise = true;
    sublayer_add_kernel(sublayer, 0, PART_OUTER, shape->tokens * vocab, 22, 14);
    sublayer_save(sublayer, 0, 2 * shape->outer_tokens * model->hidden, false);
    sublayer->logits = shape->tokens * vocab;
}

const struct sublayer_kind sublayer_head = {
    .kind = {"head", "The logits and the loss.", NULL},
    .op_names = {"head forward", "head backward"},
    .role = LAYER_HEAD,
    .describe = describe_head,
};
