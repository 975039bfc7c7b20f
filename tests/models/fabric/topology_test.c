#include "models/fabric/metrics.h"
#include "models/fabric/topology.h"
#include "tests/models/fabric/samples.h"
#include "tests/support/support.h"

static const struct system *system_of(const char *system)
{
    return LOAD(arena_printf(test_arena(), "system: %s\nworkload: {kind: collective, op: barrier}", system))
        ->experiment.system;
}

static const struct value *measure(const char *system)
{
    return topology_measure(test_arena(), system_of(system));
}

static const struct value *measure_tier(const char *tier)
{
    return measure(arena_printf(test_arena(), "{fabric: [{%s, bandwidth: 1}]}", tier));
}

Test(topology, diameters_equal_floyd_and_warshall)
{
    for (uint64_t seed = 0; seed < 300; seed++) {
        struct arena *arena = arena_create(NULL);
        const struct fabric *fabric = random_fabric(arena, seed, 32);
        for (int32_t tier = -1; tier < fabric->tiers.count && fabric->node_count < 100; tier++) {
            const int32_t *hops = all_hops(arena, fabric, tier, NULL);
            struct fabric_view view = fabric_view(arena, fabric, tier);
            int32_t chips = view.graph->chip_count, longest = 0;
            for (int32_t pair = 0; pair < chips * chips; pair++)
                longest = MAX(longest, hops[pair / chips * fabric->node_count + pair % chips] % UNREACHABLE);
            struct metric diameter = view_diameter(arena, &view);
            cr_assert(diameter.exact && diameter.value == longest, "seed %d, tier %d", (int)seed, tier);
        }
        arena_destroy(arena);
    }
}

/* Every way to put every node, switches too, on a side. */
static double bisect_by_brute_force(const struct fabric *graph, int32_t stride)
{
    double least = INFINITY;
    int32_t units = (int32_t)divide_up(graph->chip_count, stride), switches = graph->node_count - graph->chip_count;
    for (uint32_t sides = 0; sides < 1U << (units + switches); sides++) {
        if (__builtin_popcount(sides & ((1U << units) - 1)) != units / 2)
            continue;
        double cut = 0;
        VEC_EACH(link, &graph->links) {
            int32_t from =
                link->from < graph->chip_count ? link->from / stride : link->from - graph->chip_count + units;
            int32_t to = link->to < graph->chip_count ? link->to / stride : link->to - graph->chip_count + units;
            cut += (sides >> from & 1) && !(sides >> to & 1) ? (double)link->bytes_per_s : 0;
        }
        least = MIN(least, cut);
    }
    return least;
}

Test(topology, bisections_equal_brute_force)
{
    int32_t checked = 0;
    for (uint64_t seed = 0; seed < 500; seed++) {
        struct arena *arena = arena_create(NULL);
        const struct fabric *fabric = random_fabric(arena, seed, 12);
        for (int32_t tier = -1; tier < fabric->tiers.count && fabric->node_count <= 16; tier++) {
            struct fabric_view view = fabric_view(arena, fabric, tier);
            struct metric bisection = view_bisection(arena, &view);
            double expected = bisect_by_brute_force(view.graph, view.tiers->stride);
            cr_assert(bisection.exact && bisection.value == expected, "seed %d, tier %d: %g, not %g", (int)seed, tier,
                      bisection.value, expected);
            checked++;
        }
        arena_destroy(arena);
    }
    cr_assert_gt(checked, 500);
}

