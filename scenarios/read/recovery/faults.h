/* Reads `faults`. */
#pragma once

#include "models/trial/experiment.h"
#include "scenarios/read/section.h"

/* One item of the list. */
extern const struct section fault_section;

/* After read_system and read_facility. */
bool read_faults(struct reader *reader, const struct value *root, struct experiment *experiment);
