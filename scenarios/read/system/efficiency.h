/* What training gets out of each kind of chip: the presets in scenarios/presets/efficiency, and a workload's own
 * `efficiency` over them. */
#pragma once

#include "models/fabric/system.h"
#include "models/workload/training/kernels.h"
#include "scenarios/read/section.h"

extern const struct section efficiency_section;

/* One for each of the system's kinds of chip: the preset training-CHIP, over training-default. `own` may be null.
 * Null on error. */
const struct efficiency *read_efficiencies(struct reader *reader, const struct value *framework,
                                           const struct value *own, const struct system *system);
