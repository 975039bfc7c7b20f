#include "analysis/store/run.h"

#include "analysis/store/migrate_text.h"
#include "analysis/store/tables.h"
#include "base/json.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

const char *const detail_names[] = {"summary", "ops", "messages", NULL};

/* 96 bits by two unrelated methods, so that no two contents meet by chance. */
static struct phrase digest(const char *data, size_t size)
{
    uint64_t hash = size, word = 0;
    for (size_t at = 0; at < size; at++) {
        word = word << 8 | (unsigned char)data[at];
        if (at % 8 == 7 || at + 1 == size)
            hash = hash_mix(hash, word);
    }
    struct phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%016" PRIx64 "%08lx", hash, crc32_z(0, (const Bytef *)data, size));
    return phrase;
}

static const char *as_json(struct arena *arena, const struct value *value)
{
    struct text text = {.arena = arena};
    value_to_json(value ? value : value_create(arena, VALUE_MAP), false, &text);
    return text.data;
}

struct phrase run_fingerprint(const struct run_inputs *inputs)
{
    struct text all = {.arena = arena_create(NULL)};
    text_printf(&all, "%s %" PRIu64 " %s %s", PODSIM_VERSION, inputs->seed, as_json(all.arena, inputs->scenario),
                as_json(all.arena, inputs->params));
    VEC_EACH(file, &inputs->files)
        text_printf(&all, " %s", digest((*file)->data, (*file)->size).text);
    struct phrase fingerprint = digest(all.data, all.length);
    arena_destroy(all.arena);
    return fingerprint;
}

