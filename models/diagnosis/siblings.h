/* Sibling groups play one part for different ranks, as a job's tensor-parallel groups do: they share a name, or else
 * their members lie in one pattern. No rank is in two siblings. Where the members of one group are evenly split, what
 * its siblings do shows which side is the odd one. */
#pragma once

#include "models/runtime/job.h"

/* By group: its siblings, itself included, ascending. Siblings share one list. */
const int32_vec **siblings_find(struct arena *arena, const struct job *job);
