#include "analysis/store/store.h"

#include "base/assets.h"
#include "base/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BUSY_PAUSE_MS = 20, BUSY_WAIT_MS = 10 * 60 * 1000, STEPS_BETWEEN_CANCEL_CHECKS = 100000 };

bool store_check(struct store *store, int code)
{
    if (store->failed || code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE)
        return !store->failed;
    int system_cause = code == SQLITE_IOERR || code == SQLITE_CANTOPEN ? sqlite3_system_errno(store->connection) : 0;
    if (code == SQLITE_IOERR && !system_cause) /* as after a COMMIT */
        sqlite3_file_control(store->connection, "main", SQLITE_FCNTL_LAST_ERRNO, &system_cause);
    const char *cause = system_cause ? strerror(system_cause) : sqlite3_errmsg(store->connection);
    if (code == SQLITE_NOTADB)
        error_set(store->error, STATUS_BAD_INPUT, "%s is not a podsim database; it was left as it is", store->path);
    else if (store->writing && code != SQLITE_CORRUPT)
        error_set(store->error, STATUS_CANNOT_WRITE, "cannot write %s: %s", store->path, cause);
    else
        error_set(store->error, STATUS_BAD_INPUT, "cannot read %s: %s", store->path, cause);
    store->failed = true;
    return false;
}

void store_execute(struct store *store, const char *sql)
{
    if (!store->failed)
        store_check(store, sqlite3_exec(store->connection, sql, NULL, NULL, NULL));
}

sqlite3_stmt *store_query(struct store *store, const char *sql, int64_t run_id)
{
    sqlite3_stmt *statement = NULL;
    if (store->failed || !store_check(store, sqlite3_prepare_v2(store->connection, sql, -1, &statement, NULL)))
        return NULL;
    if (sqlite3_bind_parameter_index(statement, "?1"))
        sqlite3_bind_int64(statement, 1, run_id);
    return statement;
}

bool store_next(struct store *store, sqlite3_stmt *statement)
{
    int code = store->failed ? SQLITE_DONE : sqlite3_step(statement);
    if (code == SQLITE_ROW)
        return true;
    store_check(store, code);
    sqlite3_finalize(statement);
    return false;
}

int64_t store_integer(struct store *store, const char *sql, int64_t run_id)
{
    int64_t integer = 0;
    STORE_EACH(row, store, sql, run_id)
        integer = sqlite3_column_int64(row, 0);
    return integer;
}

const char *store_text(struct store *store, sqlite3_stmt *row, int column)
{
    const unsigned char *text = sqlite3_column_text(row, column);
    return arena_text(store->arena, text ? (const char *)text : "");
}

static int is_cancelled(void *context)
{
    const struct store *store = context;
    return store->cancelled && store->cancelled();
}

static int wait_for_lock(void *store, int attempts)
{
    sqlite3_sleep(BUSY_PAUSE_MS);
    return attempts < BUSY_WAIT_MS / BUSY_PAUSE_MS && !is_cancelled(store);
}

/* SQLite gives a meaning to "", ":memory:" and "file:...", but to no name that starts with a folder. */
static const char *literal_name(struct arena *arena, const char *path)
{
    return path[0] == '/' ? path : arena_printf(arena, "./%s", path);
}

static int newest_format(const struct store *store)
{
    int format = store->scripts ? 0 : STORE_FORMAT;
    while (store->scripts && store->scripts[format])
        format++;
    return format;
}

static void check_format(struct store *store, int64_t application, int64_t format)
{
    if (application != STORE_APPLICATION_ID || format <= 0)
        store_check(store, SQLITE_NOTADB);
    else if (format > newest_format(store))
        store->failed =
            !FAIL(store->error,
                  "%s has format %lld, from a newer podsim; this one knows formats up to %d, and left it as it is",
                  store->path, (long long)format, newest_format(store));
}

static int32_t big_endian(const unsigned char *bytes, int count)
{
    uint32_t number = 0;
    for (int i = 0; i < count; i++)
        number = number << 8 | bytes[i];
    return (int32_t)number;
}

/* Even a query would roll back another program's journal, or leave files beside its database. So what the first bytes
 * already show to be foreign or newer is refused before any. They are read by SQLite's descriptor, since closing one
 * of our own would drop this process's locks. */
