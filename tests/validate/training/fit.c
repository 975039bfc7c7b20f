#include "tests/validate/training/fit.h"
#include "base/os/output.h"

#include <gsl/gsl_multifit_nlinear.h>
#include <math.h>
#include <string.h>

/* An error counts by its square up to about this size, and ever less beyond: sources differ by about as much. */
static const double error_scale = 0.05;

struct family {
    const char *name, *title;
    const char *chips[5];
    double best_matrix; /* the best measured BF16 product, as a share of the peak (github.com/stas00/ml-engineering) */
};

/* The last is for every other chip. */
static const struct family families[] = {
    {"a100-80g", "A100", {"a100-80g", "a100-40g"}, 0.87},
    {"h100", "H100", {"h100", "h200", "h800", "h100-pcie"}, 0.80},
    {"b200", "B200", {"b200"}, 0.78},
    {"gb200", "GB200", {"gb200"}, 0.73},
    {"mi300x", "MI300X", {"mi300x"}, 0.51},
    {"default", "a chip with no preset of its own", {NULL}, 0.78},
};

struct figure {
    const char *key;
    size_t offset;
    double prior;
    bool of_best_matrix;               /* the prior is a share of the family's best product */
    double shared_sigma, family_sigma; /* of the factors' logarithms; 0 keeps a factor at 1 */
    double most;
};

#define AT(member) offsetof(struct efficiency, member)

static const struct figure figures[] = {
    {"matrix", AT(matrix), 1, true, 0.1, 0.05, 1},
    {"fp8_matrix", AT(fp8_matrix), 0.9, true, 0.1, 0.1, 1},
    {"attention", AT(attention), 0.7, true, 0.2, 0.2, 1},
    {"memory", AT(memory), 0.75, false, 0.15, 0.06, 0.95},
    {"wave_outputs", AT(wave_outputs), 1e6, false, 0.7, 0, 1e9},
    {"attention_ramp", AT(attention_ramp), 500, false, 0.5, 0, 1e6},
    {"score_traffic", AT(score_traffic), 1.3, false, 0.3, 0, 100},
    {"dropout_attention", AT(dropout_attention), 0.7, false, 0.2, 0.3, 1},
    {"legacy_attention", AT(legacy_attention), 0.5, false, 0.3, 0.4, 1},
    {"fsdp_traffic", AT(fsdp_traffic), 12, false, 0.5, 0, 1000},
    {"launch", AT(launch_s), 5e-6, false, 0.5, 0, 1},
    {"host", AT(host_s), 70e-6, false, 0.7, 0.2, 1},
    {"routing_operators", AT(routing_operators), 20, false, 0.7, 0, 1e4},
    {"expert_operators", AT(expert_operators), 0.4, false, 0.7, 0.5, 100},
    {"overlap_slowdown", AT(overlap_slowdown), 0.15, false, 0.5, 0.3, 10},
};

enum { FAMILY_COUNT = COUNT_OF(families), FIGURE_COUNT = COUNT_OF(figures) };
/* For each figure: the shared factor, then those of the families. Each is a logarithm in units of its sigma. */
enum { FACTOR_COUNT = FIGURE_COUNT * (1 + FAMILY_COUNT) };

struct fit {
    run_vec runs;
    double factors[FACTOR_COUNT];
};

static size_t family_of(const char *chip)
{
    for (size_t family = 0; family < FAMILY_COUNT; family++)
        for (const char *const *name = families[family].chips; *name; name++)
            if (strcmp(*name, chip) == 0)
                return family;
    return FAMILY_COUNT - 1;
}

static double figure_value(const struct fit *fit, size_t index, size_t family)
{
    const struct figure *figure = &figures[index];
    const double *factors = &fit->factors[index * (1 + FAMILY_COUNT)];
    double prior = figure->prior * (figure->of_best_matrix ? families[family].best_matrix : 1);
    double value = prior * exp(factors[0] * figure->shared_sigma + factors[1 + family] * figure->family_sigma);
    return MIN(value, figure->most);
}

struct efficiency fit_efficiency(const struct fit *fit, const char *chip)
{
    struct efficiency efficiency = {0};
    for (size_t index = 0; index < FIGURE_COUNT; index++)
        *(double *)((char *)&efficiency + figures[index].offset) = figure_value(fit, index, family_of(chip));
    return efficiency;
}

