/* podsim explore: varies a scenario to find a failure that one run hides. */
#include "scenarios/explore.h"
#include "analysis/summary/summary.h"
#include "base/ranks.h"
#include "cli/outputs.h"
#include "cli/progress.h"
#include "scenarios/read/formats/yaml.h"

enum { RUNS_DEFAULT = 100, RUNS_MAX = 100000000 };
#define SLOWDOWN_DEFAULT 0.2

struct watcher {
    struct progress progress;
    int32_t runs; /* 0 while shrinking */
};

static void show_progress(void *context, int32_t done)
{
    struct watcher *watcher = context;
    if (watcher->runs)
        progress_show(&watcher->progress, (double)done / watcher->runs, "run %d of %d", done + 1, watcher->runs);
    else
        progress_show(&watcher->progress, -1, "shrinking: try %d", done);
}

static bool read_options(struct invocation *call, struct explore_options *options)
{
    int64_t runs = RUNS_DEFAULT;
    if (!option_integer(call, "runs", 1, RUNS_MAX, &runs) ||
        !option_quantity(call, "slowdown", QUANTITY_FRACTION, &options->slowdown))
        return false;
    if (options->slowdown < 0 || options->slowdown > 100)
        return FAIL(call->error, "--slowdown: must be from 0 to 100, such as 0.2 or 20%%");
    options->runs = (int32_t)runs;
    return check_output(call, option_text(call, "minimize"), OUTPUT_SCENARIO);
}

static bool write_smallest(struct invocation *call, const struct scenario_source *source,
                           const struct exploration *found, const struct explore_options *options, struct value *result)
{
    const char *path = option_text(call, "minimize");
    const struct value *smallest = minimize(call->arena, source, found, options);
    struct value *minimized = value_put_map(result, "minimized");
    value_put_text(minimized, "file", path);
    value_put_number(minimized, "lines_before", count_program_lines(found->scenario.root));
    value_put_number(minimized, "lines", count_program_lines(smallest));
    struct text yaml = {.arena = call->arena};
    value_to_yaml(smallest, &yaml);
    return file_write(path, yaml.data, yaml.length, call->error);
}

static struct value *result_of(struct arena *arena, const struct exploration *found)
{
    struct value *result = value_create(arena, VALUE_MAP);
    value_put_bool(result, "found", found->failure);
    value_put_number(result, "runs", found->runs);
    value_put_text(result, "outcome",
                   outcome_names[found->failure ? found->failure->verdict.outcome : OUTCOME_COMPLETED]);
    value_put_texts(result, "set", &found->sets);
    if (found->failure) {
        value_put_number(result, "time_s", found->failure->figures.time_s);
        verdict_put(&found->failure->verdict, ranks_put_list, result);
    }
    return result;
}

static void print_result(struct invocation *call, const struct exploration *found, const struct value *result)
{
    struct text text = {.arena = call->arena};
    const struct value *minimized = value_get(result, "minimized");
    if (!found->failure) {
        text_printf(&text, "%s: no failure in %s run%s\n", found->scenario.name, format_count(found->runs).text,
                    found->runs > 1 ? "s" : "");
        if (option_given(call, "minimize"))
            summary_row(&text, "minimized", "nothing, so no file was written");
        print_answer(call, result, &text);
        return;
    }
    text_printf(&text, "%s: %s in run %s%s\n", found->scenario.name, value_get_text(result, "outcome", ""),
                format_count(found->runs).text, found->sets.count ? "" : ", with nothing varied");
    VEC_EACH(set, &found->sets)
        summary_row(&text, set == found->sets.items ? "to repeat it" : "", "--set '%s'", *set);
    summary_diagnosis(result, &text);
    if (minimized)
        summary_row(&text, "minimized", "%s", value_get_text(minimized, "file", ""));
    if (value_get_number(minimized, "lines_before", 0) > 0)
        summary_row(&text, "", "%.0f of the program's %.0f lines remain", value_get_number(minimized, "lines", 0),
                    value_get_number(minimized, "lines_before", 0));
    print_answer(call, result, &text);
}

static enum status explore_main(struct invocation *call)
{
    struct watcher watcher = {0};
    struct explore_options options = {.slowdown = SLOWDOWN_DEFAULT, .context = &watcher, .on_run = show_progress};
    struct scenario_source source;
    struct exploration found;
    if (!read_options(call, &options) || !command_open_scenario(call, call->operands.items[0], &source))
        return call->error->status;
    watcher.runs = options.runs;
    bool explored = explore(call->arena, &source, &call->changes, &options, &found, call->error);
    progress_clear(&watcher.progress);
    if (!explored)
        return call->error->status;
    print_warnings(&found.warnings);

    struct value *result = result_of(call->arena, &found);
    watcher.runs = 0;
    bool written =
        !found.failure || !option_given(call, "minimize") || write_smallest(call, &source, &found, &options, result);
    progress_clear(&watcher.progress);
    if (!written)
        return call->error->status;
    print_result(call, &found, result);
    return found.failure ? STATUS_JOB_FAILED : STATUS_OK;
}

static const struct command_option explore_options[] = {
    {"runs", "N", .help = "Stop after this many runs with no failure; default 100."},
    {"slowdown", "SHARE", .help = "The most by which a chip's compute takes longer; default 20%."},
    {"minimize", "OUT.yaml", .help = "Write a smallest scenario that still fails in the same way."},
    {0},
};

const struct command command_explore = {
    .name = "explore",
    .operands = "SCENARIO",
    .summary = "Vary timing, buffering and launch order to find a hidden hang",
    .description =
        "The first run is the scenario as it is. The others, chosen by the seed, slow some chips, change the\n"
        "send buffer, and make some devices run one call at a time. It stops at the first failure, with exit\n"
        "status 1, and prints the --set options with which podsim run repeats it.",
    .examples = "podsim explore scenarios/hangs/opposite-order-on-two-streams.yaml --minimize smallest.yaml",
    .options = explore_options,
    .operands_min = 1,
    .operands_max = 1,
    .takes_scenario = true,
    .prints_json = true,
    .main = explore_main,
};
