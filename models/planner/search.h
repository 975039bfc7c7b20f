/* Finds a training job's fastest layouts by branch and bound: it simulates them in the order of their lower bounds,
 * until the next bound is above the slowest layout that it is to list. Those that are slow to simulate are put off, as
 * the others may rule them out. Unless a limit cuts it short, the result depends on neither threads nor clocks. */
#pragma once

#include "models/planner/space.h"
#include "models/trial/experiment.h"

struct search {
    const struct experiment *experiment; /* all but its workload's settings and axes are kept */
    const struct training *training;
    const struct knobs *given;     /* the scenario's own layout, which is simulated first and to its end; or null */
    int32_vec allowed[KNOB_COUNT]; /* as for space_list */
    double memory_bytes;           /* that a chip may use, or 0 for all that it has */
    int32_t top;                   /* how many layouts to list */
    int32_t simulations_max;
    double time_limit_s; /* by the wall clock; it holds once a layout has been simulated */
    bool exhaustive;     /* simulates all that fit, to the end */
    bool placements;     /* then tries other placements of the layouts that it lists */
    int32_t threads;
    knobs_vec *best; /* receives the layouts that are listed; may be null */
    void *context;
    void (*on_progress)(void *context, int32_t examined, int32_t layouts, int32_t simulated); /* may be null */
};

/* The most that a layout may need and still fit on some chip. */
double search_capacity_bytes(const struct search *search);

/* False if no layout runs and fits. */
bool search_fastest(struct arena *arena, const struct search *search, struct knobs *fastest);

/* What `podsim plan --json` prints; see docs/plan.md. Null on error. */
struct value *search_layouts(struct arena *arena, const struct search *search, struct error *error);

struct candidate;

/* As an entry of the plan's `layouts`, for a trainer of that many ranks. */
void search_put_layout(const struct candidate *candidate, int32_t rank_count, struct value *item);
