/* The report as a file and a command. What it draws is tested in a browser, in tests/report/. */
#include "base/json.h"
#include "tests/support/support.h"

#include <unistd.h>
#include <zlib.h>

#define PAIR "system: {fabric: [{kind: switch, size: 2, bandwidth: 1 GB/s, latency: 0}]}\n"
#define SECOND PAIR "workload: {kind: program, ops: [{op: compute, time: 1 s}]}\n"

static const char *store(const char *yaml)
{
    struct outcome run = PODSIM("run", test_write("scenario.yaml", yaml), "-o", test_path("runs.db"));
    cr_assert_leq(run.status, 1, "%s", run.err);
    return test_path("runs.db");
}

#define REPORT(...) page_of(PODSIM("report", __VA_ARGS__, "-o", test_path("page.html")))

static const char *page_of(struct outcome outcome)
{
    cr_assert_eq(outcome.status, 0, "%s", outcome.err);
    return test_read(test_path("page.html"));
}

static const char *element_text(const char *page, const char *id)
{
    const char *start = strstr(page, arena_printf(test_arena(), " id=\"%s\">", id));
    if (!start)
        return NULL;
    start = strchr(start, '>') + 1;
    return arena_printf(test_arena(), "%.*s", (int)strcspn(start, "<"), start);
}

static const struct value *parse(const char *json, size_t size)
{
    struct error error = {0};
    const struct value *value = value_from_json(test_arena(), "page", json, size, &error);
    cr_assert_not_null(value, "%s", error.message);
    return value;
}

static const struct value *runs_of(const char *page)
{
    const char *json = element_text(page, "runs");
    return parse(json, strlen(json));
}

static const struct value *details_of(const char *page, const char *id)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    const char *text = element_text(page, id);
    cr_assert_not_null(text);
    unsigned char *deflated = arena_alloc(test_arena(), strlen(text), 1);
    size_t bit = 0;
    for (; *text && *text != '='; text++)
        for (int place = 5; place >= 0; place--, bit++)
            deflated[bit / 8] |= ((strchr(digits, *text) - digits) >> place & 1) << (7 - bit % 8);
    uLongf size = 1 << 22;
    char *json = arena_alloc(test_arena(), size, 1);
    cr_assert_eq(uncompress((Bytef *)json, &size, deflated, bit / 8), Z_OK);
    return parse(json, size);
}

/* Adds copies of run 1's summary, in which run n takes n seconds. */
static void add_copies(const char *database, int count, int padding)
{
    test_query(database,
               arena_printf(test_arena(),
                            "WITH RECURSIVE copies (n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM copies WHERE n <= %d) "
                            "INSERT INTO runs (name, seed, scenario, params, outcome, time_s, summary, detail) "
                            "SELECT name, seed, scenario, params, outcome, n, json_set(summary, '$.time_s', n, "
                            "'$.case', hex(zeroblob(%d))), 'summary' FROM copies, runs WHERE run_id = 1",
                            count, padding / 2));
}

Test(report, lists_runs_best_first_and_each_once)
{
    store(PAIR "workload: {kind: program, ops: [{ranks: 0, op: barrier}]}\n");
    store(PAIR "workload: {kind: program, ops: [{op: compute, time: 2 s}]}\n");
    const char *database = store(SECOND), *second = arena_printf(test_arena(), "%s#2", database);
    const struct value *all = runs_of(REPORT(second, database));
    cr_assert_eq(test_find(all, "runs")->children.count, 3);
    cr_assert_eq(test_number(all, "runs.0.id"), 3);
    cr_assert_eq(test_number(all, "runs.1.id"), 2);
    cr_assert_str_eq(test_text(all, "runs.2.outcome"), "hang");
    cr_assert_eq(test_find(runs_of(REPORT(second)), "runs")->children.count, 1);
}

Test(report, link_heat_is_bytes_over_capacity)
{
    /* 1 GB from chip 0 in the first second of four, and 1 GB back in the last. */
    const char *database = store(PAIR "workload: {kind: traffic, messages: [{src: 0, dst: 1, size: 1 GB}, "
                                      "{src: 1, dst: 0, size: 1 GB, start: 3 s}]}\n");
    const struct value *tier = test_find(details_of(REPORT(database), "details-0"), "fabric.tiers.0");
    cr_assert_eq(test_number(tier, "link_count"), 2);
    cr_assert_eq(test_number(tier, "bytes"), 4e9);
    cr_assert_eq(test_number(tier, "links.2"), 2500);
    cr_assert_eq(test_number(tier, "links.3"), 10000);
}

