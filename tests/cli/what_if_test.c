/* `analyze --what-if`, costs from reruns, and `compare`. */
#include "base/json.h"
#include "tests/analysis/analyzed.h"

#include <string.h>

#define AMPLE "--time-limit", "10 min"

/* 1 s of compute; then a ring all-reduce between two chips, which moves its 2 GB each way. */
static const char pair[] =
    "system: {fabric: [{kind: switch, size: 2, bandwidth: 1 GB/s}]}\n"
    "workload: {kind: program, ops: [{op: compute, time: 1 s}, {op: all_reduce, size: 2 GB, algorithm: ring}]}\n";

static const char training[] = "system: {preset: dgx-h100, chips: 16}\n"
                               "workload: {kind: training, seq_len: 2048, global_batch: 4, parallel: {tp: 4},\n"
                               "  model: {layers: 2, hidden: 4096, ffn_hidden: 14336, heads: 4, vocab: 8000}}\n";

static const struct value *answer(struct outcome outcome)
{
    cr_assert(outcome.status == 0 && outcome.json, "%s", outcome.err);
    return outcome.json;
}

#define ADVISE(...)                                                                                                    \
    (STORE_RUN(test_path("r.db"), __VA_ARGS__),                                                                        \
     answer(PODSIM("analyze", test_path("r.db"), "--what-if", "--json", AMPLE)))

static const struct value *rerun(const struct value *advice)
{
    const char *words[40] = {"run", test_path("r.db"), "--json"}, **word = words + 3;
    VEC_EACH(value, &test_find(advice, "set")->children) {
        struct text json = {.arena = test_arena()};
        value_to_json(*value, false, &json);
        *word++ = "--set";
        *word++ = TEXT("%s=%s", (*value)->key, json.data);
    }
    return answer(test_podsim(words));
}

static const struct value *advice_about(const struct value *analysis, const char *words)
{
    VEC_EACH(advice, &test_find(analysis, "what_if")->children)
        if (strstr(test_text(*advice, "change"), words))
            return *advice;
    cr_assert_fail("no advice about %s in %s", words, test_json(analysis, "what_if"));
    return NULL;
}

Test(what_if, gains_follow_from_bytes_and_bandwidth)
{
    const struct value *analysis = ADVISE(pair, "faults=[{kind: chip-slow, chip: 1, factor: 0.25}]");
    cr_assert_str_eq(test_json(analysis, "what_if.0.set"), "{\"faults\":null}");
    ASSERT_NEAR(test_number(analysis, "what_if.0.time_s"), 3, 1e-9);
    ASSERT_NEAR(test_number(analysis, "what_if.0.gain"), 0.5, 1e-9);
    ASSERT_NEAR(test_number(advice_about(analysis, "bandwidth"), "time_s"), 5, 1e-9);
    cr_assert_gt(test_number(advice_about(analysis, "bandwidth"), "extra_cost_usd"), 0);
    ASSERT_CONTAINS(PODSIM("analyze", test_path("r.db"), "--what-if", AMPLE).out, "r.db#1' --set faults=null");
}

Test(what_if, bandwidth_is_doubled_however_it_was_given)
{
    static const char *const systems[] = {
        "system={fabric: [{kind: ring, size: 2, chip_bandwidth: 1 GB/s}]}",
        "system={fabric: [{kind: fat-tree, size: 2, leaf: 2, bandwidth: 9 GB/s}], nic_bandwidth: 1 GB/s}"};
    for (size_t i = 0; i < COUNT_OF(systems); i++)
        ASSERT_NEAR(test_number(advice_about(ADVISE(pair, systems[i]), "bandwidth"), "time_s"), 2, 1e-9);
}

Test(what_if, all_advice_is_ranked_fits_and_repeats)
{
    const struct value *analysis =
        ADVISE(training, "placement=random", "system.fabric.1={rails: false, leaf: 1, oversubscription: 4}");
    double previous_s = 0;
    VEC_EACH(advice, &test_find(analysis, "what_if")->children) {
        const struct value *summary = rerun(*advice);
        cr_assert_eq(test_number(summary, "time_s"), test_number(*advice, "time_s"));
        cr_assert_str_eq(test_json(summary, "fits_memory"), "true");
        cr_assert_geq(test_number(*advice, "time_s"), previous_s);
        previous_s = test_number(*advice, "time_s");
    }
    for (const char *const *words = (const char *const[]){"by the topology", "1:1", "scale-up domain", NULL}; *words;
         words++)
        cr_assert_gt(test_number(advice_about(analysis, *words), "gain"), 0.1, "%s", *words);
    cr_assert_lt(test_number(advice_about(analysis, "recompute to full"), "gain"), 0);
}

/* Packed, each ring of 8 moves 2 * 7/8 of 1 GB at 50 GB/s. */
Test(what_if, interleaved_jobs_are_packed)
{
    const struct value *analysis =
        ADVISE(test_read("scenarios/examples/shared-fabric.yaml"), "workload.jobs.0.placement=0-3,8-11");
    ASSERT_NEAR(test_number(advice_about(analysis, "place job first"), "time_s"), 0.035, 1e-9);
}

Test(what_if, a_fault_that_stops_the_job_is_mended)
{
    const struct value *analysis =
        ADVISE(pair, "faults=[{kind: chip-slow, chip: 0, factor: 0.5}, {kind: chip-down, chip: 1}]");
    cr_assert_eq(test_find(analysis, "what_if")->children.count, 2);
    ASSERT_NEAR(test_number(advice_about(analysis, "all 2"), "time_s"), 3, 1e-9);
    ASSERT_NEAR(test_number(advice_about(analysis, "chip-down of chip 1"), "time_s"), 4, 1e-9);
}

