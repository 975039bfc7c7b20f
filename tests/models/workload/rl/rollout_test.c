#include "models/workload/rl/scheduler.h"
#include "tests/models/workload/training/scenarios.h"

/* Endless arithmetic, reads at 1 TB/s, and a host that takes no time. */
#define READER(memory)                                                                                                 \
    "system: {chip: {flops: 1e22, fp8_flops: 1e22, memory: " memory ", memory_bandwidth: 1e12, power: 1},\n"           \
    "  fabric: [{kind: switch, size: 8, bandwidth: 1 PB/s, latency: 0}]}\n"
#define BARE "engine: kernels, kernel_time: 0, weight_reads: 1, kv_reads: 1"
#define LLAMA(memory)                                                                                                  \
    READER(memory)                                                                                                     \
    "workload: {kind: rollout, chips: 1, model: llama3-8b, prompts: 1, lengths: 1000, rollout: {" BARE "}}\n"

/* All but the embedding, and 2 x 32 layers x 8 KV heads x 128 x 2 bytes. */
static const double llama_read_bytes = 2 * (8030261248.0 - 128256.0 * 4096), llama_token_bytes = 131072;

Test(rollout, each_token_reads_the_weights_and_the_cache)
{
    double n = 40000;
    ASSERT_NEAR(test_number(SIMULATE(LLAMA("1e12"), "workload.lengths=40000"), "time_s"),
                (n * llama_read_bytes + n * n / 2 * llama_token_bytes) / 1e12, 0.002);
    double head_bytes = 2 * 128256.0 * 4096;
    ASSERT_NEAR(test_number(SIMULATE(LLAMA("1e12"), "workload.rollout.dtype=fp8", "workload.lengths=100"), "time_s"),
                100 * (llama_read_bytes + head_bytes) / 2 / 1e12, 0.005);
}

Test(rollout, a_token_reads_only_its_own_experts_and_a_large_batch_all)
{
    const char *model = "workload.model=qwen3-30b-a3b";
    double expert_bytes = 48 * 3 * 2048 * 768 * 2.0,
           rest_bytes = 2 * (48 * (2 * 2048 * 4096 + 2 * 2048 * 512 + 2048 * 128.0) + 151936 * 2048.0);
    ASSERT_NEAR(test_number(SIMULATE(LLAMA("1e12"), model, "workload.lengths=10"), "time_s"),
                10 * (rest_bytes + 8 * expert_bytes) / 1e12, 0.01);
    double many_s =
        test_number(SIMULATE(LLAMA("1e12"), model, "workload.lengths=10", "workload.prompts=128"), "time_s");
    ASSERT_NEAR(many_s, 10 * (rest_bytes + 128 * expert_bytes) / 1e12, 0.06);
}

static double cached_bytes(const char *model, const char *layout)
{
    return test_number(SIMULATE(LLAMA("1e13"), "workload.chips=8", "workload.lengths=2",
                                FORMAT("workload.model=%s", model), FORMAT("workload.rollout=%s", layout)),
                       "rollout.kv_bytes_per_token");
}

Test(rollout, the_kv_cache_has_its_real_size)
{
    cr_assert_eq(cached_bytes("llama3-8b", "{tp: 2, pp: 2, kv_dtype: fp8}"), llama_token_bytes / 8);
    /* Four KV heads: each of eight ranks keeps a whole one. */
    cr_assert_eq(cached_bytes("qwen3-30b-a3b", "{tp: 8}"), 2 * 48 * 128 * 2);
    cr_assert_eq(cached_bytes("deepseek-v3", "{tp: 8}"), 61 * (512 + 64) * 2);
    /* One layer in four has full attention, with two KV heads of 256. */
    cr_assert_eq(cached_bytes("qwen3.5-35b-a3b", "{tp: 1}"), 2 * 10 * 2 * 256 * 2);
}

Test(rollout, a_sliding_window_bounds_what_a_token_reads)
{
    double n = 40000, window = 4000;
    ASSERT_NEAR(
        test_number(SIMULATE(LLAMA("1e12"), "workload.lengths=40000", "workload.model.sliding_window=4000"), "time_s"),
        (n * llama_read_bytes + window * (n - window / 2) * llama_token_bytes) / 1e12, 0.002);
}

