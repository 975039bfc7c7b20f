/* The kinds of sublayer that layers are made of: GQA, MLA, an MLP, experts. A kind only describes its work on one rank.
 * Parameters, FLOPs, time, memory and collectives all follow from that description. */
#pragma once

#include "base/error.h"
#include "base/key.h"
#include "models/workload/layers/transformer.h"

/* Weights and activations travel and are kept in 16 bits, with FP8 too. */
enum { VALUE_BYTES = 2 };

/* What may be recomputed in the backward pass, in place of keeping its output. A set of them is a mask. */
enum module {
    MODULE_INPUT = 1 << 0, /* a layer's, from which all else can be made again */
    MODULE_NORM = 1 << 1,
    MODULE_Q = 1 << 2,
    MODULE_KV = 1 << 3,
    MODULE_MLA_DOWN = 1 << 4,
    MODULE_SCORES = 1 << 5,  /* of attention without flash */
    MODULE_CONTEXT = 1 << 6, /* the attention core's output */
    MODULE_ATTENTION_OUT = 1 << 7,
    MODULE_ROUTER = 1 << 8, /* with the tokens that it dispatches */
    MODULE_MLP_IN = 1 << 9,
    MODULE_ACTIVATION = 1 << 10,
    MODULE_MLP_OUT = 1 << 11,
    MODULE_DENSE_MLP = 1 << 12, /* the three above, in a layer with no experts */
};

/* A sublayer is cut where communication may come between: what lies outside its tensor-parallel collectives, its first
 * GEMMs, its core, and its last GEMM. */
enum part { PART_OUTER, PART_IN, PART_CORE, PART_OUT, PART_COUNT };

/* One rank's share of a weight matrix, and its GEMM. */
struct matrix {
    unsigned modules;
    enum part part;
    double rows, inputs, outputs; /* `rows` of all copies together */
    int32_t copies;               /* the rank's experts, or 1 */
    enum weight_class weights;
    bool precise; /* it is multiplied in 16 bits under FP8, and Adam updates it under Muon */
};

/* The bytes that an element-wise kernel reads and writes: in each pass, and when it is recomputed. */
struct elementwise {
    unsigned modules;
    enum part part;
    double forward, backward, again;
};

/* What the backward pass needs of the forward pass. */
struct saved_tensor {
    unsigned modules; /* those that made it; none if it cannot be made again */
    double bytes;
    bool gemm_input; /* only that, so that FP8 halves it */
};

/* One rank's share of a micro-batch. */
struct layer_shape {
    const struct transformer *model;
    struct weight_split split;
    double tokens, token_pairs; /* a pair is a query and any key of its sequence */
    double outer_tokens;        /* those that it has between two sublayers: fewer with sequence parallelism */
    double expert_rows;         /* the tokens that its experts work on, together */
    bool keeps_gathered_inputs, keeps_gate; /* what some software saves besides */
};

#define FEW(type)                                                                                                      \
    struct {                                                                                                           \
        type items[8];                                                                                                 \
        int32_t count;                                                                                                 \
    }
#define FEW_ADD(list, ...) (ASSERT((list).count < 8), (list).items[(list).count++] = __VA_ARGS__)

struct sublayer {
    struct layer_shape shape;
    FEW(struct matrix) matrices;
    FEW(struct elementwise) kernels;
    FEW(struct saved_tensor) saved;
    double logits;           /* which are not among the saved tensors, as losses differ in what they keep */
    double other_parameters; /* of norms and tables */
    double other_flops;      /* besides those of GEMMs and scores */
    double host_operators;   /* besides one for each kernel */

    /* Of softmax attention: the scores of all heads, masked or not, and the width of a query plus a value. */
    double scores, score_width;
    double score_length; /* those of one query and head */
    double kv_width;     /* of a token's keys and values, which context-parallel ranks exchange */
    double kv_cache;     /* the values that decoding keeps, if the tokens are one sequence */

    bool column_parallel, row_parallel; /* tensor-parallel ranks gather its input; and reduce its output */
    bool expert_parallel;
    double dispatched_rows; /* that it sends to expert-parallel ranks */
};

/* What is wrong with the settings. With no `key`, nothing is. */
struct objection {
    const char *key;
    bool fatal;
    char text[200];
};

#define NO_OBJECTION ((struct objection){0})

struct sublayer_kind {
    struct kind kind;        /* its keys fill a struct transformer */
    const char *op_names[2]; /* of its compute, forward and backward */
    enum layer_role role;
    bool (*is_in)(const struct transformer *model, int32_t layer); /* null for every layer of that role */
    void (*describe)(struct sublayer *sublayer, const struct transformer *model, const struct layer_shape *shape);
    /* These are called whether or not the model has it, and may be null. The first fills in the keys' defaults. */
    struct objection (*complete)(struct transformer *model);
    struct objection (*check_split)(const struct transformer *model, struct weight_split split);
};

/* In forward order. */
extern const struct kind *const sublayer_kinds[];
extern const struct sublayer_kind sublayer_gqa;

/* For a rank that has all these tokens, and balanced experts. */
static inline struct layer_shape layer_shape_of(const struct transformer *model, struct weight_split split,
                                                double tokens, double token_pairs)
{
    return (struct layer_shape){model, split, tokens, token_pairs, tokens, .expert_rows = tokens * model->top_k};
}

struct sublayer sublayer_describe(const struct sublayer_kind *kind, struct layer_shape shape);

/* For the kinds. */

#define MODEL(member) FIELD(struct transformer, member)
#define KEYS(table)                                                                                                    \
    &(const struct section)                                                                                            \
    {                                                                                                                  \
        .keys = (table)                                                                                                \
    }

struct objection objection(bool fatal, const char *key, const char *format, ...) __attribute__((format(printf, 3, 4)));

/* A dense matrix that all the rank's tokens pass through. */
struct matrix *sublayer_add_matrix(struct sublayer *sublayer, unsigned modules, enum part part, double inputs,
                                   double outputs);
void sublayer_add_kernel(struct sublayer *sublayer, unsigned modules, enum part part, double elements,
                         double forward_bytes, double backward_bytes);
void sublayer_save(struct sublayer *sublayer, unsigned modules, double values, bool gemm_input);
/* The norm before it and the residual around it. `input` is the module that made its input, or 0 to save nothing. */
void sublayer_add_norm(struct sublayer *sublayer, unsigned input);

/* In gqa.c. Where attention is not full, the model's window, linear attention or convolution takes its place. */
bool attention_is_full(const struct transformer *model, int32_t layer);
/* All of attention after the projections to queries, keys and values. */
void attention_add_core(struct sublayer *sublayer);
/* In mlp.c: both GEMMs and the activation, of `copies` MLPs that share the rows. */
void mlp_add(struct sublayer *sublayer, unsigned modules, double rows, double width, int32_t copies,
             enum weight_class weights);
bool experts_are_in(const struct transformer *model, int32_t layer);
