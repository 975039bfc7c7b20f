/* An operation that has been issued, from when its stream starts it until it ends. */
#pragma once

#include "models/runtime/internal.h"

/* Room for one, for the caller to fill in. */
struct task *task_take(struct run *run);

/* Nothing ends from within, so that a long queue does not become a deep stack. */
void task_start(struct task *task);

/* Ends a running task, now or by an event, which lapses if the task's ticket changes. */
void task_end(struct task *task);
void task_end_at(struct run *run, struct task *task, int64_t time_ps);
void task_end_soon(struct task *task);

/* The task whose timer it is, or null. */
struct task *task_of_event(const struct event *event);

/* Takes the timers of interrupted computes off the front of the queue, where they would pass for work to come. */
void drop_cancelled_timers(struct run *run);

/* When the watchdog of an operation that was issued then fires, or TIME_NEVER. */
int64_t op_deadline_ps(const struct actor *actor, const struct op *op, int64_t issued_ps);
int64_t task_deadline_ps(const struct task *task);
