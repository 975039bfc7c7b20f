/* Leaks. What a rack loses is replaced by air, which starves it of flow. Once enough has collected under it, its
 * detector raises the alarm at the next poll, and a little later the tray or the rack loses its power and its coolant.
 */
#include "models/facility/plant.h"

#include <math.h>

/* Flow is starved in this many steps, so that it is constant between events. */
#define STARVE_STEPS 100

static bool is_open_leak(const struct active_fault *active, const struct rack *rack)
{
    return active->fault->kind->plant.leaks && !active->isolated && active->first_chip >= rack->first_chip &&
           active->first_chip < rack->end_chip;
}

/* The open leaks of one rack. */
struct spill {
    double lost_l, rate_l_per_s;
    bool several_trays;
};

static struct spill rack_spill(const struct loop *loop, const struct rack *rack)
{
    struct spill spill = {0};
    int32_t tray = -1;
    VEC_EACH(leak, &loop->faults) {
        if (!is_open_leak(leak, rack))
            continue;
        spill.lost_l += leak->lost_l;
        spill.rate_l_per_s += leak->fault->rate_l_per_s;
        spill.several_trays |= tray >= 0 && tray != leak->first_chip;
        tray = leak->first_chip;
    }
    return spill;
}

static double time_to_lose_s(const struct spill *spill, double volume_l)
{
    return spill->rate_l_per_s > 0 ? fmax(0, (volume_l - spill->lost_l) / spill->rate_l_per_s) : INFINITY;
}

static double starved_steps(const struct thermal *thermal, const struct spill *spill)
{
    double lost_l = spill->lost_l + spill->rate_l_per_s * NEAR_S;
    return fmin(floor(lost_l / thermal->cooling.leak.starves_at_l * STARVE_STEPS + 1e-9), STARVE_STEPS);
}

static const struct rack *rack_of(const struct thermal *thermal, const struct active_fault *leak)
{
    return &thermal->racks[leak->first_chip / thermal->system->chips_per_rack];
}

void leaks_integrate(struct loop *loop, double seconds)
{
    VEC_EACH(leak, &loop->faults)
        if (leak->fault->kind->plant.leaks && !leak->isolated)
            leak->lost_l += leak->fault->rate_l_per_s * seconds;
}

double leaks_flow_share(const struct thermal *thermal, const struct loop *loop, const struct rack *rack)
{
    struct spill spill = rack_spill(loop, rack);
    return 1 - starved_steps(thermal, &spill) / STARVE_STEPS;
}

double leaks_spilled_l(const struct loop *loop, int32_t first_chip, int32_t end_chip)
{
    double spilled_l = 0;
    VEC_EACH(leak, &loop->faults)
        if (leak->first_chip >= first_chip && leak->first_chip < end_chip)
            spilled_l += leak->lost_l;
    return spilled_l;
}

static bool poll_finds(const struct thermal *thermal, const struct spill *spill, double period_s, double volume_l)
{
    return poll_is_due(period_s, thermal->now_s) && time_to_lose_s(spill, volume_l) <= NEAR_S;
}

/* Two leaking trays count as a leaking rack. Every leak within what will be shut off waits for the same valves. */
static void raise_alarm(struct thermal *thermal, struct loop *loop, const struct rack *rack, const struct spill *spill)
{
    int32_t first = rack->end_chip, end = rack->first_chip;
    VEC_EACH(leak, &loop->faults) {
        if (!is_open_leak(leak, rack))
            continue;
        first = spill->several_trays ? rack->first_chip : MIN(first, leak->first_chip);
        end = spill->several_trays ? rack->end_chip : MAX(end, leak->end_chip);
    }
    VEC_EACH(leak, &loop->faults) {
        if (!is_open_leak(leak, rack))
            continue;
        leak->first_chip = first;
        leak->end_chip = end;
        leak->isolate_at_s = fmin(leak->isolate_at_s, thermal->now_s + thermal->cooling.leak.isolate_after_s);
    }
    plant_note(thermal, THERMAL_LEAK_ALARM, first, end, spill->lost_l);
}

static void isolate(struct thermal *thermal, struct loop *loop, int32_t first_chip, int32_t end_chip)
{
    VEC_EACH(leak, &loop->faults)
        if (leak->fault->kind->plant.leaks && leak->first_chip >= first_chip && leak->first_chip < end_chip)
            leak->isolated = true;
    for (int32_t chip = first_chip; chip < end_chip; chip++) {
        thermal->plates[chip].off = true;
        thermal->plates[chip].opening = 0;
    }
    plant_note(thermal, THERMAL_ISOLATED, first_chip, end_chip, leaks_spilled_l(loop, first_chip, end_chip));
}

bool leaks_act(struct thermal *thermal, struct loop *loop)
{
    const struct leak_settings *settings = &thermal->cooling.leak;
    const struct monitor_settings *monitor = &thermal->cooling.monitor;
    bool any = false;
    VEC_EACH(leak, &loop->faults) {
        const struct rack *rack = rack_of(thermal, leak);
        if (!is_open_leak(leak, rack))
            continue;
        any = true;
        if (!settings->detector)
            continue;
        struct spill spill = rack_spill(loop, rack);
        if (monitor->enabled && !leak->drained && poll_finds(thermal, &spill, monitor->poll_s, monitor->drain_at_l)) {
            leak->drained = true;
            plant_note(thermal, THERMAL_DRAIN_LEAK, leak->first_chip, leak->end_chip, spill.lost_l);
        }
        if (isinf(leak->isolate_at_s) && poll_finds(thermal, &spill, settings->poll_s, settings->alarm_at_l))
            raise_alarm(thermal, loop, rack, &spill);
        if (thermal->now_s >= leak->isolate_at_s - NEAR_S)
            isolate(thermal, loop, leak->first_chip, leak->end_chip);
    }
    return any;
}

static double leak_next_s(const struct thermal *thermal, const struct active_fault *leak, const struct spill *spill)
{
    const struct leak_settings *settings = &thermal->cooling.leak;
    const struct monitor_settings *monitor = &thermal->cooling.monitor;
    double now_s = thermal->now_s, next_s = leak->isolate_at_s, steps = starved_steps(thermal, spill);
    if (settings->detector && isinf(next_s))
        next_s = poll_after_s(settings->poll_s, now_s, now_s + time_to_lose_s(spill, settings->alarm_at_l));
    if (settings->detector && monitor->enabled && !leak->drained)
        next_s = fmin(next_s, poll_after_s(monitor->poll_s, now_s, now_s + time_to_lose_s(spill, monitor->drain_at_l)));
    if (steps < STARVE_STEPS)
        next_s = fmin(next_s, now_s + time_to_lose_s(spill, (steps + 1) / STARVE_STEPS * settings->starves_at_l));
    return next_s;
}

double leaks_next_s(const struct thermal *thermal, const struct loop *loop)
{
    double next_s = INFINITY;
    VEC_EACH(leak, &loop->faults) {
        if (!is_open_leak(leak, rack_of(thermal, leak)))
            continue;
        struct spill spill = rack_spill(loop, rack_of(thermal, leak));
        next_s = fmin(next_s, leak_next_s(thermal, leak, &spill));
    }
    return next_s;
}
