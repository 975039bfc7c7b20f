/* What lies behind thermal.h, for the files of this folder: a loop for each CDU, its racks, and a cold plate on a
 * branch of its own for each chip. Each loop keeps its own time, and is brought up to date only when it is needed. */
#pragma once

#include "models/facility/thermal.h"
#include "models/fault/kinds/kind.h"

/* How close a time or a temperature must come to count as reached. */
#define NEAR_S 1e-6
#define NEAR_K 1e-5

/* One kind of chip on its cold plate. */
struct plate_design {
    double rated_w, flow_l_per_s;
    double junction_k_per_w, base_k_per_w, convection_k_l_per_w_s, capacity_j_per_k;
    double time_constant_s; /* at the design flow */
};

struct plate {
    const struct plate_design *design;
    double celsius, load;
    double average_w; /* its power, averaged over the design's time constant */
    double opening;   /* the share of the branch's conductance that clogs and valves leave */
    double flow_l_per_s, conductance_w_per_k;
    int32_t level, cap_level; /* steps below the full clock: now, and at least, because of a limit on power */
    bool off;                 /* until it is switched on */
    bool down;                /* while a fault has it dead */
    bool silent;              /* it is off, and has sent its last reading */
    bool unsupplied, drained;
};

struct rack {
    int32_t first_chip, end_chip;
    double design_flow_l_per_s;
    double flow_l_per_s, pressure_pa;
};

struct active_fault {
    const struct fault *fault;
    int32_t first_chip, end_chip;
    double since_s; /* -INFINITY once the plant has been settled with it */
    /* For a leak. */
    double lost_l, isolate_at_s; /* INFINITY until the alarm */
    bool isolated, drained;
};

struct loop {
    int32_t first_rack, end_rack, first_chip, end_chip;
    double design_flow_l_per_s;
    VEC(struct active_fault) faults;

    int32_t sound_pumps;   /* of its own CDU */
    int32_t running_pumps; /* of the CDU that serves it, which may be its neighbour's... */
    double cdu_share;      /* ...and of which it has this much */
    double water;          /* that CDU's share of its facility water */
    double switch_s;       /* when a failover or a takeover is due */

    double speed, flow_l_per_s, pressure_pa; /* of the pumps */
    double exchanger_w_per_k;                /* heat passed for each degree between the return and facility water */
    double supply_c;
    double held_c; /* the supply is no colder than this: the set point, or what a fault makes it */

    double time_s, next_s;
    bool stale;  /* `next_s` and the clocks must be worked out again */
    bool moving; /* the supply temperature is not steady */
};

struct thermal {
    struct arena *arena;
    struct cooling cooling;
    const struct system *system;
    uint64_t seed;
    double coolant_j_per_l_k;
    int32_t level_count;
    double *clock_of_level, *power_of_level; /* shares of the full clock and of the rated power */

    int32_t chip_count, rack_count, loop_count;
    struct plate *plates;
    struct rack *racks;
    struct loop *loops;

    double now_s;
    thermal_change_vec changes;
    double energy_j, peak_c; /* of the chips, so far */
    int32_t peak_chip;
};

static inline double plate_power_at_w(const struct thermal *thermal, const struct plate *plate, int32_t level)
{
    double share =
        plate->load * thermal->power_of_level[level] + (1 - plate->load) * thermal->cooling.throttle.idle_power;
    return plate->off || plate->down ? 0 : share * plate->design->rated_w;
}

static inline double plate_power_w(const struct thermal *thermal, const struct plate *plate)
{
    return plate_power_at_w(thermal, plate, plate->level);
}

static inline void plant_note(struct thermal *thermal, enum thermal_change_kind kind, int32_t first_chip,
                              int32_t end_chip, double value)
{
    VEC_PUSH(thermal->arena, &thermal->changes,
             (struct thermal_change){kind, thermal->now_s, first_chip, end_chip, value});
}

static inline void plant_note_peak(struct thermal *thermal, int32_t chip)
{
    if (thermal->plates[chip].celsius > thermal->peak_c + NEAR_K) {
        thermal->peak_c = thermal->plates[chip].celsius;
        thermal->peak_chip = chip;
    }
}

/* thermal.c: brings every loop's temperatures, flows and clocks to the present. */
void plant_update(struct thermal *thermal);

/* cdu.c: sets the loop's pumps, water and `switch_s`. */
void cdu_update(const struct thermal *thermal, struct loop *loop);
/* The one that can take over its racks, or null. */
struct loop *cdu_neighbour(const struct thermal *thermal, const struct loop *loop);

/* hydraulics.c: flows, pressures and conductances, from the pumps' speed, the openings and the leaks. */
void hydraulics_solve(const struct thermal *thermal, struct loop *loop);
double plate_conductance_w_per_k(const struct thermal *thermal, const struct plate_design *design, double flow_l_per_s);

/* heat.c. */
void heat_integrate(struct thermal *thermal, struct loop *loop, double seconds);
/* Sets `moving`, and returns how long the supply temperature may be taken as constant. */
double heat_plan_supply(const struct thermal *thermal, struct loop *loop);
double heat_steady_supply_c(const struct thermal *thermal, const struct loop *loop);
/* INFINITY if nothing carries the heat away. */
double heat_steady_c(const struct loop *loop, const struct plate *plate, double power_w);
/* How long the plate takes to warm to `limit_c`: 0 if it is there, and INFINITY if it never will be. */
double heat_time_to_s(const struct thermal *thermal, const struct loop *loop, const struct plate *plate,
                      double limit_c);
/* The same for a plate that is above the limit. */
double heat_time_to_cool_s(const struct thermal *thermal, const struct loop *loop, const struct plate *plate,
                           double limit_c);
/* What the coolant takes up from those chips and their hosts at this moment. */
double heat_to_coolant_w(const struct thermal *thermal, const struct loop *loop, int32_t first_chip, int32_t end_chip);

/* governor.c: sets clocks, shuts chips down and polls for the health monitor; returns when it must next act. */
double governor_act(struct thermal *thermal, const struct loop *loop);
/* The fastest level at which the plate would settle below the throttling point; the slowest if there is none. */
int32_t governor_level(const struct thermal *thermal, const struct loop *loop, const struct plate *plate);
void governor_set_level(struct thermal *thermal, int32_t chip, int32_t level);
/* Polls come at the multiples of their period. This is the first that is after now and no earlier than `at_s`. */
double poll_after_s(double period_s, double now_s, double at_s);
bool poll_is_due(double period_s, double now_s);

/* leak.c. */
void leaks_integrate(struct loop *loop, double seconds);
/* Raises alarms and shuts valves. True if the loop has a leak, so that its flows may have changed. */
bool leaks_act(struct thermal *thermal, struct loop *loop);
double leaks_next_s(const struct thermal *thermal, const struct loop *loop);
/* The share of a rack's flow that the air drawn in by its leaks leaves. */
double leaks_flow_share(const struct thermal *thermal, const struct loop *loop, const struct rack *rack);
/* All that those chips' leaks have spilled. */
double leaks_spilled_l(const struct loop *loop, int32_t first_chip, int32_t end_chip);
