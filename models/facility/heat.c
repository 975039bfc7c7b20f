/* Temperatures through time. Each plate follows C dT/dt = P - (T - inlet) / R, exactly while its power, flow and inlet
 * are constant. The supply follows the loop's own heat balance, in steps over which it barely moves. */
#include "models/facility/plant.h"

#include <math.h>

#define SUPPLY_STEP_K 0.05
#define SUPPLY_STEADY_K 0.005
/* Assumed: with no power and no flow, a plate cools through the air with this time constant. */
#define STILL_TIME_CONSTANT_S 900

/* 1 - exp(-x), remembered, since neighbouring plates are nearly always alike. */
struct approach {
    double x, share;
};

static double approach(struct approach *last, double x)
{
    if (x != last->x)
        *last = (struct approach){x, -expm1(-x)};
    return last->share;
}

static double other_heat_w(const struct thermal *thermal, const struct plate *plate)
{
    return plate->off || plate->down || plate->flow_l_per_s <= 0 ? 0 : thermal->cooling.loop.other_heat_w;
}

/* Where the supply settles while the coolant takes up `heat_w`: the valve holds it, until that is fully open. */
static double supply_target_c(const struct thermal *thermal, const struct loop *loop, double heat_w)
{
    if (loop->flow_l_per_s <= 0)
        return loop->supply_c;
    double return_c = thermal->cooling.loop.facility_water_c + heat_w / loop->exchanger_w_per_k;
    return fmax(loop->held_c, return_c - heat_w / (thermal->coolant_j_per_l_k * loop->flow_l_per_s));
}

static double supply_time_constant_s(const struct thermal *thermal, const struct loop *loop)
{
    double volume_l = thermal->cooling.loop.volume_l * (loop->end_chip - loop->first_chip);
    return volume_l * thermal->coolant_j_per_l_k / loop->exchanger_w_per_k;
}

void heat_integrate(struct thermal *thermal, struct loop *loop, double seconds)
{
    struct approach settling = {0}, averaging = {0};
    double coolant_j = 0;
    for (int32_t chip = loop->first_chip; chip < loop->end_chip; chip++) {
        struct plate *plate = &thermal->plates[chip];
        double power_w = plate_power_w(thermal, plate), capacity = plate->design->capacity_j_per_k, rise_k;
        if (plate->conductance_w_per_k > 0) {
            rise_k = (heat_steady_c(loop, plate, power_w) - plate->celsius) *
                     approach(&settling, seconds * plate->conductance_w_per_k / capacity);
            coolant_j += (power_w + other_heat_w(thermal, plate)) * seconds - capacity * rise_k;
        } else if (power_w > 0) {
            rise_k = power_w * seconds / capacity;
        } else {
            rise_k = (loop->supply_c - plate->celsius) * approach(&settling, seconds / STILL_TIME_CONSTANT_S);
        }
        plate->celsius += rise_k;
        plate->average_w +=
            (power_w - plate->average_w) * approach(&averaging, seconds / plate->design->time_constant_s);
        thermal->energy_j += power_w * seconds;
        plant_note_peak(thermal, chip);
    }
    if (loop->moving)
        loop->supply_c += (supply_target_c(thermal, loop, coolant_j / seconds) - loop->supply_c) *
                          -expm1(-seconds / supply_time_constant_s(thermal, loop));
}

double heat_to_coolant_w(const struct thermal *thermal, const struct loop *loop, int32_t first_chip, int32_t end_chip)
{
    double heat_w = 0;
    for (const struct plate *plate = thermal->plates + first_chip; plate < thermal->plates + end_chip; plate++)
        heat_w += (plate->celsius - loop->supply_c) * plate->conductance_w_per_k + other_heat_w(thermal, plate);
    return heat_w;
}

double heat_steady_supply_c(const struct thermal *thermal, const struct loop *loop)
{
    double heat_w = 0;
    for (const struct plate *plate = thermal->plates + loop->first_chip; plate < thermal->plates + loop->end_chip;
         plate++)
        if (plate->flow_l_per_s > 0)
            heat_w += plate_power_w(thermal, plate) + other_heat_w(thermal, plate);
    return supply_target_c(thermal, loop, heat_w);
}

double heat_plan_supply(const struct thermal *thermal, struct loop *loop)
{
    double steady_c = heat_steady_supply_c(thermal, loop);
    double present_c =
        supply_target_c(thermal, loop, heat_to_coolant_w(thermal, loop, loop->first_chip, loop->end_chip));
    double gap_k = fmax(fabs(steady_c - loop->supply_c), fabs(present_c - loop->supply_c));
    loop->moving = gap_k > SUPPLY_STEADY_K;
    if (!loop->moving) {
        loop->supply_c = steady_c;
        return INFINITY;
    }
    return supply_time_constant_s(thermal, loop) * fmin(SUPPLY_STEP_K / gap_k, 0.25);
}

double heat_steady_c(const struct loop *loop, const struct plate *plate, double power_w)
{
    return power_w > 0 ? loop->supply_c + power_w / plate->conductance_w_per_k : loop->supply_c;
}

double heat_time_to_s(const struct thermal *thermal, const struct loop *loop, const struct plate *plate, double limit_c)
{
    if (plate->celsius >= limit_c - NEAR_K)
        return 0;
    double power_w = plate_power_w(thermal, plate), steady_c = heat_steady_c(loop, plate, power_w);
    if (steady_c <= limit_c)
        return INFINITY;
    double capacity = plate->design->capacity_j_per_k;
    if (plate->conductance_w_per_k <= 0)
        return capacity * (limit_c - plate->celsius) / power_w;
    return capacity / plate->conductance_w_per_k * log1p((limit_c - plate->celsius) / (steady_c - limit_c));
}

double heat_time_to_cool_s(const struct thermal *thermal, const struct loop *loop, const struct plate *plate,
                           double limit_c)
{
    double steady_c = heat_steady_c(loop, plate, plate_power_w(thermal, plate));
    if (steady_c >= limit_c || plate->conductance_w_per_k <= 0)
        return INFINITY;
    return plate->design->capacity_j_per_k / plate->conductance_w_per_k *
           log1p((plate->celsius - limit_c) / (limit_c - steady_c));
}
