/* For the policies that go on without some ranks of a replica: which those are, and what that costs. */
#pragma once

#include "models/recovery/policies/policy.h"

int32_t absences_count(const struct rank_map *map, enum policy_id id);

/* Leaves out the whole unit that has the rank, or only its suspects. False, with no change, if the job could not run.
 */
bool absences_add(struct reconfig *reconfig, enum policy_id id, int32_t rank, bool whole_unit);

/* Sets the map's `slowdown`. Those of several policies multiply, and multiply that of slow parts and detours. */
void absences_weigh(struct reconfig *reconfig);

/* The ranks of one replica in one pipeline stage. */
int32_t absences_stage_ranks(const struct home *home);
