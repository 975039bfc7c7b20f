/* Checks the importers against real dumps and traces: validate-imports DATA SCRATCH. */
#include "base/os/output.h"
#include "base/ranks.h"
#include "models/diagnosis/diagnosis.h"
#include "scenarios/import/flight_recorder/flight_recorder.h"
#include "scenarios/scenario.h"

#include <glob.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct checker {
    struct arena *arena;
    const char *data, *scratch;
    struct error error;
    int32_t failures;
};

static struct import start(struct checker *checker, const char *kind, const char *folder)
{
    struct import import = {.arena = checker->arena,
                            .error = &checker->error,
                            .path = arena_printf(checker->arena, "%s/%s/%s", checker->data, kind, folder),
                            .table_name = "validate-imports.csv"};
    import_start(&import, kind);
    return import;
}

/* Through its files, as a user would. Null on error. */
static const struct value *replay(struct checker *checker, const struct import *import, const char *set)
{
    const char *path = arena_printf(checker->arena, "%s/validate-imports.yaml", checker->scratch);
    struct text text = import_scenario_text(import);
    struct scenario_changes changes = {.sets = {&set, set != NULL, 1}};
    struct scenario scenario = {0};
    struct trial trial = {0};
    bool ok = (!import->table.length || file_write(path_beside(checker->arena, path, import->table_name),
                                                   import->table.data, import->table.length, &checker->error)) &&
              file_write(path, text.data, text.length, &checker->error) &&
              scenario_load(checker->arena, path, &changes, &scenario, &checker->error) &&
              scenario_run(checker->arena, &scenario, NULL, &trial, &checker->error);
    return ok ? trial.summary : NULL;
}

static int32_vec culprits(struct arena *arena, const struct value *summary)
{
    const struct value *diagnoses = value_get(summary, "diagnoses");
    struct run_verdict all = {0};
    for (int32_t i = 0; diagnoses && i < diagnoses->children.count; i++)
        VEC_PUSH(arena, &all.diagnoses,
                 (struct diagnosis){.ranks = ranks_of_list(arena, value_get(diagnoses->children.items[i], "ranks"))});
    return verdict_culprits(arena, &all);
}

/* "dead-rank 12,14" */
static const char *verdict(struct checker *checker, const struct value *summary)
{
    if (!summary)
        return arena_text(checker->arena, checker->error.message);
    int32_vec ranks = culprits(checker->arena, summary);
    const char *cause = value_get_text(value_get(summary, "diagnosis"), "cause", NULL);
    return cause ? arena_printf(checker->arena, "%s %s", cause, format_ranges(ranks.items, ranks.count).text) : "none";
}

static const char *mark(struct checker *checker, bool ok)
{
    checker->failures += !ok;
    return ok ? "ok" : "WRONG";
}

/* The verdict with the files in reverse order, and without the one at `left_out`. */
static const char *verdict_without(struct checker *checker, const char *folder, const glob_t *files, size_t left_out)
{
    struct import import = start(checker, "flight-recorder", folder);
    struct dump_pool pool = {.arena = checker->arena};
    dump_vec dumps = {0};
    bool ok = true;
    for (size_t i = files->gl_pathc; ok && i-- > 0;) {
        struct input input;
        struct dump *dump = NULL;
        ok = input_open(&input, files->gl_pathv[i], &checker->error) &&
             dump_read(&pool, &input, path_has_suffix(input.path, ".json"), &dump, &checker->error);
        input_close(&input);
        if (dump && i != left_out)
            VEC_PUSH(checker->arena, &dumps, dump);
    }
    return verdict(checker, ok && flight_recorder_diagnose(&import, &dumps) ? import.report : NULL);
}

static void check_dumps(struct checker *checker, const char *folder, const char *expected)
{
    struct import import = start(checker, "flight-recorder", folder);
    bool imported = import_flight_recorder(&import);
    const char *found = verdict(checker, imported ? import.report : NULL);
    const char *replayed = imported ? verdict(checker, replay(checker, &import, NULL)) : found;
    bool ok = strcmp(found, expected) == 0 && strcmp(replayed, expected) == 0;

    glob_t files;
    int32_t same = 0, tried = 0;
    int32_vec blamed = culprits(checker->arena, import.report);
    /* Where the only sign of the fault is a missing dump, a second one cannot be told from it. */
    bool complete = imported && !value_get(import.report, "missing_ranks")->children.count;
    if (glob(arena_printf(checker->arena, "%s/*", import.path), 0, NULL, &files) == 0) {
        ok &= strcmp(verdict_without(checker, folder, &files, SIZE_MAX), expected) == 0;
        for (size_t i = 0; complete && i < files.gl_pathc; i++) {
            if (ranks_contain(&blamed, (int32_t)strtol(strrchr(files.gl_pathv[i], '_') + 1, NULL, 10)))
                continue;
            tried++;
            same += strcmp(verdict_without(checker, folder, &files, i), expected) == 0;
        }
        globfree(&files);
    }
    printf("%-42s %-20s %-20s %2d of %-2d %s\n", folder, found, replayed, same, tried,
           mark(checker, ok && same == tried));
}

