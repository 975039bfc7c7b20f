#include "analysis/junit.h"

#include "base/utf8.h"

#include <string.h>

/* XML cannot hold control characters, U+FFFE or U+FFFF. */
static void append_escaped(struct text *out, const char *text, const char *end)
{
    for (text = utf8_repair(out->arena, arena_printf(out->arena, "%.*s", (int)(end - text), text)); *text; text++) {
        bool noncharacter = !strncmp(text, "\xef\xbf\xbe", 3) || !strncmp(text, "\xef\xbf\xbf", 3);
        if (noncharacter || ((unsigned char)*text < ' ' && *text != '\n' && *text != '\t'))
            text_printf(out, "\ufffd");
        else
            text_printf(out, strchr("<>&\"", *text) ? "&#%d;" : "%c", *text);
        text += noncharacter ? 2 : 0;
    }
}

/* Takes only the first line of the text. */
static void append_attribute(struct text *out, const char *name, const char *text)
{
    text_printf(out, " %s=\"", name);
    append_escaped(out, text, text + strcspn(text, "\n"));
    text_printf(out, "\"");
}

static bool has_status(const struct value *item, const char *status)
{
    return !strcmp(value_get_text(item, "status", ""), status);
}

static void append_totals(struct text *out, struct value *const *cases, int32_t count)
{
    int32_t failures = 0, errors = 0;
    double wall_s = 0;
    for (int32_t i = 0; i < count; i++) {
        failures += has_status(cases[i], "failed");
        errors += has_status(cases[i], "error");
        wall_s += value_get_number(cases[i], "wall_s", 0);
    }
    text_printf(out, " tests=\"%d\" failures=\"%d\" errors=\"%d\" time=\"%.3f\">\n", count, failures, errors, wall_s);
}

static void append_case(struct text *out, const struct value *item)
{
    text_printf(out, "    <testcase");
    append_attribute(out, "classname", value_get_text(item, "file", ""));
    append_attribute(out, "name", value_get_text(item, "name", ""));
    text_printf(out, " time=\"%.3f\"", value_get_number(item, "wall_s", 0));
    if (has_status(item, "passed")) {
        text_printf(out, "/>\n");
        return;
    }
    const char *element = has_status(item, "failed") ? "failure" : "error";
    const char *report = value_get_text(item, "report", "");
    text_printf(out, ">\n      <%s", element);
    append_attribute(out, "message", report);
    text_printf(out, ">");
    append_escaped(out, report, report + strlen(report));
    text_printf(out, "</%s>\n    </testcase>\n", element);
}

void junit_write(const struct value *cases, struct text *out)
{
    struct value *const *items = cases->children.items;
    text_printf(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"podsim check\"");
    append_totals(out, items, cases->children.count);
    for (int32_t first = 0, end = 0; first < cases->children.count; first = end) {
        const char *file = value_get_text(items[first], "file", "");
        while (end < cases->children.count && !strcmp(value_get_text(items[end], "file", ""), file))
            end++;
        text_printf(out, "  <testsuite");
        append_attribute(out, "name", file);
        append_totals(out, items + first, end - first);
        for (int32_t i = first; i < end; i++)
            append_case(out, items[i]);
        text_printf(out, "  </testsuite>\n");
    }
    text_printf(out, "</testsuites>\n");
}
