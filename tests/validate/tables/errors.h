/* Sums up how far predictions lie from measurements. An error is predicted / measured - 1. */
#pragma once

#include "tests/validate/tables/table.h"

typedef VEC(double) error_vec;

/* A row that podsim refused is 100% off. NAN if nothing was measured. */
double comparison_error(const struct comparison *row, const char *column);

/* Grade C has a guessed field, and counts in no target. */
bool comparison_is_graded(const struct comparison *row);

/* Of the errors' sizes; 0 if there are none. Beyond the median, the least that this share of them is within. */
double errors_quantile(struct arena *arena, const error_vec *errors, double share);

/* Errors by the name of a series, family or source, in the order of first mention. */
struct error_group {
    const char *name;
    error_vec errors;
};

typedef VEC(struct error_group) error_groups;

/* Passes over NAN. */
void groups_add(struct arena *arena, error_groups *groups, const char *name, double error);
/* One line for each: its rows, median, bias, ninth decile and worst. */
void groups_print(struct arena *arena, const char *title, const error_groups *groups);
/* The mean size of each group's errors. */
error_vec groups_means(struct arena *arena, const error_groups *groups);

/* Prints a share beside its target, and says whether it is at most that. */
bool target_met(const char *what, double share, double most);

/* Prints the errors by `software` and chip, and says whether the median of grades A and B is at most `most`. */
bool judge_by_chip(struct arena *arena, const comparison_vec *rows, const char *software, const char *column,
                   double most);