/* Each iteration takes a millisecond, whatever it has. */
#define CLOCKED                                                                                                        \
    "system: {chip: {flops: 1e22, memory: 1e12, memory_bandwidth: 1e20, power: 1}, fabric: [{kind: switch, size: 1, "  \
    "bandwidth: 1 GB/s}]}\n"                                                                                           \
    "workload: {kind: rollout, model: " SMALL_MODEL ", prompts: 1, lengths: 100, rollout: {" BARE                      \
    ", iteration_time: 1 ms}}\n"
#define ITERATIONS(...) round(test_number(SIMULATE(CLOCKED, __VA_ARGS__), "time_s") * 1000)

Test(rollout, requests_queue_for_slots_and_prompts_are_prefilled_in_chunks)
{
    cr_assert_eq(ITERATIONS("workload.prompts=9", "workload.rollout.max_num_seqs=4"), 300);
    cr_assert_eq(ITERATIONS("workload.prompt_length=64", "workload.rollout.max_num_batched_tokens=16"), 4 + 35);
}

Test(rollout, a_group_computes_its_prompt_once)
{
    const char *group = "workload.group_size=4", *prompt = "workload.prompt_length=960",
               *budget = "workload.rollout.max_num_batched_tokens=96";
    cr_assert_eq(ITERATIONS(group, prompt, budget, "workload.lengths=961"), 11);
    cr_assert_eq(ITERATIONS(group, prompt, budget, "workload.lengths=961", "workload.rollout.prefix_caching=false"),
                 40);
}

Test(rollout, tool_calls_pause_a_sample)
{
    cr_assert_eq(ITERATIONS("workload.rollout.tool_calls={count: 3, time: 2 s}"), 6100);
    ASSERT_NEAR(test_number(SIMULATE(CLOCKED, "workload.rollout.tool_calls={count: 3, time: 2 s}"), "rollout.idle_s"),
                6, 1e-6);
}

Test(rollout, a_full_cache_preempts_unless_room_was_reserved)
{
    /* Room for 3,000 tokens or so: two whole sequences. */
    const char *job = LLAMA("18.3e9"), *many = "workload.prompts=4",
               *small = "workload.rollout.max_num_batched_tokens=512", *slots = "workload.rollout.max_num_seqs=8";
    const struct value *eager = SIMULATE(job, many, small, slots, "workload.lengths=1200");
    const struct value *careful =
        SIMULATE(job, many, small, slots, "workload.lengths=1200", "workload.rollout.reserved_tokens=1e6");
    cr_assert_eq(floor(test_number(eager, "rollout.kv_cache_bytes") / llama_token_bytes / 1208), 2);
    cr_assert_eq(test_number(eager, "rollout.most_running"), 4);
    cr_assert_geq(test_number(eager, "rollout.preemptions"), 2);
    cr_assert_eq(test_number(careful, "rollout.most_running"), 2);
    cr_assert_eq(test_number(careful, "rollout.preemptions"), 0);
    cr_assert_eq(test_number(eager, "rollout.output_tokens"), 4800);
    cr_assert_eq(test_number(SIMULATE(job, small, slots, "workload.lengths=4000"), "fits_memory"), 0);
}

