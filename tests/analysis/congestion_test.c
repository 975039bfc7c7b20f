/* What the database, analyze and the export say of a lossless run. */
#include "tests/analysis/analyzed.h"

/* Three chips send to chip 0, and one of them also to chip 4, which nothing else uses. */
static const char incast[] =
    "{system: {transport: lossless, fabric: [{kind: switch, size: 5, bandwidth: 10 GB/s, latency: 1 us}]},"
    " workload: {kind: traffic, messages: [{src: 1, dst: 0, size: 100 MB}, {src: 2, dst: 0, size: 100 MB},"
    " {src: 3, dst: 0, size: 100 MB}, {src: 1, dst: 4, size: 20 MB}]}}";

static const struct value *finding_of_kind(const struct value *analysis, const char *kind)
{
    VEC_EACH(finding, &value_get(analysis, "findings")->children)
        if (strcmp(test_text(*finding, "kind"), kind) == 0)
            return *finding;
    return NULL;
}

Test(congestion, queues_and_pauses_are_stored_and_exported)
{
    const char *database = test_path("runs.db");
    STORE_RUN(database, incast);
    const char *of_link = "SELECT %s FROM queues JOIN links USING (run_id, link_id) WHERE %s";
    /* Three inputs each hold up to their threshold, and a sender gets a third of the link for 30 ms. */
    ASSERT_NEAR(test_query_number(database, arena_printf(test_arena(), of_link, "max(peak_bytes)", "dst = 0")),
                3 * 262144, 0.15);
    ASSERT_NEAR(test_query_number(database, arena_printf(test_arena(), of_link, "sum(paused_s)", "src = 2")), 0.02,
                0.05);
    cr_assert_eq(PODSIM("export", database, "--format", "perfetto", "-o", test_path("trace.json")).status, 0);
    ASSERT_CONTAINS(test_read(test_path("trace.json")), "paused_share");
    edit_database(database, "DELETE FROM runs");
    cr_assert_eq(test_query_number(database, "SELECT (SELECT count(*) FROM queues) + (SELECT count(*) FROM holdups)"),
                 0);
}

Test(congestion, the_root_and_the_victim_are_named)
{
    const struct value *analysis = ANALYZE_BLIND(incast), *root = finding_of_kind(analysis, "incast");
    cr_assert_eq(test_number(root, "where.link.1"), 0);
    cr_assert_str_eq(test_json(root, "senders"), "[1,2,3]");
    const struct value *blocked = finding_of_kind(analysis, "head-of-line");
    cr_assert(test_number(blocked, "victim_count") == 1 && test_number(blocked, "victims.0.dst") == 4);
    /* It goes at a third of the link's speed, where its sender had room for half. */
    ASSERT_NEAR(test_number(blocked, "victims.0.lost_s"), 20e6 / (10e9 / 3) - 20e6 / (10e9 / 2), 0.25);
    cr_assert_null(finding_of_kind(ANALYZE_BLIND(incast, "workload.messages.3.priority=1"), "head-of-line"));
}

Test(congestion, victims_are_named_beside_a_fault_of_a_link)
{
    STORE_RUN(test_path("r.db"), incast, "faults=[{kind: link-slow, chip: 4, factor: 0.99, at: 25 ms}]");
    const struct outcome analyzed = PODSIM("analyze", test_path("r.db"), "--json", "--time-limit", "0");
    cr_assert_eq(analyzed.status, 0);
    cr_assert_eq(test_number(finding_of_kind(analyzed.json, "head-of-line"), "victims.0.dst"), 4);
}

Test(congestion, a_storm_that_has_passed_is_the_root_and_not_the_links_that_drain_its_backlog)
{
    const struct value *analysis = ANALYZE_BLIND(
        "{system: {transport: lossless, fabric: [{kind: fat-tree, size: 16, leaf: 4, oversubscription: 4,"
        " bandwidth: 100 Gb/s, latency: 1 us}]}, faults: [{kind: pause-storm, chip: 0, at: 100 us, for: 5 ms}],"
        " workload: {kind: traffic, messages: [{src: 4, dst: 0, size: 12 MiB},"
        " {src: 8, dst: 1, size: 1 MiB, start: 1.5 ms}, {src: 5, dst: 15, size: 1 MiB, start: 2 ms}]}}");
    const struct value *blocked = finding_of_kind(analysis, "head-of-line");
    cr_assert_str_eq(test_json(blocked, "where.link"), "[\"t0.leaf0\",0]");
    cr_assert_eq(test_number(blocked, "victim_count"), 2);
    ASSERT_NEAR(test_number(blocked, "victims.0.lost_s"), 5.1e-3 - 1.5e-3, 0.05);
    cr_assert_eq(test_number(finding_of_kind(analysis, "incast"), "explained_by"), 0);
}

