#include "tests/validate/collectives/refit.h"

#include "scenarios/calibrate/fit.h"
#include "scenarios/read/formats/yaml.h"
#include "scenarios/read/system/library.h"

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
    struct row row;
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

const struct library *library_from_text(struct arena *arena, const char *path, const char *text, struct error *error)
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

static bool evaluate(void *context, double *log_ratios, struct error *error)
{
    struct refit *refit = context;
    struct arena *arena = arena_create(NULL);
    const struct library *library = library_from_text(arena, refit->file->path, fill_in(arena, refit, 6), error);
    bool ran = library != NULL;
    for (int32_t i = 0; ran && i < refit->samples.count; i++) {
        struct sample *sample = &refit->samples.items[i];
        const struct library_costs *costs =
            library_costs_on(library, system_chip(sample->row.experiment.system, 0)->name);
        if (memcmp((const char *)costs, (const char *)&sample->costs, sizeof *costs) != 0)
            ran = row_predict(&sample->row, library, error);
        sample->costs = *costs;
        log_ratios[i] = log(sample->row.predicted_us / sample->row.time_us);
    }
    refit->exhausted = ++refit->evaluations > SWEEPS_MAX * refit->parameters.count;
    arena_destroy(arena);
    return ran;
}

const char *library_refit(struct arena *arena, const struct file *file, const row_vec *rows, const char *left_out,
                          struct error *error)
{
    struct refit refit = {.file = file};
    find_figures(arena, &refit);
    VEC_EACH(row, rows)
        if (row->counted && row->ranks <= FITTED_RANKS_MAX && !(left_out && strstr(row->source, left_out)))
            VEC_PUSH(arena, &refit.samples, (struct sample){.row = *row});
    struct fit_problem problem = {.parameters = refit.parameters.items,
                                  .parameter_count = refit.parameters.count,
                                  .row_count = refit.samples.count,
                                  .evaluate = evaluate,
                                  .context = &refit,
                                  .exhausted = &refit.exhausted};
    return fit_solve(arena, &problem, error) ? fill_in(arena, &refit, 3) : NULL;
}
