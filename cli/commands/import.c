/* podsim import: turns a real job's logs, dumps or traces into a scenario. */
#include "scenarios/import/import.h"
#include "analysis/summary/summary.h"
#include "base/ranks.h"
#include "cli/outputs.h"
#include "scenarios/import/plain.h"
#include "scenarios/read/formats/yaml.h"

#include <string.h>

static const char *const kinds[] = {"log", "flight-recorder", "kineto", "chakra", "topology", NULL};
static bool (*const importers[])(struct import *) = {import_log, import_flight_recorder, import_kineto, import_chakra,
                                                     import_topology};

/* "job.yaml" keeps its rows in "job.trace.csv", or its links in "job.links.csv". */
static const char *table_name(struct arena *arena, const char *output, bool of_links)
{
    const char *name = path_last_part(output), *dot = strrchr(name, '.');
    return arena_printf(arena, "%.*s.%s.csv", (int)(dot && dot > name ? (size_t)(dot - name) : strlen(name)), name,
                        of_links ? "links" : "trace");
}

static bool names_table(const struct import *import, const char *scenario)
{
    struct error error;
    const struct file *file = file_read(import->arena, scenario, YAML_BYTES_MAX, &error);
    return file && strstr(file->data, import->table_name);
}

/* "job.yml" must not take the table of "job.yaml". */
static bool check_table(struct invocation *call, const struct import *import, const char *output, const char *path)
{
    if (!check_output(call, path, path_has_suffix(path, ".links.csv") ? OUTPUT_LINKS_TABLE : OUTPUT_TRACE_TABLE))
        return false;
    int stem = (int)(strlen(path) - strlen(".trace.csv"));
    for (const char *const *suffix = (const char *const[]){".yaml", ".yml", ".json", "", NULL}; *suffix; suffix++) {
        const char *other = arena_printf(call->arena, "%.*s%s", stem, path, *suffix);
        if (!file_is_same(other, output) && names_table(import, other))
            return FAIL(call->error, "%s holds the rows of %s, so it was left as it is; name another output", path,
                        other);
    }
    return true;
}

static bool write_files(struct invocation *call, const struct import *import, const char *output)
{
    if (import->table.length) {
        const char *path = path_beside(import->arena, output, import->table_name);
        if (!check_table(call, import, output, path) ||
            !file_write(path, import->table.data, import->table.length, import->error))
            return false;
        value_put_text(import->report, "table", path);
    }
    struct text text = import_scenario_text(import);
    value_put_text(import->report, "scenario", output);
    return file_write(output, text.data, text.length, import->error);
}

static void ranks_row(struct text *out, const char *label, const struct value *list)
{
    int32_vec ranks = ranks_of_list(out->arena, list);
    if (ranks.count)
        summary_row(out, label, "%s", format_ranges(ranks.items, ranks.count).text);
}

static void print_report(const struct invocation *call, const struct import *import)
{
    const struct value *report = import->report;
    struct text text = {.arena = import->arena};
    text_printf(&text, "%s\n", import->path);
    summary_row(&text, "ranks", "%s", format_count((int64_t)value_get_number(report, "ranks", 0)).text);
    ranks_row(&text, "no record of", value_get(report, "missing_ranks"));
    ranks_row(&text, "only waiting", value_get(report, "waiting_ranks"));
    if (value_get(report, "system")) {
        summary_row(&text, "server", "%.0f GPUs and %.0f NICs", value_get_number(report, "gpus", 0),
                    value_get_number(report, "nics", 0));
        VEC_EACH(tier, &value_get(value_get(report, "system"), "fabric")->children)
            summary_row(&text, "tier", "%s, %s", value_get_text(*tier, "kind", ""),
                        value_get_text(*tier, "bandwidth", ""));
    }
    if (value_get(report, "operations"))
        summary_row(&text, "operations", "%s, of which %s communicate",
                    format_count((int64_t)value_get_number(report, "operations", 0)).text,
                    format_count((int64_t)value_get_number(report, "calls", 0)).text);
    if (value_get(report, "recorded_step_time_s"))
        summary_row(&text, "recorded step", "%s (mean of %.0f)",
                    format_seconds(value_get_number(report, "recorded_step_time_s", 0)).text,
                    value_get_number(report, "steps", 1));
    if (strcmp(value_get_text(report, "outcome", ""), "completed") == 0)
        summary_row(&text, "diagnosis", "%s",
                    strcmp(value_get_text(report, "kind", ""), "log") == 0
                        ? "no timeout in these files"
                        : "no hang: no call is pending, and none disagrees");
    if (strcmp(value_get_text(report, "outcome", ""), "unknown") == 0)
        summary_row(&text, "diagnosis", "cannot tell whether the job hung");
    else
        summary_diagnosis(report, &text);
    VEC_EACH(note, &import->notes)
        summary_row(&text, note == import->notes.items ? "evidence" : "", "%s", *note);
    const char *scenario = value_get_text(report, "scenario", NULL), *table = value_get_text(report, "table", NULL);
    if (scenario)
        text_printf(&text, "Wrote %s%s%s. Run it with: podsim run %s\n", scenario, table ? " and " : "",
                    table ? table : "", scenario);
    else
        text_printf(&text, "Add -o SCENARIO.yaml to write it as a scenario.\n");
    print_answer(call, report, &text);
}

