/* A tree of plain data, as JSON and YAML hold it. Scenarios are read into one, and summaries are built as one. */
#pragma once

#include "base/vec.h"

#include <string.h>

enum value_kind { VALUE_NULL, VALUE_BOOL, VALUE_NUMBER, VALUE_TEXT, VALUE_LIST, VALUE_MAP };

struct value {
    struct arena *arena;
    enum value_kind kind;
    double number;                /* 0 or 1 for a bool */
    const char *text;             /* also the spelling of a number or bool that was read from a file */
    VEC(struct value *) children; /* of a list or a map, in order */
    struct value *parent;
    const char *key;  /* in a map */
    const char *file; /* where it was read, if it was */
    int32_t line;
};

struct value *value_create(struct arena *arena, enum value_kind kind);
struct value *value_copy(struct arena *arena, const struct value *value);

/* Appends `child` to a list (with a null key), or sets it in a map. Returns the child. Keys and text are copied. */
struct value *value_put(struct value *parent, const char *key, struct value *child);
struct value *value_put_map(struct value *parent, const char *key);
struct value *value_put_list(struct value *parent, const char *key);
void value_put_bool(struct value *parent, const char *key, bool truth);
void value_put_number(struct value *parent, const char *key, double number);
void value_put_text(struct value *parent, const char *key, const char *text);
struct value *value_put_texts(struct value *parent, const char *key, const text_vec *texts); /* as a list */

/* Null, or the fallback, if `map` is null, is no map, or has no such child of that kind. */
struct value *value_get(const struct value *map, const char *key);
double value_get_number(const struct value *map, const char *key, double fallback);
const char *value_get_text(const struct value *map, const char *key, const char *fallback);

/* A large table compares millions, which mostly are one pointer or differ in their first letter. */
static inline bool keys_are_equal(const char *key, const char *other)
{
    return key == other || (*key == *other && strcmp(key, other) == 0);
}
