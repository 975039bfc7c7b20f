#include "models/planner/candidate.h"
#include "scenarios/planning.h"
#include "sim/random.h"
#include "tests/models/workload/training/scenarios.h"

#include <gsl/gsl_rng.h>

#ifndef BOUND_ROUNDS
#define BOUND_ROUNDS 60
#endif

#define DENSE "{layers: 6, hidden: 1024, ffn_hidden: 4096, heads: 8, kv_heads: 4, vocab: 8000"
#define PICK(random, ...)                                                                                              \
    (const char *const[]){__VA_ARGS__}[gsl_rng_uniform_int(random, COUNT_OF(((const char *const[]){__VA_ARGS__})))]

static const char *draw_scenario(gsl_rng *random)
{
    struct text yaml = {.arena = test_arena()};
    text_printf(&yaml, "system: %s\n",
                PICK(random, "{preset: dgx-h100, chips: 16}", "{preset: dgx-a100, chips: 12}",
                     "{preset: mi300x-mesh, chips: 16}", "{preset: pcie-server, chips: 8}",
                     "{fabric: [{kind: torus, dims: [4, 4], bandwidth: 20 GB/s, latency: 0, routing: balanced}]}",
                     "{fabric: [{kind: full-mesh, dims: [4, 4], bandwidth: 5 GB/s, latency: 0, routing: detours}]}",
                     "{fabric: [{kind: fat-tree, size: 12, leaf: 4, bandwidth: 5 GB/s, latency: 0, routing: ecmp}]}"));
    text_printf(&yaml, "%s\n",
                PICK(random, "", "", "placement: random", "faults: [{at: 0, kind: chip-slow, chip: 1, factor: 0.5}]"));
    const struct schedule *schedule = random_schedule(random);
    text_printf(&yaml, "workload: {kind: training, seq_len: 1024, %s, model: " DENSE "%s",
                schedule->bidirectional ? "global_batch: 48, parallel: {pp: 2}" : "global_batch: 24",
                PICK(random, "}", "}", ", experts: 8, top_k: 2, expert_ffn_hidden: 1024}",
                     ", experts: 8, top_k: 2, expert_ffn_hidden: 1024}, routing: {skew: 1}",
                     ", experts: 8, top_k: 2, expert_ffn_hidden: 1024}, routing: {skew: 1, capacity: 1}"));
    text_printf(&yaml, ", schedule: %s, ep_overlap: %s", schedule->kind.name, PICK(random, "true", "false"));
    text_printf(&yaml, "%s", PICK(random, "", "", ", steps: 3", ", sync_every: 2", ", optimizer: muon"));
    text_printf(&yaml, "%s}",
                PICK(random, "", ", tp_overlap: true", ", dp_overlap: false", ", sequence_parallel: false",
                     ", flash_attention: false", ", bucket_size: 4 MB", ", gradient_compression: 4",
                     ", cp_comm_type: all_gather"));
    return yaml.data;
}

static struct search read_search(const char *yaml)
{
    struct scenario_source source;
    struct search search = {0};
    struct error error;
    cr_assert(scenario_open_tree(test_arena(), "plan.yaml", test_yaml(yaml), &source, &error) &&
                  planning_read(test_arena(), &source, NULL, &(text_vec){0}, NEW(test_arena(), struct planning),
                                &search, &error),
              "%s\n%s", yaml, error.message);
    return search;
}

static struct candidate look_at(const struct search *search, struct floors *floors, struct knobs knobs,
                                double *least_bytes)
{
    struct candidate candidate = {.knobs = knobs};
    candidates_bound_roughly(search, floors, &candidate);
    candidate_examine(search, floors, &candidate);
    candidate_finish_bound(search, floors, &candidate);
    *least_bytes = candidate.memory_bytes;
    candidate_simulate(search, (struct run_limits){INFINITY, INFINITY, INFINITY}, &candidate);
    return candidate;
}

Test(bound, no_simulated_layout_beats_its_bounds)
{
    for (int32_t round = 0; round < BOUND_ROUNDS; round++) {
        gsl_rng *random = random_stream(test_arena(), 1, "bound", round);
        const char *yaml = draw_scenario(random);
        struct search search = read_search(yaml);
        struct floors floors = {.arena = test_arena(), .lock = PTHREAD_MUTEX_INITIALIZER};
        knobs_vec layouts = {0};
        cr_assert(space_list(test_arena(), search.training, search.experiment->workload.rank_count, search.allowed,
                             &layouts, &(struct error){0}));
        for (int32_t draw = 0; draw < 2; draw++) {
            double least_bytes;
            struct candidate seen =
                look_at(&search, &floors, layouts.items[gsl_rng_uniform_int(random, (unsigned long)layouts.count)],
                        &least_bytes);
            const int32_t *of = seen.knobs.of;
            cr_expect(seen.verdict == VERDICT_TIMED && seen.bound_s <= seen.step_time_s &&
                          least_bytes <= seen.memory_bytes + 1,
                      "round %d, knobs %d %d %d %d %d %d %d %d: bounds %g and %g, step %g, bytes %g and %g, %s\n%s",
                      round, of[0], of[1], of[2], of[3], of[4], of[5], of[6], of[7], seen.rough_s, seen.bound_s,
                      seen.step_time_s, least_bytes, seen.memory_bytes, seen.failure ? seen.failure : "", yaml);
        }
    }
}

/* Six layers of 3 ms, for four micro-batches. Each layer has two parts, and each pass of a part gathers and scatters
 * the activations, as do the two ends of the model together: 52 calls, in which 3/4 of 2 MiB leave each chip. */
