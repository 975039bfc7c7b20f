/* The logs here are made from closed forms, in the layouts that nccl-tests has had. */
#include "scenarios/calibrate/nccl_log.h"
#include "tests/support/support.h"

/* A ring through a switch with links of 80 GB/s, and 5 us a step. */
static double ring_us(enum call_op op, int32_t ranks, double bytes)
{
    return (op == CALL_ALL_REDUCE ? 2 : 1) * (ranks - 1) * (5 + bytes / ranks / 80e3);
}

static const char *rows_of(enum call_op op, int32_t ranks, const char *prefix, const char *middle,
                           const char *in_place_errors)
{
    struct text text = {.arena = test_arena()};
    for (int64_t bytes = 1024; bytes <= 1 << 30; bytes *= 4) {
        double time_us = ring_us(op, ranks, (double)bytes), rate = (double)bytes / time_us / 1e3;
        const char *timing = arena_printf(test_arena(), "%.*f %7.2f %7.2f", time_us < 1e4, time_us, rate,
                                          rate * call_bus_factor(op, ranks));
        text_printf(&text, "%s%lld %12lld float %s %s 0 %s %s\n", prefix, (long long)bytes,
                    (long long)(bytes / 4 / (op == CALL_ALL_REDUCE ? 1 : ranks)), middle, timing, timing,
                    in_place_errors);
    }
    return text.data;
}

static benchmark_vec parse(const char *name, const char *text, text_vec *warnings, struct error *error)
{
    benchmark_vec benchmarks = {0};
    const struct file file = {.path = name, .data = text, .size = strlen(text)};
    nccl_log_read(test_arena(), &file, &(struct log_hints){.op = -1}, &benchmarks, warnings, error);
    return benchmarks;
}