/* Returns the iterations. With `stride` 1 it is the plain scheduler, which takes one at a time. */
static int64_t drain(uint64_t seed, int32_t stride, struct scheduler_counts *counts)
{
    gsl_rng *random = random_stream(test_arena(), seed, "scheduler", 0);
    const struct rollout rollout = {.pp = 1};
    const struct engine_model engine = {(int32_t)(1 + gsl_rng_uniform_int(random, 12)),
                                        (int32_t)(16 + gsl_rng_uniform_int(random, 200)),
                                        .reserved_tokens = (int32_t)gsl_rng_uniform_int(random, 2) * 50};
    const struct iteration_model cost = {
        .rollout = &rollout, .engine = &engine, .cache = {1, (double)gsl_rng_uniform_int(random, 2), 100, 0}};
    struct scheduler scheduler = {test_arena(), &cost, 600.5 + (double)gsl_rng_uniform_int(random, 2000), 500,
                                  .counts = counts};
    struct sample_batch batch = {0};
    struct shared_prompt prompts[8];
    struct sequence sequences[32];
    double tokens = 0;
    for (int32_t index = 0; index < 32; index++) {
        prompts[index / 4] = (struct shared_prompt){.tokens = 32};
        sequences[index] = (struct sequence){&batch, &prompts[index / 4], .start = 40,
                                             .length = 41 + (int32_t)gsl_rng_uniform_int(random, 460)};
        tokens += sequences[index].length - 40;
        scheduler_submit(&scheduler, &sequences[index]);
    }
    int64_t iterations = 0;
    while (batch.unfinished > 0) {
        struct scheduled next = scheduler_schedule(&scheduler, 0);
        cr_assert(next.iteration.tokens > 0 && next.iteration.tokens <= engine.max_num_batched_tokens, "seed %d",
                  (int)seed);
        scheduler_advance(&scheduler, MIN(next.repeats, stride), 0);
        iterations += MIN(next.repeats, stride);
    }
    cr_assert_eq(counts->output_tokens, tokens, "seed %d", (int)seed);
    return iterations;
}

Test(rollout, iterations_taken_together_are_those_taken_one_by_one)
{
    double preemptions = 0;
    for (uint64_t seed = 0; seed < 60; seed++) {
        struct scheduler_counts together = {0}, singly = {0};
        cr_assert_eq(drain(seed, INT32_MAX, &together), drain(seed, 1, &singly), "seed %d", (int)seed);
        cr_assert_eq(together.recomputed_tokens, singly.recomputed_tokens, "seed %d", (int)seed);
        preemptions += together.preemptions;
    }
    cr_assert_gt(preemptions, 100);
}

#define TWO_NODES "system: {preset: dgx-h100, chips: 16}\n"
#define ACROSS TWO_NODES "workload: {kind: rollout, model: llama3-8b, prompts: 16, lengths: 300, rollout: {tp: 16}}\n"

static double alone_s(const char *op, double bytes)
{
    return test_number(
        SIMULATE(FORMAT(TWO_NODES "workload: {kind: collective, op: %s, dtype: bf16, size: %.0f}", op, bytes)),
        "time_s");
}

Test(rollout, its_collectives_take_what_each_takes_alone)
{
    const struct trial *trial = test_simulate((const char *const[]){ACROSS, NULL}, NULL);
    ASSERT_NEAR(time_to_s(trial->result->ranks[0]->blocked_ps[ACCOUNT_TP]),
                300 * (64 * alone_s("all_reduce", 16 * 4096 * 2) + alone_s("all_gather", 16 * 128256 * 2)), 0.03);
}

Test(rollout, a_slow_link_or_a_slow_chip_slows_it)
{
    double healthy_s = test_number(SIMULATE(ACROSS), "time_s");
    cr_assert_gt(test_number(SIMULATE(ACROSS, "system.nic_bandwidth=10 Gb/s"), "time_s"), 1.2 * healthy_s);
    const char *slow = "faults=[{kind: chip-slow, chip: 3, factor: 0.5, at: 0}]";
    const struct trial *trial = test_simulate((const char *const[]){ACROSS, NULL}, NULL);
    ASSERT_NEAR(test_number(SIMULATE(ACROSS, slow), "time_s"),
                healthy_s + time_to_s(trial->result->ranks[3]->compute_ps), 0.05);
}

Test(rollout, refuses_layouts_that_cannot_run)
{
    ASSERT_CONTAINS(REFUSAL(ACROSS, "workload.rollout.tp=3"), "32 heads");
    ASSERT_CONTAINS(REFUSAL(ACROSS, "workload.rollout.pp=2"), "does not divide the 16 chips");
    ASSERT_CONTAINS(REFUSAL(ACROSS, "workload.rollout.ep=2"), "dense model");
    ASSERT_CONTAINS(REFUSAL(ACROSS, "workload.rollout.engine=vlm"), "vllm");
}
