/* Reads `kind: trace`, and the table of rows that it names. */
#pragma once

#include "scenarios/read/workload/workload.h"

/* The newest `format`; 1 has no `sends` or `receives`. Every earlier one must stay readable. */
enum { TRACE_FORMAT = 2 };

/* The names in the `op` column of those actions that are not collectives, by enum trace_action. */
extern const char *const trace_action_names[];
