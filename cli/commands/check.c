/* podsim check: runs each scenario's cases, and compares them with what it expects. */
#include "analysis/junit.h"
#include "analysis/summary/summary.h"
#include "base/os/clock.h"
#include "cli/outputs.h"
#include "scenarios/expect.h"
#include "scenarios/read/formats/yaml.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum verdict { VERDICT_PASSED, VERDICT_FAILED, VERDICT_ERROR, VERDICT_COUNT };

struct checker {
    struct invocation *call;
    struct value *cases;
    int32_t counts[VERDICT_COUNT];
};

static void print_case(const struct value *item, enum verdict verdict)
{
    static const char *const words[] = {"ok", "FAILED", "ERROR"};
    const char *name = value_get_text(item, "case", NULL);
    printf("%-7s%s%s%s\n", words[verdict], value_get_text(item, "file", ""), name ? ": " : "", name ? name : "");
    const char *line = verdict == VERDICT_FAILED ? value_get_text(item, "report", "") : "";
    for (; *line; line += *line == '\n') {
        size_t length = strcspn(line, "\n");
        printf("       %.*s\n", (int)length, line);
        line += length;
    }
    fflush(stdout);
}

static struct value *add_case(struct checker *checker, const char *path, const char *case_name)
{
    struct value *item = value_put_map(checker->cases, NULL);
    value_put_text(item, "file", path);
    value_put_text(item, "name", case_name ? case_name : path_last_part(path));
    if (case_name)
        value_put_text(item, "case", case_name);
    return item;
}

static void close_case(struct checker *checker, struct value *item, enum verdict verdict, const char *report)
{
    static const char *const statuses[] = {"passed", "failed", "error"};
    checker->counts[verdict]++;
    value_put_text(item, "status", statuses[verdict]);
    if (report)
        value_put_text(item, "report", report);
    if (!checker->call->json)
        print_case(item, verdict);
    if (verdict == VERDICT_ERROR)
        fprintf(stderr, "error: %s\n", report);
}

static const char *report_differences(struct arena *arena, const struct value *differences, const struct value *summary)
{
    struct text report = {.arena = arena};
    VEC_EACH(difference, &differences->children)
        text_printf(&report, "%s: expected %s, got %s\n", value_get_text(*difference, "path", ""),
                    value_get_text(*difference, "expected", ""), value_get_text(*difference, "actual", ""));
    summary_diagnosis(summary, &report);
    return report.data;
}

static bool expects_failure(const struct value *expect)
{
    if (expect)
        VEC_EACH(field, &expect->children)
            if (!strcmp((*field)->key, "outcome") || !strncmp((*field)->key, "diagnos", strlen("diagnos")))
                return true;
    return false;
}

static void check_case(struct checker *checker, const struct scenario_source *source, const char *case_name)
{
    struct arena *arena = arena_create(checker->call->arena);
    struct error error = {0};
    struct reader reader = {.arena = arena, .error = &error, .path = source->path};
    struct scenario_changes changes = checker->call->changes;
    changes.case_name = case_name;
    struct scenario scenario = {0};
    struct trial trial = {0};
    struct value *item = add_case(checker, source->path, case_name), *differences = value_put_list(item, "differences");

    double started_s = clock_wall_s();
    bool compared = scenario_resolve(arena, source, &changes, &scenario, &error) &&
                    scenario_run(arena, &scenario, NULL, &trial, &error) &&
                    expect_compare(&reader, scenario.expect, trial.summary, differences);
    value_put_number(item, "wall_s", clock_wall_s() - started_s);
    bool passed = compared && !differences->children.count;
    if (passed && trial.verdict.outcome != OUTCOME_COMPLETED && !expects_failure(scenario.expect))
        reader_warn(&reader, scenario.expect, "the job did not complete, but no `outcome` is expected of it");
    print_warnings(&scenario.warnings);
    print_warnings(&trial.warnings);
    print_warnings(&reader.warnings);

    if (compared)
        value_put_text(item, "outcome", outcome_names[trial.verdict.outcome]);
    if (passed)
        close_case(checker, item, VERDICT_PASSED, NULL);
    else if (compared)
        close_case(checker, item, VERDICT_FAILED, report_differences(arena, differences, trial.summary));
    else
        close_case(checker, item, VERDICT_ERROR, error.message);
    arena_destroy(arena);
}

/* A folder may also hold presets and data that scenarios name. What cannot be parsed counts, and is then an error. */
static bool looks_like_scenario(struct arena *arena, const char *path)
{
    static const char *const signs[] = {"workload", "cases", "expect", "runtime", "faults"};
    struct error error;
    const struct file *file = file_read(arena, path, YAML_BYTES_MAX, &error);
    const struct value *root = file ? value_from_yaml(arena, file, &error) : NULL;
    if (!root)
        return !path_has_suffix(path, ".json");
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (value_get(root, signs[i]))
            return true;
    if (value_get(root, "system"))
        fprintf(stderr, "warning: %s has no workload, so it is not checked\n", path);
    return false;
}

