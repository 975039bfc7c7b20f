/* Known faults of communication libraries, which a scenario can switch on for any workload. */
#pragma once

#include "models/runtime/job.h"

enum defect {
    /* A reduce-scatter in a group of one copies, and forgets its factor. The verifier's values show it. */
    DEFECT_SINGLE_RANK_SCALE_DROPPED = 1,
    /* To create the communicator for a new peer, the library leaves the group call that is open, and does not go back.
     */
    DEFECT_UNBALANCED_P2P_GROUP = 2,
};

/* By the bit that each has, and ended by a null. */
extern const char *const defect_names[];

/* Follows each rank's calls through the library, and ends its program where the library would fail. Warns of each of
 * the `defects` that no call of the job can set off. */
void defects_apply(unsigned defects, struct job *job, struct arena *arena, text_vec *warnings);
