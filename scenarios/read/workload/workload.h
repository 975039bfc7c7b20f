/* Reads a workload of any kind. */
#pragma once

#include "models/trial/experiment.h"
#include "scenarios/read/section.h"

/* The keys that every workload has; the others depend on its kind. */
extern const struct section workload_section;

/* Each is a `struct workload_kind`. */
extern const struct kind *const workloads[];

/* Reads the map `node`, which may be nested in another workload. */
bool read_workload(struct reader *reader, const struct value *node, const struct experiment *experiment,
                   struct workload *workload);
