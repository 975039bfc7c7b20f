/* Reads `kind: program`. */
#pragma once

#include "scenarios/read/workload/workload.h"

extern const struct workload_reader program_reader;
