/* Fits the figures of a library's YAML file to published times of collectives.
 *
 *     fit-collectives TABLE.csv LIBRARY.yaml OUT.yaml [SOURCE]
 *
 * Each figure that has no remark on its line is fitted, from its present value. Only the rows whose system has the
 * library of that file's name take part, and none whose source has SOURCE in its name. */
#include "base/os/output.h"
#include "models/workload/runtime_settings.h"
#include "scenarios/calibrate/fit.h"
#include "scenarios/read/formats/yaml.h"
#include "scenarios/read/system/library.h"
#include "tests/validate/tables/table.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Larger runs would take most of the time, and each sweep tries every figure once. */
enum { FITTED_RANKS_MAX = 128, SWEEPS_MAX = 6 };

/* Where a number stands in the file. */
struct figure {
    const char *start, *end;
};

/* A row, and the costs under which it was last simulated. */
struct sample {
    struct experiment experiment;
    double time_s, predicted_s;
    struct library_costs costs;
};

struct refit {
    const struct file *file;
    VEC(struct figure) figures;
    VEC(struct fit_parameter) parameters;
    VEC(struct sample) samples;
    int32_t evaluations;
    bool exhausted;
};

static const struct library *library_from_text(struct arena *arena, const char *path, const char *text,
                                               struct error *error)
{
    struct reader reader = {.arena = arena, .error = error};
    const struct value *root = value_from_yaml_text(arena, path, text, error);
    return root ? read_library(&reader, root, &(struct system){0}) : NULL;
}

/* A figure with no unit is a share, and so at most 1. */
static void find_figures(struct arena *arena, struct refit *refit)
{
    for (const char *line = refit->file->data, *end; *line; line = end + (*end == '\n')) {
        end = line + strcspn(line, "\n");
        const char *colon = line + strcspn(line, ":\n");
        if (line + strcspn(line, "#\n") < end || end - colon < 3 || !isdigit((unsigned char)colon[2]))
            continue;
        char *unit;
        double start = strtod(colon + 2, &unit);
        VEC_PUSH(arena, &refit->figures, (struct figure){colon + 2, unit});
        VEC_PUSH(arena, &refit->parameters,
                 (struct fit_parameter){
                     .start = start, .min = start / 100, .max = unit == end ? 1 : 100 * start, .weight = 0.3});
    }
}

static const char *fill_in(struct arena *arena, const struct refit *refit, int digits)
{
    struct text text = {.arena = arena};
    const char *rest = refit->file->data;
    for (int32_t i = 0; i < refit->figures.count; i++) {
        const struct figure *figure = &refit->figures.items[i];
        double rounded = strtod(arena_printf(arena, "%.*g", digits, refit->parameters.items[i].value), NULL);
        text_printf(&text, "%.*s%g", (int)(figure->start - rest), rest, rounded);
        rest = figure->end;
    }
    text_printf(&text, "%s", rest);
    return text.data;
}

static bool predict(struct arena *arena, struct sample *sample, const struct library *library, struct error *error)
{
    struct experiment experiment = sample->experiment;
    struct runtime_settings runtime = *experiment.runtime;
    runtime.library = library;
    experiment.runtime = &runtime;
    struct trial trial = {0};
    struct arena *scratch = arena_create(arena);
    bool ran = trial_run(scratch, &experiment, &(struct trial_options){0}, &trial, error);
    sample->predicted_s = ran ? time_to_s(trial.result->time_ps) : 0;
    arena_destroy(scratch);
    return ran;
}

static bool evaluate(void *context, double *log_ratios, struct error *error)
{
    struct refit *refit = context;
    struct arena *arena = arena_create(NULL);
    const struct library *library = library_from_text(arena, refit->file->path, fill_in(arena, refit, 6), error);
    bool ran = library != NULL;
    for (int32_t i = 0; ran && i < refit->samples.count; i++) {
        struct sample *sample = &refit->samples.items[i];
        const struct library_costs *costs = library_costs_on(library, system_chip(sample->experiment.system, 0)->name);
        if (memcmp((const char *)costs, (const char *)&sample->costs, sizeof *costs) != 0)
            ran = predict(arena, sample, library, error);
        sample->costs = *costs;
        log_ratios[i] = log(sample->predicted_s / sample->time_s);
    }
    refit->exhausted = ++refit->evaluations > SWEEPS_MAX * refit->parameters.count;
    arena_destroy(arena);
    return ran;
}

static bool read_samples(struct arena *arena, const char *path, const char *left_out, struct refit *refit,
                         struct error *error)
{
    struct table table = {0};
    const struct table_kind *kind = table_read(arena, path, &table, error) ? table_kind_of(&table, path, error) : NULL;
    if (!kind)
        return false;
    VEC_EACH(row, &table.rows) {
        const char *notes = cell(*row, "notes");
        if (strstr(notes, "EFA") || strstr(notes, "TCPXO") || cell_number(*row, "ranks") > FITTED_RANKS_MAX ||
            (left_out && strstr(cell(*row, "source"), left_out)))
            continue;
        struct scenario_source source = {.path = path, .root = row_scenario(arena, kind, *row, ".", NULL, error)};
        struct scenario scenario = {0};
        if (!source.root || !scenario_resolve(arena, &source, NULL, &scenario, error))
            return false;
        if (!strstr(refit->file->path, arena_printf(arena, "%s.yaml", scenario.experiment.runtime->library->name)))
            continue;
        VEC_PUSH(arena, &refit->samples,
                 (struct sample){.experiment = scenario.experiment, .time_s = cell_number(*row, "time_us") / 1e6});
    }
    return true;
}

static bool fit(struct arena *arena, char **arguments, struct error *error)
{
    struct refit refit = {.file = file_read(arena, arguments[2], YAML_BYTES_MAX, error)};
    if (!refit.file || !read_samples(arena, arguments[1], arguments[4], &refit, error))
        return false;
    find_figures(arena, &refit);
    struct fit_problem problem = {.parameters = refit.parameters.items,
                                  .parameter_count = refit.parameters.count,
                                  .row_count = refit.samples.count,
                                  .evaluate = evaluate,
                                  .context = &refit,
                                  .exhausted = &refit.exhausted};
    if (!fit_solve(arena, &problem, error))
        return false;
    const char *text = fill_in(arena, &refit, 3);
    return file_write(arguments[3], text, strlen(text), error);
}

int main(int count, char **arguments)
{
    struct arena *arena = arena_create(NULL);
    struct error error = {0};
    if (count != 4 && count != 5)
        (void)FAIL(&error, "usage: fit-collectives TABLE.csv LIBRARY.yaml OUT.yaml [SOURCE]");
    if (error.status || !fit(arena, arguments, &error))
        fprintf(stderr, "%s\n", error.message);
    arena_destroy(arena);
    return (int)error.status;
}
