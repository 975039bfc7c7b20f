#include "sim/random.h"
#include "tests/models/fabric/samples.h"
#include "tests/support/support.h"

/* Criterion's own assertions are too slow for inner loops. */
#define REQUIRE(condition) ((condition) ? (void)0 : fail(#condition, seed, request))

static void fail(const char *condition, uint64_t seed, const struct route_request *request)
{
    cr_assert_fail("seed %d, from %d to %d: %s", (int)seed, request->from, request->to, condition);
}

static const struct fabric *fabric_of(const char *tiers)
{
    const char *yaml =
        arena_printf(test_arena(), "system: {fabric: [%s]}\nworkload: {kind: collective, op: barrier}", tiers);
    return LOAD(yaml)->experiment.system->fabric;
}

/* The route as "0 1 2 | 0 3 2". */
static const char *spell(const struct fabric *fabric, int32_t from, int32_t to)
{
    struct route route = {.arena = test_arena()};
    struct text text = {.arena = test_arena()};
    cr_assert(fabric_route(fabric, &(struct route_request){.from = from, .to = to}, &route));
    VEC_EACH(path, &route.paths) {
        text_printf(&text, "%s%d", path == route.paths.items ? "" : " | ", from);
        for (int32_t hop = path->first; hop < path->first + path->count; hop++)
            text_printf(&text, " %s", fabric_node_name(fabric, fabric->links.items[route.links.items[hop]].to).text);
    }
    return text.data;
}

static void check_paths(const struct fabric *fabric, const struct route_request *request, const struct route *route,
                        uint64_t seed)
{
    double total = 0;
    VEC_EACH(path, &route->paths) {
        int32_t at = request->from;
        for (int32_t hop = path->first; hop < path->first + path->count; hop++) {
            int32_t link = route->links.items[hop];
            REQUIRE(fabric->links.items[link].from == at);
            REQUIRE(!request->avoid || !request->avoid[link]);
            at = fabric->links.items[link].to;
        }
        REQUIRE(at == request->to && path->share > 0);
        total += path->share;
    }
    REQUIRE(fabs(total - 1) < 1e-12);
}

/* Within a unit, innermost tier first, and by a shortest way in each tier. A dragonfly's minimal routes need not be
 * shortest, and a graph may use inner tiers at any point. */
static void check_tiers(const struct fabric *fabric, const struct route_request *request, const struct route *route,
                        int32_t *const *hops, uint64_t seed)
{
    int32_t outermost = fabric_common_tier(fabric, request->from, request->to);
    VEC_EACH(path, &route->paths) {
        int32_t start = request->from, length = 0;
        for (int32_t hop = path->first; hop < path->first + path->count; hop++) {
            const struct fabric_link *link = &fabric->links.items[route->links.items[hop]];
            bool last = hop + 1 == path->first + path->count;
            int32_t next_tier = last ? INT32_MAX : fabric->links.items[route->links.items[hop + 1]].tier;
            REQUIRE(link->tier <= outermost && link->tier <= next_tier);
            length++;
            if (next_tier == link->tier)
                continue;
            if (fabric->tiers.items[link->tier].spec.kind != tier_kind_named("dragonfly"))
                REQUIRE(length == hops[link->tier][start * fabric->node_count + link->to]);
            start = link->to;
            length = 0;
        }
    }
}

Test(route, random_fabrics_route_as_the_interface_says)
{
    for (uint64_t seed = 0; seed < 300; seed++) {
        struct arena *arena = arena_create(NULL);
        const struct fabric *fabric = random_fabric(arena, seed, 56);
        if (fabric->node_count > 150) {
            arena_destroy(arena);
            continue;
        }
        const struct tier *last = &fabric->tiers.items[fabric->tiers.count - 1];
        bool regular = fabric->chip_count == last->span;
        int32_t *hops[FABRIC_TIERS_MAX] = {0};
        for (int32_t tier = 0; tier < fabric->tiers.count; tier++) {
            regular &= tier == 0 || fabric->tiers.items[tier].spec.kind != tier_kind_named("links");
            hops[tier] = all_hops(arena, fabric, tier, NULL);
        }
        struct route route = {.arena = arena};
        for (int32_t pair = 0; pair < fabric->chip_count * fabric->chip_count; pair++) {
            const struct route_request *request =
                &(struct route_request){.from = pair / fabric->chip_count, .to = pair % fabric->chip_count};
            REQUIRE(fabric_route(fabric, request, &route));
            check_paths(fabric, request, &route, seed);
            if (regular)
                check_tiers(fabric, request, &route, hops, seed);
        }
        arena_destroy(arena);
    }
}

static bool has_healthy_path(const struct route *route, const bool *avoid)
{
    bool any = false;
    VEC_EACH(path, &route->paths) {
        bool healthy = true;
        for (int32_t hop = path->first; hop < path->first + path->count; hop++)
            healthy &= !avoid[route->links.items[hop]];
        any |= healthy;
    }
    return any;
}

