/* One run of all micro-batches through a stage: its actions, and the sends and receives between them. */
#pragma once

#include "models/workload/training/parallel/stage.h"

/* For micro-batches whose size the receiver cannot know beforehand. */
struct variable_shapes {
    bool exchanged; /* each transfer follows a 24-byte shape and a device sync; otherwise the longest is expected */
    bool batched;   /* a send and a receive that fall together are one call */
};

struct pipeline_run {
    bool forward_only;
    struct dp_sync sync;
    const struct variable_shapes *shapes; /* null if all micro-batches are alike */
};

const struct block *pipeline_block(struct stage *stage, const struct pipeline_run *run);
