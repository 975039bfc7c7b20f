/* Builds a value tree from libyaml's events. */
#include "scenarios/read/formats/yaml.h"

#include "base/json.h"
#include "base/map.h"
#include "base/value_tree.h"
#include "scenarios/read/formats/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <yaml.h>

struct anchor {
    const char *name;
    const struct value *value;
};

/* A list or map that has not ended yet. */
struct open_value {
    struct value *value;
    const char *anchor;
    bool is_flow;
};

struct parser {
    struct arena *arena, *scratch;
    struct error *error;
    const char *path;
    struct value *root;
    struct open_value open[YAML_DEPTH_MAX];
    int32_t depth;
    const char *key; /* that waits for its value */
    int32_t key_line;
    struct map anchors;
    int64_t aliased_values;
};

static bool is_number(const char *text)
{
    text += *text == '-' || *text == '+';
    size_t whole = strspn(text, "0123456789"), fraction = 0;
    text += whole;
    if (*text == '.') {
        fraction = strspn(++text, "0123456789");
        text += fraction;
    }
    if (*text == 'e' || *text == 'E') {
        text += 1 + (text[1] == '-' || text[1] == '+');
        if (!isdigit((unsigned char)*text))
            return false;
        text += strspn(text, "0123456789");
    }
    return whole + fraction > 0 && !*text;
}

enum value_kind plain_scalar_kind(const char *text)
{
    if (!*text || strcmp(text, "~") == 0 || strcasecmp(text, "null") == 0)
        return VALUE_NULL;
    if (strcasecmp(text, "true") == 0 || strcasecmp(text, "false") == 0)
        return VALUE_BOOL;
    return is_number(text) ? VALUE_NUMBER : VALUE_TEXT;
}

static int32_t line_of(const yaml_event_t *event)
{
    return (int32_t)event->start_mark.line + 1;
}

#define FAIL_ON(parser, line, ...)                                                                                     \
    (error_set((parser)->error, STATUS_BAD_INPUT, __VA_ARGS__),                                                        \
     error_prefix((parser)->error, "%s:%d: ", (parser)->path, line), false)

static struct open_value *innermost(struct parser *parser)
{
    return parser->depth ? &parser->open[parser->depth - 1] : NULL;
}

static bool wants_key(struct parser *parser)
{
    return parser->depth && innermost(parser)->value->kind == VALUE_MAP && !parser->key;
}

static bool add(struct parser *parser, struct value *value, int32_t line)
{
    if (wants_key(parser))
        return FAIL_ON(parser, line, "a key must be a name, not a list, a map or an alias");
    value->file = parser->path;
    value->line = parser->key ? parser->key_line : line;
    if (parser->depth)
        value_append(innermost(parser)->value, parser->key, value);
    else
        parser->root = value;
    parser->key = NULL;
    return true;
}

static void set_anchor(struct parser *parser, const char *name, const struct value *value)
{
    if (!name)
        return;
    struct anchor *anchor = NEW(parser->scratch, struct anchor);
    *anchor = (struct anchor){arena_text(parser->scratch, name), value};
    *map_slot(parser->scratch, &parser->anchors, hash_text(0, name)) = anchor;
}

/* In braces, YAML ends a value at a comma, so `{ranks: 0-3,8}` has a key "8" with no colon. Such a key can only be the
 * rest of the value before it. */
static bool take_bare_key(struct parser *parser)
{
    const struct value *map = innermost(parser)->value;
    struct value *last = map->children.count ? map->children.items[map->children.count - 1] : NULL;
    size_t length = last && last->text ? strlen(last->text) : 0;
    if (!length || length > 1000 || !isdigit((unsigned char)last->text[length - 1]) ||
        !isdigit((unsigned char)parser->key[0]))
        return FAIL_ON(
            parser, parser->key_line,
            "'%.80s' has no value: write 'key: value' with a space after the colon, and quote text that holds a comma",
            parser->key);
    last->kind = VALUE_TEXT;
    last->text = arena_printf(parser->arena, "%s,%s", last->text, parser->key);
    parser->key = NULL;
    return true;
}

