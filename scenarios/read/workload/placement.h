/* Reads `placement`: a policy's name, a list of chips, or a map. */
#pragma once

#include "models/trial/experiment.h"
#include "models/workload/placement.h"
#include "scenarios/read/section.h"

extern const struct section placement_section;

/* After the workload. */
bool read_placement(struct reader *reader, const struct value *root, struct experiment *experiment);

/* Reads one placement, without checking it against a workload. */
bool read_placement_value(struct reader *reader, const struct value *at, const struct experiment *experiment,
                          struct placement *placement);
