#include "base/json.h"

#include "base/utf8.h"
#include "base/value_tree.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <yajl/yajl_gen.h>
#include <yajl/yajl_parse.h>

struct phrase format_exact(double number)
{
    if (number == floor(number) && fabs(number) < 0x1p63)
        return phrase_printf("%.0f", number == 0 ? 0 : number);
    struct phrase phrase;
    for (int digits = 15; digits <= 17; digits++) {
        phrase = phrase_printf("%.*g", digits, number);
        if (strtod(phrase.text, NULL) == number)
            break;
    }
    return phrase;
}

/* As format_exact, or the value's own spelling if that is a whole number too long for a double. */
static struct phrase format_exact_value(const struct value *number)
{
    struct phrase phrase = format_exact(number->number);
    const char *spelling = number->text;
    if (spelling && number->number >= 0x1p53 && *spelling != '0' && !spelling[strspn(spelling, "0123456789")] &&
        strlen(spelling) < sizeof phrase.text && strtod(spelling, NULL) == number->number)
        phrase = phrase_printf("%s", spelling);
    return phrase;
}

static void append(void *out, const char *bytes, size_t length)
{
    text_append(out, bytes, length);
}

static void generate_text(yajl_gen generator, struct arena *arena, const char *text)
{
    text = utf8_repair(arena, text);
    yajl_gen_string(generator, (const unsigned char *)text, strlen(text));
}

static bool holds_only_numbers(const struct value *value)
{
    VEC_EACH(child, &value->children)
        if ((*child)->kind != VALUE_NUMBER || (*child)->key)
            return false;
    return true;
}

static void generate(yajl_gen generator, struct arena *arena, const struct value *value, int depth)
{
    struct text nested = {.arena = arena};
    if (value->kind == VALUE_TEXT) {
        generate_text(generator, arena, value->text);
    } else if (value->kind == VALUE_BOOL) {
        yajl_gen_bool(generator, value->number != 0);
    } else if (value->kind == VALUE_NUMBER && isfinite(value->number)) {
        const struct phrase digits = format_exact_value(value);
        yajl_gen_number(generator, digits.text, strlen(digits.text));
    } else if (value->kind != VALUE_LIST && value->kind != VALUE_MAP) {
        yajl_gen_null(generator);
    } else if (depth && (holds_only_numbers(value) || depth == YAJL_MAX_DEPTH - 2)) {
        /* On one line, by a generator of its own. yajl passes a "number" through as it is. */
        value_to_json(value, false, &nested);
        yajl_gen_number(generator, nested.data, nested.length);
        arena_free(nested.data);
    } else {
        (value->kind == VALUE_MAP ? yajl_gen_map_open : yajl_gen_array_open)(generator);
        VEC_EACH(child, &value->children) {
            if (value->kind == VALUE_MAP)
                generate_text(generator, arena, (*child)->key);
            generate(generator, arena, *child, depth + 1);
        }
        (value->kind == VALUE_MAP ? yajl_gen_map_close : yajl_gen_array_close)(generator);
    }
}

void value_to_json(const struct value *value, bool pretty, struct text *out)
{
    yajl_gen generator = yajl_gen_alloc(NULL);
    yajl_gen_config(generator, yajl_gen_print_callback, append, out);
    yajl_gen_config(generator, yajl_gen_beautify, pretty);
    yajl_gen_config(generator, yajl_gen_indent_string, "  ");
    generate(generator, out->arena, value, 0);
    yajl_gen_free(generator);
}

void text_append_json(struct text *out, const char *text)
{
    value_to_json(&(struct value){.kind = VALUE_TEXT, .text = text}, false, out);
}

struct parser {
    struct arena *arena;
    struct error *error;
    const char *path, *key;
    int32_t line, depth;
    struct value *root, *open;
};

static struct value *add(struct parser *parser, enum value_kind kind)
{
    struct value *value = value_create(parser->arena, kind);
    value->file = parser->path;
    value->line = parser->line;
    if (parser->open)
        value_append(parser->open, parser->key, value);
    else
        parser->root = value;
    parser->key = NULL;
    return value;
}

static bool keep_text(struct parser *parser, const void *bytes, size_t length, const char **out)
{
    *out = memcpy(arena_alloc(parser->arena, length + 1, 1), bytes, length);
    return !memchr(bytes, 0, length) ||
           FAIL(parser->error, "%s:%d: text holds a zero byte", parser->path, parser->line);
}

static int on_null(void *parser)
{
    add(parser, VALUE_NULL);
    return true;
}

static int on_bool(void *parser, int truth)
{
    struct value *value = add(parser, VALUE_BOOL);
    value->number = truth != 0;
    value->text = truth ? "true" : "false";
    return true;
}

static int on_number(void *parser, const char *digits, size_t length)
{
    struct value *value = add(parser, VALUE_NUMBER);
    bool kept = keep_text(parser, digits, length, &value->text);
    value->number = strtod(value->text, NULL);
    return kept;
}

static int on_text(void *parser, const unsigned char *bytes, size_t length)
{
    return keep_text(parser, bytes, length, &add(parser, VALUE_TEXT)->text);
}

static int on_key(void *context, const unsigned char *bytes, size_t length)
{
    struct parser *parser = context;
    return keep_text(parser, bytes, length, &parser->key);
}

static bool open_value(struct parser *parser, enum value_kind kind)
{
    parser->open = add(parser, kind);
    return ++parser->depth <= JSON_DEPTH_MAX || FAIL(parser->error, "%s:%d: nested deeper than the limit of %d levels",
                                                     parser->path, parser->line, JSON_DEPTH_MAX);
}

static int on_map(void *parser)
{
    return open_value(parser, VALUE_MAP);
}

static int on_list(void *parser)
{
    return open_value(parser, VALUE_LIST);
}

static int on_end(void *context)
{
    struct parser *parser = context;
    const struct value *repeated = parser->open->kind == VALUE_MAP ? value_repeated_key(parser->open) : NULL;
    if (repeated)
        return FAIL(parser->error, "%s:%d: %s: duplicate key, first given on line %d", parser->path, repeated->line,
                    value_path(parser->arena, repeated), value_get(parser->open, repeated->key)->line);
    parser->open = parser->open->parent;
    parser->depth--;
    return true;
}

struct value *value_from_json(struct arena *arena, const char *path, const char *data, size_t size, struct error *error)
{
    static const yajl_callbacks callbacks = {on_null, on_bool, NULL,   NULL,    on_number, on_text,
                                             on_map,  on_key,  on_end, on_list, on_end};
    struct parser parser = {.arena = arena, .error = error, .path = arena_text(arena, path)};
    yajl_handle handle = yajl_alloc(&callbacks, NULL, &parser);
    yajl_config(handle, yajl_allow_comments, 1);
    yajl_status status = yajl_status_ok;
    for (size_t at = 0, length; at < size && status == yajl_status_ok; at += length) {
        const char *newline = memchr(data + at, '\n', size - at);
        length = newline ? (size_t)(newline - data) + 1 - at : size - at;
        parser.line++;
        status = yajl_parse(handle, (const unsigned char *)data + at, length);
    }
    if (status == yajl_status_ok)
        status = yajl_complete_parse(handle);
    if (status == yajl_status_error) {
        unsigned char *cause = yajl_get_error(handle, 0, NULL, 0);
        error_set(error, STATUS_BAD_INPUT, "%s:%d: not valid JSON: %.*s", path, MAX(parser.line, 1),
                  (int)strcspn((char *)cause, "\n"), cause);
        yajl_free_error(handle, cause);
    }
    yajl_free(handle);
    return status == yajl_status_ok ? parser.root : NULL;
}
