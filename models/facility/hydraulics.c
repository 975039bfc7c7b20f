/* Where the pumps' curve meets the loop's, and how the flow then splits among racks and branches.
 *
 * Every part obeys dp = (V / g)^n, so conductances g add in parallel and g^-n adds in series. The pumps' curve has the
 * same exponent, dp = dp0 s^2 - k s^(2-n) V^n at speed s, which keeps the affinity laws and has a closed form.
 * Pumps in parallel share V equally. */
#include "models/facility/plant.h"

#include <math.h>

double plate_conductance_w_per_k(const struct thermal *thermal, const struct plate_design *design, double flow_l_per_s)
{
    if (flow_l_per_s <= 0)
        return 0;
    /* The case cannot be cooler than the coolant that leaves it. */
    double case_k_per_w = fmax(design->base_k_per_w + design->convection_k_l_per_w_s / flow_l_per_s,
                               1 / (thermal->coolant_j_per_l_k * flow_l_per_s));
    return 1 / (design->junction_k_per_w + case_k_per_w);
}

/* The flow of the rack's branches at their design pressure. */
static double open_flow_l_per_s(const struct thermal *thermal, const struct rack *rack)
{
    double flow = 0;
    for (int32_t chip = rack->first_chip; chip < rack->end_chip; chip++)
        flow += thermal->plates[chip].opening * thermal->plates[chip].design->flow_l_per_s;
    return flow;
}

/* The flow of the whole rack at its design pressure. */
static double rack_conductance(const struct thermal *thermal, const struct loop *loop, const struct rack *rack)
{
    const struct loop_settings *settings = &thermal->cooling.loop;
    double open = open_flow_l_per_s(thermal, rack) / rack->design_flow_l_per_s, n = settings->flow_exponent;
    if (open <= 0)
        return 0;
    double resistance = settings->manifold_share + (1 - settings->manifold_share) * pow(open, -n);
    return rack->design_flow_l_per_s * pow(resistance, -1 / n) * leaks_flow_share(thermal, loop, rack);
}

static void split_among_branches(const struct thermal *thermal, const struct rack *rack)
{
    double scale = rack->flow_l_per_s > 0 ? rack->flow_l_per_s / open_flow_l_per_s(thermal, rack) : 0;
    for (int32_t chip = rack->first_chip; chip < rack->end_chip; chip++) {
        struct plate *plate = &thermal->plates[chip];
        plate->flow_l_per_s = scale * plate->opening * plate->design->flow_l_per_s;
        plate->conductance_w_per_k = plate_conductance_w_per_k(thermal, plate->design, plate->flow_l_per_s);
    }
}

/* A counterflow exchanger, whose facility side has the design flow unless a fault cuts it. A trickle stands for none.
 */
static double exchanger_w_per_k(const struct thermal *thermal, const struct loop *loop)
{
    double design_l_per_s = loop->design_flow_l_per_s * loop->cdu_share;
    double water_l_per_s = design_l_per_s * fmax(loop->water, 1e-6), low = fmin(loop->flow_l_per_s, water_l_per_s);
    if (low <= 0)
        return 0;
    double ratio = low / fmax(loop->flow_l_per_s, water_l_per_s);
    double ntu = thermal->cooling.loop.exchanger_ntu * design_l_per_s / low;
    double decay = exp(-ntu * (1 - ratio));
    double effectiveness = ratio > 1 - 1e-7 ? ntu / (1 + ntu) : (1 - decay) / (1 - ratio * decay);
    return effectiveness * low * thermal->coolant_j_per_l_k;
}

void hydraulics_solve(const struct thermal *thermal, struct loop *loop)
{
    const struct loop_settings *settings = &thermal->cooling.loop;
    double conductance = 0, n = settings->flow_exponent;
    for (int32_t r = loop->first_rack; r < loop->end_rack; r++) {
        thermal->racks[r].flow_l_per_s = rack_conductance(thermal, loop, &thermal->racks[r]);
        conductance += thermal->racks[r].flow_l_per_s;
    }

    /* Pressures are those that the design flow would need, and `flow_n` is (flow / design flow)^n. */
    double design_pa = settings->rack_pressure_pa + settings->piping_pressure_pa;
    double shutoff_pa = settings->pump_shutoff_ratio * design_pa * loop->speed * loop->speed;
    double pumps = MAX(1, loop->running_pumps) * loop->cdu_share / thermal->cooling.pumps.needed;
    double droop_pa = (settings->pump_shutoff_ratio - 1) * design_pa * pow(loop->speed, 2 - n) * pow(pumps, -n);
    double racks_pa = settings->rack_pressure_pa * pow(conductance / loop->design_flow_l_per_s, -n);
    double flow_n = conductance > 0 ? shutoff_pa / (droop_pa + settings->piping_pressure_pa + racks_pa) : 0;
    loop->flow_l_per_s = loop->design_flow_l_per_s * pow(flow_n, 1 / n);
    loop->pressure_pa = shutoff_pa - droop_pa * flow_n;
    loop->exchanger_w_per_k = exchanger_w_per_k(thermal, loop);

    for (int32_t r = loop->first_rack; r < loop->end_rack; r++) {
        struct rack *rack = &thermal->racks[r];
        rack->flow_l_per_s *= conductance > 0 ? loop->flow_l_per_s / conductance : 0;
        rack->pressure_pa = loop->pressure_pa - settings->piping_pressure_pa * flow_n;
        split_among_branches(thermal, rack);
    }
}
