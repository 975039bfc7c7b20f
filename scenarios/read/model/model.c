#include "scenarios/read/model/model.h"

#include "scenarios/read/model/hugging_face.h"

#include <string.h>

static const double parameters_max = 1e15;

#define MODEL(member) FIELD(struct transformer, member)
#define WIDTH .min = 1, .max = MODEL_WIDTH_MAX

static const struct key model_keys[] = {
    {"layers", KEY_INTEGER, MODEL(layers), "Transformer layers.", .min = 1, .max = MODEL_LAYERS_MAX},
    {"hidden", KEY_INTEGER, MODEL(hidden), "The width between layers.", WIDTH},
    {"ffn_hidden", KEY_INTEGER, MODEL(ffn_hidden), "The MLP's inner width; 4 x hidden by default.",
     .max = MODEL_WIDTH_MAX},
    {"heads", KEY_INTEGER, MODEL(heads), "Attention heads.", WIDTH},
    {"kv_heads", KEY_INTEGER, MODEL(kv_heads), "Key and value heads; `heads` by default.", WIDTH},
    {"head_dim", KEY_INTEGER, MODEL(head_dim), "The width of a query or key; hidden / heads by default.", WIDTH},
    {"vocab", KEY_INTEGER, MODEL(vocab), "Tokens in the vocabulary.", .min = 1, .max = 1 << 26},
    {"gated_mlp", KEY_BOOL, MODEL(gated_mlp), .help = "Three matrices in an MLP, as with SwiGLU; false by default."},
    {"dropout", KEY_BOOL, MODEL(dropout), .help = "Layers have dropout, as GPT-2's do; false by default."},
    {"positions", KEY_INTEGER, MODEL(positions), "Rows of a learned position table; 0 by default.",
     .max = MODEL_WIDTH_MAX},
    {"attention_extra", KEY_INTEGER, MODEL(attention_extra),
     "Further outputs of attention's first projection, such as a gate's; 0 by default.", .max = MODEL_WIDTH_MAX},
    {"tied_embeddings", KEY_BOOL, MODEL(tied_embeddings),
     .help = "The head uses the embedding's weights; false by default."},
    {"experts", KEY_INTEGER, MODEL(experts), "Routed experts in a layer; 0 for a dense model.",
     .max = MODEL_EXPERTS_MAX},
    {"top_k", KEY_INTEGER, MODEL(top_k), "Experts that each token visits.", .max = MODEL_EXPERTS_MAX},
    {"expert_ffn_hidden", KEY_INTEGER, MODEL(expert_ffn_hidden), "An expert's inner width; ffn_hidden by default.",
     .max = MODEL_WIDTH_MAX},
    {"shared_ffn_hidden", KEY_INTEGER, MODEL(shared_ffn_hidden),
     "The inner width of all shared experts together; 0 by default.", .max = MODEL_WIDTH_MAX},
    {"dense_layers", KEY_INTEGER, MODEL(dense_layers), "First layers that have an MLP and no experts; 0 by default.",
     .max = MODEL_LAYERS_MAX},
    {"expert_pattern", KEY_INTEGERS, MODEL(expert_pattern),
     "1 for a layer with experts and 0 for one without, repeated from the first layer; all 1 by default.", .max = 1},
    {"expert_groups", KEY_INTEGER, MODEL(expert_groups),
     "Node-limited routing: the equal groups that the experts form; 1 by default.", .max = MODEL_EXPERTS_MAX},
    {"top_groups", KEY_INTEGER, MODEL(top_groups),
     "Node-limited routing: the groups within which a token's experts lie; all by default.", .max = MODEL_EXPERTS_MAX},
    {"kv_rank", KEY_INTEGER, MODEL(kv_rank), "Latent attention: the compressed width of keys and values.",
     .max = MODEL_WIDTH_MAX},
    {"q_rank", KEY_INTEGER, MODEL(q_rank), "Latent attention: the compressed width of queries; 0 for none.",
     .max = MODEL_WIDTH_MAX},
    {"rope_dim", KEY_INTEGER, MODEL(rope_dim), "Latent attention: the part of head_dim that carries position.",
     .max = MODEL_WIDTH_MAX},
    {"value_dim", KEY_INTEGER, MODEL(value_dim), "The width of a value; head_dim by default.", WIDTH},
    {0},
};

const struct section model_section = {.keys = model_keys, .size = sizeof(struct transformer)};

static const char *const required[] = {"layers", "hidden", "heads", "vocab", NULL};

const struct key *model_key(const char *name)
{
    const struct key *key = model_keys;
    while (strcmp(key->name, name) != 0)
        key++;
    return key;
}

bool model_needs(const char *name)
{
    return name_find(name, required) >= 0;
}

void model_default_heads(struct transformer *model)
{
    model->head_dim = model->head_dim ? model->head_dim : model->hidden / model->heads;
    model->value_dim = model->value_dim ? model->value_dim : model->head_dim;
    model->kv_heads = model->kv_heads ? model->kv_heads : model->heads;
}

