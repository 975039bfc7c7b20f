/* Faults that a scenario schedules, and how the runtime comes to feel them. */
#pragma once

#include "models/fault/event.h"
#include "models/runtime/run.h"

/* What a fault strikes. Up to DOMAIN_CDU, each holds whole ones of those before it. */
enum domain {
    DOMAIN_NONE = -1,
    DOMAIN_CHIP,
    DOMAIN_NODE,
    DOMAIN_RACK,
    DOMAIN_CDU,
    DOMAIN_SWITCH,
    DOMAIN_LINK,
    DOMAIN_COUNT
};
extern const char *const domain_names[];

/* For the domains that hold chips; DOMAIN_NONE holds them all. */
int32_t domain_chips(const struct system *system, enum domain domain);
int32_t domain_count(const struct system *system, enum domain domain);

/* How a job feels a fault. */
enum fault_effect {
    EFFECT_HIDDEN, /* a cooling or power fault, which acts only through what it leads to */
    EFFECT_CHIPS_DOWN,
    EFFECT_CHIPS_STALLED,
    EFFECT_CHIPS_SLOW,
    EFFECT_CHIPS_WARNED,  /* an alarm: the chips still run, but should be given up */
    EFFECT_CHIPS_CORRUPT, /* they compute wrong values, and nothing shows it */
    EFFECT_LINKS_DOWN,
    EFFECT_LINKS_SLOW,
};

/* Times are in seconds, since a campaign outlasts picoseconds. A flapping fault is listed once for each outage. */
struct fault {
    const struct fault_kind *kind;
    double at_s, for_s;                            /* for_s is INFINITY if it stays */
    enum domain target;                            /* DOMAIN_NONE for every chip */
    int32_t index;                                 /* of the chip, node, rack or CDU; or the switch's node */
    int32_vec links;                               /* one direction of each */
    double factor, rate_l_per_s, celsius, power_w; /* 0 where not given */
    double found_after_s;                          /* of a corruption; `for_s` counts from then */
    bool persistent;                               /* a stall is the hardware's, so a restart does not end it */
    bool one_pump;                                 /* it stops only... */
    int32_t pump;                                  /* ...this one of its CDU's */
    int32_t line;                                  /* in the scenario, or 0 */
};

struct fault_list {
    VEC(struct fault) faults; /* by time */
};

typedef VEC(struct disturbance) disturbance_vec;

/* Its kind's, unless it takes only one of several cables or switches that act as one. */
enum fault_effect fault_effect(const struct fault *fault);

/* The chips [*first, *end) of a fault that is not on links. */
void fault_chips(const struct fault *fault, const struct system *system, int32_t *first, int32_t *end);

/* Such as "chip 3", "rack 0", "switch t1.leaf3" or "link 3-4". */
struct phrase fault_target(const struct fault *fault, const struct system *system);

/* Appends what the runtime feels of each fault. `faults` may be null. */
void faults_disturb(struct arena *arena, const struct fault_list *faults, const struct system *system,
                    disturbance_vec *disturbances);

/* Such as "50% remains, for 2 min". */
const char *fault_describe(struct arena *arena, const struct fault *fault);

/* Appends an event for each fault that began by `until_s`, and one of kind "repaired" for each that had ended. */
void faults_log(struct arena *arena, const struct fault_list *faults, const struct system *system, double until_s,
                event_vec *events);
