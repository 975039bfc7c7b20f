/* Borrowed speeds, against campaigns in which every state is simulated. */
#include "sim/random.h"
#include "tests/models/recovery/common.h"

#include <stdlib.h>

#define TEXT(...) arena_printf(test_arena(), __VA_ARGS__)
#define PICK(stream, list) (list)[gsl_rng_uniform_int(stream, COUNT_OF(list))]

/* 32 chips in nodes of 2, of which the job has 24. */
static const char *const fabrics[] = {
    "[{kind: torus, dims: [4, 4, 2], bandwidth: 20 GB/s, latency: 1 us}]",
    "[{kind: switch, size: 32, bandwidth: 20 GB/s, latency: 1 us}]",
    "[{kind: switch, size: 2, bandwidth: 200 GB/s}, {kind: fat-tree, size: 16, leaf: 4, bandwidth: 5 GB/s}]",
    "[{kind: switch, size: 2, bandwidth: 200 GB/s}, {kind: fat-tree, size: 16, leaf: 4, bandwidth: 9 GB/s, latency: 2 "
    "ms}]",
    "[{kind: switch, size: 8, bandwidth: 99 GB/s}, {kind: fat-tree, size: 4, leaf: 2, oversubscription: 4, bandwidth: "
    "5 GB/s}]",
};

/* The last pipeline stage is much the heaviest; and the programs' ranks differ in slack. */
static const char *const workloads[] = {
    "{kind: training, chips: 24, seq_len: 2048, global_batch: 12, parallel: {tp: 2, pp: 3},"
    " model: {layers: 3, hidden: 2048, ffn_hidden: 8192, heads: 16, vocab: 64000}}",
    "{kind: training, chips: 24, seq_len: 2048, global_batch: 24, sharding: fsdp,"
    " model: {layers: 1, hidden: 2048, ffn_hidden: 8192, heads: 16, vocab: 8000}}",
    "{kind: program, chips: 24, ops: [{op: compute, time: 20 ms}, {ranks: 0-3, op: compute, time: 60 ms},"
    " {op: all_reduce, size: 100 MB}]}",
    "{kind: program, chips: 24, ops: [{op: compute, time: 20 ms}, {op: broadcast, size: 100 MB}]}",
};

static const char *draw_fault(gsl_rng *stream, const struct fabric *fabric, unsigned long kinds)
{
    static const double factors[] = {0.1, 0.5};
    unsigned long kind = kinds < 3 ? kinds : gsl_rng_uniform_int(stream, 3);
    if (kind == 0)
        return TEXT("kind: chip-slow, chip: %lu, factor: %g", gsl_rng_uniform_int(stream, 24), PICK(stream, factors));
    if (kind == 1)
        return TEXT("kind: node-down, node: %lu", gsl_rng_uniform_int(stream, 12));
    const struct fabric_link *link =
        &fabric->links.items[gsl_rng_uniform_int(stream, (unsigned long)fabric->links.count)];
    return TEXT("kind: link-slow, link: [%s, %s], factor: %g", fabric_node_name(fabric, link->from).text,
                fabric_node_name(fabric, link->to).text, PICK(stream, factors));
}

