/* The report's queues and pauses, under a lossless transport. */
#include "analysis/report/parts.h"

#define WORST_BY(column)                                                                                               \
    "SELECT * FROM (SELECT link_id FROM queues WHERE run_id = ?1 GROUP BY 1 ORDER BY sum(" column ") DESC, 1 LIMIT "   \
    "12)"

/* Of the `chosen` links, worst by `column` first: each window as its link's name, start, end and `shown`. */
static void append_windows(const struct report_run *run, const char *chosen, const char *column, const char *shown,
                           struct text *out)
{
    const char *sql = arena_printf(
        run->arena,
        "SELECT src || ' → ' || dst, start_s, end_s, %s FROM queues JOIN links USING (run_id, link_id) WHERE run_id = "
        "?1 AND link_id IN (%s) AND %s > 0 ORDER BY sum(%s) OVER (PARTITION BY link_id) DESC, link_id, start_s",
        shown, chosen, column, column);
    report_query(run, sql, out);
}

/* A long queue's pauses are always shown, since they tell it from the root of the congestion. */
void report_queues(const struct report_run *run, struct text *out)
{
    text_printf(out, "{\"peaks\":");
    append_windows(run, WORST_BY("peak_bytes"), "peak_bytes", "peak_bytes", out);
    text_printf(out, ",\"pauses\":");
    append_windows(run, WORST_BY("paused_s") " UNION " WORST_BY("peak_bytes"), "paused_s",
                   "paused_s / (end_s - start_s)", out);
    text_printf(out, "}");
}