Test(route, detours_are_shortest_and_fail_only_when_there_is_none)
{
    for (uint64_t seed = 0; seed < 200; seed++) {
        struct arena *arena = arena_create(NULL);
        const struct fabric *fabric = random_fabric(arena, seed, 24);
        gsl_rng *random = random_stream(arena, seed, "faults", 0);
        bool *avoid = NEW_ARRAY(arena, bool, fabric->links.count);
        for (int32_t link = 0; link < fabric->links.count; link += 2)
            avoid[link] = avoid[link + 1] = draw(random, 0, 5) == 0;
        const int32_t *hops = all_hops(arena, fabric, -1, avoid);
        struct route route = {.arena = arena};
        for (int32_t trial = 0; trial < 100; trial++) {
            struct route_request *request = &(struct route_request){.from = draw(random, 0, fabric->chip_count - 1),
                                                                    .to = draw(random, 0, fabric->node_count - 1)};
            bool usual = fabric_route(fabric, request, &route) && has_healthy_path(&route, avoid);
            int32_t shortest = hops[request->from * fabric->node_count + request->to];
            request->avoid = avoid;
            REQUIRE(fabric_route(fabric, request, &route) == (shortest < UNREACHABLE));
            if (shortest < UNREACHABLE)
                check_paths(fabric, request, &route, seed);
            REQUIRE(usual || shortest == UNREACHABLE || route.paths.items[0].count == shortest);
        }
        arena_destroy(arena);
    }
}

/* Any set of routes that keeps the chips' links within their bandwidth must keep these links within theirs. */
Test(route, links_that_are_never_full_are_fed_and_drained_by_less)
{
    int32_t checked = 0;
    for (uint64_t seed = 0; seed < 400; seed++) {
        struct arena *arena = arena_create(NULL);
        const struct fabric *fabric = random_fabric(arena, seed, 40);
        VEC_EACH(link, &fabric->links) {
            if (!link->never_full || link->from > link->to)
                continue;
            uint64_t others = 0;
            VEC_EACH(other, &fabric->links)
                others += other->from == link->from && other != link ? other->bytes_per_s : 0;
            cr_assert(link->from >= fabric->chip_count && others <= link->bytes_per_s, "seed %d", (int)seed);
            checked++;
        }
        arena_destroy(arena);
    }
    cr_assert_gt(checked, 50);
    const struct fabric *reducing = fabric_of("{kind: fat-tree, size: 8, leaf: 4, bandwidth: 1, reduces: true}");
    VEC_EACH(link, &reducing->links)
        cr_assert_not(link->never_full);
}

Test(route, grids_go_x_first_and_ties_go_upward)
{
    const struct fabric *torus = fabric_of("{kind: torus, dims: [4, 4], routing: dimension-order, bandwidth: 1}");
    cr_assert_str_eq(spell(torus, 0, 10), "0 1 2 6 10");
    cr_assert_str_eq(spell(torus, 10, 0), "10 11 8 12 0");
    cr_assert_str_eq(spell(torus, 0, 15), "0 3 15");
    cr_assert_str_eq(spell(fabric_of("{kind: mesh, dims: [4, 2], bandwidth: 1}"), 7, 0), "7 6 5 4 0");
    cr_assert_str_eq(spell(fabric_of("{kind: full-mesh, dims: [4, 4], bandwidth: 1}"), 0, 15), "0 3 15");
    cr_assert_str_eq(spell(fabric_of("{kind: ring, size: 4, bandwidth: 1, routing: balanced}"), 0, 2), "0 1 2 | 0 3 2");
    cr_assert_str_eq(spell(fabric_of("{kind: torus, dims: [4, 4, 8], twisted: true, bandwidth: 1}"), 3, 64), "3 64");
}

Test(route, rails_decide_where_a_message_changes_position)
{
    const char *tiers =
        "{kind: switch, size: 2, bandwidth: 1}, {kind: fat-tree, size: 4, leaf: 2, bandwidth: 1, rails: %s}";
    const struct fabric *plain = fabric_of(arena_printf(test_arena(), tiers, "false"));
    cr_assert_str_eq(spell(plain, 0, 1), "0 t0.switch0 1");
    cr_assert_str_eq(spell(plain, 0, 3), "0 t1.leaf0 3");
    const struct fabric *joined = fabric_of(arena_printf(test_arena(), tiers, "true"));
    cr_assert_str_eq(spell(joined, 1, 3), "1 t1.leaf1 3");
    cr_assert_str_eq(spell(joined, 0, 3), "0 t1.leaf0 t1.spines0 t1.leaf1 3");
    const struct fabric *only = fabric_of(arena_printf(test_arena(), tiers, "only"));
    cr_assert_str_eq(spell(only, 0, 3), "0 t0.switch0 1 t1.leaf1 3");
    cr_assert_str_eq(spell(only, 0, 7), "0 t0.switch0 1 t1.leaf1 t1.spine1 t1.leaf3 7");
}

