/* Reads `kind: traffic`. */
#pragma once

#include "scenarios/read/workload/workload.h"

extern const struct workload_reader traffic_reader;
