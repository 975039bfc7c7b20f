/* What the public views hold. */
#include "analysis/store/run.h"
#include "sim/random.h"
#include "tests/support/support.h"

#include <unistd.h>

#define SWITCH "system: {fabric: [{kind: switch, size: 4, bandwidth: 1 GB/s, latency: 1 ms}]}\n"
#define TRAINING                                                                                                       \
    "system: {preset: dgx-h100, chips: 16, cooling: true}\n"                                                           \
    "workload: {kind: training, model: {layers: 4, hidden: 1024, ffn_hidden: 4096, heads: 8, vocab: 4096},\n"          \
    "           seq_len: 512, global_batch: 8, micro_batch: 1, parallel: {tp: 2, pp: 2}}\n"                            \
    "faults: [{at: 0, kind: chip-slow, chip: 3, factor: 0.5}]\n"

/* Returns the database's path. */
static const char *store(const char *yaml, const char *name, const char *detail)
{
    struct outcome run = PODSIM("run", test_write("s.yaml", yaml), "-o", test_path(name), "--detail", detail);
    cr_assert_leq(run.status, 1, "%s", run.err);
    return test_path(name);
}

/* Every row that a run has in a public table or view, but for its number. */
static const char *all_rows(const char *database, int run_id)
{
    static const char *const names[] = {
        "runs",       "ops",   "messages",      "link_usage",  "events",      "temperatures", "sensors", "files",
        "op_details", "ranks", "rank_accounts", "comm_groups", "memberships", "links",        "chips",   "tiers"};
    struct text rows = {.arena = test_arena()};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *columns = test_query(
            database, arena_printf(test_arena(), "SELECT group_concat(name) FROM pragma_table_info('%s') WHERE cid > 0",
                                   names[i]));
        const char *found = test_query(
            database, arena_printf(test_arena(), "SELECT %s FROM %s WHERE run_id = %d", columns, names[i], run_id));
        cr_assert(*found || strcmp(names[i], "messages") == 0, "%s is empty", names[i]);
        text_printf(&rows, "%s\n", found);
    }
    return rows.data;
}

Test(store, messages_and_links_match_the_closed_form)
{
    const char *db = store(
        SWITCH "workload: {kind: traffic, messages: [{src: 1, dst: 2, size: 2 MB}, {src: 0, dst: 2, size: 1 MB}]}",
        "a.db", "messages");
    cr_assert_str_eq(test_query(db, "SELECT * FROM messages"), "1|0|1|2|2000000|0.0|0.005\n1|1|0|2|1000000|0.0|0.004");
    cr_assert_eq(test_query_number(db, "SELECT sum(bytes) FROM link_usage WHERE dst = 2"), 3e6);
    cr_assert_eq(test_query_number(db, "SELECT sum(bytes) FROM link_usage WHERE src = '0'"), 1e6);
    cr_assert_eq(test_query_number(db, "SELECT max(utilization) FROM link_usage"), 1);
    ASSERT_NEAR(test_query_number(db, "SELECT sum(utilization * (end_s - start_s)) FROM link_usage WHERE dst = 2"),
                3e-3, 1e-4);
    cr_assert_leq(test_query_number(db, "SELECT max(end_s) FROM link_usage"), 5e-3);
}

Test(store, link_usage_conserves_bytes_and_stays_within_capacity)
{
    for (uint64_t seed = 0; seed < 6; seed++) {
        gsl_rng *random = random_stream(test_arena(), seed, "traffic", 0);
        struct text yaml = {.arena = test_arena()};
        text_printf(&yaml, "system: {fabric: [{kind: switch, size: 4, bandwidth: 7 GB/s, latency: 0}]}\nworkload:\n  "
                           "kind: traffic\n  messages:\n");
        unsigned long total = 0;
        for (int i = 0; i < 200; i++) {
            unsigned long bytes = gsl_rng_uniform_int(random, 100UL << 3 * seed);
            text_printf(&yaml, "  - {src: %d, dst: 3, size: %lu, start: %lu ns}\n", i % 3, bytes,
                        gsl_rng_uniform_int(random, 1000));
            total += bytes;
        }
        const char *db = store(yaml.data, arena_printf(test_arena(), "%d.db", (int)seed), "ops");
        cr_assert_eq(test_query_number(db, "SELECT sum(bytes) FROM link_usage"), 2 * total, "seed %d", (int)seed);
        double peak = test_query_number(db, "SELECT max(utilization) FROM link_usage");
        cr_assert_leq(peak, 1, "seed %d: %.9f", (int)seed, peak);
    }
}

