/* Published training runs, and how their step times follow the chip model's figures. */
#pragma once

#include "models/planner/floor.h"
#include "models/workload/training/settings.h"
#include "tests/validate/fit/training/figures.h"
#include "tests/validate/tables/table.h"

struct published_run {
    struct arena *arena; /* its own, since runs are simulated in threads */
    const char *id, *chip, *framework;
    const char *group; /* its family in modern_steps.csv, or else its grade's */
    bool fitted, modern;
    double measured_s, weight;
    struct experiment experiment;
    struct training training;
    struct efficiency efficiency;
    struct build_context context;
    struct floors floors;
    struct error error;

    double predicted_s;
    double noise;                /* by how much sources differ on such a run */
    double beyond_bound_s;       /* what the last simulation took beyond the planner's bound */
    double slopes[FIGURE_COUNT]; /* of the logarithm of the time, by that of each figure */
    bool idle[FIGURE_COUNT];     /* it has no effect on this run, and is not tried again */
};

typedef VEC(struct published_run *) run_vec;

/* Adds the rows of training_steps.csv, modern_steps.csv or their like. */
bool runs_read(struct arena *arena, const char *path, const char *models, run_vec *runs, struct error *error);

/* With the first, the time is the planner's bound, which is far quicker to find, plus what the last simulation took
 * beyond its own. Only the last takes in the runs that are not fitted. */
enum prediction { PREDICT_BOUND, PREDICT_SIMULATE, PREDICT_SIMULATE_ALL };

/* Predicts each run under these factors, with its slopes. */
bool runs_predict(const run_vec *runs, const double *factors, enum prediction work, struct error *error);
