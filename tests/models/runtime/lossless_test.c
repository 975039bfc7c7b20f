/* The lossless transport, and the queueing delay of the fair one. */
#include "models/trial/trial.h"
#include "sim/random.h"
#include "tests/support/support.h"

#include <math.h>

enum { MESSAGES_MAX = 256 };

#define LOSSLESS "system.transport=lossless"
#define KIB 1024.0
#define MIB 1048576.0

struct seen {
    const struct trial *trial;
    double finish_s[MESSAGES_MAX]; /* from each message's own start */
    int64_t end_ps[MESSAGES_MAX];
};

static void note_message(void *context, const struct message_record *message)
{
    struct seen *seen = context;
    cr_assert_lt(message->id, MESSAGES_MAX);
    seen->end_ps[message->id] = message->end_ps;
    seen->finish_s[message->id] =
        message->end_ps == TIME_NEVER ? INFINITY : time_to_s(message->end_ps - message->start_ps);
}

static struct seen *see(const char *const *yaml_and_sets)
{
    struct seen *seen = NEW(test_arena(), struct seen);
    seen->trial = test_simulate(
        yaml_and_sets,
        &(struct trial_options){.run = {.record_timeline = true, .context = seen, .on_message = note_message}});
    return seen;
}

#define SEE(...) see((const char *const[]){__VA_ARGS__, NULL})

/* Six senders under three leaves fill the spine's link to chip 0's leaf; message 6 shares only its leaf's uplink with
 * two of them. */
static const char victim[] =
    "{system: {fabric: [{kind: fat-tree, size: 16, leaf: 4, oversubscription: 4, bandwidth: 98.4615 Gb/s, latency: 1 "
    "us}]},"
    " workload: {kind: traffic, messages: [{src: 4, dst: 0, size: 12 MiB}, {src: 5, dst: 0, size: 12 MiB},"
    " {src: 8, dst: 0, size: 12 MiB}, {src: 9, dst: 0, size: 12 MiB}, {src: 12, dst: 0, size: 12 MiB},"
    " {src: 13, dst: 0, size: 12 MiB}, {src: 6, dst: 15, size: 6 MiB, start: 200 us}]}}";
#define VICTIM_BYTES_PER_S (98.4615e9 / 8)

Test(lossless, a_victim_behind_an_incast_takes_as_long_as_in_htsim)
{
    const struct seen *seen = SEE(victim, LOSSLESS);
    ASSERT_NEAR(seen->finish_s[6], 3253.7e-6, 0.1);
    ASSERT_NEAR(time_to_s(seen->trial->result->time_ps), 6139.1e-6, 0.02);
    /* Max-min gives it what the incast leaves of the uplink. */
    ASSERT_NEAR(SEE(victim)->finish_s[6], 6 * MIB / (VICTIM_BYTES_PER_S * 2 / 3) + 4e-6, 1e-3);
}

Test(lossless, a_higher_class_passes_the_incast)
{
    ASSERT_NEAR(SEE(victim, LOSSLESS, "workload.messages.6.priority=1")->finish_s[6],
                6 * MIB / VICTIM_BYTES_PER_S + 4e-6, 0.03);
}

Test(lossless, what_a_victim_lost_is_traced_to_the_full_link)
{
    const struct seen *seen = SEE(victim, LOSSLESS);
    const struct fabric *fabric = LOAD(victim)->experiment.system->fabric;
    double lost_s = 0;
    VEC_EACH(holdup, &seen->trial->result->holdups)
        if ((*holdup)->from == 6) {
            cr_assert(fabric->links.items[(*holdup)->root].to == fabric_chip_switch(fabric, 0, 0) &&
                      !(*holdup)->crosses);
            lost_s += time_to_s((*holdup)->lost_ps);
        }
    ASSERT_NEAR(lost_s, seen->finish_s[6] - 6 * MIB / VICTIM_BYTES_PER_S, 0.03);
}

static const char four_on_a_switch[] =
    "{system: {fabric: [{kind: switch, size: 4, bandwidth: 10 GB/s, latency: 1 us}]}, workload: {kind: traffic,"
    " messages: [{src: 1, dst: 0, size: 100 MB}, {src: 2, dst: 0, size: 100 MB}, {src: 3, dst: 0, size: 1000, start: 1 "
    "ms}]}}";

Test(lossless, a_small_message_waits_behind_the_buffers_of_the_large)
{
    /* Each of the two inputs holds between its thresholds, give or take what a pause's round trip lets through. */
    double wait_s = SEE(four_on_a_switch, LOSSLESS)->finish_s[2] - 2e-6;
    cr_assert(wait_s > 2 * 170 * KIB / 10e9 && wait_s < 2 * 290 * KIB / 10e9, "%g", wait_s);
}