Test(store, ops_keep_their_groups_and_peers)
{
    const char *db = store(
        SWITCH
        "name: \"it's; --\"\nworkload:\n  kind: program\n  groups: {a: {ranks: [3, 2]}, b: {ranks: [0, 1]}}\n  ops:\n"
        "  - {op: compute, time: 1 s, name: \"x'); DROP\"}\n"
        "  - {ranks: 3, op: send, group: a, peer: 2, size: 1 MB}\n  - {ranks: 2, op: recv, group: a, peer: 3, size: 1 "
        "MB}\n"
        "  - {ranks: 0, op: barrier, group: b}\n",
        "a.db", "ops");
    cr_assert_str_eq(test_query(db, "SELECT name, outcome FROM runs"), "it's; --|hang");
    cr_assert_str_eq(test_query(db, "SELECT kind, name, group_name, start_s, end_s FROM ops WHERE rank = 0"),
                     "compute|x'); DROP||0.0|1.0\nbarrier|barrier|b|1.0|");
    cr_assert_str_eq(test_query(db, "SELECT rank, peer, bytes, end_s FROM op_details WHERE kind = 'recv'"),
                     "2|3|1000000|1.003");
    cr_assert_eq(test_query_number(db, "SELECT count(*) FROM messages"), 0);
}

Test(store, equal_timelines_and_parts_are_kept_once)
{
    const char *db =
        store(SWITCH "workload: {kind: program, ops: [{op: repeat, times: 100, ops: [{op: compute, time: 1}]}]}",
              "a.db", "ops");
    cr_assert_str_eq(test_query(db, "SELECT count(*), sum(end_s - start_s), max(end_s) FROM ops"), "400|400.0|100.0");
    cr_assert_eq(test_query_number(db, "SELECT count(*) FROM timeline_ops"), 100);
    cr_assert_lt(test_query_number(db, "SELECT count(*) FROM op_rows"), 100);
}

/* The first stretch to be stored has 48 rows, which alone would need over 2,000 parts. */
Test(store, a_long_repeat_takes_few_parts)
{
    const char *db =
        store(SWITCH "workload: {kind: program, ops: [{op: repeat, times: 100000, ops: [{op: compute, time: 1}]}]}",
              "a.db", "ops");
    cr_assert_str_eq(test_query(db, "SELECT count(*), sum(start_ps = op_index * 1000000000000) FROM timeline_rows"),
                     "100000|100000");
    cr_assert_lt(test_query_number(db, "SELECT count(*) FROM timeline_parts"), 1000);
}

/* The ranks of a pipeline with a slow chip share many stretches, at other times and between other neighbours. */
Test(store, timelines_are_put_together_from_their_parts_to_the_picosecond)
{
    static const char scenario[] =
        "system: {preset: dgx-h100, chips: 32}\n"
        "workload: {kind: training, model: {layers: 8, hidden: 1024, ffn_hidden: 4096, heads: 8, vocab: 4096},\n"
        "           seq_len: 512, global_batch: 64, steps: 2, parallel: {tp: 2, pp: 4, vpp: 2}}\n"
        "faults: [{at: 10 ms, for: 20 ms, kind: chip-slow, chip: 11, factor: 0.5}]\n";
    const struct trial *trial =
        test_simulate((const char *const[]){scenario, NULL}, &(struct trial_options){.run.record_timeline = true});
    struct text recorded = {.arena = test_arena()};
    for (int32_t rank = 0; rank < trial->job->ranks.count; rank++)
        VEC_EACH(record, &trial->result->ranks[rank]->ops)
            text_printf(&recorded, "%s%d|%td|%lld|%lld", recorded.length ? "\n" : "", rank,
                        record - trial->result->ranks[rank]->ops.items, (long long)record->start_ps,
                        (long long)record->end_ps);
    const char *db = store(scenario, "a.db", "ops");
    const char *stored = test_query(db, "SELECT rank, op_index, start_ps, start_ps + duration_ps FROM ranks "
                                        "JOIN timeline_rows USING (run_id, timeline_id) ORDER BY 1, 2");
    cr_assert(recorded.data && !strcmp(stored, recorded.data));
    cr_assert_lt(test_query_number(db, "SELECT count(*) FROM op_rows"),
                 test_query_number(db, "SELECT count(*) FROM timeline_ops") / 2);
}

Test(store, the_same_scenario_gives_the_same_rows)
{
    const char *db = store(TRAINING, "a.db", "ops");
    store(TRAINING, "a.db", "ops");
    cr_assert(strcmp(all_rows(db, 1), all_rows(db, 2)) == 0);
    store(TRAINING, "a.db", "summary");
    cr_assert_str_eq(
        test_query(db, "SELECT count(*), count(DISTINCT summary), (SELECT max(run_id) FROM ops) FROM runs"), "3|1|2");
}

static bool copy_first_run(struct store *to, void *from)
{
    return store_copy_run(to, from, 1) == 2;
}

