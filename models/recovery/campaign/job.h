/* One job in one repeat: where its ranks are, what it is doing, and what its time has gone on. */
#pragma once

#include "models/recovery/campaign/setup.h"
#include "models/recovery/lua/script.h"

enum job_phase {
    JOB_UP,      /* restarting, working or saving */
    JOB_BLOCKED, /* it makes no progress, and that has yet to be noticed */
    JOB_DOWN,    /* stopped, until the policies find a way to run it */
    JOB_LOST,    /* the policy has given it up */
    JOB_DONE,    /* a single run's has done its work */
};

/* What must be settled before time moves on. Each can be cut short by a missing speed, and is then begun again. */
enum supervisor_task { TASK_NONE, TASK_ASSESS, TASK_IMPROVE, TASK_REROUTE, TASK_RECOVER };

/* What holds a job, whatever its phase. The first three follow each other until the right node is blamed. */
enum pause { PAUSE_DIAGNOSIS, PAUSE_FUTILE_RESTART, PAUSE_DETECTION, PAUSE_TEST };

struct job_totals {
    int64_t spent_ns[SPENT_COUNT];
    int64_t interruptions, restarts, reroutes, planned_stops, checkpoints;
    int64_t borrowed_ns;    /* the time run at the speed of a like state */
    bool lost;              /* the policy gave up */
    bool finished;          /* a single run did all of its work... */
    bool corrupt;           /* ...before a corruption in it was found */
    bool rank_died, capped; /* the second by a script */
    bool link_unnoticed;    /* a dead link blocked it, and nothing would notice */
    int64_t first_stop_ns;  /* NS_NEVER if it was never stopped */
    bool lacked_memory;     /* it waited, as a smaller job would not have fitted */
    /* Of a single run that is stopped for good: the ranks that are dead, or if none is, those at dead links. */
    int32_vec stranded;
    bool stranded_by_link;
};

/* Work that a corrupt chip has had a part in. */
struct taint {
    const struct incident *incident;
    int64_t from_ns, clean_ns; /* the work as it began, and that in the last checkpoint before */
};

struct job_state {
    struct arena *arena;
    struct repeat *repeat;
    const struct setup *setup;
    struct health *health; /* the repeat's */
    struct job_totals totals;
    bool repaired, slowed; /* since it last looked for improvements */

    enum job_phase phase;
    enum supervisor_task task;
    struct job_progress progress;
    struct rank_map *rank_map;
    struct job_verdict verdict;
    int64_t restart_left_ns;
    int64_t delay_left_ns;    /* that other jobs' loading costs it */
    enum state_source source; /* of the last restart */
    enum pause pause;
    int64_t pause_ns; /* when that ends; NS_NEVER if there is none */
    VEC(struct taint) taints;

    /* The present outage. */
    incident_refs causes, relaunched;
    int64_t since_ns;
    int64_t detection_before_ns; /* that account, as the outage began */
    int64_t death_notice_ns;     /* NS_NEVER unless a rank has died or the job has crashed, which no repair undoes */
    int64_t crash_ns, notice_ns, reroute_ns, ask_ns;
    int64_t clean_ns; /* the last checkpoint before a corruption that has been found, or NS_NEVER */
    bool asked;       /* the reconfig has the policies' actions for these causes */
    int32_t asks;
    bool waited, memory_lost;
    struct reconfig reconfig;

    /* For the ledger: the causes of the last outage, and those that it still goes without. */
    incident_refs blamed, wounds;
    int64_t charged_ns[SPENT_COUNT];

    struct script *scripts; /* by policy */
    int64_t tick_ns;        /* when the first of them is next called */
    int32_vec tested;       /* the nodes of a script's diagnostic... */
    double coverage;        /* ...and the share of their faults that it finds */
};

struct job_state *job_start(struct repeat *repeat, const struct setup *setup);
void job_finish(struct job_state *job);

void job_begin_incident(struct job_state *job, const struct incident *incident);
void job_end_incident(struct job_state *job, const struct incident *incident);
/* After the system has changed. */
void job_look_again(struct job_state *job);

/* Notes that the job makes no progress from now on, if it did until now. */
void job_block(struct job_state *job);
void job_add_cause(struct job_state *job, const struct incident *incident);
void job_stop(struct job_state *job);
void job_pause(struct job_state *job, enum pause pause, int64_t for_ns);

/* Gives up the work that the present outage has cost, which is only the step in progress if `peers` have the rest. */
int64_t job_roll_back(struct job_state *job, bool peers);

static inline bool job_is_watched(const struct job_state *job)
{
    return MIN(job->notice_ns, job->reroute_ns) != NS_NEVER;
}

static inline int64_t job_next_timer_ns(const struct job_state *job)
{
    return MIN(MIN(job->ask_ns, job->pause_ns), MIN(job->notice_ns, job->reroute_ns));
}

/* Moves on until then, or until it stops of its own accord. The second only says when that would be. */
void job_pass_time(struct job_state *job, int64_t until_ns);
int64_t job_stop_ns(const struct job_state *job, int64_t until_ns);

/* How hard its chips work. Lowers `*until_ns` to when that changes; for checkpoints, only `in_detail`. */
struct job_work job_work(const struct job_state *job, bool in_detail, int64_t *until_ns);
