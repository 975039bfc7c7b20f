/* Placement on meshes, tori and full meshes of several dimensions. */
#pragma once

#include "models/fabric/slice.h"
#include "models/workload/workload.h"

/* Whether the fabric is such a grid. */
bool places_in_boxes(const struct fabric *fabric);

/* Fills `chips`, by rank, so that each group is a box of the grid, with the shapes in which the groups' traffic takes
 * least time. It keeps to the `slices` if there are any, and otherwise to the free chips. False if the fabric is no
 * such grid, or has no room for a box. */
bool place_in_boxes(struct arena *arena, const struct fabric *fabric, const slice_vec *slices, const bool *is_free,
                    const rank_groups_vec *groups, int32_t rank_count, int32_t *chips);
