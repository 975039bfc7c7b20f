/* One Monte Carlo repeat (a `replica` to users): a history of incidents strikes the system, and its jobs recover. */
#pragma once

#include "models/recovery/campaign/job.h"
#include "models/recovery/campaign/ledger.h"

/* What an operator's records say of a node. */
struct node_record {
    int32_t node;
    int64_t time_ns;
    const char *kind; /* a symptom's, or "evicted" */
};

/* What the system comes to, whatever its jobs do. */
struct system_totals {
    int64_t failures;
    double dead_chip_s;
    bool events_cut;
    load_log loads;         /* of the first repeat, if heat plays a part... */
    VEC(struct fault) caps; /* ...and the power caps that scripts set */
};

struct repeat {
    struct arena *arena;
    const struct setup *setup;
    int32_t index;
    bool started, ended, failed;
    struct error error;
    struct system_totals totals;
    struct ledger ledger;
    event_vec events;
    int32_t events_max;

    int64_t now_ns;
    incident_vec history;
    int32_t next_incident;
    struct heat *heat; /* null if it has no cooling or power fault */
    struct health *health;
    VEC(struct node_record) records; /* kept only for scripts */
    bool changed;                    /* by a job, so that all must look again */

    VEC(struct job_state *) jobs;
    struct speeds *lacking; /* those in which `health->state` must be simulated */
};

/* The repeat has an arena of its own, so any one thread may run it. */
struct repeat *repeat_create(const struct setup *setup, int32_t index, int32_t events_max);
void repeat_destroy(struct repeat *repeat);

/* Runs until it has `ended` or `failed`, or else is `lacking` a speed. */
void repeat_run(struct repeat *repeat);

/* Keeps sound chips out of service until then, as an alarm would. `origin` may be null. */
void repeat_hold(struct repeat *repeat, int32_t first_chip, int32_t end_chip, int64_t until_ns,
                 const struct incident *origin);
/* The same for a node, with a record and a row of `events`. */
void repeat_evict(struct repeat *repeat, int32_t node, double for_s, const char *kind, const struct incident *origin);

/* Ends an active incident before its time. */
void repeat_end_incident(struct repeat *repeat, const struct incident *incident);
void repeat_cap_power(struct repeat *repeat, struct fault cap);
void repeat_record(struct repeat *repeat, int32_t node, const char *kind);

/* Adds `change` to how unfit the chips of all the other jobs are, so that this one does not take them as spares. */
void repeat_reserve(struct repeat *repeat, const struct job_state *job, int32_t change);

/* In (0, 1), and the same in every run for the same purpose and key. */
double repeat_random(const struct repeat *repeat, const char *purpose, uint64_t key);
