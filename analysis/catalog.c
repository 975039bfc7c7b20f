#include "analysis/catalog.h"

#include "base/names.h"

#include <string.h>
#include <sys/stat.h>

#define KEY "fingerprint || ' ' || coalesce(json_extract(summary, '$.case'), '')"
#define RUNS "SELECT run_id, " KEY ", detail, outcome = 'invalid' FROM runs "

struct entry {
    const char *key;
    int64_t run_id;
    struct entry *next; /* with the same hash */
};

const char *catalog_key(struct arena *arena, const struct run_inputs *inputs, const char *case_name)
{
    return arena_printf(arena, "%s %s", run_fingerprint(inputs).text, case_name ? case_name : "");
}

/* An invalid point has no more to store, whatever the detail. */
static bool has_detail(struct store *store, sqlite3_stmt *row, enum detail detail)
{
    return sqlite3_column_int(row, 3) || name_find(store_text(store, row, 2), detail_names) >= (int32_t)detail;
}

bool catalog_read(struct catalog *catalog, const char *path, struct error *error)
{
    struct stat status;
    if (stat(path, &status) != 0 || status.st_size == 0)
        return true;
    struct store *store = store_open(catalog->arena, path, error);
    if (!store)
        return false;
    STORE_EACH(row, store, RUNS "ORDER BY run_id DESC", 0) {
        if (!has_detail(store, row, catalog->detail))
            continue;
        const char *key = store_text(store, row, 1);
        void **slot = map_slot(catalog->arena, &catalog->runs, hash_text(0, key));
        *slot = arena_copy(catalog->arena, &(struct entry){key, sqlite3_column_int64(row, 0), *slot}, 1,
                           sizeof(struct entry));
    }
    return store_close(store);
}

int64_t catalog_find(const struct catalog *catalog, const char *key)
{
    for (const struct entry *entry = map_get(&catalog->runs, hash_text(0, key)); entry; entry = entry->next)
        if (strcmp(entry->key, key) == 0)
            return entry->run_id;
    return 0;
}

int64_t catalog_find_stored(struct store *store, const char *key, enum detail detail)
{
    int64_t run_id = 0;
    sqlite3_stmt *row = store_query(store, RUNS "WHERE fingerprint = ? ORDER BY run_id DESC", 0);
    sqlite3_bind_text(row, 1, key, (int)strcspn(key, " "), SQLITE_STATIC);
    while (store_next(store, row))
        if (strcmp(store_text(store, row, 1), key) == 0 && has_detail(store, row, detail))
            run_id = sqlite3_column_int64(row, 0);
    return run_id;
}
