/* Joins what the members of a recorded all-to-all each sent into the one matrix that their calls share. */
#pragma once

#include "base/map.h"
#include "models/workload/trace.h"

/* Fills `calls` for every row of an all-to-all in which some member has splits: a row's address gives its struct call.
 */
bool trace_join_splits(struct arena *arena, const struct trace *trace, struct map *calls, struct error *error);
