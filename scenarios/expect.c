#include "scenarios/expect.h"

#include "base/json.h"
#include "base/ranks.h"
#include "models/diagnosis/cause.h"
#include "models/diagnosis/verdict.h"
#include "scenarios/read/scalar.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define TOLERANCE 1e-6

/* Fields that a summary has only after some runs. */
static const char *const occasional_fields[] = {
    "diagnosis",    "diagnoses", "waiting",           "waiting_calls", "step_time_s",         "mfu",
    "tokens_per_s", "campaign",  "peak_memory_bytes", "fits_memory",   "owned_bytes_by_node", NULL,
};
static const char *const rank_sets[] = {"ranks", "other_side", "waiting_for", NULL};

struct comparison {
    struct reader *reader;
    struct value *differences;
    const struct value *summary;
};

/* A field of the summary, which may be absent. */
struct field {
    const char *path, *key;
    const struct value *actual;
};

static const char *as_json(struct arena *arena, const struct value *value)
{
    if (!value || value->kind == VALUE_NULL)
        return "nothing";
    if (value->kind == VALUE_TEXT)
        return value->text;
    struct text text = {.arena = arena};
    value_to_json(value, false, &text);
    return text.data;
}

static void differ(const struct comparison *comparison, const struct field *field, const char *expected,
                   const char *actual)
{
    struct value *difference = value_put_map(comparison->differences, NULL);
    value_put_text(difference, "path", field->path);
    value_put_text(difference, "expected", expected);
    value_put_text(difference, "actual", actual ? actual : as_json(comparison->reader->arena, field->actual));
}

static bool is_kind(const struct field *field, enum value_kind kind)
{
    return field->actual && field->actual->kind == kind;
}

static enum quantity quantity_of(const char *key)
{
    if (strstr(key, "bytes_per_s"))
        return QUANTITY_BANDWIDTH;
    if (strstr(key, "bytes"))
        return QUANTITY_BYTES;
    if (path_has_suffix(key, "_s") && !path_has_suffix(key, "_per_s"))
        return QUANTITY_TIME;
    return path_has_suffix(key, "_w") ? QUANTITY_POWER : QUANTITY_FRACTION;
}

static bool is_range(const struct value *expected)
{
    int32_t bounds = (value_get(expected, "min") != NULL) + (value_get(expected, "max") != NULL);
    return bounds && bounds == expected->children.count;
}

static bool compare_number(const struct comparison *comparison, const struct value *expected, const struct field *field)
{
    struct reader *reader = comparison->reader;
    const struct value *min = is_range(expected) ? value_get(expected, "min") : expected;
    const struct value *max = is_range(expected) ? value_get(expected, "max") : expected;
    double low = -INFINITY, high = INFINITY;
    if (!read_quantity(reader, min, quantity_of(field->key), &low) ||
        !read_quantity(reader, max, quantity_of(field->key), &high))
        return false;
    if (low > high)
        return FAIL_AT(reader, expected, "min is more than max");
    if (is_kind(field, VALUE_NUMBER) && field->actual->number >= low - fabs(low) * TOLERANCE &&
        field->actual->number <= high + fabs(high) * TOLERANCE)
        return true;

    struct arena *arena = reader->arena;
    const char *wanted = min == max ? as_json(arena, min)
                         : !max     ? arena_printf(arena, "at least %s", as_json(arena, min))
                         : !min     ? arena_printf(arena, "at most %s", as_json(arena, max))
                                    : arena_printf(arena, "%s to %s", as_json(arena, min), as_json(arena, max));
    differ(comparison, field, wanted, NULL);
    return true;
}

static const char *ranks_text(struct arena *arena, int32_vec ranks)
{
    return arena_printf(arena, "[%s]", format_ranges(ranks.items, ranks.count).text);
}

static bool compare_ranks(const struct comparison *comparison, const struct value *expected, const struct field *field)
{
    struct arena *arena = comparison->reader->arena;
    int32_vec wanted = {0}, found = ranks_of_list(arena, field->actual);
    bool none = expected->kind == VALUE_LIST && !expected->children.count;
    bool all = expected->kind == VALUE_TEXT && name_matches(expected->text, "all");
    int32_t bound = all ? (int32_t)value_get_number(comparison->summary, "ranks", 0) : 0;
    if (!none && !read_ranks(comparison->reader, expected, bound, &wanted))
        return false;
    ranks_sort(&wanted);
    ranks_sort(&found);
    if (wanted.count != found.count ||
        (found.count && memcmp(wanted.items, found.items, (size_t)found.count * sizeof *found.items) != 0))
        differ(comparison, field, ranks_text(arena, wanted), ranks_text(arena, found));
    return true;
}

