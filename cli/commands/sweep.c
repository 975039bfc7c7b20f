/* podsim sweep: runs every combination of some values, stores the runs, and ranks them. */
#include "base/os/parallel.h"
#include "cli/progress.h"
#include "cli/slurm.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { JOBS_MAX = 1024, TOP_BY_DEFAULT = 50, WARNINGS_SHOWN = 5 };

static bool read_shard(struct invocation *call, struct sweep *sweep)
{
    const char *text = option_text(call, "shard");
    if (!text)
        return true;
    char *slash, *end = NULL;
    long shard = strtol(text, &slash, 10), shards = *slash == '/' ? strtol(slash + 1, &end, 10) : 0;
    if (slash == text || !end || *end || shard < 0 || shard >= shards || shards > GRID_POINTS_MAX)
        return FAIL(call->error, "--shard %.80s: expected I/N with I from 0 to N - 1, such as 0/4", text);
    sweep->shard = (int32_t)shard;
    sweep->shards = (int32_t)shards;
    return true;
}

static bool check_combinations(struct invocation *call)
{
    bool slurm = option_given(call, "slurm");
    if (slurm && option_given(call, "shard"))
        return FAIL(call->error, "--slurm runs every shard, so it takes no --shard; --shards N says how many");
    if (!slurm && option_given(call, "shards"))
        return FAIL(call->error, "--shards has no effect without --slurm; to run one shard here, give --shard I/N");
    if (!slurm && option_given(call, "sbatch"))
        return FAIL(call->error, "--sbatch has no effect without --slurm");
    return !option_given(call, "lowest") || !option_given(call, "highest") ||
           FAIL(call->error, "give --lowest or --highest, not both");
}

static bool build_grid(struct invocation *call, struct grid *grid)
{
    *grid = (struct grid){.arena = call->arena, .changes = call->changes};
    VEC_EACH(operand, &call->operands) {
        struct scenario_source *source = NEW(call->arena, struct scenario_source);
        if (!command_open_scenario(call, *operand, source) || !grid_add_scenario(grid, source, call->error))
            return false;
    }
    text_vec axes = option_texts(call, "vary");
    VEC_EACH(axis, &axes)
        if (!grid_add_axis(grid, *axis, call->error))
            return false;
    return grid_check(grid, call->error);
}

static void print_ranking(struct invocation *call, const struct grid *grid, const struct value *ranking, int32_t top)
{
    text_vec warnings = {0}, paths = {0};
    const struct value *all = value_get(ranking, "warnings");
    for (int32_t i = 0; i < MIN(all->children.count, WARNINGS_SHOWN); i++)
        VEC_PUSH(call->arena, &warnings, all->children.items[i]->text);
    if (all->children.count > WARNINGS_SHOWN)
        VEC_PRINTF(call->arena, &warnings, "and %d more, which --json lists", all->children.count - WARNINGS_SHOWN);
    print_warnings(&warnings);
    struct text text = {.arena = call->arena};
    VEC_EACH(axis, &grid->axes)
        VEC_PUSH(call->arena, &paths, axis->path);
    ranking_text(ranking, &paths, top, &text);
    print_answer(call, ranking, &text);
}

static bool run_here(struct invocation *call, const struct sweep *sweep, int32_t top)
{
    point_vec points;
    interrupt_defer();
    if (!sweep_run(call->arena, sweep, &points, call->error)) {
        if (interrupted())
            fprintf(stderr, "podsim: %s\n", call->error->message);
        return false;
    }
    bool highest = option_given(call, "highest");
    const struct ranking_order order = {option_text(call, highest ? "highest" : "lowest"), highest};
    const struct value *ranking = ranking_build(call->arena, sweep->database, &points, order, call->error);
    if (!ranking)
        return false;
    print_ranking(call, sweep->grid, ranking, top);
    return option_given(call, "shard") || value_get_number(ranking, "invalid", 0) < points.count ||
           FAIL(call->error, "no point could be run");
}

static enum status sweep_main(struct invocation *call)
{
    struct grid grid;
    struct sweep sweep = {.grid = &grid,
                          .database = option_text(call, "output"),
                          .detail = (enum detail)option_choice(call, "detail", DETAIL_OPS),
                          .no_shortcuts = option_given(call, "no-shortcuts"),
                          .shards = 1};
    int64_t jobs = MIN(core_count(), JOBS_MAX), top = TOP_BY_DEFAULT;
    if (!check_combinations(call) || !read_shard(call, &sweep) || !option_integer(call, "jobs", 1, JOBS_MAX, &jobs) ||
        !option_integer(call, "top", 1, GRID_POINTS_MAX, &top) || !build_grid(call, &grid) ||
        !store_check_writable(sweep.database, call->error))
        return call->error->status;
    sweep.jobs = (int32_t)jobs;
    bool here = !option_given(call, "slurm");
    bool good = (here || slurm_submit(call, &sweep, &here)) && (!here || run_here(call, &sweep, (int32_t)top));
    return good ? STATUS_OK : call->error->status;
}

static const struct command_option sweep_options[] = {
    {"output", "SWEEP.db", "Add the runs to this database. Points that it has already are not run again.",
     .letter = 'o', .required = true},
    {"vary", "PATH=A,B,C", "Try each of these values. Commas inside brackets do not split, and 1..4 is 1,2,3,4.",
     .repeatable = true},
    {"jobs", "N", "Run this many points at once; by default one for each core.", .letter = 'j'},
    {"detail", "LEVEL", "How much to store of each run; by default ops. For many points, summary is far smaller.",
     .choices = detail_names},
    {"no-shortcuts", .help = "Simulate every message of every rank. The times are the same."},
    {"lowest", "FIELD", .help = "Rank by this field of the summary, lowest first; by default by time."},
    {"highest", "FIELD", .help = "The same, highest first."},
    {"top", "N", .help = "Show this many points in the table; by default 50."},
    {"shard", "I/N", .help = "Run only every Nth point, starting with point I, which counts from 0."},
    {"slurm", .help = "Submit the unfinished shards as a Slurm job array, and a job that merges them."},
    {"shards", "N", .help = "With --slurm: the tasks of the array; by default one for each point, up to 100."},
    {"sbatch", "OPTION=VALUE", "With --slurm: an option of sbatch without its dashes, as in partition=cpu.",
     .repeatable = true},
    {0},
};

const struct command command_sweep = {
    .name = "sweep",
    .operands = "SCENARIO...",
    .summary = "Run every combination of some values, and rank the runs",
    .description =
        "Runs each scenario with each of its cases and every combination of the --vary values, on all cores,\n"
        "and prints the runs best first. A point that is invalid is stored as such, with its error.\n"
        "\n"
        "If a sweep is interrupted, the same command goes on from where it stopped.",
    .examples = "podsim sweep llama3-70b.yaml --vary workload.parallel.tp=4,8 --vary system.chip=h100,h200 -o s.db\n"
                "podsim sweep torus.yaml fat-tree.yaml --vary workload.size=1MiB,1GiB -o fabrics.db\n"
                "podsim sweep campaign.yaml --vary seed=1..200 --slurm --sbatch time=30 -o seeds.db",
    .options = sweep_options,
    .operands_min = 1,
    .operands_max = -1,
    .takes_scenario = true,
    .prints_json = true,
    .main = sweep_main,
};
