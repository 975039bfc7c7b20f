#include "scenarios/import/import.h"

#include "scenarios/read/formats/yaml.h"
#include "scenarios/scenario.h"

#include <string.h>

void import_start(struct import *import, const char *kind)
{
    import->comment = import->table = (struct text){.arena = import->arena};
    import->report = value_create(import->arena, VALUE_MAP);
    import->scenario = value_create(import->arena, VALUE_MAP);
    value_put_text(import->report, "kind", kind);
    value_put_number(import->scenario, "version", 1);
    text_printf(&import->comment, "Written by `podsim import %s`.\n", kind);
}

bool import_settle_rank_count(const struct import *import, int32_t *count)
{
    if (import->rank_count && import->rank_count < *count)
        return FAIL(import->error, "--ranks is %d, but the files speak of rank %d", import->rank_count, *count - 1);
    *count = MAX(*count, import->rank_count);
    return true;
}

struct value *import_put_switch(struct import *import, int32_t chips, const char *bandwidth)
{
    struct value *system = value_put_map(import->scenario, "system");
    struct value *tier = value_put_map(value_put_list(system, "fabric"), NULL);
    value_put_text(tier, "kind", "switch");
    value_put_number(tier, "size", MAX(chips, 2));
    value_put_text(tier, "bandwidth", bandwidth);
    value_put_text(tier, "latency", "1 us");
    return system;
}

bool import_run(const struct import *import, struct trial *trial)
{
    struct scenario_source source = {0};
    struct scenario scenario = {0};
    *trial = (struct trial){0};
    return scenario_open_tree(import->arena, "the scenario", import->scenario, &source, import->error) &&
           scenario_resolve(import->arena, &source, NULL, &scenario, import->error) &&
           scenario_run(import->arena, &scenario, NULL, trial, import->error);
}

struct text import_scenario_text(const struct import *import)
{
    enum { COLUMNS = 110 };
    struct text text = {.arena = import->arena};
    size_t column = 0;
    struct text comment = {.arena = import->arena};
    text_printf(&comment, "%s", import->comment.data);
    VEC_EACH(note, &import->notes)
        text_printf(&comment, "%s\n", *note);
    for (const char *at = comment.data; *at; at++) {
        bool breaks = *at == '\n' || (*at == ' ' && column + strcspn(at + 1, " \n") >= COLUMNS);
        /* Names come from the files, and YAML has more ways than one to end a line. */
        const char *shown = *at >= ' ' && *at <= '~' ? at : "?";
        if (column == 0)
            text_append(&text, "# ", 2);
        text_append(&text, breaks ? "\n" : shown, 1);
        column = breaks ? 0 : column + 1;
    }
    value_to_yaml(import->scenario, &text);
    return text;
}
