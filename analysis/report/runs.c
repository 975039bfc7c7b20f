/* Lists the runs of a report, each with as much of its summary as a headline and a comparison need. */
#include "analysis/report/parts.h"
#include "base/json.h"
#include "base/map.h"

#include <stdlib.h>
#include <string.h>

enum { NAME_BYTES_MAX = 300, SETTING_BYTES_MAX = 2000 };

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
                                          "rollout",
                                          "collective",
                                          "traffic",
                                          "cooling",
                                          "campaign",
                                          "recovery",
                                          "network",
                                          "chips_cost_usd",
                                          "error"};

/* A setting may be a long list of messages: then the page has only something to tell it from others. */
static void put_params(struct value *out, const struct value *params)
{
    VEC_EACH(param, &params->children) {
        struct text json = {.arena = out->arena};
        value_to_json(*param, false, &json);
        if (!(*param)->key)
            continue;
        if (json.length <= SETTING_BYTES_MAX)
            value_put(out, (*param)->key, value_copy(out->arena, *param));
        else
            value_put_text(out, (*param)->key,
                           arena_printf(out->arena, "long value %08x", (unsigned)hash_text(0, json.data)));
    }
}

static bool read_entry(struct arena *arena, struct report_entry *entry)
{
    struct store *store = entry->source.store;
    int64_t run_id = entry->source.run_id;
    struct arena *scratch = arena_create(arena);
    struct stored_run stored;
    if (!store_load_result(store, scratch, run_id, &stored))
        return false;
    const struct value *summary = stored.summary;
    report_hide_folders(stored.summary);
    report_hide_folders((struct value *)stored.inputs.params);

    entry->name = arena_printf(arena, "%.*s", NAME_BYTES_MAX, stored.inputs.name);
    entry->standing = ranking_standing(&stored);
    entry->figures = stored.figures;

    struct value *run = value_create(scratch, VALUE_MAP);
    value_put_text(run, "file", entry->source.file);
    value_put_bool(run, "beside_page", entry->source.beside_page);
    value_put_number(run, "id", (double)run_id);
    value_put_text(run, "name", entry->name);
    value_put_text(run, "seed", arena_printf(scratch, "%llu", (unsigned long long)stored.inputs.seed));
    value_put_text(run, "version", stored.version);
    value_put_text(run, "outcome", outcome_names[stored.verdict.outcome]);
    value_put_number(run, "time_s", stored.figures.time_s);
    if (stored.verdict.diagnoses.count)
        value_put_text(run, "cause", stored.verdict.diagnoses.items[0].cause);
    put_params(value_put_map(run, "params"), stored.inputs.params);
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
    if (a->standing != b->standing)
        return a->standing < b->standing ? -1 : 1;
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

bool report_list_runs(struct arena *arena, const struct report_request *request, report_entry_vec *entries)
{
    for (int32_t i = 0; i < request->source_count; i++) {
        const struct report_source *source = &request->sources[i];
        struct store *store = source->store;
        store_find_run(store, source->run_id);
        sqlite3_stmt *rows =
            store_query(store, "SELECT run_id FROM runs WHERE ?1 IN (0, run_id) ORDER BY run_id", source->run_id);
        while (store_next(store, rows)) {

            struct report_entry entry = {.source = *source, .order = entries->count};
            entry.source.run_id = sqlite3_column_int64(rows, 0);
            if (asked_earlier(request, source, entry.source.run_id))
                continue;
            if (!read_entry(arena, &entry))
                return false;
            VEC_PUSH(arena, entries, entry);
        }
        if (store->failed)
            return false;
    }

    bool recovered = false;
    VEC_EACH(entry, entries)
        recovered |= entry->figures.recovered;
    VEC_EACH(entry, entries)
        entry->merit = entry->standing < STANDING_FAILED ? figures_pace_s(&entry->figures, recovered) : 0;
    VEC_SORT(entries, compare_entries);
    return true;
}
