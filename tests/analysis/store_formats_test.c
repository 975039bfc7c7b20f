/* A database of each released format still opens, and migration works. `make store-fixture` adds a format's dump. */
#include "analysis/store/store.h"
#include "tests/support/support.h"

#include <iconv.h>

static const char *released(int format)
{
    const char *path = test_path(arena_printf(test_arena(), "format-%d.db", format));
    const char *dump = test_read(arena_printf(test_arena(), "tests/analysis/formats/format-%d.sql", format));
    sqlite3 *connection;
    cr_assert_eq(sqlite3_open(path, &connection), SQLITE_OK);
    cr_assert_eq(sqlite3_exec(connection, dump, NULL, NULL, NULL), SQLITE_OK, "%s", sqlite3_errmsg(connection));
    sqlite3_close(connection);
    cr_assert_eq(test_query_number(path, "PRAGMA user_version"), format);
    return path;
}

/* The figures follow from formats/fixture.yaml. */
static void assert_holds_the_fixture(const char *path)
{
    cr_assert_str_eq(test_query(path, "SELECT name, outcome, time_s FROM runs WHERE run_id = 1"),
                     "fixture|completed|3.0");
    cr_assert_str_eq(test_query(path, "SELECT rank, end_s FROM ops WHERE run_id = 1 AND kind = 'compute' ORDER BY 1"),
                     "0|1.0\n1|2.0");
    cr_assert_str_eq(test_query(path, "SELECT count(*), sum(bytes), min(start_s) FROM messages WHERE run_id = 1"),
                     "2|2000000000|2.0");
    ASSERT_NEAR(test_query_number(path, "SELECT sum(bytes) FROM link_usage WHERE run_id = 1"), 2e9, 1e-6);
    cr_assert_str_eq(test_query(path, "SELECT kind FROM events WHERE run_id = 1"), "chip-slow");
    cr_assert_eq(test_query_number(path, "SELECT count(DISTINCT chip) FROM temperatures WHERE run_id = 1"), 2);
    cr_assert_gt(test_query_number(path, "SELECT count(*) FROM sensors WHERE run_id = 1"), 0);
}

Test(store_formats, each_released_format_is_read_run_again_and_added_to)
{
    for (int format = 1; format <= STORE_FORMAT; format++) {
        const char *path = released(format);
        struct outcome again = PODSIM("run", path, "-o", path, "--json");
        cr_assert_eq(again.status, 0, "%s", again.err);
        ASSERT_NEAR(test_number(again.json, "time_s"), 3, 1e-9);
        cr_assert_eq(test_query_number(path, "PRAGMA user_version"), STORE_FORMAT);
        cr_assert_eq(test_query_number(path, "SELECT count(*) FROM runs"), 2);
        assert_holds_the_fixture(path);
    }
}

Test(store_formats, a_stored_file_whose_encoding_was_guessed_is_run_again)
{
    static const char *const saved[][2] = {
        {"WINDOWS-1252", "```csv\nfrom,to,bandwidth,latency\n0,1,1 GB/s,0 \u00b5s\n```\n"},
        {"UTF-16BE", "from,to,bandwidth,latency\r\n0,1,1 GB/s,0\r\n"},
        {"UTF-32", "from,to,bandwidth,latency\n0,1,1 GB/s,0\n"}};
    const char *path = released(1);
    for (size_t i = 0; i < COUNT_OF(saved); i++) {
        char bytes[256], *in = (char *)saved[i][1], *end = bytes;
        iconv_t converter = iconv_open(saved[i][0], "UTF-8");
        cr_assert_eq(iconv(converter, &in, &(size_t){strlen(in)}, &end, &(size_t){sizeof bytes}), 0);
        iconv_close(converter);
        struct text sql = {.arena = test_arena()};
        text_printf(&sql, "UPDATE file_contents SET content = X'");
        for (const char *at = bytes; at < end; at++)
            text_printf(&sql, "%02x", (unsigned char)*at);
        text_printf(&sql, "' WHERE digest = (SELECT digest FROM file_names WHERE name = 'fixture.csv')");
        test_query(path, sql.data);
        struct outcome again = PODSIM("run", path, "--json");
        cr_assert_eq(again.status, 0, "%s: %s", saved[i][0], again.err);
        ASSERT_NEAR(test_number(again.json, "time_s"), 3, 1e-9);
    }
}

/* This fails if the script of a released format is edited, where a new format is needed. */
Test(store_formats, a_migrated_file_has_the_tables_of_a_new_one)
{
    const char *tables = "SELECT m.type, m.name, c.name, c.type FROM sqlite_master m "
                         "LEFT JOIN pragma_table_info(m.name) c ORDER BY m.name, c.cid";
    cr_assert_eq(PODSIM("run", "tests/analysis/formats/fixture.yaml", "-o", test_path("new.db")).status, 0);
    for (int format = 1; format <= STORE_FORMAT; format++) {
        const char *path = released(format);
        struct error error;
        struct store *store = store_open(test_arena(), path, &error);
        cr_assert(store && store_close(store), "%s", error.message);
        cr_assert_str_eq(test_query(path, tables), test_query(test_path("new.db"), tables));
    }
}

static bool opens_with(const char *path, const char *const *scripts, struct error *error)
{
    struct store *store = store_open_formats(test_arena(), path, scripts, error);
    return store && store_close(store);
}

Test(store_formats, later_scripts_run_once_each_and_in_order)
{
    const char *const scripts[] = {"SELECT format_1_is_not_made_again", "CREATE TABLE notes AS SELECT name FROM runs",
                                   "UPDATE notes SET name = name || ' 3'", NULL};
    const char *path = released(1);
    struct error error;
    for (int opening = 0; opening < 2; opening++)
        cr_assert(opens_with(path, scripts, &error), "%s", error.message);
    cr_assert_eq(test_query_number(path, "PRAGMA user_version"), 3);
    cr_assert_str_eq(test_query(path, "SELECT name FROM notes"), "fixture 3");
    assert_holds_the_fixture(path);
    cr_assert_not(opens_with(path, (const char *const[]){scripts[0], scripts[1], NULL}, &error));
    ASSERT_CONTAINS(error.message, "format 3, from a newer podsim; this one knows formats up to 2");
}

Test(store_formats, a_migration_that_fails_half_way_changes_nothing)
{
    const char *path = released(1);
    struct error error;
    cr_assert_not(
        opens_with(path, (const char *const[]){"", "DELETE FROM runs", "SELECT no_such_column", NULL}, &error));
    cr_assert_eq(test_query_number(path, "PRAGMA user_version"), 1);
    assert_holds_the_fixture(path);
}
