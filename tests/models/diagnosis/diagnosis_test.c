/* Each expected verdict follows from the definitions of the causes, in docs/hangs.md. */
#include "tests/models/diagnosis/verdict.h"

#define REDUCE "op: all_reduce, count: 8"
#define GATHER "op: all_gather, count: 8"
#define GRID "tp: {size: 2}, dp: {size: 2, stride: 2}"
#define TWINS "a: {ranks: all}, b: {ranks: all}"

Test(diagnosis, a_strict_minority_that_calls_is_extra_and_otherwise_the_rest_are_missing)
{
    ASSERT_VERDICT(RUN_PROGRAM(4, "", "{ranks: 0-2, " REDUCE "}"), "timeout; missing-call 3");
    ASSERT_VERDICT(RUN_PROGRAM(4, "", "{ranks: 0-1, " REDUCE "}"), "timeout; missing-call 2-3");
    ASSERT_VERDICT(RUN_PROGRAM(4, "", "{ranks: 1, " REDUCE "}"), "timeout; extra-call 1");
    ASSERT_VERDICT(RUN_PROGRAM(5, "", "{ranks: 0-1, " REDUCE "}"), "timeout; extra-call 0-1");
}

Test(diagnosis, a_skipped_call_that_shows_as_a_mismatch_is_still_missing)
{
    ASSERT_VERDICT(
        RUN_PROGRAM(4, "", "{ranks: [0,2,3], " REDUCE "}, {op: repeat, times: 3, ops: [{" REDUCE "}]}, {" GATHER "}"),
        "timeout; missing-call 1");
    ASSERT_VERDICT(RUN_PROGRAM(2, "", "{ranks: 0, " REDUCE "}, {" GATHER "}"), "timeout; missing-call 1");
    ASSERT_VERDICT(RUN_PROGRAM(4, "", "{ranks: 2, " REDUCE "}, {" GATHER "}"), "timeout; extra-call 2");
    ASSERT_VERDICT(RUN_PROGRAM(3, "", "{ranks: [0,2], " REDUCE "}, {" GATHER "}, {ranks: 0-1, op: barrier}"),
                   "timeout; missing-call 1");
}

Test(diagnosis, names_tell_which_of_equal_calls_was_skipped)
{
    const struct value *summary = RUN_PROGRAM(2, "", "{ranks: 0, name: first, " REDUCE "}, {name: second, " REDUCE "}");
    ASSERT_CONTAINS(test_text(summary, "diagnosis.explanation"),
                    "call 1, which is 'second' on rank 1 and 'first' on rank 0");
}

Test(diagnosis, a_skipped_call_that_looks_like_a_cycle_is_still_missing)
{
    ASSERT_VERDICT(RUN_PROGRAM(4, GRID,
                               "{ranks: [0,2,3], group: tp, " REDUCE
                               "}, {op: repeat, times: 1000000, ops: [{op: barrier}, {group: tp, " REDUCE "}]}"),
                   "timeout; missing-call 1");
}

Test(diagnosis, a_call_on_the_wrong_group_is_one_mistake)
{
    ASSERT_VERDICT(RUN_PROGRAM(4, TWINS, "{ranks: 0-2, group: a, " REDUCE "}, {ranks: 3, group: b, " REDUCE "}"),
                   "timeout; missing-call 3");
}

