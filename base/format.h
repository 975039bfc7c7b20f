/* Text for people: a growing buffer, and quantities with their units. */
#pragma once

#include "base/arena.h"

/* Start one as `struct text text = {.arena = arena}`. `data` is null until something is added. */
struct text {
    struct arena *arena;
    char *data;
    size_t length, capacity;
};

void text_append(struct text *text, const char *bytes, size_t length);
void text_printf(struct text *text, const char *format, ...) PRINTF_LIKE(2, 3);

/* As one word of a shell command. */
void text_append_shell(struct text *text, const char *word);

/* Returned by value, so that `printf("%s", format_seconds(t).text)` needs no buffer. */
struct phrase {
    char text[128];
};

struct phrase phrase_printf(const char *format, ...) PRINTF_LIKE(1, 2); /* cut to fit */
struct phrase format_seconds(double seconds);                           /* "23.5 ms", "600 s", "2.5 h" */
struct phrase format_bytes(double bytes);                               /* "64 MiB" */
struct phrase format_si(double amount, const char *unit);               /* "450 GB/s", "1.2 kW" */
struct phrase format_count(int64_t count);                              /* "16,384" */
/* Ascending numbers as "0-3,8"; a long set is cut short, with its size. */
struct phrase format_ranges(const int32_t *numbers, int32_t count);

/* For a column of times, which reads best in one unit. */
struct time_unit {
    double size_s;
    const char *name;
};
struct time_unit time_unit_for(double seconds);
struct phrase format_in_unit(double seconds, struct time_unit unit);
