/* The half of import_kineto that needs no files. */
#pragma once

#include "scenarios/import/kineto/kineto_events.h"

struct kineto_span {
    struct recorded_rank *rank;
    struct kineto_window window;
    long double clock_ns; /* to add to its times */
};

struct kineto_job {
    struct recording recording;
    VEC(struct kineto_span) spans;
    const char *device;
};

/* Prepare the job's recording first. `*taken` is false if the input showed no event, even where it fails. */
bool kineto_add(struct kineto_job *job, struct input *input, bool *taken);
/* After at least one was taken. */
bool kineto_finish(struct kineto_job *job);
