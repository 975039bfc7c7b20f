/* Everything that goes wrong in one repeat. It depends on the seed, the repeat and the system, and never on the
 * policy; and each part's draws for each class of failure are its own, so adding a class changes no other. */
#pragma once

#include "models/recovery/failures/heat.h"
#include "models/recovery/failures/parts.h"
#include "models/trial/experiment.h"

/* A class of failure as it applies to a system. */
struct hazard {
    const struct failure_class *class;
    part_vec parts;
    double mtbf_s; /* of one part */
    uint64_t key;
};

/* What all the repeats' histories are drawn from. */
struct hazards {
    const struct experiment *experiment;
    const struct climate *climate; /* null if no failure has to do with heat or power */
    double until_s;
    VEC(struct hazard) list;
    int32_t *lemon_order; /* by node: the lemons are the first in this order, in every class and repeat */
    part_vec chip_links;  /* for a trace's link faults */
};

struct hazards *hazards_create(struct arena *arena, const struct experiment *experiment, const struct climate *climate,
                               double until_s);

/* The failures to be expected in a repeat, without spreading or heat. With `stopping`, only those that stop a job. */
double hazards_expected(const struct hazards *hazards, bool stopping);

/* Sorted. Fails if there are too many. What its cooling and power faults lead to depends on the job: see heat.h. */
bool history_draw(struct arena *arena, const struct hazards *hazards, int32_t repeat, incident_vec *incidents,
                  struct error *error);

/* Of the errors of a repeat's sensors. */
uint64_t history_sensor_seed(const struct hazards *hazards, int32_t repeat);
