/* podsim calibrate: fits a scenario's system to the output of nccl-tests. */
#include "scenarios/calibrate/calibrate.h"
#include "cli/outputs.h"
#include "scenarios/read/formats/text.h"
#include "scenarios/read/formats/yaml.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* Above this, the scenario probably describes another machine than the logs. */
#define POOR_FIT 0.15

static bool read_logs(struct invocation *call, const struct scenario *scenario, benchmark_vec *benchmarks)
{
    int64_t ranks = 0;
    if (!option_integer(call, "ranks", 2, FABRIC_CHIPS_MAX, &ranks))
        return false;
    const struct log_hints hints = {option_choice(call, "op", -1), (int32_t)ranks,
                                    scenario->experiment.system->fabric->chip_count};
    text_vec warnings = {0};
    for (int32_t i = 1; i < call->operands.count; i++) {
        const struct file *file = text_read(call->arena, call->operands.items[i], call->error);
        if (!file || !nccl_log_read(call->arena, file, &hints, benchmarks, &warnings, call->error))
            return false;
    }
    print_warnings(&warnings);
    return true;
}

/* The way from the folder that holds `from` to `file`, which is absolute. */
static const char *relative_path(struct arena *arena, const char *from, const char *file)
{
    char found[PATH_MAX];
    if (!realpath(path_beside(arena, from, "."), found))
        return file;
    const char *folder = arena_printf(arena, "%s/", strcmp(found, "/") ? found : "");
    size_t shared = 0;
    for (size_t at = 0; folder[at] && folder[at] == file[at]; at++)
        shared = folder[at] == '/' ? at + 1 : shared;
    struct text path = {.arena = arena};
    for (const char *slash = folder + shared; (slash = strchr(slash, '/')); slash++)
        text_printf(&path, "../");
    text_printf(&path, "%s", file + shared);
    return path.data;
}

/* A scenario names files from its own folder, and the output may be in another. */
static void keep_files_in_reach(struct arena *arena, struct value *value, const char *from, const char *to)
{
    VEC_EACH(child, &value->children)
        keep_files_in_reach(arena, *child, from, to);
    char found[PATH_MAX];
    bool names_file =
        value->kind == VALUE_TEXT && (strchr(value->text, '.') || (value->key && !strcmp(value->key, "file")));
    if (names_file && realpath(path_beside(arena, from, value->text), found) &&
        !file_is_same(found, path_beside(arena, to, value->text)))
        value->text = relative_path(arena, to, found);
}

static bool write_fitted(struct invocation *call, const struct scenario_source *source,
                         const struct calibration *calibration, const char *path)
{
    struct text text = {.arena = call->arena};
    if (value_get(source->root, "cases") && !call->changes.case_name)
        value_put(calibration->fitted, "cases", value_copy(call->arena, value_get(source->root, "cases")));
    keep_files_in_reach(call->arena, calibration->fitted, source->path, path);
    text_printf(&text, "# Fitted to nccl-tests by podsim calibrate: the mean error went from %.1f%% to %.1f%%.\n",
                100 * value_get_number(calibration->report, "error_before", 0),
                100 * value_get_number(calibration->report, "error_after", 0));
    value_to_yaml(calibration->fitted, &text);
    return file_write(path, text.data, text.length, call->error);
}

static void describe_run(const struct value *run, struct text *out)
{
    text_printf(out, "%s: %s over %.0f ranks\n  %10s %12s %20s %20s\n", value_get_text(run, "file", ""),
                value_get_text(run, "op", ""), value_get_number(run, "ranks", 0), "size", "measured", "before",
                "after");
    VEC_EACH(row, &value_get(run, "rows")->children) {
        double measured_s = value_get_number(*row, "measured_s", 0);
        text_printf(out, "  %10s %12s", format_bytes(value_get_number(*row, "bytes", 0)).text,
                    format_seconds(measured_s).text);
        for (int32_t i = 0; i < 2; i++) {
            double time_s = value_get_number(*row, i ? "after_s" : "before_s", 0);
            text_printf(out, " %12s %+6.0f%%", format_seconds(time_s).text, 100 * (time_s / measured_s - 1));
        }
        text_printf(out, "\n");
    }
    text_printf(out, "  %-23s %19.1f%% %19.1f%%\n\n", "mean error", 100 * value_get_number(run, "error_before", 0),
                100 * value_get_number(run, "error_after", 0));
}

static void describe(const struct value *report, struct text *out)
{
    VEC_EACH(run, &value_get(report, "runs")->children)
        describe_run(*run, out);
    text_printf(out, "%-38s %14s %14s\n", "parameter", "before", "after");
    VEC_EACH(parameter, &value_get(report, "parameters")->children)
        text_printf(out, "%-38s %14s %14s\n", value_get_text(*parameter, "path", ""),
                    value_get_text(*parameter, "before", ""), value_get_text(*parameter, "after", ""));
    text_printf(out, "%-38s %13.1f%% %13.1f%%\n", "mean error", 100 * value_get_number(report, "error_before", 0),
                100 * value_get_number(report, "error_after", 0));
    if (value_get(report, "output"))
        text_printf(out, "\nWrote %s\n", value_get_text(report, "output", ""));
}

static enum status run(struct invocation *call)
{
    const char *output = option_text(call, "output");
    struct scenario_source source;
    struct scenario scenario = {0};
    benchmark_vec benchmarks = {0};
    struct calibration calibration = {0};
    if (!check_output(call, output, OUTPUT_SCENARIO) ||
        !command_open_scenario(call, call->operands.items[0], &source) ||
        !(value_get(source.root, "workload") ? scenario_resolve : scenario_resolve_system)(
            call->arena, &source, &call->changes, &scenario, call->error) ||
        !read_logs(call, &scenario, &benchmarks) ||
        !calibrate(call->arena, source.path, scenario.root, &benchmarks, &calibration, call->error) ||
        (output && !write_fitted(call, &source, &calibration, output)))
        return call->error->status;
    if (value_get_number(calibration.report, "error_after", 0) > POOR_FIT)
        VEC_PUSH(
            call->arena, &calibration.warnings,
            "the fit is poor; check that the scenario's tiers, library and algorithm are those of the logs' machine");
    print_warnings(&calibration.warnings);
    if (output)
        value_put_text(calibration.report, "output", output);
    struct text text = {.arena = call->arena};
    describe(calibration.report, &text);
    print_answer(call, calibration.report, &text);
    return STATUS_OK;
}

static const struct command_option options[] = {
    {"output", "FITTED.yaml", "Write the fitted scenario here.", .letter = 'o'},
    {"op", "OP", "The collective that the logs timed, if they do not say.", .choices = call_op_names},
    {"ranks", "N", .help = "How many ranks ran, if the logs do not say."},
    {0},
};

const struct command command_calibrate = {
    .name = "calibrate",
    .operands = "SCENARIO LOG...",
    .summary = "Fit the scenario's system to nccl-tests or hccl_test output",
    .description = "Simulates every row of the logs, and adjusts each tier's bandwidth and latency and the library's\n"
                   "overheads until the times agree. Give one log from a single node and one from several, from\n"
                   "bytes to gigabytes, so that each parameter shows by itself.",
    .examples = "podsim calibrate cluster.yaml one-node.log four-nodes.log -o fitted.yaml",
    .options = options,
    .operands_min = 2,
    .operands_max = -1,
    .takes_scenario = true,
    .prints_json = true,
    .main = run,
};
