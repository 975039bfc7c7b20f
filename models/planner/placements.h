/* Tries other ways to lay a layout's ranks on the chips: each order of its axes, with and without regard to topology.
 */
#pragma once

#include "models/planner/candidate.h"

/* Only those that put some rank on another chip are counted. */
struct placement_counts {
    int32_t tried, untried;
};

/* Gives each of the timed layouts the fastest placement that saves it at least 1%, and the figures that go with that.
 * It tries no more than `most`, and stops once clock_wall_s passes `wall_s`. */
struct placement_counts placements_improve(struct arena *arena, const struct search *search, struct floors *floors,
                                           struct candidate *const *layouts, int32_t count, int32_t most,
                                           double wall_s);
