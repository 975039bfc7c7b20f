/* What each kind of tier must do, and the tools it does it with. For this folder only. */
#pragma once

#include "models/fabric/fabric.h"

/* The most paths over which one message is split. */
enum { ROUTE_PATHS_MAX = 64 };

/* The part of a route that lies in one tier. */
struct leg {
    const struct fabric *fabric;
    int32_t tier;
    int32_t from, to;
    uint64_t hash;
    struct route *route; /* its paths are appended here */
    struct route_scratch *scratch;
    int32_t at;  /* where the last path has got to */
    bool broken; /* it needed a link that a partly filled domain lacks */
};

/* Starts another path at `from`. */
void leg_open(struct leg *leg, double share);
/* Goes on to a neighbour; `pick` chooses among parallel links. Staying put adds nothing. */
void leg_step(struct leg *leg, int32_t node, uint64_t pick);
void leg_take(struct leg *leg, int32_t link);

struct tier_shape {
    /* Fills in the defaults, `node_count`, and the levels' first nodes. Size, stride, span, domains and `first_node`
     * are known. `*links` becomes an upper bound on the full-duplex links. */
    bool (*settle)(struct tier *tier, int32_t chip_count, double *links, struct error *error);
    void (*wire)(struct arena *arena, struct fabric *fabric, const struct tier *tier);
    /* Between two chips of one domain, in different units. */
    void (*route)(struct leg *leg);
};

extern const struct tier_shape grid_shape, tree_shape, dragonfly_shape, graph_shape;

const struct tier_shape *tier_shape(const struct tier *tier);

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

/* What a tier calls its switches at a level: "leaf", "spine", "router". */
const char *tier_switch_word(const struct tier *tier, int32_t level);

/* The tier that a switch belongs to. */
const struct tier *fabric_switch_tier(const struct fabric *fabric, int32_t node);

static inline int32_t fabric_degree(const struct fabric *fabric, int32_t node)
{
    return fabric->first_out[node + 1] - fabric->first_out[node];
}

static inline bool tier_is_tree(const struct tier *tier)
{
    return tier->spec.kind >= TIER_SWITCH && tier->spec.kind <= TIER_PCIE_TREE;
}

/* Whether the tier joins only chips in the same position of their units. */
static inline bool tier_keeps_position(const struct tier *tier)
{
    return tier_is_grid(tier) || tier->spec.rails == RAILS_ONLY;
}

/* The most links between two chips on one rail of a tree. */
int32_t tree_rail_hops(const struct tier *tier);

/* The rate at which every chip can send to another through a tree at once, whatever the pairs. */
double tree_assured_bytes_per_s(const struct tier *tier);

/* Whether a grid's dimension has a link from its last unit round to its first. */
bool grid_wraps(const struct tier *tier, int32_t dim);

/* The sides of the box of at most `units` that one rack holds, chosen so that few links leave it. */
void grid_rack_box(const struct tier *tier, int32_t units, int32_t *sides);

/* The level that a tree's switch is in, and the physical switches of one plane that a node there stands for. */
int32_t tree_level_of(const struct tier *tier, int32_t node);
int32_t tree_node_width(const struct tier *tier, int32_t level);