Test(report, keeps_the_ranks_that_matter_when_there_is_no_room_for_all)
{
    /* 64 distinct timelines of 1,001 operations, in a twelfth of the page. Rank 37 computes the longest. */
    struct text yaml = {.arena = test_arena()};
    text_printf(&yaml, "system: {fabric: [{kind: switch, size: 64, bandwidth: 1 GB/s, latency: 0}]}\n"
                       "workload: {kind: program, ops: [{op: repeat, times: 1000, ops: [{op: compute, time: 1 us}]}");
    for (int rank = 0; rank < 64; rank++)
        text_printf(&yaml, ", {ranks: %d, op: compute, time: %d us}", rank, rank == 37 ? 100 : rank + 1);
    text_printf(&yaml, "]}\n");
    const char *database = store(yaml.data);
    add_copies(database, 11, 0);
    const struct value *timeline = test_find(details_of(REPORT(database, "--ranks", "63"), "details-0"), "timeline");
    cr_assert_eq(test_number(timeline, "distinct"), 64);
    cr_assert_lt(test_find(timeline, "ops")->children.count, 64);
    cr_assert_geq(test_number(timeline, "of_rank.37"), 0);
    cr_assert_geq(test_number(timeline, "of_rank.63"), 0);
    cr_assert_eq(test_number(timeline, "of_rank.61"), -1);
}

Test(report, stays_under_ten_megabytes_with_too_many_runs)
{
    const char *database = store(SECOND);
    add_copies(database, 1200, 10000);
    const char *page = REPORT(database);
    cr_assert_lt(strlen(page), 10000000);
    const struct value *all = runs_of(page);
    cr_assert_eq(test_find(all, "runs")->children.count + test_number(all, "omitted"), 1201);
    cr_assert_eq(test_number(all, "runs.200.time_s"), 201);
    cr_assert_not_null(element_text(page, "details-200"));
}

Test(report, names_cannot_become_markup)
{
    const char *page = REPORT(store(SECOND "name: </script><u>&\n"), "--title", "<u>\"");
    cr_assert_null(strstr(page, "<u>"));
    ASSERT_CONTAINS(page, "<h1>&#60;u&#62;&#34;</h1>");
    cr_assert_str_eq(test_text(runs_of(page), "runs.0.name"), "</script><u>&");
}

Test(report, refuses_what_it_cannot_use_and_writes_nothing)
{
    const char *database = store(SECOND), *page = test_path("page.html");
    const struct {
        const char *operand, *output, *message;
        int status;
    } cases[] = {
        {test_path("absent.db"), page, "absent.db", 2},
        {test_path("scenario.yaml"), page, "scenario.yaml", 2},
        {arena_printf(test_arena(), "%s#7", database), page, "no run 7", 2},
        {database, database, "names a database", 2},
        {database, test_path("absent/page.html"), "page.html", 3},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct outcome outcome = PODSIM("report", cases[i].operand, "-o", cases[i].output);
        cr_assert_eq(outcome.status, cases[i].status, "%s", outcome.err);
        ASSERT_CONTAINS(outcome.err, cases[i].message);
    }
    ASSERT_CONTAINS(PODSIM("report", database, "--ranks", "3-x", "-o", page).err, "--ranks");
    test_query(database, "DELETE FROM runs");
    ASSERT_CONTAINS(PODSIM("report", database, "-o", page).err, "holds no runs");
    cr_assert_neq(access(page, F_OK), 0);
}

Test(report, names_files_without_their_folders)
{
    const char *table = test_write("my traffic/rows.csv", "src,dst,size,colour\n0,1,1 GB,red\n");
    const char *scenario = test_write("s.yaml", PAIR "workload: {kind: traffic}\n"), *database = test_path("runs.db");
    const char *set = arena_printf(test_arena(), "workload.file=%s", table);
    cr_assert_eq(PODSIM("run", scenario, "--set", set, "-o", database).status, 0);
    const char *page = REPORT(database), *details = test_json(details_of(page, "details-0"), "words");
    for (const char *const *text = (const char *const[]){page, details, NULL}; *text; text++) {
        cr_assert(strstr(*text, "rows.csv") && strstr(*text, "GB/s"));
        cr_assert_null(strstr(*text, test_path("")));
        cr_assert_null(strstr(*text, "my traffic"));
    }
}
