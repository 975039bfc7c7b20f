/* Reads `system`: a preset or a fabric, the chips, and their packaging. */
#pragma once

#include "models/trial/experiment.h"
#include "scenarios/read/section.h"

extern const struct section system_section;

bool read_system(struct reader *reader, const struct value *root, struct experiment *experiment);
