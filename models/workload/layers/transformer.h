/* A transformer's shape, and the counts that follow from it. Biases are left out. */
#pragma once

#include "base/vec.h"

enum { MODEL_LAYERS_MAX = 10000, MODEL_WIDTH_MAX = 1 << 22, MODEL_EXPERTS_MAX = 1 << 14, SUBLAYERS_MAX = 4 };

enum layer_role { LAYER_TRANSFORMER, LAYER_EMBEDDING, LAYER_HEAD };

/* Layers that are alike. */
struct layer_type {
    enum layer_role role;
    bool mtp;           /* it serves only multi-token prediction */
    int32_t id, copies; /* its place in the model's `types`, and how many the model has */
    struct {
        const struct sublayer_kind *items[SUBLAYERS_MAX];
        int32_t count;
    } sublayers; /* in forward order */
};

/* The key of each size, in the file of its sublayer, says what it means. */
struct transformer {
    const char *name; /* the preset's, or null */
    int32_t layers, mtp_layers, hidden, vocab, positions;
    bool tied_embeddings, dropout;

    int32_t heads, kv_heads, head_dim, value_dim;
    int32_t attention_extra; /* where layers differ in their heads it makes up their mean, and may be negative */
    int32_t q_rank, kv_rank, rope_dim;
    int32_vec full_attention_pattern;
    int32_t sliding_window, conv_kernel;
    bool chunked_attention;
    struct linear_attention {
        int32_t heads, key_heads, key_dim, value_dim, gate_rank;
    } linear;

    bool gated_mlp, expert_bias;
    int32_t ffn_hidden, experts, top_k, expert_ffn_hidden, shared_ffn_hidden, dense_layers;
    int32_vec expert_pattern;
    int32_t expert_groups, top_groups; /* both 1 where routing is not node-limited */

    /* Set by transformer_list_layers. */
    VEC(struct layer_type *) types;
    VEC(const struct layer_type *) chain; /* the embedding, the layers, MTP layers with their heads, and the head */
};

/* Among how many ranks the weights are cut. */
struct weight_split {
    int32_t tp, ep, etp;
};

#define UNSPLIT ((struct weight_split){1, 1, 1})

/* Dense weights and experts' weights have different data-parallel groups. */
enum weight_class { WEIGHTS_DENSE, WEIGHTS_EXPERT, WEIGHT_CLASS_COUNT };

struct parameters {
    double count[WEIGHT_CLASS_COUNT];
    double in_matrices[WEIGHT_CLASS_COUNT]; /* the part in matrices that are not `precise`: what Muon updates */
};

static inline double parameters_total(struct parameters parameters)
{
    return parameters.count[WEIGHTS_DENSE] + parameters.count[WEIGHTS_EXPERT];
}

void transformer_list_layers(struct arena *arena, struct transformer *model);

/* On one rank. The head has its own copy of a tied embedding, and an MTP layer borrows the head. */
struct parameters layer_parameters(const struct transformer *model, const struct layer_type *layer,
                                   struct weight_split split);

/* Without the MTP layers, as models are published. */
double transformer_parameters(const struct transformer *model);
/* Those that one token uses. */
double transformer_active_parameters(const struct transformer *model);

/* Of one forward pass over sequences whose lengths sum to `tokens`, and their squares to `token_pairs`. Attention is
 * causal, so half of the pairs count. A training step is three times this. */
double transformer_forward_flops(const struct transformer *model, double tokens, double token_pairs);

/* Of one token's keys and values on one rank. With more ranks than KV heads, each rank keeps a whole head. */
double transformer_kv_width(const struct transformer *model, int32_t tp);

/* The values that a sequence of that length has in the KV cache of one of `tp` ranks, in all layers. */
double transformer_kv_cache(const struct transformer *model, int32_t tp, double length);
