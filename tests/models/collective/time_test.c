/* Times under `ideal` against closed forms, including the cases that other simulators were reported to get wrong. */
#include "tests/support/support.h"

#define MIB 1048576.0

static const char *scenario_of(const char *fabric, const char *workload)
{
    return arena_printf(test_arena(), "system: {fabric: [%s]}\nworkload: {kind: collective, %s}", fabric, workload);
}

/* Every case runs twice, and must give the same summary. */
static const struct value *run(const char *fabric, const char *workload, const char *set)
{
    const struct value *first = SIMULATE(scenario_of(fabric, workload), set);
    cr_assert_str_eq(test_json(first, "time_s"), test_json(SIMULATE(scenario_of(fabric, workload), set), "time_s"));
    cr_assert_str_eq(test_text(first, "outcome"), "completed");
    return first;
}

static double time_us(const char *fabric, const char *workload)
{
    return 1e6 * test_number(run(fabric, workload, NULL), "time_s");
}

struct sent {
    double total, by_rank[16];
};

static void count_message(void *context, const struct message_record *message)
{
    struct sent *sent = context;
    sent->total += (double)message->bytes;
    sent->by_rank[message->from] += (double)message->bytes;
}

static struct sent bytes_sent(const char *fabric, const char *workload)
{
    struct sent sent = {0};
    const struct trial_options options = {.run = {.context = &sent, .on_message = count_message}};
    const struct trial *trial = test_simulate((const char *const[]){scenario_of(fabric, workload), NULL}, &options);
    cr_assert_eq(trial->result->stop, STOP_COMPLETED);
    return sent;
}

Test(collective_time, direct_and_ring_move_the_same_bytes_through_a_switch)
{
    const char *star = "{kind: switch, size: 8, bandwidth: 50 GB/s, latency: 10 ns}";
    ASSERT_NEAR(time_us(star, "op: all_reduce, size: 100 MB, algorithm: ring"), 3500.28, 1e-8);
    ASSERT_NEAR(time_us(star, "op: all_reduce, size: 100 MB, algorithm: direct"), 3500.04, 1e-8);
    cr_assert_eq(bytes_sent(star, "op: all_reduce, size: 100 MB, algorithm: ring").by_rank[3], 175e6);
    cr_assert_eq(bytes_sent(star, "op: all_reduce, size: 100 MB, algorithm: direct").by_rank[3], 175e6);
}

Test(collective_time, time_follows_size_and_topology)
{
    const char *star = "{kind: switch, size: 16, bandwidth: 25 GB/s}";
    ASSERT_NEAR(time_us(star, "op: all_reduce, size: 256 MiB, algorithm: ring"), 20132.6592, 1e-8);
    ASSERT_NEAR(time_us(star, "op: all_reduce, size: 512 MiB, algorithm: ring"), 40265.3184, 1e-8);
    ASSERT_NEAR(
        time_us("{kind: full-mesh, size: 16, bandwidth: 25 GB/s}", "op: all_reduce, size: 256 MiB, algorithm: direct"),
        1342.17728, 1e-8);
}

Test(collective_time, each_of_two_trees_carries_half)
{
    const char *star = "{kind: switch, size: 8, bandwidth: 50 GB/s}";
    double tree_us = time_us(star, "op: all_reduce, size: 64 MiB, algorithm: tree");
    cr_assert_geq(tree_us, 2348.81);
    cr_assert_leq(tree_us, 1.1 * 2 * 64 * MIB / 50e3);
    cr_assert_eq(bytes_sent(star, "op: all_reduce, size: 64 MiB, algorithm: tree").total, 896 * MIB);
    cr_assert_eq(bytes_sent(star, "op: all_reduce, size: 64 MiB, algorithm: tree, chips: 7").total, 768 * MIB);
}

Test(collective_time, chunks_on_a_torus_survive_one_slow_link)
{
    const char *workload = "op: all_reduce, size: 64 MiB, algorithm: dimension-by-dimension, chunks: 4";
    struct scenario *scenario =
        LOAD(scenario_of("{kind: torus, dims: [4, 4], bandwidth: 50 GB/s, latency: 1 us}", workload));
    struct fabric_link *links = scenario->experiment.system->fabric->links.items;
    links[0].latency_ps = links[1].latency_ps = 10000000;
    struct sent sent = {0};
    struct trial trial = {0};
    struct error error;
    cr_assert(scenario_run(test_arena(), scenario,
                           &(struct trial_options){.run = {.context = &sent, .on_message = count_message}}, &trial,
                           &error));
    cr_assert_eq(trial.result->stop, STOP_COMPLETED);
    for (int32_t rank = 0; rank < 16; rank++)
        cr_assert_eq(sent.by_rank[rank], 120 * MIB);
    /* No less than x alone takes, and less than x and y one after the other. */
    cr_assert_geq(time_to_s(trial.result->time_ps), 96 * MIB / 50e9);
    cr_assert_lt(time_to_s(trial.result->time_ps), 120 * MIB / 50e9);
}

