/* Writes a value tree as YAML for people to read and edit. */
#include "base/json.h"
#include "base/names.h"
#include "base/utf8.h"
#include "scenarios/read/formats/yaml.h"

#include <ctype.h>
#include <string.h>
#include <yaml.h>

enum { ONE_LINE_BYTES_MAX = 100 /* as JSON */ };

/* Cautious, so that other YAML readers agree: they take "no" for false, and "1_000" and "1:30" for numbers. */
static bool needs_quotes(const char *text)
{
    static const char *const words[] = {"yes", "no", "on", "off", "y", "n", NULL};
    return plain_scalar_kind(text) != VALUE_TEXT || name_find(text, words) >= 0 || !isalnum((unsigned char)*text) ||
           (isdigit((unsigned char)*text) && strpbrk(text, "_:,x"));
}

static int add_scalar(yaml_document_t *document, const char *text, bool quoted)
{
    return yaml_document_add_scalar(document, NULL, (const yaml_char_t *)text, -1,
                                    quoted ? YAML_DOUBLE_QUOTED_SCALAR_STYLE : YAML_PLAIN_SCALAR_STYLE);
}

static int add_text(struct arena *arena, yaml_document_t *document, const char *text)
{
    return add_scalar(document, utf8_repair(arena, text), needs_quotes(text));
}

static int add_value(struct arena *arena, yaml_document_t *document, const struct value *value)
{
    if (value->kind == VALUE_TEXT)
        return add_text(arena, document, value->text);
    struct text json = {.arena = arena};
    value_to_json(value, false, &json);
    if (value->kind != VALUE_LIST && value->kind != VALUE_MAP)
        return add_scalar(document, json.data, false);
    bool one_line = value->parent && (json.length <= ONE_LINE_BYTES_MAX || !strchr(json.data, '"'));
    int node =
        value->kind == VALUE_MAP
            ? yaml_document_add_mapping(document, NULL, one_line ? YAML_FLOW_MAPPING_STYLE : YAML_BLOCK_MAPPING_STYLE)
            : yaml_document_add_sequence(document, NULL,
                                         one_line ? YAML_FLOW_SEQUENCE_STYLE : YAML_BLOCK_SEQUENCE_STYLE);
    arena_free(json.data);
    VEC_EACH(child, &value->children) {
        int item = add_value(arena, document, *child);
        if (value->kind == VALUE_MAP)
            yaml_document_append_mapping_pair(document, node, add_text(arena, document, (*child)->key), item);
        else
            yaml_document_append_sequence_item(document, node, item);
    }
    return node;
}

static int append(void *out, unsigned char *bytes, size_t size)
{
    text_append(out, (const char *)bytes, size);
    return 1;
}

void value_to_yaml(const struct value *value, struct text *out)
{
    struct arena *arena = arena_create(out->arena);
    yaml_document_t document;
    yaml_document_initialize(&document, NULL, NULL, NULL, true, true);
    add_value(arena, &document, value);
    yaml_emitter_t emitter;
    yaml_emitter_initialize(&emitter);
    yaml_emitter_set_output(&emitter, append, out);
    yaml_emitter_set_unicode(&emitter, true);
    yaml_emitter_set_width(&emitter, -1);
    ASSERT(yaml_emitter_dump(&emitter, &document));
    yaml_emitter_delete(&emitter);
    arena_destroy(arena);
}
