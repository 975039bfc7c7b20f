/* Reads a trace of failures: CSV, or JSON as in the InfiniteHBD trace. */
#pragma once

#include "models/recovery/settings.h"
#include "scenarios/read/section.h"

/* `node_count` is set to the number of nodes that the file names, and `length_s` to its last time. */
bool read_outages(struct reader *reader, const struct file *file, struct failure_trace *trace);