static int residuals(const gsl_vector *factors, void *context, gsl_vector *out)
{
    struct fit *fit = context;
    size_t row = 0;
    for (; row < FACTOR_COUNT; row++) {
        fit->factors[row] = gsl_vector_get(factors, row);
        gsl_vector_set(out, row, fit->factors[row]);
    }
    VEC_EACH(run, &fit->runs) {
        struct efficiency efficiency = fit_efficiency(fit, (*run)->chip);
        double error = (run_extrapolate_s(*run, &efficiency) / (*run)->measured_s - 1) / error_scale;
        /* Student's t with 3 degrees of freedom. */
        gsl_vector_set(out, row++, copysign(sqrt(4 * log1p(error * error / 3)), error));
    }
    return GSL_SUCCESS;
}

struct fit *fit_create(struct arena *arena, const run_vec *runs, const char *left_out)
{
    struct fit *fit = NEW(arena, struct fit);
    VEC_EACH(run, runs)
        if (run_is_fitted(*run) && (!left_out || strcmp((*run)->source, left_out) != 0))
            VEC_PUSH(arena, &fit->runs, *run);

    gsl_multifit_nlinear_fdf problem = {
        .f = residuals, .n = FACTOR_COUNT + (size_t)fit->runs.count, .p = FACTOR_COUNT, .params = fit};
    gsl_multifit_nlinear_parameters method = gsl_multifit_nlinear_default_parameters();
    method.h_df = 1e-4;
    gsl_multifit_nlinear_workspace *work =
        gsl_multifit_nlinear_alloc(gsl_multifit_nlinear_trust, &method, problem.n, problem.p);
    gsl_vector *start = gsl_vector_calloc(FACTOR_COUNT);
    int reason = 0;
    gsl_multifit_nlinear_init(start, &problem, work);
    gsl_multifit_nlinear_driver(30, 1e-3, 1e-4, 0, NULL, NULL, &reason, work);
    for (size_t index = 0; index < FACTOR_COUNT; index++)
        fit->factors[index] = gsl_vector_get(gsl_multifit_nlinear_position(work), index);
    gsl_vector_free(start);
    gsl_multifit_nlinear_free(work);
    return fit;
}

static bool write_preset(struct arena *arena, const char *folder, const char *name, const struct text *yaml,
                         struct error *error)
{
    return file_write(arena_printf(arena, "%s/training-%s.yaml", folder, name), yaml->data, yaml->length, error);
}

static bool write_family(struct arena *arena, const struct fit *fit, size_t family, const char *folder,
                         struct error *error)
{
    int32_t runs = 0;
    VEC_EACH(run, &fit->runs)
        runs += family_of((*run)->chip) == family;
    struct text yaml = {.arena = arena};
    text_printf(&yaml, "# The chip model for %s\n# Written by `make fit-training`, from ", families[family].title);
    if (runs > 0)
        text_printf(&yaml, "%d published runs on it; see docs/accuracy-training.md.\n", runs);
    else
        text_printf(&yaml, "runs on other chips: no run checks these figures.\n");
    for (size_t index = 0; index < FIGURE_COUNT; index++) {
        double value = figure_value(fit, index, family);
        bool in_seconds = figures[index].offset == AT(launch_s) || figures[index].offset == AT(host_s);
        if (family == FAMILY_COUNT - 1 || figures[index].family_sigma > 0)
            text_printf(&yaml, value > 999 ? "%s: %.0f%s\n" : "%s: %.3g%s\n", figures[index].key,
                        value * (in_seconds ? 1e6 : 1), in_seconds ? " us" : "");
    }
    return write_preset(arena, folder, families[family].name, &yaml, error);
}

bool fit_write_presets(struct arena *arena, const struct fit *fit, const char *folder, struct error *error)
{
    for (size_t family = 0; family < FAMILY_COUNT; family++) {
        if (!write_family(arena, fit, family, folder, error))
            return false;
        for (const char *const *chip = families[family].chips; chip[0] && chip[1]; chip++) {
            struct text yaml = {.arena = arena};
            text_printf(&yaml, "# The chip model for %s: that of its family\npreset: training-%s\n", chip[1],
                        families[family].name);
            if (!write_preset(arena, folder, chip[1], &yaml, error))
                return false;
        }
    }
    return true;
}
