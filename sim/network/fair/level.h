/* Where one link fills, if the flows that it does not hold keep their rates. Only for maxmin.c. */
#pragma once

#include "sim/network/fair/maxmin.h"

/* The rate at which the link stops its flows, or RATE_UNBOUNDED if all of them stop earlier. It must be known to be at
 * least `floor`. The flows that it holds count as having no ceiling. The others that reach that rate are left in the
 * solver's `contenders`, and the link's `others_rate` is that of the rest. */
uint64_t level_find(struct maxmin *solver, int32_t index, uint64_t floor);

/* A link that holds nothing and is not overfilled can still tie with one that stops a flow a few steps below its
 * fastest. Returns false if there is surely no such flow. */
bool level_may_tie(struct maxmin *solver, int32_t index);
