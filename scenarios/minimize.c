/* Shrinks a failing scenario by delta debugging: it takes something out, and keeps it out if the job still fails in the
 * same way. A scenario that is no longer valid does not. */
#include "base/ranks.h"
#include "scenarios/explore.h"

#include <stdlib.h>
#include <string.h>

enum { TRIES_MAX = 20000, PAIRED_ITEMS_MAX = 48 };

struct shrinker {
    struct arena *arena;
    struct scenario_source source; /* its root is the one that shrinks */
    const struct trial *goal;
    const struct explore_options *options;
    int32_t tries, gains;
};

/* With the same outcome, first cause and ranks. */
static bool fails_alike(const struct run_verdict *verdict, const struct run_verdict *other)
{
    const struct diagnosis *a = verdict->diagnoses.items, *b = other->diagnoses.items;
    return a && b && verdict->outcome == other->outcome && !strcmp(a->cause, b->cause) &&
           a->ranks.count == b->ranks.count &&
           (!a->ranks.count || !memcmp(a->ranks.items, b->ranks.items, (size_t)a->ranks.count * sizeof(int32_t)));
}

static bool still_fails(struct shrinker *shrinker)
{
    if (shrinker->tries >= TRIES_MAX)
        return false;
    shrinker->tries++;
    if (shrinker->options->on_run)
        shrinker->options->on_run(shrinker->options->context, shrinker->tries);
    struct arena *scratch = arena_create(shrinker->arena);
    struct scenario scenario;
    struct trial trial;
    struct error error;
    bool fails = scenario_resolve(scratch, &shrinker->source, NULL, &scenario, &error) &&
                 scenario_run(scratch, &scenario, NULL, &trial, &error) &&
                 fails_alike(&trial.verdict, &shrinker->goal->verdict);
    arena_destroy(scratch);
    shrinker->gains += fails;
    return fails;
}

/* Tries the parent without its children [first, end) and `also` (or -1), and with those of `filling` in their place. */
static bool try_replacing(struct shrinker *shrinker, struct value *parent, int32_t first, int32_t end, int32_t also,
                          const struct value *filling)
{
    __typeof__(parent->children) before = parent->children, after = {0};
    for (int32_t i = 0; i < before.count; i++) {
        if (i == first && filling)
            VEC_EXTEND(shrinker->arena, &after, &filling->children);
        if ((i < first || i >= end) && i != also)
            VEC_PUSH(shrinker->arena, &after, before.items[i]);
    }
    parent->children = after;
    if (still_fails(shrinker)) {
        VEC_EACH(child, &after)
            (*child)->parent = parent;
        return true;
    }
    arena_free(after.items);
    parent->children = before;
    return false;
}

static void drop_children(struct shrinker *shrinker, struct value *parent)
{
    for (int32_t size = parent ? parent->children.count : 0; size > 0; size = size > 1 ? (size + 1) / 2 : 0)
        for (int32_t first = 0; first < parent->children.count;)
            if (!try_replacing(shrinker, parent, first, first + size, -1, NULL))
                first += size;
}

/* A send can go only together with its receive. */
static void drop_pairs(struct shrinker *shrinker, struct value *list)
{
    if (list->children.count > PAIRED_ITEMS_MAX)
        return;
    for (int32_t first = 0; first < list->children.count; first++)
        for (int32_t second = first + 1; second < list->children.count; second++)
            if (try_replacing(shrinker, list, first, first + 1, second, NULL))
                second = first;
}

static void drop_keys(struct shrinker *shrinker, struct value *map, const char *const *keys)
{
    for (int32_t i = 0; i < map->children.count;)
        if (name_find(map->children.items[i]->key, keys) < 0 || !try_replacing(shrinker, map, i, i + 1, -1, NULL))
            i++;
}

static bool try_number(struct shrinker *shrinker, struct value *map, const char *key, double number)
{
    struct value *before = value_get(map, key);
    value_put_number(map, key, number);
    if (still_fails(shrinker))
        return true;
    if (before)
        value_put(map, key, before);
    else
        value_remove(map, value_get(map, key));
    return false;
}