Test(diagnosis, a_mismatch_blames_the_minority_or_on_a_tie_all)
{
    ASSERT_VERDICT(RUN_PROGRAM(4, "", "{ranks: 0, " GATHER "}, {ranks: 1-3, " REDUCE "}"), "timeout; op-mismatch 0");
    ASSERT_VERDICT(RUN_PROGRAM(4, "", "{ranks: 0-1, " GATHER "}, {ranks: 2-3, " REDUCE "}"),
                   "timeout; op-mismatch 0-3");
    ASSERT_VERDICT(RUN_PROGRAM(3, "", "{ranks: 0-1, " REDUCE "}, {ranks: 2, op: all_reduce, count: 9}"),
                   "timeout; size-mismatch 2");
    ASSERT_VERDICT(RUN_PROGRAM(3, "", "{ranks: 0-1, " REDUCE "}, {ranks: 2, dtype: int32, " REDUCE "}"),
                   "timeout; dtype-mismatch 2");
    ASSERT_VERDICT(RUN_PROGRAM(3, "", "{ranks: 0-1, " REDUCE "}, {ranks: 2, dtype: bf16, " REDUCE "}"),
                   "timeout; dtype-mismatch 2");
    ASSERT_VERDICT(
        RUN_PROGRAM(3, "", "{ranks: 0-1, op: broadcast, size: 8}, {ranks: 2, op: broadcast, size: 8, root: 2}"),
        "timeout; op-mismatch 2");
    ASSERT_VERDICT(
        RUN_PROGRAM(4, "", "{ranks: 0-1, " REDUCE "}, {ranks: 2, " GATHER "}, {ranks: 3, op: all_reduce, count: 9}"),
        "timeout; op-mismatch 2; size-mismatch 3");
    ASSERT_VERDICT(RUN_PROGRAM(2, "", "{ranks: 0, " REDUCE "}, {ranks: 1, op: all_reduce, size: 32}"), "completed");
}

Test(diagnosis, the_majority_includes_those_yet_to_arrive)
{
    ASSERT_VERDICT(
        RUN_PROGRAM(4, "", "{ranks: 2-3, op: compute, time: 5}, {ranks: 0, " GATHER "}, {ranks: 1-3, " REDUCE "}"),
        "timeout; op-mismatch 0");
}

Test(diagnosis, a_cycle_leaves_out_those_who_only_wait_for_it)
{
    ASSERT_VERDICT(RUN_PROGRAM(5, "a: {ranks: 0-2}, b: {ranks: 1-3}",
                               "{ranks: 0-1, group: a, " REDUCE "}, {group: b, " REDUCE
                               "}, {ranks: 2, group: a, " REDUCE "}, {op: barrier}"),
                   "timeout; cyclic-wait 1-2");
}

Test(diagnosis, a_minority_with_another_order_is_named_alone)
{
    ASSERT_VERDICT(RUN_PROGRAM(64, "dp: {size: 8, stride: 8}",
                               "{ranks: 6-7, group: dp, " REDUCE "}, {" GATHER
                               "}, {ranks: '0-5,8-63', group: dp, " REDUCE "}"),
                   "timeout; cyclic-wait 6-7");
    /* No rank is in both groups of another, so only those of other rows and columns tell. */
    ASSERT_VERDICT(RUN_PROGRAM(9, "row: {size: 3}, column: {size: 3, stride: 3}",
                               "{ranks: [0, 4], group: column, " REDUCE "}, {group: row, " REDUCE
                               "}, {ranks: '1-3,5-8', group: column, " REDUCE "}"),
                   "timeout; cyclic-wait 0,4");
    ASSERT_VERDICT(RUN_PROGRAM(4, GRID,
                               "{ranks: [0, 3], group: dp, " REDUCE "}, {group: tp, " REDUCE
                               "}, {ranks: 1-2, group: dp, " REDUCE "}"),
                   "timeout; cyclic-wait 0-3");
    ASSERT_VERDICT(RUN_PROGRAM(6, "pp: {size: 2}",
                               "{ranks: [1, 2, 3, 5], op: recv, group: pp, peer: next, size: 8}, {op: send, group: pp, "
                               "peer: next, size: 8}, "
                               "{ranks: [0, 4], op: recv, group: pp, peer: next, size: 8}"),
                   "timeout; cyclic-wait 2");
}

Test(diagnosis, two_opposite_orders_do_not_put_a_third_rank_on_their_cycle)
{
    ASSERT_VERDICT(RUN_PROGRAM(4, "a: {ranks: 0-2}, b: {ranks: 1-3}, c: {ranks: [0, 3]}",
                               "{ranks: 0-1, group: a, " REDUCE "}, {group: c, " GATHER
                               "}, {group: b, op: barrier}, {ranks: 2, group: a, " REDUCE "}"),
                   "timeout; cyclic-wait 1-2");
}

