/* Reads `kind: jobs`: several workloads, each on its own chips of one fabric. */
#pragma once

#include "scenarios/read/workload/workload.h"

extern const struct workload_reader jobs_reader;
