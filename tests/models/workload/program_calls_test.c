/* The calls beyond the plain collectives. At 1 GB/s with no latency, a message of 1 GB takes one second. */
#include "tests/models/diagnosis/verdict.h"

#define SWITCH "system.fabric=[{kind: switch, size: 4, bandwidth: 1 GB/s, latency: 0}]"
#define SPLITS(rank, sent, expected)                                                                                   \
    "{ranks: " #rank ", op: all_to_all, dtype: int8, send_counts: [" sent "], recv_counts: [" expected "]}"

Test(program_calls, an_all_to_all_completes_if_each_count_is_its_peers)
{
    const struct value *uneven = RUN_PROGRAM(
        3, "",
        SPLITS(0, "7, 3e9, 0", "7, 1, 2") ", " SPLITS(1, "1, 0, 5", "3e9, 0, 6") ", " SPLITS(2, "2, 6, 0", "0, 5, 0"));
    ASSERT_VERDICT(uneven, "completed");
    ASSERT_NEAR(test_number(uneven, "time_s"), 3, 1e-6);
    ASSERT_VERDICT(
        RUN_PROGRAM(3, "", SPLITS(0, "4, 4, 4", "4, 4, 4") ", {ranks: 1-2, op: all_to_all, count: 12, dtype: int8}"),
        "completed");
    ASSERT_VERDICT(
        RUN_PROGRAM(3, "", SPLITS(2, "4, 4, 4", "3, 5, 4") ", {ranks: 0-1, op: all_to_all, count: 12, dtype: int8}"),
        "timeout; size-mismatch 2");
    ASSERT_VERDICT(RUN_PROGRAM(3, "", SPLITS(0 - 1, "4, 4, 4", "4, 4, 4")), "timeout; missing-call 2");
    ASSERT_VERDICT(RUN_PROGRAM(3, "", SPLITS(0 - 1, "4, 4, 4", "4, 4, 4") ", {ranks: 2, op: all_reduce, count: 1}"),
                   "timeout; op-mismatch 2");
    ASSERT_CONTAINS(REFUSAL(program_scenario(3, "", SPLITS(0, "1, 2", "1, 2"))), "has 3 members");
}

Test(program_calls, the_root_of_a_gather_or_scatter_carries_every_part)
{
    ASSERT_NEAR(test_number(RUN_PROGRAM(4, "", "{op: gather, root: 2, size: 1 GB}", SWITCH), "time_s"), 3, 1e-6);
    ASSERT_NEAR(test_number(RUN_PROGRAM(4, "", "{op: scatter, size: 1 GB}", SWITCH), "time_s"), 3, 1e-6);
    const struct value *skipped = RUN_PROGRAM(4, "", "{ranks: 0-2, op: gather, count: 8}");
    ASSERT_VERDICT(skipped, "timeout; missing-call 3");
    ASSERT_CONTAINS(test_text(skipped, "diagnosis.explanation"), "gather of 8 fp32");
    ASSERT_VERDICT(RUN_PROGRAM(4, "", "{ranks: 0-2, op: gather, count: 8}, {ranks: 3, op: reduce, count: 8}"),
                   "timeout; op-mismatch 3");
}

Test(program_calls, a_split_needs_all_of_its_parent)
{
    const char *groups = "trainer: {ranks: 0-3}, refit: {ranks: [0, 4, 5]}";
#define THEN ", {op: broadcast, group: refit, count: 8}, {op: barrier, group: trainer}"
    ASSERT_VERDICT(RUN_PROGRAM(6, groups, "{ranks: 0, op: new_group, group: refit, parent: trainer}" THEN),
                   "timeout; group-creation 0");
    ASSERT_VERDICT(RUN_PROGRAM(6, groups, "{ranks: [0, 4, 5], op: new_group, group: refit}" THEN),
                   "timeout; group-creation 0");
    ASSERT_VERDICT(RUN_PROGRAM(6, groups, "{op: new_group, group: refit, parent: refit}" THEN), "completed");
}

Test(program_calls, an_abort_waits_for_the_calls_of_other_groups)
{
#define PENDING                                                                                                        \
    "{ranks: [0, 1, 3], op: all_reduce, group: second, count: 6, async: true}, {ranks: [0, 1, 3], op: all_reduce, "    \
    "count: 1, async: true}, "
    const char *groups = "second: {ranks: 0-3}, live: {ranks: [0, 1, 3]}";
    ASSERT_VERDICT(RUN_PROGRAM(4, groups, PENDING "{op: abort, group: world}, {op: abort, group: second}"),
                   "hang; missing-call 2; blocked-abort 0-1,3");
    ASSERT_VERDICT(RUN_PROGRAM(4, groups, PENDING "{op: abort}, {op: wait}"), "completed");
    ASSERT_VERDICT(RUN_PROGRAM(4, groups,
                               "{ranks: [0, 1, 3], op: barrier, async: true}, {op: abort, group: world}, {op: barrier, "
                               "group: live, async: true}, {op: wait}"),
                   "completed");
    ASSERT_VERDICT(RUN_PROGRAM(4, groups, PENDING "{op: destroy}"), "timeout; missing-call 2");
    ASSERT_VERDICT(
        RUN_PROGRAM(4, groups, "{ranks: 1, op: destroy, group: second}, {op: barrier}, {op: barrier, group: second}"),
        "crash; closed-group 1");
}

