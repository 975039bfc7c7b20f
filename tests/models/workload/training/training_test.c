#include "models/workload/training/estimate.h"
#include "sim/random.h"
#include "tests/models/workload/training/scenarios.h"

static int pick(gsl_rng *random, int count)
{
    return (int)gsl_rng_uniform_int(random, (unsigned long)count);
}

static const char *flag(gsl_rng *random)
{
    return pick(random, 2) ? "true" : "false";
}

/* Any valid mix of the keys that training and GRPO share, on up to 64 ranks. */
static const char *random_scenario(gsl_rng *random, bool grpo)
{
    int tp = 1 + pick(random, 2), cp = 1 + pick(random, 3) / 2, dp = 1 + pick(random, 4), pp = 1 + pick(random, 4);
    const struct schedule *schedule = random_schedule(random);
    while (grpo && schedule->bidirectional)
        schedule = random_schedule(random);
    pp += schedule->bidirectional && pp % 2;
    int vpp = pp > 1 && schedule->default_chunks == 1 && !schedule->bidirectional ? 1 + pick(random, 3)
                                                                                  : schedule->default_chunks;
    int layers = MAX(pp * vpp - 2, 1) + pick(random, 4);
    int stage_ranks = tp * cp * dp, experts = pick(random, 2) * 6, sharding = pick(random, 3);
    int etp = experts && stage_ranks % 2 == 0 ? 1 + pick(random, 2) : 1, ep = experts ? 1 + pick(random, 3) : 1;
    int micro_batch = 1 + pick(random, 2), sequences = dp * micro_batch * (1 + pick(random, 9));
    if (schedule->bidirectional)
        sequences = dp * micro_batch * 2 * (pp + pick(random, 3));

    struct text yaml = {.arena = test_arena()};
    text_printf(&yaml, "system: {fabric: [{kind: switch, size: %d, bandwidth: 10 GB/s, latency: 1 us}]}\nworkload:\n",
                stage_ranks * pp);
    if (grpo)
        text_printf(
            &yaml, "  kind: grpo\n  prompts: %d\n  group_size: 1\n  batch_p2p: %s\n  lengths: {median: 90, sigma: 1}\n",
            sequences, flag(random));
    else
        text_printf(&yaml, "  kind: training\n  seq_len: 96\n  global_batch: %d\n  ep_overlap: %s\n", sequences,
                    flag(random));
    text_printf(&yaml, "  model: {layers: %d, hidden: 64, heads: 4, vocab: 99, tied_embeddings: %s", layers,
                flag(random));
    if (experts)
        text_printf(&yaml, ", experts: 6, top_k: 2, dense_layers: %d}\n  routing: {skew: %d", pick(random, 2),
                    pick(random, 2));
    text_printf(&yaml, "}\n  parallel: {tp: %d, cp: %d, pp: %d, vpp: %d, etp: %d, ep: %d}\n  micro_batch: %d\n", tp, cp,
                pp, vpp, etp, stage_ranks % (etp * ep) == 0 ? ep : 1, micro_batch);
    text_printf(&yaml, "  schedule: %s\n  sharding: %s\n", schedule->kind.name, sharding_names[sharding]);
    text_printf(&yaml, "  recompute: %s\n  tp_overlap: %s\n", recompute_names[pick(random, 3)], flag(random));
    static const char *const extras[] = {"", "  recompute_layers: 1\n", "  recompute_keep: [q, mlp-out]\n",
                                         "  offload: input\n"};
    text_printf(&yaml, "%s", extras[pick(random, COUNT_OF(extras))]);
    text_printf(&yaml, "  sequence_parallel: %s\n  bucket_size: %d KiB\n", flag(random), 64 << pick(random, 4));
    if (sharding == SHARDING_FSDP)
        text_printf(&yaml, "  fsdp: {prefetch: %d, shard_size: %d}\n", pick(random, 3), pick(random, 2) ? dp : dp * cp);
    else
        text_printf(&yaml, "  optimizer: %s\n  sync_every: %d\n", optimizer_names[pick(random, 2)],
                    1 + pick(random, 4) / 3);
    return yaml.data;
}