static void check_all_dumps(struct checker *checker)
{
    /* The faults of nccl_c and nccl_d are not given with the data: theirs were worked out from the entries. */
    static const char *const sets[][2] = {
        {"gloo_healthy", "none"},
        {"gloo_skip_all_reduce", "missing-call 2"},
        {"gloo_skip_all_reduce/after_error", "missing-call 2"},
        {"gloo_size_mismatch", "size-mismatch 3"},
        {"gloo_cyclic_subgroups", "cyclic-wait 1-2"},
        {"gloo_dead_rank", "dead-rank 1"},
        {"gloo_skip_then_shift", "missing-call 1"},
        {"nccl_gpu_error", "dead-rank 12,14"},
        {"nccl_host_stall", "missing-call 9,14"},
        {"nccl_c", "dead-rank 9,14"},
        {"nccl_d", "missing-call 10,15"},
    };
    printf("%-42s %-20s %-20s %s\n", "flight recorder", "from the dumps", "in the replay",
           "same, less an innocent dump");
    for (size_t i = 0; i < COUNT_OF(sets); i++) {
        bool both_formats = sets[i][0][0] == 'g';
        check_dumps(checker, arena_printf(checker->arena, "%s%s", sets[i][0], both_formats ? "/pickle" : ""),
                    sets[i][1]);
        if (both_formats)
            check_dumps(checker, arena_printf(checker->arena, "%s/json", sets[i][0]), sets[i][1]);
    }
}

static void check_time(struct checker *checker, const char *kind, const char *folder, const char *set,
                       double expected_s, double tolerance)
{
    struct import import = start(checker, kind, folder);
    bool imported = strcmp(kind, "kineto") == 0 ? import_kineto(&import) : import_chakra(&import);
    const struct value *summary = imported ? replay(checker, &import, set) : NULL;
    double step_s = value_get_number(summary, "step_time_s", NAN), error = step_s / expected_s - 1;
    printf("%-7s %-20s %12.3f %12.3f %+7.2f%% %s\n", kind, folder, expected_s * 1e6, step_s * 1e6, error * 100,
           mark(checker, fabs(error) <= tolerance));
    if (!summary)
        puts(checker->error.message);
}

static void check_traces(struct checker *checker)
{
    printf("\n%-28s %12s %12s\n", "trace", "expected us", "replayed us");
    /* From the first rank's start to the last rank's end, by the ProfilerStep spans; the mean of three for the second.
     */
    check_time(checker, "kineto", "param_dlrm_8gpu", NULL, 20823e-6, 0.1);
    check_time(checker, "kineto", "hta_ddp_rank0_of_2", NULL, (222442e-6 + 219727e-6 + 224936e-6) / 3, 0.1);
    /* ASTRA-sim 2.0's times, which include a delay of 10 ns at the end of each message. */
    check_time(checker, "chakra", "astra_allreduce_4",
               "system.fabric=[{kind: ring, size: 4, bandwidth: 100 GB/s, latency: 1 us}]", 21796e-9, 0.005);
    check_time(checker, "chakra", "tp2_pp2",
               "system.fabric=[{kind: full-mesh, size: 4, bandwidth: 100 GB/s, latency: 1 us}]", 514775e-9, 0.005);
    /* ASTRA-sim's switch stores and forwards. Here 7/8 MiB leaves each chip, and crosses two links. */
    check_time(checker, "chakra", "astra_alltoall_8", NULL, 7 * 131072 / 100e9 + 2e-6, 1e-6);

    struct import import = start(checker, "chakra", "unmatched_recv");
    const char *found = verdict(checker, import_chakra(&import) ? replay(checker, &import, NULL) : NULL);
    printf("%-7s %-20s %s %s\n", "chakra", "unmatched_recv", found,
           mark(checker, strcmp(found, "unmatched-p2p 0-1") == 0));

    import = start(checker, "chakra", "mlcommons_pytorch");
    import.rank_count = 2;
    bool ran = import_chakra(&import) && value_get(replay(checker, &import, NULL), "step_time_s");
    const struct value *flaws = value_get(import.report, "flaws");
    double nodes = value_get_number(import.report, "operations", 0);
    double dangling = value_get_number(flaws, "dangling_dependencies", 0);
    double unsized = value_get_number(flaws, "host_calls_without_size", 0);
    printf("%-7s %-20s %.0f nodes, %.0f dangling dependencies, %.0f collectives with no size %s\n", "chakra",
           "mlcommons_pytorch", nodes, dangling, unsized,
           mark(checker, ran && nodes == 3664 && dangling == 1277 && unsized == 14));
}

int main(int count, char **arguments)
{
    if (count != 3) {
        fputs("usage: validate-imports DATA SCRATCH\n", stderr);
        return STATUS_BAD_INPUT;
    }
    struct checker checker = {.arena = arena_create(NULL), .data = arguments[1], .scratch = arguments[2]};
    check_all_dumps(&checker);
    check_traces(&checker);
    arena_destroy(checker.arena);
    return checker.failures > 0;
}