Test(collective_time, parallel_switches_are_all_used)
{
    struct text csv = {.arena = test_arena()};
    text_printf(&csv, "from,to,bandwidth,latency\n");
    for (int32_t link = 0; link < 32; link++)
        text_printf(&csv, "%d,s%d,%d Gb/s,0\n", link / 4, link % 4, link % 4 % 3 ? 800 : 1000);
    test_write("links.csv", csv.data);
    const char *workload = "op: all_reduce, size: 1 GB, algorithm: ring";
    ASSERT_NEAR(time_us("{kind: links, file: links.csv}", workload), 1.75e9 / 450e3, 1e-6);
    ASSERT_NEAR(time_us("{kind: links, file: links.csv, striping: even}", workload), 4375, 1e-6);
}

Test(collective_time, an_overhead_adds_to_each_message_and_no_more)
{
    const char *star = "{kind: switch, size: 256, bandwidth: 50 GB/s}",
               *workload = "op: all_reduce, size: 512 MB, algorithm: ring";
    ASSERT_NEAR(test_number(run(star, workload, "runtime.library.message_overhead=2 us"), "time_s"), 21.42e-3, 1e-8);
    ASSERT_NEAR(test_number(run(star, workload, "runtime.library.message_overhead=6 us"), "time_s"), 23.46e-3, 1e-8);
}

/* A megabyte takes 10 us on a link of these, and a hop takes 1 us, or 2 through a switch. */
#define LINK "bandwidth: 100 GB/s, latency: 1 us"
#define STAR(size) "{kind: switch, reduces: true, size: " #size ", " LINK "}"

Test(collective_time, closed_forms)
{
    static const struct {
        const char *fabric, *workload;
        double expected_us;
    } cases[] = {
        {STAR(7), "op: reduce_scatter, size: 7 MB, algorithm: ring", 6 * (10 + 2)},
        {STAR(7), "op: all_gather, size: 7 MB, algorithm: direct", 6 * 10 + 2},
        {STAR(7), "op: all_gather, size: 7 MB, algorithm: pat", 6 * 10 + 3 * 2},
        {STAR(12), "op: reduce_scatter, size: 12 MB, algorithm: pat", 11 * 10 + 4 * 2},
        {STAR(7), "op: all_to_all, size: 7 MB", 6 * 10 + 2},
        {STAR(7), "op: all_to_all, size: 7 MB, algorithm: pairwise", 6 * (10 + 2)},
        {STAR(3), "op: all_to_all, sizes: [[9 MB, 1 MB, 4 MB], [0, 0, 0], [2 MB, 0, 0]]", 5 * 10 + 2},
        {STAR(7), "op: broadcast, size: 1 MB, algorithm: direct, root: 3", 6 * 10 + 2},
        {STAR(7), "op: reduce, size: 20 MB, algorithm: ring, chunks: 20", (20 + 5) * 10 + 6 * 2},
        {STAR(7), "op: barrier, algorithm: direct", 2},
        {STAR(7), "op: all_reduce, size: 0, algorithm: ring", 12 * 2},
        {STAR(7), "op: send_recv, size: 100 GB, ranks: [5, 2]", 1e6 + 2},
        {STAR(7), "op: all_reduce, size: 1 GB, ranks: [4]", 0},
        {STAR(8), "op: all_reduce, size: 8 MB, algorithm: halving-doubling", 2 * (7 * 10 + 3 * 2)},
        {"{kind: full-mesh, size: 5, " LINK "}", "op: all_reduce, size: 4 MB, algorithm: halving-doubling",
         2 * (4 * 10 + 1 + 3 * 10 + 2)},
        {STAR(7), "op: all_reduce, size: 10 MB, algorithm: nvls, chunks: 10", 11 * 10 + 2},
        {"{kind: ring, size: 5, " LINK "}", "op: all_reduce, size: 10 MB, algorithm: multi-ring", 8 * (10 + 1)},
        {"{kind: torus, dims: [5, 5], " LINK "}", "op: all_reduce, size: 100 MB, algorithm: multi-ring",
         2 * (24 * 10 + 8)},
        {"{kind: torus, dims: [3, 5], " LINK "}", "op: all_gather, size: 15 MB, algorithm: dimension-by-dimension",
         14 * 10 + 6},
        {"{kind: full-mesh, dims: [3, 3], " LINK "}", "op: reduce_scatter, size: 18 MB", 30 + 10 + 2},
        {STAR(4) ", {kind: switch, size: 3, bandwidth: 10 GB/s, latency: 5 us}",
         "op: all_reduce, size: 12 MB, algorithm: hierarchical", 6 * (30 + 2) + 4 * (100 + 10)},
        {STAR(4) ", {kind: switch, size: 3, bandwidth: 10 GB/s, latency: 5 us}",
         "op: all_to_all, size: 12 MB, algorithm: hierarchical", 9 * 10 + 2 + 8 * 100 + 10},
        {STAR(4) ", {kind: switch, size: 3, reduces: true, bandwidth: 10 GB/s, latency: 5 us}",
         "op: all_reduce, size: 4 MB, algorithm: sharp, chunks: 1", 2 * (40 + 1 + 10 + 1 + 100 + 5)},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        double actual_us = time_us(cases[i].fabric, cases[i].workload);
        cr_expect_float_eq(actual_us, cases[i].expected_us, 1e-3, "%s on %s: %.4f us, not %g", cases[i].workload,
                           cases[i].fabric, actual_us, cases[i].expected_us);
    }
}

