/* podsim report: writes one HTML page about stored runs. */
#include "analysis/report/report.h"
#include "cli/outputs.h"
#include "cli/reruns.h"
#include "models/fabric/tier.h"
#include "scenarios/read/scalar.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define RUN_SHARE 0.6 /* of the time that is left, which the reruns for one run may take */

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

static struct value *analyze(void *deadline_s, struct report_source source, bool what_if)
{
    double now_s = rerun_clock_s(), left_s = *(double *)deadline_s - now_s;
    return reruns_analyze(source.store, source.run_id, what_if && left_s > 0, now_s + left_s * RUN_SHARE);
}

static struct value *compare(void *deadline_s, struct report_source first, struct report_source second)
{
    double now_s = rerun_clock_s(), left_s = *(double *)deadline_s - now_s;
    return reruns_compare((struct store *[]){first.store, second.store}, (int64_t[]){first.run_id, second.run_id},
                          now_s + left_s * RUN_SHARE);
}

/* A page is made to be passed on, so an absolute path is kept only as the way from the page's folder. */
static void name_file(struct invocation *call, struct report_source *source)
{
    const char *typed = source->store->path;
    source->file = typed;
    if (*typed != '/')
        return;
    char *folder = realpath(path_beside(call->arena, option_text(call, "output"), "."), NULL),
         *file = realpath(typed, NULL);
    if (folder && file) {
        const char *from = arena_printf(call->arena, "%s%s", folder, folder[1] ? "/" : "");
        size_t shared = 0;
        for (size_t i = 0; from[i] && from[i] == file[i]; i++)
            shared = from[i] == '/' ? i + 1 : shared;
        struct text way = {.arena = call->arena};
        for (const char *at = strchr(from + shared, '/'); at; at = strchr(at + 1, '/'))
            text_printf(&way, "../");
        text_printf(&way, "%s", file + shared);
        source->file = way.data;
        source->beside_page = true;
    }
    free(folder);
    free(file);
}

static bool write_page(struct invocation *call, struct text *page)
{
    struct report_source *sources = NEW_ARRAY(call->arena, struct report_source, call->operands.count);
    double deadline_s = 0;
    struct report_request request = {.sources = sources,
                                     .title = option_text(call, "title"),
                                     .context = &deadline_s,
                                     .analyze = analyze,
                                     .compare = compare};
    bool good = option_ranks(call, &request.ranks) && reruns_time_limit(call, &deadline_s);
    deadline_s += rerun_clock_s();
    for (int32_t i = 0; good && i < call->operands.count; i++) {
        const char *path = NULL;
        good = command_split_run(call, call->operands.items[i], &path, &sources[i].run_id) &&
               (sources[i].store = store_open(call->arena, path, call->error));
        if (good)
            name_file(call, &sources[request.source_count++]);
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
    {"time-limit", "TIME", .help = "Rerun for at most this long, for advice, costs and comparisons; by default 10 s."},
    {0},
};

const struct command command_report = {
    .name = "report",
    .operands = "RUN.db...",
    .summary = "Write one self-contained HTML page about stored runs",
    .description = "Writes a page that needs no network: the headline, what to change, findings, timeline, topology,\n"
                   "wait-for graph, temperatures, sensors and goodput, as they apply. Several runs are compared.\n"
                   "\n"
                   "RUN.db means all of its runs, and RUN.db#3 one of them.",
    .examples = "podsim report run.db -o report.html\n"
                "podsim report sweep.db#3 sweep.db#17 --title 'Torus or fat tree' -o two.html",
    .options = report_options,
    .operands_min = 1,
    .operands_max = -1,
    .main = report_main,
};
