/* One tier of a fabric: what a scenario asks for, and where that puts each chip.
 *
 * A tier joins `size` units into a domain. The first tier's unit is a chip, and a later tier's unit is one domain of
 * the tier before it. Chip c is at position c % stride of unit (c / stride) % size of domain c / span. */
#pragma once

#include "base/vec.h"
#include "models/fabric/kinds/kind.h"
#include "models/fabric/transport.h"

enum {
    FABRIC_TIERS_MAX = 8,
    FABRIC_CHIPS_MAX = 1 << 20,
    FABRIC_LINKS_MAX = 1 << 23, /* full-duplex */
    TIER_DIMS_MAX = 8,
    TIER_LEVELS_MAX = 4,
};

enum tier_routing {
    ROUTING_DEFAULT,  /* the best that the kind has */
    ROUTING_SINGLE,   /* one path: dimension order, with ties going upward */
    ROUTING_BALANCED, /* split over ties and parallel links */
    ROUTING_ADAPTIVE, /* a switch's uplinks act as one link */
    ROUTING_ECMP,     /* one of the equal paths, by a hash */
    ROUTING_DETOURS,  /* also over the links that a call leaves idle; see detours.h */
    ROUTING_SPRAY,    /* all of them, over the physical links that ECMP picks from */
};

/* Of the chips' links, for pricing. By reach, a scale-up link is copper within a rack, and any other is optical. */
enum tier_medium { MEDIUM_BY_REACH, MEDIUM_COPPER, MEDIUM_OPTICAL };

enum tier_striping { STRIPING_BY_CAPACITY, STRIPING_EVEN };

enum tier_rails {
    RAILS_NONE,
    RAILS_JOINED, /* each rail has its own leaves, under common spines */
    RAILS_ONLY,   /* each chip position has its own tree */
};

/* A full-duplex link of a `links` tier. An end is a chip of the domain, or -1 - i for the tier's switch i. */
struct tier_edge {
    int32_t from, to;
    uint64_t bytes_per_s;
    int64_t latency_ps;
};

/* Zeroes mean the defaults. */
struct tier_spec {
    const struct tier_kind *kind;
    void *own;    /* the struct that the kind's keys fill, of which this one was the first member */
    int32_t size; /* units; may be 0 if there are dims or edges */
    int32_t dims[TIER_DIMS_MAX], dim_count;
    uint64_t bytes_per_s;      /* of one link, one way... */
    uint64_t chip_bytes_per_s; /* ...or of all of a chip's links in this tier */
    int64_t latency_ps;        /* of one link */
    const char *technology;    /* a label for reports, such as "nvlink4"; may be null */
    enum tier_routing routing;
    enum tier_striping striping;
    struct transport transport;
    int64_t queueing_ps;      /* under a fair transport, what a message waits at a switch's full link */
    int32_t virtual_channels; /* under a lossless one */
    enum tier_medium medium;
    int32_t cables; /* physical links that act as each link of a chip */
    int32_t planes; /* physical switches that act as each switch */

    int64_t forward_latency_ps;   /* that a chip adds to a message which it passes on into this tier */
    uint64_t forward_bytes_per_s; /* the most at which it does that; 0 for the link's rate */
    double window_bytes;          /* that a message across this tier may have in flight; 0 for any number */
    double distance_km;           /* of a link between switches, for pricing */

    double oversubscription;
    int32_t leaf; /* units under one leaf or router */
    enum tier_rails rails;
    int32_t rail_count; /* a chip's rail is its position modulo this; by default each position is a rail */
    int32_t radix;      /* ports of a switch. If it is given, a fat tree grows the levels that it needs */
    int32_t levels;
    int32_t uplinks; /* of a leaf, each as fast as a chip's link; by default they follow from `oversubscription` */

    const struct file *file; /* that lists the edges */
    VEC(struct tier_edge) edges;
    text_vec switch_names;