/* Either faults come and go throughout, or brief ones offer their speeds to up to three that then last for good. */
Test(speeds, borrowing_changes_goodput_little)
{
    static const char *const policies[] = {"spares", "shrink", "[spares, shrink]"};
    const char *given = getenv("PODSIM_DRAWS");
    long draws = given ? strtol(given, NULL, 10) : 20, borrowing = 0;
    for (long seed = 0; seed < draws; seed++) {
        gsl_rng *stream = random_stream(test_arena(), (uint64_t)seed, "speeds", 0);
        const char *fabric = PICK(stream, fabrics), *workload = PICK(stream, workloads);
        const char *scenario =
            TEXT("system: {chip: h100, packaging: {node: 2}, fabric: %s}\nworkload: %s\n"
                 "recovery: {policy: %s, detect: 0, restart: 1 s, checkpoint: {every: 1 h, cost: 0}}\n"
                 "campaign: {duration: 30 d, threads: 1}\n",
                 fabric, workload, PICK(stream, policies));
        const struct system *system = LOAD(scenario)->experiment.system;
        unsigned long kinds = gsl_rng_uniform_int(stream, 4),
                      lasting = seed % 2 ? 1 + gsl_rng_uniform_int(stream, 3) : 0;
        const char *faults = "faults=[", *unit = lasting ? "min" : "d";
        for (unsigned long i = 0; i < (lasting ? 12 + lasting : 30); i++)
            faults = TEXT("%s{at: %lu %s, %s%s}, ", faults, i, unit,
                          !lasting ? "for: 36 h, "
                          : i < 12 ? "for: 90 s, "
                                   : "",
                          draw_fault(stream, system->fabric, kinds));
        faults = TEXT("%s]", faults);
        const struct value *exact = SIMULATE(scenario, faults, "campaign.simulations=1000");
        const struct value *borrowed = SIMULATE(scenario, faults, "campaign.simulations=0");
        cr_assert_eq(test_number(exact, "campaign.approximated"), 0);
        cr_assert(fabs(goodput(borrowed) - goodput(exact)) <= 0.02 * goodput(exact), "seed %ld: %g for %g\n%s%s", seed,
                  goodput(borrowed), goodput(exact), scenario, faults);
        borrowing += test_number(borrowed, "campaign.approximated") > 0.2;
    }
    cr_assert_gt(borrowing, draws / 8);
}

Test(speeds, a_busy_link_does_not_borrow_from_a_quiet_one)
{
    static const char scenario[] =
        RING_OF(4) "workload: {kind: program, ops: [{ranks: 0, op: send, peer: 1, size: 1 GB},\n"
                   "  {ranks: 1, op: recv, peer: 0, size: 1 GB}, {ranks: 2, op: send, peer: 3, size: 1 MB},\n"
                   "  {ranks: 3, op: recv, peer: 2, size: 1 MB}]}\n"
                   "campaign: {duration: 10 d, simulations: 0}\n"
                   "faults: [{kind: link-slow, link: [2, 3], factor: 0.1, for: 1 d},\n"
                   "  {at: 1 d, kind: link-slow, link: [0, 1], factor: 0.1}]";
    ASSERT_NEAR(goodput(SIMULATE(scenario)), (1 + 9 * 0.1) / 10, 1e-4);
}

Test(speeds, alike_states_need_few_simulations)
{
    const struct value *summary = SIMULATE(SWITCH_OF(
        80) "workload: {kind: program, chips: 64, ops: [{op: compute, time: 1 s}, {op: all_reduce, size: 1 GB}]}\n"
            "recovery: {policy: spares, detect: 0, restart: 1 s, checkpoint: {every: 1 min, cost: 0}}\n"
            "campaign: {duration: 30 d, replicas: 10, simulations: 0, failures: [\n"
            "  {kind: chip-down, mtbf: 30 d, repair: 2 h}, {kind: chip-slow, mtbf: 30 d, factor: 0.5, repair: 2 h}]}");
    cr_assert_gt(test_number(summary, "campaign.failures.mean"), 100);
    cr_assert_lt(test_number(summary, "campaign.simulations"), 10);
}

/* Round its dead NIC, the root sends through those of its neighbours, which is faster. */
Test(speeds, a_failure_earns_no_goodput)
{
    static const char scenario[] = "system: {preset: dgx-a100, chips: 32}\n"
                                   "workload: {kind: collective, op: broadcast, size: 1 GB, algorithm: direct}\n"
                                   "faults: [{kind: link-down, chip: 0, tier: 1}]\nrecovery: {policy: reroute}";
    const struct value *single = SIMULATE(scenario), *campaign = SIMULATE(scenario, "campaign={duration: 1 d}");
    cr_assert_geq(account(single, "degraded"), 0);
    cr_assert_leq(account(single, "useful"), test_number(single, "time_s") + 1e-9);
    cr_assert_geq(account(campaign, "degraded"), 0);
    cr_assert_leq(goodput(campaign), 1);
}