Test(topology, textbook_networks_have_their_closed_forms)
{
    static const struct {
        const char *tier;
        double links, switches, diameter, bisection;
    } networks[] = {
        {"kind: ring, size: 101", 101, 0, 50, 2},
        {"kind: ring, size: 2", 1, 0, 1, 1},
        {"kind: mesh, dims: [8, 16]", 7 * 16 + 8 * 15, 0, 22, 8},
        {"kind: torus, dims: [8, 8, 8]", 3 * 512, 0, 12, 128},
        {"kind: torus, dims: [2, 2, 2, 2, 2, 2]", 6 * 32, 0, 6, 32},
        {"kind: full-mesh, size: 33", 33 * 16, 0, 1, 16 * 17},
        {"kind: full-mesh, dims: [8, 4]", 32 * 5, 0, 2, 8 * 4},
        {"kind: switch, size: 72", 72, 1, 2, 36},
        {"kind: fat-tree, size: 256, leaf: 16, oversubscription: 2", 256 + 128, 16 + 8, 4, 64},
        {"kind: pcie-tree, size: 8, leaf: 2", 12, 5, 4, 2},
    };
    for (size_t index = 0; index < COUNT_OF(networks); index++) {
        const struct value *found = measure_tier(networks[index].tier);
        cr_expect(test_number(found, "links") == networks[index].links &&
                      test_number(found, "switches") == networks[index].switches &&
                      test_number(found, "diameter") == networks[index].diameter &&
                      test_number(found, "bisection_bytes_per_s") == networks[index].bisection &&
                      value_get_number(found, "bisection_exact", 0) && value_get_number(found, "diameter_exact", 0),
                  "%s: %s", networks[index].tier, test_json(found, "tiers.0"));
    }
}

Test(topology, a_bisection_that_is_not_proven_says_so)
{
    const struct value *twisted = measure_tier("kind: torus, dims: [4, 4, 8], twisted: true");
    cr_assert_eq(test_number(twisted, "bisection_bytes_per_s"), 2 * 32); /* twice the plain torus's */
    cr_assert_str_eq(test_json(twisted, "bisection_exact"), "false");
}

/* With an even load, the gain is the plain torus's 2 hops over 2 links against the twisted one's mean over 6. */
Test(topology, twisting_speeds_up_an_all_to_all)
{
    const char *yaml = "system: {fabric: [{kind: torus, dims: [4, 4, 8], bandwidth: 50 GB/s, routing: balanced}]}\n"
                       "workload: {kind: collective, op: all_to_all, size: 1 GiB, algorithm: direct}";
    double twisted_s = test_number(SIMULATE(yaml, "system.fabric.0.twisted=true"), "time_s");
    ASSERT_NEAR(test_number(SIMULATE(yaml), "time_s") / twisted_s, 6 / 3.4375, 1e-6);
}

/* NVIDIA RA-11333-001, table 4. */
Test(topology, dgx_superpods_have_the_published_switches)
{
    static const int32_t pods[][4] = {{248, 8, 4, 256}, {504, 16, 8, 512}, {760, 24, 16, 768}, {1016, 32, 16, 1024}};
    for (size_t index = 0; index < COUNT_OF(pods); index++) {
        const int32_t *pod = pods[index];
        struct network_parts parts =
            topology_parts(system_of(arena_printf(test_arena(), "{preset: dgx-h100, chips: %d}", pod[0])), 1);
        cr_expect_eq(parts.switches, pod[1] + pod[2]);
        cr_expect_eq(parts.links, pod[0] + pod[3]);
    }
}

/* arXiv:2505.09343, table 3, which leaves out the chips' own cables; and arXiv:2506.12708. */
Test(topology, other_networks_have_the_published_switches)
{
    struct network_parts two =
        topology_parts(system_of("{fabric: [{kind: fat-tree, size: 2048, radix: 64, bandwidth: 1}]}"), 0);
    cr_expect(two.switches == 96 && two.links == 2048 + 2048);
    struct network_parts three =
        topology_parts(system_of("{fabric: [{kind: fat-tree, size: 65536, radix: 64, bandwidth: 1}]}"), 0);
    cr_expect(three.switches == 5120 && three.links == 65536 + 131072);
    struct network_parts matrix = topology_parts(system_of("{preset: cloudmatrix-384}"), 0);
    cr_expect(matrix.switches == 336 + 112 && matrix.links == 384 * 14 + 5376);
    /* Kim's balanced dragonfly with p = h = 2 and a = 4 has 9 groups. */
    const struct value *fly = measure_tier("kind: dragonfly, size: 72, leaf: 2, group: 4");
    cr_expect(test_number(fly, "switches") == 36 && test_number(fly, "links") == 72 + 9 * 6 + 36);
    cr_expect_eq(test_number(fly, "diameter"), 5);
}

