/* The SQLite file that holds runs: opening it, changing it in one transaction, and querying it. Its tables are in
 * assets/store/, and are explained in docs/database.md. To add or load a run, see run.h. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

#include <sqlite3.h>

/* Format N is made from format N - 1 by assets/store/format-N.sql. */
enum { STORE_FORMAT = 2, STORE_APPLICATION_ID = 0x506f6453 /* "PodS" */ };

/* For one thread. After the first failure, which sets `error`, every call does nothing: so check `failed` once. */
struct store {
    struct arena *arena;
    const char *path;
    sqlite3 *connection;
    struct error *error;
    bool failed, writing;
    bool (*cancelled)(void);
    const char *const *scripts; /* see store_open_formats */
};

/* For reading, from one snapshot. An older format is migrated; a newer or foreign file is refused untouched. Null on
 * error. */
struct store *store_open(struct arena *arena, const char *path, struct error *error);
/* The same, as a podsim would whose formats are made by `scripts`, in order and ended by a null; null for this one's.
 */
struct store *store_open_formats(struct arena *arena, const char *path, const char *const *scripts,
                                 struct error *error);
/* Finalizes what statements remain. False if anything failed. */
bool store_close(struct store *store);

/* Whether store_write is likely to succeed: ask before long work. Creates nothing. */
bool store_check_writable(const char *path, struct error *error);

/* Calls `write` in one transaction, waiting for other writers. A new file appears only once it is whole. If another
 * process makes it first, `write` is called again on that one. `cancelled`, which may be null, is asked now and then.
 * On failure the file is as it was. */
bool store_write(const char *path, bool (*write)(struct store *store, void *context), void *context,
                 bool (*cancelled)(void), struct error *error);

void store_execute(struct store *store, const char *sql);

/* Prepares a statement, with `run_id` as ?1 if it has that. Null after a failure, which store_next and SQLite's
 * functions accept. */
sqlite3_stmt *store_query(struct store *store, const char *sql, int64_t run_id);
/* Steps to the next row. After the last it finalizes the statement, and returns false. */
bool store_next(struct store *store, sqlite3_stmt *statement);
/* Both together: STORE_EACH(row, store, "SELECT rank FROM ranks WHERE run_id = ?1", run_id) use(row); */
#define STORE_EACH(row, store, sql, run_id)                                                                            \
    for (sqlite3_stmt * (row) = store_query(store, sql, run_id); store_next(store, row);)
/* The first column of the last row; 0 if there is none. */
int64_t store_integer(struct store *store, const char *sql, int64_t run_id);
/* A copy in the store's arena; "" for a null. */
const char *store_text(struct store *store, sqlite3_stmt *row, int column);

/* Notes a failure unless `code`, from SQLite, is a success. */
bool store_check(struct store *store, int code);
