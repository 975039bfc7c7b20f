#include "models/workload/training/parallel/layout.h"
#include "tests/models/workload/training/scenarios.h"

#define PIPELINE FAST_SYSTEM(4) SMALL_TRAINING, WITH_TIMES, "workload.parallel.pp=4"

/* Of one micro-batch on one of the 4 stages. */
static const double forward_s = 6e-3, backward_s = 12e-3;

static void assert_bubble(const struct value *summary, int micro_batches, double bubble_s)
{
    ASSERT_NEAR(step_s(summary), micro_batches * (forward_s + backward_s) + bubble_s, 1e-6);
    ASSERT_NEAR(test_number(summary, "breakdown.bubble_s"), bubble_s, 1e-6);
}

Test(training_schedule, gpipe_and_1f1b_idle_for_one_micro_batch_less_than_the_stages)
{
    for (int count = 1; count <= 9; count++) {
        const char *batch = FORMAT("workload.global_batch=%d", count);
        assert_bubble(SIMULATE(PIPELINE, batch), count, 3 * (forward_s + backward_s));
        assert_bubble(SIMULATE(PIPELINE, batch, "workload.schedule=gpipe"), count, 3 * (forward_s + backward_s));
    }
}

Test(training_schedule, interleaving_divides_the_bubble_whatever_the_micro_batches)
{
    for (int chunks = 2; chunks <= 3; chunks++)
        for (int count = 4; count <= 13; count++)
            assert_bubble(SIMULATE(PIPELINE, FORMAT("workload.global_batch=%d", count),
                                   FORMAT("workload.parallel.vpp=%d", chunks)),
                          count, 3 * (forward_s + backward_s) / chunks);
}

/* Qi et al. (2023), table 2: ZB-H1 idles for (p - 1)(F + B - W), and here B equals W. */
Test(training_schedule, zero_bubble_leaves_only_the_forward_fill)
{
    assert_bubble(SIMULATE(PIPELINE, "workload.schedule=zero-bubble"), SEQUENCES, 3 * forward_s);
}

/* Qi et al. (2024): where F, B and W are equal, a stage of ZB-V never idles between its first action and its last. */
Test(training_schedule, zero_bubble_v_leaves_only_the_fill_of_the_first_chunks)
{
    for (int count = 1; count <= 12; count++) {
        const struct value *summary =
            SIMULATE(PIPELINE, "workload.schedule=zero-bubble-v", FORMAT("workload.global_batch=%d", count));
        if (count >= 2 * 4 - 1)
            assert_bubble(summary, count, 3 * forward_s / 2);
        else
            cr_assert_leq(step_s(summary), (count + 3) * (forward_s + backward_s) + 1e-6);
    }
}

/* DeepSeek-V3's report, table 2: a bubble of (pp / 2 - 1)(F&B + B - 3W), where here F&B is F + B; and two copies. */
Test(training_schedule, dualpipe_has_its_published_bubble_and_twice_the_weights)
{
    for (int stages = 2; stages <= 8; stages += 2) {
        for (int count = 2 * stages; count <= 2 * stages + 4; count += 2) {
            const struct value *summary =
                SIMULATE(PIPELINE, "workload.schedule=dualpipe", WITH_EXPERTS, "workload.parallel.ep=2",
                         FORMAT("system.fabric.0.size=%d", 2 * stages), FORMAT("workload.parallel.pp=%d", stages),
                         FORMAT("workload.global_batch=%d", 2 * count));
            double f = 24e-3 / stages, b = 2 * f, w = f;
            ASSERT_NEAR(step_s(summary), count * (f + b) + (stages / 2.0 - 1) * (f + b + b - 3 * w), 1e-5);
        }
    }
    ASSERT_NEAR(test_number(SIMULATE(PIPELINE, "workload.schedule=dualpipe"), "memory.weights_bytes"),
                2 * (MODEL_PARAMETERS - 12 * LAYER_PARAMETERS), 1e-9);
    ASSERT_CONTAINS(REFUSAL(PIPELINE, "workload.schedule=dualpipe", "workload.global_batch=6"), "at least 2 x pp");
    ASSERT_CONTAINS(REFUSAL(PIPELINE, "workload.schedule=dualpipe", "workload.global_batch=9"), "an even number");
}

Test(training_schedule, full_recomputation_repeats_the_forward_pass)
{
    ASSERT_NEAR(step_s(SIMULATE(PIPELINE, "workload.recompute=full")), (SEQUENCES + 3) * (2 * forward_s + backward_s),
                1e-6);
}

/* The stage of 9 layers sets the pace, after one micro-batch has passed the other 15. */
Test(training_schedule, the_longest_of_uneven_stages_sets_the_pace)
{
    ASSERT_NEAR(step_s(SIMULATE(PIPELINE, "workload.stage_layers=[5, 5, 5, 9]")), (SEQUENCES * 9 + 15) * 3e-3, 1e-6);
    ASSERT_CONTAINS(REFUSAL(PIPELINE, "workload.stage_layers=[5, 5, 5, 8]"), "puts 23 layers in 4 chunks");
}

Test(training_schedule, head_and_optimizer_times_count_once_each)
{
    const struct value *summary =
        SIMULATE(FAST_SYSTEM(1) SMALL_TRAINING, "workload.times={head: 3 ms, optimizer: 1 s}");
    ASSERT_NEAR(step_s(summary), SEQUENCES * 3e-3 + 1, 1e-9);
}

Test(training_schedule, a_slow_link_adds_its_transfers_to_the_fill_and_the_drain)
{
    const struct value *summary =
        SIMULATE(SLOW_SYSTEM(4) SMALL_TRAINING, WITH_TIMES, "workload.parallel.pp=4", "workload.schedule=gpipe");
    ASSERT_NEAR(step_s(summary), (SEQUENCES + 3) * (forward_s + backward_s) + 2 * 3 * SEQUENCE_BYTES / 1e9, 1e-6);
}

static const char *layers_by_stage(int layers, int stages)
{
    struct training training = training_defaults;
    training.model.layers = layers;
    transformer_list_layers(test_arena(), &training.model);
    training.parallel.pp = stages;
    struct layout layout = layout_create(&training, stages);
    struct text text = {.arena = test_arena()};
    for (int stage = 0; stage < stages; stage++)
        text_printf(&text, "%d",
                    layout_layers(test_arena(), &layout, stage).count - (stage == 0) - (stage == stages - 1));
    return text.data;
}

Test(training_schedule, uneven_layers_leave_the_first_and_last_chunks_short)
{
    cr_assert_str_eq(layers_by_stage(12, 4), "3333");
    cr_assert_str_eq(layers_by_stage(11, 4), "3332");
    cr_assert_str_eq(layers_by_stage(10, 4), "2332");
    cr_assert_str_eq(layers_by_stage(9, 4), "2322");
    cr_assert_str_eq(layers_by_stage(6, 8), "01111110");
}
