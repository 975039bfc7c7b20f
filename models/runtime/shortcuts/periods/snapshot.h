/* The state of a run in which no shortcut but folding holds anything, between two instants. */
#pragma once

#include "models/runtime/internal.h"

struct snapshot {
    int64_t time_ps;
    uint64_t fingerprint; /* of all that decides what happens next, with times relative to that one */
    int64_vec counts;     /* all that only adds up, such as totals, sequence numbers and the loops' iterations */
    /* If the earlier snapshot's fingerprint is the same: how many more periods will go as the one between them did. */
    int64_t periods_left;
};

/* `earlier` may be zeroed. The snapshot's `counts` are reused. False if something is due at this very time. */
bool snapshot_take(struct run *run, const struct snapshot *earlier, struct snapshot *snapshot);

/* Right after the later one was taken: puts the run where it would be after so many more periods. */
void snapshot_skip(struct run *run, const struct snapshot *earlier, int64_t periods);
