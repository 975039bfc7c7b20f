#include "scenarios/read/model/family.h"

#include "base/assets.h"
#include "scenarios/read/formats/yaml.h"
#include "scenarios/read/model/model.h"

#include <string.h>

#define HOW_TO_GIVE_A_SHAPE                                                                                            \
    "give its shape as `model: {layers, hidden, ffn_hidden, heads, kv_heads, vocab, gated_mlp, tied_embeddings, ...}`"

static const struct value *find_family(const struct value *families, const char *type)
{
    VEC_EACH(family, &families->children) {
        const struct value *also = value_get(*family, "also");
        if (strcmp((*family)->key, type) == 0)
            return *family;
        for (int32_t index = 0; also && index < also->children.count; index++)
            if (strcmp(also->children.items[index]->text, type) == 0)
                return *family;
    }
    return NULL;
}

/* A stored run has to open, whatever its family. */
static const struct value *guess_family(struct reader *reader, const struct value *keys)
{
    const char *activation = value_get_text(keys, "hidden_act", value_get_text(keys, "activation_function", ""));
    struct value *family = value_create(reader->arena, VALUE_MAP);
    value_put_bool(family, "gated_mlp", !strstr(activation, "gelu") && !strstr(activation, "relu"));
    reader_warn(reader, value_at(keys, "model_type"),
                "the shape of this stored model is guessed, and may be far off; " HOW_TO_GIVE_A_SHAPE);
    return family;
}

bool config_open(struct reader *reader, const struct value *root, bool stored, struct config *config)
{
    static const char table[] = "scenarios/read/model/families.yaml";
    const struct value *families = value_from_yaml_text(reader->arena, table, asset_find(table)->data, reader->error);
    ASSERT(families);
    *config = (struct config){reader, root, .family = NULL};
    const struct value *text = config_value(
        config, "text_config", NAMES("text_config", "llm_config", "language_config", "thinker_config.text_config"));
    if (text && !expect_map(reader, text))
        return false;
    if (text || value_get(root, "vision_config"))
        reader_warn(reader, text ? text : value_get(root, "vision_config"), "only the language model is simulated");
    config->keys = text ? text : root;

    const struct value *typed = value_get_text(text, "model_type", NULL) ? text : root;
    const char *type = value_get_text(typed, "model_type", "");
    config->family = find_family(families, type);
    const char *design = value_get_text(config->family, "refuse", NULL);
    if (stored && (design || !config->family))
        config->family = guess_family(reader, config->keys);
    else if (design)
        return config_refuse(config, value_at(typed, "model_type"), design);
    return config->family ||
           FAIL_AT(reader, value_at(typed, "model_type"),
                   "%s; " HOW_TO_GIVE_A_SHAPE ", or set model_type to a family that is built alike, such as llama",
                   *type
                       ? arena_printf(reader->arena, "podsim does not know the conventions of the family '%.80s'", type)
                       : "the Hugging Face configuration has no model_type");
}

bool config_refuse(struct config *config, const struct value *at, const char *design)
{
    if (!config->failed)
        reader_error(config->reader, at,
                     "this model has %s, which podsim does not read; for the nearest transformer, " HOW_TO_GIVE_A_SHAPE,
                     design);
    config->failed = true;
    return false;
}

const struct value *config_value(const struct config *config, const char *key, const char *const *names)
{
    const struct value *own = value_get(value_get(config->family, "names"), key);
    const char *const only_key[] = {key, NULL};
    bool null = false;
    names = names ? names : only_key;
    for (int32_t index = 0; own ? index < own->children.count : names[index] != NULL; index++) {
        const struct value *value = value_find(config->keys, own ? own->children.items[index]->text : names[index]);
        if (value && value->kind != VALUE_NULL)
            return value;
        null = null || value;
    }
    return null ? NULL : value_get(config->family, key);
}

int32_t config_integer(struct config *config, const struct value *at, int32_t min, int32_t max)
{
    int32_t number = 0;
    config->failed = config->failed || !read_int32(config->reader, at, min, max, &number);
    return number;
}

int32_t config_size(struct config *config, const char *key, const char *const *names)
{
    return config_integer(config, config_value(config, key, names), 0, MODEL_WIDTH_MAX);
}

double config_number(struct config *config, const char *key, const char *const *names)
{
    double number = 0;
    config->failed =
        config->failed || !read_quantity(config->reader, config_value(config, key, names), QUANTITY_NUMBER, &number);
    return number;
}

bool config_flag(struct config *config, const char *key, const char *const *names)
{
    bool flag = false;
    config->failed = config->failed || !read_bool(config->reader, config_value(config, key, names), &flag);
    return flag;
}

const struct value *config_of_layer(const struct config *config, const char *key, int32_t layer)
{
    const struct value *list = value_get(config->keys, key);
    return list && list->kind == VALUE_LIST && layer < list->children.count ? list->children.items[layer] : NULL;
}

bool list_has_number(const struct value *list, int32_t number)
{
    for (int32_t index = 0; list && index < list->children.count; index++)
        if (list->children.items[index]->number == number)
            return true;
    return false;
}
