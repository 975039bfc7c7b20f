/* podsim report: writes one HTML page about stored runs. */
#include "analysis/report/report.h"
#include "cli/outputs.h"
#include "models/fabric/tier.h"
#include "scenarios/read/scalar.h"

#include <stdio.h>

static bool option_ranks(struct invocation *call, int32_vec *ranks)
{
    if (!option_given(call, "ranks"))
        return true;
    struct value *text = value_create(call->arena, VALUE_TEXT);
    text->text = option_text(call, "ranks");
    text->file = "--ranks";
    struct reader reader = {.arena = call->arena, .error = call->error};
    return read_ranks(&reader, text, FABRIC_CHIPS_MAX, ranks);
}

static bool write_page(struct invocation *call, struct text *page)
{
    struct report_source *sources = NEW_ARRAY(call->arena, struct report_source, call->operands.count);
    struct report_request request = {.sources = sources, .title = option_text(call, "title")};
    bool good = option_ranks(call, &request.ranks);
    for (int32_t i = 0; good && i < call->operands.count; i++) {
        const char *path = NULL;
        good = command_split_run(call, call->operands.items[i], &path, &sources[i].run_id) &&
               (sources[i].store = store_open(call->arena, path, call->error));
        request.source_count += good;
    }
    good = good && report_write(&request, page);
    for (int32_t i = 0; i < request.source_count; i++)
        good = store_close(sources[i].store) && good;
    return good;
}

static enum status report_main(struct invocation *call)
{
    const char *output = option_text(call, "output");
    struct text page = {.arena = call->arena};
    if (!check_output(call, output, OUTPUT_REPORT) || !write_page(call, &page) ||
        !file_write(output, page.data, page.length, call->error))
        return call->error->status;
    fprintf(stderr, "Wrote %s (%s). Open it in a browser.\n", output, format_si((double)page.length, "B").text);
    return STATUS_OK;
}

static const struct command_option report_options[] = {
    {"output", "REPORT.html", "The page to write.", .letter = 'o', .required = true},
    {"title", "TEXT", .help = "The page's heading. The default is the scenario's name."},
    {"ranks", "RANKS", .help = "Ranks, such as 0-7,4096, to keep in a timeline that has no room for all."},
    {0},
};

const struct command command_report = {
    .name = "report",
    .operands = "RUN.db...",
    .summary = "Write one self-contained HTML page about stored runs",
    .description = "Writes a page that needs no network: the headline, findings, timeline, topology with link heat,\n"
                   "wait-for graph, temperatures and goodput, as they apply. Several runs are compared side by side.\n"
                   "\n"
                   "RUN.db means all of its runs, and RUN.db#3 one of them.",
    .examples = "podsim report run.db -o report.html\n"
                "podsim report sweep.db#3 sweep.db#17 --title 'Torus or fat tree' -o two.html",
    .options = report_options,
    .operands_min = 1,
    .operands_max = -1,
    .main = report_main,
};
