/* Predicted against measured step times, as SVG. */
#pragma once

#include "tests/validate/fit/training/runs.h"

void plot_runs(const run_vec *runs, struct text *svg);
