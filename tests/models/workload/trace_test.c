#include "tests/support/support.h"

/* 1 MB crosses in 1 ms. */
static const char *const scenario = "system: {fabric: [{kind: full-mesh, size: 4, bandwidth: 1 GB/s, latency: 0}]}\n"
                                    "workload: {kind: trace, format: 1, file: t.csv, ranks: 3, steps: 2,"
                                    "           groups: {pair: {ranks: 0-1}}}";
static const char *const heading = "rank,id,host_us,stream,op,time_us,size,flops,group,peer,tag,after,name\n";

static void write_rows(const char *rows)
{
    test_write("t.csv", arena_printf(test_arena(), "%s%s", heading, rows));
}

/* Files in format 1 must open for ever: do not change these rows. */
Test(trace, format_1_with_ranks_that_only_answer)
{
    write_rows("0,a,10,s7,compute,100,,,,,,,gemm\n"
               "0,,,s7,compute,5000,,,,,,,overlapped\n"
               "0,b,,s9,all_reduce,,4000000,,pair,,,a,\n"
               "0,c,,p,send,,2000000,,world,2,7,b,\n"
               "0,,,,wait,,,,,,,c,\n"
               "0,,30,,cpu,20,,,,,,,\n");
    double total_us = 10 + 100 + 4000 + 2000 + 30 + 20;
    ASSERT_NEAR(test_number(SIMULATE(scenario), "step_time_s"), total_us / 2 * 1e-6, 1e-9);
    ASSERT_NEAR(test_number(SIMULATE(scenario, "workload.compute_scale=0.5"), "time_s"), (total_us - 50) * 1e-6, 1e-9);
    ASSERT_NEAR(test_number(SIMULATE(scenario, "workload.compute_scale=2"), "time_s"), 10210e-6, 1e-9);
}

Test(trace, bad_rows_are_refused_with_their_line)
{
    static const char *const cases[][2] = {
        {"3,,,,wait,,,,,,,,\n", "there is no rank 3"},
        {"2,,,,all_reduce,,8,,pair,,,,\n", "rank 2 is not in group 'pair'"},
        {"0,,,,all_reduce,,8,,tp,,,,\n", "'tp' is not in workload.groups"},
        {"0,,,,all_reduce,,,,,,,,\n", "all_reduce needs a size"},
        {"0,,,,send,,8,,,0,,,\n", "needs another rank as its peer"},
        {"0,a,,,wait,,,,,,,a,\n", "no earlier row of rank 0 has the id 'a'"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_rows(cases[i][0]);
        ASSERT_CONTAINS(REFUSAL(scenario), cases[i][1]);
        ASSERT_CONTAINS(REFUSAL(scenario), "t.csv:2");
    }
    ASSERT_CONTAINS(REFUSAL(scenario, "workload.format=3"), "a newer podsim wrote this trace");
    ASSERT_CONTAINS(REFUSAL(scenario, "workload.ranks=5"), "only 4 chips");
}
