/* Reads `campaign`. */
#pragma once

#include "models/trial/experiment.h"
#include "scenarios/read/section.h"

extern const struct section campaign_section;

/* After the system, the workload and the faults. */
bool read_campaign(struct reader *reader, const struct value *root, struct experiment *experiment);
