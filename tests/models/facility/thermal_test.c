/* The plant against the textbook's closed forms, and against GSL's integration of its differential equations. */
#include "models/facility/plant.h"
#include "sim/random.h"
#include "tests/support/support.h"

#include <gsl/gsl_errno.h>
#include <gsl/gsl_odeiv2.h>

/* Two racks of four 1 kW chips on one CDU, and as many again on another. */
static const char plant_yaml[] = "system:\n"
                                 "  chip: {flops: 1 PFLOP/s, memory: 80 GB, memory_bandwidth: 3 TB/s, power: 1 kW}\n"
                                 "  fabric: [{kind: switch, size: 16, bandwidth: 100 GB/s, latency: 1 us}]\n"
                                 "  packaging: {node: 2, rack: 4, racks_per_cdu: 2}\n"
                                 "  cooling: {supply: 35}\n"
                                 "workload: {kind: collective, op: barrier}\n";

#define PLANT(load, ...) plant(LOAD(plant_yaml, __VA_ARGS__), load)
#define STIFF_PUMPS "system.cooling={supply: 35, pump_shutoff_ratio: 1, piping_pressure: 0, manifold_share: 0}"
#define FAULT(...) (&(struct fault){__VA_ARGS__})
#define ON_CHIP(n) .target = DOMAIN_CHIP, .index = (n)
#define ON_NODE(n) .target = DOMAIN_NODE, .index = (n)
#define ON_RACK(n) .target = DOMAIN_RACK, .index = (n)
#define ON_CDU(n) .target = DOMAIN_CDU, .index = (n)

static const double capacity_j_per_k = 450, coolant_j_per_l_k = 1.014 * 3962;

static struct thermal *plant(const struct scenario *scenario, double load)
{
    return thermal_create(test_arena(), scenario->experiment.facility->cooling, scenario->experiment.system, 1, load);
}

static double resistance(double l_per_min)
{
    return 0.014 + fmax(0.01617 + 0.00839 / l_per_min, 60 / (coolant_j_per_l_k * l_per_min));
}

static double busy_w(double clock)
{
    return 1000 * (188 + 453 * pow(clock, 2.8)) / (188 + 453);
}

static void run_to(struct thermal *thermal, double time_s)
{
    do
        thermal_changes(thermal)->count = 0;
    while (thermal_advance(thermal, time_s) < time_s || thermal_changes(thermal)->count);
}

static struct thermal_change run_until(struct thermal *thermal, enum thermal_change_kind kind)
{
    for (;;) {
        thermal_advance(thermal, 1e6);
        cr_assert(thermal_changes(thermal)->count, "no change of kind %d came", kind);
        VEC_EACH(change, thermal_changes(thermal))
            if (change->kind == kind)
                return *change;
        thermal_changes(thermal)->count = 0;
    }
}

Test(thermal, steady_temperatures_follow_power)
{
    ASSERT_NEAR(thermal_celsius(PLANT(1, NULL), 3), 35 + 1000 * resistance(1.5), 1e-12);
    ASSERT_NEAR(thermal_celsius(PLANT(0.5, NULL), 3), 35 + 560 * resistance(1.5), 1e-12);
    cr_assert(isinf(thermal_next_s(PLANT(1, NULL))), "a healthy plant has no events");
}

Test(thermal, a_step_in_load_gives_an_exponential)
{
    struct thermal *thermal = PLANT(0, NULL);
    thermal_set_load(thermal, 0, 1, 1);
    double r = resistance(1.5);
    for (int seconds = 1; seconds < 100; seconds *= 3) {
        run_to(thermal, seconds);
        ASSERT_NEAR(thermal_celsius(thermal, 0), 35 + 1000 * r - 880 * r * exp(-seconds / (r * capacity_j_per_k)),
                    1e-12);
        ASSERT_NEAR(thermal_celsius(thermal, 1), 35 + 120 * r, 1e-12);
    }
}

Test(thermal, a_clog_throttles_on_time_and_to_the_fastest_level_that_holds)
{
    struct thermal *thermal = PLANT(1, STIFF_PUMPS);
    thermal_start_fault(thermal, FAULT(.kind = fault_kind_named("cold-plate-clog"), ON_CHIP(2), .factor = 0.2));
    double r = resistance(0.3), steady_c = 35 + 1000 * r, start_c = 35 + 1000 * resistance(1.5);
    struct thermal_change change = run_until(thermal, THERMAL_CLOCK);
    cr_assert_eq(change.first_chip, 2);
    ASSERT_NEAR(change.time_s, r * capacity_j_per_k * log((steady_c - start_c) / (steady_c - 87)), 1e-9);
    cr_assert(35 + busy_w(change.value) * r <= 87 && 35 + busy_w(change.value + 0.05) * r > 87);
    run_to(thermal, 3000);
    ASSERT_NEAR(thermal_celsius(thermal, 2), 35 + busy_w(change.value) * r, 1e-9);
    ASSERT_NEAR(thermal_celsius(thermal, 3), start_c, 1e-9);
    cr_assert(isinf(thermal_next_s(thermal)), "the clock must not hunt");
}

