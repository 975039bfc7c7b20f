/* The job's supervisor: what it does about the state that it finds the job in, at one instant. */
#pragma once

#include "models/recovery/campaign/repeat.h"

/* Carries out its tasks until there are none. False if it must wait for a speed, or has failed. */
bool supervisor_settle(struct repeat *repeat);

/* Notes that the job makes no progress from now on, if it did until now. */
void supervisor_block(struct repeat *repeat);

void supervisor_add_cause(struct repeat *repeat, const struct incident *incident);

/* Gives up the work that the present outage has cost. */
int64_t supervisor_roll_back(struct repeat *repeat);

/* Lets scripts choose the interval between checkpoints. */
void supervisor_set_interval(struct repeat *repeat);
