/* Looks for a failure that one run hides, by varying timing, buffering and launch order; and shrinks what it finds.
 * Every variation is a change to the scenario, so a plain run repeats it. */
#pragma once

#include "scenarios/scenario.h"

struct explore_options {
    int32_t runs;    /* the first is the scenario as it is */
    double slowdown; /* the most by which a chip's compute takes longer */
    void *context;
    void (*on_run)(void *context, int32_t done); /* may be null */
};

struct exploration {
    int32_t runs;                /* made, up to and including the one that failed */
    const struct trial *failure; /* null if no run failed */
    text_vec sets;               /* the changes that it needs, as for --set */
    struct scenario scenario;    /* with those changes */
    text_vec warnings;           /* of the first run */
};

bool explore(struct arena *arena, const struct scenario_source *source, const struct scenario_changes *changes,
             const struct explore_options *options, struct exploration *found, struct error *error);

/* A scenario from which nothing more can be taken, within a limit of tries, without changing how it fails. It expects
 * that failure, and names its files by absolute paths. */
struct value *minimize(struct arena *arena, const struct scenario_source *source, const struct exploration *found,
                       const struct explore_options *options);

/* The lines of a scenario's program, nested ones included. */
int32_t count_program_lines(const struct value *root);
