/* A picture of a run that has stopped: who is in which call, and what is wrong with the hardware. Diagnosis reads it.
 * A run that does not complete is never folded, so every rank is itself. */
#pragma once

#include "models/runtime/cursor.h"
#include "models/runtime/run.h"

/* An operation that was issued and has not ended. A batch appears as those of its parts that have not ended. */
struct pending_op {
    const struct op *op;
    const struct op *batch; /* that it is part of, or null; its stream and `async` are the ones that count */
    int64_t serial;         /* how many operations the rank had issued before; the parts of a batch share one */
    int64_t issued_ps;
    int64_t started_ps; /* TIME_NEVER while it is queued on its stream */
    int32_t group;      /* -1 for a compute or a wait */
    /* From 0: which of the group's collectives it is, or which message from that sender to that receiver in the group.
     * In lazy mode, single sends and receives are counted apart from batched ones, and never pair with them. */
    int64_t sequence;
    bool disagrees; /* some two of the calls matched under that number disagree */
    /* A wait ends when every operation on its awaited stream(s) with a serial up to this has ended. */
    int64_t awaited_serial;
};

struct rank_state {
    VEC(struct pending_op) pending; /* in order of issue; if the last is not async, the host is in it */
    struct cursor rest;             /* what it has yet to issue */
    int64_t issued;                 /* operations so far, as cursor_peek gives them */
    /* Lazy mode: the call whose communicator the host waits for, or null. It is the first operation of `rest`, or a
     * part of that batch. The communicator is its group's, or for a single send or receive the pair's own. */
    const struct op *creating;
    bool stalled, down;
    double speed;    /* of its compute */
    int64_t last_ps; /* when it last issued or ended an operation */
    int64_t down_ps; /* when it went down */
};

/* A link with no bandwidth, at which a message waits. */
struct blocked_link {
    int32_t link;
    bool by_dead_chip; /* rather than a fault of its own */
    bool by_pause_storm;
    int32_t from_rank, to_rank; /* of one such message; -1 for a switch */
    int64_t since_ps;
};

/* A receive that took a message with another label than its own. The run goes on. */
struct crossing {
    int32_t group, from_rank, to_rank;
    const struct op *send, *recv;
    int64_t time_ps;
};

struct run_state {
    enum stop stop;
    int64_t now_ps;
    struct rank_state *ranks;
    /* STOP_TIMEOUT: the lowest rank whose watchdog fired, and on what. STOP_CRASH: the rank and its OP_CRASH, or its
     * call that met another size on a CPU group, or -1 and null after run_abort. Other ranks due to crash in that
     * instant have an OP_CRASH first in `rest` too. */
    int32_t stop_rank;
    const struct op *stop_op;
    int32_t stop_link; /* STOP_GAVE_UP */
    VEC(struct blocked_link) blocked_links;
    int32_vec deadlocked_links;     /* a cycle in which each waits for ever for room in the next */
    VEC(struct crossing) crossings; /* the first thousand */
    int64_t undelivered_traffic;
};

/* Takes time in proportion to the ranks and their pending operations. */
struct run_state *run_state(struct arena *arena, const struct run *run);

/* Whether any message was crossed; such a run may well complete. */
bool run_crossed(const struct run *run);

/* Whether two matched calls can go ahead: the same op, size, type (if both name one), root, reduction and algorithm. */
bool calls_agree(const struct call *a, const struct call *b, int32_t member_count);
