/* Lists the runs of a report, each with as much of its summary as a headline and a comparison need. */
#include "analysis/report/parts.h"
#include "base/file.h"
#include "base/json.h"
#include "base/value_tree.h"

#include <stdlib.h>
#include <string.h>

enum { SETTING_BYTES_MAX = 300 };

static const char *const listed_keys[] = {"case",
                                          "workload",
                                          "system",
                                          "library",
                                          "chips",
                                          "ranks",
                                          "messages",
                                          "step_time_s",
                                          "recorded_step_time_s",
                                          "mfu",
                                          "tokens_per_s",
                                          "tokens_per_step",
                                          "peak_memory_bytes",
                                          "fits_memory",
                                          "memory",
                                          "model",
                                          "parallel",
                                          "breakdown",
                                          "grpo",
                                          "collective",
                                          "traffic",
                                          "cooling",
                                          "campaign",
                                          "recovery",
                                          "network",
                                          "chips_cost_usd",
                                          "error"};

/* A setting may be a whole fabric, or a long list of messages: the page has room for its start. */
static void put_settings(struct value *settings, const struct value *params)
{
    if (!params || params->kind != VALUE_MAP)
        return;
    VEC_EACH(item, &params->children) {
        const struct value *param = *item;
        struct text text = {.arena = settings->arena};
        if (param->kind == VALUE_TEXT)
            text_printf(&text, "%s", param->text);
        else
            value_to_json(param, false, &text);
        value_put_text(settings, param->key,
                       arena_printf(text.arena, "%.*s%s", SETTING_BYTES_MAX, text.data ? text.data : "",
                                    text.length > SETTING_BYTES_MAX ? "..." : ""));
    }
}

static const struct value *json_column(struct arena *arena, struct store *store, sqlite3_stmt *row, int column)
{
    const char *json = (const char *)sqlite3_column_text(row, column);
    struct error unread = {0};
    struct value *value = json ? value_from_json(arena, store->path, json, strlen(json), &unread) : NULL;
    if (value)
        report_hide_folders(value);
    return value;
}

static double merit_of(const struct value *summary)
{
    const struct value *goodput = value_find(summary, "campaign.goodput.mean");
    double time_s = value_get_number(value_get(summary, "campaign"), "healthy_run_s", 0);
    time_s = value_get_number(summary, "step_time_s", goodput ? time_s : value_get_number(summary, "time_s", 0));
    return goodput ? time_s / MAX(goodput->number, 1e-9) : time_s;
}

static bool read_entry(struct arena *arena, struct store *store, sqlite3_stmt *row, struct report_entry *entry)
{
    struct arena *scratch = arena_create(arena);
    const struct value *summary = json_column(scratch, store, row, 5);
    entry->source = (struct report_source){store, sqlite3_column_int64(row, 0)};
    if (!summary)
        return FAIL(store->error, "%s: the summary of run %lld is damaged", store->path,
                    (long long)entry->source.run_id);
    entry->name = arena_printf(arena, "%.*s", SETTING_BYTES_MAX, store_text(store, row, 1));
    entry->completed = strcmp(value_get_text(summary, "outcome", ""), "completed") == 0;
    const struct value *fits = value_get(summary, "fits_memory");
    entry->fits = !fits || fits->number != 0;
    entry->merit = entry->completed ? merit_of(summary) : 0;

    struct value *run = value_create(scratch, VALUE_MAP);
    value_put_text(run, "file", path_last_part(store->path));
    value_put_number(run, "id", (double)entry->source.run_id);
    value_put_text(run, "name", entry->name);
    value_put_text(run, "seed", store_text(store, row, 2));
    value_put_text(run, "version", store_text(store, row, 3));
    value_put_text(run, "outcome", value_get_text(summary, "outcome", "invalid"));
    value_put_number(run, "time_s", value_get_number(summary, "time_s", 0));
    if (value_get(summary, "diagnosis"))
        value_put_text(run, "cause", value_get_text(value_get(summary, "diagnosis"), "cause", ""));
    put_settings(value_put_map(run, "settings"), json_column(scratch, store, row, 4));
    for (size_t i = 0; i < COUNT_OF(listed_keys); i++)
        if (value_get(summary, listed_keys[i]))
            value_put(run, listed_keys[i], value_copy(scratch, value_get(summary, listed_keys[i])));
    struct text json = {.arena = arena};
    value_to_json(run, false, &json);
    entry->json = json.data;
    arena_destroy(scratch);
    return true;
}

static int compare_entries(const void *left, const void *right)
{
    const struct report_entry *a = left, *b = right;
    if (a->completed != b->completed)
        return b->completed - a->completed;
    if (a->fits != b->fits)
        return b->fits - a->fits;
    if (a->merit != b->merit)
        return a->merit < b->merit ? -1 : 1;
    return a->order - b->order;
}

static bool asked_earlier(const struct report_request *request, const struct report_source *source, int64_t run_id)
{
    for (const struct report_source *earlier = request->sources; earlier < source; earlier++)
        if (strcmp(earlier->store->path, source->store->path) == 0 && (!earlier->run_id || earlier->run_id == run_id))
            return true;
    return false;
}

bool report_list_runs(struct arena *arena, const struct report_request *request, report_entry_vec *entries,
                      struct error *error)
{
    for (int32_t i = 0; i < request->source_count; i++) {
        const struct report_source *source = &request->sources[i];
        struct store *store = source->store;
        sqlite3_stmt *rows = store_query(store,
                                         "SELECT run_id, name, seed, podsim_version, params, summary FROM runs "
                                         "WHERE ?1 IN (0, run_id) ORDER BY run_id",
                                         source->run_id);
        bool found = false;
        while (store_next(store, rows)) {
            found = true;
            struct report_entry entry = {.order = entries->count};
            if (asked_earlier(request, source, sqlite3_column_int64(rows, 0)))
                continue;
            if (!read_entry(arena, store, rows, &entry))
                return false;
            VEC_PUSH(arena, entries, entry);
        }
        if (store->failed)
            return false;
        if (!found && source->run_id)
            return FAIL(error, "%s has no run %lld; its last is %lld", store->path, (long long)source->run_id,
                        (long long)store_integer(store, "SELECT max(run_id) FROM runs", 0));
        if (!found)
            return FAIL(error, "%s holds no runs", store->path);
    }
    if (!entries->count)
        return FAIL(error, "there is no run to report on");
    qsort(entries->items, (size_t)entries->count, sizeof *entries->items, compare_entries);
    return true;
}
