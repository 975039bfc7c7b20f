/* What the report's files share. Each part appends one JSON value; after a failure of the store, that is of no use. */
#pragma once

#include "analysis/ranking.h"
#include "analysis/report/report.h"

/* One run whose details are being written. */
struct report_run {
    struct arena *arena;
    struct store *store;
    int64_t run_id;
    const struct stored_run *stored;
    int32_vec notable_ranks; /* most wanted first; may repeat, or be out of range */
    int64_t items_max;       /* of operations, of links, and of cells in a heat map: what bounds the size */
};

/* Each is null if the run stored nothing for it. */
void report_timeline(const struct report_run *run, struct text *out);
void report_fabric(const struct report_run *run, struct text *out);
void report_temperatures(const struct report_run *run, struct text *out);
void report_sensors(const struct report_run *run, struct text *out);
void report_events(const struct report_run *run, struct text *out);
void report_queues(const struct report_run *run, struct text *out);
/* The longest messages of traffic, as a list that may be empty. */
void report_messages(const struct report_run *run, struct text *out);

/* All of the above, the findings and any comparison with `best`, as JSON that is deflated and then in base64, of at
 * most `size_max` bytes. Null if that cannot be done. `best` is null for that run itself. */
const char *report_details(struct arena *arena, const struct report_request *request, struct report_source source,
                           const struct report_source *best, bool what_if, size_t size_max);

/* The statement's rows, as a list of lists. */
void report_rows(struct store *store, sqlite3_stmt *rows, struct text *out);
/* The same for a query that takes the run as ?1. */
void report_query(const struct report_run *run, const char *sql, struct text *out);

/* A run as the page lists it. */
struct report_entry {
    struct report_source source;
    const char *name;
    const char *json;    /* a Run */
    const char *details; /* from report_details; may be null */
    enum standing standing;
    struct run_figures figures;
    double merit; /* less is better */
    int32_t order;
};

typedef VEC(struct report_entry) report_entry_vec;

/* Every run that is asked for, once, best first. */
bool report_list_runs(struct arena *arena, const struct report_request *request, report_entry_vec *entries);

/* The page around the entries, of which `omitted` more did not fit. */
void report_page(const char *title, const report_entry_vec *entries, int32_t omitted, const char *plain_text,
                 struct text *page);

/* Takes the folders off every absolute path in the tree's texts. */
void report_hide_folders(struct value *value);
/* store_load_run, with those folders hidden. */
bool report_load_run(struct report_source source, struct stored_run *run);
