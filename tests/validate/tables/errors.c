#include "tests/validate/tables/errors.h"

#include <gsl/gsl_sort_double.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

double comparison_error(const struct comparison *row, const char *column)
{
    double measured = cell_number(row->measured, column);
    return measured > 0 ? cell_number(row->predicted, column) / measured - 1 : NAN;
}

bool comparison_is_graded(const struct comparison *row)
{
    return !cell_is(row->measured, "grade", "C");
}

double errors_quantile(struct arena *arena, const error_vec *errors, double share)
{
    size_t count = (size_t)errors->count;
    if (count == 0)
        return 0;
    double *sizes = NEW_ARRAY(arena, double, errors->count);
    for (size_t index = 0; index < count; index++)
        sizes[index] = fabs(errors->items[index]);
    gsl_sort(sizes, 1, count);
    return share == 0.5 ? gsl_stats_median_from_sorted_data(sizes, 1, count)
                        : sizes[(size_t)ceil(share * (double)count) - 1];
}

void groups_add(struct arena *arena, error_groups *groups, const char *name, double error)
{
    if (isnan(error))
        return;
    int32_t index = 0;
    while (index < groups->count && strcmp(groups->items[index].name, name) != 0)
        index++;
    if (index == groups->count)
        VEC_PUSH(arena, groups, (struct error_group){.name = name});
    VEC_PUSH(arena, &groups->items[index].errors, error);
}

void groups_print(struct arena *arena, const char *title, const error_groups *groups)
{
    printf("\n%-44s rows  median    bias 9 in 10   worst\n", title);
    VEC_EACH(group, groups) {
        const error_vec *errors = &group->errors;
        double *signed_errors = arena_copy(arena, errors->items, (size_t)errors->count, sizeof(double));
        printf("%-44s %4d %6.1f%% %+6.1f%% %6.1f%% %6.1f%%\n", group->name, errors->count,
               100 * errors_quantile(arena, errors, 0.5),
               100 * gsl_stats_median(signed_errors, 1, (size_t)errors->count),
               100 * errors_quantile(arena, errors, 0.9), 100 * errors_quantile(arena, errors, 1));
    }
}

error_vec groups_means(struct arena *arena, const error_groups *groups)
{
    error_vec means = {0};
    VEC_EACH(group, groups)
        VEC_PUSH(arena, &means, gsl_stats_absdev_m(group->errors.items, 1, (size_t)group->errors.count, 0));
    return means;
}

bool target_met(const char *what, double share, double most)
{
    printf("%-52s %5.1f%% (target %g%%)%s\n", what, 100 * share, 100 * most, share > most ? "  MISSED" : "");
    return share <= most;
}

bool judge_by_chip(struct arena *arena, const comparison_vec *rows, const char *software, const char *column,
                   double most)
{
    error_groups groups = {0};
    error_vec graded = {0};
    VEC_EACH(row, rows) {
        bool counts = comparison_is_graded(row);
        double error = comparison_error(row, column);
        groups_add(arena, &groups,
                   arena_printf(arena, "%s, %s%s", cell(row->measured, software), cell(row->measured, "chip"),
                                counts ? "" : ", C"),
                   error);
        if (counts && !isnan(error))
            VEC_PUSH(arena, &graded, error);
    }
    groups_print(arena, arena_printf(arena, "%s and chip", software), &groups);
    return target_met("A and B, the median row", errors_quantile(arena, &graded, 0.5), most);
}
