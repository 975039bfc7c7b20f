/* Walks the plant that the nameplate readings describe, one CDU at a time, and orders what is found. */
#include "analysis/cooling/cooling.h"

#include "analysis/cooling/readings.h"

#include <math.h>
#include <string.h>

/* A count from a nameplate, or 0. No part can have more members than there are sensors left to describe them. */
static int32_t nameplate_count(const struct readings *readings, const char *part, int32_t number, const char *name,
                               int32_t used)
{
    double count = series_first(readings_of(readings, part, number, name));
    return count >= 1 && count + used <= (double)readings->by_name.count ? (int32_t)count : 0;
}

static void examine_plant(const struct readings *readings, cooling_finding_vec *found)
{
    int32_t rack = 0, chip = 0, count;
    for (int32_t cdu = 0; (count = nameplate_count(readings, "cdu", cdu, "racks", rack)); cdu++) {
        struct seen_rack *racks = NEW_ARRAY(readings->arena, struct seen_rack, count);
        for (int32_t i = 0; i < count; i++, rack++) {
            int32_t chips = nameplate_count(readings, "rack", rack, "chips", chip);
            racks[i] = (struct seen_rack){.number = rack, .cdu = cdu, .first_chip = chip, .end_chip = chip + chips};
            find_cold_plates(readings, &racks[i], found);
            chip += chips;
        }
        find_leaks(readings, racks, count, found);
        find_loop_fault(readings, racks, count, found);
    }
}

static int worst_first(const void *left, const void *right)
{
    const struct cooling_finding *a = left, *b = right;
    if (a->severity != b->severity)
        return a->severity > b->severity ? -1 : 1;
    int by_kind = strcmp(a->kind, b->kind);
    return by_kind ? by_kind : (a->number > b->number) - (a->number < b->number);
}

bool cooling_findings(sqlite3 *database, int64_t run_id, struct value *findings, struct error *error)
{
    struct readings readings = {.arena = arena_create(NULL)};
    cooling_finding_vec found = {0};
    bool loaded = readings_load(&readings, database, run_id, error);
    if (loaded)
        examine_plant(&readings, &found);
    VEC_SORT(&found, worst_first);
    VEC_EACH(item, &found) {
        struct value *finding = value_put_map(findings, NULL);
        value_put_text(finding, "kind", item->kind);
        value_put_number(value_put_map(finding, "where"), item->part, item->number);
        value_put_text(finding, "explanation", item->explanation);
        value_put_number(finding, "severity", nearbyint(item->severity * 100) / 100);
    }
    arena_destroy(readings.arena);
    return loaded;
}
