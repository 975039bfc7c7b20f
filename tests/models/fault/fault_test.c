/* At 1 GB/s with no latency, a message of 1 GB takes one second. */
#include "tests/models/diagnosis/verdict.h"

#define MESSAGE "{ranks: 0, op: send, peer: 1, size: 1 GB}, {ranks: 1, op: recv, peer: 0, size: 1 GB}"
static const char *const tree =
    "system={fabric: [{kind: fat-tree, size: 8, leaf: 4, bandwidth: 1 GB/s, latency: 0}], packaging: {node: 2, rack: "
    "4}}";

static const char *faults(const char *list)
{
    return arena_printf(test_arena(), "faults=[%s]", list);
}

static double seconds(const char *ops, const char *list)
{
    return test_number(RUN_PROGRAM(4, "", ops, faults(list)), "time_s");
}

Test(fault, faults_strike_in_the_middle_of_a_message_or_a_compute)
{
    ASSERT_NEAR(seconds(MESSAGE, "{at: 0.5, kind: link-slow, link: [1, 0], factor: 0.25}"), 2.5, 1e-9);
    ASSERT_NEAR(seconds(MESSAGE, "{at: 0.5, kind: link-down, chip: 1, tier: 0, for: 3}"), 4, 1e-9);
    ASSERT_NEAR(seconds(MESSAGE, "{at: 0.5, kind: link-down, link: [2, 3]}"), 1, 1e-9);
    ASSERT_NEAR(seconds(MESSAGE, "{at: 0.1, kind: link-down, link: [0, 1], for: 0.9, every: 1, times: 4}"), 4.6, 1e-9);
    ASSERT_NEAR(seconds("{op: compute, time: 2}", "{at: 1, kind: chip-slow, chip: 2, factor: 50%, for: 1}"), 2.5, 1e-9);
    ASSERT_NEAR(seconds("{op: compute, time: 2}, " MESSAGE, "{at: 1, kind: stall, chip: 1, for: 4}"), 6, 1e-9);
}

Test(fault, a_stalled_host_sends_no_traffic)
{
    const char *traffic = "workload={kind: traffic, messages: [{src: 0, dst: 1, size: 1 GB, start: 2}]}";
    const char *twice = faults("{at: 1, kind: stall, chip: 0, for: 2}, {at: 2.5, kind: stall, chip: 0, for: 2}");
    ASSERT_NEAR(test_number(RUN_PROGRAM(4, "", MESSAGE, traffic, twice), "time_s"), 5.5, 1e-9);
    ASSERT_VERDICT(RUN_PROGRAM(4, "", MESSAGE, traffic, faults("{at: 1, kind: stall, chip: 0}")),
                   "hang; missing-call 0");
    ASSERT_VERDICT(RUN_PROGRAM(4, "", MESSAGE, traffic, faults("{at: 2.5, kind: stall, chip: 0}")), "completed");
}

Test(fault, the_transport_gives_up_after_its_retry_budget)
{
    const char *outage = faults("{at: 0.5, kind: link-down, link: [0, 1], for: 3}");
    const struct value *summary = RUN_PROGRAM(4, "", MESSAGE, outage, "runtime.retry_budget=2");
    ASSERT_VERDICT(summary, "crash; link-down 0-1");
    ASSERT_NEAR(test_number(summary, "time_s"), 2.5, 1e-9);
    ASSERT_VERDICT(RUN_PROGRAM(4, "", MESSAGE, outage, "runtime.retry_budget=4"), "completed");
}

Test(fault, nodes_racks_and_switches_take_all_that_they_hold)
{
    const char *ops = "{op: all_to_all, size: 1 GB, algorithm: direct}";
    ASSERT_VERDICT(RUN_PROGRAM(8, "", ops, tree, faults("{at: 0.1, kind: node-down, node: 1}")),
                   "timeout; dead-rank 2-3");
    ASSERT_VERDICT(RUN_PROGRAM(8, "", ops, tree, faults("{at: 0.1, kind: rack-down, rack: 1}")),
                   "timeout; dead-rank 4-7");
    ASSERT_VERDICT(RUN_PROGRAM(8, "", ops, tree, faults("{at: 0.1, kind: switch-down, switch: t0.leaf1}")),
                   "timeout; link-down 4-7");
    ASSERT_VERDICT(RUN_PROGRAM(8, "", ops, tree, faults("{at: 0.1, kind: link-down, link: [5, t0.leaf1]}")),
                   "timeout; link-down 5");
}

Test(fault, only_what_has_happened_is_logged)
{
    const char *list = faults("{at: 0.25, kind: link-down, link: [0, 1], for: 1}, {at: 9, kind: chip-down, chip: 3}");
    event_vec events = test_simulate((const char *const[]){program_scenario(4, "", MESSAGE), list, NULL}, NULL)->events;
    cr_assert_eq(events.count, 2);
    cr_assert_str_eq(events.items[0].kind, "link-down");
    cr_assert_str_eq(events.items[0].target, "link 0-1");
    cr_assert_str_eq(events.items[1].kind, "repaired");
    cr_assert_eq(events.items[1].time_s, 1.25);
}

Test(fault, mistakes_are_refused)
{
    static const char *const cases[][2] = {
        {"{kind: chip-down, chip: 4}", "faults.0.chip: the system has no chip 4"},
        {"{kind: link-down, link: [0, 2]}", "0 is linked to 1, 3"},
        {"{kind: chip-down, node: 0}", "faults.0.node: does not apply when kind is chip-down"},
        {"{kind: chip-down, chip: 0, factor: 1}", "faults.0.factor: does not apply when kind is chip-down"},
        {"{kind: link-down}", "`link` or `chip`"},
        {"{kind: link-down, chip: 0, link: [0, 1]}", "one target"},
        {"{kind: link-down, chip: 0, tier: 1}", "no tier 1"},
        {"{kind: link-slow, chip: 0, factor: 2}", "faults.0.factor"},
        {"{kind: switch-down, switch: t0.leaf0}", "has none"},
        {"{kind: stall, chip: 0, for: 2, every: 1, times: 2}", "shorter than `every`"},
        {"{kind: pump-stop, cdu: 0}", "no liquid cooling"},
        {"{kind: power-cap, chip: 0}", "either `power` or `factor`"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        ASSERT_CONTAINS(REFUSAL(program_scenario(4, "", ""), faults(cases[i][0])), cases[i][1]);
}
