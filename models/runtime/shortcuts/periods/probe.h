/* Guesses a run's period cheaply, by watching one rank go round its loops. */
#pragma once

#include "models/runtime/internal.h"

struct period_guess {
    int64_t period_ps;    /* 0 for none */
    int64_t periods_left; /* in the probe's loop */
    int64_t work;         /* in one; see run_work */
};

struct probing *probing_create(struct run *run);

/* Now and then, while the run has no `probe`. This may give it one. */
void probing_begin(struct probing *probing);
/* Each time that the probe has gone on. This may take it away. */
struct period_guess probing_guess(struct probing *probing);