Test(diagnosis, where_counting_cannot_tell_the_other_side_is_given)
{
    const struct value *summary = RUN_PROGRAM(4, "", "{ranks: 3, " REDUCE "}, {op: barrier}");
    ASSERT_VERDICT(summary, "timeout; extra-call 3");
    cr_assert_str_eq(test_json(summary, "diagnosis.other_side"), "[0,1,2]");
    ASSERT_CONTAINS(test_text(summary, "diagnosis.explanation"),
                    "either rank 3 made a call too many, or ranks 0-2 left one out");
    cr_assert_str_eq(test_json(RUN_PROGRAM(2, "", "{ranks: 0, " REDUCE "}"), "diagnosis.other_side"), "[0]");
    cr_assert_str_eq(test_json(RUN_PROGRAM(4, "", "{ranks: 0-2, " REDUCE "}"), "diagnosis.other_side"), "[]");

    const char *scenario = program_scenario(4, "", "{ranks: 3, " REDUCE "}");
    test_write("right.yaml",
               arena_printf(test_arena(), "%sexpect: {outcome: timeout, diagnosis: {other_side: 0-2}}", scenario));
    test_write("wrong.yaml",
               arena_printf(test_arena(), "%sexpect: {outcome: timeout, diagnosis: {other_side: []}}", scenario));
    cr_assert_eq(PODSIM("check", test_path("right.yaml")).status, 0);
    cr_assert_eq(PODSIM("check", test_path("wrong.yaml"), "--junit", test_path("out.xml")).status, 1);
    ASSERT_CONTAINS(test_read(test_path("out.xml")), "other side");
}

Test(diagnosis, like_groups_settle_a_tie)
{
    const char *pairs = "tp: {size: 2}";
    ASSERT_VERDICT(RUN_PROGRAM(6, pairs, "{ranks: 3, group: tp, " REDUCE "}, {group: tp, " GATHER "}"),
                   "timeout; extra-call 3");
    ASSERT_VERDICT(
        RUN_PROGRAM(6, pairs, "{ranks: 3, group: tp, " REDUCE "}, {ranks: '0-2,4-5', group: tp, " GATHER "}"),
        "timeout; op-mismatch 3");
    ASSERT_VERDICT(RUN_PROGRAM(8, "tp: {size: 4}", "{ranks: 3-7, group: tp, " REDUCE "}"), "timeout; missing-call 0-2");
}

Test(diagnosis, the_end_that_several_bad_messages_share_is_one_cause)
{
#define RING(ranks, sent, received)                                                                                    \
    "{ranks: " ranks ", op: batch, ops: [{op: send, peer: next, " sent "}, {op: recv, peer: previous, " received "}]}" \
    ", "
    ASSERT_VERDICT(RUN_PROGRAM(3, "", RING("0-1", "size: 8", "size: 8") RING("2", "size: 9", "size: 7")),
                   "timeout; size-mismatch 2");
    ASSERT_VERDICT(RUN_PROGRAM(4, "", RING("1-3", "size: 8", "size: 8")), "timeout; unmatched-p2p 0");
    ASSERT_VERDICT(RUN_PROGRAM(4, "",
                               RING("1-3", "size: 8, label: a", "size: 8, label: a")
                                   RING("0", "size: 8, label: b", "size: 8, label: b")),
                   "wrong-result; crossed-messages 0");
    const struct value *summary = RUN_PROGRAM(4, "", RING("2", "size: 8", "size: 8"));
    ASSERT_VERDICT(summary, "timeout; unmatched-p2p 2");
    cr_assert_str_eq(test_json(summary, "diagnosis.other_side"), "[1,3]");
}

