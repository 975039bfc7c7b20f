/* Chips heat as the recovering job works them. */
#include "tests/models/recovery/common.h"

/* With its pump stopped, a chip of 1 kW gains 0.27 K a second at rest, and when busy shuts down within half a minute.
 */
static const char scenario[] =
    "system: {chip: {preset: h100, power: 1 kW}, cooling: true, fabric: [{kind: switch, size: 8, bandwidth: 1 GB/s}]}\n"
    "workload: {kind: program, chips: 4, ops: [{op: compute, time: 2 h}]}\n"
    "recovery: {policy: restart, detect: 5 min, restart: 5 min, checkpoint: {every: 1 h, cost: 5 min}}\n"
    "faults: [{at: 15 min, kind: chip-down, chip: 0, for: 15 min}, {at: 0, kind: pump-stop, cdu: 0, for: 60 s}]";

static const struct value *stop_pump_at(int minute)
{
    return SIMULATE(scenario, arena_printf(test_arena(), "faults.1.at=%d min", minute));
}

Test(heat, chips_rest_while_the_job_is_blocked_waits_restarts_or_saves)
{
    static const int minutes[] = {18, 25, 32, 98};
    for (size_t i = 0; i < COUNT_OF(minutes); i++) {
        const struct value *summary = stop_pump_at(minutes[i]);
        cr_assert_eq(test_number(summary, "cooling.throttled_chips"), 0, "at %d min", minutes[i]);
        ASSERT_NEAR(test_number(summary, "time_s"), (35 + 120 + 5) * 60, 1e-9);
    }
}

Test(heat, busy_chips_overheat_and_spares_do_not)
{
    const struct value *summary = stop_pump_at(50);
    cr_assert_eq(test_number(summary, "cooling.offline_chips"), 4);
    cr_assert_eq(test_number(summary, "recovery.interruptions"), 2);
}

Test(heat, a_chip_given_up_for_throttling_is_not_taken_back_because_it_has_cooled)
{
    const struct value *summary = SIMULATE(scenario, "workload.ops.0.time=1 s", "campaign={duration: 1 d}",
                                           "recovery.policy=shrink", "recovery.evict_below=0.9",
                                           "faults=[{at: 1 h, kind: cold-plate-clog, chip: 0, factor: 0.1, for: 9 h}]");
    cr_assert_eq(test_number(summary, "campaign.planned_stops.mean"), 2);
}
