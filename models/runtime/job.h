/* What every workload becomes: a program for each rank, and the groups that they call on. */
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "models/collective/call.h"
#include "sim/time.h"

enum op_kind {
    OP_COMPUTE,
    OP_COLLECTIVE,
    OP_SEND,
    OP_RECV,
    OP_BATCH,  /* starts the sends, receives and collectives of `block` together, and ends when all have */
    OP_WAIT,   /* for async operations issued earlier */
    OP_REPEAT, /* runs `block` `times` times; with 1 it is a subroutine call */
    OP_MARK,   /* notes the time, to delimit steps or phases */
    OP_CRASH,  /* ends the job; `label` is the cause and `name` the message */
};

/* What an operation's time is counted as in a breakdown. */
enum account {
    ACCOUNT_COMPUTE,
    ACCOUNT_TP,
    ACCOUNT_CP,
    ACCOUNT_EP,
    ACCOUNT_PP,
    ACCOUNT_DP,
    ACCOUNT_OPTIMIZER,
    ACCOUNT_OTHER,
    ACCOUNT_COUNT,
};

enum { ALL_STREAMS = -1, REPEAT_DEPTH_MAX = 64 };

struct block;

/* A rank issues its operations in order, and waits for each unless it is async. Operations on one stream start in the
 * order issued, each when the last has ended. A compute or wait that is not async is on no stream. */
struct op {
    enum op_kind kind;
    enum account account;
    bool async;
    bool unwatched;   /* no timeout applies */
    bool contends;    /* while it runs, the rank computes more slowly, by the job's `overlap_slowdown` */
    bool side_thread; /* another host thread than the main one makes the call */
    bool aborted;     /* the rank gives it up later, so the job may end without it */
    bool on_host;     /* a compute that is the host's: the chip is idle, and neither its speed nor jitter counts */
    int32_t stream;   /* the rank's own numbering, from 0 */
    int32_t line;     /* in the scenario, or 0 */
    const char *name; /* for the timeline; may be null */

    /* The program's word for it, if it only stands for that or is a part of it: "gather", "abort"; otherwise null. */
    const char *written_as;

    int64_t time_ps; /* compute, at full speed */

    /* Collective, send and receive. A batch takes `slot` from its first operation. */
    const struct call *call; /* CALL_SEND_RECV for a send or receive */
    int32_t slot;            /* which of the rank's memberships */
    int32_t peer;            /* a member of that group */
    const char *label;       /* what it is meant to carry; may be null */

    /* Wait: until all but the last `keep` operations issued so far on stream `awaited` (or ALL_STREAMS) have ended.
     * An async wait holds its own stream instead of the rank. */
    int32_t awaited, keep;

    const struct block *block;
    int64_t times;
};

/* Otherwise the host runs it itself. */
static inline bool is_on_stream(const struct op *op)
{
    return op->async || (op->kind != OP_COMPUTE && op->kind != OP_WAIT);
}

static inline bool holds_host_alone(const struct op *op)
{
    return !op->async && !op->contends;
}

struct block {
    VEC(struct op) ops;
};

struct group {
    const char *name;           /* in generated workloads the axis, such as "tp", which like groups share */
    int32_vec ranks;            /* by member */
    bool on_host;               /* a CPU group, such as gloo's */
    int32_t priority;           /* its traffic class; a higher one passes a lower */
    int64_t timeout_ps;         /* 0 until the runtime's settings fill it in; TIME_NEVER for none */
    const char *timeout_origin; /* where that value came from, for people */
};

struct membership {
    int32_t group, member;
};

/* Ranks that do alike share one program, and list their groups in the same order. Only such ranks can be folded. */
struct rank {
    const struct block *program; /* null does nothing */
    VEC(struct membership) memberships;
    int32_t chip;
};

/* A message that starts at a set time, with no call at either end. */
struct traffic {
    int32_t from, to; /* ranks */
    int64_t bytes, start_ps;
    int32_t priority;
};

struct job {
    struct arena *arena;
    VEC(struct rank) ranks;
    VEC(struct group) groups;
    VEC(struct traffic) traffic;
    int32_vec suspects; /* ascending: ranks whose programs are only partly known, so that no diagnosis names them */
    double overlap_slowdown; /* 0.1 makes compute take a tenth longer beside an operation that contends */
    double jitter;           /* the sigma of a lognormal factor on each compute; 0 for none */
    bool has_labels;         /* on collectives */
    bool verify;             /* values travel in the messages, and results are checked */
};

/* Rank r starts on chip r. */
struct job *job_create(struct arena *arena, int32_t rank_count);

/* Gives each of the ranks its next membership. The pointer is valid until the next group is added. */
struct group *job_add_group(struct job *job, const char *name, const int32_t *ranks, int32_t count);

/* The operations that it issues; a double, since repeats multiply. `known` holds the blocks counted so far. */
double block_count_ops(struct arena *arena, struct map *known, const struct block *block);