static bool compare_scalar(const struct comparison *comparison, const struct value *expected, const struct field *field)
{
    struct reader *reader = comparison->reader;
    const char *const *names = !strcmp(field->path, "outcome") ? outcome_names
                               : !strcmp(field->key, "cause")  ? cause_names
                                                               : NULL;
    const char *text = expected->text ? expected->text : as_json(reader->arena, expected);
    int32_t index = 0;
    bool truth = false;
    if (is_kind(field, VALUE_TEXT) && !strcmp(field->actual->text, text))
        return true;
    if (names && !read_choice(reader, expected, names, &index))
        return false;
    if (is_kind(field, VALUE_BOOL) && !read_bool(reader, expected, &truth))
        return false;
    bool same = is_kind(field, VALUE_BOOL)
                    ? truth == (field->actual->number != 0)
                    : names && is_kind(field, VALUE_TEXT) && !strcmp(field->actual->text, names[index]);
    if (!same)
        differ(comparison, field, text, NULL);
    return true;
}

/* A field that is absent is a failed expectation if another run could have had it, and otherwise a slip. */
static bool check_absence(const struct comparison *comparison, const struct value *expected, const struct value *map,
                          const char *key)
{
    struct arena *arena = comparison->reader->arena;
    text_vec names = {0};
    VEC_EACH(child, &map->children)
        VEC_PUSH(arena, &names, (*child)->key);
    for (const char *const *name = occasional_fields; map == comparison->summary && *name; name++) {
        if (!strcmp(*name, key))
            return true;
        if (!value_get(map, *name))
            VEC_PUSH(arena, &names, *name);
    }
    VEC_PUSH(arena, &names, NULL);
    bool cut_short = map == comparison->summary && value_get(map, "diagnosis");
    if (cut_short && !name_nearest(key, names.items))
        return true;
    return FAIL_AT(comparison->reader, expected, "the summary has no field '%s'; %s", key,
                   name_advice(arena, key, names.items));
}

/* Follows a key, which may be a dotted path. */
static bool descend(const struct comparison *comparison, const struct value *expected, struct field *field)
{
    struct arena *arena = comparison->reader->arena;
    field->path = *field->path ? arena_printf(arena, "%s.%s", field->path, expected->key) : expected->key;
    char *rest = NULL;
    for (char *key = strtok_r(arena_text(arena, expected->key), ".", &rest); key; key = strtok_r(NULL, ".", &rest)) {
        const struct value *parent = field->actual;
        char *end;
        long index = strtol(key, &end, 10);
        if (parent && parent->kind == VALUE_LIST && !*end) {
            field->actual = index >= 0 && index < parent->children.count ? parent->children.items[index] : NULL;
            continue;
        }
        field->key = key;
        field->actual = value_get(parent, key);
        if (!field->actual && parent && parent->kind == VALUE_MAP && !check_absence(comparison, expected, parent, key))
            return false;
    }
    return true;
}

/* Recurses no deeper than the summary goes. */
static bool compare(const struct comparison *comparison, const struct value *expected, struct field field)
{
    struct arena *arena = comparison->reader->arena;
    bool absent = !field.actual || is_kind(&field, VALUE_NULL);
    if (expected->kind == VALUE_NULL || absent) {
        bool empty = expected->kind == VALUE_NULL || (expected->kind == VALUE_LIST && !expected->children.count);
        if (empty != absent)
            differ(comparison, &field, as_json(arena, expected), NULL);
        return true;
    }
    if (is_kind(&field, VALUE_LIST) && name_find(field.key, rank_sets) >= 0)
        return compare_ranks(comparison, expected, &field);
    if (value_get(field.actual, "mean") && (is_range(expected) || expected->kind == VALUE_NUMBER))
        field.actual = value_get(field.actual, "mean");
    if (is_kind(&field, VALUE_NUMBER) && (expected->kind != VALUE_MAP || is_range(expected)))
        return compare_number(comparison, expected, &field);
    if (expected->kind < VALUE_LIST && field.actual->kind < VALUE_LIST)
        return compare_scalar(comparison, expected, &field);
    if (is_kind(&field, VALUE_NUMBER))
        return FAIL_AT(comparison->reader, expected, "this field is a number: give a value, or {min, max}");
    if (expected->kind != field.actual->kind)
        return FAIL_AT(comparison->reader, expected, "this field is %s",
                       is_kind(&field, VALUE_MAP)    ? "a map"
                       : is_kind(&field, VALUE_LIST) ? "a list"
                                                     : "a single value");

    bool list = expected->kind == VALUE_LIST;
    if (list && expected->children.count != field.actual->children.count)
        differ(comparison, &field, arena_printf(arena, "a list of %d", expected->children.count),
               arena_printf(arena, "a list of %d", field.actual->children.count));
    for (int32_t i = 0; i < expected->children.count && (!list || i < field.actual->children.count); i++) {
        struct field inner = field;
        if (list)
            inner =
                (struct field){arena_printf(arena, "%s.%d", field.path, i), field.key, field.actual->children.items[i]};
        if ((!list && !descend(comparison, expected->children.items[i], &inner)) ||
            !compare(comparison, expected->children.items[i], inner))
            return false;
    }
    return true;
}

bool expect_compare(struct reader *reader, const struct value *expect, const struct value *summary,
                    struct value *differences)
{
    if (!expect || !expect->children.count) {
        struct value *completed = value_create(reader->arena, VALUE_MAP);
        value_put_text(completed, "outcome", "completed");
        expect = completed;
    }
    struct comparison comparison = {reader, differences, summary};
    return compare(&comparison, expect, (struct field){"", "", summary});
}
