/* Builds the plant, applies faults to it, and moves its loops from one event to the next. */
#include "models/facility/plant.h"

#include <math.h>

/* Density times specific heat at 40 C (CoolProp 7.1), and the fit of a 1 kW plate to OCP's figures for that fluid. */
static const struct {
    double j_per_l_k, base_k_per_w, convection_k_l_per_w_min;
} coolants[] = {
    [COOLANT_PG25] = {1.014 * 3962, 0.01617, 0.00839},
    [COOLANT_WATER] = {0.9923 * 4179, 0.01369, 0.00696},
};

/* For a 1 kW chip. The flow is OCP's rule; the other two are assumed. */
#define FLOW_L_PER_MIN 1.5
#define JUNCTION_K_PER_W 0.014
#define CAPACITY_J_PER_K 450

static double given_or(double given, double fallback)
{
    return given > 0 ? given : fallback;
}

/* Unless it is given, a plate's area and mass go as its chip's power. */
static struct plate_design design_plate(const struct thermal *thermal, const struct chip *chip)
{
    const struct cooling *cooling = &thermal->cooling;
    double kw = given_or(chip->power_w, 1000) / 1000;
    struct plate_design design = {
        .rated_w = kw * 1000,
        .flow_l_per_s = given_or(cooling->loop.flow_l_per_s, FLOW_L_PER_MIN / 60 * kw),
        .junction_k_per_w = given_or(cooling->plate.junction_k_per_w, JUNCTION_K_PER_W / kw),
        .base_k_per_w = given_or(cooling->plate.base_k_per_w, coolants[cooling->coolant].base_k_per_w / kw),
        .convection_k_l_per_w_s =
            given_or(cooling->plate.convection_k_l_per_w_min, coolants[cooling->coolant].convection_k_l_per_w_min) / 60,
        .capacity_j_per_k = given_or(cooling->plate.capacity_j_per_k, CAPACITY_J_PER_K * kw),
    };
    design.time_constant_s = design.capacity_j_per_k / plate_conductance_w_per_k(thermal, &design, design.flow_l_per_s);
    return design;
}

static void build_levels(struct thermal *thermal)
{
    const struct throttle_settings *throttle = &thermal->cooling.throttle;
    thermal->level_count = 1 + (int32_t)ceil((1 - throttle->clock_min) / throttle->clock_step - 1e-9);
    thermal->clock_of_level = NEW_ARRAY(thermal->arena, double, thermal->level_count);
    thermal->power_of_level = NEW_ARRAY(thermal->arena, double, thermal->level_count);
    for (int32_t level = 0; level < thermal->level_count; level++) {
        double clock = fmax(1 - level * throttle->clock_step, throttle->clock_min);
        thermal->clock_of_level[level] = clock;
        thermal->power_of_level[level] = 1 - (1 - throttle->static_power) * (1 - pow(clock, throttle->exponent));
    }
}

static void build_racks(struct thermal *thermal, double load)
{
    const struct system *system = thermal->system;
    struct plate_design *designs = NEW_ARRAY(thermal->arena, struct plate_design, system->chip_kinds.count);
    for (int32_t kind = 0; kind < system->chip_kinds.count; kind++)
        designs[kind] = design_plate(thermal, &system->chip_kinds.items[kind]);

    thermal->plates = NEW_ARRAY(thermal->arena, struct plate, thermal->chip_count);
    thermal->racks = NEW_ARRAY(thermal->arena, struct rack, thermal->rack_count);
    for (int32_t r = 0; r < thermal->rack_count; r++) {
        struct rack *rack = &thermal->racks[r];
        rack->first_chip = r * system->chips_per_rack;
        rack->end_chip = rack->first_chip + MIN(system->chips_per_rack, thermal->chip_count - rack->first_chip);
        for (int32_t chip = rack->first_chip; chip < rack->end_chip; chip++) {
            const struct plate_design *design = &designs[system->kind_of_chip ? system->kind_of_chip[chip] : 0];
            thermal->plates[chip] = (struct plate){.design = design, .load = load, .opening = 1};
            rack->design_flow_l_per_s += design->flow_l_per_s;
        }
    }
}

