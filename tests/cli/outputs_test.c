/* No slip in a command line destroys a file. */
#include "tests/support/support.h"

#include <unistd.h>

#define SCENARIO "system: dgx-h100\nworkload: {kind: program, ops: [{op: barrier, ranks: 0}]}\n"
#define LOG                                                                                                            \
    "# Collective test starting: all_reduce_perf\n"                                                                    \
    "1048576 262144 float sum -1 50.0 20.97 36.70 0 50.0 20.97 36.70 0\n"
#define TRACE                                                                                                          \
    "{\"traceEvents\": [{\"ph\": \"X\", \"cat\": \"kernel\", \"name\": \"gemm\", \"tid\": 7, \"ts\": 1, \"dur\": 9}]}"

enum { REPORT, PERFETTO, CSV, IMPORT, CALIBRATE, JUNIT, MINIMIZE, WRITER_COUNT };

static struct outcome write_to(int writer, const char *output)
{
    const char *scenario = test_path("in.yaml"), *database = test_path("runs.db");
    const char *const commands[WRITER_COUNT][8] = {
        [REPORT] = {"report", database, "-o", output},
        [PERFETTO] = {"export", database, "--format", "perfetto", "-o", output},
        [CSV] = {"export", database, "--format", "csv", "-o", output},
        [IMPORT] = {"import", "kineto", test_path("trace.json"), "-o", output},
        [CALIBRATE] = {"calibrate", scenario, test_path("a.log"), "--ranks", "8", "-o", output},
        [JUNIT] = {"check", scenario, "--junit", output},
        [MINIMIZE] = {"explore", scenario, "--minimize", output},
    };
    return test_podsim(commands[writer]);
}

static void write_inputs(void)
{
    test_write("a.log", LOG);
    test_write("trace.json", TRACE);
    cr_assert_eq(PODSIM("run", test_write("in.yaml", SCENARIO), "-o", test_path("runs.db")).status, 1);
}

static void assert_refused(int writer, const char *path)
{
    const char *before = test_read(path);
    struct outcome outcome = write_to(writer, path);
    cr_assert_eq(outcome.status, 2, "writer %d, %s: %s", writer, path, outcome.err);
    ASSERT_CONTAINS(outcome.err, path);
    cr_assert_str_eq(test_read(path), before);
}

Test(outputs, leave_files_of_other_kinds, .init = write_inputs)
{
    const char *const others[] = {test_path("a.log"),
                                  test_path("trace.json"),
                                  test_path("runs.db"),
                                  test_write("system.yaml", "preset: dgx-h100\nchips: 16\n"),
                                  test_write("outages.csv", "node,start,end\n1,2,3\n"),
                                  test_write("index.html", "<!DOCTYPE html>\n<p>Mine</p>\n")};
    for (int writer = 0; writer < WRITER_COUNT; writer++) {
        for (size_t i = 0; i < COUNT_OF(others); i++)
            assert_refused(writer, others[i]);
        if (writer != IMPORT)
            assert_refused(writer, test_path("in.yaml"));
    }
    cr_assert_eq(symlink(test_path("in.yaml"), test_path("link.yaml")), 0);
    assert_refused(MINIMIZE, test_path("link.yaml"));
}

Test(outputs, replace_an_empty_file_and_their_own_kind, .init = write_inputs)
{
    for (int writer = 0; writer < WRITER_COUNT; writer++) {
        const char *path = test_write(arena_printf(test_arena(), "out%d", writer), "");
        for (int round = 0; round < 2; round++) {
            struct outcome outcome = write_to(writer, path);
            cr_assert_leq(outcome.status, 1, "%s", outcome.err);
            cr_assert_str_not_empty(test_read(path));
        }
    }
}

Test(outputs, an_import_leaves_another_scenarios_table, .init = write_inputs)
{
    cr_assert_eq(write_to(IMPORT, test_path("job.yaml")).status, 0);
    struct outcome outcome = write_to(IMPORT, test_path("job.yml"));
    cr_assert_eq(outcome.status, 2);
    ASSERT_CONTAINS(outcome.err, "job.trace.csv holds the rows of");
    test_write("mine.trace.csv", "time,note\n1,mine\n");
    cr_assert_eq(write_to(IMPORT, test_path("mine.yaml")).status, 2);
    cr_assert_str_eq(test_read(test_path("mine.trace.csv")), "time,note\n1,mine\n");
}