Test(diagnosis, sizes_that_differ_crash_a_cpu_group_and_may_slip_through_on_a_device)
{
    const char *ops =
        "{ranks: 0, op: compute, time: 2}, {ranks: 0, op: all_reduce, count: 9}, {ranks: 1-2, " REDUCE "}";
    const struct value *summary = RUN_PROGRAM(3, "world: {backend: gloo}", ops);
    ASSERT_VERDICT(summary, "crash; size-mismatch 0");
    cr_assert_eq(test_number(summary, "time_s"), 2);
    ASSERT_VERDICT(RUN_PROGRAM(2, "world: {backend: gloo}",
                               "{ranks: 0, op: send, peer: 1, size: 9}, {ranks: 1, op: recv, peer: 0, size: 8}"),
                   "crash; size-mismatch 0-1");
    ASSERT_VERDICT(RUN_PROGRAM(3, "world: {backend: gloo}", "{ranks: 0, op: barrier}, {ranks: 1-2, " REDUCE "}"),
                   "timeout; op-mismatch 0");
    ASSERT_VERDICT(
        RUN_PROGRAM(128, "cpu: {size: 8, backend: gloo}",
                    "{ranks: 0-63, group: cpu, " REDUCE
                    "}, {ranks: 64, group: cpu, op: all_reduce, count: 9}, {ranks: 65-127, group: cpu, " REDUCE "}"),
        "crash; size-mismatch 64");
    ASSERT_CONTAINS(test_text(RUN_PROGRAM(3, "", ops), "diagnosis.explanation"), "may not hang here");
}

Test(diagnosis, a_rank_at_work_at_the_deadline_may_only_have_waited_for_the_slow_one)
{
    ASSERT_VERDICT(RUN_PROGRAM(3, "",
                               "{ranks: 2, op: compute, time: 9.9}, {ranks: 2, op: send, peer: 1, size: 8}, "
                               "{ranks: 1, op: recv, peer: 2, size: 8}, {ranks: 1, op: compute, time: 0.2}, {" REDUCE
                               "}"),
                   "timeout; slow-rank 2");
}

Test(diagnosis, with_lazy_communicators_a_first_batch_on_several_groups_is_explained)
{
    const char *ops = "{ranks: 0-1, op: batch, ops: [{group: a, " REDUCE "}, {group: b, " REDUCE "}]}, "
                      "{ranks: 2, op: batch, ops: [{group: b, " REDUCE "}, {group: a, " REDUCE "}]}";
    ASSERT_VERDICT(RUN_PROGRAM(3, TWINS, ops, "runtime.lazy=true"), "hang; cyclic-wait 2");
    ops = "{ranks: 0-1, op: batch, ops: [{group: a, " REDUCE "}, {group: b, " REDUCE "}]}, {ranks: 2, group: a, " REDUCE
          "}";
    ASSERT_VERDICT(RUN_PROGRAM(3, TWINS, ops, "runtime.lazy=true"), "timeout; missing-call 2");
}

Test(diagnosis, cycles_go_through_streams_waits_and_batches)
{
#define OPPOSITE(how)                                                                                                  \
    "{ranks: 0, group: a, " how REDUCE "}, {group: b, " how REDUCE "}, {ranks: 1, group: a, " how REDUCE "}"
    ASSERT_VERDICT(RUN_PROGRAM(2, TWINS, OPPOSITE("async: true, ")), "completed");
    ASSERT_VERDICT(RUN_PROGRAM(2, TWINS, OPPOSITE("async: true, stream: s, ")), "timeout; cyclic-wait 0-1");
    ASSERT_VERDICT(RUN_PROGRAM(2, TWINS,
                               "{ranks: 0, group: a, async: true, " REDUCE "}, {op: wait}, {group: b, " REDUCE
                               "}, {ranks: 1, group: a, " REDUCE "}"),
                   "timeout; cyclic-wait 0-1");
    ASSERT_VERDICT(RUN_PROGRAM(3, "",
                               "{op: batch, ops: [{op: send, peer: next, size: 8}]}, {op: batch, ops: [{op: recv, "
                               "peer: previous, size: 8}]}"),
                   "timeout; cyclic-wait 0-2");
}

