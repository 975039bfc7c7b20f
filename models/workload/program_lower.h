/* Turns the lines that one rank runs into its operations. */
#pragma once

#include "models/workload/program.h"

/* The streams that follow the named ones. Each of a rank's groups has one. */
enum { STREAM_COMPUTE, STREAM_CONNECT, STREAM_FIRST_GROUP };

/* A line as a rank sees it. Ranks with equal steps share a program. */
struct program_step {
    const struct program_line *line;
    int32_t slot, peer; /* the peer or root, as a member of the group */
    int32_t stream;
    int32_t members;     /* of its group, for an all-to-all with splits, whose `peer` is the rank itself; otherwise 0 */
    bool shares_device;  /* with another member of its group */
    int32_t distance;    /* with lazy peers: from sender to receiver, upward round the group; otherwise 0 */
    int32_t line_number; /* 0 if like ranks have it from different lines */
};

/* With `serial`, each call on a device waits for everything that the rank issued before it. Null on error. */
const struct block *program_lower(struct arena *arena, const struct program *program, const struct program_step *steps,
                                  int32_t count, bool serial, struct error *error);

/* Reorders a rank's steps: of two collectives on one group that different threads may make in either order, the second
 * comes first. */
void program_swap_threads(struct program_step *steps, int32_t count);
