/* The shapes that groups make on the machine, against the best that their ranks could make. */
#pragma once

#include "analysis/findings/evidence.h"

/* The ranks from a group's first member to the start of the next group that it does not interleave with, if its
 * members are evenly spaced; otherwise 0. */
int32_t group_span(const struct stored_group *group);

/* Whether runs of `span` ranks ascend through the chips, or else fill solid boxes of a grid. */
bool runs_are_compact(const struct evidence *evidence, int32_t span);

/* A box of a grid tier. */
struct box {
    int32_t lengths[TIER_DIMS_MAX];
    double
        load; /* the bytes on its busiest link in an all-to-all, for each byte that a rank sends; not for a full mesh */
};

/* The least box round `count` ranks. */
struct box box_round(const struct evidence *evidence, const struct stored_tier *tier, int32_t first_rank,
                     int32_t count);
/* The box of so many chips with the least load; that is infinite if there is none. */
struct box best_box(const struct stored_tier *tier, int32_t chips);
/* "16 x 4 x 1". */
const char *box_text(struct arena *arena, const struct stored_tier *tier, const struct box *box);
