/* A recorded job: what each rank ran, on which stream, and after what. Compute keeps its recorded time; communication
 * is simulated anew. */
#pragma once

#include "models/workload/workload.h"

enum trace_action {
    TRACE_COLLECTIVE,
    TRACE_COMPUTE, /* on the chip */
    TRACE_CPU,     /* like compute, but never scaled */
    TRACE_WAIT,    /* nothing but its `after` */
    TRACE_SEND,
    TRACE_RECV,
};

enum { TRACE_HOST = -1, TRACE_WORLD = 0 };

/* An all-to-all's bytes to and from each member of its group. `receives` may be empty. */
struct trace_splits {
    int64_vec sends, receives;
};

/* The rank's host works for `host_ps`, and then puts the row on its stream. */
struct trace_row {
    enum trace_action action;
    enum call_op op; /* of a collective */
    int32_t stream;  /* the rank's own numbering, or TRACE_HOST: the host runs the row itself */
    int32_t group;   /* of a collective, send or receive */
    int32_t peer;    /* a world rank */
    int64_t host_ps;
    int64_t time_ps;                   /* of compute; after a call, a fixed time to add */
    int64_t bytes;                     /* a call's, as in struct call; or what compute with no time reads and writes */
    double flops;                      /* of compute with no time */
    const char *name, *tag;            /* may be null. Sends and receives pair in order within a tag */
    const struct trace_splits *splits; /* of an all-to-all; null if it is even */
    int32_vec after;                   /* earlier rows of the rank that must end first */
};

/* A rank with no rows was not traced. It repeats a traced rank that is in the same groups; if there is none, it only
 * answers the calls of the others, without delay. */
struct trace_rank {
    VEC(struct trace_row) rows;
    text_vec streams; /* their names */
};

struct trace_group {
    const char *name;
    int32_vec ranks;
    bool on_host;
};

struct trace {
    int32_t rank_count, steps;
    struct trace_rank *ranks;
    VEC(struct trace_group) groups; /* the first is `world` */
    double recorded_step_s;         /* 0 if unknown */
    double compute_scale;
    int32_t algorithm;
};

static inline bool trace_is_p2p(const struct trace_row *row)
{
    return row->action == TRACE_SEND || row->action == TRACE_RECV;
}

/* Its settings are a `struct trace`, in which every call's rank and peer are members of its group. */
workload_build trace_build;
workload_summarize trace_summarize;
