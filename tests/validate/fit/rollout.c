/* Fits the presets of engines to decode.csv, or those of frameworks to rl_steps.csv, and prints their figures.
 * A row's setting is the product of the parameters that apply to it: one for all rows, or for its engine or framework,
 * and a factor for its chip. Each is drawn toward where it starts, so that few rows move it little. Grade C is left
 * out. */
#include "base/os/parallel.h"
#include "tests/validate/tables/errors.h"

#include <gsl/gsl_multifit_nlinear.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { ROUNDS = 4 };

/* In logarithms: the error beyond which a row counts for less, and the step of a finite difference. */
static const double row_sigma = 0.1, derivative_step = 0.2;

struct parameter {
    const char *path;     /* under `workload` */
    const char *software; /* null for any */
    const char *chips;    /* null for any; otherwise it is a factor */
    double start, sigma, most;
};

struct fit {
    struct arena *arena;
    const struct table_kind *kind;
    const char *models, *software_column;
    VEC(struct value *) rows;
    VEC(struct parameter) parameters;
    const gsl_vector *logs;  /* of each parameter over its start */
    double *errors, *slopes; /* in logarithms: two for each row; and those by parameter */
    int32_t rounds, stride;  /* the slopes are found anew in one of so many rounds */
};

static void add(struct fit *fit, struct parameter parameter, const char *const *families, double chip_sigma)
{
    VEC_PUSH(fit->arena, &fit->parameters, parameter);
    for (; families && *families; families++)
        VEC_PUSH(fit->arena, &fit->parameters,
                 (struct parameter){parameter.path, parameter.software, *families, 1, chip_sigma, parameter.most});
}

static void list_engine_parameters(struct fit *fit)
{
    static const char *const families[] = {" h100 h200 ", " b200 gb200 ", " h20 ", " mi300x ",
                                           " a100-80g ",  " tpu-v6e ",    NULL};
    add(fit, (struct parameter){"rollout.gemm", .start = 0.65, 0.3, 0.95}, families, 0.3);
    add(fit, (struct parameter){"rollout.quantized_gemm", .start = 0.9, 0.2, 1}, NULL, 0);
    add(fit, (struct parameter){"rollout.expert_gemm", .start = 0.7, 0.3, 1}, NULL, 0);
    add(fit, (struct parameter){"rollout.attention", .start = 0.45, 0.3, 0.95}, families, 0.3);
    add(fit, (struct parameter){"rollout.weight_reads", .start = 0.8, 0.15, 0.95}, families, 0.15);
    add(fit, (struct parameter){"rollout.kv_reads", .start = 0.8, 0.15, 0.95}, families, 0.2);
    add(fit, (struct parameter){"rollout.kernel_time", .start = 3e-6, 0.5, 1}, families, 0.5);
    add(fit, (struct parameter){"rollout.iteration_time", "vllm", .start = 1e-3, 0.5, 1}, NULL, 0);
    add(fit, (struct parameter){"rollout.sequence_time", "vllm", .start = 15e-6, 0.7, 1}, NULL, 0);
    add(fit, (struct parameter){"rollout.iteration_time", "sglang", .start = 0.3e-3, 0.7, 1}, NULL, 0);
    add(fit, (struct parameter){"rollout.iteration_time", "tensorrt-llm", .start = 0.3e-3, 0.7, 1}, NULL, 0);
    add(fit, (struct parameter){"rollout.sequence_time", "tensorrt-llm", .start = 3e-6, 1, 1}, NULL, 0);
}

static void list_framework_parameters(struct fit *fit)
{
    static const char *const grace[] = {" gb200 ", NULL}, *const others[] = {" ascend-910c-die ", " mi300x ", NULL};
    add(fit, (struct parameter){"rollout.iteration_time", "nemo-rl", .start = 3e-3, 1, 1}, grace, 0.7);
    add(fit, (struct parameter){"rollout.multi_node_time", "nemo-rl", .start = 12e-3, 1, 1}, grace, 0.7);
    add(fit, (struct parameter){"rollout.sequence_time", "nemo-rl", .start = 50e-6, 0.7, 1}, grace, 0.5);
    add(fit, (struct parameter){"rollout.expert_gemm", "nemo-rl", .start = 0.4, 0.7, 1}, grace, 0.7);
    add(fit, (struct parameter){"framework.trainer_efficiency", "nemo-rl", .start = 0.9, 0.2, 1}, grace, 0.2);
    add(fit, (struct parameter){"framework.trainer_host", "nemo-rl", .start = 1.1, 0.4, 100}, grace, 0.3);
    add(fit, (struct parameter){"framework.tensor_time", "nemo-rl", .start = 0.2e-3, 0.7, 1}, NULL, 0);
    add(fit, (struct parameter){"framework.host_bandwidth", "nemo-rl", .start = 10e9, 0.7, 60e9}, NULL, 0);
    add(fit, (struct parameter){"rollout.iteration_time", "verl", .start = 15e-3, 1, 1}, others, 1.5);
    add(fit, (struct parameter){"framework.trainer_efficiency", "verl", .start = 0.65, 0.3, 1}, others, 0.6);
}

