/* Overlap of expert all-to-alls with compute, as in Megatron's combined 1F1B and in DualPipe. */
#pragma once

#include "models/workload/training/parallel/emit.h"

/* Runs one micro-batch's backward pass through a layer beside another's forward pass. Whenever one starts an
 * expert-parallel collective, the other goes on until it starts its own. */
const struct block *overlap_passes(struct writer *writer, const struct block *backward, const struct block *forward);
