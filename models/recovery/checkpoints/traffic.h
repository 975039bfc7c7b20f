/* A checkpoint's bytes on the job's own fabric, simulated beside a step. Each rank exchanges its share with the rank
 * half the job away, which holds its copy or stands for the storage. */
#pragma once

#include "models/trial/trial.h"

struct checkpoint_traffic {
    const int32_t *ranks; /* that send */
    int32_t count;
    double bytes;   /* from each */
    double pause_s; /* the sum of the gaps between its pieces, which keep it to the storage's pace */
    bool alone;     /* those ranks do nothing else, as in a restore */
};

/* Fills in, by rank, when its own program ended. Returns when the last byte arrived, or a negative time on error. */
double checkpoint_traffic_run(const struct experiment *step, const int32_t *chip_of_rank,
                              struct checkpoint_traffic traffic, double *end_s, struct error *error);