static bool complete_attention(struct reader *reader, const struct value *map, struct transformer *model)
{
    if (model->head_dim == 0 && model->hidden % model->heads != 0)
        return FAIL_AT(reader, value_at(map, "heads"), "%d heads do not divide hidden %d; give head_dim", model->heads,
                       model->hidden);
    model_default_heads(model);
    model->attention_extra = (int32_t)MAX(model->attention_extra, -(double)model->heads * model->head_dim);
    if (model->heads % model->kv_heads != 0)
        return FAIL_AT(reader, value_at(map, "kv_heads"), "%d KV heads do not divide the %d heads", model->kv_heads,
                       model->heads);
    if (model->kv_rank == 0 && (model->q_rank > 0 || model->rope_dim > 0))
        return FAIL_AT(reader, value_at(map, model->q_rank > 0 ? "q_rank" : "rope_dim"),
                       "belongs to latent attention, which needs kv_rank");
    if (model->rope_dim > model->head_dim)
        return FAIL_AT(reader, value_at(map, "rope_dim"), "is more than head_dim %d, of which it is a part",
                       model->head_dim);
    return true;
}

static bool complete_expert_groups(struct reader *reader, const struct value *map, struct transformer *model)
{
    int32_t groups = MAX(model->expert_groups, 1), top = model->top_groups ? model->top_groups : groups;
    if (top > groups)
        return FAIL_AT(reader, value_at(map, "top_groups"), "top_groups %d is more than the %d expert_groups", top,
                       groups);
    /* A preset whose experts are cut down may leave too few for its groups. */
    bool possible = model->experts % groups == 0 && top * (model->experts / groups) >= model->top_k;
    if (top < groups && !possible)
        reader_warn(reader, value_at(map, "experts"),
                    "%d experts form no %d equal groups of which %d hold a top_k of %d, so routing is not node-limited",
                    model->experts, groups, top, model->top_k);
    if (top == groups || !possible)
        groups = top = 1;
    model->expert_groups = groups;
    model->top_groups = top;
    return true;
}

static bool complete_experts(struct reader *reader, const struct value *map, struct transformer *model)
{
    static const char *const expert_keys[] = {"top_k", "expert_ffn_hidden", "shared_ffn_hidden", "dense_layers"};
    const int32_t values[] = {model->top_k, model->expert_ffn_hidden, model->shared_ffn_hidden, model->dense_layers};
    if (model->experts == 0) {
        for (size_t index = 0; index < COUNT_OF(values); index++)
            if (values[index] > 0)
                reader_warn(reader, value_at(map, expert_keys[index]), "has no effect, as the model has no experts");
        model->top_k = model->expert_ffn_hidden = model->shared_ffn_hidden = model->dense_layers = 0;
        model->expert_groups = model->top_groups = 1;
        return true;
    }
    if (model->top_k < 1 || model->top_k > model->experts)
        return FAIL_AT(reader, value_at(map, "top_k"), "a model with %d experts needs a top_k from 1 to %d",
                       model->experts, model->experts);
    if (value_get(map, "dense_layers") && model->dense_layers > model->layers)
        return FAIL_AT(reader, value_at(map, "dense_layers"), "is more than the model's %d layers", model->layers);
    model->expert_ffn_hidden = model->expert_ffn_hidden ? model->expert_ffn_hidden : model->ffn_hidden;
    return complete_expert_groups(reader, map, model);
}

static bool complete(struct reader *reader, const struct value *map, struct transformer *model)
{
    const int32_t values[] = {model->layers, model->hidden, model->heads, model->vocab};
    for (size_t index = 0; index < COUNT_OF(values); index++)
        if (values[index] == 0)
            return FAIL_AT(reader, map, "missing key '%s'", required[index]);
    model->ffn_hidden = model->ffn_hidden ? model->ffn_hidden : 4 * model->hidden;
    if (!complete_attention(reader, map, model) || !complete_experts(reader, map, model))
        return false;
    if (transformer_parameters(model) > parameters_max)
        return FAIL_AT(reader, map, "has %.3g parameters, and may have at most %.0e", transformer_parameters(model),
                       parameters_max);
    return true;
}

/* The keys that do not come from `file`: those that the scenario or --set lays over it. */
static const struct value *keys_over(struct reader *reader, const struct value *map, const char *file)
{
    text_vec from_file = {0};
    VEC_EACH(child, &map->children)
        if ((*child)->file && strcmp((*child)->file, file) == 0)
            VEC_PUSH(reader->arena, &from_file, (*child)->key);
    VEC_PUSH(reader->arena, &from_file, NULL);
    return value_without(reader->arena, map, from_file.items);
}

bool read_model(struct reader *reader, const struct value *at, struct transformer *model)
{
    *model = (struct transformer){0};
    int32_t warnings = reader->warnings.count;
    const struct value *map = reader_resolve(reader, at, "models", &model->name), *own = map;
    if (!map)
        return false;
    const struct file *file = model->name ? hugging_face_file(reader, map) : NULL;
    if (file) {
        reader->warnings.count = warnings; /* of keys with no value, which such files are full of */
        if (!read_hugging_face(reader, at, file, model))
            return false;
        own = keys_over(reader, map, file->path);
    }
    return read_section(reader, own, &model_section, model) && complete(reader, map, model);
}