static bool applies(const struct fit *fit, const struct parameter *parameter, const struct value *row)
{
    char chip[100];
    snprintf(chip, sizeof chip, " %s ", cell(row, "chip"));
    return (!parameter->software || cell_is(row, fit->software_column, parameter->software)) &&
           (!parameter->chips || strstr(parameter->chips, chip));
}

static double value_of(const struct fit *fit, const struct parameter *parameter, const struct parameter *nudged)
{
    double log = gsl_vector_get(fit->logs, (size_t)(parameter - fit->parameters.items));
    return parameter->start * exp(log - (parameter == nudged ? derivative_step : 0));
}

/* One for each of the first two measured columns, or 0. */
static void find_errors(const struct fit *fit, const struct value *row, const struct parameter *nudged, double out[2])
{
    struct arena *arena = arena_create(NULL);
    text_vec sets = {0};
    double value = 0;
    VEC_EACH(parameter, &fit->parameters) {
        if (!applies(fit, parameter, row))
            continue;
        value = (parameter->chips ? value : 1) * value_of(fit, parameter, nudged);
        VEC_PUSH(arena, &sets, arena_printf(arena, "workload.%s=%.9g", parameter->path, MIN(value, parameter->most)));
    }
    struct error error = {0};
    const struct value *scenario = row_scenario(arena, fit->kind, row, fit->models, &sets, &error);
    const struct value *cells = scenario ? row_predict(arena, fit->kind, row, scenario, &error) : NULL;
    if (!cells)
        fprintf(stderr, "%s: %s\n", cell(row, "id"), error.message);
    for (int32_t index = 0; index < 2; index++) {
        const char *column = fit->kind->measured[index];
        double measured = cells && column ? cell_number(row, column) : 0;
        out[index] = measured > 0 ? log(value_get_number(cells, column, 0) / measured) : 0;
    }
    arena_destroy(arena);
}

static void evaluate_row(void *context, int32_t index)
{
    const struct fit *fit = context;
    find_errors(fit, fit->rows.items[index], NULL, &fit->errors[2 * index]);
}

/* Releases of a framework repeat one recipe, with lengths that hardly differ. */
static int32_t first_alike(const struct fit *fit, int32_t index)
{
    static const char *const varying[] = {"id", "source", "assumed", "response_len_mean", "step_time_s", NULL};
    for (int32_t first = 0;; first++) {
        bool alike = true;
        VEC_EACH(column, &fit->rows.items[index]->children)
            alike &= name_find((*column)->key, varying) >= 0 ||
                     cell_is(fit->rows.items[first], (*column)->key, (*column)->text);
        if (alike)
            return first;
    }
}

/* A chip's factor has the slope of the parameter before it. */
static void differentiate_row(void *context, int32_t index)
{
    const struct fit *fit = context;
    double nudged[2] = {0};
    VEC_EACH(parameter, &fit->parameters) {
        if (first_alike(fit, index) != index || !applies(fit, parameter, fit->rows.items[index]))
            continue;
        if (!parameter->chips)
            find_errors(fit, fit->rows.items[index], parameter, nudged);
        for (int32_t at = 2 * index; at < 2 * index + 2; at++)
            fit->slopes[at * fit->parameters.count + (parameter - fit->parameters.items)] =
                (fit->errors[at] - nudged[at % 2]) / derivative_step;
    }
}

/* A large error counts as its square root. */
static double residual_of(double error)
{
    return error / row_sigma / pow(1 + pow(error / row_sigma, 2), 0.25);
}

