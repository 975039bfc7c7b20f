/* Reads `system.cooling` and `system.control_plane`. */
#pragma once

#include "models/trial/experiment.h"
#include "scenarios/read/section.h"

/* For the schema. `cooling` may also be a bool or the name of a preset in "cooling", and `control_plane` the name of
 * its network. */
extern const struct section cooling_section, control_plane_section;

/* After read_system. */
bool read_facility(struct reader *reader, const struct value *root, struct experiment *experiment);
