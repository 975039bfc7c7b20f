/* Diameter and bisection bandwidth, each exact where it says so, and otherwise a bound. */
#pragma once

#include "models/fabric/fabric.h"

/* A whole fabric, or the first domain of one tier with that tier's links alone; between sites, with the sites' too. */
struct fabric_view {
    const struct fabric *graph; /* nodes and links; a tier's has no `tiers` */
    const struct tier *tiers;   /* those in view */
    int32_t tier_count;
};

/* A `tier` of -1 is the whole fabric. */
struct fabric_view fabric_view(struct arena *arena, const struct fabric *fabric, int32_t tier);

struct metric {
    double value;
    bool exact;
};

/* Links on the longest shortest path between two chips that are connected. If it is not exact, it is a lower bound. */
struct metric view_diameter(struct arena *arena, const struct fabric_view *view);

/* The least bandwidth, one way, between two halves of the view's innermost units, with each switch on whichever side
 * makes it least. If it is not exact, it is an upper bound: that of the narrowest cut that was tried. */
struct metric view_bisection(struct arena *arena, const struct fabric_view *view);

static inline bool view_is_full(const struct fabric_view *view)
{
    return view->graph->chip_count == view->tiers[view->tier_count - 1].span;
}
