/* Bytes on each axis, summed over the ranks, against their closed forms. */
#include "tests/models/workload/training/scenarios.h"

#include <math.h>

#define JOB FAST_SYSTEM(4) SMALL_TRAINING

static double sent(const struct value *summary, const char *axis)
{
    return test_number(summary, FORMAT("bytes_by_axis.%s", axis));
}

/* A ring all-reduce among 4 ranks sends 6 buffers in all, and a gather or scatter 3. */
Test(training_traffic, tensor_parallelism_moves_four_all_reduces_a_layer_and_two_for_the_ends)
{
    double bytes = SEQUENCES * (4 * LAYERS + 2) * 6 * SEQUENCE_BYTES;
    cr_assert_eq(sent(SIMULATE(JOB, "workload.parallel.tp=4"), "tp"), bytes);
    cr_assert_eq(sent(SIMULATE(JOB, "workload.parallel.tp=4", "workload.sequence_parallel=false"), "tp"), bytes);
    cr_assert_eq(sent(SIMULATE(JOB, "workload.parallel.tp=4", "workload.tp_overlap=true"), "tp"), bytes);
    cr_assert_eq(sent(SIMULATE(JOB, "workload.parallel.tp=4", "workload.recompute=full"), "tp"),
                 SEQUENCES * (6 * LAYERS + 2) * 6 * SEQUENCE_BYTES);
}

Test(training_traffic, every_boundary_between_chunks_is_crossed_twice)
{
    cr_assert_eq(sent(SIMULATE(JOB, "workload.parallel={pp: 4}"), "pp"), SEQUENCES * 2 * 3 * SEQUENCE_BYTES);
    cr_assert_eq(sent(SIMULATE(JOB, "workload.parallel={pp: 2, vpp: 3, tp: 2}"), "pp"),
                 SEQUENCES * 2 * 5 * SEQUENCE_BYTES);
}

Test(training_traffic, keys_and_values_go_round_twice_and_their_gradients_once)
{
    for (const char *const *type = cp_comm_type_names; type < cp_comm_type_names + CP_ALL_TO_ALL; type++)
        for (int cp = 2; cp <= 4; cp += 2)
            cr_assert_eq(
                sent(SIMULATE(JOB, FORMAT("workload.parallel.cp=%d", cp), FORMAT("workload.cp_comm_type=%s", *type)),
                     "cp"),
                SEQUENCES * LAYERS * 3 * (cp - 1) * 2 * SEQUENCE_BYTES);
}

/* Jacobs et al. (2023): queries, keys, values and the output each go through one all-to-all in each pass. */
Test(training_traffic, context_parallelism_by_all_to_all_moves_four_tensors_in_each_pass)
{
    cr_assert_eq(sent(SIMULATE(JOB, "workload.parallel.cp=4", "workload.cp_comm_type=a2a"), "cp"),
                 SEQUENCES * LAYERS * 2 * 4 * 0.75 * SEQUENCE_BYTES);
    ASSERT_CONTAINS(REFUSAL(JOB, "workload.parallel.cp=4", "workload.cp_comm_type=a2a", "workload.model.heads=2"),
                    "must divide the model's 2 heads");
}

/* Two nodes of 4 ranks. In each of three rounds, 7 of the 8 blocks pass from rank 3 to rank 4. */
Test(training_traffic, ring_attention_leaves_a_node_through_one_nic)
{
    const struct value *summary =
        SIMULATE("system: {fabric: [{kind: switch, size: 4, bandwidth: 1 PB/s, latency: 0},\n"
                 "  {kind: fat-tree, size: 2, leaf: 2, bandwidth: 1 GB/s, latency: 0}]}\n" SMALL_TRAINING,
                 "workload.parallel.cp=8", "workload.times={}");
    double ring_s = SEQUENCES * LAYERS * 3 * 7 * (2 * SEQUENCE_BYTES / 8) / 1e9;
    ASSERT_NEAR(test_number(summary, "breakdown.cp_s"), ring_s, 0.01);
}

Test(training_traffic, attention_hides_a_ring_but_not_an_all_gather)
{
#define CP_JOB                                                                                                         \
    SLOW_SYSTEM(4)                                                                                                     \
    SMALL_TRAINING, "workload.parallel.cp=4", "workload.model.vocab=64",                                               \
        "workload.times={layer_forward: 1 s, layer_backward: 2 s}"
    const struct value *ring = SIMULATE(CP_JOB), *gathered = SIMULATE(CP_JOB, "workload.cp_comm_type=all_gather");
    cr_assert_eq(test_number(ring, "breakdown.cp_s"), 0);
    ASSERT_NEAR(test_number(gathered, "breakdown.cp_s"), SEQUENCES * LAYERS * 3 * 0.75 * 2 * SEQUENCE_BYTES / 1e9,
                0.01);

    /* All four blocks of keys and values and of their gradients, where the ring has two. */
    cr_assert_eq(test_number(gathered, "memory.workspace_bytes") - test_number(ring, "memory.workspace_bytes"),
                 2 * (4 - 2) * 2 * SEQUENCE_BYTES / 4);
}

