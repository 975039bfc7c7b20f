#include "tests/models/workload/training/scenarios.h"

#define LLAMA "workload: {kind: training, model: llama3-8b, seq_len: 8192, global_batch: 8}\n"
#define SERVER "system: {fabric: [{kind: switch, size: 8, bandwidth: 450 GB/s}]}\n"

static const struct chip chip = {.flops = 1e15, .fp8_flops = 2e15, .memory_bytes_per_s = 1e12};
static const struct efficiency efficiency = {.matrix = 0.8,
                                             .fp8_matrix = 0.5,
                                             .attention = 0.5,
                                             .attention_kernel = 1,
                                             .dropout_attention = 0.25,
                                             .legacy_attention = 0.4,
                                             .memory = 0.5,
                                             .wave_outputs = 1e6,
                                             .host_s = 1e-4};

Test(training_kernels, a_large_product_is_bound_by_arithmetic_and_a_thin_one_by_memory)
{
    struct kernels kernels = {&chip, &efficiency, 0};
    ASSERT_NEAR(kernel_gemm(&kernels, (struct gemm){1e6, 1e6, 1e6, .copies = 1}), 2e18 / 0.8e15, 0.002);
    ASSERT_NEAR(kernel_gemm(&kernels, (struct gemm){1e6, 1e6, 1e6, 1, .fp8 = true}), 2e18 / 1e15, 0.002);
    ASSERT_NEAR(kernel_gemm(&kernels, (struct gemm){1, 1e4, 1e4, .copies = 1}), 2e8 / 1e12, 0.002);
}

Test(training_kernels, the_slower_of_host_and_device_sets_the_pace)
{
    struct kernels kernels = {&chip, &efficiency, 10};
    ASSERT_NEAR(1e-5 + kernels_host_delay_s(&kernels, 1e-5), 10 * 1e-4, 1e-6);
    cr_assert_lt(kernels_host_delay_s(&kernels, 1), 1e-6);
}

/* With every loss switched off, what remains is the model's FLOPs, and flash attention's one recomputed product. */
Test(training_kernels, a_perfect_chip_runs_at_its_peak)
{
    const struct value *summary = SIMULATE(
        FAST_SYSTEM(1) LLAMA, "system.chip={flops: 1e15, memory: 1e12, memory_bandwidth: 1e20, power: 1}",
        "workload.efficiency={matrix: 1, attention: 1, wave_outputs: 0, attention_ramp: 0, launch: 0, host: 0}");
    double recomputed = 8 * 32 * 8192.0 * 8192 * 4096;
    ASSERT_NEAR(step_s(summary), (test_number(summary, "flops_per_step") + recomputed) / 1e15, 1e-5);
}

Test(training_kernels, fsdp_copies_every_parameter_for_every_micro_batch)
{
#define SHARDED                                                                                                        \
    FAST_SYSTEM(2)                                                                                                     \
    SMALL_TRAINING, "workload.sharding=fsdp",                                                                          \
        "system.chip={flops: 1e15, memory: 1e12, memory_bandwidth: 1e12, power: 1}"
    double with_s = step_s(SIMULATE(SHARDED, "workload.efficiency={memory: 1, host: 0, fsdp_traffic: 10}"));
    double without_s = step_s(SIMULATE(SHARDED, "workload.efficiency={memory: 1, host: 0, fsdp_traffic: 0}"));
    ASSERT_NEAR(with_s - without_s, SEQUENCES / 2.0 * MODEL_PARAMETERS * 10 / 1e12, 1e-3);
}

Test(training_kernels, dropout_and_a_legacy_kernel_slow_flash_attention)
{
    struct kernels kernels = {&chip, &efficiency, 0};
    struct attention attention = {.scores = 1e12, .length = 1e4, .width = 256, .flash = true, .dropout = true};
    ASSERT_NEAR(kernel_attention(&kernels, attention), 256e12 / (1e15 * 0.5 * 0.25), 1e-9);
    attention.legacy = true;
    ASSERT_NEAR(kernel_attention(&kernels, attention), 256e12 / (1e15 * 0.5 * 0.25 * 0.4), 1e-9);
}

Test(training_kernels, each_setting_moves_the_step_the_right_way)
{
    double plain_s = step_s(SIMULATE(SERVER LLAMA)), split_s = step_s(SIMULATE(SERVER LLAMA, "workload.parallel.tp=4"));
    cr_assert_lt(step_s(SIMULATE(SERVER LLAMA, "workload.dtype=fp8")), plain_s);
    cr_assert_gt(step_s(SIMULATE(SERVER LLAMA, "workload.flash_attention=false")), plain_s);
    cr_assert_gt(step_s(SIMULATE(SERVER LLAMA, "workload.recompute=selective")), plain_s);
    cr_assert_gt(step_s(SIMULATE(SERVER LLAMA, "workload.dp_overlap=false")), plain_s);
    cr_assert_lt(step_s(SIMULATE(SERVER LLAMA, "workload.parallel.tp=4", "workload.tp_overlap=true")), split_s);
    cr_assert_gt(step_s(SIMULATE(SERVER LLAMA, "workload.parallel.tp=4", "workload.sequence_parallel=false")), split_s);
}

Test(training_kernels, replicas_on_newer_chips_wait_for_those_on_older_ones)
{
    const char *job = FAST_SYSTEM(8) LLAMA;
#define UNSHARDED job, "workload.sharding=none", "workload.dp_overlap=false"
    const struct value *mixed = SIMULATE(UNSHARDED, "system.generations=[{chip: a100-80g, chips: 4-7}]");
    const struct value *older = SIMULATE(UNSHARDED, "system.chip=a100-80g"), *newer = SIMULATE(UNSHARDED);
    ASSERT_NEAR(step_s(mixed), step_s(older), 1e-6);
    ASSERT_NEAR(test_number(mixed, "breakdown.compute_s"),
                (test_number(older, "breakdown.compute_s") + test_number(newer, "breakdown.compute_s")) / 2, 1e-6);
}
