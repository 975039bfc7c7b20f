#include "scenarios/scenario.h"

#include "base/ranks.h"
#include "models/recovery/campaign/campaign.h"
#include "scenarios/read/formats/yaml.h"
#include "scenarios/read/recovery/campaign.h"
#include "scenarios/read/recovery/faults.h"
#include "scenarios/read/recovery/recovery.h"
#include "scenarios/read/set.h"
#include "scenarios/read/system/facility.h"
#include "scenarios/read/system/system.h"
#include "scenarios/read/workload/placement.h"
#include "scenarios/read/workload/runtime.h"
#include "scenarios/read/workload/workload.h"

#include <string.h>

enum { SCENARIO_VERSION = 1, CASES_MAX = 10000 };

static const struct key case_keys[] = {
    {"name", KEY_TEXT, NO_FIELD, "What --case calls it.", .required = true},
    {"set", KEY_VALUE, NO_FIELD, "Paths and their values, as for --set.", .forms = FORM_NAMED},
    {"expect", KEY_VALUE, NO_FIELD, "Takes the place of the scenario's expect.", .forms = FORM_NAMED},
    {0},
};
static const struct section case_section = {.keys = case_keys};

static const struct key scenario_keys[] = {
    {"version", KEY_INTEGER, NO_FIELD, "The version of this format: 1.", .min = 1, .max = SCENARIO_VERSION},
    {"name", KEY_TEXT, NO_FIELD, "Names the run in summaries and databases; by default the file's name."},
    {"seed", KEY_INTEGER, FIELD(struct experiment, seed), "Every random draw follows from it; default 1."},
    {"system", KEY_VALUE, NO_FIELD, "The chips and the fabric.", .required = true, .section = &system_section,
     .forms = FORM_MAP | FORM_TEXT, .presets = "systems"},
    {"runtime", KEY_VALUE, NO_FIELD, "The communication library and its timeouts.", .section = &runtime_section,
     .forms = FORM_MAP},
    {"workload", KEY_VALUE, NO_FIELD, "What the chips do.", .required = true, .section = &workload_section,
     .forms = FORM_MAP},
    {"placement", KEY_VALUE, NO_FIELD, "Which rank runs on which chip; topology-aware by default.",
     .section = &placement_section, .forms = FORM_RANKS | FORM_MAP},
    {"faults", KEY_VALUE, NO_FIELD, "What breaks, and when.", .section = &fault_section, .forms = FORM_LIST},
    {"recovery", KEY_VALUE, NO_FIELD, "What is done about a fault.", .section = &recovery_section, .forms = FORM_MAP},
    {"campaign", KEY_VALUE, NO_FIELD, "Repeats the workload for days, with random failures.",
     .section = &campaign_section, .forms = FORM_MAP},
    {"expect", KEY_VALUE, NO_FIELD, "Fields of the summary, each with a value or {min, max}, for podsim check.",
     .forms = FORM_NAMED},
    {"cases", KEY_VALUE, NO_FIELD, "Variants of the scenario.", .section = &case_section, .forms = FORM_LIST},
    {0},
};
const struct section scenario_section = {.keys = scenario_keys};

static bool check_version(struct reader *reader, const struct value *root)
{
    int64_t version = SCENARIO_VERSION;
    const struct value *at = value_get(root, "version");
    if (at && at->kind != VALUE_NULL && !read_integer(reader, at, 1, INT64_MAX, &version))
        return false;
    return version == SCENARIO_VERSION ||
           FAIL_AT(reader, at, "this podsim reads version %d; a newer one is needed", SCENARIO_VERSION);
}

/* Keys with no value are passed over here; scenario_resolve warns of them. */
static struct value *given_keys(struct arena *arena, const struct value *map)
{
    struct value *given = value_without(arena, map, (const char *const[]){NULL});
    VEC_EACH(child, &map->children)
        if ((*child)->kind == VALUE_NULL)
            value_remove(given, *child);
    return given;
}

static const char *case_name(const struct value *item)
{
    return value_get(item, "name")->text;
}

static bool check_cases(struct reader *reader, const struct value *cases)
{
    if (!cases || cases->kind == VALUE_NULL)
        return true;
    if (!expect_list(reader, cases))
        return false;
    if (cases->children.count > CASES_MAX)
        return FAIL_AT(reader, cases, "there are more than the limit of %d", CASES_MAX);
    VEC_EACH(item, &cases->children) {
        if (!expect_map(reader, *item) || !read_section(reader, given_keys(reader->arena, *item), &case_section, NULL))
            return false;
        for (struct value **earlier = cases->children.items; earlier < item; earlier++)
            if (strcmp(case_name(*earlier), case_name(*item)) == 0)
                return FAIL_AT(reader, value_at(*item, "name"), "the case on line %d has this name too",
                               (*earlier)->line);
    }
    return true;
}