Test(diagnosis, calls_on_other_streams_make_no_cycle)
{
    ASSERT_VERDICT(RUN_PROGRAM(3, "a: {ranks: 0-1}, b: {ranks: 0-1}, c: {ranks: 1-2}",
                               "{ranks: 0, group: a, async: true, " REDUCE
                               "}, {ranks: 1, group: b, async: true, " REDUCE "}, {ranks: 1, group: c, " REDUCE
                               "}, {ranks: 1, group: a, " REDUCE "}, {ranks: 0, group: b, " REDUCE "}"),
                   "timeout; missing-call 2");
}

Test(diagnosis, a_send_or_receive_with_no_counterpart_blames_both_ends)
{
    ASSERT_VERDICT(RUN_PROGRAM(4, "", "{ranks: 1, op: recv, peer: 3, size: 8}, {op: barrier}"),
                   "timeout; unmatched-p2p 1,3");
    ASSERT_VERDICT(RUN_PROGRAM(2, "", "{op: send, peer: next, size: 8}"), "timeout; unmatched-p2p 0-1");
    ASSERT_VERDICT(RUN_PROGRAM(2, "",
                               "{ranks: 0, op: send, peer: 1, size: 8}, {ranks: 0, op: send, peer: 1, size: 16}, "
                               "{ranks: 1, op: recv, peer: 0, size: 16}"),
                   "timeout; unmatched-p2p 0-1");
    ASSERT_VERDICT(
        RUN_PROGRAM(3, "", "{ranks: 0, op: send, peer: 1, size: 8}, {ranks: 1, op: recv, peer: 0, size: 16}"),
        "timeout; size-mismatch 0-1");
}

Test(diagnosis, with_lazy_communicators_a_batched_send_never_meets_an_unbatched_receive)
{
    const char *ops = "{op: barrier}, {ranks: 0, op: batch, ops: [{op: send, peer: 1, size: 8}]}, {ranks: 1, op: recv, "
                      "peer: 0, size: 8}";
    ASSERT_VERDICT(RUN_PROGRAM(2, "", ops), "completed");
    const struct value *summary = RUN_PROGRAM(2, "", ops, "runtime.lazy=true");
    ASSERT_VERDICT(summary, "hang; unmatched-p2p 0-1");
    ASSERT_CONTAINS(test_text(summary, "diagnosis.explanation"), "batch both ends or neither");
    ASSERT_VERDICT(RUN_PROGRAM(2, "world: {backend: gloo}", ops, "runtime.lazy=true"), "completed");
}

Test(diagnosis, a_first_call_that_few_make_is_extra_also_with_lazy_communicators)
{
    ASSERT_VERDICT(RUN_PROGRAM(4, "", "{ranks: 0, op: barrier}", "runtime.lazy=true"), "hang; extra-call 0");
}

#define CHAIN "{group: tp, " REDUCE "}, {group: dp, " REDUCE "}, {op: barrier}"

Test(diagnosis, the_culprit_is_found_behind_a_chain_of_waiters)
{
    const struct value *summary = RUN_PROGRAM(4, "tp: {size: 2}, dp: {size: 2, stride: 2, timeout: 1 s}",
                                              "{ranks: 3, op: compute, time: 5}, " CHAIN);
    ASSERT_VERDICT(summary, "timeout; slow-rank 3");
    cr_assert_str_eq(test_text(summary, "diagnosis.group"), "dp");
    ASSERT_CONTAINS(test_text(summary, "diagnosis.explanation"), "workload.groups.dp.timeout");
    ASSERT_VERDICT(RUN_PROGRAM(4, GRID, CHAIN, "faults=[{kind: chip-down, chip: 3}]"), "timeout; dead-rank 3");
    ASSERT_VERDICT(RUN_PROGRAM(4, GRID, CHAIN, "faults=[{kind: stall, chip: 3, for: 20 s}]"), "timeout; slow-rank 3");
    ASSERT_VERDICT(RUN_PROGRAM(4, GRID, CHAIN, "faults=[{kind: stall, chip: 3}]"), "timeout; missing-call 3");
}

