/* Numbers with units, as people write them: "1 GiB", "400Gbps", "1.5 µs", "50 mL/min". */
#pragma once

#include "base/error.h"
#include "base/key.h"

/* How a source writes its numbers. */
struct number_style {
    bool decimal_comma; /* "1,5" is one and a half */
    bool decimal_point; /* "1.5" is */
    bool grouped;       /* the other mark is known to separate thousands; if not, "2.250" beside "1,5" is ambiguous */
    bool likely_comma;  /* with neither: "1,500" is one and a half, and "1.500" is ambiguous */
    bool whole;         /* the number is a count, so "1,500" is fifteen hundred */
    const char *bare_unit; /* of a number with none, such as "ms" from a column's heading; may be null */
};

enum { SPELLING_MAX = 128 };

/* Puts ASCII in place of its typographic and full-width look-alikes. False if the text is too long. */
bool ascii_spelling(const char *text, char out[SPELLING_MAX]);

/* Notes which decimal mark `text` has, if it can be read in only one way. `whole` if it is a count. */
void number_style_learn(struct number_style *style, const char *text, bool whole);

/* The result is finite, and bytes are whole. The error gives the cause alone, with no place. `style` may be null. */
bool quantity_parse(const char *text, enum quantity quantity, const struct number_style *style, double *out,
                    struct error *error);

/* "a bandwidth, such as 400 Gb/s" */
const char *quantity_description(enum quantity quantity);
