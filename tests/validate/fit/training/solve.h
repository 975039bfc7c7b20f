/* Robust least squares for the factors, with each run's time taken as linear in them, in logarithms. */
#pragma once

#include "tests/validate/fit/training/runs.h"

/* `factors` are those of the runs' last prediction. Returns better ones, from the fitted runs that are not `left_out`,
 * which has a flag for each run or is null. */
double *solve_factors(struct arena *arena, const run_vec *runs, const double *factors, const bool *left_out);

/* The run's error, predicted / measured - 1, as it would be if `factors` became `changed`. */
double solve_error(const struct published_run *run, const double *factors, const double *changed);
