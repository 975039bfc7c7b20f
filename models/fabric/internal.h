/* The tools with which a topology declares its keys, lays its links and routes. For this folder only. */
#pragma once

#include "base/value.h"
#include "models/fabric/fabric.h"

/* The most paths over which one message is split. */
enum { ROUTE_PATHS_MAX = 64 };

/* The part of a route that lies in one tier. */
struct leg {
    const struct fabric *fabric;
    int32_t tier;
    int32_t from, to;
    uint64_t hash;
    const struct detours *detours; /* null unless the tier takes them */
    struct route *route;           /* its paths are appended here */
    struct route_scratch *scratch;
    int32_t at;  /* where the last path has got to */
    bool broken; /* it needed a link that a partly filled domain lacks */
};

/* Starts another path at `from`. */
void leg_open(struct leg *leg, double share);
/* Goes on to a neighbour; `pick` chooses among parallel links. Staying put adds nothing. */
void leg_step(struct leg *leg, int32_t node, uint64_t pick);
void leg_take(struct leg *leg, int32_t link);
/* Makes the shares sum to 1. */
void route_normalise(struct route *route);

#define SPEC(member) FIELD(struct tier_spec, member)
#define REDUCES_KEY "reduces", KEY_BOOL, SPEC(reduces), "Its switches can reduce, as with NVLS or SHARP."
#define LEAF_KEY "leaf", KEY_INTEGER, SPEC(leaf), "Units under one leaf or router.", .min = 1, .max = FABRIC_CHIPS_MAX

#define CABLES_KEY                                                                                                     \
    "cables", KEY_INTEGER, SPEC(cables), "Physical links that act as one link; it changes counts, not speed.",         \
        .min = 1, .max = 1024
#define FORWARD_LATENCY_KEY                                                                                            \
    "forward_latency", KEY_TIME, SPEC(forward_latency_ps), "Of passing through a chip.", .max = 1
#define FORWARD_BANDWIDTH_KEY                                                                                          \
    "forward_bandwidth", KEY_BANDWIDTH, SPEC(forward_bytes_per_s), "The most that a path gets through a chip.",        \
        .min = 1, .max = 1e15

/* `chip_bandwidth` and `cables`, for a kind whose chips' links are alike. */
extern const struct section regular_tier_section;

/* Adds both directions of a link of the last tier. */
void fabric_add_link(struct arena *arena, struct fabric *fabric, struct fabric_link link);
/* Fills `first_out` and `out_links`. */
void fabric_index_links(struct arena *arena, struct fabric *fabric);
/* One of the tier's ordinary links. */
struct fabric_link tier_link(const struct tier *tier, int32_t from, int32_t to);
/* Completes `bytes_per_s` and `chip_bytes_per_s`, given the links that a chip has. */
void tier_share_bandwidth(struct tier *tier, int32_t links_per_chip);

/* The index in `out_links` of the first link from `node` to `other` or to a later node. */
int32_t fabric_first_link_to(const struct fabric *fabric, int32_t node, int32_t other);

/* The tier that a switch belongs to. */
const struct tier *fabric_switch_tier(const struct fabric *fabric, int32_t node);

static inline int32_t fabric_degree(const struct fabric *fabric, int32_t node)
{
    return fabric->first_out[node + 1] - fabric->first_out[node];
}

/* Whether the tier joins only chips in the same position of their units. */
static inline bool tier_keeps_position(const struct tier *tier)
{
    return tier_is_grid(tier) || tier->spec.rails == RAILS_ONLY;
}

/* The level that a switch is in. */
static inline int32_t tier_level_of(const struct tier *tier, int32_t node)
{
    int32_t level = tier->spec.levels - 1;
    while (level > 0 && node < tier->level[level].first_node)
        level--;
    return level;
}