    VEC(int32_vec) slices; /* grids: the dims that a job's slice may have, in rising order */
    int32_t mesh_below;    /* torus: the units that it, or a slice, needs to wrap round */
    int32_t wrap_length;   /* torus: the same, for one axis */
    int32_t ocs_cube;      /* torus: the side of the cubes that optical circuit switches join; or 0 */

    bool adaptive;  /* where there are queues, a message's bytes take whichever of its paths has the shortest */
    bool twisted;   /* torus: wrapping round a short axis also moves half way along the long ones */
    bool scale_out; /* reached through a NIC, rather than by loads and stores */
    bool reduces;   /* its switches can reduce and copy. Only such switches may be the end of a route */
};

/* The units that its dims, its size or its edges call for, with `stride` chips in each; 0 if it has none of them. */
int64_t tier_spec_units(const struct tier_spec *spec, int32_t stride);

/* One level of switches, from the leaves up. In a tree, a group is the switches that serve the same chips. */
struct tier_level {
    int32_t first_node;
    int32_t node_width; /* physical switches of one plane that a node stands for */
    int32_t groups;     /* in one tree */
    int32_t children;   /* groups of the level below, under one group */
    int32_t width;      /* physical switches in a group; they are one node unless routing is by ECMP */
    int32_t uplinks;    /* of one physical switch */
    int32_t parallel;   /* links between a switch and each switch below that it is linked to */
};

struct tier {
    /* With every default filled in: `size`, `dims` (one, of `size`, if there were none), `routing`, `bytes_per_s` and
     * `chip_bytes_per_s` (of the best-connected chip), `levels`, and for a tree `leaf` and `rail_count`. */
    struct tier_spec spec;
    int32_t stride, span;           /* chips in a unit, and in a full domain */
    int32_t domains;                /* the last may be partly filled */
    int32_t first_link, link_count; /* its stretch of the fabric's directed links */
    int32_t first_node, node_count; /* its switches */
    struct tier_level level[TIER_LEVELS_MAX];
    double taper; /* a chip's bandwidth over what it has to distant chips, when all talk at once; 0 if unknown */
    const struct slice **slice_of_chip; /* null unless jobs have slices; and null for a chip in a plain box */
    const int32_t *place_of_chip;       /* null unless a slice's cubes are scattered; see tier_place */
};

/* A ring, mesh, torus or full mesh: chips linked straight to chips. */
static inline bool tier_is_grid(const struct tier *tier)
{
    return tier->spec.kind->direct;
}

static inline int32_t tier_domain(const struct tier *tier, int32_t chip)
{
    return chip / tier->span;
}

static inline int32_t tier_unit(const struct tier *tier, int32_t chip)
{
    return chip / tier->stride % tier->spec.size;
}

static inline int32_t tier_position(const struct tier *tier, int32_t chip)
{
    return chip % tier->stride;
}

/* How far apart in number two chips are that differ by one along `dim`. */
static inline int32_t tier_dim_stride(const struct tier *tier, int32_t dim)
{
    int32_t stride = tier->stride;
    for (int32_t inner = 0; inner < dim; inner++)
        stride *= tier->spec.dims[inner];
    return stride;
}

static inline int32_t tier_coordinate(const struct tier *tier, int32_t chip, int32_t dim)
{
    return chip / tier_dim_stride(tier, dim) % tier->spec.dims[dim];
}

/* Whether a grid's dimension has a link from its last unit round to its first. Two units have that link already. */
static inline bool tier_wraps(const struct tier *tier, int32_t dim)
{
    return tier->spec.kind->wraps && tier->spec.dims[dim] > 2 &&
           (tier->spec.twisted || tier->spec.dims[dim] >= tier->spec.wrap_length);
}

/* The number that a chip would have if its slice's cubes lay side by side, as the circuit switches make them seem. */
static inline int32_t tier_place(const struct tier *tier, int32_t chip)
{
    return tier->place_of_chip ? tier->place_of_chip[chip] : chip;
}
