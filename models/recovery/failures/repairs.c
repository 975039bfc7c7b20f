#include "models/recovery/failures/repairs.h"

#include "base/map.h"

#include <math.h>
#include <stdlib.h>

static int by_start(const void *left, const void *right)
{
    const struct repair *a = left, *b = right;
    return a->start_ns != b->start_ns ? (a->start_ns < b->start_ns ? -1 : 1) : a->incident - b->incident;
}

/* First come, first served. A corruption joins the queue in the order of its start, but only once it has been found. */
static void queue_for_crews(struct arena *arena, repair_vec *repairs, int32_t crews, incident_vec *incidents)
{
    double *free_s = NEW_ARRAY(arena, double, crews);
    struct map latest = {0};
    VEC_SORT(repairs, by_start);
    VEC_EACH(repair, repairs) {
        struct fault *fault = repair->fault;
        struct incident *incident = &incidents->items[repair->incident];
        if (!repair->class->needs_crew || fault->for_s == 0 || isinf(fault->for_s))
            continue;
        const struct fault **last = (const struct fault **)map_slot(arena, &latest, (uintptr_t)repair->part);
        if (*last && (*last)->at_s + (*last)->found_after_s + (*last)->for_s > fault->at_s) {
            incident->start_ns = incident->end_ns = NS_NEVER;
            continue;
        }
        *last = fault;
        double *crew = free_s, reported_s = fault->at_s + fault->found_after_s;
        for (double *other = free_s; other<free_s + crews && * crew> reported_s; other++)
            crew = *other < *crew ? other : crew;
        *crew = fmax(*crew, reported_s) + fault->for_s;
        fault->for_s = *crew - reported_s;
        if (incident->effect != EFFECT_CHIPS_CORRUPT)
            incident->end_ns = ns_from_s(*crew);
    }
}

static void flap(struct arena *arena, const struct repair *repair, int64_t until_ns, incident_vec *incidents)
{
    struct incident outage = incidents->items[repair->incident];
    int64_t repaired_ns = outage.end_ns, for_ns = ns_from_s(repair->class->flap.for_s);
    repair->fault->for_s = fmin(repair->fault->for_s, repair->class->flap.for_s);
    incidents->items[repair->incident].end_ns = MIN(repaired_ns, ns_add(outage.start_ns, for_ns));
    outage.inherited = true;
    for (;;) {
        outage.start_ns = ns_add(outage.start_ns, ns_from_s(repair->class->flap.every_s));
        outage.end_ns = MIN(repaired_ns, ns_add(outage.start_ns, for_ns));
        if (outage.start_ns >= MIN(repaired_ns, until_ns) || incidents->count >= INCIDENTS_MAX)
            return;
        VEC_PUSH(arena, incidents, outage);
    }
}

void repairs_schedule(struct arena *arena, repair_vec *repairs, int32_t crews, double until_s, incident_vec *incidents)
{
    if (crews > 0 && repairs->count)
        queue_for_crews(arena, repairs, crews, incidents);
    VEC_EACH(repair, repairs)
        if (repair->class->flap.every_s > 0)
            flap(arena, repair, ns_from_s(until_s), incidents);
}
