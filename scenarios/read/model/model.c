#include "scenarios/read/model/model.h"

#include "scenarios/read/model/hugging_face.h"

#include <string.h>

static const double parameters_max = 1e15;

static const struct key model_keys[] = {
    {"layers", KEY_INTEGER, MODEL(layers), "Transformer layers.", .min = 1, .max = MODEL_LAYERS_MAX},
    {"hidden", KEY_INTEGER, MODEL(hidden), "The width between layers.", .min = 1, .max = MODEL_WIDTH_MAX},
    {"heads", KEY_INTEGER, MODEL(heads), "Attention heads.", .min = 1, .max = MODEL_WIDTH_MAX},
    {"vocab", KEY_INTEGER, MODEL(vocab), "Tokens in the vocabulary.", .min = 1, .max = 1 << 26},
    {"dropout", KEY_BOOL, MODEL(dropout), .help = "Layers have dropout, as GPT-2's do; false by default."},
    {0},
};

const struct section model_section = {.keys = model_keys, .with = sublayer_kinds, .size = sizeof(struct transformer)};

static const char *const required[] = {"layers", "hidden", "heads", "vocab", NULL};

const struct key *model_key(const char *name)
{
    const struct section *section = &model_section;
    for (const struct kind *const *kind = sublayer_kinds; !section_key(section, name); kind++)
        section = (*kind)->section;
    return section_key(section, name);
}

bool model_needs(const char *name)
{
    return name_find(name, required) >= 0;
}

static bool complete(struct reader *reader, const struct value *map, struct transformer *model)
{
    const int32_t values[] = {model->layers, model->hidden, model->heads, model->vocab};
    for (size_t index = 0; index < COUNT_OF(values); index++)
        if (values[index] == 0)
            return FAIL_AT(reader, map, "missing key '%s'", required[index]);
    for (const struct kind *const *row = sublayer_kinds; *row; row++) {
        const struct sublayer_kind *kind = (const struct sublayer_kind *)*row;
        struct objection found = kind->complete ? kind->complete(model) : NO_OBJECTION;
        if (found.fatal)
            return FAIL_AT(reader, value_at(map, found.key), "%s", found.text);
        if (found.key)
            reader_warn(reader, value_at(map, found.key), "%s", found.text);
    }
    transformer_list_layers(reader->arena, model);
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

bool read_model(struct reader *reader, const struct value *at, bool with_mtp, struct transformer *model)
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
    if (!read_section(reader, own, &model_section, model))
        return false;
    if (!with_mtp && model->mtp_layers > 0 && value_get(own, "mtp_layers"))
        reader_warn(reader, value_get(own, "mtp_layers"), "has no effect, as only `kind: training` trains them");
    model->mtp_layers *= with_mtp;
    return complete(reader, map, model);
}