/* arXiv:2307.12169 reports 38% to 77% less cost, and 37% to 75% less power. */
Test(topology, rail_only_saves_what_its_paper_says)
{
    static const double savings[][3] = {{64, 0.383, 0.375}, {128, 0.766, 0.75}};
    const char *format = "{fabric: [{kind: switch, size: 256, bandwidth: 1}, "
                         "{kind: fat-tree, size: 128, radix: %.0f, rails: %s, bandwidth: 400 Gb/s}]}";
    for (size_t index = 0; index < COUNT_OF(savings); index++) {
        const double *row = savings[index];
        struct network_parts clos = topology_parts(system_of(arena_printf(test_arena(), format, row[0], "true")), 1);
        struct network_parts only = topology_parts(system_of(arena_printf(test_arena(), format, row[0], "only")), 1);
        ASSERT_NEAR(1 - only.cost_usd / clos.cost_usd, row[1], 0.002);
        ASSERT_NEAR(1 - only.power_w / clos.power_w, row[2], 0.002);
    }
}

static struct network_parts scale_up_parts(const char *system)
{
    const char *yaml = arena_printf(test_arena(), "{system: %s, workload: {kind: collective, op: barrier}}", system);
    return topology_parts(LOAD(yaml)->experiment.system, 0);
}

/* An NVLink of 50 GB/s in the published list. */
#define PORT_USD 388.89
#define COPPER_USD 142.4
#define OPTICAL_USD 398.0

Test(topology, a_domain_beyond_the_radix_pays_for_more_levels)
{
    struct network_parts rack = scale_up_parts("{preset: gb200-nvl72, chips: 1024, domain: 64}");
    ASSERT_NEAR(rack.cost_usd, 1024 * 18 * (PORT_USD + COPPER_USD), 1e-9);
    struct network_parts two = scale_up_parts("{preset: gb200-nvl72, chips: 1024, domain: 512}");
    ASSERT_NEAR(two.cost_usd, 1024 * 18 * (3 * PORT_USD + COPPER_USD + OPTICAL_USD), 1e-9);
    ASSERT_NEAR(two.power_w, 1024 * 18 * (3 * 3.82 + 0.4 + 18), 1e-9);
    cr_assert(two.links == 2 * rack.links && two.optical_links == rack.links && two.switches == 3 * 1024 * 18 / 72);
    /* Two levels of 72 ports join at most 72 x 36 = 2,592. */
    ASSERT_NEAR(scale_up_parts("{fabric: [{kind: switch, size: 4096, bandwidth: 50 GB/s}]}").cost_usd,
                4096 * (5 * PORT_USD + COPPER_USD + 2 * OPTICAL_USD), 1e-9);
    /* One large switch stands in one of the eight racks. */
    ASSERT_NEAR(scale_up_parts("{fabric: [{kind: switch, size: 512, radix: 512, bandwidth: 50 GB/s}]}").cost_usd,
                512 * PORT_USD + 64 * COPPER_USD + 448 * OPTICAL_USD, 1e-9);
}

Test(topology, links_that_leave_a_rack_are_optical)
{
    /* arXiv:2304.01433: 96 optical links leave each of a pod's 64 cubes, and each has two ends. */
    cr_assert_eq(scale_up_parts("{preset: tpu-v4-torus, chips: 4096}").optical_links, 64 * 96 / 2);
    const char *mesh = "{fabric: [{kind: full-mesh, dims: [8, 8, 4], bandwidth: 1, %s}]}";
    cr_assert_eq(scale_up_parts(arena_printf(test_arena(), mesh, "")).optical_links, 256 * 3 / 2);
    cr_assert_eq(scale_up_parts(arena_printf(test_arena(), mesh, "medium: copper")).optical_links, 0);
}

