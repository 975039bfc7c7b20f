/* The states of one class that have been simulated, and whether they can speak for the rest. */
#pragma once

#include "base/common.h"

/* A state's speed is relative to the estimate made for it beforehand. A zeroed one is empty. */
struct sample {
    int32_t ordered, count, completed;
    double slowest, fastest, sum, squares; /* of those that completed */
};

void sample_add(struct sample *sample, bool completes, double speed);

/* How many it must have before its mean may be borrowed, as far as those so far can tell. */
int32_t sample_needs(const struct sample *sample);
