/* A transformer's shape, and the counts that follow from it. Biases are left out. */
#pragma once

#include "base/vec.h"

struct transformer {
    const char *name; /* the preset's, or null */
    int32_t layers, hidden, ffn_hidden, heads, kv_heads, head_dim, vocab;
    int32_t positions; /* rows of a learned position table */
    /* Further outputs of attention's first projection. For a hybrid it makes up the mean layer's weights, and may be
     * negative. */
    int32_t attention_extra;
    bool gated_mlp, tied_embeddings;
    bool dropout; /* and biases, as in GPT: more element-wise work, and masks to keep */

    int32_t experts, top_k, expert_ffn_hidden; /* 0 experts is a dense model */
    int32_t shared_ffn_hidden;                 /* of all the experts that every token visits, together */
    int32_t dense_layers;                      /* the first layers, which have no experts */
    int32_vec expert_pattern;                  /* repeated over the layers: 0 for one with no experts; may be empty */
    /* Node-limited routing: the experts form equal runs, and a token's experts lie in `top_groups` of them. Both are 1
     * where there is no limit. */
    int32_t expert_groups, top_groups;

    /* Latent attention, if `kv_rank` is not 0. Then `head_dim` is that of a query or key, `rope_dim` included. */
    int32_t q_rank, kv_rank, rope_dim, value_dim;
};

/* The model is a chain of pieces: the embedding, the layers, and the head. */
enum piece_kind { PIECE_EMBEDDING, PIECE_DENSE_LAYER, PIECE_EXPERT_LAYER, PIECE_HEAD, PIECE_KIND_COUNT };

enum matrix_role {
    MATRIX_LATENT, /* a projection to a low rank; whole on every tensor-parallel rank */
    MATRIX_ATTENTION_IN,
    MATRIX_ATTENTION_OUT,
    MATRIX_MLP_IN,
    MATRIX_MLP_OUT,
    MATRIX_ROUTER, /* whole on every rank */
    MATRIX_EXPERT_IN,
    MATRIX_EXPERT_OUT,
};

/* One rank's share of a weight matrix. */
struct matrix {
    enum matrix_role role;
    double inputs, outputs;
    int32_t copies; /* the rank's experts, or 1 */
};

struct matrices {
    struct matrix items[12];
    int32_t count;
};

/* Among how many ranks the weights are cut. */
struct weight_split {
    int32_t tp, ep, etp;
};

/* Dense weights and experts' weights have different data-parallel groups. */
enum weight_class { WEIGHTS_DENSE, WEIGHTS_EXPERT, WEIGHT_CLASS_COUNT };

struct parameters {
    double count[WEIGHT_CLASS_COUNT];
    double in_matrices[WEIGHT_CLASS_COUNT]; /* the part in layers' matrices, routers aside: what Muon updates */
};

static inline bool piece_is_layer(enum piece_kind kind)
{
    return kind == PIECE_DENSE_LAYER || kind == PIECE_EXPERT_LAYER;
}

static inline enum weight_class matrix_class(const struct matrix *matrix)
{
    return matrix->role == MATRIX_EXPERT_IN || matrix->role == MATRIX_EXPERT_OUT ? WEIGHTS_EXPERT : WEIGHTS_DENSE;
}

enum piece_kind transformer_layer_kind(const struct transformer *model, int32_t layer);
int32_t transformer_layers_of_kind(const struct transformer *model, enum piece_kind kind);

/* The width of the MLP that every token of such a layer passes through; 0 if there is none. */
int32_t transformer_mlp_width(const struct transformer *model, enum piece_kind kind);

/* Of one token's keys and values on one rank. With more ranks than KV heads, each rank keeps a whole head. */
double transformer_kv_width(const struct transformer *model, int32_t tp);

/* In the matrices of one layer's attention. */
double transformer_attention_weights(const struct transformer *model);

/* A layer's matrices on one rank. The query, key and value projections are one matrix, as are gate and up. */
struct matrices transformer_matrices(const struct transformer *model, enum piece_kind kind, struct weight_split split);

/* A piece's parameters on one rank. The head has its own copy of a tied embedding. */
struct parameters transformer_piece_parameters(const struct transformer *model, enum piece_kind kind,
                                               struct weight_split split);

double transformer_parameters(const struct transformer *model);
/* Those that one token uses. */
double transformer_active_parameters(const struct transformer *model);

/* Of one forward pass over sequences whose lengths sum to `tokens`, and their squares to `token_pairs`. Attention is
 * causal, so half of the pairs count. A training step is three times this. */
double transformer_forward_flops(const struct transformer *model, double tokens, double token_pairs);