static const struct value *assert_completes(const char *yaml)
{
    const struct value *summary = SIMULATE(yaml);
    cr_assert_str_eq(test_text(summary, "outcome"), "completed", "%s", yaml);
    double total_s = 0;
    VEC_EACH(part, &test_find(summary, "breakdown")->children) {
        cr_assert_geq((*part)->number, 0, "%s of\n%s", (*part)->key, yaml);
        total_s += (*part)->number;
    }
    ASSERT_NEAR(total_s, step_s(summary), 1e-9);
    return summary;
}

Test(training, random_layouts_complete_and_respect_the_estimate)
{
    for (uint64_t seed = 0; seed < 150; seed++) {
        const char *yaml = random_scenario(random_stream(test_arena(), seed, "layout", 0), false);
        const struct value *summary = assert_completes(yaml);
        const struct scenario *scenario = LOAD(yaml);
        const struct training *training = training_of(scenario);
        const struct system *system = scenario->experiment.system;
        int32_t rank_count = scenario->experiment.workload.rank_count;
        struct memory memory = training_least_memory(training, rank_count, system, INFINITY);
        cr_assert_leq(training_step_bound_s(training, rank_count, system, 0), step_s(summary), "%s", yaml);
        if (training->routing.skew == 0 && training->optimizer.kind == OPTIMIZER_ADAM)
            ASSERT_NEAR(memory_total(&memory), test_number(summary, "peak_memory_bytes"), 1e-4);
    }
}

Test(training, random_grpo_layouts_complete)
{
    for (uint64_t seed = 0; seed < 40; seed++)
        assert_completes(random_scenario(random_stream(test_arena(), seed, "layout", 1), true));
}

Test(training, random_layouts_take_the_same_time_without_shortcuts)
{
    for (uint64_t seed = 0; seed < 40; seed++) {
        const char *yaml = random_scenario(random_stream(test_arena(), seed, "layout", 2), seed % 4 == 0);
        const struct trial *plain =
            test_simulate((const char *const[]){yaml, NULL}, &(struct trial_options){.run.no_shortcuts = true});
        const struct value *quick = SIMULATE(yaml);
        cr_assert_leq(fabs(step_s(quick) / step_s(plain->summary) - 1), 1e-6, "%s", yaml);
        cr_assert_str_eq(test_json(quick, "bytes_by_axis"), test_json(plain->summary, "bytes_by_axis"), "%s", yaml);
    }
}

Test(training, the_bound_is_reached_when_communication_is_free)
{
    const struct scenario *scenario =
        LOAD(FAST_SYSTEM(4) SMALL_TRAINING, WITH_TIMES, "workload.parallel={pp: 4, vpp: 2}");
    ASSERT_NEAR(training_step_bound_s(training_of(scenario), 4, scenario->experiment.system, 0),
                (SEQUENCES + 3.0 / 2) * 18e-3, 1e-6);
}

Test(training, a_shrunken_job_keeps_its_global_batch)
{
    struct experiment experiment =
        LOAD(FAST_SYSTEM(8) SMALL_TRAINING, WITH_TIMES, "workload.parallel.tp=2")->experiment;
    cr_assert_eq(experiment.workload.replica_ranks, 2);
    cr_assert_eq(experiment.workload.checkpoint_bytes, 14 * MODEL_PARAMETERS);
    experiment.workload.rank_count -= experiment.workload.replica_ranks;
    struct trial trial = {0};
    struct error error;
    cr_assert(trial_run(test_arena(), &experiment, &(struct trial_options){0}, &trial, &error));

    /* The busiest of three replicas has 6 of the 16 sequences. */
    ASSERT_NEAR(step_s(trial.summary), 6 * LAYERS * 3e-3, 1e-6);
    cr_assert_eq(test_number(trial.summary, "tokens_per_step"), SEQUENCES * SEQ_LEN);
}

Test(training, steps_are_equal_without_jitter_and_differ_with_it)
{
#define STEPS FAST_SYSTEM(4) SMALL_TRAINING, WITH_TIMES, "workload.steps=3"
    const struct value *steady = SIMULATE(STEPS), *shaky = SIMULATE(STEPS, "workload.jitter=0.1");
    ASSERT_NEAR(test_number(steady, "time_s"), 3 * 4 * LAYERS * 3e-3, 1e-6);
    ASSERT_NEAR(test_number(steady, "step_times_s.2"), step_s(steady), 1e-6);
    cr_assert_neq(test_number(shaky, "step_times_s.1"), test_number(shaky, "step_times_s.2"));
}