static void limit_power(const struct thermal *thermal, struct plate *plate, const struct fault *fault)
{
    double share = fault->power_w > 0 ? fault->power_w / plate->design->rated_w : fault->factor;
    while (plate->cap_level + 1 < thermal->level_count && thermal->power_of_level[plate->cap_level] > share + 1e-9)
        plate->cap_level++;
    plate->unsupplied |= fault->kind->plant.cuts_power && thermal->power_of_level[plate->cap_level] > share + 1e-9;
}

static void apply_fault(const struct thermal *thermal, struct loop *loop, const struct active_fault *active)
{
    const struct fault *fault = active->fault;
    const struct plant_damage *damage = &fault->kind->plant;
    if (damage->warms_supply)
        loop->held_c = fmax(loop->held_c, fault->celsius);
    for (struct plate *plate = thermal->plates + active->first_chip; plate < thermal->plates + active->end_chip;
         plate++) {
        if (damage->clogs)
            plate->opening *= fault->factor;
        else if (active->isolated)
            plate->opening = 0;
        else if (damage->caps_power)
            limit_power(thermal, plate, fault);
        else if (fault->kind->effect == EFFECT_CHIPS_DOWN)
            plate->down = true;
    }
}

static void apply_faults(const struct thermal *thermal, struct loop *loop)
{
    cdu_update(thermal, loop);
    loop->held_c = thermal->cooling.loop.supply_c;
    for (struct plate *plate = thermal->plates + loop->first_chip; plate < thermal->plates + loop->end_chip; plate++) {
        plate->opening = 1;
        plate->cap_level = 0;
        plate->unsupplied = plate->down = false;
    }
    VEC_EACH(active, &loop->faults)
        apply_fault(thermal, loop, active);
    hydraulics_solve(thermal, loop);
}

static void build_loops(struct thermal *thermal)
{
    int32_t racks_per_cdu = thermal->system->racks_per_cdu;
    thermal->loops = NEW_ARRAY(thermal->arena, struct loop, thermal->loop_count);
    for (int32_t cdu = 0; cdu < thermal->loop_count; cdu++) {
        struct loop *loop = &thermal->loops[cdu];
        loop->first_rack = cdu * racks_per_cdu;
        loop->end_rack = loop->first_rack + MIN(racks_per_cdu, thermal->rack_count - loop->first_rack);
        loop->first_chip = thermal->racks[loop->first_rack].first_chip;
        loop->end_chip = thermal->racks[loop->end_rack - 1].end_chip;
        for (int32_t r = loop->first_rack; r < loop->end_rack; r++)
            loop->design_flow_l_per_s += thermal->racks[r].design_flow_l_per_s;
        loop->supply_c = thermal->cooling.loop.supply_c;
    }
    for (int32_t cdu = 0; cdu < thermal->loop_count; cdu++)
        apply_faults(thermal, &thermal->loops[cdu]);
}

struct thermal *thermal_create(struct arena *arena, const struct cooling *cooling, const struct system *system,
                               uint64_t seed, double load)
{
    struct thermal *thermal = NEW(arena, struct thermal);
    *thermal = (struct thermal){
        .arena = arena,
        .cooling = cooling ? *cooling : cooling_defaults,
        .system = system,
        .seed = seed,
        .chip_count = system->fabric->chip_count,
        .rack_count = (int32_t)divide_up(system->fabric->chip_count, system->chips_per_rack),
        .loop_count = facility_cdu_count(system),
        .peak_c = -INFINITY,
    };
    if (!cooling)
        thermal->cooling.throttle.throttle_c = thermal->cooling.throttle.shutdown_c = INFINITY;
    thermal->coolant_j_per_l_k = coolants[thermal->cooling.coolant].j_per_l_k;
    build_levels(thermal);
    build_racks(thermal, load);
    build_loops(thermal);
    for (int32_t chip = 0; chip < thermal->chip_count; chip++)
        thermal->plates[chip].celsius = thermal->cooling.loop.supply_c;
    thermal_settle(thermal);
    return thermal;
}

