/* Shares the page's room among the runs. */
#include "analysis/report/parts.h"
#include "analysis/summary/summary.h"

#include <string.h>

enum {
    LIST_BYTES_MAX = 3000000,
    DETAILS_BYTES_MAX = 6000000,
    PLAIN_TEXT_BYTES_MAX = 20000,
    DETAILS_BYTES_MIN = 20000,
    ELEMENT_BYTES = 64,   /* of the HTML round one run's details */
    SHARES_MAX = 12,      /* a run may take this share of the room that is left */
    ADVISED_RUNS_MAX = 4, /* of more, only the best gets advice */
};

/* Drops the worst runs until the rest fit, and returns how many those were. */
static int32_t keep_what_fits(report_entry_vec *entries)
{
    size_t bytes = 0;
    int32_t kept = 0, all = entries->count;
    while (kept < all && (bytes += strlen(entries->items[kept].json)) <= LIST_BYTES_MAX)
        kept++;
    entries->count = MAX(kept, 1);
    return all - entries->count;
}

/* Until the room is gone: the best run, then those that failed, whose diagnoses are wanted, and then the rest. */
static bool add_details(struct arena *arena, const struct report_request *request, report_entry_vec *entries)
{
    size_t room = DETAILS_BYTES_MAX;
    int32_t left = entries->count;
    const struct report_entry *best = entries->items;
    for (int32_t pass = 0; pass < 2; pass++)
        VEC_EACH(entry, entries) {
            bool early = entry == best || entry->standing == STANDING_FAILED;
            if (early == (pass > 0) || room < DETAILS_BYTES_MIN)
                continue;
            size_t share = MAX(room / (size_t)MIN(left, SHARES_MAX), DETAILS_BYTES_MIN);
            bool compared = entry != best && entry->standing < STANDING_FAILED;
            entry->details = report_details(arena, request, entry->source, compared ? &best->source : NULL,
                                            entry == best || entries->count <= ADVISED_RUNS_MAX, share);
            if (entry->source.store->failed || best->source.store->failed)
                return false;
            room -= entry->details ? MIN(room, strlen(entry->details) + ELEMENT_BYTES) : 0;
            left--;
        }
    return true;
}

static const char *default_title(struct arena *arena, const report_entry_vec *entries, int32_t omitted)
{
    const char *name = entries->items[0].name;
    if (entries->count == 1)
        return name;
    VEC_EACH(entry, entries)
        if (strcmp(entry->name, name) != 0)
            return arena_printf(arena, "%s runs compared", format_count(entries->count + omitted).text);
    return name;
}

/* The summary of the best run, for a viewer that runs no scripts. */
static const char *plain_text(struct arena *arena, struct report_source source)
{
    struct stored_run run;
    struct text text = {.arena = arena};
    if (!report_load_run(source, &run))
        return NULL;
    summary_text(run.summary, &text);
    return text.length <= PLAIN_TEXT_BYTES_MAX ? text.data : "";
}

bool report_write(const struct report_request *request, struct text *page)
{
    struct arena *arena = page->arena;
    report_entry_vec entries = {0};
    if (!report_list_runs(arena, request, &entries))
        return false;
    int32_t omitted = keep_what_fits(&entries);
    const char *text = plain_text(arena, entries.items[0].source);
    if (!text || !add_details(arena, request, &entries))
        return false;
    report_page(request->title ? request->title : default_title(arena, &entries, omitted), &entries, omitted, text,
                page);
    return true;
}
