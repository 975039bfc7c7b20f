/* One run of an experiment's workload: placed, built, disturbed, simulated, diagnosed and summarised. */
#pragma once

#include "models/diagnosis/verdict.h"
#include "models/fault/event.h"
#include "models/trial/experiment.h"
#include "models/trial/figures.h"
#include "models/trial/repeats.h"

struct trial_options {
    /* Its recording, callbacks, rerouting and `no_shortcuts` are taken as they are, and its disturbances are added to
     * the faults'. The rest is filled in from the experiment. */
    struct run_options run;
    const int32_t *chip_of_rank; /* overrides the placement; may be null */
};

struct trial {
    struct run_verdict verdict;
    struct run_figures figures;
    /* What is only reported: each model adds its fields, and none reads them. scenario_run makes it what `run --json`
     * prints. */
    struct value *summary;
    text_vec warnings;
    event_vec events;
    struct campaign_rows campaign;
    const struct job *job;
    const struct run_result *result;
    const struct facility_log *facility_log; /* temperatures and sensor readings; may be null */
};

/* Places the workload, unless `chip_of_rank` is given, and builds its job. */
bool trial_build(struct arena *arena, const struct experiment *experiment, const int32_t *chip_of_rank,
                 struct built_workload *built, text_vec *warnings, struct error *error);

/* Fills a zeroed `trial`, in the arena. A job that fails is a result, not an error. Safe in several threads. */
bool trial_run(struct arena *arena, const struct experiment *experiment, const struct trial_options *options,
               struct trial *trial, struct error *error);
