#include "analysis/cooling/readings.h"

#include "base/format.h"

#include <math.h>

/* The error of a chip's thermometer for which the diagnoses' margins are written. */
#define USUAL_ACCURACY_K 0.25

static const series *series_named(const struct readings *readings, const char *name)
{
    static const series none;
    const series *found = map_get(&readings->by_name, hash_text(0, name));
    return found ? found : &none;
}

bool readings_load(struct readings *readings, sqlite3 *database, int64_t run_id, struct error *error)
{
    static const char sql[] = "SELECT sensor, time_s, value FROM sensors WHERE run_id = ? AND sensor IS NOT NULL "
                              "AND time_s IS NOT NULL AND value IS NOT NULL ORDER BY time_s";
    sqlite3_stmt *query;
    if (sqlite3_prepare_v2(database, sql, -1, &query, NULL) != SQLITE_OK)
        return FAIL(error, "cannot read the sensors: %s", sqlite3_errmsg(database));
    sqlite3_bind_int64(query, 1, run_id);
    int status;
    while ((status = sqlite3_step(query)) == SQLITE_ROW) {
        const char *name = (const char *)sqlite3_column_text(query, 0);
        series *values = MAP_ITEM(readings->arena, &readings->by_name, hash_text(0, name ? name : ""), series);
        VEC_PUSH(readings->arena, values,
                 (struct reading){sqlite3_column_double(query, 1), sqlite3_column_double(query, 2)});
    }
    bool done = status == SQLITE_DONE || FAIL(error, "cannot read the sensors: %s", sqlite3_errmsg(database));
    sqlite3_finalize(query);
    double accuracy_k = series_first(series_named(readings, "sensors.accuracy"));
    readings->noise = isnan(accuracy_k) ? 1 : fmax(accuracy_k / USUAL_ACCURACY_K, 0.25);
    return done;
}

const series *readings_of(const struct readings *readings, const char *part, int32_t number, const char *name)
{
    return series_named(readings, phrase_printf("%s%d.%s", part, number, name).text);
}

double series_first(const series *values)
{
    return values->count ? values->items[0].value : NAN;
}

double series_at(const series *values, double time_s)
{
    int32_t low = PARTITION_POINT(at, 0, values->count, values->items[at].time_s < time_s);
    return low < values->count && values->items[low].time_s == time_s ? values->items[low].value : NAN;
}

struct reading series_extreme(const series *values, double sign)
{
    struct reading extreme = {NAN, NAN};
    VEC_EACH(reading, values)
        if (isnan(extreme.value) || sign * reading->value > sign * extreme.value)
            extreme = *reading;
    return extreme;
}

const struct reading *series_first_beyond(const series *values, double sign, double limit)
{
    VEC_EACH(reading, values)
        if (sign * reading->value > sign * limit)
            return reading;
    return NULL;
}

const char *since_phrase(struct arena *arena, double time_s)
{
    return time_s > 0 ? arena_printf(arena, "from %s", format_seconds(time_s).text) : "from the first reading";
}
