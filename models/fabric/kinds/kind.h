/* A topology: all that differs between the kinds of tier. To add one, see docs/architecture.md. */
#pragma once

#include "base/error.h"
#include "base/key.h"

struct fabric;
struct leg;
struct tier;
struct tier_spec;

struct tier_kind {
    struct kind kind; /* its keys fill a tier_spec, or a struct of the section's `size` that starts with one */

    bool direct;                       /* a grid: chips are linked straight to chips, in rows along `dims`... */
    bool wraps, cliques;               /* ...whose ends are joined, or in which any two are linked */
    const struct tier_kind *unwrapped; /* what it is below `mesh_below` */
    bool irregular;                    /* each link has figures of its own, which no key of the tier sets */
    bool flat;                         /* its switches are peers, and not levels */
    bool scale_out;                    /* by default, even as the first tier */
    bool pcie;                         /* it lies within a server, and libraries take no short cuts over it */
    bool between_sites;   /* it joins the top switches of the tier before it, and its units share the chips */
    const char *routings; /* the values of `routing` that suit it, as a phrase */
    const char *const *switch_words; /* what its switches are called, by level */

    /* Fills in the defaults, `node_count`, and any levels beyond one. Size, stride, span, domains and
     * `first_node` are known. `*links` becomes an upper bound on the full-duplex links. */
    bool (*settle)(struct tier *tier, int32_t chip_count, double *links, struct error *error);
    void (*wire)(struct arena *arena, struct fabric *fabric, const struct tier *tier);
    /* Between two chips of one domain, in different units. */
    void (*route)(struct leg *leg);

    /* The rest may be null. These four let a diameter or a bisection be proven. */
    bool (*chips_alike)(const struct tier *tier); /* each is as far from the rest as any other */
    /* The most links on a route: between any two chips, or between two in the same position of their units. */
    int32_t (*most_hops)(const struct tier *tier, bool same_position);
    /* The longest that any link is busy while each unit sends a byte, in equal parts, to all units; 0 if unknown. */
    double (*all_to_all_s)(const struct tier *tier, double chip_link_bytes_per_s);
    /* The rate at which every chip can send to another at once, whatever the pairs. */
    double (*assured_bytes_per_s)(const struct tier *tier);
    /* For detours: which one a chip is, or hangs on, of a row of peers that are all linked to each other. */
    int32_t (*peer_of)(const struct tier *tier, int32_t chip, int32_t dim);
    /* The sides of the box of at most `units` that one rack holds, grown from 1; by default whole rows. */
    void (*rack_box)(const struct tier *tier, int32_t units, int32_t *sides);
    /* Adds its own fields to the tier's in `podsim topology`. */
    void (*describe)(const struct tier *tier, struct value *map);
    /* What anyone who reads a result should know. */
    const char *(*note)(struct arena *arena, const struct tier *tier);
};

extern const struct kind *const tier_kinds[];

/* Null if there is none of that name. */
static inline const struct tier_kind *tier_kind_named(const char *name)
{
    return (const struct tier_kind *)kind_find(tier_kinds, name);
}
