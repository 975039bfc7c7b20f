/* The defaults. docs/cooling.md gives each one's source; those marked "assumed" have none. */
#include "models/facility/settings.h"

#include "sim/time.h"

#include <math.h>

const struct cooling cooling_defaults = {
    .loop =
        {
            .supply_c = 35,
            .facility_water_c = 27,
            .rack_pressure_pa = 50e3,    /* assumed */
            .manifold_share = 0.1,       /* assumed */
            .piping_pressure_pa = 100e3, /* assumed */
            .flow_exponent = 1.9,
            .pump_shutoff_ratio = 1.3, /* assumed */
            .exchanger_ntu = 4.5,
            .volume_l = 1.5, /* assumed */
        },
    .pumps = {.count = 1, .needed = 1, .failover_s = 0.25},
    .takeover_s = INFINITY,
    .throttle =
        {
            .throttle_c = 87,
            .shutdown_c = 95,
            .clock_step = 0.05, /* assumed */
            .clock_min = 0.3,
            .idle_power = 0.12,         /* assumed */
            .communication_power = 0.3, /* assumed */
            .static_power = 188.0 / (188 + 453),
            .exponent = 2.8,
        },
    /* The volumes are assumed. */
    .leak = {.starves_at_l = 3, .detector = true, .alarm_at_l = 2, .poll_s = 60, .isolate_after_s = 60},
    .sensors = {.every_s = 1, .noise = 1, .max_rows = 100000},
    .monitor = {.drain_at_c = 85, .drain_at_l = 0.25, .poll_s = 10},
};

const char *const control_network_names[] = {"separate", "shared", "priority", NULL};

const struct control_plane control_plane_defaults = {
    .heartbeat_ps = PS_PER_S,
    .timeout_ps = 30 * PS_PER_S,
    .window_bytes = 1 << 20, /* assumed */
    .buffer_bytes = 4 << 20, /* assumed */
};

double cooling_communication_load(const struct cooling *cooling)
{
    const struct throttle_settings *throttle = &(cooling ? cooling : &cooling_defaults)->throttle;
    double above_idle = throttle->communication_power - throttle->idle_power;
    return above_idle > 0 ? above_idle / (1 - throttle->idle_power) : 0;
}

int32_t facility_cdu_count(const struct system *system)
{
    return (int32_t)divide_up(divide_up(system->fabric->chip_count, system->chips_per_rack), system->racks_per_cdu);
}

double facility_detection_s(const struct facility *facility)
{
    if (!facility || !facility->control)
        return 0;
    const struct control_plane *control = facility->control;
    double missed = (double)divide_up(control->timeout_ps, control->heartbeat_ps);
    return (missed - 0.5) * time_to_s(control->heartbeat_ps);
}
