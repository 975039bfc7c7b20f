#include "tests/fuzz/harness.h"

#include "scenarios/read/formats/yaml.h"

#include <stdio.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena *arena = arena_create(NULL);
    char *copy = arena_alloc(arena, size + 1, 1);
    memcpy(copy, data, size);
    struct error error = {0};
    fuzz(arena, &(struct file){"input", "input", copy, size}, &error);
    arena_destroy(arena);
    return 0;
}

bool fuzz_load(struct arena *arena, const struct file *yaml, const struct file *named, struct scenario *scenario,
               struct error *error)
{
    const struct value *root = value_from_yaml(arena, yaml, error);
    struct scenario_source source = {0};
    if (!root || !scenario_open_tree(arena, yaml->path, root, &source, error))
        return false;
    file_vec stored = {&named, named != NULL, 1};
    source.stored = &stored;
    return scenario_resolve(arena, &source, NULL, scenario, error);
}

void fuzz_load_with(struct arena *arena, const char *yaml, const char *name, const struct file *file,
                    struct error *error)
{
    struct scenario scenario = {0};
    fuzz_load(arena, &(struct file){"scenario.yaml", "scenario.yaml", yaml, strlen(yaml)},
              &(struct file){name, name, file->data, file->size}, &scenario, error);
}

bool fuzz_next_part(struct arena *arena, const struct file *file, size_t *at, int32_t rank, struct input *part)
{
    if (*at > file->size)
        return false;
    size_t end = *at;
    while (end < file->size && strncmp(file->data + end, "\n--\n", 4) != 0)
        end++;
    *part = (struct input){.path = arena_printf(arena, "rank_%d", rank), .data = file->data + *at, .size = end - *at};
    *at = end + 4;
    return true;
}

struct import fuzz_import(struct arena *arena, struct error *error)
{
    struct import import = {.arena = arena, .error = error, .path = "", .table_name = "table.csv"};
    import_start(&import, "fuzz");
    return import;
}

void fuzz_check_import(const struct import *import)
{
    struct text text = import_scenario_text(import);
    /* Building a large fabric would take most of the time. */
    if (value_get_number(import->report, "ranks", 0) > 64)
        return;
    struct scenario scenario = {0};
    struct file table = {import->table_name, import->table_name, import->table.data, import->table.length};
    bool loads = fuzz_load(import->arena, &(struct file){"scenario.yaml", "scenario.yaml", text.data, text.length},
                           &table, &scenario, import->error);
    if (!loads)
        fprintf(stderr, "%s\n%s", import->error->message, text.data);
    ASSERT(loads);
}
