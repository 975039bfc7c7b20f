/* Reads the CSV file of a `links` tier. */
#pragma once

#include "models/fabric/tier.h"
#include "scenarios/read/section.h"

/* Fills the spec's edges and switch names. Its bandwidth and latency stand in for empty cells. */
bool read_edges(struct reader *reader, const struct file *file, struct tier_spec *spec);