Test(calibrate_log, op_and_ranks_come_from_the_columns)
{
    static const struct {
        enum call_op op;
        int32_t ranks;
        const char *prefix, *middle, *errors;
    } cases[] = {
        {CALL_ALL_REDUCE, 16, " 0: ", "sum -1", "0"},
        {CALL_ALL_REDUCE, 3, "[1,0]<stdout>:", "sum", "2e-07"},
        {CALL_ALL_GATHER, 8, "2025-01-02T03:04:05Z ", "", "0e+00"},
        {CALL_REDUCE_SCATTER, 4, "", "sum -1", "0"},
        {CALL_ALL_TO_ALL, 32, "\t", "none -1", "N/A"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error error = {0};
        text_vec warnings = {0};
        benchmark_vec runs =
            parse("log", rows_of(cases[i].op, cases[i].ranks, cases[i].prefix, cases[i].middle, cases[i].errors),
                  &warnings, &error);
        cr_assert_eq(runs.count, 1, "%s", error.message);
        cr_assert_eq(runs.items->op, cases[i].op);
        cr_assert_eq(runs.items->ranks, cases[i].ranks);
        cr_assert_eq(runs.items->rows.count, 11);
        cr_assert_eq(warnings.count, 0);
        ASSERT_NEAR(runs.items->rows.items[10].time_s, 1e-6 * ring_us(cases[i].op, cases[i].ranks, 1 << 30), 1e-4);
    }
}

Test(calibrate_log, several_runs_devices_stalls_and_broken_rows)
{
    const char *text = arena_printf(
        test_arena(),
        "# nThread 1 nGpus 1\n#  Rank  0 Group  0 Pid 1 on a device  0 [0x00] NVIDIA H100\n"
        "#  Rank  1 Group  0 Pid 2 on b device  0 [0000:19:00] NVIDIA H100\n"
        "0 0 float sum -1 0.30 0.00 0.00 0 0.26 0.00 0.00 0\n8 2 float sum -1 68.1 0.00 0.00 0 13.5 0.00 0.00 0\n"
        "16 4 float sum -1a:1:1 [0] NCCL INFO Connected\n%s# Collective test starting: alltoall_perf\n%s",
        rows_of(CALL_ALL_REDUCE, 2, "", "sum -1", "0"), rows_of(CALL_ALL_TO_ALL, 2, "", "none -1", "0"));
    struct error error = {0};
    text_vec warnings = {0};
    benchmark_vec runs = parse("log", text, &warnings, &error);
    cr_assert_eq(runs.count, 2, "%s", error.message);
    cr_assert_eq(runs.items[0].nodes, 2);
    cr_assert_eq(runs.items[0].rows.count, 11);
    cr_assert_str_eq(runs.items[0].device, "NVIDIA H100");
    cr_assert_eq(runs.items[1].op, CALL_ALL_TO_ALL);
    cr_assert_eq(warnings.count, 2);
    ASSERT_CONTAINS(warnings.items[1], "log:6: left out 1 row");
}

Test(calibrate_log, what_cannot_be_told_is_asked_for)
{
    static const char *const cases[][2] = {
        {"hello\n", "no nccl-tests results"},
        {"8 2 float sum -1 13.5 0.00 0.00 0 13.5 0.00 0.00 0\n", "add --ranks"},
        {"1048576 262144 float sum 2.059 0.51 0.51 N/A\n", "microseconds"},
        {"./alltoallv_perf\n64 2 float none -1 13.5 0.00 0.00 0\n", "uneven counts"},
        {"1048464 16384 float none -1 49.4 21.22 19.90 0 49.4 21.22 19.90 N/A\n", "uneven counts"},
        {"./all_gatherv_perf\n64 2 float none -1 13.5 0.00 0.00 0\n", "does not model all_gatherv_perf"},
        {"./scatter_perf\n64 2 float none 0 13.5 0.00 0.00 0\n", "does not model scatter_perf"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error error = {0};
        cr_assert_eq(parse("log", cases[i][0], &(text_vec){0}, &error).count, 0);
        ASSERT_CONTAINS(error.message, cases[i][1]);
    }
}

#define SCENARIO                                                                                                       \
    "system: {fabric: [{kind: switch, size: 16, bandwidth: 200 GB/s, latency: 1 us}]}\n"                               \
    "workload: {kind: collective, op: all_reduce, size: 3 MB, algorithm: ring, chips: 7}\n"

Test(calibrate, finds_the_machine_behind_two_logs_and_predicts_a_third)
{
    const char *fitted = test_path("fitted.yaml");
    struct outcome outcome =
        PODSIM("calibrate", test_write("in.yaml", SCENARIO),
               test_write("a.log", rows_of(CALL_ALL_REDUCE, 16, "", "sum -1", "0")),
               test_write("b.log", rows_of(CALL_ALL_GATHER, 4, "", "none -1", "0")), "-o", fitted, "--json");
    cr_assert_eq(outcome.status, 0, "%s", outcome.err);
    cr_assert_gt(test_number(outcome.json, "error_before"), 0.5);
    cr_assert_lt(test_number(outcome.json, "error_after"), 0.005);
    ASSERT_NEAR(test_number(PODSIM("run", fitted, "--json").json, "time_s"), 1e-6 * ring_us(CALL_ALL_REDUCE, 7, 3e6),
                0.005);
    ASSERT_NEAR((double)LOAD(test_read(fitted))->experiment.system->fabric->links.items->bytes_per_s, 80e9, 0.005);
}

Test(calibrate, the_fitted_file_runs_from_another_folder)
{
    test_write("in/links.csv", "from,to,bandwidth,latency\n0,s,100 GB/s,1 us\n1,s,100 GB/s,1 us\n");
    const char *scenario = test_write(
        "in/s.yaml",
        "system: {fabric: [{kind: links, file: links.csv}]}\nworkload: {kind: collective, op: all_reduce, size: 1 GB}");
    struct outcome outcome =
        PODSIM("calibrate", scenario, test_write("a.log", rows_of(CALL_ALL_REDUCE, 2, "", "sum -1", "0")), "-o",
               test_path("fitted.yaml"));
    ASSERT_CONTAINS(outcome.out, "mean error");
    ASSERT_NEAR(test_number(PODSIM("run", test_path("fitted.yaml"), "--json").json, "time_s"),
                1e-6 * ring_us(CALL_ALL_REDUCE, 2, 1e9), 0.01);
}

Test(calibrate, a_log_too_large_for_the_system_and_an_unwritable_output)
{
    const char *scenario = test_write("in.yaml", SCENARIO),
               *log = test_write("a.log", rows_of(CALL_ALL_GATHER, 32, "", "none -1", "0"));
    struct outcome outcome = PODSIM("calibrate", scenario, log);
    cr_assert_eq(outcome.status, 2);
    ASSERT_CONTAINS(outcome.err, "needs 32 chips");
    cr_assert_eq(PODSIM("calibrate", scenario, log, "-o", test_path("none/fitted.yaml")).status, 3);
}

Test(calibrate_log, hccl_test_gives_only_sizes_and_times)
{
    const char *rows = "the minbytes is 8192, maxbytes is 1073741824, iters is 20, warmup_iters is 5\n"
                       "data_size(Bytes): | aveg_time(us): | alg_bandwidth(GB/s): | check_result:\n"
                       "8192       |    100.00 |  0.07629 | success\n"
                       "16384      |    100.00 |  0.15259 | failed\n"
                       "1073741824 | 100000.00 | 10.00000 | NULL\n";
    struct error error = {0};
    text_vec warnings = {0};
    const char *command = "$ mpirun -f hosts -n 16 /opt/hccl_test/bin/reduce_scatter_test -b 8K -n 20 -p 8\n";
    benchmark_vec runs = parse("log", arena_printf(test_arena(), "%s%s", command, rows), &warnings, &error);
    cr_assert_eq(runs.count, 1, "%s", error.message);
    cr_assert_eq(runs.items->op, CALL_REDUCE_SCATTER);
    cr_assert_eq(runs.items->ranks, 16);
    cr_assert_eq(runs.items->rows.count, 2);
    ASSERT_NEAR(runs.items->rows.items[1].time_s, 0.1, 1e-9);
    parse("log", rows, &warnings, &error);
    ASSERT_CONTAINS(error.message, "add --op");
    parse("all_gather.log", rows, &warnings, &error);
    ASSERT_CONTAINS(error.message, "add --ranks");
}