/* Reads the top-level keys but for `unneeded`, a list of those that may be missing for now. */
static bool read_top(struct reader *reader, const struct value *root, const char *const *unneeded,
                     struct experiment *experiment)
{
    struct key keys[COUNT_OF(scenario_keys)];
    memcpy(keys, scenario_keys, sizeof keys);
    for (struct key *key = keys; key->name; key++)
        key->required &= name_find(key->name, unneeded) < 0;
    return check_version(reader, root) && read_section(reader, root, &(struct section){.keys = keys}, experiment);
}

bool scenario_open_tree(struct arena *arena, const char *path, const struct value *root, struct scenario_source *source,
                        struct error *error)
{
    struct reader reader = {.arena = arena, .error = error, .path = path};
    *source = (struct scenario_source){.path = arena_text(arena, path), .root = root};
    if (root->kind != VALUE_MAP)
        return FAIL_EXPECTED(&reader, root, "a scenario: a map with the keys system and workload");
    if (root->children.count > CASES_MAX)
        return FAIL_AT(&reader, root, "this has thousands of keys, so it is not a scenario");
    VEC_EACH(child, &root->children)
        if (!section_key(&scenario_section, (*child)->key))
            return read_top(&reader, root, (const char *const[]){NULL}, &(struct experiment){0});
    return read_top(&reader, given_keys(arena, root), (const char *const[]){"system", "workload", NULL},
                    &(struct experiment){0}) &&
           check_cases(&reader, value_get(root, "cases"));
}

bool scenario_open(struct arena *arena, const char *path, struct scenario_source *source, struct error *error)
{
    const struct file *file = file_read(arena, path, YAML_BYTES_MAX, error);
    const struct value *root = file ? value_from_yaml(arena, file, error) : NULL;
    return root && scenario_open_tree(arena, path, root, source, error);
}

text_vec scenario_case_names(struct arena *arena, const struct scenario_source *source)
{
    text_vec names = {0};
    const struct value *cases = value_get(source->root, "cases");
    if (cases)
        VEC_EACH(item, &cases->children)
            VEC_PUSH(arena, &names, case_name(*item));
    return names;
}

static const struct value *find_case(struct reader *reader, const struct scenario_source *source, const char *name)
{
    text_vec names = scenario_case_names(reader->arena, source);
    int32_t index = 0, count = names.count;
    while (index < count && strcmp(names.items[index], name) != 0)
        index++;
    VEC_PUSH(reader->arena, &names, NULL);
    if (index < count || (index = name_find(name, names.items)) >= 0)
        return value_get(source->root, "cases")->children.items[index];
    return FAIL_NULL(reader->error, "--case: %s has no case '%.80s'; %s", source->path, name,
                     name_advice(reader->arena, name, names.items));
}

/* `value` has its path as its key. */
static bool apply(struct reader *reader, struct value *root, const struct value *value, struct value *params)
{
    if (!value || !set_value(reader, root, value->key, value))
        return false;
    value_put(params, value->key, value_copy(reader->arena, value));
    return true;
}

static bool apply_case(struct reader *reader, struct value *root, const struct value *chosen, struct value *params)
{
    const struct value *set = value_get(chosen, "set"), *expect = value_get(chosen, "expect");
    if (expect && expect->kind != VALUE_NULL)
        value_put(root, "expect", value_copy(reader->arena, expect));
    if (set)
        VEC_EACH(value, &set->children)
            if (!apply(reader, root, *value, params))
                return false;
    return true;
}

static bool apply_changes(struct reader *reader, const struct scenario_source *source,
                          const struct scenario_changes *changes, struct value *root, struct scenario *scenario)
{
    struct value *params = value_create(reader->arena, VALUE_MAP);
    scenario->params = params;
    if (changes->case_name) {
        const struct value *chosen = find_case(reader, source, changes->case_name);
        if (!chosen || !apply_case(reader, root, chosen, params))
            return false;
        scenario->case_name = case_name(chosen);
    }
    VEC_EACH(set, &changes->sets)
        if (!apply(reader, root, set_parse(reader, *set), params))
            return false;
    if (changes->seed) {
        int64_t seed = 0;
        struct value written = {.arena = reader->arena, .kind = VALUE_TEXT, .text = changes->seed, .file = "--seed"};
        if (!read_integer(reader, &written, 0, INT64_MAX, &seed))
            return false;
        written.kind = VALUE_NUMBER;
        written.number = (double)seed;
        written.text = arena_printf(reader->arena, "%lld", (long long)seed);
        value_put(root, "seed", value_copy(reader->arena, &written));
        if (value_get(params, "seed"))
            value_put(params, "seed", value_copy(reader->arena, &written));
    }
    return true;
}