/* No event lies between the loop's time and the present. */
static void catch_up(struct thermal *thermal, struct loop *loop)
{
    if (loop->time_s < thermal->now_s) {
        heat_integrate(thermal, loop, thermal->now_s - loop->time_s);
        leaks_integrate(loop, thermal->now_s - loop->time_s);
        loop->time_s = thermal->now_s;
    }
    loop->stale = true;
}

static void refresh(struct thermal *thermal, struct loop *loop)
{
    if (loop->switch_s <= thermal->now_s + NEAR_S)
        apply_faults(thermal, loop);
    if (leaks_act(thermal, loop))
        hydraulics_solve(thermal, loop);
    double next_s = fmin(governor_act(thermal, loop), leaks_next_s(thermal, loop));
    next_s = fmin(next_s, thermal->now_s + heat_plan_supply(thermal, loop));
    loop->next_s = fmax(fmin(next_s, loop->switch_s), thermal->now_s + NEAR_S);
    loop->stale = false;
}

static struct loop *loop_of(const struct thermal *thermal, int32_t chip)
{
    return &thermal->loops[chip / thermal->system->chips_per_rack / thermal->system->racks_per_cdu];
}

/* Brings the chips' loops to the present, before something about the chips changes. */
static void touch(struct thermal *thermal, int32_t first_chip, int32_t end_chip)
{
    for (int32_t chip = first_chip; chip < end_chip; chip = loop_of(thermal, chip)->end_chip)
        catch_up(thermal, loop_of(thermal, chip));
}

void thermal_set_load(struct thermal *thermal, int32_t first_chip, int32_t end_chip, double load)
{
    for (int32_t chip = first_chip; chip < end_chip; chip++) {
        if (thermal->plates[chip].load == load)
            continue;
        catch_up(thermal, loop_of(thermal, chip));
        thermal->plates[chip].load = load;
    }
}

static void faults_changed(struct thermal *thermal, struct loop *loop)
{
    struct loop *neighbour = cdu_neighbour(thermal, loop);
    apply_faults(thermal, loop);
    if (neighbour) {
        catch_up(thermal, neighbour);
        apply_faults(thermal, neighbour);
    }
}

void thermal_start_fault(struct thermal *thermal, const struct fault *fault)
{
    int32_t first, end;
    fault_chips(fault, thermal->system, &first, &end);
    for (int32_t chip = first; chip < end; chip = loop_of(thermal, chip)->end_chip) {
        struct loop *loop = loop_of(thermal, chip);
        catch_up(thermal, loop);
        VEC_PUSH(
            thermal->arena, &loop->faults,
            (struct active_fault){fault, chip, MIN(end, loop->end_chip), thermal->now_s, .isolate_at_s = INFINITY});
        faults_changed(thermal, loop);
    }
}

void thermal_end_fault(struct thermal *thermal, const struct fault *fault)
{
    int32_t first, end;
    fault_chips(fault, thermal->system, &first, &end);
    for (int32_t chip = first; chip < end; chip = loop_of(thermal, chip)->end_chip) {
        struct loop *loop = loop_of(thermal, chip);
        catch_up(thermal, loop);
        VEC_KEEP(active, &loop->faults, active->fault != fault);
        faults_changed(thermal, loop);
    }
}

void thermal_switch_off(struct thermal *thermal, int32_t first_chip, int32_t end_chip)
{
    touch(thermal, first_chip, end_chip);
    for (int32_t chip = first_chip; chip < end_chip; chip++)
        thermal->plates[chip].off = true;
}

void thermal_switch_on(struct thermal *thermal, int32_t first_chip, int32_t end_chip)
{
    touch(thermal, first_chip, end_chip);
    for (int32_t chip = first_chip; chip < end_chip; chip++) {
        struct plate *plate = &thermal->plates[chip];
        if (plate->off)
            plate->celsius = loop_of(thermal, chip)->supply_c;
        plate->off = plate->silent = plate->drained = false;
    }
}