Test(diagnosis, a_rank_is_slow_only_if_it_would_have_arrived)
{
    ASSERT_VERDICT(RUN_PROGRAM(4, "", "{ranks: 2, op: compute, time: 20}, {ranks: [0,1,3], " REDUCE "}"),
                   "timeout; missing-call 2");
    ASSERT_VERDICT(RUN_PROGRAM(2, TWINS, "{ranks: 1, op: compute, time: 20}, " OPPOSITE("")),
                   "timeout; cyclic-wait 0-1");
    ASSERT_VERDICT(
        RUN_PROGRAM(4, "", "{ranks: 2, op: compute, time: 20}, {ranks: 1, op: compute, time: 9}, {" REDUCE "}"),
        "timeout; slow-rank 2");
    ASSERT_VERDICT(RUN_PROGRAM(4, "", "{ranks: 2, op: compute, time: 20}, {" REDUCE "}",
                               "faults=[{at: 15, kind: chip-down, chip: 2}]"),
                   "timeout; slow-rank 2");
    ASSERT_VERDICT(RUN_PROGRAM(4, "", "{ranks: 2, op: compute, time: 20}, {" REDUCE "}",
                               "faults=[{at: 5, kind: chip-down, chip: 2}]"),
                   "timeout; dead-rank 2");
    ASSERT_VERDICT(
        RUN_PROGRAM(4, "", "{op: compute, time: 5}, {" REDUCE "}", "faults=[{kind: chip-slow, chip: 1, factor: 0.25}]"),
        "timeout; slow-rank 1");
}

Test(diagnosis, what_fails_after_the_watchdog_is_not_to_blame)
{
    ASSERT_VERDICT(RUN_PROGRAM(2, "", "{ranks: 1, op: compute, time: 20}, {ranks: 0, " REDUCE "}",
                               "faults=[{at: 15, kind: chip-down, chip: 1}]"),
                   "timeout; missing-call 1");
}

Test(diagnosis, a_transfer_that_outlasts_the_timeout_names_the_ends_of_a_bad_link)
{
    const char *ops = "{op: all_reduce, size: 1 GB, algorithm: ring}";
    const struct value *summary = RUN_PROGRAM(4, "", ops, "faults=[{kind: link-slow, link: [1, 2], factor: 0.01}]");
    ASSERT_VERDICT(summary, "timeout; slow-rank 1-2");
    ASSERT_CONTAINS(test_text(summary, "diagnosis.explanation"), "kept only 1% of its bandwidth");
    ASSERT_VERDICT(RUN_PROGRAM(4, "", ops, "faults=[{at: 0.1, kind: link-down, link: [1, 2]}]"),
                   "timeout; link-down 1-2");
    ASSERT_VERDICT(RUN_PROGRAM(4, "", ops, "faults=[{at: 0.1, kind: link-down, link: [1, 2], for: 20}]"),
                   "timeout; link-down 1-2");
    ASSERT_VERDICT(RUN_PROGRAM(4, "", ops, "faults=[{at: 0.1, kind: chip-down, chip: 2, for: 20}]"),
                   "timeout; dead-rank 2");
    summary = RUN_PROGRAM(4, "", ops, "runtime.timeout=1 s");
    ASSERT_VERDICT(summary, "timeout; slow-rank 0-3");
    ASSERT_CONTAINS(test_text(summary, "diagnosis.explanation"), "too short for this transfer");
}

#define ASSERT_EXPLAINS(summary, words) ASSERT_CONTAINS(test_text(summary, "diagnosis.explanation"), words)

Test(diagnosis, the_timeout_advised_covers_all_the_work_before_the_call)
{
    const char *ops = "{op: repeat, times: 25, ops: [{ranks: 1, op: compute, time: 1}]}, {" REDUCE "}";
    ASSERT_EXPLAINS(RUN_PROGRAM(2, "", ops), "to more than 25 s.");
    ASSERT_VERDICT(RUN_PROGRAM(2, "", ops, "runtime.timeout=25.1 s"), "completed");
}

