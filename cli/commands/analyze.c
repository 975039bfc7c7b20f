/* podsim analyze: says why a stored run was slow, or did not finish. */
#include "analysis/findings/findings.h"
#include "cli/reruns.h"

static enum status analyze_main(struct invocation *call)
{
    const char *path;
    int64_t run_id;
    double limit_s;
    if (!command_split_run(call, call->operands.items[0], &path, &run_id) ||
        !option_integer(call, "run", 1, INT32_MAX, &run_id) || !reruns_time_limit(call, &limit_s))
        return call->error->status;
    struct store *store = store_open(call->arena, path, call->error);
    if (!store)
        return call->error->status;
    run_id = store_find_run(store, run_id);
    const struct value *analysis =
        reruns_analyze(store, run_id, option_given(call, "what-if"), rerun_clock_s() + limit_s);
    if (!store_close(store))
        return call->error->status;
    struct text text = {.arena = call->arena};
    findings_text(analysis, arena_printf(call->arena, "%s#%lld", path, (long long)run_id), &text);
    print_answer(call, analysis, &text);
    return STATUS_OK;
}

static const struct command_option analyze_options[] = {
    {"run", "ID", .help = "The run; by default the last."},
    {"what-if", .help = "Try what can be mended, set or bought, and rank the gains."},
    {"time-limit", "TIME", .help = "Rerun for at most this long, for costs and --what-if; by default 10 s."},
    {0},
};

const struct command command_analyze = {
    .name = "analyze",
    .operands = "RUN.db",
    .summary = "Find what slowed or stopped a stored run",
    .description = "Lists congested links, stragglers, bad placement, step-time spikes, cooling faults and the cause\n"
                   "of a hang, ranked by the time that they cost, each with something to try. It also prints the\n"
                   "critical path by cause, and how far each fault reached.\n"
                   "\n"
                   "With --what-if it reruns the scenario with one change at a time, and ranks the gains.",
    .examples = "podsim analyze runs.db --what-if\n"
                "podsim analyze runs.db --run 3 --json",
    .options = analyze_options,
    .operands_min = 1,
    .operands_max = 1,
    .prints_json = true,
    .main = analyze_main,
};
