/* What each chip's driver does about heat and power, and what the health monitor makes of it.
 *
 * A chip that reaches the throttling point drops at once to the fastest level that it can sustain, and climbs as soon
 * as it can sustain a faster one. So under steady conditions the clock never hunts. */
#include "models/facility/plant.h"
#include "models/facility/sensors.h"

#include <math.h>

double poll_after_s(double period_s, double now_s, double at_s)
{
    return ceil(fmax(at_s - NEAR_S / 2, now_s + 2 * NEAR_S) / period_s) * period_s;
}

bool poll_is_due(double period_s, double now_s)
{
    return fabs(remainder(now_s, period_s)) <= 2 * NEAR_S;
}

int32_t governor_level(const struct thermal *thermal, const struct loop *loop, const struct plate *plate)
{
    int32_t level = plate->cap_level;
    while (level + 1 < thermal->level_count &&
           heat_steady_c(loop, plate, plate_power_at_w(thermal, plate, level)) > thermal->cooling.throttle.throttle_c)
        level++;
    return level;
}

void governor_set_level(struct thermal *thermal, int32_t chip, int32_t level)
{
    if (level == thermal->plates[chip].level)
        return;
    thermal->plates[chip].level = level;
    plant_note(thermal, THERMAL_CLOCK, chip, chip + 1, thermal->clock_of_level[level]);
}

/* The monitor drains a chip that reads too hot at a poll, or that heat has slowed. Returns the next poll that may. */
static double monitor_chip(struct thermal *thermal, const struct loop *loop, int32_t chip)
{
    const struct monitor_settings *monitor = &thermal->cooling.monitor;
    struct plate *plate = &thermal->plates[chip];
    double offset_k = sensor_temperature_offset_k(thermal, chip);
    double wait_s =
        plate->level > plate->cap_level ? 0 : heat_time_to_s(thermal, loop, plate, monitor->drain_at_c - offset_k);
    if (wait_s > 0 || !poll_is_due(monitor->poll_s, thermal->now_s))
        return poll_after_s(monitor->poll_s, thermal->now_s, thermal->now_s + wait_s);
    plate->drained = true;
    plant_note(thermal, THERMAL_DRAIN_HOT, chip, chip + 1, plate->celsius + offset_k);
    return INFINITY;
}

/* Returns how long until the chip next reaches a limit. */
static double govern_chip(struct thermal *thermal, const struct loop *loop, int32_t chip)
{
    const struct throttle_settings *limits = &thermal->cooling.throttle;
    struct plate *plate = &thermal->plates[chip];
    if (plate->unsupplied || plate->celsius >= limits->shutdown_c - NEAR_K) {
        plate->off = true;
        plant_note(thermal, plate->unsupplied ? THERMAL_POWER_LOST : THERMAL_SHUTDOWN, chip, chip + 1, plate->celsius);
        return INFINITY;
    }
    if (plate->celsius > limits->throttle_c + NEAR_K) {
        governor_set_level(thermal, chip, thermal->level_count - 1);
        return fmin(heat_time_to_s(thermal, loop, plate, limits->shutdown_c),
                    heat_time_to_cool_s(thermal, loop, plate, limits->throttle_c));
    }
    bool hot = plate->celsius >= limits->throttle_c - NEAR_K;
    int32_t sustained = governor_level(thermal, loop, plate), present = MAX(plate->level, plate->cap_level);
    governor_set_level(thermal, chip, hot ? sustained : MIN(present, sustained));
    return heat_time_to_s(thermal, loop, plate, hot ? limits->shutdown_c : limits->throttle_c);
}

double governor_act(struct thermal *thermal, const struct loop *loop)
{
    double next_s = INFINITY;
    for (int32_t chip = loop->first_chip; chip < loop->end_chip; chip++) {
        const struct plate *plate = &thermal->plates[chip];
        if (plate->off || plate->down)
            continue;
        double limit_s = thermal->now_s + govern_chip(thermal, loop, chip);
        next_s = MIN(next_s, limit_s);
        if (thermal->cooling.monitor.enabled && !plate->off && !plate->drained)
            next_s = fmin(next_s, monitor_chip(thermal, loop, chip));
    }
    return next_s;
}