static int64_t add_run_row(struct store *store, const struct finished_run *run)
{
    enum run_outcome outcome = run->trial->verdict.outcome;
    const struct phrase fingerprint = run_fingerprint(&run->inputs);
    const char *texts[] = {run->inputs.name,
                           PODSIM_VERSION,
                           as_json(store->arena, run->inputs.scenario),
                           as_json(store->arena, run->inputs.params),
                           outcome_names[outcome],
                           as_json(store->arena, run->trial->summary),
                           detail_names[recording_detail(run->recording)],
                           fingerprint.text};
    sqlite3_stmt *insert =
        store_query(store,
                    "INSERT INTO runs (seed, time_s, name, podsim_version, scenario, params, outcome, summary, "
                    "detail, fingerprint) VALUES (?1, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                    (int64_t)run->inputs.seed);
    if (!insert)
        return 0;
    if (outcome != OUTCOME_INVALID)
        sqlite3_bind_double(insert, 2, run->trial->figures.time_s);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        store_check(store, sqlite3_bind_text(insert, 3 + (int)i, texts[i], -1, SQLITE_STATIC));
    store_next(store, insert);
    return sqlite3_last_insert_rowid(store->connection);
}

static void add_files(struct store *store, int64_t run_id, const file_vec *files)
{
    struct batch *names = batch_start(store, "file_names", run_id);
    VEC_EACH(file, files) {
        const char *key = arena_text(store->arena, digest((*file)->data, (*file)->size).text);
        BATCH_ADD(names, CELL_TEXT((*file)->name), CELL_TEXT(key));
        sqlite3_stmt *insert = store_query(store, "INSERT OR IGNORE INTO file_contents VALUES (?, ?)", 0);
        if (!insert)
            break;
        sqlite3_bind_text(insert, 1, key, -1, SQLITE_STATIC);
        store_check(store, sqlite3_bind_blob64(insert, 2, (*file)->data, (*file)->size, SQLITE_STATIC));
        store_next(store, insert);
    }
    batch_finish(names);
}

/* By repeat and time, and then as they were logged. */
static int compare_events(const void *first, const void *second)
{
    const struct logged_event *a = *(const struct logged_event *const *)first,
                              *b = *(const struct logged_event *const *)second;
    if (a->repeat != b->repeat)
        return a->repeat < b->repeat ? -1 : 1;
    if (a->time_s != b->time_s)
        return a->time_s < b->time_s ? -1 : 1;
    return (a > b) - (a < b);
}

static void add_events(struct store *store, int64_t run_id, const event_vec *events)
{
    const struct logged_event **sorted = NEW_ARRAY(store->arena, const struct logged_event *, events->count);
    for (int32_t i = 0; i < events->count; i++)
        sorted[i] = &events->items[i];
    qsort(sorted, (size_t)events->count, sizeof *sorted, compare_events);
    struct batch *batch = batch_start(store, "events", run_id);
    for (int32_t i = 0; i < events->count; i++)
        BATCH_ADD(batch, CELL_INTEGER(sorted[i]->repeat), CELL_REAL(sorted[i]->time_s), CELL_TEXT(sorted[i]->kind),
                  CELL_TEXT(sorted[i]->target), CELL_TEXT(sorted[i]->detail));
    batch_finish(batch);
}

static void add_campaign(struct store *store, int64_t run_id, const struct campaign_rows *rows)
{
    struct batch *batch = batch_start(store, "replica_rows", run_id);
    VEC_EACH(row, &rows->repeats) {
        struct cell cells[4 + REPEAT_ACCOUNTS] = {CELL_INTEGER(row - rows->repeats.items), CELL_REAL(row->goodput),
                                                  CELL_INTEGER(row->interruptions), CELL_INTEGER(row->failures)};
        for (int account = 0; account < REPEAT_ACCOUNTS; account++)
            cells[4 + account] = CELL_REAL(row->accounts_s[account]);
        batch_add(batch, cells, COUNT_OF(cells));
    }
    batch_finish(batch);
    batch = batch_start(store, "losses", run_id);
    const loss_vec *lists[] = {&rows->causes, &rows->parts};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        VEC_EACH(loss, lists[i])
            BATCH_ADD(batch, CELL_TEXT(loss->cause), loss->part ? CELL_TEXT(loss->part) : CELL_NULL,
                      loss->node >= 0 ? CELL_INTEGER(loss->node) : CELL_NULL, CELL_REAL(loss->failures),
                      CELL_REAL(loss->interruptions), CELL_REAL(loss->lost_s));
    batch_finish(batch);
}

bool store_add_run(struct store *store, void *finished_run)
{
    struct finished_run *run = finished_run;
    const struct trial *trial = run->trial;
    enum detail detail = recording_detail(run->recording);
    int64_t run_id = run->run_id = add_run_row(store, run);
    add_files(store, run_id, &run->inputs.files);
    if (trial && trial->campaign.repeats.count)
        add_campaign(store, run_id, &trial->campaign);
    if (detail == DETAIL_SUMMARY || !run->system || store->failed)
        return !store->failed;
    add_events(store, run_id, &trial->events);
    store_add_system(store, run_id, run->system, trial->result);
    if (trial->job && trial->result)
        store_add_job(store, run_id, trial->job, trial->result);
    if (trial->facility_log)
        store_add_facility(store, run_id, trial->facility_log);
    if (detail == DETAIL_MESSAGES)
        store_add_messages(store, run_id, run->system->fabric, run->recording);
    return !store->failed;
}

static void load_files(struct store *store, int64_t run_id, file_vec *files)
{
    bool guessed = store_integer(store, "SELECT podsim_version = '0.1.0' FROM runs WHERE run_id = ?1", run_id);
    sqlite3_stmt *row = store_query(store, "SELECT name, content FROM files WHERE run_id = ?1", run_id);
    while (store_next(store, row)) {
        const char *name = store_text(store, row, 0);
        const void *content = sqlite3_column_blob(row, 1);
        size_t size = (size_t)sqlite3_column_bytes(row, 1);
        char *data = arena_alloc(store->arena, size + 1, 1);
        if (content)
            memcpy(data, content, size);
        struct file *file = arena_copy(store->arena, &(struct file){name, name, data, size}, 1, sizeof *file);
        if (guessed)
            migrate_text(store->arena, file);
        VEC_PUSH(store->arena, files, file);
    }
}

int64_t store_find_run(struct store *store, int64_t run_id)
{
    int64_t last = store_integer(store, "SELECT max(run_id) FROM runs", 0);
    bool exists = !run_id || store_integer(store, "SELECT count(*) FROM runs WHERE run_id = ?1", run_id);
    if (!store->failed && !last)
        store->failed = !FAIL(store->error, "%s holds no runs", store->path);
    if (!store->failed && !exists)
        store->failed =
            !FAIL(store->error, "%s has no run %" PRId64 "; its last is %" PRId64, store->path, run_id, last);
    return run_id ? run_id : last;
}

bool store_load_run(struct store *store, int64_t run_id, struct stored_run *run)
{
    store_load_result(store, store->arena, run_id, run);
    sqlite3_stmt *row = store_query(store, "SELECT scenario FROM runs WHERE run_id = ?1", run->run_id);
    while (store_next(store, row))
        run->inputs.scenario = store_json(store, store->arena, row, 0, run->run_id);
    load_files(store, run->run_id, &run->inputs.files);
    return !store->failed;
}