static void check_header(struct store *store)
{
    enum { FORMAT_AT = 60, APPLICATION_AT = 68, SCHEMA_CELLS_AT = 103 };
    unsigned char header[SCHEMA_CELLS_AT + 2];
    sqlite3_file *file = NULL;
    sqlite3_file_control(store->connection, "main", SQLITE_FCNTL_FILE_POINTER, (void *)&file);
    if (!file || !file->pMethods || file->pMethods->xRead(file, header, sizeof header, 0) != SQLITE_OK)
        return;
    int32_t application = big_endian(header + APPLICATION_AT, 4), format = big_endian(header + FORMAT_AT, 4);
    if (application || format || big_endian(header + SCHEMA_CELLS_AT, 2))
        check_format(store, application, format);
}

static void connect_to(struct store *store, const char *file)
{
    int code = sqlite3_open_v2(literal_name(store->arena, file), &store->connection,
                               SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
    if (!store_check(store, code))
        return;
    sqlite3_busy_handler(store->connection, wait_for_lock, store);
    sqlite3_progress_handler(store->connection, STEPS_BETWEEN_CANCEL_CHECKS, is_cancelled, store);
    /* Closing would otherwise fold another program's write-ahead log into its database. */
    sqlite3_db_config(store->connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    sqlite3_db_config(store->connection, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    check_header(store);
}

bool store_close(struct store *store)
{
    for (sqlite3_stmt *statement; store->connection && (statement = sqlite3_next_stmt(store->connection, NULL));)
        sqlite3_finalize(statement);
    sqlite3_close(store->connection);
    store->connection = NULL;
    return !store->failed;
}

static const char *const *built_in_scripts(struct arena *arena)
{
    const char **scripts = NEW_ARRAY(arena, const char *, STORE_FORMAT + 1);
    for (int format = 1; format <= STORE_FORMAT; format++)
        scripts[format - 1] = asset_find(arena_printf(arena, "analysis/assets/store/format-%d.sql", format))->data;
    return scripts;
}

/* 0 for an empty file. */
static int64_t read_format(struct store *store)
{
    int64_t application = store_integer(store, "PRAGMA application_id", 0);
    int64_t format = store_integer(store, "PRAGMA user_version", 0);
    bool is_empty = !application && !format && !store_integer(store, "SELECT count(*) FROM sqlite_master", 0);
    /* SQLite takes a file of one byte for an empty one. */
    struct stat status;
    if (is_empty && stat(store->path, &status) == 0 && status.st_size == 1)
        is_empty = false;
    if (store->failed || is_empty)
        return 0;
    check_format(store, application, format);
    if (!store->failed)
        sqlite3_db_config(store->connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
    return format;
}

/* Inside a transaction that writes. */
static void migrate(struct store *store)
{
    const char *const *scripts = store->scripts ? store->scripts : built_in_scripts(store->arena);
    for (int64_t format = read_format(store) + 1; !store->failed && format <= newest_format(store); format++) {
        store_execute(store, scripts[format - 1]);
        store_execute(store, arena_printf(store->arena, "PRAGMA application_id = %d; PRAGMA user_version = %d",
                                          STORE_APPLICATION_ID, (int)format));
    }
}

/* Goes on with a temporary copy of the file, which SQLite deletes as it closes. */
static void switch_to_copy(struct store *store)
{
    sqlite3 *file = store->connection;
    store_check(store, sqlite3_open("", &store->connection));
    sqlite3_db_config(store->connection, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_backup *backup = sqlite3_backup_init(store->connection, "main", file, "main");
    sqlite3_backup_step(backup, -1);
    store_check(store, sqlite3_backup_finish(backup));
    for (sqlite3_stmt *statement; (statement = sqlite3_next_stmt(file, NULL));)
        sqlite3_finalize(statement);
    sqlite3_close(file);
}

struct store *store_open(struct arena *arena, const char *path, struct error *error)
{
    return store_open_formats(arena, path, NULL, error);
}

struct store *store_open_formats(struct arena *arena, const char *path, const char *const *scripts, struct error *error)
{
    struct store *store = NEW(arena, struct store);
    *store = (struct store){.arena = arena, .path = arena_text(arena, path), .error = error, .scripts = scripts};
    connect_to(store, path);
    store_execute(store, "BEGIN");
    int64_t format = read_format(store);
    if (!store->failed && !format)
        store->failed = !FAIL(error, "%s holds no runs", path);
    if (!store->failed && format < newest_format(store)) {
        store_execute(store, "COMMIT");
        if (access(path, W_OK) != 0 || access(path_beside(arena, path, "."), W_OK) != 0)
            switch_to_copy(store);
        store_execute(store, "BEGIN IMMEDIATE");
        migrate(store);
        store_execute(store, "COMMIT; BEGIN");
    }
    if (!store->failed)
        return store;
    store_close(store);
    return NULL;
}

bool store_check_writable(const char *path, struct error *error)
{
    struct stat status;
    if (!file_check_writable(path, error))
        return false;
    if (stat(path, &status) != 0)
        return true;
    if (!S_ISREG(status.st_mode))
        return FAIL_WRITE(error, "cannot write %s: a database must be an ordinary file", path);
    struct store store = {.arena = arena_create(NULL), .path = path, .error = error, .writing = true};
    if (access(path_beside(store.arena, path, "."), W_OK) != 0)
        store.failed = !FAIL_WRITE(error, "cannot write %s: its journal needs a folder that can be written", path);
    else
        connect_to(&store, path);
    store_execute(&store, "BEGIN");
    read_format(&store);
    bool good = store_close(&store);
    arena_destroy(store.arena);
    return good;
}

static bool transact(struct store store, const char *file, bool (*write)(struct store *, void *), void *context)
{
    store.arena = arena_create(store.arena);
    connect_to(&store, file);
    if (file != store.path) /* nobody sees a draft that fails; and larger pages are quicker to fill */
        store_execute(&store, "PRAGMA journal_mode = OFF; PRAGMA page_size = 8192");
    store_execute(&store, "BEGIN IMMEDIATE");
    migrate(&store);
    store.failed = store.failed || !write(&store, context) || store.failed;
    store_execute(&store, "COMMIT");
    if (store.failed && store.connection && file == store.path) {
        /* After an I/O error, SQLite restores the file from its journal only when it is next read. */
        sqlite3_progress_handler(store.connection, 0, NULL, NULL);
        sqlite3_busy_handler(store.connection, NULL, NULL);
        sqlite3_exec(store.connection, "ROLLBACK", NULL, NULL, NULL);
        sqlite3_exec(store.connection, "PRAGMA user_version", NULL, NULL, NULL);
    }
    return store_close(&store);
}

/* Makes an empty file beside the store's, with a name that no other writer has. Null on error. */
static const char *create_draft(const struct store *store)
{
    for (int attempt = 0;; attempt++) {
        const char *draft = arena_printf(store->arena, "%s.%d-%d.tmp", store->path, (int)getpid(), attempt);
        int descriptor = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (descriptor >= 0) {
            close(descriptor);
            return draft;
        }
        if (errno != EEXIST) {
            error_set(store->error, STATUS_CANNOT_WRITE, "cannot write %s: %s", store->path, strerror(errno));
            return NULL;
        }
    }
}

/* Gives the draft the store's name, unless that is taken. Some file systems have no links. */
static bool publish(const char *draft, const char *path)
{
    struct stat status;
    return link(draft, path) == 0 || (lstat(path, &status) != 0 && rename(draft, path) == 0);
}

bool store_write(const char *path, bool (*write)(struct store *store, void *context), void *context,
                 bool (*cancelled)(void), struct error *error)
{
    const struct store store = {
        .arena = arena_create(NULL), .path = path, .error = error, .writing = true, .cancelled = cancelled};
    struct stat status;
    bool good = file_check_writable(path, error), published = false;
    if (good && lstat(path, &status) != 0) {
        const char *draft = create_draft(&store);
        good = draft && transact(store, draft, write, context);
        published = good && publish(draft, path);
        if (draft)
            unlink(draft);
    }
    good = good && (published || transact(store, path, write, context));
    arena_destroy(store.arena);
    return good;
}