Test(training_traffic, data_parallelism_moves_the_model_as_its_sharding_says)
{
    double model = 2 * MODEL_PARAMETERS, padding = 1e-3;
    ASSERT_NEAR(sent(SIMULATE(JOB, "workload.sharding=none"), "dp"), 12 * model, padding);
    ASSERT_NEAR(sent(SIMULATE(JOB, "workload.sharding=zero1"), "dp"), 9 * model, padding);
    ASSERT_NEAR(sent(SIMULATE(JOB, "workload.gradient_dtype=bf16"), "dp"), 6 * model, padding);
    ASSERT_NEAR(sent(SIMULATE(JOB, "workload.optimizer=muon"), "dp"), 9 * model, padding);

    /* Each of 4 micro-batches gathers twice and scatters once, in fp32. Hybrid: in two pairs, and two halves are
     * summed. */
    ASSERT_NEAR(sent(SIMULATE(JOB, "workload.sharding=fsdp"), "dp"), 4 * 4 * 3 * model, padding);
    ASSERT_NEAR(sent(SIMULATE(JOB, "workload.sharding=fsdp", "workload.fsdp.shard_size=2"), "dp"),
                (4 * 4 * 2 + 4) * model, padding);
}

Test(training_traffic, compression_and_rarer_syncs_divide_the_gradient_bytes)
{
    double bytes = 6 * 4 * MODEL_PARAMETERS;
    ASSERT_NEAR(sent(SIMULATE(JOB, "workload.sharding=none", "workload.gradient_compression=4"), "dp"), bytes / 4,
                1e-3);
    ASSERT_NEAR(sent(SIMULATE(JOB, "workload.sharding=none", "workload.sync_every=5"), "dp"), bytes / 5, 1e-3);
    ASSERT_NEAR(sent(SIMULATE(JOB, "workload.sync_every=2", "workload.steps=6"), "dp"), 0.75 * bytes / 2, 1e-3);
}

Test(training_traffic, the_bucket_size_sets_the_number_of_calls)
{
    double one_call = 4 * 6;
    cr_assert_eq(test_number(SIMULATE(JOB, "workload.sharding=none", "workload.bucket_size=1 GiB"), "messages"),
                 one_call);
    ASSERT_NEAR(test_number(SIMULATE(JOB, "workload.sharding=none", "workload.bucket_size=128 KiB"), "messages"),
                one_call * 4 * MODEL_PARAMETERS / (128 << 10), 0.01);
}

Test(training_traffic, buckets_hide_behind_the_backward_pass)
{
    const char *job = SLOW_SYSTEM(4) SMALL_TRAINING, *times = "workload.times={layer_backward: 10 ms}";
    double all_reduce_s = 1.5 * 4 * MODEL_PARAMETERS / 1e9;
    const struct value *exposed = SIMULATE(job, times, "workload.sharding=none", "workload.dp_overlap=false");
    ASSERT_NEAR(test_number(exposed, "breakdown.dp_s"), all_reduce_s, 1e-3);

    /* Only the first layer's bucket and the embedding's come too late. */
    const struct value *hidden = SIMULATE(job, times, "workload.sharding=none", "workload.bucket_size=1 MiB");
    ASSERT_NEAR(test_number(hidden, "breakdown.dp_s"), 1.5 * 4 * (LAYER_PARAMETERS + VOCAB * HIDDEN) / 1e9, 1e-3);
}

Test(training_traffic, prefetch_hides_the_gathers_of_fsdp)
{
    const char *job = SLOW_SYSTEM(4) SMALL_TRAINING,
               *times = "workload.times={layer_forward: 5 ms, layer_backward: 10 ms}";
    double gathers_s = 4 * 2 * 0.75 * 2 * MODEL_PARAMETERS / 1e9;
    cr_assert_geq(
        test_number(SIMULATE(job, times, "workload.sharding=fsdp", "workload.fsdp.prefetch=0"), "breakdown.dp_s"),
        gathers_s);
    cr_assert_lt(test_number(SIMULATE(job, times, "workload.sharding=fsdp"), "breakdown.dp_s"), gathers_s / 8);
}

