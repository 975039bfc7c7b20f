/* The control plane beside one run. Each rank's host sends heartbeats to a controller, which ends the job when it has
 * heard none from some rank for the timeout. On a network of their own they always arrive. On the data links they wait
 * behind the queue of each full link, and are dropped where that overflows. */
#pragma once

#include "base/value.h"
#include "models/facility/settings.h"
#include "models/facility/verdict.h"
#include "models/fault/event.h"
#include "models/runtime/run.h"

struct heartbeats;

/* `events` and `verdicts` are pushed with the arena; a verdict means that the run must end. */
struct heartbeats *heartbeats_create(struct arena *arena, const struct control_plane *control,
                                     const struct system *system, const struct job *job,
                                     const struct run_options *options, event_vec *events, verdict_vec *verdicts);

/* For a chip that the options' disturbances do not kill. Call it before any wake at that time. */
void heartbeats_chip_died(struct heartbeats *heartbeats, int32_t chip);

/* As a cosimulator's `wake`, but it may be called at any other times too. */
int64_t heartbeats_wake(struct heartbeats *heartbeats, const struct run *run, int64_t now_ps);

/* Whether a rank is dead, so that the controller will end the job if nothing else does. */
bool heartbeats_expect_death(const struct heartbeats *heartbeats);

/* Adds `control_plane`. */
void heartbeats_summarize(const struct heartbeats *heartbeats, int64_t end_ps, struct value *summary);
