/* Reads and runs scenarios in the test's own process. */
#include "scenarios/read/formats/yaml.h"
#include "tests/support/support.h"

static bool load(const char *const *yaml_and_sets, struct scenario *scenario, struct error *error)
{
    struct scenario_changes changes = {0};
    for (const char *const *set = yaml_and_sets + 1; *set; set++)
        VEC_PUSH(test_arena(), &changes.sets, *set);
    const char *path = test_path("scenario.yaml");
    const struct value *root = value_from_yaml_text(test_arena(), path, yaml_and_sets[0], error);
    struct scenario_source source;
    return root && scenario_open_tree(test_arena(), path, root, &source, error) &&
           scenario_resolve(test_arena(), &source, &changes, scenario, error);
}

struct scenario *test_load(const char *const *yaml_and_sets)
{
    struct scenario *scenario = NEW(test_arena(), struct scenario);
    struct error error = {0};
    cr_assert(load(yaml_and_sets, scenario, &error), "%s", error.message);
    return scenario;
}

struct trial *test_simulate(const char *const *yaml_and_sets, const struct trial_options *options)
{
    struct trial *trial = NEW(test_arena(), struct trial);
    struct error error = {0};
    cr_assert(scenario_run(test_arena(), test_load(yaml_and_sets), options, trial, &error), "%s", error.message);
    return trial;
}

const char *test_refusal(const char *const *yaml_and_sets)
{
    struct scenario scenario;
    struct trial trial;
    struct error error = {0};
    cr_assert_not(load(yaml_and_sets, &scenario, &error) && scenario_run(test_arena(), &scenario, NULL, &trial, &error),
                  "this was accepted: %s", yaml_and_sets[0]);
    cr_assert_eq(error.status, STATUS_BAD_INPUT);
    return arena_text(test_arena(), error.message);
}
