/* Shortens a program whose micro-batches all differ. A run of n equal layers becomes one layer whose compute is n times
 * as long, and whose calls have n `repeats`. Ranks that meet in each layer take as long over the one as over the n. */
#pragma once

#include "base/map.h"
#include "models/runtime/job.h"

/* Start one with its arena. */
struct layer_merger {
    struct arena *arena;
    struct map visited, blocks, calls;
};

/* Changes the block and those within it, which must not be in use yet. */
void merge_layers(struct layer_merger *merger, const struct block *block);
