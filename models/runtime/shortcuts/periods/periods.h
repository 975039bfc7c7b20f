/* Skips the iterations of the programs' loops, such as micro-batches or steps, once the whole run's state repeats.
 *
 * One rank, the probe, guesses the period from a few others' times. Then all other shortcuts give way twice, that far
 * apart, and the two states are compared in full. */
#pragma once

#include "models/runtime/internal.h"

struct periods *periods_create(struct run *run);

/* Now and then, while the run has none. */
void periods_choose_probe(struct periods *periods);
/* As in hooks.h. */
void periods_note_probe(struct run *run);

/* When periods_sample is next due, or TIME_NEVER. */
int64_t periods_next_ps(const struct periods *periods);
/* In place of any instant at that time or later. It may move the clock, but not as far as `until_ps`. */
void periods_sample(struct periods *periods, int64_t until_ps);