Test(lossless, a_fair_link_that_others_fill_adds_its_queueing_delay)
{
    const char *delay = "system.fabric.0.queueing_delay=6 us";
    double sending_s = 1000 / (10e9 / 3) + 2e-6;
    ASSERT_NEAR(SEE(four_on_a_switch)->finish_s[2], sending_s, 1e-6);
    ASSERT_NEAR(SEE(four_on_a_switch, delay)->finish_s[2], sending_s + 6e-6, 1e-6);
    ASSERT_NEAR(SEE(four_on_a_switch, delay, "workload.messages.2.priority=1")->finish_s[2], sending_s, 1e-6);
    ASSERT_NEAR(SEE(four_on_a_switch, delay, "workload.messages.2.dst=1")->finish_s[2], 1000 / 10e9 + 2e-6, 1e-6);
}

Test(lossless, without_contention_both_models_agree)
{
    static const char *const scenarios[] = {
        "{system: {preset: dgx-h100, chips: 32}, workload: {kind: collective, op: all_reduce, algorithm: ring, size: "
        "64 MiB}}",
        "{system: {fabric: [{kind: torus, dims: [4, 4], bandwidth: 50 GB/s, latency: 1 us}]},"
        " workload: {kind: collective, op: all_gather, size: 64 MiB}}",
        "{system: {preset: dgx-h100, chips: 16}, workload: {kind: traffic, messages: [{src: 0, dst: 9, size: 1 TB}]},"
        " faults: [{kind: link-slow, chip: 9, factor: 0.3, at: 1 s}]}"};
    for (size_t i = 0; i < COUNT_OF(scenarios); i++)
        ASSERT_NEAR(test_number(SIMULATE(scenarios[i], LOSSLESS), "time_s"),
                    test_number(SIMULATE(scenarios[i]), "time_s"), 1e-9);
}

/* In chunks, a petabyte would take an hour. */
Test(lossless, a_flow_that_is_left_alone_is_one_event_again)
{
    const struct seen *seen = SEE(four_on_a_switch, LOSSLESS, "workload.messages.0.size=1e15");
    ASSERT_NEAR(seen->finish_s[0], (1e15 + 100e6) / 10e9, 1e-9);
}

/* Every chip sends three hops onward. */
static const char *ring_of_eight(void)
{
    struct text text = {.arena = test_arena()};
    text_printf(&text,
                "{system: {transport: lossless, fabric: [{kind: ring, size: 8, bandwidth: 10 GB/s, latency: 1 us}]},"
                " workload: {kind: traffic, messages: [");
    for (int chip = 0; chip < 8; chip++)
        text_printf(&text, "{src: %d, dst: %d, size: 10 MB},", chip, (chip + 3) % 8);
    text_printf(&text, "]}}");
    return text.data;
}

Test(lossless, a_ring_deadlocks_until_it_has_two_virtual_channels)
{
    const struct value *summary = SIMULATE(ring_of_eight());
    cr_assert_str_eq(test_text(summary, "outcome"), "hang");
    cr_assert_str_eq(test_text(summary, "diagnosis.cause"), "buffer-deadlock");
    ASSERT_CONTAINS(test_text(summary, "diagnosis.explanation"), "0 -> 1 -> 2 -> 3 -> 4 -> 5 -> 6 -> 7 -> 0");
    cr_assert_gt(test_number(summary, "time_s"), 256 * KIB / 10e9, "a buffer takes that long to fill");
    summary = SIMULATE(ring_of_eight(), "system.fabric.0.virtual_channels=2");
    cr_assert_str_eq(test_text(summary, "outcome"), "completed");
    cr_assert_geq(test_number(summary, "time_s"), 3 * 10e6 / 10e9);
}

Test(lossless, no_grid_of_a_preset_deadlocks)
{
    static const char *const systems[] = {"tpu-v4-torus, chips: 64", "ub-mesh, chips: 64",
                                          "tpu-v4-torus, chips: 128, fabric: {0: {twisted: true}}"};
    for (size_t i = 0; i < COUNT_OF(systems); i++) {
        const char *scenario =
            arena_printf(test_arena(),
                         "{system: {preset: %s, transport: {kind: lossless, pause: 8 KiB}},"
                         " workload: {kind: collective, op: all_to_all, algorithm: direct, size: 256 KiB}}",
                         systems[i]);
        cr_assert_str_eq(test_text(SIMULATE(scenario), "outcome"), "completed", "%s", systems[i]);
    }
}