Test(collective_time, auto_suits_the_topology)
{
    static const char *const cases[][3] = {
        {STAR(64), "op: all_reduce, size: 1 GiB", "ring"},
        {STAR(64), "op: all_reduce, size: 1 KiB", "halving-doubling"},
        {STAR(64), "op: broadcast, size: 1 KiB", "tree"},
        {"{kind: full-mesh, size: 8, " LINK "}", "op: all_gather, size: 1 GiB", "direct"},
        {"{kind: torus, dims: [4, 4], " LINK "}", "op: all_reduce, size: 1 GiB", "multi-ring"},
        {STAR(4) ", " STAR(4), "op: all_reduce, size: 1 GiB", "hierarchical"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct value *summary = run(cases[i][0], cases[i][1], NULL);
        cr_expect_str_eq(test_text(summary, "collective.algorithm"), cases[i][2]);
        cr_expect_leq(test_number(summary, "time_s"),
                      test_number(run(cases[i][0], cases[i][1], "workload.algorithm=ring"), "time_s"));
    }
}

Test(collective_time, values_travel_through_the_runtime)
{
    const char *fabric = STAR(3) ", {kind: fat-tree, size: 3, leaf: 2, reduces: true, " LINK "}";
    for (int32_t algorithm = 0; algorithms[algorithm]; algorithm++)
        for (enum call_op op = 0; op < CALL_BARRIER; op++)
            if (algorithm_serves(algorithm, op) && (algorithm < test_algorithm("nvls") || op == CALL_ALL_REDUCE))
                run(fabric,
                    arena_printf(test_arena(), "op: %s, size: 2002, dtype: bf16, verify: true, chips: 7, algorithm: %s",
                                 call_op_names[op], algorithms[algorithm]->name),
                    NULL);
}

Test(collective_time, swing_shares_each_link_among_as_many_messages_as_it_has_hops)
{
    /* Each direction takes 80 MB. Steps send 40, 20, 10 and 5 MB over 1, 1, 3 and 5 hops: 115 MB a link, and 10 hops.
     */
    const char *swing = "op: all_reduce, size: 160 MB, algorithm: swing";
    ASSERT_NEAR(time_us("{kind: ring, size: 16, bandwidth: 1 GB/s, latency: 1 us}", swing), 2 * (115e3 + 10), 1e-8);
    /* With sides of 4 every peer is a neighbour: all four links are full, in 8 steps where rings take 12. */
    ASSERT_NEAR(time_us("{kind: torus, dims: [4, 4], bandwidth: 1 GB/s, latency: 1 us}", swing),
                2 * 160e3 * 15 / 16 / 4 + 8, 1e-8);
}
