/* The report's fabric: each tier's links with their heat, and their use over time. The page lays them out. */
#include "analysis/report/parts.h"
#include "base/map.h"
#include "models/fabric/kinds/kind.h"

#include <math.h>
#include <string.h>

enum { SCALE = 10000 /* utilizations are in ten-thousandths */, BUSIEST_SERIES = 12 };

/* The directed links of a tier that carried the same bytes at the same times, at one bandwidth. */
struct series {
    int64_t first_row, last_row, bytes_per_s;
    int32_t from, to; /* the first such link */
    int32_t links;
    double mean, peak;
};

/* Both directions of a link; the figures are those of the busier. */
struct cable {
    int32_t order, from, to;
    double mean, peak;
};

/* A tier's use in one window of time. */
struct window {
    int64_t start_ps, duration_ps;
    double bytes, peak;
};

struct tier_use {
    const struct report_run *run;
    int32_t tier;
    double span_s, bytes_per_s, bytes;
    VEC(struct series *) series;
    VEC(struct cable) cables;
    VEC(struct window *) windows;
};

static double utilization(double bytes, double duration_s, int64_t bytes_per_s)
{
    return duration_s > 0 && bytes_per_s > 0 ? MIN(bytes / duration_s / (double)bytes_per_s, 1) : 0;
}

/* Anything carried shows, however little. */
static int scaled(double share)
{
    return share > 0 ? (int)MAX(1, lround(share * SCALE)) : 0;
}

static sqlite3_stmt *query_series(const struct report_run *run, const char *columns, const struct series *series)
{
    const char *sql =
        arena_printf(run->arena, "SELECT %s FROM usage_rows WHERE id BETWEEN (?1 << 32) + %lld AND (?1 << 32) + %lld",
                     columns, (long long)series->first_row, (long long)series->last_row);
    return store_query(run->store, sql, run->run_id);
}

/* Finds the series' peak, and adds it to the tier's windows. */
static void measure_series(struct tier_use *use, struct map *windows, struct series *series)
{
    const struct report_run *run = use->run;
    sqlite3_stmt *rows = query_series(run, "start_ps, duration_ps, bytes", series);
    while (store_next(run->store, rows)) {
        void **slot = map_slot(run->arena, windows, (uint64_t)sqlite3_column_int64(rows, 0));
        struct window *window = *slot;
        if (!window) {
            window = *slot = NEW(run->arena, struct window);
            window->start_ps = sqlite3_column_int64(rows, 0);
            window->duration_ps = sqlite3_column_int64(rows, 1);
            VEC_PUSH(run->arena, &use->windows, window);
        }
        double bytes = sqlite3_column_double(rows, 2);
        double share = utilization(bytes, (double)window->duration_ps / 1e12, series->bytes_per_s);
        window->bytes += bytes * series->links;
        window->peak = MAX(window->peak, share);
        series->peak = MAX(series->peak, share);
    }
}

static struct series *series_of(struct tier_use *use, struct map *known, sqlite3_stmt *link)
{
    struct series wanted = {sqlite3_column_int64(link, 4), sqlite3_column_int64(link, 5), sqlite3_column_int64(link, 2),
                            .from = sqlite3_column_int(link, 0), .to = sqlite3_column_int(link, 1)};
    if (wanted.last_row < wanted.first_row)
        wanted.first_row = 0, wanted.last_row = -1;
    for (uint64_t key = (uint64_t)wanted.last_row << 16;; key++) {
        void **slot = map_slot(use->run->arena, known, key);
        struct series *series = *slot;
        if (!series) {
            wanted.mean = utilization(sqlite3_column_double(link, 3), use->span_s, wanted.bytes_per_s);
            series = *slot = arena_copy(use->run->arena, &wanted, 1, sizeof wanted);
            VEC_PUSH(use->run->arena, &use->series, series);
        }
        if (series->last_row == wanted.last_row && series->bytes_per_s == wanted.bytes_per_s)
            return series;
    }
}

static void measure_tier(struct tier_use *use)
{
    const struct report_run *run = use->run;
    struct map known = {0}, windows = {0};
    VEC(const struct series *) of_link = {0};
    sqlite3_stmt *rows = store_query(run->store,
                                     "SELECT src_node, dst_node, bytes_per_s, total_bytes, first_row, last_row "
                                     "FROM link_series WHERE run_id = ?1 AND tier = ?2 ORDER BY link_id",
                                     run->run_id);
    sqlite3_bind_int(rows, 2, use->tier);
    while (store_next(run->store, rows)) {
        struct series *series = series_of(use, &known, rows);
        series->links++;
        use->bytes_per_s += (double)series->bytes_per_s;
        use->bytes += sqlite3_column_double(rows, 3);
        if (of_link.count % 2 == 0)
            VEC_PUSH(run->arena, &use->cables,
                     (struct cable){of_link.count / 2, sqlite3_column_int(rows, 0), sqlite3_column_int(rows, 1), 0, 0});
        VEC_PUSH(run->arena, &of_link, series);
    }
    VEC_EACH(series, &use->series)
        measure_series(use, &windows, *series);
    for (int32_t link = 0; link < of_link.count; link++) {
        struct cable *cable = &use->cables.items[link / 2];
        cable->mean = MAX(cable->mean, of_link.items[link]->mean);
        cable->peak = MAX(cable->peak, of_link.items[link]->peak);
    }
}

static int cables_in_order(const void *left, const void *right)
{
    const struct cable *a = left, *b = right;
    return a->order - b->order;
}

