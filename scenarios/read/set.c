#include "scenarios/read/set.h"

#include "scenarios/read/formats/text.h"
#include "scenarios/read/formats/yaml.h"

#include <stdlib.h>
#include <string.h>

/* Where a change was asked for. */
struct change {
    struct reader *reader;
    struct value place;
};

static struct value *create_at(const struct change *change, enum value_kind kind)
{
    struct value *value = value_create(change->reader->arena, kind);
    value->file = change->place.file;
    value->line = change->place.line;
    return value;
}

/* -1 if it is not one. */
static long as_index(const char *step)
{
    return *step && !step[strspn(step, "0123456789")] ? strtol(step, NULL, 10) : -1;
}

static struct value *child_at(const struct value *parent, const char *step)
{
    return (struct value *)value_find(parent, step);
}

static bool put(struct change *change, struct value *parent, const char *step, struct value *child)
{
    if (parent->kind == VALUE_MAP) {
        value_put(parent, step, child);
        return true;
    }
    long index = as_index(step);
    if (index < 0 || index > parent->children.count)
        return FAIL_AT(change->reader, &change->place,
                       "%s is a list of %d, so '%.80s' must be an index from 0 to %d, or %d to append",
                       value_path(parent->arena, parent), parent->children.count, step,
                       MAX(parent->children.count - 1, 0), parent->children.count);
    if (index == parent->children.count)
        VEC_PUSH(parent->arena, &parent->children, child);
    parent->children.items[index] = child;
    child->parent = parent;
    child->key = NULL;
    return true;
}

/* The list or map at `step`, in which `next` will be looked for. Null on error. */
static struct value *descend(struct change *change, struct value *parent, const char *step, const char *next)
{
    struct value *old = child_at(parent, step);
    if (old && (old->kind == VALUE_MAP || old->kind == VALUE_LIST))
        return old;
    if (old && old->kind == VALUE_NUMBER)
        return FAIL_NULL_AT(change->reader, &change->place, "%s is a number, so it has no '%.80s'",
                            value_path(old->arena, old), next);
    /* Beside a preset, `fabric` is a map that overrides tiers by position, in any order. */
    bool is_list = as_index(next) == 0 && strcmp(step, "fabric") != 0;
    struct value *made = create_at(change, is_list ? VALUE_LIST : VALUE_MAP);
    if (!put(change, parent, step, made))
        return NULL;
    /* A name is short for a map that holds it, and the change goes beside it. */
    if (old && old->kind == VALUE_TEXT && !is_list)
        value_put(made, strcmp(step, "optimizer") == 0 || strcmp(step, "transport") == 0 ? "kind" : "preset", old);
    return made;
}

/* "a.b[0].c" is taken as "a.b.0.c". Empty if a step is. */
static text_vec split_path(struct arena *arena, const char *path)
{
    text_vec steps = {0};
    for (;; path++) {
        size_t length = strcspn(path, ".[]");
        if (!length)
            return (text_vec){0};
        VEC_PRINTF(arena, &steps, "%.*s", (int)length, path);
        path += length + (path[length] == ']');
        if (!*path)
            return steps;
        if (*path != '.' && *path != '[')
            return (text_vec){0};
    }
}

bool set_value(struct reader *reader, struct value *root, const char *path, const struct value *value)
{
    struct change change = {reader, {.parent = root, .key = path, .file = value->file, .line = value->line}};
    text_vec steps = split_path(reader->arena, path);
    if (!steps.count || steps.count > YAML_DEPTH_MAX)
        return FAIL_AT(reader, &change.place,
                       "expected a path of keys and list indexes, such as system.fabric.0.bandwidth");
    if (strcmp(steps.items[0], "cases") == 0)
        return FAIL_AT(reader, &change.place,
                       "cases cannot be changed; choose one with --case, and set its keys directly");
    bool removes = value->kind == VALUE_NULL;
    struct value *parent = root;
    for (int32_t i = 0; parent && i + 1 < steps.count; i++)
        parent =
            removes ? child_at(parent, steps.items[i]) : descend(&change, parent, steps.items[i], steps.items[i + 1]);
    const char *last = steps.items[steps.count - 1];
    if (!removes)
        return parent && put(&change, parent, last, value_copy(reader->arena, value));
    if (child_at(parent, last))
        value_remove(parent, child_at(parent, last));
    else
        reader_warn(reader, &change.place, "is not in the scenario, so there is nothing to remove");
    return true;
}

static void mark_as_set(struct value *value)
{
    value->file = FROM_SET;
    value->line = 0;
    VEC_EACH(child, &value->children)
        mark_as_set(*child);
}

const struct value *set_parse(struct reader *reader, const char *assignment)
{
    size_t length = strcspn(assignment, "=");
    if (!length || !assignment[length] || !assignment[length + 1])
        return FAIL_NULL(reader->error,
                         "--set %.200s: expected PATH=VALUE, such as workload.size=1GiB (null removes a key)",
                         assignment);
    const char *path = text_trim(reader->arena, assignment, length);
    struct error cause;
    struct value *value = value_from_yaml_text(reader->arena, "", assignment + length + 1, &cause);
    if (!value) {
        const char *after_line = cause.message + strcspn(cause.message, " ");
        error_set(reader->error, cause.status, FROM_SET " %s:%s", path, after_line);
        return NULL;
    }
    mark_as_set(value);
    value->key = path;
    return value;
}
