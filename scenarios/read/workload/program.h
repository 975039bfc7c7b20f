/* Reads `kind: program`. */
#pragma once

#include "scenarios/read/workload/workload.h"

/* Two ranks on one chip are a slip in any other workload's `placement`, but in a program's they are the job's own bug.
 * Sets `*shared` if that is so here. Such ranks crash, so it does not matter where they run. */
bool read_shared_devices(struct reader *reader, const struct value *chips, const struct workload *workload,
                         int32_t chip_count, bool *shared);