Test(store, a_copy_has_the_same_rows_and_a_deletion_leaves_none)
{
    const char *source = store(TRAINING, "a.db", "messages"),
               *target = store(SWITCH "workload: {kind: collective, op: barrier}", "b.db", "ops");
    struct error error = {0};
    struct store *from = store_open(test_arena(), source, &error);
    cr_assert(from && store_write(target, copy_first_run, from, NULL, &error) && store_close(from), "%s",
              error.message);
    cr_assert(strcmp(all_rows(source, 1), all_rows(target, 2)) == 0);

    test_query(source, "DELETE FROM runs");
    const char *count =
        test_query(source, "SELECT 'SELECT ' || group_concat('(SELECT count(*) FROM ' || name || ')', '+') "
                           "FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'");
    cr_assert_eq(test_query_number(source, count), 0);
}

Test(store, a_stored_run_runs_again_without_its_files)
{
    const char *files[] = {test_write("data/system.yaml", "fabric: [{kind: links, file: links.csv}]"),
                           test_write("data/links.csv", "from,to,bandwidth,latency\n0,1,1 GB/s,0\n"),
                           test_write("m.csv", "src,dst,size\n0,1,1 MB\n")};
    const char *db =
        store("system: {preset: data/system.yaml}\nworkload: {kind: traffic, file: m.csv}", "a.db", "summary");
    for (size_t i = 0; i < COUNT_OF(files); i++)
        cr_assert_eq(unlink(files[i]), 0);
    ASSERT_NEAR(test_number(PODSIM("run", db, "--json", "-o", db).json, "time_s"), 1e-3, 1e-9);
    cr_assert_eq(test_query_number(db, "SELECT count(DISTINCT fingerprint) FROM runs"), 1);

    const char *set =
        arena_printf(test_arena(), "workload.file=%s", test_write("other.csv", "src,dst,size\n1,0,3 MB\n"));
    ASSERT_NEAR(test_number(PODSIM("run", test_path("a.db#1"), "--json", "--set", set).json, "time_s"), 3e-3, 1e-9);
    ASSERT_CONTAINS(PODSIM("run", test_path("a.db#9")).err, "has no run 9");
}

Test(store, one_rank_is_found_without_a_scan)
{
    const char *db = store(SWITCH "workload: {kind: collective, op: barrier}", "a.db", "ops");
    static const char *const queries[] = {"ops WHERE run_id = 1 AND rank = 2",
                                          "op_details WHERE run_id = 1 AND rank = 2", "link_usage WHERE run_id = 1"};
    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        const char *plan =
            test_query(db, arena_printf(test_arena(), "EXPLAIN QUERY PLAN SELECT * FROM %s", queries[i]));
        cr_assert(!strstr(plan, "SCAN") && !strstr(plan, "MATERIALIZE"), "%s", plan);
    }
    ASSERT_CONTAINS(test_query(db, "EXPLAIN QUERY PLAN SELECT * FROM ops WHERE rank = 2"), "run_id=? AND rank=?");
}

Test(store, runs_come_in_the_order_that_they_were_added)
{
    const char *scenario = test_write("s.yaml", SWITCH "workload: {kind: collective, op: barrier}");
    const char *db = test_path("a.db");
    cr_assert_eq(PODSIM("sweep", scenario, "--vary", "seed=1..6", "-o", db).status, 0);
    cr_assert_str_eq(test_query(db, "SELECT run_id FROM runs"), "1\n2\n3\n4\n5\n6");
    cr_assert_str_eq(test_query(db, "SELECT run_id FROM ops WHERE rank = 0"), "1\n2\n3\n4\n5\n6");
    ASSERT_CONTAINS(test_query(db, "EXPLAIN QUERY PLAN SELECT * FROM runs WHERE fingerprint = ?"), "fingerprint=?");
}

Test(store, reused_collectives_never_overfill_a_window)
{
    const char *db =
        store("system: {fabric: [{kind: switch, size: 2, bandwidth: 12.5 GB/s, latency: 1 us},\n"
              "  {kind: fat-tree, size: 6, leaf: 6, rails: true, bandwidth: 12.5 GB/s, latency: 0.5 us}]}\n"
              "workload: {kind: program, ops: [{op: repeat, times: 5, ops: [{op: reduce, size: 65536},\n"
              "  {op: repeat, times: 3, ops: [{op: reduce_scatter, size: 256 MiB, algorithm: ring}]}]}]}\n",
              "a.db", "ops");
    cr_assert_leq(test_query_number(db, "SELECT max(utilization) FROM link_usage"), 1);
    cr_assert_eq(test_query_number(db, "SELECT sum(bytes) FROM link_usage"),
                 test_query_number(db, "SELECT sum(bytes) FROM links"));
}