/* Tries 1, 2, 3, 4, 8, 16 and so on. */
static void lower_number(struct shrinker *shrinker, struct value *map, const char *key, double present)
{
    for (int64_t number = 1; (double)number < present; number += number < 4 ? 1 : number)
        if (try_number(shrinker, map, key, (double)number))
            return;
}

/* Recurses no deeper than a program may nest. */
static void shrink_lines(struct shrinker *shrinker, struct value *lines)
{
    if (!lines)
        return;
    drop_children(shrinker, lines);
    for (int32_t i = 0; i < lines->children.count; i++) {
        struct value *line = lines->children.items[i], *inner = value_get(line, "ops");
        lower_number(shrinker, line, "times", value_get_number(line, "times", 0));
        if (value_get_number(line, "times", 0) == 1 && try_replacing(shrinker, lines, i, i + 1, -1, inner))
            i--;
        else
            shrink_lines(shrinker, inner);
    }
    drop_pairs(shrinker, lines);
}

static void shrink(struct shrinker *shrinker, struct value *root)
{
    static const char *const sections[] = {"seed", "faults", "placement", "runtime", NULL};
    static const char *const extras[] = {"groups", "verify", "jitter", "serial_launch", "steps", NULL};
    struct value *workload = value_get(root, "workload");
    drop_children(shrinker, value_get(root, "faults"));
    shrink_lines(shrinker, value_get(workload, "ops"));
    /* Taking out a setting may make a line needed that was not, so the lines go first. */
    if (shrinker->gains)
        return;
    drop_children(shrinker, value_get(workload, "groups"));
    drop_children(shrinker, value_get(root, "runtime"));
    drop_keys(shrinker, workload, extras);
    drop_keys(shrinker, root, sections);
    lower_number(shrinker, workload, "chips", value_get_number(workload, "chips", shrinker->goal->job->ranks.count));
}

static void make_paths_absolute(struct arena *arena, struct value *value, const char *path, const file_vec *files)
{
    VEC_EACH(child, &value->children)
        make_paths_absolute(arena, *child, path, files);
    if (value->kind != VALUE_TEXT)
        return;
    const char *named = path_beside(arena, path, value->text);
    VEC_EACH(file, files) {
        char *absolute = strcmp((*file)->path, named) == 0 ? realpath(named, NULL) : NULL;
        if (absolute)
            value->text = arena_text(arena, absolute);
        free(absolute);
    }
}

static void expect_failure(struct value *root, const struct run_verdict *verdict)
{
    struct value *expect = value_put_map(root, "expect");
    value_put_text(expect, "outcome", outcome_names[verdict->outcome]);
    if (!verdict->diagnoses.count)
        return;
    struct value *diagnosis = value_put_map(expect, "diagnosis");
    value_put_text(diagnosis, "cause", verdict->diagnoses.items[0].cause);
    ranks_put_list(diagnosis, "ranks", &verdict->diagnoses.items[0].ranks);
}

struct value *minimize(struct arena *arena, const struct scenario_source *source, const struct exploration *found,
                       const struct explore_options *options)
{
    struct value *root =
        value_copy(arena, value_without(arena, found->scenario.root, (const char *const[]){"expect", NULL}));
    struct shrinker shrinker = {.arena = arena, .source = *source, .goal = found->failure, .options = options};
    shrinker.source.root = root;
    do {
        shrinker.gains = 0;
        shrink(&shrinker, root);
    } while (shrinker.gains);
    make_paths_absolute(arena, root, source->path, &found->scenario.files);
    expect_failure(root, &found->failure->verdict);
    return root;
}

static int32_t count_lines(const struct value *holder)
{
    const struct value *lines = value_get(holder, "ops");
    int32_t count = 0;
    if (lines)
        VEC_EACH(line, &lines->children)
            count += 1 + count_lines(*line);
    return count;
}

int32_t count_program_lines(const struct value *root)
{
    return count_lines(value_get(root, "workload"));
}
