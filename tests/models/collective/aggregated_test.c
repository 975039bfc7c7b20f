/* An aggregated all-to-all against the same call message by message, on drawn fabrics. */
#include "sim/random.h"
#include "tests/support/support.h"

static int32_t below(gsl_rng *random, int32_t limit)
{
    return (int32_t)gsl_rng_uniform_int(random, (unsigned long)limit);
}

static const char *draw_links(gsl_rng *random)
{
    int32_t gigabytes = 25 << below(random, 4);
    return arena_printf(test_arena(), "bandwidth: %d GB/s, latency: %d ns", gigabytes, 250 * below(random, 4));
}

static const char *draw_tree(gsl_rng *random)
{
    const char *node = below(random, 3) ? "switch" : "full-mesh", *inner = draw_links(random);
    const char *rails = (const char *[]){"false", "true", "true", "2", "only"}[below(random, 5)];
    int32_t chips = 2 << below(random, 2), nodes = 4 << below(random, 3), taper = 1 + below(random, 2);
    const char *levels = below(random, 2) ? "" : "levels: 3, ";
    return arena_printf(test_arena(),
                        "{kind: %s, size: %d, %s}, {kind: fat-tree, size: %d, leaf: 2, %srails: %s, "
                        "oversubscription: %d, %s}",
                        node, chips, inner, nodes, levels, rails, taper, draw_links(random));
}

static const char *draw_grid(gsl_rng *random, const char *kind)
{
    int32_t x = 2 + below(random, 7), y = 2 + below(random, 3), z = 1 + below(random, 3);
    return arena_printf(test_arena(), "{kind: %s, dims: [%d, %d, %d], %s}", kind, x, y, z, draw_links(random));
}

struct bounds {
    bool ragged;      /* the last few chips take no part */
    double tolerance; /* of the time */
    bool equal_links; /* in their bytes */
};

static void compare(gsl_rng *random, const char *fabric, struct bounds bounds)
{
    const char *head = arena_printf(test_arena(), "system: {fabric: [%s]}\nruntime: {library: %s}\n", fabric,
                                    below(random, 2) ? "nccl" : "ideal");
    const struct fabric *built = LOAD(arena_printf(test_arena(), "%sworkload: {kind: collective, op: barrier}", head))
                                     ->experiment.system->fabric;
    int32_t ranks = built->chip_count - (bounds.ragged ? below(random, built->chip_count / 2) : 0);
    const char *yaml =
        arena_printf(test_arena(), "%sworkload: {kind: collective, op: all_to_all, size: %d, ranks: 0-%d}", head,
                     ranks * (4096 << below(random, 10)), ranks - 1);
    const struct run_result *each =
        test_simulate((const char *const[]){yaml, "workload.algorithm=direct", NULL}, NULL)->result;
    const struct run_result *few =
        test_simulate((const char *const[]){yaml, "workload.algorithm=aggregated", NULL}, NULL)->result;
    cr_expect_eq(few->messages, each->messages, "%s", yaml);
    cr_expect_leq(fabs((double)few->time_ps / (double)each->time_ps - 1), bounds.tolerance, "%g: %s",
                  (double)few->time_ps / (double)each->time_ps, yaml);
    bool equal = true;
    for (int32_t link = 0; link < built->links.count && bounds.equal_links; link++)
        equal &= few->meter->total_bytes[few->meter_link[link]] == each->meter->total_bytes[each->meter_link[link]];
    for (int32_t rank = 0; rank < ranks && bounds.tolerance == 0; rank++)
        equal &= few->ranks[rank]->end_ps == each->ranks[rank]->end_ps;
    cr_expect(equal, "%s", yaml);
}

Test(collective_aggregated, whole_trees_and_full_meshes_are_exact)
{
    for (uint64_t seed = 0; seed < 40; seed++) {
        gsl_rng *random = random_stream(test_arena(), seed, "aggregated", 0);
        compare(random, seed % 4 ? draw_tree(random) : draw_grid(random, "full-mesh"), (struct bounds){false, 0, true});
    }
}

Test(collective_aggregated, partly_filled_trees_load_each_link_exactly)
{
    for (uint64_t seed = 0; seed < 40; seed++) {
        gsl_rng *random = random_stream(test_arena(), seed, "aggregated", 1);
        compare(random, draw_tree(random), (struct bounds){true, 0.001, true});
    }
}

Test(collective_aggregated, tori_and_meshes_are_close)
{
    for (uint64_t seed = 0; seed < 30; seed++) {
        gsl_rng *random = random_stream(test_arena(), seed, "aggregated", 2);
        compare(random, draw_grid(random, seed % 2 ? "mesh" : "torus"), (struct bounds){false, 0.02, seed % 2 == 0});
    }
}

Test(collective_aggregated, a_large_call_is_aggregated_and_says_so)
{
    const char *yaml = "system: {fabric: [{kind: switch, size: 4096, bandwidth: 100 GB/s, latency: 1 us}]}\n"
                       "workload: {kind: collective, op: all_to_all, size: 4096 MB}";
    const struct value *summary = SIMULATE(yaml);
    ASSERT_NEAR(test_number(summary, "time_s"), 4095e6 / 100e9 + 2e-6, 1e-9);
    cr_assert_eq(test_number(summary, "messages"), 4096.0 * 4095);
    ASSERT_CONTAINS(test_text(summary, "notes.0"), "one flow stands for many");
    ASSERT_CONTAINS(REFUSAL(yaml, "workload.verify=true", "workload.size=4096"), "aggregated");
    ASSERT_CONTAINS(REFUSAL(yaml, "system.fabric.0.transport=lossless"), "the transport is lossless");
}
