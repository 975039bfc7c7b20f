/* How long a rank's computes take, at a speed that faults, heat and overlapped calls may change under them. */
#pragma once

#include "models/runtime/internal.h"

void compute_start(struct task *task);

/* After `fault_speed`, `clock`, `down` or `contending` has changed. */
void actor_update_speed(struct actor *actor);

/* The time that it has spent computing so far. */
int64_t actor_compute_ps(const struct actor *actor);

/* How long a compute takes at the present speed, as the actor's operation with that number; it may be TIME_NEVER. */
int64_t actor_altered_compute_takes_ps(const struct actor *actor, const struct op *op, int64_t serial);

static inline int64_t actor_compute_takes_ps(const struct actor *actor, const struct op *op, int64_t serial)
{
    bool is_nominal = actor->speed == 1 && actor->run->job->jitter <= 0;
    return is_nominal ? op->time_ps : actor_altered_compute_takes_ps(actor, op, serial);
}

/* The rest is for shortcuts, which must round as the runtime does. */

/* At full speed, with its jitter. */
int64_t actor_work_ps(const struct actor *actor, const struct op *op, int64_t serial);
int64_t work_end_ps(struct work work, double speed);
/* At a time before that end. */
struct work work_at(struct work work, double speed, int64_t time_ps);

static inline double contended_speed(const struct actor *actor, double speed)
{
    return speed / (1 + actor->run->job->overlap_slowdown);
}

void actor_set_speed(struct actor *actor, double speed);
