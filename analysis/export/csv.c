/* One public table of a run as CSV. */
#include "analysis/export/export.h"
#include "base/json.h"

#include <csv.h>
#include <string.h>

const char *const export_table_names[] = {"ops",     "messages", "link_usage", "events", "temperatures",
                                          "sensors", "queues",   "holdups",    NULL};

/* A spreadsheet would run text that starts like a formula, even in quotes; an apostrophe before it keeps it text. */
static void write_text(const struct export_request *request, const char *text)
{
    char first = text[strspn(text, " \n")];
    char *guarded = first && strchr("=+-@\t\r", first) ? arena_printf(request->store->arena, "'%s", text) : NULL;
    const char *field = guarded ? guarded : text;
    csv_fwrite(request->out, field, strlen(field));
    arena_free(guarded);
}

static void write_row(const struct export_request *request, sqlite3_stmt *row)
{
    for (int column = 0, width = sqlite3_column_count(row); column < width; column++) {
        int type = sqlite3_column_type(row, column);
        const char *text = type == SQLITE_FLOAT ? NULL : (const char *)sqlite3_column_text(row, column);
        if (type == SQLITE_FLOAT)
            fputs(format_exact(sqlite3_column_double(row, column)).text, request->out);
        else if (text && type == SQLITE_INTEGER)
            fputs(text, request->out);
        else if (text)
            write_text(request, text);
        fputc(column + 1 < width ? ',' : '\n', request->out);
    }
}

int64_t export_csv(const struct export_request *request, const char *table)
{
    struct store *store = request->store;
    struct text sql = {.arena = store->arena}, ranks = {.arena = store->arena};
    text_printf(&sql, "SELECT * FROM %s WHERE run_id = ?1", table);
    VEC_EACH(rank, &request->ranks)
        text_printf(&ranks, "%s%d", ranks.length ? "," : "", *rank);
    if (ranks.length && strcmp(table, "ops") == 0)
        text_printf(&sql, " AND rank IN (%s)", ranks.data);
    else if (ranks.length)
        text_printf(&sql, " AND (src IN (%s) OR dst IN (%s))", ranks.data, ranks.data);

    sqlite3_stmt *row = store_query(store, sql.data, request->run_id);
    for (int column = 0, width = sqlite3_column_count(row); column < width; column++)
        fprintf(request->out, "%s%c", sqlite3_column_name(row, column), column + 1 < width ? ',' : '\n');
    int64_t rows = 0;
    for (; !export_stopped(request) && store_next(store, row); rows++)
        write_row(request, row);
    return rows;
}
