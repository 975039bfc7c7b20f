/* Writes a value tree as YAML for people to read and edit. */
#include "base/json.h"
#include "base/names.h"
#include "scenarios/read/formats/yaml.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { LINE_WIDTH = 120 };

/* Cautious, so that other YAML readers agree: they take "no" for false, and "1_000" for a number. */
static bool needs_quotes(const char *text)
{
    static const char *const words[] = {"yes", "no", "on", "off", "y", "n", NULL};
    if (plain_scalar_kind(text) != VALUE_TEXT || name_find(text, words) >= 0 || !isalnum((unsigned char)*text))
        return true;
    if (isdigit((unsigned char)*text) && (strchr(text, '_') || strncmp(text, "0x", 2) == 0))
        return true;
    for (; *text; text++)
        if (!isalnum((unsigned char)*text) && !strchr(" _-./()+%", *text))
            return true;
    return text[-1] == ' ';
}

static void write_text(const char *text, struct text *out)
{
    if (needs_quotes(text))
        text_append_json(out, text);
    else
        text_append(out, text, strlen(text));
}

static bool is_container(const struct value *value)
{
    return value->kind == VALUE_LIST || value->kind == VALUE_MAP;
}

/* Gives up, and returns false, once the output is longer than `limit`. */
static bool write_flow(const struct value *value, size_t limit, struct text *out)
{
    if (value->kind == VALUE_TEXT)
        write_text(value->text, out);
    else if (value->kind == VALUE_NUMBER && value->text && plain_scalar_kind(value->text) == VALUE_NUMBER &&
             strtod(value->text, NULL) == value->number)
        text_append(out, value->text, strlen(value->text));
    else if (!is_container(value))
        value_to_json(value, false, out);
    else {
        text_append(out, value->kind == VALUE_MAP ? "{" : "[", 1);
        VEC_EACH(child, &value->children) {
            if (child != value->children.items)
                text_append(out, ", ", 2);
            if (value->kind == VALUE_MAP) {
                write_text((*child)->key, out);
                text_append(out, ": ", 2);
            }
            if (!write_flow(*child, limit, out))
                return false;
        }
        text_append(out, value->kind == VALUE_MAP ? "}" : "]", 1);
    }
    return out->length <= limit;
}

static bool is_list_of_numbers(const struct value *value)
{
    VEC_EACH(child, &value->children)
        if ((*child)->kind != VALUE_NUMBER)
            return false;
    return value->kind == VALUE_LIST;
}

/* Writes the rest of the line if the value fits there, and otherwise nothing. */
static bool write_on_line(const struct value *value, size_t line_start, struct text *out)
{
    size_t start = out->length;
    bool must_fit = !value->children.count || is_list_of_numbers(value);
    text_append(out, " ", 1);
    if (write_flow(value, must_fit ? SIZE_MAX : line_start + LINE_WIDTH, out)) {
        text_append(out, "\n", 1);
        return true;
    }
    out->data[out->length = start] = '\0';
    return false;
}

/* With `after_dash`, the first child goes on the line that has begun. */
static void write_block(const struct value *value, int indent, bool after_dash, struct text *out)
{
    VEC_EACH(child, &value->children) {
        bool continues = after_dash && child == value->children.items;
        size_t line_start = out->length - (continues ? (size_t)indent - 1 : 0);
        text_printf(out, "%*s", continues ? 1 : indent, "");
        if (value->kind == VALUE_MAP)
            write_text((*child)->key, out);
        text_append(out, value->kind == VALUE_MAP ? ":" : "-", 1);
        if (write_on_line(*child, line_start, out))
            continue;
        if (value->kind == VALUE_MAP)
            text_append(out, "\n", 1);
        write_block(*child, indent + 2, value->kind == VALUE_LIST, out);
    }
}

void value_to_yaml(const struct value *value, struct text *out)
{
    if (value->children.count) {
        write_block(value, 0, false, out);
        return;
    }
    write_flow(value, SIZE_MAX, out);
    text_append(out, "\n", 1);
}
