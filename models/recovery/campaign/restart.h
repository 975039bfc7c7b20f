/* Restarts a job on the map that its reconfig has found: where the state comes from, and how long it all takes. */
#pragma once

#include "models/recovery/campaign/repeat.h"

void restart_job(struct job_state *job);

/* Where a restart would find the state. */
enum state_source restart_source(const struct job_state *job);

/* Whether the DP replicas give each other the state, under the present actions. */
bool restart_copies_state(const struct job_state *job);

/* Whether a planned stop, after which the workload takes `time_ps`, pays for itself before the job would stop anyway.
 */
bool restart_pays(const struct job_state *job, int64_t time_ps);

/* Under an elastic policy, keeps the failed ranks' chips out until they have been repaired and launched again. */
void restart_relaunch_failed(struct job_state *job);

/* Such as "at 98% of full speed", on the new map. */
struct phrase restart_speed(const struct job_state *job);
