/* The chip model's figures, as the fit sees them.
 *
 * A figure is its prior times factors: one that all runs share, and for some figures one for the chip's maker, one for
 * its generation and one for the chip. A figure that a framework has to itself takes a factor of that framework
 * instead of the last three. Each factor is drawn towards 1, so that a chip with few runs stays near its relatives. */
#pragma once

#include "base/error.h"
#include "base/vec.h"
#include "models/workload/training/kernels.h"

enum { FIGURE_COUNT = sizeof(struct efficiency) / sizeof(double), FACTORS_MAX = 4 };

/* Each is a logarithm, in units of its sigma. */
extern const int32_t factor_count;

/* The logarithm of one figure of one chip under one framework: `base`, plus `sigma` times each factor. */
struct figure_terms {
    double base, most;
    int32_t count, factors[FACTORS_MAX];
    double sigmas[FACTORS_MAX];
};

/* `framework` may be "", for the chip's own preset. */
struct figure_terms figure_terms(int32_t index, const char *chip, const char *framework);

/* The slope of the figure's logarithm by that sum: 1, unless it is near its `most`. */
double figure_gain(const struct figure_terms *terms, const double *factors);

double *figure_field(struct efficiency *efficiency, int32_t figure);
struct efficiency figures_of(const double *factors, const char *chip, const char *framework);

/* `chips` has the chip of each run that was fitted. */
bool figures_write_presets(struct arena *arena, const double *factors, const text_vec *chips, const char *folder,
                           struct error *error);
