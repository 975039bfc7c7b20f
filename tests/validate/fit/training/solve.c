#include "tests/validate/fit/training/solve.h"

#include <gsl/gsl_blas.h>
#include <gsl/gsl_linalg.h>
#include <math.h>

/* An error counts by its square up to about the run's noise, and ever less beyond, as under Student's t. */
static const double degrees_of_freedom = 4;
enum { REWEIGHTINGS = 15 };

/* Fills in the slope of the run's logarithm by each factor, and returns what those slopes must add up to, when they are
 * multiplied by the factors, for the run to be met. */
static double linearize(const struct published_run *run, const double *factors, double *slopes)
{
    double target = log(run->measured_s / run->predicted_s);
    for (int32_t figure = 0; figure < FIGURE_COUNT; figure++) {
        struct figure_terms terms = figure_terms(figure, run->chip, run->framework);
        for (int32_t term = 0; term < terms.count; term++) {
            slopes[terms.factors[term]] = run->slopes[figure] * figure_gain(&terms, factors) * terms.sigmas[term];
            target += slopes[terms.factors[term]] * factors[terms.factors[term]];
        }
    }
    return target;
}

/* There are more factors than runs, so this solves for a multiplier of each run's slopes, whose sum the factors are. */
double *solve_factors(struct arena *arena, const run_vec *runs, const double *factors, const bool *left_out)
{
    size_t width = (size_t)factor_count, count = 0;
    double *slopes = NEW_ARRAY(arena, double, (int64_t)runs->count *factor_count);
    double *targets = NEW_ARRAY(arena, double, runs->count);
    const struct published_run **rows = NEW_ARRAY(arena, const struct published_run *, runs->count);
    for (int32_t index = 0; index < runs->count; index++) {
        if (!runs->items[index]->fitted || (left_out && left_out[index]))
            continue;
        targets[count] = linearize(runs->items[index], factors, &slopes[count * width]);
        rows[count++] = runs->items[index];
    }
    gsl_matrix_view jacobian = gsl_matrix_view_array(slopes, count, width);
    gsl_vector_view wanted = gsl_vector_view_array(targets, count);
    gsl_matrix *gram = gsl_matrix_alloc(count, count), *system = gsl_matrix_alloc(count, count);
    gsl_vector *multipliers = gsl_vector_calloc(count), *variances = gsl_vector_calloc(count);
    gsl_blas_dsyrk(CblasLower, CblasNoTrans, 1, &jacobian.matrix, 0, gram);
    for (int32_t turn = 0; turn < REWEIGHTINGS; turn++) {
        gsl_matrix_memcpy(system, gram);
        for (size_t row = 0; row < count; row++) {
            double miss = gsl_vector_get(variances, row) * gsl_vector_get(multipliers, row);
            double variance = (degrees_of_freedom * pow(rows[row]->noise, 2) + miss * miss) / (degrees_of_freedom + 1);
            gsl_vector_set(variances, row, variance / rows[row]->weight);
            *gsl_matrix_ptr(system, row, row) += variance / rows[row]->weight;
        }
        gsl_linalg_cholesky_decomp1(system);
        gsl_linalg_cholesky_solve(system, &wanted.vector, multipliers);
    }
    double *solved = NEW_ARRAY(arena, double, factor_count);
    gsl_vector_view out = gsl_vector_view_array(solved, width);
    gsl_blas_dgemv(CblasTrans, 1, &jacobian.matrix, multipliers, 0, &out.vector);
    gsl_matrix_free(gram);
    gsl_matrix_free(system);
    gsl_vector_free(multipliers);
    gsl_vector_free(variances);
    arena_free(slopes);
    return solved;
}

double solve_error(const struct published_run *run, const double *factors, const double *changed)
{
    double ratio = log(run->predicted_s / run->measured_s);
    for (int32_t figure = 0; figure < FIGURE_COUNT; figure++) {
        struct figure_terms terms = figure_terms(figure, run->chip, run->framework);
        for (int32_t term = 0; term < terms.count; term++)
            ratio += run->slopes[figure] * figure_gain(&terms, factors) * terms.sigmas[term] *
                     (changed[terms.factors[term]] - factors[terms.factors[term]]);
    }
    return expm1(ratio);
}