Test(thermal, settling_jumps_to_where_time_would_lead)
{
    const struct fault *slow = FAULT(.kind = fault_kind_named("pump-slow"), ON_CDU(1), .factor = 0.15);
    struct thermal *waited = PLANT(1, NULL), *jumped = PLANT(1, NULL);
    thermal_start_fault(waited, slow);
    thermal_start_fault(jumped, slow);
    run_to(waited, 1e5);
    thermal_settle(jumped);
    cr_assert_lt(thermal_clock(jumped, 8), 1);
    cr_assert_eq(thermal_clock(jumped, 8), thermal_clock(waited, 8));
    ASSERT_NEAR(thermal_celsius(jumped, 8), thermal_celsius(waited, 8), 1e-9);
    thermal_end_fault(waited, slow);
    run_to(waited, 1e5 + 1);
    cr_assert_eq(thermal_clock(waited, 8), 1);
}

Test(thermal, with_no_flow_the_plate_alone_stores_the_heat)
{
    struct thermal *thermal = PLANT(1, NULL);
    thermal_start_fault(thermal, FAULT(.kind = fault_kind_named("pump-stop"), ON_CDU(0)));
    double throttle_s = capacity_j_per_k * (87 - 35 - 1000 * resistance(1.5)) / 1000;
    ASSERT_NEAR(run_until(thermal, THERMAL_CLOCK).time_s, throttle_s, 1e-9);
    ASSERT_NEAR(run_until(thermal, THERMAL_SHUTDOWN).time_s, throttle_s + capacity_j_per_k * 8 / busy_w(0.3), 1e-9);
    cr_assert(thermal_clock(thermal, 7) == 0 && thermal_clock(thermal, 8) == 1);
}

Test(thermal, an_overheated_chip_stays_slow_until_it_has_cooled)
{
    struct thermal *thermal = PLANT(1, STIFF_PUMPS);
    const struct fault *clog = FAULT(.kind = fault_kind_named("cold-plate-clog"), ON_CHIP(2), .factor = 0);
    thermal_start_fault(thermal, clog);
    double repaired_s = run_until(thermal, THERMAL_CLOCK).time_s + capacity_j_per_k * 6 / busy_w(0.3);
    run_to(thermal, repaired_s);
    thermal_end_fault(thermal, clog);
    double r = resistance(1.5), steady_c = 35 + busy_w(0.3) * r;
    struct thermal_change change = run_until(thermal, THERMAL_CLOCK);
    cr_assert_eq(change.value, 1);
    ASSERT_NEAR(change.time_s - repaired_s, r * capacity_j_per_k * log((93 - steady_c) / (87 - steady_c)), 1e-6);
}

#define ONE_PUMP(n) FAULT(.kind = fault_kind_named("pump-stop"), ON_CDU(0), .one_pump = true, .pump = (n))

/* With m of the n needed pumps and a shut-off ratio of 1.3, by the pumps' curve and the loop's. */
static double flow_share(double running, double needed)
{
    return sqrt(1.3 / (1 + 0.3 * (needed / running) * (needed / running)));
}

Test(thermal, a_standby_pump_restores_the_flow_after_the_failover)
{
    struct thermal *thermal =
        PLANT(1, "system.cooling={flow_exponent: 2, pumps: {count: 3, needed: 2, failover: 4 s}}");
    const struct fault *stops[] = {ONE_PUMP(1), ONE_PUMP(0), ONE_PUMP(2)};
    const double during[] = {flow_share(1, 2), flow_share(1, 2), 0}, after[] = {1, flow_share(1, 2), 0};
    for (int i = 0; i < 3; i++) {
        thermal_start_fault(thermal, stops[i]);
        run_to(thermal, 5 * i + 3.9);
        ASSERT_NEAR(thermal->loops[0].flow_l_per_s * 60, 12 * during[i], 1e-9);
        run_to(thermal, 5 * i + 5);
        ASSERT_NEAR(thermal->loops[0].flow_l_per_s * 60, 12 * after[i], 1e-9);
    }
    for (int i = 0; i < 2; i++)
        thermal_end_fault(thermal, stops[i]);
    ASSERT_NEAR(thermal->loops[0].flow_l_per_s * 60, 12, 1e-9);
}