Test(training_traffic, each_routed_token_makes_four_trips_unless_its_expert_is_local)
{
    double bytes = SEQUENCES * LAYERS * 4 * 2 * SEQUENCE_BYTES * 0.75;
    cr_assert_eq(sent(SIMULATE(JOB, WITH_EXPERTS, "workload.parallel.ep=4"), "ep"), bytes);
    cr_assert_eq(sent(SIMULATE(JOB, WITH_EXPERTS, "workload.parallel={ep: 4, tp: 2}"), "ep"), bytes);
    cr_assert_eq(sent(SIMULATE(JOB, WITH_EXPERTS, "workload.parallel.ep=4", "workload.routing.capacity=0.5"), "ep"),
                 bytes / 2);
    ASSERT_NEAR(sent(SIMULATE(JOB, WITH_EXPERTS, "workload.parallel.ep=4", "workload.routing.skew=1"), "ep"), bytes,
                0.01);

    /* With etp alone, every rank gathers and scatters all routed tokens. */
    cr_assert_eq(sent(SIMULATE(JOB, WITH_EXPERTS, "workload.parallel.etp=4"), "ep"),
                 SEQUENCES * LAYERS * 4 * 3 * 2 * SEQUENCE_BYTES);
}

Test(training_traffic, padding_is_sent_whatever_the_skew_and_an_all_gather_sends_each_token_to_all)
{
#define EP_JOB JOB, WITH_EXPERTS, "workload.parallel.ep=4"
    double trips = SEQUENCES * LAYERS * 4;
    cr_assert_eq(sent(SIMULATE(EP_JOB, "workload.routing={capacity: 1.5, pad: true, skew: 1}"), "ep"),
                 1.5 * trips * 2 * SEQUENCE_BYTES * 0.75);
    cr_assert_eq(sent(SIMULATE(EP_JOB, "workload.routing.dispatch=all-gather"), "ep"), trips * 3 * SEQUENCE_BYTES);
    ASSERT_CONTAINS(REFUSAL(EP_JOB, "workload.routing.dispatch=einsum"), "need a `capacity`");
}

Test(training_traffic, skew_slows_the_step_and_capacity_bounds_it)
{
#define EXPERT_JOB SLOW_SYSTEM(4) SMALL_TRAINING, WITH_EXPERTS, "workload.parallel.ep=4"
    const struct value *skewed = SIMULATE(EXPERT_JOB, "workload.routing={skew: 2}");
    const struct value *capped = SIMULATE(EXPERT_JOB, "workload.routing={skew: 2, capacity: 1.1}");
    cr_assert_gt(step_s(skewed), step_s(SIMULATE(EXPERT_JOB)));
    cr_assert_lt(step_s(capped), step_s(skewed));
    cr_assert_eq(test_number(skewed, "routing.dropped"), 0);
    cr_assert_gt(test_number(capped, "routing.dropped"), 0);
    cr_assert_leq(test_number(capped, "routing.imbalance"), 1.1 + 1e-9);
}

/* Of a rank's four micro-batches, the first forward pass and the last backward pass have nothing to run beside. */
Test(training_traffic, ep_overlap_hides_all_to_alls_behind_another_micro_batch)
{
    const char *slow = "workload.times={layer_forward: 1 s, layer_backward: 2 s}";
    const struct value *plain = SIMULATE(EXPERT_JOB, slow),
                       *hidden = SIMULATE(EXPERT_JOB, slow, "workload.ep_overlap=true");
    ASSERT_NEAR(test_number(hidden, "breakdown.ep_s"), test_number(plain, "breakdown.ep_s") / 4, 1e-6);
    cr_assert_eq(sent(hidden, "ep"), sent(plain, "ep"));
    /* With no compute to hide behind, the links set the time. */
    ASSERT_NEAR(step_s(SIMULATE(EXPERT_JOB, "workload.times={}", "workload.ep_overlap=true")),
                step_s(SIMULATE(EXPERT_JOB, "workload.times={}")), 0.01);
}

Test(training_traffic, skew_differs_by_layer_and_step_unless_it_is_drawn_once)
{
    const struct value *once = SIMULATE(EXPERT_JOB, "workload.routing={skew: 2, draws: 1}", "workload.steps=3");
    const struct value *varied = SIMULATE(EXPERT_JOB, "workload.routing={skew: 2}", "workload.steps=3");
    ASSERT_NEAR(test_number(once, "step_times_s.1"), test_number(once, "step_times_s.2"), 1e-9);
    cr_assert_gt(fabs(test_number(varied, "step_times_s.1") / test_number(varied, "step_times_s.2") - 1), 1e-3);
    /* No rank is the busiest in every layer. */
    cr_assert_lt(test_number(varied, "memory.activations_bytes"), test_number(once, "memory.activations_bytes"));
}
