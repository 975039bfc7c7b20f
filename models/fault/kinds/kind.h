/* A kind of fault: what it can strike, its keys, and what it does. */
#pragma once

#include "base/key.h"
#include "models/fault/fault.h"

/* What a fault does to the cooling and power of its chips. Zeroes do nothing. */
struct plant_damage {
    bool slows_pumps, clogs, warms_supply, caps_power; /* by the fault's `factor`, `celsius` or `power_w` */
    bool stops_pumps, cuts_water;                      /* all or one of a CDU's; all but `factor` of the facility's */
    bool cuts_power;                                   /* chips that cannot keep under the cap go off */
    bool leaks;                                        /* at its `rate_l_per_s` */
};

struct fault_kind {
    struct kind kind; /* its keys give the severity, in a struct fault */
    enum fault_effect effect;
    enum domain component;  /* what has a life and an MTBF of its own in a campaign */
    unsigned other_targets; /* the TARGET bits of what else a scheduled one may name */
    bool pauses;            /* its links stay up, and only what comes to its target stops */
    double default_factor;
    struct plant_damage plant;
    /* Appends the severity for `events`, if it is more than a `factor`. May be null. */
    void (*describe)(const struct fault *fault, struct text *text);
};

#define TARGET(domain) (1U << ((domain) + 1))
// clang-format off
#define SEVERITY(...) &(const struct section){.keys = (const struct key[]){__VA_ARGS__, {0}}}
#define SHARE_KEY(...) {"factor", KEY_FRACTION, FIELD(struct fault, factor), "The share that remains.", __VA_ARGS__}
// clang-format on

extern const struct kind *const fault_kinds[];

/* Null if there is none. */
static inline const struct fault_kind *fault_kind_named(const char *name)
{
    return (const struct fault_kind *)kind_find(fault_kinds, name);
}

/* It acts only through the thermal model. */
static inline bool fault_is_facility(const struct fault_kind *kind)
{
    return kind->effect == EFFECT_HIDDEN;
}

static inline bool fault_needs_coolant(const struct fault_kind *kind)
{
    return fault_is_facility(kind) && !kind->plant.caps_power;
}

static inline bool fault_is_on_links(const struct fault_kind *kind)
{
    return kind->effect == EFFECT_LINKS_DOWN || kind->effect == EFFECT_LINKS_SLOW;
}

/* Whether it can stop a job at once. */
static inline bool fault_stops(const struct fault_kind *kind)
{
    return kind->effect == EFFECT_CHIPS_DOWN || kind->effect == EFFECT_CHIPS_STALLED ||
           kind->effect == EFFECT_LINKS_DOWN;
}