static int evaluate(const gsl_vector *logs, void *context, gsl_vector *out)
{
    struct fit *fit = context;
    fit->logs = logs;
    parallel_for(fit->rows.count, 0, evaluate_row, fit);
    size_t rows = 2 * (size_t)fit->rows.count;
    for (size_t index = 0; index < out->size; index++)
        gsl_vector_set(out, index,
                       index < rows ? residual_of(fit->errors[index])
                                    : gsl_vector_get(logs, index - rows) / fit->parameters.items[index - rows].sigma);
    return GSL_SUCCESS;
}

/* GSL asks for this at the point that it has just evaluated. */
static int differentiate(const gsl_vector *logs, void *context, gsl_matrix *out)
{
    struct fit *fit = context;
    fit->logs = logs;
    if (fit->rounds % fit->stride == 0 && fit->rounds < ROUNDS)
        parallel_for(fit->rows.count, 0, differentiate_row, fit);
    fit->rounds++;
    gsl_matrix_set_zero(out);
    for (int32_t at = 0; at < 2 * fit->rows.count; at++) {
        double weight = (residual_of(fit->errors[at] + 1e-6) - residual_of(fit->errors[at])) / 1e-6;
        const double *slopes = &fit->slopes[(2 * first_alike(fit, at / 2) + at % 2) * fit->parameters.count];
        for (size_t index = 0; index < logs->size; index++)
            gsl_matrix_set(out, (size_t)at, index, weight * slopes[index]);
    }
    for (size_t index = 0; index < logs->size; index++)
        gsl_matrix_set(out, 2 * (size_t)fit->rows.count + index, index, 1 / fit->parameters.items[index].sigma);
    return GSL_SUCCESS;
}

static void print_parameters(const struct fit *fit, int32_t round)
{
    printf("\nAfter round %d of %d:\n", round + 1, ROUNDS);
    double common = 1;
    VEC_EACH(parameter, &fit->parameters) {
        double value = value_of(fit, parameter, NULL);
        common = parameter->chips ? common : value;
        printf("%-13s %-18s %-30s %.3g\n", parameter->software ? parameter->software : "",
               parameter->chips ? parameter->chips : "", parameter->path,
               MIN(parameter->chips ? common * value : value, parameter->most));
    }
    fflush(stdout);
}

static void solve(struct fit *fit)
{
    size_t count = (size_t)fit->parameters.count, rows = 2 * (size_t)fit->rows.count + count;
    fit->errors = NEW_ARRAY(fit->arena, double, 2 * fit->rows.count);
    fit->slopes = NEW_ARRAY(fit->arena, double, 2 * fit->rows.count * fit->parameters.count);
    gsl_multifit_nlinear_parameters method = gsl_multifit_nlinear_default_parameters();
    gsl_multifit_nlinear_workspace *work = gsl_multifit_nlinear_alloc(gsl_multifit_nlinear_trust, &method, rows, count);
    gsl_multifit_nlinear_fdf problem = {evaluate, differentiate, .n = rows, .p = count, .params = fit};
    gsl_vector *start = gsl_vector_calloc(count);
    gsl_multifit_nlinear_init(start, &problem, work);
    for (int32_t round = 0; round < ROUNDS && gsl_multifit_nlinear_iterate(work) == GSL_SUCCESS; round++)
        print_parameters(fit, round);
    gsl_vector_free(start);
    gsl_multifit_nlinear_free(work);
}

int main(int count, char **arguments)
{
    struct fit fit = {.arena = arena_create(NULL)};
    struct table table = {0};
    struct error error = {0};
    if (count != 3)
        (void)FAIL(&error, "usage: fit-rollout decode.csv|rl_steps.csv MODELS");
    else if (table_read(fit.arena, arguments[1], &table, &error))
        fit.kind = table_kind_of(&table, arguments[1], &error);
    if (fit.kind) {
        bool decodes = strcmp(fit.kind->measured[0], "output_tokens_per_s") == 0;
        fit.stride = decodes ? 1 : 2;
        fit.models = arguments[2];
        fit.software_column = decodes ? "engine" : "framework";
        VEC_EACH(row, &table.rows)
            if (comparison_is_graded(&(struct comparison){.measured = *row}))
                VEC_PUSH(fit.arena, &fit.rows, *row);
        (decodes ? list_engine_parameters : list_framework_parameters)(&fit);
        solve(&fit);
    } else {
        fprintf(stderr, "fit-rollout: %s\n", error.message);
    }
    arena_destroy(fit.arena);
    return (int)error.status;
}
