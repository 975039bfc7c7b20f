/* Faults that a scenario schedules, and how the runtime comes to feel them. */
#pragma once

#include "models/fault/event.h"
#include "models/runtime/run.h"

enum fault_kind {
    FAULT_CHIP_SLOW,   /* chip, factor */
    FAULT_STALL,       /* chip */
    FAULT_CHIP_DOWN,   /* chip */
    FAULT_NODE_DOWN,   /* node */
    FAULT_RACK_DOWN,   /* rack */
    FAULT_SWITCH_DOWN, /* links, and switch_node */
    FAULT_LINK_SLOW,   /* links, factor */
    FAULT_LINK_DOWN,   /* links */

    /* The facility acts on these; faults_disturb only logs them. */
    FAULT_COLD_PLATE_CLOG,   /* chip, factor of its flow */
    FAULT_PUMP_SLOW,         /* cdu, factor of its speed */
    FAULT_PUMP_STOP,         /* cdu */
    FAULT_WARM_SUPPLY,       /* cdu or all, celsius: the new supply temperature */
    FAULT_LEAK,              /* rack, rate_m3_per_s */
    FAULT_POWER_CAP,         /* chip, node, rack or all; power_w of each chip, or factor of its rated power */
    FAULT_POWER_SUPPLY_LOST, /* node or rack, factor: the share of its power that remains */
    FAULT_KIND_COUNT,
};

/* Indexed by the enum, and ended by a null. */
extern const char *const fault_kind_names[];

static inline bool fault_is_facility(enum fault_kind kind)
{
    return kind >= FAULT_COLD_PLATE_CLOG;
}

/* Times are in seconds, since a campaign outlasts picoseconds. A flapping fault is listed once for each outage. */
struct fault {
    enum fault_kind kind;
    double at_s, for_s;                             /* for_s is INFINITY if it stays */
    int32_t chip, node, rack, cdu, switch_node;     /* -1 where not given */
    int32_vec links;                                /* one direction of each */
    double factor, rate_m3_per_s, celsius, power_w; /* 0 where not given */
    bool persistent;                                /* a stall is the hardware's, so a restart does not end it */
    int32_t line;                                   /* in the scenario, or 0 */
};

struct fault_list {
    VEC(struct fault) faults; /* by time */
};

typedef VEC(struct disturbance) disturbance_vec;

/* The chips [*first, *end) that a fault's chip, node, rack or CDU holds; all of them if it names none. */
void fault_chips(const struct fault *fault, const struct system *system, int32_t *first, int32_t *end);

/* Such as "chip 3", "rack 0", "switch t1.leaf3" or "link 3-4". */
struct phrase fault_target(const struct fault *fault, const struct system *system);

/* Appends what the runtime feels of each fault. `faults` may be null. */
void faults_disturb(struct arena *arena, const struct fault_list *faults, const struct system *system,
                    disturbance_vec *disturbances);

/* Appends an event for each fault that began by `until_s`, and one of kind "repaired" for each that had ended. */
void faults_log(struct arena *arena, const struct fault_list *faults, const struct system *system, double until_s,
                event_vec *events);