/* Radix 4 puts two leaves under a group of spines, and each rail has three. */
Test(route, no_group_of_spines_serves_parts_of_two_long_rails)
{
    const struct fabric *fabric = fabric_of("{kind: switch, size: 2, bandwidth: 1}, "
                                            "{kind: fat-tree, size: 6, radix: 4, rails: true, bandwidth: 1}");
    cr_assert_str_eq(spell(fabric, 0, 4), "0 t1.leaf0 t1.spines0 t1.leaf2 4");
    cr_assert_str_eq(spell(fabric, 1, 5), "1 t1.leaf1 t1.spines2 t1.leaf3 5");
    int32_t cables = 0;
    VEC_EACH(link, &fabric->links)
        cables += link->tier == 1 && link->from < link->to ? link->cables : 0;
    cr_assert_eq(cables, 3 * 12); /* one for each chip at each level */
}

/* n flows hashed over n uplinks leave (1 - 1/n)^n of them idle. */
Test(route, ecmp_collides_as_balls_in_bins_do)
{
    const struct fabric *fabric = fabric_of("{kind: fat-tree, size: 32, leaf: 16, bandwidth: 1, routing: ecmp}");
    struct route route = {.arena = test_arena()};
    int32_t used = 0, trials = 1000;
    for (int32_t key = 0; key < trials; key++) {
        bool *taken = NEW_ARRAY(test_arena(), bool, fabric->links.count);
        for (int32_t chip = 0; chip < 16; chip++) {
            fabric_route(fabric, &(struct route_request){.from = chip, .to = chip + 16, .flow_key = key}, &route);
            used += !taken[route.links.items[1]];
            taken[route.links.items[1]] = true;
        }
    }
    ASSERT_NEAR((double)used / trials, 16 * (1 - pow(15.0 / 16, 16)), 0.015);
}

Test(route, every_node_is_found_by_its_name)
{
    for (uint64_t seed = 0; seed < 200; seed++) {
        struct arena *arena = arena_create(NULL);
        const struct fabric *fabric = random_fabric(arena, seed, 30);
        for (int32_t node = 0; node < fabric->node_count; node++) {
            double share = 0;
            struct phrase name = fabric_node_name(fabric, node);
            bool used = fabric->first_out[node + 1] > fabric->first_out[node];
            if (used && (fabric_find_node(fabric, name.text, &share) != node || share != 1))
                cr_assert_fail("seed %d: %s", (int)seed, name.text);
        }
        arena_destroy(arena);
    }
    const struct fabric *tree = fabric_of("{kind: fat-tree, size: 64, leaf: 8, bandwidth: 1}");
    double share = 0;
    cr_assert_eq(fabric_find_node(tree, "t0.spine3", &share), fabric_find_node(tree, "t0.spines0", NULL));
    cr_assert_eq(share, 0.25);
    cr_assert_eq(fabric_find_node(tree, "t0.spine4", NULL), -1);
    cr_assert_eq(fabric_find_node(tree, "64", NULL), -1);
}

Test(route, parallel_switches_are_striped_by_capacity_or_evenly)
{
    struct text csv = {.arena = test_arena()};
    text_printf(&csv, "from,to,bandwidth,latency\n");
    for (int32_t link = 0; link < 32; link++)
        text_printf(&csv, "%d,sw%d,%d Gb/s,0\n", link / 4, link % 4, link % 4 % 3 ? 800 : 1000);
    test_write("links.csv", csv.data);
    const char *yaml = "system: {fabric: [{kind: links, file: links.csv}]}\n"
                       "workload: {kind: collective, op: all_reduce, size: 1 GB, algorithm: ring}";
    const struct value *by_capacity = SIMULATE(yaml), *evenly = SIMULATE(yaml, "system.fabric.0.striping=even");
    ASSERT_NEAR(test_number(by_capacity, "time_s"), 1.75e9 / 450e9, 1e-6);
    ASSERT_CONTAINS(test_text(by_capacity, "notes.0"), "by capacity");
    ASSERT_NEAR(test_number(evenly, "time_s"), 1.75e9 / 400e9, 1e-6);
    ASSERT_CONTAINS(test_text(evenly, "notes.0"), "evenly");
}

/* Of each chip's S bytes, half cross the middle of a side of k, over 2 links in each row: kS / 8B. */
Test(route, a_torus_reaches_its_bisection_bound_by_default)
{
    static const struct {
        const char *dims;
        double side;
    } tori[] = {{"4, 4, 4", 4}, {"6, 6", 6}, {"4, 8", 8}, {"16", 16}};
    for (size_t index = 0; index < COUNT_OF(tori); index++) {
        const struct value *summary =
            SIMULATE(arena_printf(test_arena(),
                                  "{system: {fabric: [{kind: torus, dims: [%s], bandwidth: 50 GB/s}]},"
                                  " workload: {kind: collective, op: all_to_all, size: 1152 MB}}",
                                  tori[index].dims));
        ASSERT_NEAR(test_number(summary, "time_s"), tori[index].side * 1152e6 / (8 * 50e9), 1e-6);
    }
}
