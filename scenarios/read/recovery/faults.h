/* Reads `faults`. */
#pragma once

#include "models/fault/kinds/kind.h"
#include "models/trial/experiment.h"
#include "scenarios/read/section.h"

/* One item of the list. */
extern const struct section fault_section;

/* After read_system and read_facility. */
bool read_faults(struct reader *reader, const struct value *root, struct experiment *experiment);

/* Fails if the map has the key, but the fault's kind does not allow it. */
bool check_fault_key(struct reader *reader, const struct value *node, const struct fault *fault, const char *key,
                     bool allowed);

/* Gives a fault that has been read its kind's defaults, and checks that the system can have it. */
bool finish_fault(struct reader *reader, const struct value *node, const struct experiment *experiment,
                  struct fault *fault);
