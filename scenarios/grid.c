#include "scenarios/grid.h"

#include "base/map.h"
#include "scenarios/read/formats/text.h"
#include "scenarios/read/set.h"

#include <stdlib.h>
#include <string.h>

enum { RANGE_DIGITS_MAX = 15 };

/* As in YAML, a quote opens a string only where a value starts. Null if a bracket or a quote is left open. */
static const char *end_of_value(const char *at)
{
    int32_t depth = 0;
    char quote = 0, previous = ',';
    for (; *at && (*at != ',' || depth > 0 || quote); at++) {
        if (quote && at[1] && (quote == '"' ? *at == '\\' : *at == '\'' && at[1] == '\''))
            at++;
        else if (*at == quote)
            quote = 0;
        else if (!quote && strchr("\"'", *at) && strchr(",[{:", previous))
            quote = *at;
        else if (!quote)
            depth += (strchr("[{(", *at) != NULL) - (depth > 0 && strchr("]})", *at));
        if (*at != ' ')
            previous = *at;
    }
    return depth > 0 || quote ? NULL : at;
}

static bool parse_range(const char *text, long long *first, long long *last)
{
    size_t digits = strspn(text, "0123456789");
    if (digits == 0 || digits > RANGE_DIGITS_MAX || strncmp(text + digits, "..", 2) != 0)
        return false;
    const char *end = text + digits + 2;
    digits = strspn(end, "0123456789");
    if (digits == 0 || digits > RANGE_DIGITS_MAX || end[digits])
        return false;
    *first = strtoll(text, NULL, 10);
    *last = strtoll(end, NULL, 10);
    return true;
}

/* The readers take every change for one made by --set. */
static void blame_vary(struct error *error, const char *path)
{
    size_t skipped = strlen(FROM_SET " ");
    if (strncmp(error->message, FROM_SET " ", skipped) != 0 ||
        strncmp(error->message + skipped, path, strlen(path)) != 0)
        return;
    const struct error cause = *error;
    error_set(error, cause.status, "--vary %s", cause.message + skipped);
}

static bool add_values(struct arena *arena, struct grid_axis *axis, const char *text, struct error *error)
{
    long long first, last;
    if (!*text)
        return FAIL(error, "--vary %s: value %d is empty; null removes a key", axis->path, axis->values.count + 1);
    if (!parse_range(text, &first, &last)) {
        VEC_PUSH(arena, &axis->values, text);
        if (set_parse(&(struct reader){.arena = arena, .error = error}, arena_printf(arena, "%s=%s", axis->path, text)))
            return true;
        blame_vary(error, axis->path);
        return false;
    }
    if (first > last || last - first >= GRID_POINTS_MAX - axis->values.count)
        return FAIL(error, "--vary %s: the range %s must go upward, through at most %s values", axis->path, text,
                    format_count(GRID_POINTS_MAX).text);
    for (; first <= last; first++)
        VEC_PRINTF(arena, &axis->values, "%lld", first);
    return true;
}

static bool check_distinct(struct arena *arena, const struct grid_axis *axis, struct error *error)
{
    struct map seen = {0};
    VEC_EACH(value, &axis->values) {
        void **earlier = map_slot(arena, &seen, hash_text(0, *value));
        if (*earlier && strcmp(*earlier, *value) == 0)
            return FAIL(error, "--vary %s: %.200s is given twice", axis->path, *value);
        *earlier = (void *)*value;
    }
    return true;
}

bool grid_parse_axis(struct arena *arena, const char *written, struct grid_axis *axis, struct error *error)
{
    size_t length = strcspn(written, "=");
    *axis = (struct grid_axis){.path = text_trim(arena, written, length)};
    if (!*axis->path || !written[length])
        return FAIL(error, "--vary %.200s: expected PATH=A,B,C, such as workload.parallel.tp=2,4,8", written);
    for (const char *at = written + length; *at;) {
        const char *start = at + 1;
        if (!(at = end_of_value(start)))
            return FAIL(error, "--vary %s: a bracket or a quote is not closed in '%.200s'", axis->path, start);
        if (!add_values(arena, axis, text_trim(arena, start, (size_t)(at - start)), error))
            return false;
    }
    return check_distinct(arena, axis, error);
}

static double combinations(const struct grid *grid)
{
    double count = 1;
    VEC_EACH(axis, &grid->axes)
        count *= axis->values.count;
    return count;
}