/* On the critical path the slower chip seems to cost 3 s; once it is mended, the other holds the job for 1 s more. */
Test(what_if, a_cost_is_what_mending_gains_or_else_an_estimate)
{
    const struct value *analysis =
        ADVISE(pair, "system.fabric.0.size=8", "workload.ops.1={op: barrier}",
               "faults=[{kind: chip-slow, chip: 1, factor: 0.25}, {kind: chip-slow, chip: 5, factor: 0.5}]");
    cr_assert_str_eq(test_text(analysis, "findings.0.cost_from"), "rerun");
    ASSERT_NEAR(test_number(analysis, "findings.0.cost_s"), 2, 1e-6);
    analysis = answer(PODSIM("analyze", test_path("r.db"), "--what-if", "--json", "--time-limit", "0"));
    cr_assert_str_eq(test_text(analysis, "findings.0.cost_from"), "estimate");
    ASSERT_NEAR(test_number(analysis, "findings.0.cost_s"), 3, 1e-6);
    cr_assert_str_eq(test_json(analysis, "what_if"), "[]");
    ASSERT_CONTAINS(test_json(analysis, "notes"), "no time");
}

Test(what_if, a_deadlock_gets_virtual_channels)
{
    const struct value *analysis =
        ADVISE("{system: {transport: lossless, fabric: [{kind: ring, size: 8, bandwidth: 25 GB/s, latency: 1 us}]},"
               " workload: {kind: collective, op: all_to_all, algorithm: direct, size: 4 MiB}}",
               "system.transport.pause=16 KiB");
    cr_assert_str_eq(test_text(analysis, "findings.0.cause"), "buffer-deadlock");
    cr_assert_str_eq(test_text(rerun(advice_about(analysis, "2 virtual channels")), "outcome"), "completed");
    cr_assert_str_eq(test_text(rerun(advice_about(analysis, "congestion control")), "outcome"), "completed");
}

Test(what_if, gains_are_not_against_a_time_that_does_not_repeat)
{
    STORE_RUN(test_path("r.db"), pair);
    edit_database(test_path("r.db"), "UPDATE runs SET time_s = 30");
    const struct value *analysis = answer(PODSIM("analyze", test_path("r.db"), "--what-if", "--json", AMPLE));
    ASSERT_NEAR(test_number(advice_about(analysis, "bandwidth"), "gain"), 1 / 3.0, 1e-9);
    ASSERT_CONTAINS(test_json(analysis, "notes"), "another result");
}

Test(compare, the_difference_is_divided_among_settings_and_parts)
{
    const char *database = test_path("r.db");
    STORE_RUN(database, pair);
    ASSERT_CONTAINS(PODSIM("compare", database).err, "only one run");
    STORE_RUN(database, pair, "system.fabric.0.bandwidth=2 GB/s", "faults=[{kind: chip-slow, chip: 1, factor: 0.25}]",
              "seed=9");
    const struct value *comparison = answer(PODSIM("compare", database, "--json", AMPLE));
    ASSERT_NEAR(test_number(comparison, "difference_s"), 2, 1e-9);
    cr_assert_eq(test_find(comparison, "causes")->children.count, 3);
    ASSERT_CONTAINS(test_text(comparison, "causes.0.change"), "faults: unset to");
    ASSERT_NEAR(test_number(comparison, "causes.0.difference_s"), 3, 1e-9);
    ASSERT_NEAR(test_number(comparison, "causes.1.difference_s"), -1, 1e-9);
    cr_assert_eq(test_number(comparison, "causes.2.difference_s"), 0);
    cr_assert_str_eq(test_text(comparison, "parts.0.part"), "compute");
    ASSERT_NEAR(test_number(comparison, "parts.1.difference_s"), -1, 1e-9);
    ASSERT_CONTAINS(PODSIM("compare", TEXT("%s#2", database), TEXT("%s#1", database), AMPLE).out, "40.0% less time");
}

Test(compare, settings_that_cannot_run_apart_share_a_cause)
{
    const char *database = test_path("r.db");
    STORE_RUN(database, training, "workload.parallel={tp: 4, dp: 4}");
    STORE_RUN(database, training, "workload.parallel={tp: 4, dp: 2, pp: 2}", "system.chip=h200");
    const struct value *comparison = answer(PODSIM("compare", database, "--json", AMPLE));
    cr_assert_eq(test_find(comparison, "causes")->children.count, 2);
    ASSERT_CONTAINS(test_json(comparison, "causes"), "{\"workload.parallel.dp\":2,\"workload.parallel.pp\":2}");
    ASSERT_NEAR(test_number(comparison, "causes.0.difference_s") + test_number(comparison, "causes.1.difference_s"),
                test_number(comparison, "difference_s"), 1e-9);
}

Test(compare, a_run_that_failed_has_no_time_to_compare)
{
    STORE_RUN(test_path("r.db"), pair);
    STORE_RUN(test_path("r.db"), pair, "faults=[{kind: chip-down, chip: 1}]");
    const struct value *comparison = answer(PODSIM("compare", test_path("r.db"), "--json"));
    cr_assert_null(test_find(comparison, "difference_s"));
    cr_assert_str_eq(test_text(comparison, "runs.1.cause"), "dead-rank");
}

Test(summary, a_column_of_times_has_one_unit)
{
    /* The step takes milliseconds, and the small model's optimizer only microseconds. */
    STORE_RUN(test_path("r.db"), training, "workload.model={layers: 2, hidden: 256, heads: 4, vocab: 512}");
    const char *column = strstr(PODSIM("run", test_path("r.db")).out, "Where the mean rank's step goes");
    ASSERT_CONTAINS(column, " ms ");
    cr_assert_null(strstr(column, " us "), "%s", column);
}