Test(lossless, a_pause_storm_stops_bystanders_where_a_dead_link_does_not)
{
    const char *storm = "faults=[{kind: pause-storm, chip: 0, at: 100 us}]";
    const struct seen *seen = SEE(victim, LOSSLESS, storm);
    cr_assert(isinf(seen->finish_s[6]));
    cr_assert_str_eq(test_text(seen->trial->summary, "diagnosis.cause"), "pause-storm");
    cr_assert_str_eq(test_json(seen->trial->summary, "diagnosis.ranks"), "[0]");
    double alone_s = 6 * MIB / VICTIM_BYTES_PER_S + 4e-6;
    ASSERT_NEAR(SEE(victim, storm)->finish_s[6], alone_s, 1e-3);
    ASSERT_NEAR(SEE(victim, LOSSLESS, "faults=[{kind: link-down, chip: 0, at: 100 us}]")->finish_s[6], alone_s, 1e-3);
    /* The incast's link is idle for just as long as the storm lasts. */
    seen = SEE(victim, LOSSLESS, "faults=[{kind: pause-storm, chip: 0, at: 100 us, for: 5 ms}]");
    ASSERT_NEAR(time_to_s(seen->trial->result->time_ps), 72 * MIB / VICTIM_BYTES_PER_S + 5e-3, 0.005);
}

Test(lossless, a_stuck_nic_is_not_in_a_long_haul_tier)
{
    const struct value *summary =
        SIMULATE("{system: {fabric: [{kind: switch, size: 2, bandwidth: 1 GB/s}, {kind: long-haul, size: 2,"
                 " distance_km: 1, bandwidth: 1 GB/s}]}, faults: [{kind: pause-storm, chip: 1}],"
                 " workload: {kind: traffic, messages: [{src: 0, dst: 1, size: 1 MB}]}}",
                 LOSSLESS);
    cr_assert_str_eq(test_text(summary, "diagnosis.cause"), "pause-storm");
}

Test(lossless, a_sprayed_message_takes_one_turn_at_its_sender)
{
    const struct seen *seen =
        SEE("{system: {fabric: [{kind: fat-tree, size: 16, leaf: 8, bandwidth: 10 GB/s, routing: spray}]},"
            " workload: {kind: traffic, messages: [{src: 0, dst: 1, size: 10 MB}, {src: 0, dst: 8, size: 10 MB}]}}",
            LOSSLESS);
    ASSERT_NEAR(seen->finish_s[0], 2e-3, 0.01);
    ASSERT_NEAR(seen->finish_s[1], 2e-3, 0.01);
}

Test(lossless, spraying_fills_uplinks_that_hashing_leaves_idle)
{
    struct text text = {.arena = test_arena()};
    text_printf(&text,
                "{system: {transport: lossless, fabric: [{kind: fat-tree, size: 16, leaf: 8, bandwidth: 10 GB/s}]},"
                " workload: {kind: traffic, messages: [");
    for (int chip = 0; chip < 8; chip++)
        text_printf(&text, "{src: %d, dst: %d, size: 10 MB},", chip, chip + 8);
    text_printf(&text, "]}}");
    ASSERT_NEAR(test_number(SIMULATE(text.data, "system.fabric.0.routing=spray"), "time_s"), 1e-3, 0.01);
    /* Eight flows hash to eight different uplinks one time in 416. */
    cr_assert_gt(test_number(SIMULATE(text.data, "system.fabric.0.routing=ecmp"), "time_s"), 1.95e-3);
}

/* Chip 0 reaches chip 2 by way of 1 or of 3, and chip 1 keeps its own link to 2 busy. */
Test(lossless, adaptive_routing_moves_bytes_to_the_shorter_queue)
{
    const char *scenario =
        "{system: {transport: lossless, fabric: [{kind: ring, size: 4, bandwidth: 10 GB/s}]}, workload:"
        " {kind: traffic, messages: [{src: 0, dst: 2, size: 60 MB}, {src: 1, dst: 2, size: 100 MB}]}}";
    ASSERT_NEAR(SEE(scenario)->finish_s[0], 30e6 / 5e9, 0.02);
    ASSERT_NEAR(SEE(scenario, "system.fabric.0.routing=adaptive")->finish_s[0], 60e6 / 15e9, 0.02);
}

Test(lossless, a_tier_may_keep_a_transport_of_its_own)
{
    const char *scenario =
        "{system: {transport: lossless, fabric: [{kind: switch, size: 4, bandwidth: 10 GB/s},"
        " {kind: switch, size: 2, bandwidth: 10 GB/s}]}, workload: {kind: traffic, messages: ["
        " {src: 1, dst: 0, size: 90 MB}, {src: 2, dst: 0, size: 90 MB}, {src: 3, dst: 0, size: 90 MB},"
        " {src: 1, dst: 2, size: 20 MB}, {src: 4, dst: 3, size: 1 MB}, {src: 5, dst: 3, size: 1 MB}]}}";
    /* Pauses hold chip 1's second message to the pace of its first; max-min gives it the rest of the link. */
    ASSERT_NEAR(SEE(scenario)->finish_s[3], 20e6 / (10e9 / 3), 0.1);
    ASSERT_NEAR(SEE(scenario, "system.fabric.0.transport=fair")->finish_s[3], 20e6 / (10e9 * 2 / 3), 1e-3);
}

