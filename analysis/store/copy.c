/* Copies a run from one database to another. It goes by the tables that it finds, so a new table needs no code here. */
#include "analysis/store/run.h"

#include <string.h>

/* Inserts each row that `select` gives. `first` is SQL for the first column, in which ?1 is the old value. */
static void copy_rows(struct store *to, struct store *from, const char *table, sqlite3_stmt *select, const char *first)
{
    struct text sql = {.arena = to->arena};
    bool shared = strcmp(table, "file_contents") == 0;
    text_printf(&sql, "INSERT OR %s INTO %s VALUES (%s", shared ? "IGNORE" : "FAIL", table, first);
    int width = sqlite3_column_count(select);
    for (int column = 1; column < width; column++)
        text_printf(&sql, ", ?%d", column + 1);
    text_printf(&sql, ")");
    sqlite3_stmt *insert = from->failed ? NULL : store_query(to, sql.data, 0);
    while (!to->failed && store_next(from, select)) {
        for (int column = 0; column < width; column++)
            sqlite3_bind_value(insert, column + 1, sqlite3_column_value(select, column));
        store_check(to, sqlite3_step(insert));
        sqlite3_reset(insert);
    }
    sqlite3_finalize(insert);
}

int64_t store_copy_run(struct store *to, struct store *from, int64_t run_id)
{
    long long old_id = run_id;
    if (!store_integer(from, "SELECT count(*) FROM runs WHERE run_id = ?1", run_id) && !from->failed)
        from->failed = !FAIL(from->error, "%s has no run %lld", from->path, old_id);
    copy_rows(to, from, "runs", store_query(from, "SELECT * FROM runs WHERE run_id = ?1", run_id), "NULL");
    long long new_id = sqlite3_last_insert_rowid(to->connection);
    copy_rows(to, from, "file_contents",
              store_query(
                  from, "SELECT * FROM file_contents WHERE digest IN (SELECT digest FROM file_names WHERE run_id = ?1)",
                  run_id),
              "?1");

    /* A run's tables are those that its deletion empties, and so not any that a user added. */
    STORE_EACH(tables, to,
               "SELECT t.name, c.name = 'id' FROM sqlite_master t, pragma_table_info(t.name) c, sqlite_master d "
               "WHERE t.type = 'table' AND c.cid = 0 AND c.name IN ('id', 'run_id') AND d.name GLOB 'delete_run*' "
               "AND instr(d.sql, 'DELETE FROM ' || t.name || ' WHERE') ORDER BY 1",
               0) {
        const char *table = store_text(to, tables, 0);
        bool numbered = sqlite3_column_int(tables, 1);
        const char *rows = numbered ? "id BETWEEN ?1 << 32 AND ((?1 + 1) << 32) - 1" : "run_id = ?1";
        const char *first = arena_printf(to->arena, "?1 + %lld", (new_id - old_id) * (numbered ? 1LL << 32 : 1));
        copy_rows(to, from, table,
                  store_query(from, arena_printf(to->arena, "SELECT * FROM %s WHERE %s", table, rows), run_id), first);
    }
    if (from->failed && !to->failed) {
        *to->error = *from->error;
        to->failed = true;
    }
    return to->failed ? 0 : new_id;
}
