/* A Kineto trace in the order in which its host acted. */
#pragma once

#include "scenarios/import/kineto/kineto_events.h"

/* Work is placed at its launch, a call or a stream wait at its start, and whatever may block the host at its end. */
struct kineto_moment {
    int64_t time_ns;
    const struct kineto_event *event;
    int32_t thread;
    bool launched; /* for work: its launch was recorded */
};

struct kineto_timeline {
    struct kineto_window window;
    VEC(struct kineto_moment) moments; /* within the window */
    int64_t *busy_until_ns;            /* by stream: with work from before the window */
    bool has_host;                     /* the host's side was recorded */
};

/* Sorts the trace's events, and may add to them. */
struct kineto_timeline kineto_timeline(struct kineto_trace *trace);
