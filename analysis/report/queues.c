/* The report's queues and pauses, under a lossless transport. */
#include "analysis/report/parts.h"

/* Of the twelve links that are worst by `measure`: each window as its link's name, start, end and `shown`. */
static void append_worst(const struct report_run *run, const char *measure, const char *shown, struct text *out)
{
    const char *sql =
        arena_printf(run->arena,
                     "SELECT src || ' → ' || dst, start_s, end_s, %s FROM (SELECT run_id, link_id, %s AS amount FROM "
                     "queues WHERE run_id = ?1 "
                     "GROUP BY 2 HAVING amount > 0 ORDER BY 3 DESC, 2 LIMIT 12) JOIN links USING (run_id, link_id) "
                     "JOIN queues USING (run_id, link_id) WHERE %s > 0 ORDER BY amount DESC, link_id, start_s",
                     shown, measure, shown);
    report_query(run, sql, out);
}

void report_queues(const struct report_run *run, struct text *out)
{
    text_printf(out, "{\"peaks\":");
    append_worst(run, "sum(peak_bytes)", "peak_bytes", out);
    text_printf(out, ",\"pauses\":");
    append_worst(run, "sum(paused_s)", "paused_s / (end_s - start_s)", out);
    text_printf(out, "}");
}