Test(thermal, no_chip_throttles_with_one_of_three_pumps_stopped)
{
    static const char yaml[] = "system: {preset: gb200-nvl72, chips: 72, cooling: {pumps: {count: 3, needed: 2}}}\n"
                               "workload: {kind: program, ops: [{op: compute, time: 2 min}]}\n"
                               "faults: [{at: 10 s, kind: pump-stop, cdu: 0, pump: 1}]\n";
    cr_assert_eq(test_number(SIMULATE(yaml), "cooling.throttled_chips"), 0);
    cr_assert_eq(test_number(SIMULATE(yaml, "faults.0.pump=null"), "cooling.offline_chips"), 72);
    ASSERT_CONTAINS(REFUSAL(yaml, "faults.0.pump=3"), "numbered 0 to 2");
    ASSERT_CONTAINS(REFUSAL(yaml, "system.cooling.pumps.needed=4"), "more than the `count` of 3");
}

Test(thermal, a_neighbour_takes_over_with_all_of_its_pumps)
{
    struct thermal *thermal =
        PLANT(1, "system.cooling={flow_exponent: 2, pumps: {count: 3, needed: 2}, takeover: 3 s}");
    const struct fault *stop = FAULT(.kind = fault_kind_named("pump-stop"), ON_CDU(1));
    thermal_start_fault(thermal, stop);
    run_to(thermal, 2.9);
    cr_assert_eq(thermal->loops[1].flow_l_per_s, 0);
    run_to(thermal, 3.1);
    for (int cdu = 0; cdu < 2; cdu++)
        ASSERT_NEAR(thermal->loops[cdu].flow_l_per_s * 60, 12 * flow_share(3, 4), 1e-9);
    thermal_end_fault(thermal, stop);
    ASSERT_NEAR(thermal->loops[0].flow_l_per_s * 60, 12, 1e-9);
}

/* The 12 L of coolant and the eight plates store all of the 8 kW. */
Test(thermal, without_facility_water_the_loop_warms_at_a_steady_rate)
{
    struct thermal *thermal = PLANT(1, NULL);
    thermal_start_fault(thermal, FAULT(.kind = fault_kind_named("facility-water-lost"), ON_CDU(0)));
    run_to(thermal, 60);
    double before_c = thermal_celsius(thermal, 0);
    run_to(thermal, 90);
    ASSERT_NEAR(thermal_celsius(thermal, 0) - before_c, 30 * 8000 / (12 * coolant_j_per_l_k + 8 * capacity_j_per_k),
                0.02);
    ASSERT_NEAR(thermal->loops[1].supply_c, 35, 1e-9);
    cr_assert_lt(run_until(thermal, THERMAL_SHUTDOWN).first_chip, 8);
}

Test(thermal, a_chip_draws_power_while_it_communicates)
{
    const struct value *summary = SIMULATE(plant_yaml, "workload={kind: collective, op: all_reduce, size: 1 TB}");
    ASSERT_NEAR(test_number(summary, "cooling.chip_energy_j"), 16 * 300 * test_number(summary, "time_s"), 1e-3);
}

Test(thermal, pumps_obey_the_affinity_laws)
{
    struct thermal *thermal = PLANT(1, "system.cooling.flow_exponent=2");
    thermal_start_fault(thermal, FAULT(.kind = fault_kind_named("pump-slow"), ON_CDU(0), .factor = 0.6));
    ASSERT_NEAR(thermal->loops[0].flow_l_per_s * 60, 0.6 * 12, 1e-12);
    ASSERT_NEAR(thermal->loops[0].pressure_pa, 0.36 * 150e3, 1e-12);
    ASSERT_NEAR(thermal->loops[1].flow_l_per_s * 60, 12, 1e-12);
}

