#include "scenarios/read/reader.h"

#include "base/assets.h"
#include "scenarios/read/formats/yaml.h"
#include "scenarios/read/scalar.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { PRESET_CHAIN_MAX = 16 };

static const char *place_of(struct reader *reader, const struct value *at)
{
    const struct value *located = at;
    while (located && !located->file)
        located = located->parent;
    const char *file = located ? located->file : reader->path;
    const char *path = value_path(reader->arena, at), *colon = *path ? ": " : "";
    if (!file)
        return arena_printf(reader->arena, "%s%s", path, colon);
    if (strncmp(file, "--", 2) == 0)
        return arena_printf(reader->arena, "%s%s%s: ", file, *path && strcmp(file, FROM_SET) == 0 ? " " : "",
                            strcmp(file, FROM_SET) == 0 ? path : "");
    if (!located || !located->line)
        return arena_printf(reader->arena, "%s: %s%s", file, path, colon);
    return arena_printf(reader->arena, "%s:%d: %s%s", file, located->line, path, colon);
}

void reader_locate_error(struct reader *reader, const struct value *at)
{
    error_prefix(reader->error, "%s", place_of(reader, at));
}

void reader_error(struct reader *reader, const struct value *at, const char *format, ...)
{
    struct error cause = {.status = STATUS_BAD_INPUT};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause.message, sizeof cause.message, format, arguments);
    va_end(arguments);
    *reader->error = cause;
    reader_locate_error(reader, at);
}

void reader_warn(struct reader *reader, const struct value *at, const char *format, ...)
{
    struct error cause;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause.message, sizeof cause.message, format, arguments);
    va_end(arguments);
    const char *warning = arena_printf(reader->arena, "%s%s", place_of(reader, at), cause.message);
    VEC_PUSH(reader->arena, &reader->warnings, warning);
}

void reader_drop_empty(struct reader *reader, struct value *value)
{
    int32_t kept = 0;
    VEC_EACH(child, &value->children) {
        if (value->kind == VALUE_MAP && (*child)->kind == VALUE_NULL) {
            reader_warn(reader, *child, "has no value, so it is ignored");
            continue;
        }
        reader_drop_empty(reader, *child);
        value->children.items[kept++] = *child;
    }
    value->children.count = kept;
}

static const struct file *file_by_name(const file_vec *files, const char *name)
{
    VEC_EACH(file, files)
        if (strcmp((*file)->name, name) == 0)
            return *file;
    return NULL;
}

/* Null for the scenario itself and for the command line. */
const struct file *reader_file_holding(const struct reader *reader, const struct value *at)
{
    if (at && at->file)
        VEC_EACH(file, &reader->files)
            if (strcmp((*file)->path, at->file) == 0)
                return *file;
    return NULL;
}

bool is_from_set(const struct value *at)
{
    return at && at->file && strcmp(at->file, FROM_SET) == 0;
}

/* Beside the file that names it; failing that, as Windows or the command line would mean it. */
static const char *find_on_disk(struct reader *reader, const struct value *at, const char *name)
{
    const struct file *holder = reader_file_holding(reader, at);
    const char *beside = holder ? holder->path : reader->path ? reader->path : "";
    const char *path = path_beside(reader->arena, beside, name);
    if (access(path, F_OK) == 0)
        return path;
    if (is_from_set(at) && access(name, F_OK) == 0)
        return name;
    char *slashed = arena_text(reader->arena, name);
    for (char *backslash = slashed; (backslash = strchr(backslash, '\\'));)
        *backslash = '/';
    const char *other = path_beside(reader->arena, beside, slashed);
    return access(other, F_OK) == 0 ? other : path;
}

bool reader_file_is_stored(const struct reader *reader, const struct file *file)
{
    return reader->stored && file == file_by_name(reader->stored, file->name);
}

static bool is_on_disk(const struct reader *reader, const struct file *file)
{
    return file && !reader_file_is_stored(reader, file);
}

static const struct file *load_file(struct reader *reader, const struct value *at, const char *written,
                                    const char *name)
{
    if (reader->stored && !is_from_set(at) && !is_on_disk(reader, reader_file_holding(reader, at))) {
        const struct file *file = file_by_name(reader->stored, name);
        if (!file)
            error_set(reader->error, STATUS_BAD_INPUT, "the file %s was not stored with this run", name);
        return file;
    }
    struct file *file =
        file_read(reader->arena, find_on_disk(reader, at, written), NAMED_FILE_BYTES_MAX, reader->error);
    if (file)
        file->name = name;
    return file;
}

