#include "scenarios/what_if/difference.h"

#include "base/json.h"
#include "base/value_tree.h"

#include <math.h>
#include <string.h>

enum { VALUE_SHOWN_MAX = 60 };

struct setting {
    const char *path;
    const struct value *before, *after; /* either may be null */
    bool made;
};

typedef VEC(struct setting) setting_vec;

static const char *spelling(struct arena *arena, const struct value *value)
{
    struct text text = {.arena = arena};
    if (!value || value->kind == VALUE_TEXT)
        return value ? value->text : "unset";
    value_to_json(value, false, &text);
    return text.data;
}

static bool is_container(const struct value *value, enum value_kind kind)
{
    return value && value->kind == kind;
}

/* A map that only one side has is taken key by key too, so that a tier's two changes are told apart. */
static void find_settings(struct arena *arena, const char *path, const struct value *before, const struct value *after,
                          setting_vec *settings)
{
    bool maps = (!before || is_container(before, VALUE_MAP)) && is_container(after, VALUE_MAP) && after->children.count;
    bool lists = is_container(before, VALUE_LIST) && is_container(after, VALUE_LIST) &&
                 before->children.count == after->children.count && is_container(value_find(after, "0"), VALUE_MAP);
    if (!maps && !lists) {
        if (!before != !after || strcmp(spelling(arena, before), spelling(arena, after)) != 0)
            VEC_PUSH(arena, settings, (struct setting){.path = path, .before = before, .after = after});
        return;
    }
    const char *prefix = *path ? arena_printf(arena, "%s.", path) : "";
    for (int32_t i = 0; i < after->children.count; i++) {
        const struct value *child = after->children.items[i];
        find_settings(arena,
                      lists ? arena_printf(arena, "%s%d", prefix, i) : arena_printf(arena, "%s%s", prefix, child->key),
                      lists ? before->children.items[i] : value_get(before, child->key), child, settings);
    }
    for (int32_t i = 0; maps && before && i < before->children.count; i++) {
        const struct value *child = before->children.items[i];
        if (!value_get(after, child->key))
            find_settings(arena, arena_printf(arena, "%s%s", prefix, child->key), child, NULL, settings);
    }
}

static void put_setting(struct value *set, const struct setting *setting)
{
    value_put(set, setting->path,
              setting->after ? value_copy(set->arena, setting->after) : value_create(set->arena, VALUE_NULL));
}

static void append_brief(struct text *text, const struct value *value)
{
    const char *whole = spelling(text->arena, value);
    int length = (int)strnlen(whole, VALUE_SHOWN_MAX);
    while (((unsigned char)whole[length] & 0xc0) == 0x80)
        length--;
    text_printf(text, "%.*s%s", length, whole, whole[length] ? "..." : "");
}

/* Of those of the settings that are not yet made, which it marks. */
static void add_cause(struct value *causes, struct setting *settings, int32_t count, double difference_s)
{
    enum { NAMED_MAX = 4 };
    struct value *cause = value_put_map(causes, NULL), *set = value_create(causes->arena, VALUE_MAP);
    struct text text = {.arena = causes->arena};
    for (struct setting *setting = settings; setting < settings + count; setting++) {
        if (setting->made)
            continue;
        setting->made = true;
        value_append(set, setting->path,
                     setting->after ? value_copy(set->arena, setting->after) : value_create(set->arena, VALUE_NULL));
        if (set->children.count > NAMED_MAX)
            continue;
        text_printf(&text, "%s%s: ", text.length ? "; " : "", setting->path);
        append_brief(&text, setting->before);
        text_printf(&text, " to ");
        append_brief(&text, setting->after);
    }
    if (set->children.count > NAMED_MAX)
        text_printf(&text, "; and %d more", set->children.count - NAMED_MAX);
    value_put_text(cause, "change",
                   text.length ? text.data : "the files or presets that the scenarios name, or podsim's version");
    value_put(cause, "set", set);
    value_put_number(cause, "difference_s", difference_s);
}

static int by_size(const void *left, const void *right)
{
    const struct value *a = *(struct value *const *)left, *b = *(struct value *const *)right;
    double first = fabs(value_get_number(a, "difference_s", 0)), second = fabs(value_get_number(b, "difference_s", 0));
    return first != second ? (first < second) - (first > second)
                           : strcmp(value_get_text(a, "change", ""), value_get_text(b, "change", ""));
}

/* NAN unless it completes. */
static double pace_with(const struct difference *difference, const struct scenario_source *source,
                        const struct value *set)
{
    struct rerun rerun = rerun_with(source, set, difference->deadline_s);
    return rerun_completed(&rerun) ? figures_pace_s(&rerun.figures, difference->whole_run) : NAN;
}

void difference_attribute(const struct difference *difference, struct value *causes)
{
    static const char *const inert[] = {"name", "version", "expect", NULL};
    struct arena *arena = causes->arena;
    struct scenario_source source = difference->sources[0];
    file_vec files = *source.stored;
    VEC_UNSHARE(arena, &files);
    VEC_EXTEND(arena, &files, difference->sources[1].stored);
    source.stored = &files;
    setting_vec settings = {0};
    find_settings(arena, "", value_without(arena, source.root, inert),
                  value_without(arena, difference->sources[1].root, inert), &settings);

    /* What the reruns do not account for comes from outside the scenarios. */
    double pace_s = pace_with(difference, &source, NULL), rest_s = difference->paces_s[1] - difference->paces_s[0];
    struct value *made = value_create(arena, VALUE_MAP);
    for (int32_t before = -1; isfinite(pace_s) && before < made->children.count;) {
        before = made->children.count;
        VEC_EACH(setting, &settings) {
            if (setting->made || rerun_clock_s() >= difference->deadline_s)
                continue;
            put_setting(made, setting);
            double next_s = pace_with(difference, &source, made);
            if (!isfinite(next_s)) {
                value_remove(made, value_get(made, setting->path));
                continue;
            }
            add_cause(causes, setting, 1, next_s - pace_s);
            rest_s -= next_s - pace_s;
            pace_s = next_s;
        }
    }
    if (made->children.count < settings.count || fabs(rest_s) > 1e-9 * difference->paces_s[0])
        add_cause(causes, settings.items, settings.count, rest_s);
    VEC_SORT(&causes->children, by_size);
}
