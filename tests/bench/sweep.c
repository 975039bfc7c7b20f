/* A sweep on two cores against one, and the planner against trying every layout. */
#include "base/json.h"
#include "base/os/file.h"
#include "base/os/parallel.h"
#include "base/value_tree.h"
#include "tests/bench/parts.h"

#include <stdio.h>

#define SWEEP(jobs, database)                                                                                          \
    ARGUMENTS("sweep", SCENARIO("llama3-70b"), "--vary", "workload.parallel.vpp=1,2,4,5", "--vary",                    \
              "workload.global_batch=64,128,256,512", "--vary", "system.chip=h100,h200,h800", "--vary",                \
              "workload.tp_overlap=false,true", "--jobs", jobs, "-o", database)

static void check_completed(struct bench *bench, struct cost cost)
{
    if (printed_number(bench, cost, "completed") != 96)
        bench_die("some of the sweep's points did not complete");
}

static void compare_cores(struct bench *bench)
{
    puts("A sweep of 96 training steps, stored at the default detail");
    if (core_count() < 2) {
        puts("  not measured: it needs two cores");
        return;
    }
    const char *database = bench_path(bench, "sweep.db");
    struct ratios two = measure_pairs(bench, SWEEP("1", database), SWEEP("2", database), check_completed);
    report_at_least(bench, "speed on two cores over that on one, by wall time", 1 / two.wall, "x", 1.7);
}

static double planned(struct bench *bench, struct cost cost, const char *path)
{
    struct error error = {0};
    const struct file *file = file_read(bench->arena, cost.output, INT32_MAX, &error);
    const struct value *field =
        file ? value_find(value_from_json(bench->arena, file->path, file->data, file->size, &error), path) : NULL;
    if (!field)
        bench_die("the plan has no %s. %s", path, error.message);
    return field->number;
}

static void compare_searches(struct bench *bench)
{
    puts("Planning 8 layers of Llama 3 70B on 16 H100s");
    struct cost all = MEASURE_PODSIM(bench, 0, "plan", SCENARIO("small-plan"), "--exhaustive");
    double best_s = planned(bench, all, "layouts.0.step_time_s");
    double fitting = planned(bench, all, "search.simulated");
    struct cost pruned = MEASURE_PODSIM(bench, 0, "plan", SCENARIO("small-plan"));
    printf("    %.0f of the %.0f layouts that fit needed simulating\n", planned(bench, pruned, "search.simulated"),
           fitting);
    report_at_least(bench, "best step time of all, over the planner's",
                    best_s / planned(bench, pruned, "layouts.0.step_time_s"), "x", 1);
    report_at_least(bench, "CPU time to try them all, over the planner's", all.cpu_s / pruned.cpu_s, "x", 0);
}

static void time_plan(struct bench *bench, const char *what, const char *skew)
{
    struct cost cost =
        MEASURE_PODSIM(bench, 0, "plan", SCENARIO("qwen3-235b"), "--set", skew, "--top", "3", "--time-limit", "10 min");
    printf("    %.0f of %.0f layouts needed simulating\n", planned(bench, cost, "search.simulated"),
           planned(bench, cost, "search.layouts"));
    if (planned(bench, cost, "search.untried") > 0)
        bench_die("the search did not end");
    report_at_most(bench, what, cost.cpu_s / bench_unit(bench).cpu_s, "U", 3);
}

void bench_plan(struct bench *bench)
{
    puts("The three fastest layouts of Qwen3-235B on 256 H100s");
    time_plan(bench, "CPU time, with balanced routing", "workload.routing.skew=0");
    time_plan(bench, "with routing skew", "workload.routing.skew=0.5");
}

void bench_sweep(struct bench *bench)
{
    compare_cores(bench);
    compare_searches(bench);
}