/* Kirchhoff's laws, checked part by part: flows add up, and every way round the loop loses what the pumps give. */
Test(thermal, flows_split_so_that_every_branch_sees_one_pressure)
{
    for (uint64_t seed = 0; seed < 20; seed++) {
        struct thermal *thermal = PLANT(1, NULL);
        struct fault *clogs = NEW_ARRAY(test_arena(), struct fault, 8);
        struct fault *slow = FAULT(.kind = fault_kind_named("pump-slow"), ON_CDU(0), .factor = random_at(seed));
        thermal_start_fault(thermal, slow);
        for (int32_t chip = 0; chip < 8; chip++) {
            clogs[chip] = *FAULT(.kind = fault_kind_named("cold-plate-clog"), ON_CHIP(chip),
                                 .factor = random_at(hash_mix(seed, chip)));
            thermal_start_fault(thermal, &clogs[chip]);
        }
        double total = thermal->loops[0].flow_l_per_s * 60, s = slow->factor, sum = 0;
        double pump_pa = 150e3 * (1.3 * s * s - 0.3 * pow(s, 0.1) * pow(total / 12, 1.9));
        for (int32_t chip = 0; chip < 8; chip++) {
            double branch = thermal->plates[chip].flow_l_per_s * 60, rack = thermal->racks[chip / 4].flow_l_per_s * 60;
            double lost_pa = 100e3 * pow(total / 12, 1.9) + 5e3 * pow(rack / 6, 1.9) +
                             45e3 * pow(branch / (1.5 * clogs[chip].factor), 1.9);
            ASSERT_NEAR(lost_pa, pump_pa, 1e-9);
            sum += branch;
        }
        ASSERT_NEAR(sum, total, 1e-12);
    }
}

Test(thermal, energy_balances_through_a_transient)
{
    struct thermal *thermal = PLANT(0, NULL);
    thermal_set_load(thermal, 0, 3, 1);
    thermal_start_fault(thermal, FAULT(.kind = fault_kind_named("cold-plate-clog"), ON_CHIP(1), .factor = 0.1));
    double carried_j = 0, stored_j = 0;
    for (int step = 0; step < 6000; step++) {
        run_to(thermal, (step + 0.5) * 0.01);
        plant_update(thermal);
        for (int32_t cdu = 0; cdu < 2; cdu++)
            carried_j += heat_to_coolant_w(thermal, &thermal->loops[cdu], 8 * cdu, 8 * cdu + 8) * 0.01;
    }
    run_to(thermal, 60);
    for (int32_t chip = 0; chip < 16; chip++)
        stored_j += capacity_j_per_k * (thermal_celsius(thermal, chip) - 35 - 120 * resistance(1.5));
    cr_assert_lt(thermal_clock(thermal, 1), 1);
    ASSERT_NEAR(carried_j + stored_j, thermal->energy_j, 1e-6);
}

/* Per chip, with the valve fully open: y = {plate, supply}. */
static int open_loop(double time_s, const double y[], double slope[], void *unused)
{
    (void)time_s, (void)unused;
    double flow_w_per_k = coolant_j_per_l_k * 1.5 / 60, heat_w = (y[0] - y[1]) / resistance(1.5);
    double exchanged_w = 0.5 * flow_w_per_k * (y[1] + heat_w / flow_w_per_k - 35);
    slope[0] = (1000 - heat_w) / capacity_j_per_k;
    slope[1] = (heat_w - exchanged_w) / (1.5 * coolant_j_per_l_k);
    return GSL_SUCCESS;
}

Test(thermal, a_weak_exchanger_lets_the_supply_float)
{
    struct thermal *thermal = PLANT(0, "system.cooling={supply: 35, facility_water: 35, exchanger_ntu: 1}");
    double flow_w_per_k = coolant_j_per_l_k * 1.5 / 60, time_s = 0;
    double y[] = {35 + 120 / flow_w_per_k + 120 * resistance(1.5), 35 + 120 / flow_w_per_k};
    thermal_set_load(thermal, 0, 16, 1);
    gsl_odeiv2_system system = {open_loop, NULL, 2, NULL};
    gsl_odeiv2_driver *driver = gsl_odeiv2_driver_alloc_y_new(&system, gsl_odeiv2_step_rk8pd, 0.1, 1e-9, 0);
    for (int until_s = 5; until_s < 1000; until_s *= 2) {
        cr_assert_eq(gsl_odeiv2_driver_apply(driver, &time_s, until_s, y), GSL_SUCCESS);
        run_to(thermal, until_s);
        cr_assert_float_eq(thermal_celsius(thermal, 0), y[0], 0.05);
        cr_assert_float_eq(thermal->loops[0].supply_c, y[1], 0.05);
    }
    gsl_odeiv2_driver_free(driver);
    run_to(thermal, 1e4);
    /* With an effectiveness of a half, the approach equals the coolant's rise. */
    ASSERT_NEAR(thermal->loops[0].supply_c, 35 + 1000 / flow_w_per_k, 1e-9);
    cr_assert(isinf(thermal_next_s(thermal)));
}

