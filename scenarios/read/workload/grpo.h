/* Reads `kind: grpo`. */
#pragma once

#include "scenarios/read/workload/workload.h"

extern const struct workload_reader grpo_reader;
