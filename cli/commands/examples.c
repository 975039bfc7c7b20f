/* podsim examples: finds the scenarios that came with the program. */
#include "cli/command.h"

#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Beside the program, so that an installed tree can be moved: as installed, or else as built in a checkout. */
static const char *find_scenarios(struct arena *arena, const char *invoked_as)
{
    static const char *const places[] = {"../share/podsim/scenarios", "../scenarios", "../../scenarios"};
    char program[PATH_MAX], folder[PATH_MAX];
    if (!realpath("/proc/self/exe", program) && !realpath(invoked_as, program))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (realpath(path_beside(arena, program, places[i]), folder) &&
            access(arena_printf(arena, "%s/examples", folder), R_OK) == 0)
            return arena_text(arena, folder);
    return NULL;
}

static text_vec scenarios_in(struct arena *arena, const char *folder)
{
    struct text pattern = {.arena = arena};
    for (; *folder; folder++)
        text_printf(&pattern, "%s%c", strchr("*?[\\", *folder) ? "\\" : "", *folder);
    glob_t found = {0};
    glob(arena_printf(arena, "%s/examples/*.yaml", pattern.data), 0, NULL, &found);
    glob(arena_printf(arena, "%s/hangs/*.yaml", pattern.data), GLOB_APPEND, NULL, &found);
    text_vec paths = {0};
    for (size_t i = 0; i < found.gl_pathc; i++)
        VEC_PUSH(arena, &paths, arena_text(arena, found.gl_pathv[i]));
    globfree(&found);
    return paths;
}

static text_vec all_examples(struct arena *arena, const char *invoked_as)
{
    const char *folder = find_scenarios(arena, invoked_as);
    return folder ? scenarios_in(arena, folder) : (text_vec){0};
}

static const char *name_of(struct arena *arena, const char *path)
{
    const char *file = path_last_part(path);
    return arena_printf(arena, "%.*s", (int)(strlen(file) - strlen(".yaml")), file);
}

static const char *const *all_names(struct arena *arena)
{
    text_vec names = all_examples(arena, "podsim");
    VEC_EACH(name, &names)
        *name = name_of(arena, *name);
    VEC_PUSH(arena, &names, NULL);
    return names.items;
}

static enum status examples_main(struct invocation *call)
{
    const text_vec paths = all_examples(call->arena, call->program);
    const char *wanted = call->operands.count ? path_last_part(call->operands.items[0]) : NULL;
    struct value *result = value_create(call->arena, VALUE_MAP), *list = value_put_list(result, "examples");
    struct text text = {.arena = call->arena};
    text_vec names = {0};
    VEC_EACH(path, &paths) {
        const char *file = path_last_part(*path), *name = name_of(call->arena, *path);
        VEC_PUSH(call->arena, &names, name);
        if (wanted && !name_matches(wanted, name) && !name_matches(wanted, file))
            continue;
        struct value *item = value_put_map(list, NULL);
        value_put_text(item, "name", name);
        value_put_text(item, "path", *path);
        text_printf(&text, "%s\n", *path);
    }
    VEC_PUSH(call->arena, &names, NULL);
    if (!paths.count)
        error_set(call->error, STATUS_BAD_INPUT,
                  "found no examples: `make install` puts them in share/podsim, beside the bin that holds podsim");
    else if (!text.length)
        error_set(call->error, STATUS_BAD_INPUT, "unknown example '%.80s'; %s", wanted,
                  name_advice(call->arena, wanted, names.items));
    else
        print_answer(call, result, &text);
    return text.length ? STATUS_OK : STATUS_BAD_INPUT;
}

const struct command command_examples = {
    .name = "examples",
    .operands = "[NAME]",
    .summary = "Print the paths of the example scenarios and known hangs, or of one",
    .description = "Each file starts with a comment that says what it shows.",
    .examples = "podsim run \"$(podsim examples llama3-70b)\" -o demo.db",
    .operands_max = 1,
    .operand_words = all_names,
    .prints_json = true,
    .main = examples_main,
};
