/* One Monte Carlo repeat (a `replica` to users): the job works, is struck by its history's incidents, and is recovered
 * by the policies. */
#pragma once

#include "models/recovery/campaign/setup.h"
#include "models/recovery/lua/script.h"

enum job_phase {
    JOB_UP,      /* restarting, working or saving */
    JOB_BLOCKED, /* it makes no progress, and that has yet to be noticed */
    JOB_DOWN,    /* stopped, until the policies find a way to run it */
    JOB_LOST,    /* the policy has given it up */
};

/* What must be settled before time moves on. Each can be cut short by a missing speed, and is then begun again. */
enum supervisor_task { TASK_NONE, TASK_ASSESS, TASK_IMPROVE, TASK_REROUTE, TASK_RECOVER };

/* What a repeat comes to. */
struct repeat_totals {
    int64_t spent_ns[SPENT_COUNT];
    int64_t failures, interruptions, restarts, reroutes, planned_stops, checkpoints;
    double dead_chip_s;
    int64_t borrowed_ns; /* the time run at the speed of a like state */
    bool lost;           /* the policy gave up */
    bool finished;       /* a single run did all of its work */
    bool rank_died;
    bool link_unnoticed;   /* a dead link blocked it, and nothing would notice */
    int64_t first_stop_ns; /* NS_NEVER if it was never stopped */
    bool lacked_memory;    /* it waited, as a smaller job would not have fitted */
    bool events_cut;
    load_log loads; /* of the first repeat, if heat plays a part */
    /* Of a single run that is stopped for good: the ranks that are dead, or if none is, those at dead links. */
    int32_vec stranded;
    bool stranded_by_link;
};

struct repeat {
    struct arena *arena;
    const struct setup *setup;
    int32_t index;
    bool started, ended, failed;
    struct error error;
    struct repeat_totals totals;
    event_vec events;
    int32_t events_max;

    incident_vec history;
    int32_t next_incident;
    struct heat *heat; /* null if it has no cooling or power fault */
    struct health *health;
    bool repaired, slowed; /* since the job last looked for improvements */

    enum job_phase phase;
    enum supervisor_task task;
    struct job_progress progress;
    struct rank_map *rank_map;
    struct job_verdict verdict;
    int64_t restart_left_ns;
    enum state_source source; /* of the last restart */

    /* The present outage. */
    incident_refs causes;
    int64_t since_ns;
    int64_t detection_before_ns; /* that account, as the outage began */
    int64_t death_notice_ns;     /* NS_NEVER unless a rank has died or the job has crashed, which no repair undoes */
    int64_t crash_ns, notice_ns, reroute_ns, ask_ns;
    bool asked; /* the reconfig has the policies' actions for these causes */
    int32_t asks;
    bool waited, memory_lost;
    struct reconfig reconfig;

    struct script *scripts; /* by policy */
};

/* The repeat has an arena of its own, so any one thread may run it. */
struct repeat *repeat_create(const struct setup *setup, int32_t index, int32_t events_max);
void repeat_destroy(struct repeat *repeat);

/* Runs until it has `ended` or `failed`, or else needs `health->state` to be simulated. */
void repeat_run(struct repeat *repeat);
