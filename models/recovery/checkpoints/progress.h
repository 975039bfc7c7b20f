/* A job's work and checkpoints, and the accounts of its time. Work is measured in the time that the healthy job needs
 * for it. Any number of steps and checkpoints advance in constant time. */
#pragma once

#include "models/recovery/clock.h"
#include "models/recovery/settings.h"

enum spent {
    SPENT_USEFUL,   /* the work that is kept */
    SPENT_DEGRADED, /* the extra time that work took on a slow or shrunken system */
    SPENT_LOST,     /* work that was done and then rolled back */
    SPENT_CHECKPOINT,
    SPENT_DETECTION,
    SPENT_DIAGNOSIS,
    SPENT_RESTART,
    SPENT_IDLE,
    SPENT_COUNT,
};
extern const char *const spent_names[];

struct checkpointing {
    enum checkpoint_mode mode;
    int64_t step_ns;  /* checkpoints fall between steps */
    int64_t every_ns; /* whole steps, or NS_NEVER */
    int64_t cost_ns, write_ns, store_every_ns;
};

/* The job does `healthy_ps` of work in `actual_ps`. */
struct pace {
    int64_t healthy_ps, actual_ps;
};

struct job_progress {
    struct checkpointing rule;
    int64_t goal_ns;                /* the work at which the job ends, or NS_NEVER */
    int64_t now_ns;                 /* always the sum of the accounts */
    int64_t spent_ns[SPENT_COUNT];  /* SPENT_USEFUL is the work so far */
    int64_t saved_ns;               /* the work in the newest checkpoint that can be used */
    int64_t due_ns;                 /* the work at which the next is taken */
    int64_t saving_left_ns;         /* -1 unless one is holding the job */
    int64_t writing_ns, written_ns; /* the work in the one being written, and the time when it will have been */
    bool saves_at_stop;
    bool stopping; /* there is a planned stop at `due_ns` */
    int64_t checkpoints;
};

enum reached { REACHED_TIME, REACHED_GOAL, REACHED_STOP };

/* The least whole number of steps that holds `work_ns`, and at least one. */
int64_t whole_steps_ns(int64_t work_ns, int64_t step_ns);

struct job_progress progress_start(const struct checkpointing *rule, int64_t goal_ns);

/* Works and saves until the time, the goal, or the stop that progress_plan_stop asked for. */
enum reached progress_run(struct job_progress *progress, struct pace pace, int64_t until_ns);

/* When the job will next begin a checkpoint, or end the one that holds it. */
int64_t progress_next_turn_ns(const struct job_progress *progress, struct pace pace);

/* Charges the time until then to an account, with no work done. */
void progress_wait(struct job_progress *progress, enum spent account, int64_t until_ns);

/* Has the job stop at the end of this step; if it `saves`, after a checkpoint. */
void progress_plan_stop(struct job_progress *progress, bool saves);

/* Has it take a checkpoint at the end of this step, unless it is taking one. */
void progress_save_soon(struct job_progress *progress);

/* Takes effect from the last checkpoint. */
void progress_set_interval(struct job_progress *progress, int64_t every_ns);

enum survivor {
    SURVIVES_STEP,       /* every finished step */
    SURVIVES_CHECKPOINT, /* the newest checkpoint */
    SURVIVES_STORAGE,    /* the newest that is not only in hosts' memory */
};

/* Gives up the rest of the work, and any checkpoint in progress. Returns the work lost. */
int64_t progress_roll_back(struct job_progress *progress, enum survivor survivor);

/* Daly's higher-order estimate of the best work between checkpoints. */
double daly_interval_s(double cost_s, double mtbf_s);
