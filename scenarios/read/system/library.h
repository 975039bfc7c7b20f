/* Reads `runtime.library`: a name, a file, or a map of overrides with or without a `preset`. */
#pragma once

#include "models/collective/library.h"
#include "models/fabric/system.h"
#include "scenarios/read/section.h"

extern const struct section library_section;
/* The keys that fill a struct library_costs. */
extern const struct section library_costs_section;

/* Where `node` is null or names no preset, the library is the system's, or else `ideal`. Null on error. */
const struct library *read_library(struct reader *reader, const struct value *node, const struct system *system);
