/* Compares podsim with published training runs, or fits the chip model to them.
 *
 *     validate-training check STEPS.csv FURTHER.csv [PLOT.svg]
 *     validate-training fit STEPS.csv FURTHER.csv PRESET_FOLDER
 */
#include "base/os/output.h"
#include "tests/validate/training/fit.h"
#include "tests/validate/training/plot.h"

#include <gsl/gsl_sort_double.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static const double dense_median_max = 0.05, expert_median_max = 0.15, near_error = 0.15, near_share_min = 0.9;
static const double other_median_max = 0.07, other_ninth_decile_max = 0.20;

enum models { DENSE = 1, EXPERTS = 2, BOTH = DENSE | EXPERTS };

struct errors {
    int32_t count;
    double median, worst, bias, near_share, ninth_decile;
};

/* `source` may be null for all. */
static struct errors errors_of(struct arena *arena, const run_vec *runs, const char *source, enum models models)
{
    double *sizes = NEW_ARRAY(arena, double, runs->count), *signs = NEW_ARRAY(arena, double, runs->count);
    size_t count = 0, near = 0;
    VEC_EACH(run, runs) {
        if ((source && strcmp((*run)->source, source) != 0) ||
            !(models & ((*run)->training.model.experts > 0 ? EXPERTS : DENSE)))
            continue;
        signs[count] = run_error(*run);
        sizes[count] = fabs(signs[count]);
        near += sizes[count++] <= near_error;
    }
    if (count == 0)
        return (struct errors){0};
    gsl_sort(sizes, 1, count);
    return (struct errors){(int32_t)count,
                           gsl_stats_median_from_sorted_data(sizes, 1, count),
                           sizes[count - 1],
                           gsl_stats_median(signs, 1, count),
                           (double)near / (double)count,
                           gsl_stats_quantile_from_sorted_data(sizes, 1, count, 0.9)};
}

static const run_vec *runs_that(struct arena *arena, const run_vec *runs, bool (*pass)(const struct published_run *))
{
    run_vec *chosen = NEW(arena, run_vec);
    VEC_EACH(run, runs)
        if (pass(*run))
            VEC_PUSH(arena, chosen, *run);
    return chosen;
}

static text_vec sources_of(struct arena *arena, const run_vec *runs)
{
    text_vec sources = {0};
    VEC_EACH(run, runs) {
        bool known = false;
        VEC_EACH(source, &sources)
            known = known || strcmp(*source, (*run)->source) == 0;
        if (!known)
            VEC_PUSH(arena, &sources, (*run)->source);
    }
    return sources;
}

static void print_run(const struct published_run *run)
{
    static const char *const parts[] = {"compute_s", "tp_s", "cp_s", "ep_s", "pp_s", "dp_s", "bubble_s"};
    printf("%-54s %s %9.3f %9.3f %+6.1f%% ", run->id, run->grade, run->measured_s, run->predicted_s,
           100 * run_error(run));
    for (size_t part = 0; part < COUNT_OF(parts); part++)
        printf(" %3.0f",
               100 * value_get_number(value_get(run->summary, "breakdown"), parts[part], 0) / run->predicted_s);
    printf("%s\n", value_get(run->summary, "fits_memory")->number != 0 ? "" : "  (over memory)");
}

static void print_errors(const char *label, struct errors errors)
{
    if (errors.count == 0)
        return;
    printf("%-10s %4d %6.1f%% %+6.1f%% %6.1f%% %6.1f%% %9.0f%%\n", label, errors.count, 100 * errors.median,
           100 * errors.bias, 100 * errors.ninth_decile, 100 * errors.worst, 100 * errors.near_share);
}

static void print_table(struct arena *arena, const run_vec *runs, const char *title)
{
    printf("\n%s\n%-10s runs  median    bias 9 in 10   worst within 15%%\n", title, "source");
    text_vec sources = sources_of(arena, runs);
    VEC_EACH(source, &sources)
        print_errors(*source, errors_of(arena, runs, *source, BOTH));
    print_errors("dense", errors_of(arena, runs, NULL, DENSE));
    print_errors("experts", errors_of(arena, runs, NULL, EXPERTS));
    print_errors("all", errors_of(arena, runs, NULL, BOTH));
}