static void check_file(struct checker *checker, const char *path, bool named)
{
    struct arena *arena = arena_create(checker->call->arena);
    const char *chosen = checker->call->changes.case_name;
    struct scenario_source source;
    struct error error;
    if (!named && !looks_like_scenario(arena, path)) {
        arena_destroy(arena);
        return;
    }
    if (scenario_open(arena, path, &source, &error)) {
        text_vec names = scenario_case_names(arena, &source);
        if (chosen ? named : !names.count)
            check_case(checker, &source, chosen);
        else
            VEC_EACH(name, &names)
                if (!chosen || name_matches(chosen, *name))
                    check_case(checker, &source, *name);
    } else {
        close_case(checker, add_case(checker, path, NULL), VERDICT_ERROR, error.message);
    }
    arena_destroy(arena);
}

/* Its files in order of name, and then its folders. Hidden ones, and links to folders, are left out. */
static void check_folder(struct checker *checker, const char *top)
{
    struct arena *arena = checker->call->arena;
    text_vec folders = {0};
    VEC_PUSH(arena, &folders, top);
    for (int32_t next = 0; next < folders.count; next++) {
        const char *folder = folders.items[next];
        struct dirent **entries = NULL;
        int count = scandir(folder, &entries, NULL, alphasort);
        if (count < 0)
            close_case(checker, add_case(checker, folder, NULL), VERDICT_ERROR,
                       arena_printf(arena, "%s: %s", folder, strerror(errno)));
        for (int i = 0; i < count; i++) {
            const char *name = entries[i]->d_name;
            const char *path = arena_printf(arena, "%s%s%s", folder, path_has_suffix(folder, "/") ? "" : "/", name);
            struct stat status;
            bool shown = *name != '.';
            if (shown && !lstat(path, &status) && S_ISDIR(status.st_mode))
                VEC_PUSH(arena, &folders, path);
            else if (shown && (path_has_suffix(name, ".yaml") || path_has_suffix(name, ".yml") ||
                               path_has_suffix(name, ".json")))
                check_file(checker, path, false);
            free(entries[i]);
        }
        free(entries);
    }
}

static enum status check_main(struct invocation *call)
{
    const char *junit = option_text(call, "junit");
    if (!check_output(call, junit, OUTPUT_JUNIT))
        return call->error->status;
    struct value *results = value_create(call->arena, VALUE_MAP);
    struct checker checker = {.call = call, .cases = value_put_list(results, "cases")};
    VEC_EACH(path, &call->operands) {
        struct stat status;
        if (!stat(*path, &status) && S_ISDIR(status.st_mode))
            check_folder(&checker, *path);
        else
            check_file(&checker, *path, true);
    }
    if (!checker.cases->children.count) {
        error_set(call->error, STATUS_BAD_INPUT, "found no scenario%s to check in %s",
                  call->changes.case_name ? " with that case" : "", call->operands.items[0]);
        return call->error->status;
    }

    const int32_t *counts = checker.counts;
    value_put_number(results, "passed", counts[VERDICT_PASSED]);
    value_put_number(results, "failed", counts[VERDICT_FAILED]);
    value_put_number(results, "errors", counts[VERDICT_ERROR]);
    if (call->json)
        print_json(results);
    else if (counts[VERDICT_ERROR])
        printf("%d passed, %d failed, %d could not run\n", counts[VERDICT_PASSED], counts[VERDICT_FAILED],
               counts[VERDICT_ERROR]);
    else
        printf("%d passed, %d failed\n", counts[VERDICT_PASSED], counts[VERDICT_FAILED]);

    struct text xml = {.arena = call->arena};
    junit_write(checker.cases, &xml);
    if (junit && !file_write(junit, xml.data, xml.length, call->error))
        return call->error->status;
    return counts[VERDICT_ERROR] ? STATUS_BAD_INPUT : counts[VERDICT_FAILED] ? STATUS_JOB_FAILED : STATUS_OK;
}

static const struct command_option check_options[] = {
    {"junit", "FILE", .help = "Also write the results as JUnit XML."},
    {0},
};

const struct command command_check = {
    .name = "check",
    .operands = "SCENARIO|DIR...",
    .summary = "Run each scenario's cases and compare them with expect",
    .description =
        "A scenario with no expect must complete. Folders are searched for .yaml, .yml and .json scenarios.\n"
        "The exit status is 1 if an expectation failed, and 2 if a scenario could not be run.",
    .examples = "podsim check scenarios/hangs --junit results.xml\n"
                "podsim check scenarios/hangs/subgroup-timeout.yaml --case fixed",
    .options = check_options,
    .operands_min = 1,
    .operands_max = -1,
    .takes_scenario = true,
    .prints_json = true,
    .main = check_main,
};