Test(bound, counts_tensor_parallel_traffic)
{
    struct search search = read_search("system: {fabric: [{kind: switch, size: 4, bandwidth: 1 GB/s, latency: 0}]}\n"
                                       "workload: {kind: training, seq_len: 1024, global_batch: 4, model: " DENSE
                                       "}, times: {layer_forward: 1 ms, layer_backward: 2 ms}}");
    struct floors floors = {.arena = test_arena(), .lock = PTHREAD_MUTEX_INITIALIZER};
    double least_bytes;
    struct candidate seen = look_at(&search, &floors, (struct knobs){{4, 1, 1, 1, 1, 1, SHARDING_ZERO1}}, &least_bytes);
    ASSERT_NEAR(seen.bound_s, 4 * (6 * 3e-3 + 52 * 0.75 * 2097152 / 1e9), 1e-4);
}

/* Wide experts, on links so fast that a step is little but its busiest rank's compute. */
static struct candidate look_at_skew(int seed, int layers, int steps)
{
    struct search search = read_search(arena_printf(
        test_arena(),
        "seed: %d\nsystem: {chip: h100, library: nccl, fabric: [{kind: switch, size: 4, bandwidth: 1000 TB/s, "
        "latency: 0}]}\nworkload: {kind: training, seq_len: 8192, global_batch: 4, steps: %d, dp_overlap: false, "
        "routing: {skew: 2, draws: 2}, model: {layers: %d, hidden: 1024, heads: 8, vocab: 8000, ffn_hidden: 4096, "
        "experts: 4, top_k: 1, expert_ffn_hidden: 16384}}",
        seed, steps, layers));
    struct floors floors = {.arena = test_arena(), .lock = PTHREAD_MUTEX_INITIALIZER};
    double least_bytes;
    return look_at(&search, &floors, (struct knobs){{1, 1, 1, 1, 4, 1, SHARDING_NONE}}, &least_bytes);
}

/* The first step's draw may be the worst, or the best. */
Test(bound, takes_each_steps_own_draw_of_the_experts)
{
    for (int seed = 1; seed <= 16; seed++) {
        struct candidate seen = look_at_skew(seed, 1, 4);
        cr_expect(seen.bound_s <= seen.step_time_s && seen.bound_s > 0.85 * seen.step_time_s, "seed %d: %g and %g",
                  seed, seen.bound_s, seen.step_time_s);
    }
}

/* One rank alone would miss up to half of the step, as each draw has another busiest rank. */
Test(bound, waits_for_the_busiest_experts_of_each_layer)
{
    for (int seed = 1; seed <= 16; seed++) {
        struct candidate seen = look_at_skew(seed, 8, 1);
        cr_expect(seen.bound_s <= seen.step_time_s && seen.bound_s > 0.85 * seen.step_time_s, "seed %d: %g and %g",
                  seed, seen.bound_s, seen.step_time_s);
    }
}

/* With so few tokens, FSDP's copies of the weights would be much of a layer's time. */
Test(bound, does_not_charge_the_copies_of_fsdp_to_its_kin)
{
    struct search search = read_search("system: {chip: h100, fabric: [{kind: switch, size: 4, bandwidth: 1000 TB/s, "
                                       "latency: 0}]}\nworkload: {kind: training, seq_len: 128, global_batch: 64, "
                                       "model: {layers: 2, hidden: 16384, ffn_hidden: 65536, heads: 8, vocab: 1024}}");
    struct floors floors = {.arena = test_arena(), .lock = PTHREAD_MUTEX_INITIALIZER};
    struct candidate alone = {.knobs = {{1, 1, 1, 1, 1, 1, SHARDING_ZERO1}}}, kin = alone;
    candidates_bound_roughly(&search, &floors, &alone);
    candidates_bound_roughly(&search, &floors, &(struct candidate){{{1, 1, 1, 1, 1, 1, SHARDING_FSDP}}, .kin = &kin});
    cr_expect_eq(kin.rough_s, alone.rough_s);
}

/* Joined passes hide each other's waits for weights, and spare the host a pass for the weights' gradients. */
Test(bound, holds_where_passes_are_joined)
{
    static const struct {
        const char *yaml;
        struct knobs knobs;
    } cases[] = {
        {"system: {preset: tpu-v5e-torus, chips: 8}\nworkload: {kind: training, seq_len: 128, global_batch: 8, "
         "ep_overlap: true, model: {layers: 2, hidden: 1024, heads: 16, vocab: 1024, experts: 64, top_k: 2, "
         "dense_layers: 1}}",
         {{4, 1, 1, 1, 4, 1, SHARDING_FSDP, RECOMPUTE_FULL}}},
        {"system: {preset: dgx-h100, chips: 32}\nworkload: {kind: training, seq_len: 1024, global_batch: 64, "
         "schedule: dualpipe, routing: {skew: 0.3}, model: {layers: 4, hidden: 4096, heads: 16, vocab: 1024, "
         "experts: 64, top_k: 4, expert_ffn_hidden: 8192}}",
         {{4, 1, 4, 1, 4, 1, SHARDING_ZERO1}}}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct search search = read_search(cases[i].yaml);
        struct floors floors = {.arena = test_arena(), .lock = PTHREAD_MUTEX_INITIALIZER};
        double least_bytes;
        struct candidate seen = look_at(&search, &floors, cases[i].knobs, &least_bytes);
        cr_expect(seen.verdict == VERDICT_TIMED && seen.bound_s <= seen.step_time_s, "case %zu: %g and %g", i,
                  seen.bound_s, seen.step_time_s);
    }
}
