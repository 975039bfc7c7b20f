/* Packs all that the report shows of one run, leaving out more until it fits. */
#include "analysis/report/parts.h"
#include "analysis/summary/summary.h"
#include "base/json.h"

#include <string.h>
#include <zlib.h>

enum {
    BYTES_PER_ITEM = 10, /* a first guess, with room to spare */
    ITEMS_MIN = 2000,
    RANKS_PER_CAUSE = 8,
    LISTED_MAX = 50, /* findings, and diagnoses */
    SCENARIO_BYTES_MAX = 50000,
    COMPRESSION_LEVEL = 3,
};

/* If the finding is about a chip that has a rank, adds that `rank` to it. */
static void note_rank_of(struct report_run *run, struct value *finding)
{
    sqlite3_stmt *rows =
        store_query(run->store, "SELECT rank FROM rank_timelines WHERE run_id = ?1 AND chip = ?2", run->run_id);
    sqlite3_bind_double(rows, 2, value_get_number(value_get(finding, "where"), "chip", -1));
    while (store_next(run->store, rows)) {
        VEC_PUSH(run->arena, &run->notable_ranks, sqlite3_column_int(rows, 0));
        value_put_number(finding, "rank", sqlite3_column_int(rows, 0));
    }
}

/* Sets of ranks become [first, last] pairs, since a hang may list every rank a hundred times over. */
static void put_ranges(struct value *map, const char *key, const int32_vec *ranks)
{
    struct value *ranges = value_put_list(map, key);
    for (int32_t first = 0, last = 0; first < ranks->count; first = ++last) {
        while (last + 1 < ranks->count && ranks->items[last + 1] == ranks->items[last] + 1)
            last++;
        struct value *range = value_put_list(ranges, NULL);
        value_put_number(range, NULL, ranks->items[first]);
        value_put_number(range, NULL, ranks->items[last]);
    }
}

static void put_diagnoses(struct report_run *run, struct value *words)
{
    struct run_verdict verdict = run->stored->verdict;
    VEC_EACH(diagnosis, &verdict.diagnoses)
        for (int32_t i = 0; i < MIN(diagnosis->ranks.count, RANKS_PER_CAUSE); i++)
            VEC_PUSH(run->arena, &run->notable_ranks, diagnosis->ranks.items[i]);
    value_put_number(words, "diagnosis_count", verdict.diagnoses.count);
    value_put_list(words, "diagnoses");
    value_put_list(words, "waiting");
    verdict.diagnoses.count = MIN(verdict.diagnoses.count, LISTED_MAX);
    verdict_put(&verdict, put_ranges, words);
}

static void put_analysis(struct report_run *run, const struct value *analysis, struct value *words)
{
    if (!analysis)
        return;
    struct value *copy = value_put(words, "analysis", value_copy(run->arena, analysis));
    struct value *findings = value_get(copy, "findings");
    value_put_number(copy, "finding_count", findings->children.count);
    findings->children.count = MIN(findings->children.count, LISTED_MAX);
    VEC_EACH(finding, &findings->children)
        note_rank_of(run, *finding);
    struct value *faults = value_get(copy, "faults");
    if (faults)
        faults->children.count = MIN(faults->children.count, LISTED_MAX);
}

/* The part of the details that does not shrink. */
static struct value *gather_words(struct report_run *run, const struct stored_run *stored, const struct value *analysis)
{
    static const char *const copied_keys[] = {"notes", "warnings", "step_times_s", "jobs"};
    struct value *words = value_create(run->arena, VALUE_MAP);
    struct text text = {.arena = run->arena}, scenario = {.arena = run->arena};
    summary_text(stored->summary, &text);
    value_put_text(words, "text", text.data);
    value_to_json(stored->inputs.scenario, true, &scenario);
    if (scenario.length <= SCENARIO_BYTES_MAX)
        value_put_text(words, "scenario", scenario.data);
    for (size_t i = 0; i < COUNT_OF(copied_keys); i++)
        if (value_get(stored->summary, copied_keys[i]))
            value_put(words, copied_keys[i], value_copy(run->arena, value_get(stored->summary, copied_keys[i])));
    put_diagnoses(run, words);
    put_analysis(run, analysis, words);
    return words;
}

static void append_base64(struct text *out, const unsigned char *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < size; at += 3) {
        size_t count = MIN(size - at, 3);
        uint32_t bits = 0;
        for (size_t i = 0; i < count; i++)
            bits |= (uint32_t)bytes[at + i] << (16 - 8 * i);
        char group[] = "====";
        for (size_t i = 0; i <= count; i++)
            group[i] = digits[bits >> (18 - 6 * i) & 63];
        text_append(out, group, 4);
    }
}

static struct text pack(const struct report_run *run, const struct value *words)
{
    static const struct {
        const char *key;
        void (*append)(const struct report_run *run, struct text *out);
    } parts[] = {{"timeline", report_timeline}, {"fabric", report_fabric}, {"temperatures", report_temperatures},
                 {"sensors", report_sensors},   {"events", report_events}, {"messages", report_messages},
                 {"queues", report_queues}};
    struct text json = {.arena = run->arena}, packed = {.arena = run->arena};
    text_printf(&json, "{\"words\":");
    value_to_json(words, false, &json);
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        text_printf(&json, ",\"%s\":", parts[i].key);
        parts[i].append(run, &json);
    }
    text_printf(&json, "}");
    uLongf size = compressBound(json.length);
    unsigned char *deflated = arena_alloc(run->arena, size, 1);
    if (compress2(deflated, &size, (const Bytef *)json.data, json.length, COMPRESSION_LEVEL) == Z_OK)
        append_base64(&packed, deflated, size);
    return packed;
}

const char *report_details(struct arena *arena, const struct report_request *request, struct report_source source,
                           const struct report_source *best, bool what_if, size_t size_max)
{
    struct stored_run stored;
    if (!report_load_run(source, &stored))
        return NULL;
    struct report_run run = {arena_create(arena), source.store, source.run_id, &stored,
                             .notable_ranks = request->ranks};
    VEC_UNSHARE(run.arena, &run.notable_ranks);
    struct value *words = gather_words(&run, &stored, request->analyze(request->context, source, what_if));
    const struct value *comparison = best ? request->compare(request->context, *best, source) : NULL;
    if (comparison)
        value_put(words, "comparison", value_copy(run.arena, comparison));
    report_hide_folders(words);
    const char *details = NULL;
    for (run.items_max = (int64_t)size_max / BYTES_PER_ITEM;
         run.items_max >= ITEMS_MIN && !details && !source.store->failed; run.items_max /= 4) {
        struct text packed = pack(&run, words);
        if (packed.data && packed.length <= size_max)
            details = arena_text(arena, packed.data);
    }
    arena_destroy(run.arena);
    return details;
}
