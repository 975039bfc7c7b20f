/* What a replay needs of one Kineto trace, gathered as the file streams by. Times are on the rank's own clock. */
#pragma once

#include "scenarios/import/input.h"
#include "scenarios/import/recording.h"
#include "scenarios/import/torch.h"

/* What is known of a collective, send or receive. */
struct kineto_call {
    int32_t op;    /* see torch_op */
    int32_t group; /* in the recording, or -1 */
    int32_t peer;  /* a world rank, or -1 */
    int32_t peer_in_group;
    int64_t bytes; /* or -1 */
    bool bytes_per_member;
    const struct trace_splits *splits; /* of an all-to-all; may be null */
};

enum kineto_kind {
    /* Work, on a stream. */
    KINETO_KERNEL, /* or a copy */
    KINETO_NCCL,
    KINETO_GLOO,
    /* On a host thread. */
    KINETO_LAUNCH, /* any other call of the device's runtime */
    KINETO_STREAM_WAIT,
    KINETO_SYNC_DEVICE,
    KINETO_SYNC_STREAM,
    KINETO_SYNC_EVENT,
    KINETO_C10D, /* these three nest around one call */
    KINETO_PARAMETERS,
    KINETO_ANNOTATION,
    KINETO_OPERATOR,
    KINETO_STEP,
};

struct kineto_event {
    enum kineto_kind kind;
    int32_t lane; /* its stream, as the recorded rank numbers them, or its thread */
    int64_t start_ns, end_ns;
    int64_t correlation;      /* joins work to its launch; or -1 */
    const char *name;         /* of work */
    struct kineto_call *call; /* may be null */
};

struct kineto_trace {
    struct recording *recording;
    struct arena *arena;        /* for what is not needed once the rank's rows are made */
    struct recorded_rank *rank; /* its number is -1 if the file gives none */
    VEC(struct kineto_event) events;
    int32_t thread_count, world_size;
    int64_t base_ns;
    const char *device; /* its name, or null */
    bool is_trace;
};

/* Fills a trace whose `recording` and `arena` are set. */
bool kineto_read(struct kineto_trace *trace, struct input *input, struct error *error);

/* The span of the steps, or of all events if none is marked. */
struct kineto_window {
    int64_t start_ns, end_ns;
    int32_t steps;
};

/* Makes the rank's rows, from the start of the window. The window returned lasts until the work launched in it has
 * ended, which may be long after the host's last step. */
struct kineto_window kineto_make_rows(struct kineto_trace *trace);