static bool run_import(struct invocation *call, struct import *import)
{
    const char *output = option_text(call, "output"), *written = call->operands.items[0];
    int32_t kind = name_find(written, kinds);
    int64_t rank_count = 0;
    if (kind < 0)
        return FAIL(call->error, "cannot import '%s': %s", written, name_advice(call->arena, written, kinds));
    bool is_topology = importers[kind] == import_topology;
    if (option_given(call, "chip") && !is_topology)
        return FAIL(call->error, "--chip is only for import topology");
    if (call->operands.count > 2 && importers[kind] != import_log && !is_topology)
        return FAIL(call->error, "import %s reads one folder or file, but %d were given", kinds[kind],
                    call->operands.count - 1);
    if (!option_integer(call, "ranks", 1, IMPORT_RANKS_MAX, &rank_count) ||
        !check_output(call, output, OUTPUT_SCENARIO))
        return false;
    *import = (struct import){.arena = call->arena,
                              .error = call->error,
                              .path = call->operands.items[1],
                              .paths = {call->operands.items + 1, call->operands.count - 1},
                              .chip = option_text(call, "chip"),
                              .rank_count = (int32_t)rank_count,
                              .table_name = table_name(call->arena, output ? output : "scenario", is_topology)};
    import_start(import, kinds[kind]);
    bool ok = importers[kind](import) && (!output || write_files(call, import, output));
    print_warnings(&import->warnings);
    return ok;
}

static enum status import_main(struct invocation *call)
{
    struct import import;
    if (!run_import(call, &import))
        return call->error->status;
    value_put_texts(import.report, "warnings", &import.warnings);
    if (import.notes.count)
        value_put_texts(import.report, "evidence", &import.notes);
    print_report(call, &import);
    return STATUS_OK;
}

const struct command command_import = {
    .name = "import",
    .operands = "log|flight-recorder|kineto|chakra|topology DIR|FILE...",
    .summary = "Turn a real job's logs, dumps, traces or topology into a scenario",
    .description = "log reads the output of a job that timed out, and flight-recorder the dumps that PyTorch writes\n"
                   "then. Each names the ranks at fault, or else the suspects, and writes a small scenario that\n"
                   "replays the hang and expects that diagnosis.\n"
                   "\n"
                   "kineto reads torch.profiler's traces, and chakra reads Chakra execution traces. Each writes a\n"
                   "scenario and, beside it, a table of what every rank ran. Compute keeps its recorded time, and\n"
                   "communication is simulated on whichever system the scenario names.\n"
                   "\n"
                   "topology reads `nvidia-smi topo -m` and NCCL's topology XML, and writes that server as a system.",
    .examples = "podsim import log slurm-4711.out -o hang.yaml\n"
                "podsim import flight-recorder dumps/ -o hang.yaml\n"
                "podsim import kineto profile/ -o step.yaml\n"
                "podsim import chakra traces/ --ranks 64 -o job.yaml\n"
                "podsim import topology topo.txt nccl-topo.xml --ranks 64 -o cluster.yaml",
    .options =
        (const struct command_option[]){
            {"output", "SCENARIO.yaml", "Write the scenario here", .letter = 'o'},
            {.name = "ranks", .value = "N", .help = "The job's size, if the files do not show it"},
            {.name = "chip", .value = "PRESET", .help = "A topology's chip, such as h200"},
            {0},
        },
    .operands_min = 2,
    .operands_max = -1,
    .prints_json = true,
    .main = import_main,
};
