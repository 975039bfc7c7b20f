/* Reads `kind: collective`. */
#pragma once

#include "scenarios/read/workload/workload.h"

extern const struct workload_reader collective_reader;