static void fill_defaults(struct reader *reader, struct value *root)
{
    struct value *expect = value_get(root, "expect");
    if (expect && expect->kind == VALUE_MAP) /* it may expect a null */
        value_remove(root, expect);
    reader_drop_empty(reader, root);
    if (!value_get(root, "version"))
        value_put_number(root, "version", SCENARIO_VERSION);
    if (!value_get(root, "name")) {
        const char *file = path_last_part(reader->path), *dot = strrchr(file, '.');
        value_put_text(root, "name",
                       dot && dot > file ? arena_printf(reader->arena, "%.*s", (int)(dot - file), file) : file);
    }
    if (!value_get(root, "seed"))
        value_put_number(root, "seed", 1);
    if (expect && expect->kind == VALUE_MAP)
        value_put(root, "expect", expect);
}

static bool read_rest(struct reader *reader, const struct value *root, struct experiment *experiment)
{
    return read_runtime(reader, root, experiment) && read_facility(reader, root, experiment) &&
           read_workload(reader, value_get(root, "workload"), experiment, &experiment->workload) &&
           read_placement(reader, root, experiment) && read_faults(reader, root, experiment) &&
           read_recovery(reader, root, experiment) && read_campaign(reader, root, experiment);
}

static bool resolve(struct arena *arena, const struct scenario_source *source, const struct scenario_changes *changes,
                    bool system_only, struct scenario *scenario, struct error *error)
{
    struct reader *reader = NEW(arena, struct reader);
    *reader = (struct reader){.arena = arena, .error = error, .path = source->path, .stored = source->stored};
    struct value *root = value_copy(arena, value_without(arena, source->root, (const char *const[]){"cases", NULL}));
    *scenario = (struct scenario){.root = root, .case_names = scenario_case_names(arena, source)};
    if (!apply_changes(reader, source, changes ? changes : &(struct scenario_changes){0}, root, scenario))
        return false;
    fill_defaults(reader, root);
    scenario->expect = value_get(root, "expect");
    struct experiment *experiment = &scenario->experiment;
    bool good = read_top(reader, root, (const char *const[]){system_only ? "workload" : NULL, NULL}, experiment) &&
                read_text(reader, value_get(root, "name"), &scenario->name) && read_system(reader, root, experiment) &&
                (system_only || read_rest(reader, root, experiment));
    scenario->files = reader->files;
    scenario->warnings = reader->warnings;
    return good;
}

bool scenario_resolve(struct arena *arena, const struct scenario_source *source, const struct scenario_changes *changes,
                      struct scenario *scenario, struct error *error)
{
    return resolve(arena, source, changes, false, scenario, error);
}

bool scenario_resolve_system(struct arena *arena, const struct scenario_source *source,
                             const struct scenario_changes *changes, struct scenario *scenario, struct error *error)
{
    return resolve(arena, source, changes, true, scenario, error);
}

bool scenario_load(struct arena *arena, const char *path, const struct scenario_changes *changes,
                   struct scenario *scenario, struct error *error)
{
    struct scenario_source source;
    return scenario_open(arena, path, &source, error) && scenario_resolve(arena, &source, changes, scenario, error);
}

static struct value *headed_summary(struct arena *arena, const struct scenario *scenario, const struct trial *trial)
{
    struct value *summary = value_create(arena, VALUE_MAP), *seed = value_create(arena, VALUE_NUMBER);
    value_put_text(summary, "name", scenario->name);
    if (scenario->case_name)
        value_put_text(summary, "case", scenario->case_name);
    seed->number = (double)scenario->experiment.seed;
    seed->text = arena_printf(arena, "%llu", (unsigned long long)scenario->experiment.seed);
    value_put(summary, "seed", seed);
    value_put_text(summary, "outcome", outcome_names[trial->verdict.outcome]);
    value_put_number(summary, "time_s", trial->figures.time_s);
    VEC_EACH(field, &trial->summary->children)
        value_put(summary, (*field)->key, *field);
    verdict_put(&trial->verdict, ranks_put_list, summary);
    struct value *warnings = value_put_texts(summary, "warnings", &scenario->warnings);
    VEC_EACH(warning, &trial->warnings)
        value_put_text(warnings, NULL, *warning);
    return summary;
}

bool scenario_run(struct arena *arena, const struct scenario *scenario, const struct trial_options *options,
                  struct trial *trial, struct error *error)
{
    const struct experiment *experiment = &scenario->experiment;
    const struct trial_options defaults = {0};
    *trial = (struct trial){0};
    if (!(experiment->recovery || experiment->campaign ? campaign_run : trial_run)(
            arena, experiment, options ? options : &defaults, trial, error)) {
        if (error->status == STATUS_BAD_INPUT && scenario->root->file)
            error_prefix(error, "%s: ", scenario->root->file);
        return false;
    }
    trial->summary = headed_summary(arena, scenario, trial);
    return true;
}
