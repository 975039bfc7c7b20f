/* Puts a job's questions to its list of policies. Scripts are shown symptoms, and never the history. */
#pragma once

#include "models/recovery/campaign/repeat.h"

/* These two set the repeat's `failed` if a script does. */
void hooks_open(struct job_state *job);

/* For on_failure, and for on_slow below `evict_below`, built-in policies answer with themselves. */
struct answer hooks_ask(struct job_state *job, enum hook hook);

/* Calls the on_tick hooks that are due. */
void hooks_tick(struct job_state *job);

/* Gives on_diagnosis what a script's diagnostic has found. */
void hooks_end_test(struct job_state *job);

void hooks_close(struct job_state *job);