static int cables_busiest_first(const void *left, const void *right)
{
    const struct cable *a = left, *b = right;
    return a->mean != b->mean ? (a->mean < b->mean) - (a->mean > b->mean) : a->order - b->order;
}

static int series_busiest_first(const void *left, const void *right)
{
    const struct series *a = *(struct series *const *)left, *b = *(struct series *const *)right;
    if (a->mean != b->mean)
        return (a->mean < b->mean) - (a->mean > b->mean);
    return a->from != b->from ? a->from - b->from : a->to - b->to;
}

/* Four numbers each: the two ends, as steps from those of the link before; the mean; the peak. */
static void write_cables(struct tier_use *use, int32_t count_max, struct text *out)
{
    text_printf(out, "\"link_count\":%d,\"links\":[", use->cables.count);
    if (use->cables.items && use->cables.count > count_max) {
        VEC_SORT(&use->cables, cables_busiest_first);
        use->cables.count = count_max;
        VEC_SORT(&use->cables, cables_in_order);
    }
    struct cable before = {0};
    VEC_EACH(cable, &use->cables) {
        text_printf(out, "%s%d,%d,%d,%d", cable == use->cables.items ? "" : ",", cable->from - before.from,
                    cable->to - before.to, scaled(cable->mean), scaled(cable->peak));
        before = *cable;
    }
    text_printf(out, "]");
}

static void write_windows(const struct tier_use *use, struct text *out)
{
    text_printf(out, "\"windows\":[");
    VEC_EACH(item, &use->windows) {
        const struct window *window = *item;
        double duration_s = (double)MAX(window->duration_ps, 1) / 1e12;
        text_printf(out, "%s[%.9g,%.9g,%.4g,%.4g]", item == use->windows.items ? "" : ",",
                    (double)window->start_ps / 1e12, duration_s,
                    MIN(window->bytes / duration_s / MAX(use->bytes_per_s, 1), 1), window->peak);
    }
    text_printf(out, "]");
}

static void write_busiest(struct tier_use *use, struct text *out)
{
    const struct report_run *run = use->run;
    VEC_SORT(&use->series, series_busiest_first);
    text_printf(out, "\"busiest\":[");
    for (int32_t i = 0; i < MIN(use->series.count, BUSIEST_SERIES) && use->series.items[i]->mean > 0; i++) {
        const struct series *series = use->series.items[i];
        text_printf(
            out, "%s{\"from\":%d,\"to\":%d,\"links\":%d,\"bytes_per_s\":%lld,\"mean\":%.4g,\"windows\":", i ? "," : "",
            series->from, series->to, series->links, (long long)series->bytes_per_s, series->mean);
        report_rows(run->store, query_series(run, "start_ps / 1e12, duration_ps / 1e12, bytes", series), out);
        text_printf(out, "}");
    }
    text_printf(out, "]");
}

/* How long the links were watched. With a campaign or a recovery, that is less than the run's `time_s`. */
static double span_of(const struct report_run *run)
{
    const struct run_figures *figures = &run->stored->figures;
    if (!figures->recovered)
        return figures->campaign.healthy_run_s > 0 ? figures->campaign.healthy_run_s : figures->time_s;
    return (double)store_integer(run->store,
                                 "SELECT max(start_ps + duration_ps) FROM usage_rows "
                                 "WHERE id >= ?1 << 32 AND id < (?1 + 1) << 32",
                                 run->run_id) /
           1e12;
}

void report_fabric(const struct report_run *run, struct text *out)
{
    int64_t tier_count = store_integer(run->store, "SELECT count(*) FROM tiers WHERE run_id = ?1", run->run_id);
    if (!tier_count) {
        text_printf(out, "null");
        return;
    }
    double span_s = span_of(run);
    text_printf(out, "{\"span_s\":%.9g,\"chips\":%lld,\"switches\":", span_s,
                (long long)store_integer(run->store, "SELECT count(*) FROM chips WHERE run_id = ?1", run->run_id));
    report_query(run, "SELECT name FROM fabric_nodes WHERE run_id = ?1 AND tier IS NOT NULL ORDER BY node_id", out);
    text_printf(out, ",\"tiers\":[");
    sqlite3_stmt *rows =
        store_query(run->store,
                    "SELECT json_object('index', tier, 'kind', kind, 'size', size, 'dims', json(dims), "
                    "'unit_chips', unit_chips, 'domain_chips', domain_chips, 'technology', technology), kind "
                    "FROM tiers WHERE run_id = ?1 ORDER BY tier",
                    run->run_id);
    for (int32_t tier = 0; store_next(run->store, rows); tier++) {
        struct tier_use use = {.run = run, .tier = tier, .span_s = span_s};
        measure_tier(&use);
        const struct tier_kind *kind = tier_kind_named(store_text(run->store, rows, 1));
        text_printf(out, "%s{\"shape\":{\"direct\":%d,\"wraps\":%d,\"flat\":%d,\"irregular\":%d,", tier ? "," : "",
                    kind && kind->direct, kind && kind->wraps, kind && kind->flat, kind && kind->irregular);
        text_printf(out, "%s,\"bytes\":%.0f,\"bytes_per_s\":%.0f,", store_text(run->store, rows, 0) + strlen("{"),
                    use.bytes, use.bytes_per_s);
        write_cables(&use, (int32_t)(run->items_max / tier_count), out);
        text_printf(out, ",");
        write_windows(&use, out);
        text_printf(out, ",");
        write_busiest(&use, out);
        text_printf(out, "}");
    }
    text_printf(out, "]}");
}
