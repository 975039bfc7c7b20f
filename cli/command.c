/* What commands share: opening a scenario, and printing. */
#include "cli/command.h"

#include "base/json.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

bool command_split_run(struct invocation *call, const char *operand, const char **path, int64_t *run_id)
{
    const char *mark = strrchr(operand, '#');
    *path = operand;
    *run_id = 0;
    if (!mark || access(operand, F_OK) == 0 || !isdigit((unsigned char)mark[1]))
        return true;
    *path = arena_printf(call->arena, "%.*s", (int)(mark - operand), operand);
    struct reader reader = {.arena = call->arena, .error = call->error};
    return read_integer(&reader, &(struct value){.kind = VALUE_TEXT, .text = mark + 1, .file = operand}, 1, INT32_MAX,
                        run_id);
}

static bool open_stored_scenario(struct invocation *call, const char *path, int64_t run_id,
                                 struct scenario_source *source)
{
    struct stored_run *run = NEW(call->arena, struct stored_run);
    struct store *store = store_open(call->arena, path, call->error);
    if (!store)
        return false;
    store_load_run(store, run_id, run);
    if (!store_close(store) || !scenario_open_tree(call->arena, path, run->inputs.scenario, source, call->error))
        return false;
    source->stored = &run->inputs.files;
    return true;
}

bool command_open_scenario(struct invocation *call, const char *path, struct scenario_source *source)
{
    int64_t run_id;
    if (!command_split_run(call, path, &path, &run_id))
        return false;
    if (run_id || file_is_database(path))
        return open_stored_scenario(call, path, run_id, source);
    return scenario_open(call->arena, path, source, call->error);
}

struct run_inputs command_run_inputs(const struct scenario *scenario)
{
    return (struct run_inputs){scenario->name, scenario->experiment.seed, scenario->root, scenario->params,
                               scenario->files};
}

bool command_load_scenario(struct invocation *call, const char *path, struct scenario *scenario)
{
    struct scenario_source source;
    *scenario = (struct scenario){0};
    bool good = command_open_scenario(call, path, &source) &&
                scenario_resolve(call->arena, &source, &call->changes, scenario, call->error);
    print_warnings(&scenario->warnings);
    return good;
}

void print_text(const struct text *text)
{
    if (text->length)
        fwrite(text->data, 1, text->length, stdout);
}

void print_json(const struct value *value)
{
    struct text text = {.arena = arena_create(NULL)};
    value_to_json(value, true, &text);
    print_text(&text);
    arena_destroy(text.arena);
}

void print_answer(const struct invocation *call, const struct value *value, const struct text *text)
{
    if (call->json)
        print_json(value);
    else
        print_text(text);
}

void print_warnings(const text_vec *warnings)
{
    VEC_EACH(warning, warnings)
        fprintf(stderr, "warning: %s\n", *warning);
}