Test(thermal, a_warm_supply_arrives_with_the_loops_time_constant)
{
    struct thermal *thermal = PLANT(1, NULL);
    thermal_start_fault(thermal, FAULT(.kind = fault_kind_named("warm-supply"), ON_CDU(0), .celsius = 45));
    run_to(thermal, 50);
    plant_update(thermal);
    double time_constant_s = 1.5 / (4.5 / 5.5 * 1.5 / 60);
    ASSERT_NEAR(thermal->loops[0].supply_c, 45 - 10 * exp(-50 / time_constant_s), 1e-9);
    cr_assert_eq(thermal->loops[1].supply_c, 35);
}

Test(thermal, a_leak_starves_its_rack_and_is_isolated_after_a_poll)
{
    struct thermal *thermal = PLANT(0, STIFF_PUMPS);
    run_to(thermal, 10);
    thermal_start_fault(thermal, FAULT(.kind = fault_kind_named("leak"), ON_RACK(1), .rate_l_per_s = 0.1 / 60));
    run_to(thermal, 10 + 15 * 60);
    ASSERT_NEAR(thermal->racks[1].flow_l_per_s * 60, 6 * (1 - 1.5 / 3), 1e-9);
    ASSERT_NEAR(thermal->racks[0].flow_l_per_s * 60, 6, 1e-9);
    ASSERT_NEAR(run_until(thermal, THERMAL_LEAK_ALARM).time_s, 21 * 60, 1e-12);
    struct thermal_change cut = run_until(thermal, THERMAL_ISOLATED);
    cr_assert(cut.time_s == 22 * 60 && cut.first_chip == 4 && cut.end_chip == 8);
    ASSERT_NEAR(cut.value, 0.1 * (22 * 60 - 10) / 60, 1e-9);
}

Test(thermal, one_leaking_tray_goes_alone_and_two_take_the_rack)
{
    const struct fault *first = FAULT(.kind = fault_kind_named("leak"), ON_NODE(2), .rate_l_per_s = 1e-2);
    const struct fault *second = FAULT(.kind = fault_kind_named("leak"), ON_NODE(3), .rate_l_per_s = 1e-3);
    struct thermal *one = PLANT(0, NULL), *two = PLANT(0, NULL);
    thermal_start_fault(one, first);
    thermal_start_fault(two, first);
    thermal_start_fault(two, second);
    cr_assert_eq(run_until(one, THERMAL_ISOLATED).end_chip, 6);
    cr_assert_gt(one->plates[6].flow_l_per_s * 60, 1.5, "the other tray has its flow back");
    cr_assert_eq(run_until(two, THERMAL_ISOLATED).end_chip, 8);
}

Test(thermal, limits_on_power_set_the_clock)
{
    struct thermal *thermal = PLANT(1, NULL);
    thermal_start_fault(thermal, FAULT(.kind = fault_kind_named("power-cap"), ON_RACK(0), .power_w = busy_w(0.8) + 1));
    thermal_start_fault(thermal, FAULT(.kind = fault_kind_named("power-cap"), ON_RACK(1), .power_w = busy_w(0.8) - 1));
    thermal_start_fault(thermal, FAULT(.kind = fault_kind_named("power-supply-lost"), ON_RACK(2), .factor = 0.25));
    run_to(thermal, 1);
    ASSERT_NEAR(thermal_clock(thermal, 0), 0.8, 1e-12);
    ASSERT_NEAR(thermal_clock(thermal, 4), 0.75, 1e-12);
    cr_assert(thermal_clock(thermal, 8) == 0 && thermal_clock(thermal, 12) == 1);
}

Test(thermal, the_monitor_drains_at_the_poll_after_the_crossing)
{
    struct thermal *thermal =
        PLANT(1, "system.cooling={sensors: {noise: 0}, health_monitor: {temperature: 80, poll: 3 s}}");
    thermal_start_fault(thermal, FAULT(.kind = fault_kind_named("cold-plate-clog"), ON_CHIP(9), .factor = 0));
    double crossing_s = capacity_j_per_k * (80 - 35 - 1000 * resistance(1.5)) / 1000;
    struct thermal_change drain = run_until(thermal, THERMAL_DRAIN_HOT);
    cr_assert(drain.first_chip == 9 && drain.time_s == 3 * ceil(crossing_s / 3));
    thermal_switch_off(thermal, 9, 10);
    run_to(thermal, 1e4);
    cr_assert_lt(thermal->peak_c, 87);
}