static const struct file *reader_file_named(struct reader *reader, const struct value *at, const char *name)
{
    const struct file *holder = reader_file_holding(reader, at);
    const char *stored_name = path_beside(reader->arena, holder ? holder->name : "", name);
    const struct file *file = file_by_name(&reader->files, stored_name);
    if (file)
        return file;
    file = load_file(reader, at, name, stored_name);
    if (file)
        VEC_PUSH(reader->arena, &reader->files, file);
    else
        reader_locate_error(reader, at);
    return file;
}

const struct file *reader_file(struct reader *reader, const struct value *at)
{
    const char *name = "";
    if (!read_text(reader, at, &name))
        return NULL;
    if (!*name)
        return FAIL_NULL_AT(reader, at, "expected the name of a file");
    return reader_file_named(reader, at, name);
}

const char *const *preset_names(struct arena *arena, const char *kind)
{
    const char *folder = arena_printf(arena, "scenarios/presets/%s/", kind);
    text_vec names = {0};
    for (const struct asset *asset = assets; asset->path; asset++)
        if (strncmp(asset->path, folder, strlen(folder)) == 0 && path_has_suffix(asset->path, ".yaml")) {
            const char *name = asset->path + strlen(folder);
            VEC_PRINTF(arena, &names, "%.*s", (int)(strlen(name) - strlen(".yaml")), name);
        }
    VEC_PUSH(arena, &names, NULL);
    return names.items;
}

/* Presets are remembered as files are, so that a stored run outlives a change to them. */
static const struct file *preset_file(struct reader *reader, const char *kind, const char *name)
{
    const char *stored_name = arena_printf(reader->arena, "preset:%s/%s.yaml", kind, name);
    const struct file *file = file_by_name(&reader->files, stored_name);
    if (file)
        return file;
    file = reader->stored ? file_by_name(reader->stored, stored_name) : NULL;
    if (!file) {
        const struct asset *asset = asset_find(arena_printf(reader->arena, "scenarios/presets/%s/%s.yaml", kind, name));
        file = arena_copy(reader->arena, &(struct file){stored_name, stored_name, asset->data, asset->size}, 1,
                          sizeof *file);
    }
    VEC_PUSH(reader->arena, &reader->files, file);
    return file;
}

/* `name` comes in as written, and goes out as the preset spells it. */
static struct value *parse_preset(struct reader *reader, const struct value *at, const char *kind, const char **name)
{
    if (path_has_suffix(*name, ".yaml") || path_has_suffix(*name, ".yml") || path_has_suffix(*name, ".json")) {
        const struct file *file = reader_file_named(reader, at, *name);
        return file ? value_from_yaml(reader->arena, file, reader->error) : NULL;
    }
    const char *const *names = preset_names(reader->arena, kind);
    int32_t index = name_find(*name, names);
    if (index < 0)
        return FAIL_NULL_AT(reader, at, "unknown preset '%.80s'; %s", *name, name_advice(reader->arena, *name, names));
    *name = names[index];
    const struct file *preset = preset_file(reader, kind, *name);
    return value_from_yaml_text(reader->arena, arena_printf(reader->arena, "preset %s", *name), preset->data,
                                reader->error);
}

static struct value *load_preset(struct reader *reader, const struct value *at, const char *kind, const char **name)
{
    *name = "";
    struct value *preset = read_text(reader, at, name) ? parse_preset(reader, at, kind, name) : NULL;
    if (!preset)
        return NULL;
    value_stand_in(preset, at);
    reader_drop_empty(reader, preset);
    return expect_map(reader, preset) ? preset : NULL;
}

const struct value *reader_preset(struct reader *reader, const struct value *at, const char *kind)
{
    const char *name;
    return load_preset(reader, at, kind, &name);
}

const struct value *reader_resolve(struct reader *reader, const struct value *at, const char *kind, const char **name)
{
    const char *outermost = NULL, *inner;
    const struct value *map = at->kind == VALUE_MAP ? at : load_preset(reader, at, kind, &outermost);
    const struct value *named;
    for (int32_t depth = 0; map && (named = value_get(map, "preset")); depth++) {
        if (depth == PRESET_CHAIN_MAX)
            return FAIL_NULL_AT(reader, at, "its presets name each other in a circle, or more than %d deep",
                                PRESET_CHAIN_MAX);
        const struct value *preset = load_preset(reader, named, kind, &inner);
        const struct value *over = value_without(reader->arena, map, (const char *const[]){"preset", NULL});
        struct value *merged = preset ? value_overlay(reader->arena, preset, over) : NULL;
        if (merged)
            value_stand_in(merged, at);
        map = merged;
        outermost = outermost ? outermost : inner;
    }
    if (name)
        *name = outermost;
    return map;
}
