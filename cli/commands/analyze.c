/* podsim analyze: says why a stored run was slow, or did not finish. */
#include "analysis/findings/findings.h"
#include "cli/command.h"

static enum status analyze_main(struct invocation *call)
{
    const char *path;
    int64_t run_id;
    if (!command_split_run(call, call->operands.items[0], &path, &run_id) ||
        !option_integer(call, "run", 1, INT32_MAX, &run_id))
        return call->error->status;
    struct store *store = store_open(call->arena, path, call->error);
    if (!store)
        return call->error->status;
    const struct value *analysis = findings_analyze(store, run_id);
    if (!store_close(store))
        return call->error->status;
    if (call->json) {
        print_json(analysis);
        return STATUS_OK;
    }
    struct text text = {.arena = call->arena};
    findings_text(analysis, &text);
    print_text(&text);
    return STATUS_OK;
}

const struct command command_analyze = {
    .name = "analyze",
    .operands = "RUN.db",
    .summary = "Find what slowed or stopped a stored run",
    .description = "Lists congested links, stragglers, bad placement, step-time spikes, cooling faults and the cause\n"
                   "of a hang, ranked by the time that they cost, each with something to try. It also prints the\n"
                   "critical path by cause, and how far each fault reached.",
    .examples = "podsim analyze runs.db\n"
                "podsim analyze runs.db --run 3 --json",
    .options =
        (const struct command_option[]){{.name = "run", .value = "ID", .help = "the run; by default the last"}, {0}},
    .operands_min = 1,
    .operands_max = 1,
    .prints_json = true,
    .main = analyze_main,
};
