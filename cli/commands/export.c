/* podsim export: writes a stored run's timeline for Perfetto, or one of its tables as CSV. */
#include "analysis/export/export.h"
#include "cli/outputs.h"
#include "cli/progress.h"
#include "scenarios/read/scalar.h"

#include <string.h>

enum format { FORMAT_PERFETTO, FORMAT_CSV };

static const char *const format_names[] = {"perfetto", "csv", NULL};

/* `table` is null for a trace. */
static bool check_request(struct invocation *call, const char *table, struct export_request *request, int32_t ranks)
{
    struct store *store = request->store;
    bool is_summary = store_integer(store, "SELECT detail = 'summary' FROM runs WHERE run_id = ?1", request->run_id);
    const char *wanted = option_text(call, "ranks");
    if (store->failed)
        return false;
    if (is_summary)
        return FAIL(call->error, "run %lld of %s was stored with `--detail summary`, and so has no timeline",
                    (long long)request->run_id, store->path);
    if (!table && option_given(call, "table"))
        return FAIL(call->error, "--table is for --format csv");
    if (wanted && (!ranks || (table && strcmp(table, "ops") != 0 && strcmp(table, "messages") != 0)))
        return FAIL(call->error, "--ranks does not apply: %s has no ranks", ranks ? table : "this run");
    struct reader reader = {.arena = call->arena, .error = call->error};
    return !wanted || read_ranks(&reader, &(struct value){.kind = VALUE_TEXT, .text = wanted, .file = "--ranks"}, ranks,
                                 &request->ranks);
}

static bool export_run(struct invocation *call, struct store *store, int64_t run_id)
{
    struct export_request request = {.store = store, .run_id = store_find_run(store, run_id), .cancelled = interrupted};
    const char *table =
        option_choice(call, "format", 0) == FORMAT_CSV ? export_table_names[option_choice(call, "table", 0)] : NULL;
    int32_t ranks = (int32_t)store_integer(store, "SELECT count(*) FROM ranks WHERE run_id = ?1", request.run_id);
    struct output output;
    interrupt_defer();
    if (!check_request(call, table, &request, ranks) || !output_open(option_text(call, "output"), &output, call->error))
        return false;
    request.out = output.stream;
    text_vec warnings = {0};
    if (table) {
        if (!export_csv(&request, table))
            VEC_PRINTF(call->arena, &warnings,
                       "`%s` has no such rows; --table picks another table, and only `podsim "
                       "run --detail messages` fills `messages`",
                       table);
    } else {
        int32_vec written = export_perfetto(&request);
        if (!request.ranks.count && written.count < ranks)
            VEC_PRINTF(call->arena, &warnings,
                       "the run is large, so the trace has %s of its %s ranks; choose them with "
                       "--ranks",
                       format_count(written.count).text, format_count(ranks).text);
    }
    if (!output_close(&output, !store->failed && !interrupted(), call->error))
        return false;
    print_warnings(&warnings);
    return true;
}

static enum status export_main(struct invocation *call)
{
    const char *path;
    int64_t run_id;
    if (!command_split_run(call, call->operands.items[0], &path, &run_id) ||
        !option_integer(call, "run", 1, INT32_MAX, &run_id) ||
        !check_output(call, option_text(call, "output"),
                      option_choice(call, "format", 0) == FORMAT_CSV ? OUTPUT_CSV : OUTPUT_PERFETTO))
        return call->error->status;
    struct store *store = store_open(call->arena, path, call->error);
    if (!store)
        return call->error->status;
    bool exported = export_run(call, store, run_id);
    return store_close(store) && exported ? STATUS_OK : call->error->status;
}

const struct command command_export = {
    .name = "export",
    .operands = "RUN.db",
    .summary = "Write a run's timeline for Perfetto, or a table as CSV",
    .description = "The trace has each rank's operations, arrows for sends and for late members, counters of link use\n"
                   "and temperature, and faults. Open it at ui.perfetto.dev. Of a run with more than a million\n"
                   "operations it has a sample of the ranks, unless --ranks chooses them. CSV has every rank.",
    .examples = "podsim export runs.db --format perfetto -o trace.json --ranks 0-15\n"
                "podsim export runs.db --format csv --table link_usage -o links.csv",
    .options =
        (const struct command_option[]){
            {.name = "format", .value = "FORMAT", .help = "what to write", .required = true, .choices = format_names},
            {.name = "output", .value = "OUT", .help = "the file to write", .letter = 'o', .required = true},
            {.name = "run", .value = "ID", .help = "the run; by default the last"},
            {.name = "ranks", .value = "RANKS", .help = "only these, such as 0-7,64"},
            {.name = "table", .value = "NAME", .help = "for CSV; by default ops", .choices = export_table_names},
            {0}},
    .operands_min = 1,
    .operands_max = 1,
    .main = export_main,
};
