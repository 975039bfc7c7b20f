/* Seeded properties of collectives on random machines: a faster link never costs time, `auto` always runs, and a note
 * that names a faster protocol is right. */
#include "base/map.h"
#include "models/collective/library.h"
#include "models/collective/plan.h"
#include "tests/support/support.h"

#include <stdio.h>

/* Each `@` is the bandwidth of some links, in GB/s. */
static const struct machine {
    const char *system;
    int32_t chips;
} machines[] = {
    {"preset: dgx-h100, chips: 32, fabric: {0: {chip_bandwidth: @}}, nic_bandwidth: @", 32},
    {"preset: dgx-a100, chips: 16, fabric: {0: {chip_bandwidth: @}}, nic_bandwidth: @", 16},
    {"preset: dgx-b200, chips: 24, fabric: {0: {chip_bandwidth: @}, 1: {reduces: true, rails: only}}, nic_bandwidth: @",
     24},
    {"preset: gb200-nvl72, chips: 72, domain: 36, fabric: {0: {chip_bandwidth: @}}, nic_bandwidth: @", 72},
    {"preset: dgx-h100, chips: 16, nic_bandwidth: 9000 GB/s, generations: [{chips: 0-7, chip: h100, chip_bandwidth: "
     "[450 GB/s, @]}, {chips: 8-15, chip: h100, chip_bandwidth: [450 GB/s, @]}]",
     16},
    {"preset: mi300x-mesh, chips: 16, nic_bandwidth: @", 16},
    {"preset: pcie-server, chips: 16, fabric: {0: {bandwidth: @}}, nic_bandwidth: @", 16},
    {"preset: cloudmatrix-384, chips: 32, domain: 16, fabric: {0: {chip_bandwidth: @}}, nic_bandwidth: @", 32},
    {"fabric: [{kind: switch, size: 4, reduces: true, bandwidth: @, latency: 0.25 us}, {kind: fat-tree, size: 2, leaf: "
     "2, "
     "bandwidth: @, latency: 0.6 us}, {kind: switch, size: 3, bandwidth: @, latency: 0.6 us}]",
     24},
    {"fabric: [{kind: torus, dims: [4, 3], bandwidth: @, latency: 1 us}, {kind: switch, size: 2, bandwidth: @}]", 24},
    {"fabric: [{kind: full-mesh, dims: [4, 2], bandwidth: @, latency: 1 us}, {kind: ring, size: 3, bandwidth: @}]", 24},
};

static uint64_t draw(uint64_t *seed, uint64_t count)
{
    ASSERT(count > 0);
    return (*seed = hash_mix(*seed, 1)) % count;
}

/* The same seed gives the same scenario, but that one `@` is `speedup` times as fast. */
static const char *draw_scenario(uint64_t seed, double speedup)
{
    static const char *const libraries[] = {"nccl", "nccl", "nccl", "nccl", "hccl", "ideal", "rccl", "xla"};
    const struct machine *machine = &machines[draw(&seed, COUNT_OF(machines))];
    struct text text = {.arena = test_arena()};
    uint64_t slots = 0;
    for (const char *c = machine->system; *c; c++)
        slots += *c == '@';
    uint64_t faster = draw(&seed, slots);
    text_printf(&text, "system: {");
    for (const char *c = machine->system; *c; c++)
        if (*c == '@')
            text_printf(&text, "%g GB/s", 12.5 * (1 << draw(&seed, 7)) * (faster-- == 0 ? speedup : 1));
        else
            text_printf(&text, "%c", *c);
    enum call_op op = draw(&seed, 3) ? (enum call_op)draw(&seed, CALL_SEND_RECV + 1) : CALL_ALL_REDUCE;
    int32_t algorithm = draw(&seed, 2) ? (int32_t)draw(&seed, (uint64_t)test_algorithm("nvls")) : ALGORITHM_AUTO;
    text_printf(&text, "}\nruntime: {library: {preset: %s, protocol: %s}}\n",
                libraries[draw(&seed, COUNT_OF(libraries))],
                protocol_names[draw(&seed, 2) ? draw(&seed, PROTOCOL_SIMPLE + 1) : PROTOCOL_AUTO]);
    text_printf(&text, "workload: {kind: collective, op: %s, algorithm: %s, size: %d KiB, ranks: [", call_op_names[op],
                algorithms[algorithm_serves(algorithm, op) ? algorithm : ALGORITHM_AUTO]->name, 1 << draw(&seed, 19));
    int32_t first = draw(&seed, 3) ? 0 : (int32_t)draw(&seed, 6), step = draw(&seed, 2) ? 1 : 1 << draw(&seed, 4);
    for (int32_t rank = first; rank < machine->chips; rank += step)
        text_printf(&text, "%s%d", rank > first ? ", " : "", rank);
    text_printf(&text, "]}\n");
    return text.data;
}

static const char *algorithm_of(const struct value *summary)
{
    return value_get_text(value_get(summary, "collective"), "algorithm", "a send");
}

/* The allowance is for messages that share a link fairly, and meet there in another order. */
Test(collective_faster_link, is_never_slower_with_the_same_algorithm_and_protocol)
{
    int32_t compared = 0;
    for (uint64_t seed = 0; seed < 300; seed++) {
        const char *faster = draw_scenario(seed, seed % 2 ? 1.25 : 4);
        const struct value *slow = SIMULATE(draw_scenario(seed, 1)), *fast = SIMULATE(faster);
        if (strcmp(algorithm_of(slow), algorithm_of(fast)) != 0)
            continue;
        compared++;
        cr_expect_leq(test_number(fast, "time_s"), test_number(slow, "time_s") * 1.002, "seed %d: %.4f %s %s",
                      (int)seed, test_number(fast, "time_s") / test_number(slow, "time_s"), algorithm_of(fast), faster);
    }
    cr_assert_gt(compared, 200);
}

Test(collective_faster_link, a_protocol_that_a_note_calls_faster_is_so)
{
    int32_t noted = 0;
    for (uint64_t index = 0; index < 120; index++) {
        static const char *const presets[] = {"dgx-a100", "dgx-h100", "dgx-b200"};
        uint64_t seed = index;
        const char *preset = presets[draw(&seed, COUNT_OF(presets))],
                   *op = call_op_names[draw(&seed, CALL_BROADCAST + 1)];
        int chips = 4 << draw(&seed, 4), kib = 64 << draw(&seed, 10);
        const char *scenario = arena_printf(
            test_arena(), "system: {preset: %s, chips: %d}\nworkload: {kind: collective, op: %s, size: %d KiB}", preset,
            chips, op, kib);
        const struct value *summary = SIMULATE(scenario);
        const char *advice =
            test_find(summary, "notes") ? strstr(test_json(summary, "notes"), "runtime.library.protocol=") : NULL;
        char protocol[64], algorithm[64];
        if (!advice)
            continue;
        cr_assert_eq(sscanf(advice, "%63s and %63[^\"]", protocol, algorithm), 2);
        noted++;
        cr_expect_lt(test_number(SIMULATE(scenario, protocol, algorithm), "time_s"), test_number(summary, "time_s"),
                     "seed %d: %s %s %s", (int)index, test_text(summary, "collective.algorithm"), protocol, scenario);
    }
    cr_assert_gt(noted, 0);
}
