/* Where short flows come and go among many long ones, as when a ring crosses an all-to-all, each solve only logs its
 * levels for the long ones. They catch up many solves at a time, and before any of them can finish. */
#pragma once

#include "sim/network/fair/clusters/clusters.h"

enum { LOGGED_SOLVES_MAX = 32 };

struct logged_solve {
    uint64_t lasted_ps; /* not set for the latest */
    uint64_t levels[CLUSTER_LINKS_MAX];
};

/* The long flows are as the first of its solves left them. */
struct solve_log {
    uint128 least_work; /* that any of them can have left at the cluster's `set_ps` */
    uint64_t top_rate;  /* none is faster since then */
    struct logged_solve *latest;
    struct logged_solve solves[LOGGED_SOLVES_MAX];
};

/* For a cluster with pair weights that has just been solved and has no long flows: picks those, if there are enough. */
void long_flows_pick(struct arena *arena, struct cluster *cluster, const uint64_t *levels, uint64_t top_level);

/* Returns where the levels go of a solve that comes so long after the last. */
static inline uint64_t *solve_log_add(struct solve_log *log, uint64_t elapsed_ps)
{
    log->least_work -= (uint128)log->top_rate * elapsed_ps;
    log->latest->lasted_ps = elapsed_ps;
    log->latest += elapsed_ps > 0;
    return log->latest->levels;
}

static inline bool solve_log_is_full(const struct solve_log *log)
{
    return log->latest == &log->solves[LOGGED_SOLVES_MAX - 1];
}

static inline bool long_flows_may_finish(const struct solve_log *log, int64_t within_ps)
{
    return within_ps == TIME_NEVER || (uint128)log->top_rate * (uint64_t)within_ps >= log->least_work;
}
