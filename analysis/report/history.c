/* A run's temperatures, sensors, events and messages, for the report. */
#include "analysis/report/parts.h"
#include "base/json.h"

enum { HEAT_COLUMNS = 240, HEAT_ROWS_MAX = 256, EVENTS_MAX = 3000, MESSAGES_MAX = 200, READINGS_MAX = 500 };

void report_temperatures(const struct report_run *run, struct text *out)
{
    int64_t chips = store_integer(
        run->store, "SELECT count(*) FROM temperature_series WHERE run_id = ?1 AND last_row >= first_row", run->run_id);
    if (!chips) {
        text_printf(out, "null");
        return;
    }
    chips = 1 + store_integer(run->store, "SELECT max(chip) FROM temperature_series WHERE run_id = ?1", run->run_id);
    int64_t rows = MAX(1, MIN(HEAT_ROWS_MAX, run->items_max / HEAT_COLUMNS)), per_row = 1;
    while (per_row * rows < chips)
        per_row *= 2;
    /* Chips are sampled together, so that the first one's times are those of all. */
    const char *column = arena_printf(run->arena,
                                      "CAST(time_s * %d / (SELECT max(max(time_s), 1e-12) FROM temperatures "
                                      "WHERE run_id = ?1 AND chip = 0) AS INTEGER)",
                                      HEAT_COLUMNS);
    text_printf(out, "{\"chips\":%lld,\"chips_per_row\":%lld,\"band\":", (long long)chips, (long long)per_row);
    report_query(run,
                 arena_printf(run->arena,
                              "SELECT %s, min(time_s), round(min(celsius), 2), round(avg(celsius), 2), "
                              "round(max(celsius), 2) FROM temperatures WHERE run_id = ?1 GROUP BY 1 ORDER BY 1",
                              column),
                 out);
    text_printf(out, ",\"cells\":");
    report_query(run,
                 arena_printf(run->arena,
                              "SELECT chip / %lld, %s, round(max(celsius), 1) FROM temperatures WHERE run_id = ?1 "
                              "GROUP BY 1, 2",
                              (long long)per_row, column),
                 out);
    text_printf(out, "}");
}

void report_events(const struct report_run *run, struct text *out)
{
    static const char first_replica[] = "FROM events WHERE run_id = ?1 AND coalesce(replica, 0) = "
                                        "(SELECT coalesce(min(replica), 0) FROM events WHERE run_id = ?1)";
    int64_t count =
        store_integer(run->store, arena_printf(run->arena, "SELECT count(*) %s", first_replica), run->run_id);
    if (!count) {
        text_printf(out, "null");
        return;
    }
    text_printf(out, "{\"count\":%lld,\"rows\":", (long long)count);
    report_query(run,
                 arena_printf(run->arena,
                              "SELECT time_s, kind, coalesce(target, ''), coalesce(detail, ''), replica %s "
                              "ORDER BY time_s, rowid LIMIT %d",
                              first_replica, (int)MIN(EVENTS_MAX, run->items_max)),
                 out);
    text_printf(out, "}");
}

void report_messages(const struct report_run *run, struct text *out)
{
    report_query(run,
                 arena_printf(run->arena,
                              "SELECT src, dst, bytes, start_s, end_s FROM (SELECT * FROM messages WHERE run_id = ?1 "
                              "ORDER BY end_s - start_s DESC NULLS FIRST, message_id LIMIT %d) ORDER BY message_id",
                              value_get(run->stored->summary, "traffic") ? MESSAGES_MAX : 0),
                 out);
}

/* Of each quantity of racks and of CDUs, the sensors whose readings ranged most. */
void report_sensors(const struct report_run *run, struct text *out)
{
    static const char chosen[] =
        "SELECT sensor, unit, end_s, peers FROM (SELECT sensor, unit, max(time_s) AS end_s, "
        "row_number() OVER (alike ORDER BY max(value) - min(value) DESC, sensor) AS place, count(*) OVER alike AS "
        "peers "
        "FROM sensors WHERE run_id = ?1 AND sensor IN (SELECT sensor FROM sensor_series WHERE run_id = ?1 AND "
        "last_row > first_row + 1 AND sensor NOT GLOB 'chip*') GROUP BY sensor "
        "WINDOW alike AS (PARTITION BY substr(sensor, 1, 3), substr(sensor, instr(sensor, '.')))) "
        "WHERE place <= 4 ORDER BY length(sensor), sensor";
    const char *readings =
        arena_printf(run->arena,
                     "SELECT avg(time_s), round(avg(value), 3) FROM sensors WHERE run_id = ?1 AND sensor = ?2 "
                     "GROUP BY CAST(time_s * %d / ?3 AS INTEGER) ORDER BY 1",
                     (int)MIN(READINGS_MAX, run->items_max / 50));
    text_printf(out, "[");
    sqlite3_stmt *row = store_query(run->store, chosen, run->run_id);
    for (bool first = true; store_next(run->store, row); first = false) {
        const char *sensor = store_text(run->store, row, 0);
        text_printf(out, "%s{\"peers\":%d,\"name\":", first ? "" : ",", sqlite3_column_int(row, 3));
        text_append_json(out, sensor);
        text_printf(out, ",\"unit\":");
        text_append_json(out, store_text(run->store, row, 1));
        text_printf(out, ",\"points\":");
        sqlite3_stmt *points = store_query(run->store, readings, run->run_id);
        sqlite3_bind_text(points, 2, sensor, -1, SQLITE_STATIC);
        sqlite3_bind_double(points, 3, sqlite3_column_double(row, 2));
        report_rows(run->store, points, out);
        text_printf(out, "}");
    }
    text_printf(out, "]");
}