Test(topology, prices_come_from_the_users_list)
{
    test_write("quote.yaml", "copper_link: {cost: 10, power: 1 W}\n"
                             "scale_up_port: {cost: 100, power: 2 W, bandwidth: 50 GB/s}\nchip: 1000\n");
    const struct value *found =
        measure("{prices: quote.yaml, fabric: [{kind: switch, size: 4, bandwidth: 100 GB/s, cables: 3}]}");
    cr_assert_eq(test_number(found, "cost_usd"), 12 * 10 + 4 * 200);
    cr_assert_eq(test_number(found, "power_w"), 12 * 1 + 4 * 4);
    cr_assert_eq(test_number(found, "chips_cost_usd"), 4000);
    cr_assert_eq(test_number(found, "chips_power_w"), 4 * 700);
}

static double chips_down(const struct value *topology, const char *component)
{
    VEC_EACH(row, &value_get(topology, "fault_domains")->children)
        if (strcmp(test_text(*row, "component"), component) == 0)
            return test_number(*row, "chips_down");
    return -1;
}

Test(topology, fault_domains_count_the_chips_that_are_cut_off)
{
    cr_expect_eq(chips_down(measure_tier("kind: ring, size: 9"), "link"), 0);
    cr_expect_eq(chips_down(measure_tier("kind: ring, size: 9"), "chip"), 1);
    cr_expect_eq(chips_down(measure_tier("kind: mesh, dims: [9]"), "chip"), 5);
    cr_expect_eq(chips_down(measure_tier("kind: switch, size: 16"), "switch"), 16);
    cr_expect_eq(chips_down(measure_tier("kind: switch, size: 16, planes: 2"), "switch"), 0);
    cr_expect_eq(chips_down(measure_tier("kind: pcie-tree, size: 8, leaf: 2"), "root"), 6);
    const struct value *tree = measure_tier("kind: fat-tree, size: 128, leaf: 16");
    cr_expect(chips_down(tree, "leaf") == 16 && chips_down(tree, "spine") == 0 && chips_down(tree, "rack") == 64);
    cr_expect_eq(chips_down(measure("{preset: dgx-h100, chips: 64}"), "leaf"), 0);
}

Test(topology, the_command_needs_no_workload_and_warns_of_tianchi)
{
    const char *path = test_write("system.yaml", "system: {preset: tianchi-256}\n");
    struct outcome json = PODSIM("topology", path, "--json"), text = PODSIM("topology", path);
    cr_assert_eq(json.status, 0);
    cr_assert_eq(test_number(json.json, "chips"), 256);
    ASSERT_CONTAINS(json.err, "unpublished");
    ASSERT_CONTAINS(text.out, "25.6 TB/s each way");
}

/* Ahn's closed forms for S = 4 and L = 2: 16 routers of 6 links, and a bisection of S/4 links for each router. */
Test(topology, a_hyperx_has_its_closed_forms)
{
    const struct value *grid = measure_tier("kind: hyperx, size: 64, routers: [4, 4]");
    cr_assert_eq(test_number(grid, "switches"), 16);
    cr_assert_eq(test_number(grid, "links"), 64 + 16 * 6 / 2.0);
    cr_assert_eq(test_number(grid, "diameter"), 4);
    cr_assert_eq(test_number(grid, "bisection_bytes_per_s"), 16 * test_number(grid, "tiers.0.chip_bytes_per_s"));
    cr_assert_str_eq(test_json(grid, "bisection_exact"), "true");

    /* With 8 chips on a router, a link between routers carries 8/4 of a chip's buffer. */
    const struct value *run = SIMULATE(
        "system: {fabric: [{kind: hyperx, size: 128, routers: [4, 4], bandwidth: 100 GB/s}]}\n"
        "runtime: {library: ideal}\nworkload: {kind: collective, op: all_to_all, algorithm: direct, size: 128 MB}");
    ASSERT_NEAR(test_number(run, "time_s"), 2 * 128e6 / 100e9, 1e-6);
}
