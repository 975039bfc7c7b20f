/* Compares the NVL72 cooling preset with Lenovo's table of the flow that a GB300 NVL72 rack needs, and its pressure
 * drop, by supply temperature (Lenovo Press LP2357, table 27). The pumps' speed is the only thing varied within a row.
 */
#include "models/facility/plant.h"
#include "scenarios/read/formats/yaml.h"
#include "scenarios/read/system/facility.h"
#include "scenarios/scenario.h"

#include <gsl/gsl_errno.h>
#include <gsl/gsl_roots.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define PA_PER_PSI 6894.757
#define RETURN_C 55
#define TOLERANCE 0.03

static const struct row {
    double supply_c, flow_l_per_min, pressure_psi;
} table[] = {{25, 59, 2.3}, {30, 71, 3.2}, {35, 89, 4.9}, {40, 119, 8.5}, {45, 177, 18.4}};

/* That rack puts 90% of 135 kW into the coolant. The table names no fluid. */
static const char rack_yaml[] = "system:\n"
                                "  preset: gb200-nvl72\n"
                                "  chips: 72\n"
                                "  cooling: {coolant: water, other_heat_per_chip: 487.5 W, supply: %g, facility_water: "
                                "10, throttle: {at: 200, shutdown_at: 210}}\n";

struct bench {
    struct thermal *thermal;
    struct fault pumps;
    double wanted_l_per_min;
};

static const struct rack *run_pumps_at(struct bench *bench, double speed)
{
    thermal_end_fault(bench->thermal, &bench->pumps);
    bench->pumps.factor = speed;
    thermal_start_fault(bench->thermal, &bench->pumps);
    thermal_settle(bench->thermal);
    return bench->thermal->racks;
}

static double return_excess_k(double speed, void *context)
{
    struct bench *bench = context;
    const struct rack *rack = run_pumps_at(bench, speed);
    double heat_w = heat_to_coolant_w(bench->thermal, bench->thermal->loops, rack->first_chip, rack->end_chip);
    return bench->thermal->loops->supply_c + heat_w / (bench->thermal->coolant_j_per_l_k * rack->flow_l_per_s) -
           RETURN_C;
}

static double flow_excess_l_per_min(double speed, void *context)
{
    struct bench *bench = context;
    return run_pumps_at(bench, speed)->flow_l_per_s * 60 - bench->wanted_l_per_min;
}

static const struct rack *solve(struct bench *bench, double (*excess)(double, void *))
{
    gsl_root_fsolver *solver = gsl_root_fsolver_alloc(gsl_root_fsolver_brent);
    gsl_function function = {excess, bench};
    gsl_root_fsolver_set(solver, &function, 0.3, 3);
    do
        gsl_root_fsolver_iterate(solver);
    while (gsl_root_test_interval(gsl_root_fsolver_x_lower(solver), gsl_root_fsolver_x_upper(solver), 1e-9, 0) ==
           GSL_CONTINUE);
    double speed = gsl_root_fsolver_root(solver);
    gsl_root_fsolver_free(solver);
    return run_pumps_at(bench, speed);
}

static bool check_row(struct arena *arena, const struct row *row)
{
    struct error error = {0};
    struct scenario_source source;
    struct scenario scenario = {0};
    const struct value *root =
        value_from_yaml_text(arena, "rack.yaml", arena_printf(arena, rack_yaml, row->supply_c), &error);
    if (!root || !scenario_open_tree(arena, "rack.yaml", root, &source, &error) ||
        !scenario_resolve_system(arena, &source, NULL, &scenario, &error) ||
        !read_facility(&(struct reader){.arena = arena, .error = &error}, root, &scenario.experiment)) {
        fprintf(stderr, "%s\n", error.message);
        return false;
    }
    struct bench bench = {
        .thermal = thermal_create(arena, scenario.experiment.facility->cooling, scenario.experiment.system, 1, 1),
        .pumps = {.kind = fault_kind_named("pump-slow"), .target = DOMAIN_CDU},
        .wanted_l_per_min = row->flow_l_per_min,
    };
    double flow = solve(&bench, return_excess_k)->flow_l_per_s * 60, flow_error = flow / row->flow_l_per_min - 1;
    double psi = solve(&bench, flow_excess_l_per_min)->pressure_pa / PA_PER_PSI,
           psi_error = psi / row->pressure_psi - 1;
    printf("%9.0f %12.0f %7.1f %+6.1f%% %12.1f %7.2f %+6.1f%%\n", row->supply_c, row->flow_l_per_min, flow,
           100 * flow_error, row->pressure_psi, psi, 100 * psi_error);
    return fabs(flow_error) <= TOLERANCE && fabs(psi_error) <= TOLERANCE;
}

int main(void)
{
    struct arena *arena = arena_create(NULL);
    bool passed = true;
    printf("NVL72 rack: the flow that returns at %d C, and the pressure drop at the table's flow\n", RETURN_C);
    printf("supply, C  table, L/min  podsim   error   table, psi  podsim   error\n");
    for (size_t i = 0; i < COUNT_OF(table); i++)
        passed &= check_row(arena, &table[i]);
    printf("%s: the tolerance is %g%%\n", passed ? "passed" : "FAILED", 100 * TOLERANCE);
    arena_destroy(arena);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
