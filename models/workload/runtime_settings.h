/* How the communication library and its watchdogs are set up, for any workload. */
#pragma once

#include "models/collective/library.h"
#include "models/workload/workload.h"

enum timeout_axis { TIMEOUT_TP, TIMEOUT_CP, TIMEOUT_DP, TIMEOUT_PP, TIMEOUT_EP, TIMEOUT_AXIS_COUNT };

struct axis_timeouts {
    int64_t ps[TIMEOUT_AXIS_COUNT]; /* 0 if not set */
};

struct group_priority {
    const char *group;
    int32_t priority;
};

struct runtime_settings {
    const struct library *library;
    int64_t timeout_ps; /* of the group "world"; 0 if not set */
    struct axis_timeouts timeouts;
    VEC(struct group_priority) priorities;
    bool subgroups_inherit_timeout;
    bool lazy;
    unsigned defects; /* a set of enum defect */
    int64_t send_buffer_bytes;
    int64_t retry_budget_ps; /* 0 is for ever */
};

/* Fills in the timeouts of the job's groups that are still 0, with their origins, and their priorities; and sets the
 * library, laziness, buffering and retry budget in `options`. Warns of a setting that misses groups. */
void runtime_settings_apply(struct arena *arena, const struct runtime_settings *settings, struct job *job,
                            struct run_options *options, text_vec *warnings);

/* That any group but the world may get. */
double runtime_shortest_timeout_s(const struct runtime_settings *settings);
