/* The part that each rank and link plays in the healthy step. Those with one role are taken to be interchangeable. */
#pragma once

#include "models/trial/trial.h"

enum role_grain {
    /* Ranks that compute and send as much, on one kind of chip; links of one tier and bandwidth that carry as much, and
     * that end at such ranks if at any. */
    ROLE_BROAD,
    /* Of those, ranks that also share a program and wait as long; links between ranks, or above ranks, that do. */
    ROLE_NARROW,
    ROLE_GRAINS,
};

struct roles {
    uint64_t *of_rank[ROLE_GRAINS];
    uint64_t *of_link[ROLE_GRAINS]; /* by full-duplex link */
    /* False if hardly any two parts are alike. The narrow roles are then the broad ones. */
    bool symmetric;
};

struct roles roles_find(struct arena *arena, const struct system *system, const struct trial *healthy);

/* Equal for positive numbers that lie in one step of a scale whose steps differ by `ratio`. */
uint64_t log_step(double number, double ratio);
