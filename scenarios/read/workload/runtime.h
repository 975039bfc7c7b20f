/* Reads `runtime`. */
#pragma once

#include "models/trial/experiment.h"
#include "scenarios/read/section.h"

extern const struct section runtime_section;

/* After read_system. The experiment gets its settings even if the section is absent. */
bool read_runtime(struct reader *reader, const struct value *root, struct experiment *experiment);
