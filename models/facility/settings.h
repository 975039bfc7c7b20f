/* What a scenario says of cooling, sensors and the control plane. Read-only once built, so threads may share it.
 * Flows are in litres per second. */
#pragma once

#include "models/fabric/system.h"

enum coolant { COOLANT_PG25, COOLANT_WATER };

/* How hot a run's chips start: as in the middle of a long job, or as after a long rest. */
enum thermal_start { START_WARM, START_IDLE };

/* From junction to coolant inlet, R = junction + base + convection / flow. A zero scales with the chip's power. */
struct plate_settings {
    double junction_k_per_w, base_k_per_w;
    double convection_k_l_per_w_min; /* as data sheets give it: K/W times L/min */
    double capacity_j_per_k;
};

/* Where a value is per chip, a rack or CDU has that much for each chip that it serves. */
struct loop_settings {
    double supply_c, facility_water_c;
    double flow_l_per_s;       /* per chip; 0 is 1.5 L/min for each kW of the chip's power */
    double other_heat_w;       /* per chip: hosts and switches on the same coolant */
    double rack_pressure_pa;   /* across a rack at its design flow... */
    double manifold_share;     /* ...of which this much is lost outside the cold plates' branches */
    double piping_pressure_pa; /* across the CDU and the pipes to its racks, at the design flow */
    double flow_exponent;      /* pressure drops go as flow to this power */
    double pump_shutoff_ratio; /* the pumps' head at no flow, over that at the design flow */
    double exchanger_ntu;      /* at the design flow, which the facility side matches */
    double volume_l;           /* per chip */
};

/* Of each CDU. `needed` of them run and give the design flow; the rest stand by. */
struct pump_settings {
    int32_t count, needed;
    double failover_s;
};

struct throttle_settings {
    double throttle_c, shutdown_c;
    double clock_step, clock_min;
    double idle_power, communication_power; /* shares of the rated power */
    double static_power;                    /* the share of the rated power that a busy chip draws at any clock... */
    double exponent;                        /* ...while the rest goes as the clock to this power */
};

struct leak_settings {
    double starves_at_l; /* a rack's flow falls evenly with the volume that it has lost, to none at this */
    bool detector;
    double alarm_at_l, poll_s, isolate_after_s;
};

struct sensor_settings {
    double every_s;
    double noise; /* scales the noise and offset of every sensor */
    int32_t max_rows;
};

struct monitor_settings {
    bool enabled;
    double drain_at_c, drain_at_l, poll_s;
};

struct cooling {
    enum coolant coolant;
    enum thermal_start start;
    struct loop_settings loop;
    struct pump_settings pumps;
    double takeover_s; /* until a failed CDU's neighbour serves its racks too; INFINITY if it never does */
    struct plate_settings plate;
    struct throttle_settings throttle;
    struct leak_settings leak;
    struct sensor_settings sensors;
    struct monitor_settings monitor;
};

enum control_network { CONTROL_SEPARATE, CONTROL_SHARED, CONTROL_PRIORITY /* shared, in a class above the job's */ };

/* Indexed by the enum, and ended by a null. */
extern const char *const control_network_names[];

struct control_plane {
    enum control_network network;
    int64_t heartbeat_ps, timeout_ps;
    int32_t controller;                 /* the chip whose host hears the heartbeats */
    int64_t window_bytes, buffer_bytes; /* what each flow queues at a full link, and what the link can hold */
};

struct facility {
    const struct cooling *cooling;       /* null if there is none */
    const struct control_plane *control; /* null if there is none */
};

extern const struct cooling cooling_defaults;
extern const struct control_plane control_plane_defaults;

/* The load of a chip that only communicates, where one that only computes has 1. `cooling` may be null. */
double cooling_communication_load(const struct cooling *cooling);

int32_t facility_cdu_count(const struct system *system);

/* How long heartbeats take, on average, to notice a dead chip; 0 with no control plane. `facility` may be null. */
double facility_detection_s(const struct facility *facility);
