/* Fits the chip model's figures to published training runs, from their priors, and writes the presets and a plot.
 *
 *     fit-training MODELS PRESET_FOLDER PLOT.svg TABLE.csv...
 */
#include "base/os/output.h"
#include "tests/validate/fit/training/plot.h"
#include "tests/validate/fit/training/solve.h"
#include "tests/validate/tables/errors.h"

#include <stdlib.h>

enum { ROUNDS = 7, FOLDS = 10 };

/* Each round goes only part of the way, since the times are not quite linear. */
static bool fit(struct arena *arena, const run_vec *runs, double *factors, struct error *error)
{
    for (int32_t round = 0; round < ROUNDS; round++) {
        if (!runs_predict(runs, factors, round == 0 || round == ROUNDS - 2 ? PREDICT_SIMULATE : PREDICT_BOUND, error))
            return false;
        const double *solved = solve_factors(arena, runs, factors, NULL);
        for (int32_t factor = 0; factor < factor_count; factor++)
            factors[factor] += 0.7 * (solved[factor] - factors[factor]);
    }
    return runs_predict(runs, factors, PREDICT_SIMULATE_ALL, error);
}

/* Each fitted run's error under factors that were fitted without its fold. */
static double *cross_validate(struct arena *arena, const run_vec *runs, const double *factors, const int32_t *folds)
{
    double *errors = NEW_ARRAY(arena, double, runs->count);
    bool *left_out = NEW_ARRAY(arena, bool, runs->count);
    for (int32_t fold = 0; fold < FOLDS; fold++) {
        for (int32_t index = 0; index < runs->count; index++)
            left_out[index] = folds[index] == fold;
        const double *solved = solve_factors(arena, runs, factors, left_out);
        for (int32_t index = 0; index < runs->count; index++)
            errors[index] = left_out[index] ? solve_error(runs->items[index], factors, solved) : errors[index];
    }
    return errors;
}

static void print_errors(struct arena *arena, const run_vec *runs, const double *errors, bool all, const char *title)
{
    error_groups groups = {0};
    for (int32_t index = 0; index < runs->count; index++) {
        const struct published_run *run = runs->items[index];
        if (run->fitted || all)
            groups_add(arena, &groups, run->group, errors[index]);
        if (run->fitted && run->modern)
            groups_add(arena, &groups, "modern_steps.csv", errors[index]);
    }
    groups_print(arena, title, &groups);
}

static void report(struct arena *arena, const run_vec *runs, const double *factors)
{
    double *errors = NEW_ARRAY(arena, double, runs->count);
    int32_t *by_row = NEW_ARRAY(arena, int32_t, runs->count), *by_model = NEW_ARRAY(arena, int32_t, runs->count);
    for (int32_t index = 0; index < runs->count; index++) {
        const struct published_run *run = runs->items[index];
        const struct transformer *model = &run->training.model;
        errors[index] = run->predicted_s / run->measured_s - 1;
        by_row[index] = index % FOLDS;
        by_model[index] = (int32_t)(hash_mix(hash_mix(0, (uint64_t)model->hidden), (uint64_t)model->experts) % FOLDS);
    }
    const double *without_row = cross_validate(arena, runs, factors, by_row);
    const double *without_model = cross_validate(arena, runs, factors, by_model);
    printf("%-58s %-20s %7s %8s %8s\n", "run", "group", "error", "left out", "its model");
    for (int32_t index = 0; index < runs->count; index++)
        printf("%-58s %-20s %+6.1f%% %+7.1f%% %+7.1f%%\n", runs->items[index]->id, runs->items[index]->group,
               100 * errors[index], 100 * without_row[index], 100 * without_model[index]);
    print_errors(arena, runs, errors, true, "with the new presets");
    print_errors(arena, runs, without_row, false, "with each tenth of the runs left out");
    print_errors(arena, runs, without_model, false, "with each tenth of the models left out");
}

static bool run(struct arena *arena, int count, char **arguments, struct error *error)
{
    if (count < 5)
        return FAIL(error, "usage: fit-training MODELS PRESET_FOLDER PLOT.svg TABLE.csv...");
    const char *models = realpath(arguments[1], NEW_ARRAY(arena, char, PATH_MAX));
    if (!models)
        return FAIL(error, "there is no folder %s", arguments[1]);
    run_vec runs = {0};
    for (int index = 4; index < count; index++)
        if (!runs_read(arena, arguments[index], models, &runs, error))
            return false;
    double *factors = NEW_ARRAY(arena, double, factor_count);
    if (!fit(arena, &runs, factors, error))
        return false;
    report(arena, &runs, factors);

    text_vec chips = {0};
    VEC_EACH(published, &runs)
        if ((*published)->fitted)
            VEC_PUSH(arena, &chips, (*published)->chip);
    struct text svg = {.arena = arena};
    plot_runs(&runs, &svg);
    return figures_write_presets(arena, factors, &chips, arguments[2], error) &&
           file_write(arguments[3], svg.data, svg.length, error);
}

int main(int count, char **arguments)
{
    struct arena *arena = arena_create(NULL);
    struct error error = {0};
    if (!run(arena, count, arguments, &error))
        fprintf(stderr, "fit-training: %s\n", error.message);
    arena_destroy(arena);
    return (int)error.status;
}
