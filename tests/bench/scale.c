/* Large training steps, the store, and campaigns, and how time grows with the work. */
#include "tests/bench/parts.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static const double GIB = 1 << 30;
/* Sixteen times the ranks, with room for sorting and for caches; a quadratic step would give 256. */
static const double LINEAR_MAX = 24;

static struct cost step(struct bench *bench, const char *what, const char *scenario, const char *name, double target)
{
    struct cost cost =
        name ? MEASURE_PODSIM(bench, 0, "run", scenario, "--case", name) : MEASURE_PODSIM(bench, 0, "run", scenario);
    report_cost(what, cost);
    printf("    simulated %s of %s messages\n",
           format_count((int64_t)printed_number(bench, cost, "simulated_messages")).text,
           format_count((int64_t)printed_number(bench, cost, "messages")).text);
    report_at_most(bench, "  CPU time", cost.cpu_s / bench_unit(bench).cpu_s, "U", target);
    return cost;
}

void bench_steps(struct bench *bench)
{
    printf("Training steps, with shortcuts; U is %.2f s\n", bench_unit(bench).cpu_s);
    step(bench, "Llama 3 405B on 16,384 H100s", SCENARIO("llama3-405b"), "healthy", 0.05);
    step(bench, "the same, with one chip slowed in mid-step", SCENARIO("llama3-405b"), "slow-chip", 3);
    struct cost huge = step(bench, "the same on 131,072 chips", SCENARIO("llama3-405b"), "huge", 2);
    report_at_most(bench, "  peak memory", huge.peak_bytes / GIB, "GiB", 4);
    step(bench, "Qwen3-235B on 256 H100s, with routing skew", SCENARIO("qwen3-235b"), NULL, 3);
    step(bench, "GRPO with Llama 3 70B on 512 H100s", SCENARIO("grpo"), NULL, 1);
    step(bench, "GRPO with Qwen3-235B on 512 H100s", SCENARIO("grpo-qwen3-235b"), NULL, 1);
    struct cost flat = step(bench, "a flat all-to-all on 16,384 H100s", SCENARIO("all-to-all"), NULL, 3);
    report_at_most(bench, "  peak memory", flat.peak_bytes / GIB, "GiB", 2);
}

void bench_asymmetric(struct bench *bench)
{
    printf("Training steps that fold little or not at all; U is %.2f s\n", bench_unit(bench).cpu_s);
    const char *dense = SCENARIO("llama3-405b"), *experts = SCENARIO("deepseek-v3");
    step(bench, "Llama 3 405B on 16,384 H100s, one slow from the start", dense, "slow-throughout", 0.6);
    step(bench, "on 2,048, with jitter", dense, "jitter", 0.2);
    step(bench, "on 4,096, with ecmp at 2:1", dense, "ecmp", 0.3);
    step(bench, "DeepSeek-V3 on 2,048 H800s, with routing skew", experts, "skew", 0.3);
    step(bench, "with Muon instead", experts, "muon", 0.5);
}

static void change_step(struct bench *bench, const char *scenario, const char *name, const char *const *changes)
{
    for (; *changes; changes++) {
        struct cost cost = MEASURE_PODSIM(bench, 0, "run", scenario, "--case", name, "--set", *changes);
        report_at_most(bench, arena_printf(bench->arena, "%s, %s", name, *changes),
                       cost.cpu_s / bench_unit(bench).cpu_s, "U", 0);
    }
}

/* A change may be several times the work, so these have no targets. */
void bench_layouts(struct bench *bench)
{
    printf("Steps that do not fold, with one thing changed; U is %.2f s\n", bench_unit(bench).cpu_s);
    const char *const *dense =
        ARGUMENTS("system.preset=gb200-nvl72", "workload.parallel.tp=4", "workload.parallel={tp: 8, pp: 8, vpp: 16}",
                  "workload.parallel.cp=2", "workload.tp_overlap=true");
    const char *const *experts = ARGUMENTS("system.preset=gb200-nvl72", "workload.parallel.tp=2",
                                           "workload.parallel.vpp=2", "workload.parallel.ep=128", "seed=5");
    change_step(bench, SCENARIO("llama3-405b"), "slow-throughout", dense);
    change_step(bench, SCENARIO("llama3-405b"), "jitter", dense);
    change_step(bench, SCENARIO("llama3-405b"), "ecmp", dense);
    change_step(bench, SCENARIO("deepseek-v3"), "skew", experts);
    change_step(bench, SCENARIO("deepseek-v3"), "muon", experts);
}

/* The cases that are compared with htsim, if their folder is there. */
static void time_packet_cases(struct bench *bench, const char *lossless)
{
    glob_t cases;
    if (glob(arena_printf(bench->arena, "%s/packets/*.yaml", getenv("DATA") ? getenv("DATA") : "."), 0, NULL, &cases)) {
        puts("  skipping the cases of htsim: DATA has no folder packets");
        return;
    }
    double cpu_s = 0;
    for (size_t i = 0; i < cases.gl_pathc; i++)
        cpu_s += MEASURE_PODSIM(bench, 0, "run", cases.gl_pathv[i], "--set", lossless).cpu_s;
    report_at_most(bench, "all the cases of htsim", cpu_s / bench_unit(bench).cpu_s, "U", 0.1);
    globfree(&cases);
}

