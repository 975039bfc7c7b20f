/* Reading `recovery`, `campaign` and traces of failures. */
#include "tests/models/recovery/common.h"

static const char traced[] = SWITCH_OF(32) COMPUTE_STEP
    "recovery: {policy: restart, detect: 0}\n"
    "campaign: {duration: 10 d, replicas: 8, trace: {file: trace.txt, nodes: 4, length: 10 d}}";

#define EVENT(node, day, type, what)                                                                                   \
    "{\"node_id\": \"" node "\", \"event_time\": " #day ", \"event_type\": \"fault_" type                              \
    "\", \"fault_type\": {\"Class\": \"" what "\"}}"

/* Four faults, of which two overlap and one has no length: 4 of 40 node-days. */
static const char *const traces[] = {
    "node,start,end\na,1 d,3 d\na,2 d,4 d\nb,5 d,5 d\nb,6 d,7 d\n",
    "\xef\xbb\xbfOutages\r\n\r\nDuration (h);Node;Start (d)\r\n48;a;1,0\r\n48;a;2\r\n0;b;5\r\n24;b;6\r\n",
    "[" EVENT("a", 1, "start", "GPU") "," EVENT("a", 2, "start", "Fan") "," EVENT("a", 3, "end", "GPU") "," EVENT(
        "a", 4, "end", "Fan") "," EVENT("b", 5, "end", "NIC") "," EVENT("b", 5, "start",
                                                                        "NIC") "," EVENT("b", 6, "start",
                                                                                         "NIC") "," EVENT("b", 7, "end",
                                                                                                          "NIC") "]",
};

Test(read_campaign, every_form_of_trace_replays_alike)
{
    for (size_t i = 0; i < COUNT_OF(traces); i++) {
        test_write("trace.txt", traces[i]);
        const struct value *summary = SIMULATE(traced);
        cr_assert_eq(test_number(summary, "campaign.failures.mean"), 4);
        ASSERT_NEAR(test_number(summary, "campaign.downtime.mean"), 0.1, 1e-9);
        /* The job is on one node of the four, and which trace node that is differs by replica. */
        cr_assert_lt(test_number(summary, "campaign.goodput.low"), test_number(summary, "campaign.goodput.high"));
    }
}

Test(read_campaign, a_trace_keeps_its_rate_on_other_sizes)
{
    test_write("trace.txt", traces[0]);
    cr_assert_eq(test_number(SIMULATE(traced, "system.fabric.0.size=96"), "campaign.failures.mean"), 12);
    ASSERT_NEAR(
        test_number(SIMULATE(traced, "system.fabric.0.size=16", "campaign.replicas=400"), "campaign.failures.mean"), 2,
        0.1);
}

/* One node of four is down for the last five days of ten. */
Test(read_campaign, replicas_start_all_over_a_longer_trace)
{
    test_write("trace.txt", "node,start,end\na,5 d,10 d\n");
    const struct value *summary = SIMULATE(traced, "campaign.duration=1 d", "campaign.replicas=100");
    ASSERT_NEAR(test_number(summary, "campaign.downtime.mean"), 0.125, 0.03);
    cr_assert_gt(test_number(summary, "campaign.downtime.high"), 0.14);
    cr_assert_eq(
        test_number(SIMULATE(traced, "campaign.duration=1 d", "campaign.replicas=1"), "campaign.downtime.mean"), 0);
    ASSERT_CONTAINS(TRIAL(traced)->warnings.items[0], "every replica meets all of the trace's outages");
}

Test(read_campaign, a_trace_of_known_length_is_repeated)
{
    test_write("trace.txt", traces[0]);
    const struct value *summary = SIMULATE(traced, "campaign.duration=30 d");
    cr_assert_eq(test_number(summary, "campaign.failures.mean"), 12);
    ASSERT_NEAR(test_number(summary, "campaign.downtime.mean"), 0.1, 1e-9);
}

Test(read_campaign, a_trace_may_name_chips_and_links)
{
    test_write("trace.txt", "node,start,duration,kind,factor,cause\n0,0,1 d,chip-down,,HBM\n1,0,1 d,link-slow,0.5,\n");
    const struct trial *trial = TRIAL(traced);
    ASSERT_NEAR(test_number(trial->summary, "campaign.downtime.mean"), 0.1 / 32, 1e-9);
    ASSERT_CONTAINS(events_text(trial, "chip-down"), "HBM");
    cr_assert_eq(events_count(trial, "link-slow", NULL), 8);
}

Test(read_campaign, bad_traces_are_refused)
{
    static const char *const cases[][2] = {
        {"node,start,end\na,2 d,1 d\n", "trace.txt:2"},
        {"node,start,end\na,1711756800,1711756900\n", "looks like a date"},
        {"node,start,stop\na,1,2\n", "no fault has an `end`"},
        {"node,start,end,kind\na,1,2,chip-slow\n", "need a `factor`"},
        {"node,start,end\na,1,2\nb,1,2\nc,1,2\nd,1,2\ne,1,2\n", "the trace names 5 nodes"},
        {"[" EVENT("a", 1, "end", "GPU") "]", "no earlier fault_start"},
        {"[" EVENT("a", 1711756800, "start", "GPU") "]", "must be in days"},
        {"{\"a\": 1}", "expected a list of events"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        test_write("trace.txt", cases[i][0]);
        ASSERT_CONTAINS(REFUSAL(traced), cases[i][1]);
    }
}

Test(read_campaign, bad_settings_are_refused)
{
    static const char good[] =
        SWITCH_OF(8) COMPUTE_STEP "recovery: {policy: restart, checkpoint: {every: 1 h, cost: 1 s}}\n"
                                  "campaign: {duration: 54 d, failures: [{kind: chip-down, mtbf: 9 d}]}";
    static const char *const cases[][2] = {
        {"recovery.policy=shrnk", "did you mean 'shrink'?"},
        {"recovery.policy=absent.lua", "absent.lua"},
        {"recovery.checkpoint.every=optimum", "did you mean 'optimal'?"},
        {"recovery.checkpoint.every=0", "more than 0"},
        {"recovery.checkpoint.cost=null", "needs `cost` or `size`"},
        {"recovery.checkpoint.write=1 s", "does not apply when mode is blocking"},
        {"campaign.duration=null", "missing key 'duration'"},
        {"campaign.replicas=0", "campaign.replicas"},
        {"campaign.failures=lama3", "llama3"},
        {"campaign.failures.0.mtbf=1", "would have about"},
        {"campaign.failures.0.kind=link-down", "missing key 'repair'"},
        {"campaign.failures.0.distribution=weibull", "needs a `shape`"},
        {"campaign.failures.0.hot.doubles_every=10", "cooling: true"},
        {"campaign.failures.0.spread={domain: chip, probability: 1}", "larger than the chip"},
        {"workload.ops.0.time=0", "takes no time"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        ASSERT_CONTAINS(REFUSAL(good, cases[i][0]), cases[i][1]);
}