static bool on_scalar(struct parser *parser, const yaml_event_t *event)
{
    const char *text = (const char *)event->data.scalar.value, *tag = (const char *)event->data.scalar.tag;
    bool plain = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE && !(tag && strcmp(tag, YAML_STR_TAG) == 0);
    if (strlen(text) != event->data.scalar.length)
        return FAIL_ON(parser, line_of(event), "text holds a zero byte");
    if (plain && (strncmp(text, "\u00a0", 2) == 0 || strstr(text, ":\u00a0") || strncmp(text, "-\u00a0", 3) == 0))
        return FAIL_ON(parser, line_of(event), "a no-break space stands where YAML needs a plain one");
    if (wants_key(parser)) {
        parser->key = arena_text(parser->arena, text);
        parser->key_line = line_of(event);
        return true;
    }
    if (parser->key && innermost(parser)->is_flow && plain && !*text)
        return take_bare_key(parser);
    struct value *value = value_create(parser->arena, plain ? plain_scalar_kind(text) : VALUE_TEXT);
    value->text = value->kind == VALUE_NULL ? NULL : arena_text(parser->arena, text);
    if (value->kind == VALUE_NUMBER)
        value->number = strtod(text, NULL);
    if (value->kind == VALUE_BOOL)
        value->number = strcasecmp(text, "true") == 0;
    set_anchor(parser, (const char *)event->data.scalar.anchor, value);
    return add(parser, value, line_of(event));
}

/* Counts long text as several values, so that the limit bounds memory. */
static bool fits_as_alias(struct parser *parser, const struct value *value, int32_t depth)
{
    size_t text_bytes = (value->text ? strlen(value->text) : 0) + (value->key ? strlen(value->key) : 0);
    parser->aliased_values += 1 + (int64_t)(text_bytes / 128);
    if (parser->aliased_values > YAML_ALIASED_VALUES_MAX || depth > YAML_DEPTH_MAX)
        return false;
    VEC_EACH(child, &value->children)
        if (!fits_as_alias(parser, *child, depth + 1))
            return false;
    return true;
}

static bool on_alias(struct parser *parser, const char *name, int32_t line)
{
    const struct anchor *anchor = map_get(&parser->anchors, hash_text(0, name));
    if (!anchor || strcmp(anchor->name, name) != 0)
        return FAIL_ON(parser, line, "the alias *%.80s names no anchor that is complete before it", name);
    if (!fits_as_alias(parser, anchor->value, parser->depth))
        return FAIL_ON(parser, line, "aliases expand past the limit of %s values or %d levels",
                       format_count(YAML_ALIASED_VALUES_MAX).text, YAML_DEPTH_MAX);
    return add(parser, value_copy(parser->arena, anchor->value), line);
}

static bool on_start(struct parser *parser, enum value_kind kind, const yaml_char_t *anchor, bool is_flow, int32_t line)
{
    if (parser->depth == YAML_DEPTH_MAX)
        return FAIL_ON(parser, line, "nested deeper than the limit of %d levels", YAML_DEPTH_MAX);
    struct value *value = value_create(parser->arena, kind);
    if (!add(parser, value, line))
        return false;
    const char *name = anchor ? arena_text(parser->scratch, (const char *)anchor) : NULL;
    parser->open[parser->depth++] = (struct open_value){value, name, is_flow};
    return true;
}

static bool merge_from(struct parser *parser, struct value *map, const struct value *source)
{
    enum { MERGED_KEYS_MAX = 1000 };
    if (source->kind != VALUE_MAP)
        return FAIL_ON(parser, source->line, "the merge key << takes a map, or a list of maps");
    if (map->children.count + source->children.count > MERGED_KEYS_MAX)
        return FAIL_ON(parser, source->line, "a merged map has more than the limit of %d keys", MERGED_KEYS_MAX);
    VEC_EACH(child, &source->children)
        if (!value_get(map, (*child)->key))
            value_append(map, (*child)->key, *child);
    return true;
}

static bool finish_map(struct parser *parser, struct value *map)
{
    const struct value *repeated = value_repeated_key(map), *merged = value_get(map, "<<");
    if (repeated)
        return FAIL_ON(parser, repeated->line, "%s: duplicate key, first given on line %d",
                       value_path(parser->scratch, repeated), value_get(map, repeated->key)->line);
    if (!merged)
        return true;
    value_remove(map, merged);
    if (merged->kind != VALUE_LIST)
        return merge_from(parser, map, merged);
    VEC_EACH(source, &merged->children)
        if (!merge_from(parser, map, *source))
            return false;
    return true;
}

static bool on_end(struct parser *parser)
{
    ASSERT(parser->depth > 0);
    const struct open_value *open = &parser->open[--parser->depth];
    set_anchor(parser, open->anchor, open->value);
    return open->value->kind != VALUE_MAP || finish_map(parser, open->value);
}

static bool has_foreign_tag(const yaml_event_t *event)
{
    const yaml_char_t *tag = event->type == YAML_SCALAR_EVENT           ? event->data.scalar.tag
                             : event->type == YAML_SEQUENCE_START_EVENT ? event->data.sequence_start.tag
                             : event->type == YAML_MAPPING_START_EVENT  ? event->data.mapping_start.tag
                                                                        : NULL;
    return tag && tag[0] == '!';
}

