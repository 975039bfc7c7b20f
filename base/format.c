#include "base/format.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static char *extend(struct text *text, size_t length)
{
    if (!text->data || text->length + length >= text->capacity) {
        text->capacity = 2 * (text->length + length) + 16;
        text->data = arena_resize(text->arena, text->data, text->capacity, 1);
    }
    text->length += length;
    text->data[text->length] = '\0';
    return text->data + text->length - length;
}

void text_append(struct text *text, const char *bytes, size_t length)
{
    memcpy(extend(text, length), bytes, length);
}

void text_printf(struct text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    va_start(arguments, format);
    vsnprintf(extend(text, length), length + 1, format, arguments);
    va_end(arguments);
}

void text_append_shell(struct text *text, const char *word)
{
    const char *quote =
        *word && !word[strspn(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/")] ? ""
                                                                                                               : "'";
    text_printf(text, "%s", quote);
    for (; *word; word++)
        text_append(text, *word == '\'' ? "'\\''" : word, *word == '\'' ? 4 : 1);
    text_printf(text, "%s", quote);
}

static struct phrase with_unit(double amount, const char *prefix, const char *unit)
{
    struct phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, fabs(amount) < 9999 ? "%.4g %s%s" : "%.0f %s%s", amount, prefix, unit);
    return phrase;
}

struct phrase phrase_printf(const char *format, ...)
{
    struct phrase phrase;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(phrase.text, sizeof phrase.text, format, arguments);
    va_end(arguments);
    return phrase;
}

struct time_unit time_unit_for(double seconds)
{
    /* Seconds reach up to two hours, because that is how timeouts are written. */
    static const struct {
        double from, size;
        const char *name;
    } units[] = {{172800, 86400, "d"}, {7200, 3600, "h"},  {1, 1, "s"},
                 {1e-3, 1e-3, "ms"},   {1e-6, 1e-6, "us"}, {1e-15, 1e-9, "ns"}};
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (fabs(seconds) >= units[i].from)
            return (struct time_unit){units[i].size, units[i].name};
    return (struct time_unit){1, "s"};
}

struct phrase format_seconds(double seconds)
{
    struct time_unit unit = time_unit_for(seconds);
    return with_unit(fabs(seconds) >= 1e-15 ? seconds / unit.size_s : 0, "", unit.name);
}

struct phrase format_in_unit(double seconds, struct time_unit unit)
{
    double amount = seconds / unit.size_s;
    return with_unit(fabs(amount) < 1 ? round(amount * 1e4) / 1e4 + 0.0 : amount, "", unit.name);
}

static struct phrase scaled(double amount, double step, const char *const prefixes[6], const char *unit)
{
    int index = 0;
    for (; index < 5 && fabs(amount) >= step; index++)
        amount /= step;
    return with_unit(amount, prefixes[index], unit);
}

struct phrase format_bytes(double bytes)
{
    return scaled(bytes, 1024, (const char *const[]){"", "Ki", "Mi", "Gi", "Ti", "Pi"}, "B");
}

struct phrase format_si(double amount, const char *unit)
{
    return scaled(amount, 1000, (const char *const[]){"", "k", "M", "G", "T", "P"}, unit);
}

struct phrase format_count(int64_t count)
{
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRId64, count);
    struct phrase phrase = {{0}};
    for (int from = 0, to = 0; from < length; from++) {
        if (from > (count < 0) && (length - from) % 3 == 0)
            phrase.text[to++] = ',';
        phrase.text[to++] = digits[from];
    }
    return phrase;
}

struct phrase format_ranges(const int32_t *numbers, int32_t count)
{
    struct phrase phrase = {{0}};
    size_t length = 0;
    for (int32_t first = 0, last; first < count; first = last + 1) {
        char *end = phrase.text + length;
        size_t room = sizeof phrase.text - length;
        if (length > 56) {
            snprintf(end, room, ",... (%d in all)", count);
            break;
        }
        for (last = first; last + 1 < count && numbers[last + 1] == numbers[last] + 1;)
            last++;
        const char *comma = first ? "," : "";
        length += (size_t)(last > first ? snprintf(end, room, "%s%d-%d", comma, numbers[first], numbers[last])
                                        : snprintf(end, room, "%s%d", comma, numbers[first]));
    }
    return phrase;
}