void bench_lossless(struct bench *bench)
{
    puts("Under a lossless transport");
    const char *lossless = "system.transport={kind: lossless, pause: 256 KiB, resume: 192 KiB}";
    time_packet_cases(bench, lossless);
    struct cost demo = MEASURE_PODSIM(bench, 0, "run", "scenarios/examples/llama3-70b.yaml", "--set", lossless);
    report_at_most(bench, "the demo's step", demo.cpu_s / bench_unit(bench).cpu_s, "U", 1);
    struct cost experts = MEASURE_PODSIM(bench, 0, "run", SCENARIO("qwen3-235b"), "--set", lossless);
    report_at_most(bench, "Qwen3-235B with routing skew", experts.cpu_s / bench_unit(bench).cpu_s, "U", 10);
}

void bench_store(struct bench *bench)
{
    puts("Storing Llama 3 405B on 16,384 H100s at the default detail");
    const char *database = bench_path(bench, "step.db");
    const char *scenario = SCENARIO("llama3-405b");
    struct ratios stored = measure_pairs(bench, ARGUMENTS("run", scenario, "--case", "healthy"),
                                         ARGUMENTS("run", scenario, "--case", "healthy", "-o", database), NULL);
    struct stat status;
    if (stat(database, &status))
        bench_die("%s was not written", database);
    report_at_most(bench, "size of the database", (double)status.st_size / 1e6, "MB", 200);
    report_at_most(bench, "CPU time over that with no database", stored.cpu, "x", 2);
}

static void grow(struct bench *bench, const char *what, const char *scenario, const char *flag, const char *small,
                 const char *large)
{
    struct ratios grown = measure_pairs(bench, ARGUMENTS("run", scenario, "--case", small, flag),
                                        ARGUMENTS("run", scenario, "--case", large, flag), NULL);
    report_at_most(bench, what, grown.cpu, "x", 12);
}

/* A message costs more if a ring's pieces are uneven, so each kind of ring is compared with its own kind. */
void bench_scaling(struct bench *bench)
{
    puts("CPU time for ten times the work");
    const char *training = SCENARIO("growing-step"), *ring = SCENARIO("growing-ring");
    grow(bench, "steps, from 4", training, NULL, "steps", "more-steps");
    grow(bench, "micro-batches, from 256", training, NULL, "micro-batches", "more-micro-batches");
    grow(bench, "even messages, from 2.1 million, with --no-shortcuts", ring, "--no-shortcuts", "even", "more-even");
    grow(bench, "uneven messages, likewise", ring, "--no-shortcuts", "uneven", "more-uneven");
}

void bench_diagnosis(struct bench *bench)
{
    puts("CPU time to diagnose a hang on 16,384 ranks, over that on 1,024; 16 is linear");
    static const char *const names[] = {"slow", "dead", "extra", "mismatch", "cycle"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct cost small = MEASURE_PODSIM(bench, 1, "run", SCENARIO("hang"), "--case", names[i]);
        struct cost large =
            MEASURE_PODSIM(bench, 1, "run", SCENARIO("hang"), "--case", names[i], "--set", "system.chips=16384");
        const char *what = arena_printf(bench->arena, "%s, from %s to %s", names[i], format_seconds(small.cpu_s).text,
                                        format_seconds(large.cpu_s).text);
        report_at_most(bench, what, large.cpu_s / small.cpu_s, "x", LINEAR_MAX);
    }
}

void bench_campaign(struct bench *bench)
{
    puts("100 replicas of 54 days on 16,384 chips, with Llama 3's failures");
    static const struct {
        const char *name;
        double target;
    } policies[] = {{"restart", 3},      {"spares", 3},   {"shrink", 3},  {"reroute", 3},         {"nonuniform-tp", 10},
                    {"backup-chip", 10}, {"recycle", 10}, {"replan", 10}, {"replica-groups", 10}, {"rewire", 10}};
    for (size_t i = 0; i < COUNT_OF(policies); i++) {
        struct cost cost =
            MEASURE_PODSIM(bench, 0, "run", "scenarios/examples/llama3-campaign.yaml", "--case", policies[i].name);
        report_at_most(bench, policies[i].name, cost.cpu_s / bench_unit(bench).cpu_s, "U", policies[i].target);
    }
}

void bench_advice(struct bench *bench)
{
    puts("What to change in the demo");
    const char *database = bench_path(bench, "demo.db");
    remove(database);
    measure(bench, 0, ARGUMENTS(bench->podsim, "run", "scenarios/examples/llama3-70b.yaml", "-o", database));
    struct cost cost = MEASURE_PODSIM(bench, 0, "analyze", database, "--what-if", "--time-limit", "10 min");
    report_at_most(bench, "CPU time", cost.cpu_s / bench_unit(bench).cpu_s, "U", 0.5);
}
