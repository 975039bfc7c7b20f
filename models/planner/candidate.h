/* One layout of a search, and the ever costlier estimates of it. Each is safe in several threads. */
#pragma once

#include "models/planner/floor.h"
#include "models/planner/search.h"

enum verdict {
    VERDICT_OPEN,
    VERDICT_TOO_LARGE,
    VERDICT_FAILED,    /* it could not be built, or did not complete */
    VERDICT_OVERTAKEN, /* its simulation was stopped, as too slow to be listed */
    VERDICT_TIMED,
};

struct candidate {
    struct knobs knobs;
    struct candidate *kin; /* the next that differs only in `vpp` and `sharding`, or null */
    enum verdict verdict;
    const struct placement *placement; /* null for the scenario's */
    bool plain;                        /* it is examined before all that are not */
    bool bound_is_final;
    bool simulated; /* far enough to settle it */
    double cost_s;  /* the CPU time that a simulation which was put off seemed to need */
    double rough_s, bound_s;
    double step_time_s, mfu, tokens_per_s, memory_bytes;
    const char *failure; /* in `arena` */
    struct arena *arena; /* null unless it failed */
};

/* Sets `rough_s`, of this one and all its kin. */
void candidates_bound_roughly(const struct search *search, struct floors *floors, struct candidate *first);
/* Whether that counts each layer's calls, and not only its compute. */
bool rough_bound_has_calls(const struct search *search);
/* Never more than the simulation will find; and once it is over `enough_bytes`, perhaps far less. */
double candidate_least_bytes(const struct search *search, const struct candidate *candidate, double enough_bytes);
/* Sets `memory_bytes`; and then `bound_s`, unless it is too large. */
void candidate_examine(const struct search *search, struct floors *floors, struct candidate *candidate);
/* Under skew, raises that bound by what the experts' ranks wait for each other. */
void candidate_finish_bound(const struct search *search, struct floors *floors, struct candidate *candidate);

/* When a simulation stops short. */
struct run_limits {
    double step_s; /* it is overtaken once its steps must average more than this */
    double cost_s; /* it stays open, with its `cost_s` set, if it looks like needing more CPU time than this... */
    double wall_s; /* ...or once clock_wall_s passes this */
};

void candidate_simulate(const struct search *search, struct run_limits limits, struct candidate *candidate);
/* Simulates another experiment as this candidate, to its end. It has no bound. */
void candidate_run(const struct search *search, const struct experiment *experiment, struct candidate *candidate);
