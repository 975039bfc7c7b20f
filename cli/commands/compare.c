/* podsim compare: says why two stored runs take different times. */
#include "analysis/comparison.h"
#include "cli/reruns.h"

/* With one database, the run before its last is the first. */
static bool choose_last_two(struct invocation *call, struct store *store, int64_t run_ids[2])
{
    if (run_ids[0])
        return FAIL(call->error, "name two runs, as in %s#1 %s#2", store->path, store->path);
    run_ids[1] = store_find_run(store, 0);
    run_ids[0] = store_integer(store, "SELECT max(run_id) FROM runs WHERE run_id < ?1", run_ids[1]);
    return !store->failed && (run_ids[0] || FAIL(call->error, "%s holds only one run; name another", store->path));
}

static enum status compare_main(struct invocation *call)
{
    struct store *stores[2] = {0};
    int64_t run_ids[2] = {0};
    double limit_s;
    bool good = reruns_time_limit(call, &limit_s);
    for (int32_t side = 0; good && side < 2; side++) {
        const char *path;
        good =
            command_split_run(call, call->operands.items[MIN(side, call->operands.count - 1)], &path, &run_ids[side]) &&
            (stores[side] = store_open(call->arena, path, call->error));
    }
    good = good && (call->operands.count == 2 || choose_last_two(call, stores[0], run_ids));
    const struct value *comparison = good ? reruns_compare(stores, run_ids, rerun_clock_s() + limit_s) : NULL;
    for (int32_t side = 0; side < 2 && stores[side]; side++)
        good = store_close(stores[side]) && good;
    if (!good)
        return call->error->status;
    struct text text = {.arena = call->arena};
    comparison_text(comparison, &text);
    print_answer(call, comparison, &text);
    return STATUS_OK;
}

const struct command command_compare = {
    .name = "compare",
    .operands = "RUN.db...",
    .summary = "Say why two stored runs take different times",
    .description = "Divides the difference between two runs among the settings in which they differ, by rerunning the\n"
                   "first with one after another; and among the parts of their critical paths.\n"
                   "\n"
                   "Name two runs, or one database for its last two.",
    .examples = "podsim compare runs.db\n"
                "podsim compare runs.db#1 other.db#7 --json",
    .options =
        (const struct command_option[]){{"time-limit", "TIME", .help = "Rerun for at most this long; by default 10 s."},
                                        {0}},
    .operands_min = 1,
    .operands_max = 2,
    .prints_json = true,
    .main = compare_main,
};
