/* The cache of step simulations: how fast the job runs in each state of the system.
 *
 * Repeats only read it. One that misses stops and leaves its state; when all have stopped, those states are ordered
 * in the order of the repeats, and simulated together. So which states stand for their class never depends on threads.
 */
#pragma once

#include "models/recovery/speeds/state_class.h"
#include "models/recovery/speeds/variants.h"
#include "models/trial/trial.h"

struct speeds;

struct speed {
    bool completes;
    int64_t time_ps;
    const uint8_t *carries; /* a bit for each full-duplex link that carries bytes; null if the speed is borrowed */
};

/* The first `budget` states are simulated as they are. A later one borrows a speed where bounds on its time, or a
 * sample of its class, show that the error is small. A negative budget is chosen from the size of the step. Null on
 * error. */
struct speeds *speeds_create(struct arena *arena, const struct experiment *experiment, const struct home *home,
                             const struct trial *healthy, const struct trial_options *options, int32_t budget,
                             struct error *error);

/* False if the state has yet to be simulated. */
bool speeds_find(const struct speeds *speeds, const struct state *state, struct speed *speed);

/* Whether the job sends over the link in that state. With a borrowed speed it is judged from the healthy step. A job
 * with empty messages is taken to need every link but those from idle chips to switches. */
bool speeds_uses_link(const struct speeds *speeds, const struct state *state, const struct speed *speed, int32_t link);

/* Has the next speeds_simulate run what the state lacks, or the next part of that. It must not change until then. */
void speeds_order(struct speeds *speeds, const struct state *state);
bool speeds_simulate(struct speeds *speeds, int32_t threads, struct error *error);

struct variants *speeds_variants(const struct speeds *speeds);

/* With the healthy one, and the variants. */
int32_t speeds_simulated(const struct speeds *speeds);