Test(diagnosis, the_fix_names_the_other_timeouts_that_the_delay_would_outlast)
{
    const char *groups = "tp: {size: 2}, dp: {size: 2, stride: 2, timeout: 1 s}";
    ASSERT_EXPLAINS(RUN_PROGRAM(4, groups, "{ranks: 3, op: compute, time: 15}, " CHAIN),
                    "group dp to more than 15 s, and likewise that of tp.");
    ASSERT_EXPLAINS(RUN_PROGRAM(4, groups, "{ranks: 3, op: compute, time: 5}, " CHAIN), "group dp to more than 5 s.");
}

Test(diagnosis, a_timeout_that_is_too_short_is_one_cause_in_all_like_groups)
{
    const struct value *summary = RUN_PROGRAM(6, "g: {size: 2}", "{op: all_reduce, group: g, size: 100 GB}");
    ASSERT_VERDICT(summary, "timeout; slow-rank 0-5");
    ASSERT_EXPLAINS(summary, "No rank came late");
    ASSERT_VERDICT(
        RUN_PROGRAM(4, "g: {size: 2}",
                    "{ranks: [0, 2], op: repeat, times: 99, ops: [{op: compute, time: 0.3}]}, {group: g, " REDUCE "}"),
        "timeout; slow-rank 0,2");
}

Test(diagnosis, a_slow_link_is_found_behind_the_transfers_that_it_delayed)
{
    const char *ops = "{op: repeat, times: 99, ops: [{op: all_reduce, size: 10 MB, algorithm: ring, async: true}]}";
    ASSERT_VERDICT(RUN_PROGRAM(4, "", ops, "faults=[{kind: link-slow, link: [1, 2], factor: 0.01}]"),
                   "timeout; slow-rank 1-2");
}

Test(diagnosis, a_rank_that_comes_just_at_the_deadline_is_late)
{
    const struct value *summary = RUN_PROGRAM(2, "", "{ranks: 1, op: compute, time: 10}, {" REDUCE "}");
    ASSERT_VERDICT(summary, "timeout; slow-rank 1");
    ASSERT_EXPLAINS(summary, "shorten that delay");
}

Test(diagnosis, a_fault_beyond_the_watchdog_is_told_as_such)
{
    const struct value *summary =
        RUN_PROGRAM(3, "", "{ranks: 0, op: compute, time: 20}, {" REDUCE "}, {ranks: 0-1, op: barrier}");
    ASSERT_VERDICT(summary, "timeout; slow-rank 0; missing-call 2");
    ASSERT_EXPLAINS(summary, "Late, but not stuck");
    ASSERT_CONTAINS(test_text(summary, "diagnoses.1.explanation"), "would stop it at 20 s");
}

Test(diagnosis, every_rank_blamed_for_a_mismatch_is_in_its_explanation)
{
    ASSERT_EXPLAINS(RUN_PROGRAM(4, "", "{ranks: 0, " GATHER "}, {ranks: 1, op: barrier}, {ranks: 2-3, " REDUCE "}"),
                    "rank 1 calls barrier");
}

Test(diagnosis, lines_tell_which_of_equal_calls_is_the_extra_one)
{
    const struct value *summary = SIMULATE("system: {fabric: [{kind: ring, size: 3, bandwidth: 1 GB/s, latency: 0}]}\n"
                                           "workload:\n  kind: program\n  ops:\n"
                                           "    - {ranks: 0, op: barrier}\n"
                                           "    - {op: barrier}\n");
    ASSERT_VERDICT(summary, "hang; extra-call 0");
    ASSERT_EXPLAINS(summary, "rank 0 runs line 5, and rank 1 does not");
}

Test(diagnosis, a_repaired_chip_does_not_bring_its_process_back)
{
    ASSERT_VERDICT(RUN_PROGRAM(3, "", "{op: compute, time: 2}, {" REDUCE "}",
                               "faults=[{at: 1, kind: chip-down, chip: 1, for: 1 s}]"),
                   "timeout; dead-rank 1");
}