/* Each source's runs are simulated with figures that were fitted, from the priors, to the other sources alone. */
static bool leave_each_out(struct arena *arena, const run_vec *runs, struct error *error)
{
    const run_vec *graded = runs_that(arena, runs, run_is_graded);
    text_vec sources = sources_of(arena, graded);
    struct fit **fits = NEW_ARRAY(arena, struct fit *, sources.count);
    for (int32_t index = 0; index < sources.count; index++)
        fits[index] = fit_create(arena, runs, sources.items[index]);
    for (int32_t index = 0; index < sources.count; index++)
        VEC_EACH(run, graded)
            if (strcmp((*run)->source, sources.items[index]) == 0)
                (*run)->efficiency = fit_efficiency(fits[index], (*run)->chip);
    if (!runs_simulate(graded, error))
        return false;
    print_table(arena, graded, "Grades A and B, with each source left out of the fit in turn");
    return true;
}

static bool check(struct arena *arena, const run_vec *runs, const char *plot_path, struct error *error)
{
    if (!runs_simulate(runs, error))
        return false;
    printf("%-50s grade  measured predicted   error   %% of step: compute tp cp ep pp dp bubble\n", "run");
    VEC_EACH(run, runs)
        print_run(*run);
    const run_vec *graded = runs_that(arena, runs, run_is_graded);
    print_table(arena, graded, "Grades A and B, with the presets");
    print_table(arena, runs_that(arena, runs, run_is_held_out), "Grade H: not fitted, from the same sources");
    print_table(arena, runs_that(arena, runs, run_is_unseen), "Grade U: not fitted, from other sources");
    struct errors others = errors_of(arena, runs_that(arena, runs, run_is_other), NULL, BOTH);
    print_errors("H and U", others);
    fflush(stdout);
    bool met = errors_of(arena, graded, NULL, DENSE).median <= dense_median_max &&
               errors_of(arena, graded, NULL, EXPERTS).median <= expert_median_max &&
               errors_of(arena, graded, NULL, BOTH).near_share >= near_share_min && others.median <= other_median_max &&
               others.ninth_decile <= other_ninth_decile_max;
    struct text svg = {.arena = arena};
    plot_runs(runs, &svg);
    if ((plot_path && !file_write(plot_path, svg.data, svg.length, error)) || !leave_each_out(arena, runs, error))
        return false;
    printf("\nTargets (dense median within 5%%, experts within 15%%, nine runs in ten within 15%%;\n"
           "on grades H and U, the median within 7%% and nine in ten within 20%%): %s\n",
           met ? "met" : "MISSED");
    if (!met)
        error_set(error, STATUS_JOB_FAILED, "the training targets are missed");
    return met;
}

/* One round: the fit is anchored to simulations with the present presets. Repeat it if the figures move far. */
static bool fit(struct arena *arena, const run_vec *all, const char *folder, struct error *error)
{
    const run_vec *runs = runs_that(arena, all, run_is_fitted);
    if (!runs_simulate(runs, error))
        return false;
    struct fit *fitted = fit_create(arena, runs, NULL);
    VEC_EACH(run, runs) {
        struct efficiency efficiency = fit_efficiency(fitted, (*run)->chip);
        (*run)->predicted_s = run_extrapolate_s(*run, &efficiency);
    }
    print_table(arena, runs_that(arena, runs, run_is_graded), "Grades A and B, as the new figures are expected to do");
    return fit_write_presets(arena, fitted, folder, error);
}

int main(int count, char **arguments)
{
    bool checks = (count == 4 || count == 5) && strcmp(arguments[1], "check") == 0;
    if (!checks && (count != 5 || strcmp(arguments[1], "fit") != 0)) {
        fprintf(stderr, "usage: validate-training check|fit STEPS.csv FURTHER.csv [PLOT.svg|PRESET_FOLDER]\n");
        return STATUS_BAD_INPUT;
    }
    struct arena *arena = arena_create(NULL);
    struct error error = {0};
    run_vec runs = {0};
    bool done = runs_read(arena, arguments[2], &runs, &error) && runs_read(arena, arguments[3], &runs, &error) &&
                (checks ? check(arena, &runs, arguments[4], &error) : fit(arena, &runs, arguments[4], &error));
    if (!done)
        fprintf(stderr, "validate-training: %s\n", error.message);
    arena_destroy(arena);
    return done ? STATUS_OK : (int)error.status;
}