/* Clocks and a floating supply depend on each other. Clocks only fall here, so the search ends. */
static void settle_clocks(struct thermal *thermal, struct loop *loop)
{
    for (int32_t chip = loop->first_chip; chip < loop->end_chip; chip++)
        thermal->plates[chip].level = thermal->plates[chip].cap_level;
    for (bool lowered = true; lowered;) {
        lowered = false;
        loop->supply_c = heat_steady_supply_c(thermal, loop);
        for (struct plate *plate = thermal->plates + loop->first_chip; plate < thermal->plates + loop->end_chip;
             plate++) {
            if (plate->level < governor_level(thermal, loop, plate)) {
                plate->level++;
                lowered = true;
            }
        }
    }
}

static void settle_loop(struct thermal *thermal, struct loop *loop)
{
    int32_t count = loop->end_chip - loop->first_chip;
    struct plate *plates = thermal->plates + loop->first_chip;
    struct plate *before = arena_copy(thermal->arena, plates, (size_t)count, sizeof *plates);
    double supply_before_c = loop->supply_c;
    settle_clocks(thermal, loop);
    bool runs_away = loop->supply_c >= thermal->cooling.throttle.shutdown_c;
    if (runs_away)
        loop->supply_c = supply_before_c;
    for (int32_t i = 0; i < count; i++) {
        double power_w = plate_power_w(thermal, &plates[i]), steady_c = heat_steady_c(loop, &plates[i], power_w);
        int32_t level = plates[i].level;
        plates[i].level = before[i].level;
        if (runs_away || steady_c >= thermal->cooling.throttle.shutdown_c)
            continue;
        governor_set_level(thermal, loop->first_chip + i, level);
        plates[i].celsius = steady_c;
        plates[i].average_w = power_w;
    }
    arena_free(before);
}

void thermal_settle(struct thermal *thermal)
{
    touch(thermal, 0, thermal->chip_count);
    for (struct loop *loop = thermal->loops; loop < thermal->loops + thermal->loop_count; loop++) {
        VEC_EACH(active, &loop->faults)
            active->since_s = -INFINITY;
        if (loop->faults.count)
            faults_changed(thermal, loop);
    }
    for (int32_t cdu = 0; cdu < thermal->loop_count; cdu++)
        settle_loop(thermal, &thermal->loops[cdu]);
}

double thermal_next_s(struct thermal *thermal)
{
    double next_s = INFINITY;
    for (struct loop *loop = thermal->loops; loop < thermal->loops + thermal->loop_count; loop++) {
        if (loop->stale)
            refresh(thermal, loop);
        next_s = MIN(next_s, loop->next_s);
    }
    return thermal->changes.count ? thermal->now_s : next_s;
}

double thermal_advance(struct thermal *thermal, double until_s)
{
    for (double next_s = thermal_next_s(thermal); !thermal->changes.count; next_s = thermal_next_s(thermal)) {
        thermal->now_s = fmax(thermal->now_s, fmin(next_s, until_s));
        if (next_s > until_s + NEAR_S / 2)
            break;
        for (struct loop *loop = thermal->loops; loop < thermal->loops + thermal->loop_count; loop++)
            if (loop->next_s <= thermal->now_s + NEAR_S / 2)
                catch_up(thermal, loop);
    }
    return thermal->now_s;
}

void plant_update(struct thermal *thermal)
{
    touch(thermal, 0, thermal->chip_count);
    thermal_next_s(thermal);
}

thermal_change_vec *thermal_changes(struct thermal *thermal)
{
    return &thermal->changes;
}

double thermal_celsius(struct thermal *thermal, int32_t chip)
{
    if (loop_of(thermal, chip)->time_s < thermal->now_s)
        catch_up(thermal, loop_of(thermal, chip));
    return thermal->plates[chip].celsius;
}

double thermal_clock(const struct thermal *thermal, int32_t chip)
{
    return thermal->plates[chip].off ? 0 : thermal->clock_of_level[thermal->plates[chip].level];
}
