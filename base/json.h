/* Value trees to and from JSON. */
#pragma once

#include "base/error.h"
#include "base/format.h"
#include "base/value.h"

enum { JSON_DEPTH_MAX = 200 };

/* Numbers keep every digit; one that is not finite becomes null, and bytes that are not UTF-8 become U+FFFD.
 * `pretty` indents, and ends with a newline. */
void value_to_json(const struct value *value, bool pretty, struct text *out);

/* The fewest digits that read back as the same finite number; whole numbers in full. */
struct phrase format_exact(double number);

/* Appends `text` as a JSON string, quotes included. */
void text_append_json(struct text *out, const char *text);

/* Parses UTF-8, noting `path` and the line in each value. For documents that fit in memory many times over: stream
 * larger ones with yajl. Comments are allowed, and duplicate keys refused. Null on error. */
struct value *value_from_json(struct arena *arena, const char *path, const char *data, size_t size,
                              struct error *error);