Test(diagnosis, independent_causes_come_earliest_first)
{
    ASSERT_VERDICT(
        RUN_PROGRAM(
            12, "g: {size: 3}",
            "{ranks: 0-2, op: compute, time: 3}, {ranks: 0-1, group: g, " REDUCE "},"
            "{ranks: 3-5, op: compute, time: 1}, {ranks: 3-4, group: g, " REDUCE "}, {ranks: 5, group: g, " GATHER "},"
            "{ranks: 6-7, op: compute, time: 2}, {ranks: 8, op: compute, time: 99}, {ranks: 6-8, group: g, " REDUCE "},"
            "{ranks: 9-11, op: compute, time: 5}, {ranks: 9-11, group: g, " REDUCE "}, {op: barrier}",
            "faults=[{at: 4, kind: chip-down, chip: 10}]"),
        "timeout; op-mismatch 5; slow-rank 8; missing-call 2; dead-rank 10");
}

Test(diagnosis, a_hang_says_who_waits_for_what)
{
    const struct value *summary =
        RUN_PROGRAM(4, GRID, "{ranks: 0-2, group: tp, " REDUCE "}, {group: dp, " REDUCE "}", "runtime=null");
    ASSERT_VERDICT(summary, "hang; missing-call 3");
    cr_assert_str_eq(test_json(summary, "waiting.0.ranks"), "[2]");
    cr_assert_str_eq(test_json(summary, "waiting.0.waiting_for"), "[3]");
    cr_assert_str_eq(test_json(summary, "waiting.1.ranks"), "[0]");
    cr_assert_str_eq(test_json(summary, "waiting.1.waiting_for"), "[2]");
}

Test(diagnosis, a_waiting_call_is_described_as_its_own_rank_makes_it)
{
    const struct value *summary = RUN_PROGRAM(
        4, "a: {ranks: 0-1}, b: {ranks: [0, 3]}",
        "{ranks: 3, op: send, peer: 0, group: b, size: 8}, {ranks: 0, op: recv, peer: 3, group: b, size: 9}");
    cr_assert_str_eq(test_json(summary, "waiting.0.ranks"), "[3]");
    ASSERT_CONTAINS(test_text(summary, "waiting.0.call"), "send of 8 B to rank 0");
    cr_assert_str_eq(test_json(summary, "waiting.1.ranks"), "[0]");
    cr_assert_str_eq(test_json(summary, "waiting.1.waiting_for"), "[3]");
    ASSERT_CONTAINS(test_text(summary, "waiting.1.call"), "recv of 9 B from rank 3");
}

Test(diagnosis, a_cycle_through_every_one_of_many_ranks_needs_no_recursion)
{
    ASSERT_VERDICT(RUN_PROGRAM(16384, "", "{op: send, peer: next, size: 8}, {op: recv, peer: previous, size: 8}"),
                   "timeout; cyclic-wait 0-16383");
}

Test(diagnosis, values_come_out_right_through_each_algorithm)
{
    static const char *const algorithms[] = {"ring", "direct", "tree", "halving-doubling"};
    for (size_t i = 0; i < COUNT_OF(algorithms); i++) {
        const char *ops =
            arena_printf(test_arena(),
                         "{op: all_reduce, count: 1001, dtype: bf16, reduce: premul_sum, factor: 0.5, algorithm: %s},"
                         "{op: broadcast, size: 400, root: 2}, {op: batch, ops: [{op: send, peer: next, count: 5}, "
                         "{op: recv, peer: previous, count: 5}]}",
                         algorithms[i]);
        const struct value *summary =
            RUN_PROGRAM(4, "", ops, "workload.verify=true", "runtime.defects=single-rank-scale-dropped");
        ASSERT_VERDICT(summary, "completed");
        cr_assert_eq(test_number(summary, "verified_results"), 4 + 4 + 8);
    }
    ASSERT_CONTAINS(REFUSAL(program_scenario(4, "", "{op: all_reduce, size: 64 GiB}"), "workload.verify=true"),
                    "workload.verify");
}
