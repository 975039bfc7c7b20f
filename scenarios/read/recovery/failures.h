/* Reads `campaign.failures`. */
#pragma once

#include "models/recovery/settings.h"
#include "models/trial/experiment.h"
#include "scenarios/read/section.h"

/* One item of the list. */
extern const struct section failure_section;

/* `at` is a list of classes and presets, or one preset; it may be null. */
bool read_failures(struct reader *reader, const struct value *at, const struct experiment *experiment,
                   struct campaign *campaign);
