#include "tests/support/support.h"

#define PROGRAM(defect, ops)                                                                                           \
    "system: {preset: dgx-h100, chips: 2}\nruntime: {defects: [" defect "]}\nworkload: {kind: program, ops: [" ops     \
    "]}\n"
#define PAIR "{op: send, ranks: 0, peer: 1, size: 1 kB}, {op: recv, ranks: 1, peer: 0, size: 1 kB}"
#define GROUPED "{op: group_start}, " PAIR ", {op: group_end}"

Test(defects, a_first_send_inside_a_group_call_crashes_any_program)
{
    const char *program =
        PROGRAM("unbalanced-p2p-group", "{op: compute, time: 1 s}, {op: repeat, times: 3, ops: [" GROUPED "]}");
    cr_assert_str_eq(test_text(SIMULATE(program), "diagnosis.cause"), "unbalanced-group-call");
    cr_assert_eq(test_number(SIMULATE(program), "time_s"), 1);
    cr_assert_str_eq(test_text(SIMULATE(program, "runtime.defects=[]"), "outcome"), "completed");
}

Test(defects, the_fix_names_the_defect_only_if_the_program_is_sound)
{
    ASSERT_CONTAINS(test_text(SIMULATE(PROGRAM("unbalanced-p2p-group", GROUPED)), "diagnosis.explanation"),
                    "without the defect unbalanced-p2p-group");
    ASSERT_CONTAINS(
        test_text(SIMULATE(PROGRAM("unbalanced-p2p-group", PAIR ", {op: group_end}")), "diagnosis.explanation"),
        "pair each group start");
}

Test(defects, one_that_cannot_act_is_reported)
{
    const struct value *connected = SIMULATE(PROGRAM("unbalanced-p2p-group", PAIR ", " GROUPED));
    cr_assert_str_eq(test_text(connected, "outcome"), "completed");
    ASSERT_CONTAINS(test_json(connected, "warnings"), "unbalanced-p2p-group has no effect");

    const char *scaled = PROGRAM("single-rank-scale-dropped",
                                 "{op: reduce_scatter, count: 8, dtype: fp32, reduce: premul_sum, factor: 0.5}");
    ASSERT_CONTAINS(test_json(SIMULATE(scaled), "warnings"), "single-rank-scale-dropped has no effect");
    ASSERT_CONTAINS(test_json(SIMULATE(scaled, "workload.chips=1"), "warnings"), "set workload.verify");
    cr_assert_str_eq(test_text(SIMULATE(scaled, "workload.chips=1", "workload.verify=true"), "outcome"),
                     "wrong-result");
}
