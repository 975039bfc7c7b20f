#include "tests/validate/tables/table.h"

#include "base/names.h"
#include "base/value_tree.h"
#include "scenarios/read/set.h"

#include <stdarg.h>
#include <stdio.h>

extern const struct table_kind collectives_table, more_collectives_table, dispatch_table, training_steps_table;
extern const struct table_kind modern_steps_table, layouts_table, decode_table, rl_steps_table;

static const struct table_kind *const kinds[] = {
    &collectives_table, &more_collectives_table, &dispatch_table, &modern_steps_table,
    &layouts_table,     &decode_table,           &rl_steps_table, &training_steps_table,
};

/* No scenario sees these. */
static const char *const labels[] = {"id",          "series",     "group", "family",  "source",       "model", "grade",
                                     "implied_mfu", "host_bound", "notes", "assumed", "derived_from", NULL};

const struct table_kind *table_kind_of(const struct table *table, const char *path, struct error *error)
{
    for (size_t index = 0; index < COUNT_OF(kinds); index++) {
        int32_t lacking = 0;
        for (const char *const *name = kinds[index]->known_by; *name; name++)
            lacking++;
        VEC_EACH(column, &table->columns)
            lacking -= name_find(*column, kinds[index]->known_by) >= 0;
        if (lacking == 0)
            return kinds[index];
    }
    (void)FAIL(error, "%s:1: these are not the columns of any table of measurements; see docs/validation.md", path);
    return NULL;
}

void draft_set(struct draft *draft, const char *format, ...)
{
    char assignment[1 << 14];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(assignment, sizeof assignment, format, arguments);
    va_end(arguments);
    const struct value *value = draft->reader.error->status ? NULL : set_parse(&draft->reader, assignment);
    if (value)
        (void)set_value(&draft->reader, draft->root, value->key, value);
}

void draft_copy(struct draft *draft, const char *section, const char *const *columns)
{
    for (; *columns; columns++)
        if (*cell(draft->row, *columns))
            draft_set(draft, "%s.%s=%s", section, *columns, cell(draft->row, *columns));
}

void draft_model(struct draft *draft)
{
    struct value *path = value_create(draft->reader.arena, VALUE_TEXT);
    path->text = arena_printf(path->arena, "%s/%s", draft->models, cell(draft->row, "hf_config"));
    (void)set_value(&draft->reader, draft->root, "workload.model", path);
}

static struct value *inputs_of(struct arena *arena, const struct table_kind *kind, const struct value *row)
{
    return value_without(arena, value_without(arena, row, labels), kind->measured);
}

struct value *row_scenario(struct arena *arena, const struct table_kind *kind, const struct value *row,
                           const char *models, const text_vec *sets, struct error *error)
{
    struct draft draft = {
        inputs_of(arena, kind, row), models, value_create(arena, VALUE_MAP), {.arena = arena, .error = error}};
    kind->write_scenario(&draft);
    for (int32_t index = 0; sets && index < sets->count; index++)
        draft_set(&draft, "%s", sets->items[index]);
    return error->status ? NULL : draft.root;
}

struct value *row_predict(struct arena *arena, const struct table_kind *kind, const struct value *row,
                          const struct value *scenario, struct error *error)
{
    struct arena *scratch = arena_create(arena);
    struct scenario_source source;
    struct scenario resolved = {0};
    struct trial trial = {0};
    struct value *cells = NULL;
    if (scenario_open_tree(scratch, "row.yaml", scenario, &source, error) &&
        scenario_resolve(scratch, &source, NULL, &resolved, error) &&
        scenario_run(scratch, &resolved, NULL, &trial, error) &&
        (trial.result->stop == STOP_COMPLETED || FAIL(error, "the job did not complete"))) {
        cells = value_create(arena, VALUE_MAP);
        kind->predict(inputs_of(scratch, kind, row), trial.summary, cells);
    }
    arena_destroy(scratch);
    return cells;
}