Test(program_calls, threads_race_for_a_group_unless_one_is_joined)
{
#define SAVE "{op: compute, time: 1, thread: saver}, {op: all_gather, count: 64, thread: saver"
    const char *race = SAVE "}, {op: barrier}, {op: wait, thread: saver}";
    ASSERT_VERDICT(RUN_PROGRAM(4, "", race), "completed");
    ASSERT_VERDICT(RUN_PROGRAM(4, "", race, "workload.swap_threads=2"), "timeout; op-mismatch 2");
    ASSERT_VERDICT(
        RUN_PROGRAM(4, "", "{op: compute, time: 1, thread: t}, {op: barrier}, {op: all_gather, count: 64, thread: t}",
                    "workload.swap_threads=2"),
        "timeout; op-mismatch 2");
    cr_assert_eq(PODSIM("explore", test_write("race.yaml", program_scenario(4, "", race))).status, 1);

    const char *safe[] = {SAVE "}, {op: wait, thread: saver}, {op: barrier}", "{op: barrier}, " SAVE "}",
                          SAVE ", group: own}, {op: barrier}"};
    for (size_t i = 0; i < COUNT_OF(safe); i++)
        ASSERT_VERDICT(RUN_PROGRAM(4, "own: {ranks: 0-3}", safe[i], "workload.swap_threads=2"), "completed");
}

Test(program_calls, two_ranks_on_one_device_crash_once_they_share_a_group)
{
    ASSERT_VERDICT(RUN_PROGRAM(4, "", "{op: barrier}", "placement=[0, 1, 2, 1]"), "crash; duplicate-device 1,3");
    ASSERT_VERDICT(RUN_PROGRAM(4, "pair: {size: 2}, cpu: {backend: gloo}",
                               "{op: barrier, group: pair}, {op: barrier, group: cpu}", "placement=[0, 1, 2, 1]"),
                   "completed");
}

Test(program_calls, values_reduced_in_another_order_are_wrong)
{
#define METRICS(key)                                                                                                   \
    "{ranks: 0-2, op: all_reduce, count: 1, " key ": loss}, {op: all_reduce, count: 1, " key                           \
    ": accuracy}, {ranks: 3, op: all_reduce, count: 1, " key ": loss}"
    ASSERT_VERDICT(RUN_PROGRAM(4, "", METRICS("label")), "wrong-result; crossed-messages 3");
    ASSERT_VERDICT(RUN_PROGRAM(4, "", METRICS("name"), "workload.verify=true"), "wrong-result; crossed-messages 3");
    ASSERT_VERDICT(RUN_PROGRAM(4, "", "{op: repeat, times: 9, ops: [{op: all_reduce, count: 1, label: loss}]}"),
                   "completed");
    ASSERT_VERDICT(
        RUN_PROGRAM(
            4, "",
            "{ranks: 0, op: all_reduce, count: 1, name: sum}, {ranks: 1-3, op: all_reduce, count: 1, name: zeros}",
            "workload.verify=true"),
        "completed");
}

Test(program_calls, a_wait_may_leave_the_last_operations_running)
{
    const char *ops = "{op: compute, time: 1, stream: s, async: true}, {op: compute, time: 2, stream: s, async: true}, "
                      "{op: wait, stream: s, keep: 1}, {op: compute, time: 4}";
    ASSERT_NEAR(test_number(RUN_PROGRAM(2, "", ops), "time_s"), 5, 1e-9);
    ASSERT_VERDICT(RUN_PROGRAM(4, "", "{ranks: 1, op: crash, name: ValueError}, {op: barrier}"), "crash; exception 1");
}

Test(program_calls, a_suspect_is_never_named)
{
    const struct value *summary = RUN_PROGRAM(4, "", "{ranks: 0, op: barrier}", "workload.suspects=1-3");
    ASSERT_VERDICT(summary, "timeout; unknown ");
    cr_assert_str_eq(test_json(summary, "diagnosis.other_side"), "[1,2,3]");
    ASSERT_VERDICT(RUN_PROGRAM(4, "", "{ranks: 0, op: barrier}", "workload.suspects=2-3"), "timeout; missing-call 1");
}

Test(program_calls, a_serial_device_does_not_wait_for_a_cpu_group)
{
    const char *ops =
        "{ranks: 0, op: barrier, group: other, async: true}, {op: barrier}, {ranks: 1, op: barrier, group: other}";
    ASSERT_VERDICT(RUN_PROGRAM(2, "other: {backend: gloo}", ops, "workload.serial_launch=all"), "completed");
    ASSERT_VERDICT(RUN_PROGRAM(2, "other: {ranks: 0-1}", ops, "workload.serial_launch=all"),
                   "timeout; cyclic-wait 0-1");
}
