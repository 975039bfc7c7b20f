/* What faults do to a run: the speed of each chip and link over time, the retry budget, and rerouting. */
#pragma once

#include "models/runtime/internal.h"

/* A disturbance of one chip, or of one direction of a link. */
struct effect {
    bool on_link;
    struct disturbance disturbance;
};

typedef VEC(struct effect) effect_vec;

/* A dead chip is an effect on it and on each of its links. */
effect_vec conditions_effects(struct arena *arena, const struct fabric *fabric, const struct run_options *options);

/* Sets every link's bandwidth. Of a folded class, only the first chip or link need be among the effects. */
struct conditions *conditions_create(struct run *run, effect_vec effects);

/* Brings a new run's conditions up to those of the run that it unfolds. */
void conditions_carry_over(struct conditions *conditions, const struct conditions *old);

/* When the next effect starts or ends, or routing learns of one. */
int64_t conditions_next_ps(const struct conditions *conditions);
/* Whether something that is in force will end or be routed round, and so may free a stuck job. */
bool conditions_will_ease(const struct conditions *conditions);
int64_t conditions_last_change_ps(const struct conditions *conditions);
/* When the longest of the stalls that have begun on it ends. */
int64_t conditions_stall_ends_ps(const struct conditions *conditions, const struct actor *actor);

/* Starts and ends those that are due. */
void conditions_apply(struct conditions *conditions);
void conditions_kill_chip(struct conditions *conditions, int32_t chip);

double conditions_bandwidth(const struct conditions *conditions, int32_t link);
bool conditions_any_link_down(const struct conditions *conditions);

/* A flow is about to take the path, and starts the retry clock of any link on it that is down. */
void conditions_note_flow(struct conditions *conditions, const struct path *path);

/* False unless a message waits at the link. Leaves the ranks to the caller. */
bool conditions_blocked_link(const struct conditions *conditions, int32_t link, struct blocked_link *blocked);