Test(lossless, wrong_thresholds_are_refused)
{
    ASSERT_CONTAINS(REFUSAL(victim, "system.transport={kind: lossless, pause: 64 KiB, resume: 1 MiB}"),
                    "not be above `pause`");
    ASSERT_CONTAINS(REFUSAL(victim, "system.transport={kind: fair, pause: 64 KiB}"), "pause");
}

enum { DRAWN_CHIPS = 16, DRAWN_MESSAGES = 40 };

/* The most that a switch can hold for one link: from each port, its threshold and what is under way as it pauses. */
static double buffer_bytes(const struct fabric *fabric, const struct fabric_link *output, double pause_bytes)
{
    double bytes = 0;
    VEC_EACH(input, &fabric->links)
        if (input->to == output->from)
            bytes += input->cables * (pause_bytes + 2 * 16 * KIB) +
                     2 * time_to_s(input->latency_ps) * (double)input->bytes_per_s;
    return bytes * MAX(fabric->tiers.items[0].spec.virtual_channels, 1);
}

Test(lossless, no_byte_is_lost_or_reordered_and_no_buffer_overflows)
{
    static const char *const tiers[] = {"kind: fat-tree, size: 16, leaf: 4, oversubscription: 2",
                                        "kind: fat-tree, size: 16, leaf: 4, routing: spray",
                                        "kind: torus, dims: [4, 4], virtual_channels: 2, routing: adaptive",
                                        "kind: ring, size: 16, virtual_channels: 2",
                                        "kind: dragonfly, size: 16, leaf: 2, group: 4, virtual_channels: 4",
                                        "kind: switch, size: 16"};
    for (int seed = 0; seed < 60; seed++) {
        gsl_rng *random = random_stream(test_arena(), seed, "lossless", 0);
        int pause_bytes = 16384 << gsl_rng_uniform_int(random, 5), ends[DRAWN_MESSAGES][2];
        struct text text = {.arena = test_arena()};
        text_printf(
            &text,
            "{system: {transport: {kind: lossless, pause: %d}, fabric: [{%s, bandwidth: 10 GB/s, latency: %d us}]},"
            " workload: {kind: traffic, messages: [",
            pause_bytes, tiers[seed % COUNT_OF(tiers)], seed % 4);
        int64_t received[DRAWN_CHIPS] = {0};
        /* Equal messages, each starting after the last, so that of two between the same chips the first must arrive
         * first. */
        for (int i = 0; i < DRAWN_MESSAGES; i++) {
            ends[i][1] = (int)gsl_rng_uniform_int(random, 4) * 5;
            ends[i][0] = (ends[i][1] + 1 + (int)gsl_rng_uniform_int(random, DRAWN_CHIPS - 1)) % DRAWN_CHIPS;
            text_printf(&text, "{src: %d, dst: %d, size: 500001, start: %d us},", ends[i][0], ends[i][1], 5 * i);
            received[ends[i][1]] += 500001;
            received[ends[i][0]] -= 500001;
        }
        text_printf(&text, "]}}");
        const struct seen *seen = SEE(text.data);
        const struct meter *meter = seen->trial->result->meter;
        const struct fabric *fabric = LOAD(text.data)->experiment.system->fabric;
        cr_assert_eq(seen->trial->result->stop, STOP_COMPLETED, "seed %d", seed);
        int64_t *kept = NEW_ARRAY(test_arena(), int64_t, fabric->node_count);
        for (int32_t link = 0; link < fabric->links.count; link++) {
            const struct fabric_link *own = &fabric->links.items[link];
            kept[own->to] += meter->total_bytes[link];
            kept[own->from] -= meter->total_bytes[link];
            cr_assert_leq(meter->total_queues[link].peak_bytes, buffer_bytes(fabric, own, pause_bytes), "seed %d",
                          seed);
            cr_assert_leq(meter->total_bytes[link], own->bytes_per_s * time_to_s(seen->trial->result->time_ps),
                          "seed %d", seed);
        }
        for (int32_t node = 0; node < fabric->node_count; node++)
            cr_assert_eq(kept[node], node < DRAWN_CHIPS ? received[node] : 0, "seed %d, node %d", seed, node);
        bool one_path = seed % COUNT_OF(tiers) == 0 || seed % COUNT_OF(tiers) == 5;
        for (int i = 0; one_path && i < DRAWN_MESSAGES; i++)
            for (int j = 0; j < i; j++)
                cr_assert(ends[i][0] != ends[j][0] || ends[i][1] != ends[j][1] || seen->end_ps[j] < seen->end_ps[i],
                          "seed %d", seed);
    }
}