static bool on_event(struct parser *parser, const yaml_event_t *event)
{
    int32_t line = line_of(event);
    bool is_empty = event->type == YAML_SCALAR_EVENT && !event->data.scalar.length;
    bool starts_value = event->type == YAML_SCALAR_EVENT || event->type == YAML_ALIAS_EVENT ||
                        event->type == YAML_SEQUENCE_START_EVENT || event->type == YAML_MAPPING_START_EVENT;
    if (starts_value && !parser->depth && parser->root && parser->root->kind != VALUE_NULL)
        return is_empty || FAIL_ON(parser, line, "a second document starts here; a file holds only one");
    if (has_foreign_tag(event))
        return FAIL_ON(parser, line, "tags, which start with '!', are not supported");
    switch (event->type) {
    case YAML_SCALAR_EVENT:
        return on_scalar(parser, event);
    case YAML_ALIAS_EVENT:
        return on_alias(parser, (const char *)event->data.alias.anchor, line);
    case YAML_SEQUENCE_START_EVENT:
        return on_start(parser, VALUE_LIST, event->data.sequence_start.anchor,
                        event->data.sequence_start.style == YAML_FLOW_SEQUENCE_STYLE, line);
    case YAML_MAPPING_START_EVENT:
        return on_start(parser, VALUE_MAP, event->data.mapping_start.anchor,
                        event->data.mapping_start.style == YAML_FLOW_MAPPING_STYLE, line);
    case YAML_SEQUENCE_END_EVENT:
    case YAML_MAPPING_END_EVENT:
        return on_end(parser);
    default:
        return true;
    }
}

static bool refuse_syntax(struct parser *parser, const yaml_parser_t *yaml, const char *text)
{
    size_t line = yaml->problem_mark.line;
    if (yaml->error == YAML_READER_ERROR) {
        line = 0;
        for (size_t i = 0; i < yaml->problem_offset && text[i]; i++)
            line += text[i] == '\n';
    }
    for (size_t i = 0; i < line && strchr(text, '\n'); i++)
        text = strchr(text, '\n') + 1;
    const char *cause = yaml->problem ? yaml->problem : "out of memory";
    if (text[strspn(text, " ")] == '\t')
        cause = "the line is indented with a tab; use spaces";
    else if (yaml->context)
        cause = arena_printf(parser->scratch, "%s, %s that starts on line %zu", cause, yaml->context,
                             yaml->context_mark.line + 1);
    return FAIL_ON(parser, (int32_t)line + 1, "not valid YAML: %s", cause);
}

struct value *value_from_yaml_text(struct arena *arena, const char *path, const char *text, struct error *error)
{
    struct parser parser = {
        .arena = arena, .scratch = arena_create(arena), .error = error, .path = arena_text(arena, path)};
    yaml_parser_t yaml;
    yaml_parser_initialize(&yaml);
    yaml_parser_set_input_string(&yaml, (const unsigned char *)text, strlen(text));
    bool good = true;
    for (bool ended = false; good && !ended;) {
        yaml_event_t event;
        good = yaml_parser_parse(&yaml, &event) ? on_event(&parser, &event) : refuse_syntax(&parser, &yaml, text);
        ended = event.type == YAML_STREAM_END_EVENT;
        yaml_event_delete(&event);
    }
    if (good && !parser.root)
        add(&parser, value_create(arena, VALUE_NULL), 1);
    yaml_parser_delete(&yaml);
    arena_destroy(parser.scratch);
    return good ? parser.root : NULL;
}

struct value *value_from_yaml(struct arena *arena, const struct file *file, struct error *error)
{
    if (file->size > YAML_BYTES_MAX)
        return FAIL_NULL(error, "%s: larger than the limit of %d MiB for YAML", file->path, YAML_BYTES_MAX >> 20);
    const struct file *text = text_decode(arena, file, error);
    if (!text)
        return NULL;
    /* JSON is nearly a part of YAML, but libyaml refuses its surrogate pairs, some of its tabs, and
     * the comments that editors allow in it. */
    struct error not_json = {0};
    struct value *root = NULL;
    const char *start = text->data + strspn(text->data, " \t\n");
    if (*start == '{' || *start == '/')
        root = value_from_json(arena, file->path, text->data, text->size, &not_json);
    if (!root)
        root = value_from_yaml_text(arena, file->path, text->data, error);
    if (!root && not_json.status && path_has_suffix(file->path, ".json") && strstr(error->message, "not valid YAML"))
        *error = not_json;
    arena_free((char *)text->data);
    return root;
}
