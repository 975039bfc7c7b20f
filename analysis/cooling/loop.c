/* A weak loop warms every chip behind one CDU alike: its pumps are slow, its supply is warm, or something other than a
 * cold plate or a leak holds back a whole rack's flow. */
#include "analysis/cooling/readings.h"

#include "base/format.h"

#include <math.h>

/* Each is above six standard deviations of its sensor's usual error. */
#define SPEED_MARGIN 0.02
#define SUPPLY_MARGIN_K 0.5
/* A rack with less than this of the flow that the pumps' speed should give it is blocked. */
#define BLOCKED_SHARE 0.7

/* Each of these adds its evidence and returns a severity, or returns 0. */

static double check_pumps(const struct readings *readings, int32_t cdu, struct text *text)
{
    const series *speed = readings_of(readings, "cdu", cdu, "pump_speed");
    const struct reading *slow = series_first_beyond(speed, -1, 100 * (1 - SPEED_MARGIN * readings->noise));
    if (!slow)
        return 0;
    struct reading least = series_extreme(speed, -1);
    text_printf(text,
                "CDU %d's pumps were slow %s. At %s they ran at %.0f%% of their speed, and moved %.0f L/min of the "
                "design's %.0f, at %.0f kPa. ",
                cdu, since_phrase(readings->arena, slow->time_s), format_seconds(least.time_s).text, least.value,
                series_at(readings_of(readings, "cdu", cdu, "flow"), least.time_s),
                series_first(readings_of(readings, "cdu", cdu, "design_flow")),
                series_at(readings_of(readings, "cdu", cdu, "pressure"), least.time_s));
    return 1 - 0.7 * fmax(least.value, 0) / 100;
}

static double check_stopped_pumps(const struct readings *readings, int32_t cdu, struct text *text)
{
    const series *stopped = readings_of(readings, "cdu", cdu, "stopped_pumps");
    const struct reading *first = series_first_beyond(stopped, +1, 0.5);
    if (!first)
        return 0;
    struct reading most = series_extreme(stopped, +1);
    text_printf(text, "CDU %d had %.0f of its pumps stopped %s, and moved %.0f L/min of the design's %.0f. ", cdu,
                most.value, since_phrase(readings->arena, first->time_s),
                series_at(readings_of(readings, "cdu", cdu, "flow"), most.time_s),
                series_first(readings_of(readings, "cdu", cdu, "design_flow")));
    return 0.2;
}

static double check_supply(const struct readings *readings, int32_t cdu, struct text *text)
{
    const series *supply = readings_of(readings, "cdu", cdu, "supply_temperature");
    double setpoint_c = series_first(readings_of(readings, "cdu", cdu, "supply_setpoint"));
    const struct reading *warm =
        series_first_beyond(supply, +1, setpoint_c + SUPPLY_MARGIN_K * fmax(readings->noise, 1));
    if (!warm)
        return 0;
    struct reading most = series_extreme(supply, +1);
    text_printf(text,
                "CDU %d's supply was above its set point of %.4g C %s, and reached %.1f C: its facility water is too "
                "warm or has stopped, or its heat exchanger is too weak. ",
                cdu, setpoint_c, since_phrase(readings->arena, warm->time_s), most.value);
    return fmin(0.3 + (most.value - setpoint_c) / 50, 0.95);
}

static double check_rack_flow(const struct readings *readings, const struct seen_rack *rack, struct text *text)
{
    const series *speed = readings_of(readings, "cdu", rack->cdu, "pump_speed");
    double design = series_first(readings_of(readings, "rack", rack->number, "design_flow"));
    VEC_EACH(flow, readings_of(readings, "rack", rack->number, "flow")) {
        double share = flow->value / design, expected = series_at(speed, flow->time_s) / 100;
        if (expected > 0.1 && share < expected * BLOCKED_SHARE * (1 - 0.03 * readings->noise)) {
            text_printf(text,
                        "Rack %d had %.0f%% of its design flow %s, though CDU %d's pumps ran at %.0f%% and no coolant "
                        "was lost: its manifold, or most of its branches, are blocked. ",
                        rack->number, 100 * share, since_phrase(readings->arena, flow->time_s), rack->cdu,
                        100 * fmin(expected, 1));
            return 1 - 0.7 * share;
        }
    }
    return 0;
}

void find_loop_fault(const struct readings *readings, const struct seen_rack *racks, int32_t count,
                     cooling_finding_vec *findings)
{
    struct text text = {.arena = readings->arena};
    double severity = check_pumps(readings, racks->cdu, &text), throttled = 0;
    severity = fmax(severity, check_supply(readings, racks->cdu, &text));
    int32_t chips = severity > 0 ? racks[count - 1].end_chip - racks->first_chip : 0;
    severity = fmax(severity, check_stopped_pumps(readings, racks->cdu, &text));
    for (const struct seen_rack *rack = racks; rack < racks + count; rack++) {
        if (!rack->explained)
            severity = fmax(severity, check_rack_flow(readings, rack, &text));
        throttled += fmax(series_extreme(readings_of(readings, "rack", rack->number, "throttled"), +1).value, 0);
    }
    if (severity <= 0)
        return;
    if (chips)
        text_printf(&text, "That warms all %s chips on this loop, not one; %.0f of them throttled. ",
                    format_count(chips).text, throttled);
    text_printf(&text, "Check the loop before any cold plate.");
    VEC_PUSH(readings->arena, findings,
             (struct cooling_finding){"cooling-loop", "cdu", racks->cdu, severity, text.data});
}