#define ADVISE(...)                                                                                                    \
    (STORE_RUN(test_path("r.db"), __VA_ARGS__),                                                                        \
     PODSIM("analyze", test_path("r.db"), "--what-if", "--json", "--time-limit", "10 min").json)

Test(congestion, a_victim_costs_what_a_priority_class_gains)
{
    /* A broadcast gets a quarter of an uplink, and so takes 4 ms in place of 1. */
    const struct value *analysis =
        ADVISE("{system: {transport: {kind: lossless, pause: 64 KiB},"
               "  fabric: [{kind: fat-tree, size: 8, leaf: 4, oversubscription: 4, bandwidth: 10 GB/s}]},"
               " workload: {kind: jobs, jobs: [{placement: [0, 1, 2, 4, 5, 6], workload: {kind: traffic, messages: ["
               "  {src: 0, dst: 3, size: 20 MB}, {src: 1, dst: 4, size: 20 MB}, {src: 2, dst: 5, size: 20 MB}]}},"
               "  {placement: [3, 7], workload: {kind: program, ops: [{op: broadcast, root: 0, size: 10 MB, algorithm: "
               "direct},"
               "  {op: compute, time: 10 ms}]}}]}}");
    const struct value *blocked = finding_of_kind(analysis, "head-of-line");
    cr_assert_str_eq(test_text(blocked, "cost_from"), "rerun");
    ASSERT_NEAR(test_number(blocked, "cost_s"), 3e-3, 0.02);
    cr_assert_geq(test_number(finding_of_kind(analysis, "incast"), "cost_s"), test_number(blocked, "cost_s"));
    ASSERT_CONTAINS(test_json(analysis, "what_if"), "{\"runtime.priorities.world\":1}");
}

Test(congestion, uplinks_that_hardly_help_are_not_the_cost_of_a_full_receiver)
{
    const struct value *analysis =
        ADVISE(incast, "system.fabric=[{kind: fat-tree, size: 8, leaf: 4, oversubscription: 2, bandwidth: 10 GB/s}]",
               "workload.messages=[{src: 4, dst: 0, size: 10 MB}, {src: 5, dst: 0, size: 10 MB},"
               " {src: 6, dst: 0, size: 10 MB}]");
    ASSERT_NEAR(test_number(finding_of_kind(analysis, "incast"), "cost_s"), 3e-3 - 1e-3, 0.05);
    cr_assert_eq(
        PODSIM("export", test_path("r.db"), "--format", "csv", "--table", "queues", "-o", test_path("q.csv")).status,
        0);
    ASSERT_CONTAINS(test_read(test_path("q.csv")), "peak_bytes,paused_s\n1,");
}

Test(congestion, an_incast_costs_what_its_victims_lose_even_if_the_run_ends_no_later)
{
    const struct value *analysis =
        ADVISE(incast, "system.fabric=[{kind: fat-tree, size: 16, leaf: 4, oversubscription: 4, bandwidth: 10 GB/s}]",
               "workload.messages=[{src: 4, dst: 0, size: 10 MB}, {src: 8, dst: 0, size: 10 MB},"
               " {src: 12, dst: 0, size: 10 MB}, {src: 5, dst: 15, size: 3 MB, start: 200 us}]");
    cr_assert_geq(test_number(finding_of_kind(analysis, "incast"), "cost_s"),
                  test_number(finding_of_kind(analysis, "head-of-line"), "victims.0.lost_s"));
}

Test(congestion, a_job_is_timed_from_its_own_start)
{
    const struct value *summary =
        SIMULATE("{system: {fabric: [{kind: switch, size: 4, bandwidth: 10 GB/s}]}, workload: {kind: jobs, jobs: ["
                 " {workload: {kind: collective, op: all_reduce, algorithm: ring, size: 1 GB}, start: 2 s},"
                 " {workload: {kind: traffic, messages: [{src: 0, dst: 1, size: 1 GB}]}, start: 1 s}]}}");
    ASSERT_NEAR(test_number(summary, "time_s"), 2.1, 1e-9);
    ASSERT_NEAR(test_number(summary, "jobs.0.time_s"), 0.1, 1e-9);
    ASSERT_NEAR(test_number(summary, "jobs.1.slowdown"), 1, 1e-9);
}
