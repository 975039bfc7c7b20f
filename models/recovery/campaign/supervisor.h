/* A job's supervisor: what it does about the state that it finds the job in, at one instant. */
#pragma once

#include "models/recovery/campaign/repeat.h"

/* Carries out its tasks until there are none. False if it must wait for a speed, or a script has failed. */
bool supervisor_settle(struct job_state *job);

/* Acts on the first of the job's timers that is due: messages are rerouted before the job is stopped. */
void supervisor_take_timer(struct job_state *job);

/* Has a running job stop at the end of its step. */
void supervisor_plan_stop(struct job_state *job, bool saves, const char *reason);

/* Lets scripts choose the interval between checkpoints. */
void supervisor_set_interval(struct job_state *job);
