/* podsim presets: lists the compiled-in presets, or prints one. */
#include "base/assets.h"
#include "cli/command.h"
#include "scenarios/read/formats/yaml.h"

#include <string.h>

struct preset {
    const char *kind, *name, *description, *yaml;
};

typedef VEC(struct preset) preset_vec;

static const char *first_comment(struct arena *arena, const char *yaml)
{
    if (*yaml != '#')
        return "";
    yaml += strspn(yaml, "# ");
    return arena_printf(arena, "%.*s", (int)strcspn(yaml, "\n"), yaml);
}

static preset_vec all_presets(struct arena *arena)
{
    static const char folder[] = "scenarios/presets/";
    preset_vec presets = {0};
    for (const struct asset *asset = assets; asset->path; asset++) {
        if (strncmp(asset->path, folder, strlen(folder)) != 0 || !path_has_suffix(asset->path, ".yaml"))
            continue;
        const char *kind = asset->path + strlen(folder), *file = path_last_part(asset->path);
        VEC_PUSH(arena, &presets,
                 (struct preset){arena_printf(arena, "%.*s", (int)strcspn(kind, "/"), kind),
                                 arena_printf(arena, "%.*s", (int)(strlen(file) - strlen(".yaml")), file),
                                 first_comment(arena, asset->data), asset->data});
    }
    return presets;
}

static struct value *describe(struct arena *arena, const struct preset *preset)
{
    struct value *item = value_create(arena, VALUE_MAP);
    value_put_text(item, "kind", preset->kind);
    value_put_text(item, "name", preset->name);
    value_put_text(item, "description", preset->description);
    return item;
}

static enum status list(struct invocation *call, const preset_vec *presets)
{
    struct value *result = value_create(call->arena, VALUE_MAP), *items = value_put_list(result, "presets");
    struct text text = {.arena = call->arena};
    const char *kind = "";
    VEC_EACH(preset, presets) {
        value_put(items, NULL, describe(call->arena, preset));
        if (strcmp(kind, preset->kind) != 0)
            text_printf(&text, "%s%s\n", *kind ? "\n" : "", preset->kind);
        kind = preset->kind;
        text_printf(&text, "  %-18s %s\n", preset->name, preset->description);
    }
    print_answer(call, result, &text);
    return STATUS_OK;
}

static enum status show(struct invocation *call, const struct preset *preset)
{
    if (!call->json) {
        print_text(&(struct text){.data = (char *)preset->yaml, .length = strlen(preset->yaml)});
        return STATUS_OK;
    }
    struct value *result = describe(call->arena, preset);
    struct value *settings = value_from_yaml_text(call->arena, preset->name, preset->yaml, call->error);
    if (!settings)
        return call->error->status;
    value_put(result, "preset", settings);
    print_json(result);
    return STATUS_OK;
}

static const char *const *all_names(struct arena *arena)
{
    const preset_vec all = all_presets(arena);
    text_vec names = {0};
    VEC_EACH(preset, &all)
        VEC_PUSH(arena, &names, preset->name);
    VEC_PUSH(arena, &names, NULL);
    return names.items;
}

static enum status presets_main(struct invocation *call)
{
    preset_vec all = all_presets(call->arena), named = {0}, of_kind = {0};
    if (!call->operands.count)
        return list(call, &all);
    const char *wanted = call->operands.items[0];
    VEC_EACH(preset, &all) {
        if (name_matches(wanted, preset->name) ||
            name_matches(wanted, arena_printf(call->arena, "%s/%s", preset->kind, preset->name)))
            VEC_PUSH(call->arena, &named, *preset);
        if (name_matches(wanted, preset->kind))
            VEC_PUSH(call->arena, &of_kind, *preset);
    }
    if (named.count == 1)
        return show(call, named.items);
    if (of_kind.count)
        return list(call, &of_kind);
    /* A name is most likely a system's, which comes last. */
    if (named.count && strcmp(named.items[named.count - 1].kind, "systems") == 0)
        return show(call, &named.items[named.count - 1]);
    if (named.count)
        error_set(call->error, STATUS_BAD_INPUT, "several presets are called '%s': write %s/%s or %s/%s", wanted,
                  named.items[0].kind, wanted, named.items[1].kind, wanted);
    else
        error_set(call->error, STATUS_BAD_INPUT, "unknown preset '%.80s'; %s", wanted,
                  name_advice(call->arena, wanted, all_names(call->arena)));
    return STATUS_BAD_INPUT;
}

const struct command command_presets = {
    .name = "presets",
    .operands = "[NAME]",
    .summary = "List the presets, or print one as YAML",
    .description = "Lists the presets, or prints one as YAML to copy and change. NAME may also be a kind, such as\n"
                   "chips, or both, as in chips/h100.",
    .examples = "podsim presets\npodsim presets dgx-h100 > my-system.yaml",
    .operands_max = 1,
    .prints_json = true,
    .operand_words = all_names,
    .main = presets_main,
};