static bool check_size(const struct grid *grid, struct error *error)
{
    double count = combinations(grid) * MAX(grid->variants.count, 1);
    return count <= GRID_POINTS_MAX ||
           FAIL(error, "the sweep has %.0f points or more; the limit is %s", count, format_count(GRID_POINTS_MAX).text);
}

bool grid_add_scenario(struct grid *grid, const struct scenario_source *source, struct error *error)
{
    text_vec names = grid->changes.case_name ? (text_vec){0} : scenario_case_names(grid->arena, source);
    if (names.count == 0)
        VEC_PUSH(grid->arena, &names, grid->changes.case_name);
    VEC_EACH(name, &names)
        VEC_PUSH(grid->arena, &grid->variants, (struct grid_variant){source, *name});
    return check_size(grid, error);
}

/* Whether setting `path` undoes a change to `earlier`. */
static bool replaces(const char *path, const char *earlier)
{
    size_t length = strlen(path);
    return strncmp(path, earlier, length) == 0 && strchr(".[= ", earlier[length]);
}

bool grid_add_axis(struct grid *grid, const char *written, struct error *error)
{
    struct grid_axis axis;
    if (!grid_parse_axis(grid->arena, written, &axis, error))
        return false;
    VEC_EACH(earlier, &grid->axes)
        if (replaces(axis.path, earlier->path))
            return FAIL(error, "--vary %s would undo the --vary %s before it", axis.path, earlier->path);
    VEC_EACH(set, &grid->changes.sets)
        if (replaces(axis.path, *set))
            return FAIL(error, "--vary %s would undo --set %.200s; to apply that after it, give it as a --vary",
                        axis.path, *set);
    if (grid->changes.seed && strcmp(axis.path, "seed") == 0)
        return FAIL(error, "--seed would undo --vary seed");
    VEC_PUSH(grid->arena, &grid->axes, axis);
    return check_size(grid, error);
}

int32_t grid_point_count(const struct grid *grid)
{
    return (int32_t)combinations(grid) * grid->variants.count;
}

/* Reading stops at the first error, which may come before all the changes are made. */
static void describe_invalid(struct arena *arena, const struct grid_variant *variant, const text_vec *sets,
                             struct scenario *scenario)
{
    struct value *params = value_copy(arena, scenario->params);
    VEC_EACH(set, sets) {
        const struct value *value = set_parse(&(struct reader){.arena = arena, .error = &(struct error){0}}, *set);
        if (value)
            value_put(params, value->key, value_copy(arena, value));
    }
    scenario->params = params;
    scenario->name = value_get_text(scenario->root, "name", path_last_part(variant->source->path));
    scenario->case_name = scenario->case_name ? scenario->case_name : variant->case_name;
    int64_t seed = 1;
    read_integer(&(struct reader){.arena = arena, .error = &(struct error){0}}, value_get(scenario->root, "seed"), 0,
                 INT64_MAX, &seed);
    scenario->experiment.seed = (uint64_t)seed;
}

bool grid_resolve(struct arena *arena, const struct grid *grid, int32_t point, struct scenario *scenario,
                  struct error *error)
{
    int32_t stride = (int32_t)combinations(grid);
    const struct grid_variant *variant = &grid->variants.items[point / stride];
    struct scenario_changes changes = {.case_name = variant->case_name, .seed = grid->changes.seed};
    VEC_EXTEND(arena, &changes.sets, &grid->changes.sets);
    VEC_EACH(axis, &grid->axes) {
        stride /= axis->values.count;
        const char *value = axis->values.items[point / stride % axis->values.count];
        VEC_PRINTF(arena, &changes.sets, "%s=%s", axis->path, value);
    }
    if (scenario_resolve(arena, variant->source, &changes, scenario, error))
        return true;
    describe_invalid(arena, variant, &changes.sets, scenario);
    VEC_EACH(axis, &grid->axes)
        blame_vary(error, axis->path);
    return false;
}

bool grid_check(const struct grid *grid, struct error *error)
{
    int32_t count = grid_point_count(grid);
    struct error first = {0}, later;
    for (int32_t point = 0; point < count; point++) {
        struct arena *arena = arena_create(NULL);
        bool valid = grid_resolve(arena, grid, point, &(struct scenario){0}, point == 0 ? &first : &later);
        arena_destroy(arena);
        if (valid)
            return true;
    }
    *error = first;
    if (count > 1)
        error_prefix(error, "none of the %s points is valid; the first: ", format_count(count).text);
    return false;
}
