#include "analysis/campaign.h"

#include "analysis/fields.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_statistics_double.h>

enum { CAUSES_SHOWN = 10, PARTS_SHOWN = 5, COMPARED_MAX = 20 };

struct value *campaign_difference(struct store *store, struct arena *arena, int64_t run_id, int64_t other_id)
{
    VEC(double) differences = {0};
    bool same_failures = true;
    sqlite3_stmt *row = store_query(
        store,
        "SELECT a.goodput - b.goodput, a.failures = b.failures FROM replica_rows a JOIN replica_rows b USING (replica) "
        "WHERE a.run_id = ?1 AND b.run_id = ?2 AND (SELECT count(DISTINCT time_s) FROM runs WHERE run_id IN (?1, ?2)) "
        "= 1 "
        "AND (SELECT max(replica) FROM replica_rows WHERE run_id = ?1) = (SELECT max(replica) FROM replica_rows WHERE "
        "run_id = ?2)",
        run_id);
    sqlite3_bind_int64(row, 2, other_id);
    while (store_next(store, row)) {
        VEC_PUSH(store->arena, &differences, sqlite3_column_double(row, 0));
        same_failures &= sqlite3_column_int(row, 1) != 0;
    }
    size_t count = (size_t)differences.count;
    if (count == 0)
        return NULL;
    double mean = gsl_stats_mean(differences.items, 1, count), half = 0;
    if (count > 1)
        half = gsl_cdf_tdist_Pinv(0.975, (double)count - 1) * gsl_stats_sd(differences.items, 1, count) /
               sqrt((double)count);
    arena_free(differences.items);
    struct value *difference = value_create(arena, VALUE_MAP);
    value_put_number(difference, "mean", mean);
    value_put_number(difference, "low", mean - half);
    value_put_number(difference, "high", mean + half);
    value_put_bool(difference, "same_failures", same_failures);
    return difference;
}

static void put_losses(struct store *store, int64_t run_id, const char *parts, struct value *list)
{
    sqlite3_stmt *row = store_query(store,
                                    arena_printf(store->arena,
                                                 "SELECT part, node, cause, lost_s, lost_s / time_s AS share, "
                                                 "failures, interruptions FROM losses JOIN runs USING (run_id) "
                                                 "WHERE run_id = ?1 AND part IS %s ORDER BY losses.rowid",
                                                 parts),
                                    run_id);
    while (store_next(store, row)) {
        struct value *item = value_put_map(list, NULL);
        for (int column = 0; column < sqlite3_column_count(row); column++) {
            const char *key = arena_text(list->arena, sqlite3_column_name(row, column));
            if (sqlite3_column_type(row, column) == SQLITE_TEXT)
                value_put_text(item, key, store_text(store, row, column));
            else if (sqlite3_column_type(row, column) != SQLITE_NULL)
                value_put_number(item, key, sqlite3_column_double(row, column));
        }
    }
}

static void put_comparisons(struct store *store, int64_t run_id, struct value *list)
{
    sqlite3_stmt *row = store_query(store,
                                    "SELECT run_id, name || coalesce(', ' || json_extract(summary, '$.case'), '') || "
                                    "coalesce(' ' || nullif(params, '{}'), '') "
                                    "FROM replica_rows JOIN runs USING (run_id) WHERE run_id != ?1 GROUP BY run_id "
                                    "ORDER BY avg(goodput) DESC, run_id",
                                    run_id);
    while (store_next(store, row)) {
        int64_t other_id = sqlite3_column_int64(row, 0);
        struct value *difference =
            list->children.count < COMPARED_MAX ? campaign_difference(store, list->arena, run_id, other_id) : NULL;
        if (!difference)
            continue;
        struct value *item = value_put_map(list, NULL);
        value_put_number(item, "run_id", (double)other_id);
        value_put_text(item, "name", store_text(store, row, 1));
        value_put(item, "goodput_difference", difference);
    }
}

void campaign_analyze(struct store *store, int64_t run_id, struct value *analysis)
{
    if (!store_integer(store, "SELECT count(*) FROM replica_rows WHERE run_id = ?1", run_id))
        return;
    struct value *campaign = value_put_map(analysis, "campaign");
    put_losses(store, run_id, "NULL", value_put_list(campaign, "causes"));
    put_losses(store, run_id, "NOT NULL", value_put_list(campaign, "worst_parts"));
    put_comparisons(store, run_id, value_put_list(campaign, "compared"));
}

static void show_losses(const struct value *list, const char *heading, int32_t shown, struct text *out)
{
    if (list->children.count)
        text_printf(out, "%s\n", heading);
    for (int32_t i = 0; i < MIN(list->children.count, shown); i++) {
        const struct value *loss = list->children.items[i];
        text_printf(out, "  %10s %6.2f%%  ", seconds_of(loss, "lost_s").text, 100 * number_of(loss, "share"));
        if (value_get(loss, "part"))
            text_printf(out, "%s%s: ", value_get_text(loss, "part", ""),
                        value_get(loss, "node") && *value_get_text(loss, "part", "") != 'n'
                            ? phrase_printf(", in node %.0f", number_of(loss, "node")).text
                            : "");
        text_printf(out, "%s", value_get_text(loss, "cause", ""));
        if (number_of(loss, "failures") + number_of(loss, "interruptions") > 0)
            text_printf(out, " (failures %.3g, interruptions %.3g)", number_of(loss, "failures"),
                        number_of(loss, "interruptions"));
        text_printf(out, "\n");
    }
    if (list->children.count)
        text_printf(out, "%s\n", list->children.count > shown ? "  and more, which --json lists\n" : "");
}

struct phrase campaign_difference_text(const struct value *difference)
{
    return phrase_printf("%+.2f +/- %.2f", 100 * number_of(difference, "mean"),
                         50 * (number_of(difference, "high") - number_of(difference, "low")));
}

void campaign_text(const struct value *campaign, struct text *out)
{
    if (!campaign)
        return;
    show_losses(value_get(campaign, "causes"), "Lost time by cause, in the mean replica", CAUSES_SHOWN, out);
    show_losses(value_get(campaign, "worst_parts"), "Worst parts", PARTS_SHOWN, out);
    const struct value *compared = value_get(campaign, "compared");
    if (compared->children.count)
        text_printf(out, "Points of goodput above other runs, paired by replica, with 95%% intervals\n");
    VEC_EACH(item, &compared->children) {
        const struct value *difference = value_get(*item, "goodput_difference");
        text_printf(out, "  %18s  run %.0f: %s%s\n", campaign_difference_text(difference).text,
                    number_of(*item, "run_id"), value_get_text(*item, "name", ""),
                    value_get(difference, "same_failures")->number != 0 ? "" : " (other failures)");
    }
    text_printf(out, "%s", compared->children.count ? "\n" : "");
}
