/* The keys that say what becomes of activations: which are recomputed, and which are offloaded. */
#pragma once

#include "models/workload/training/settings.h"
#include "scenarios/read/section.h"

extern const struct section recompute_section;

/* After read_section. `framework` is its preset, or null. */
bool finish_recompute(struct reader *reader, const struct value *framework, const struct value *node,
                      struct training *training);
