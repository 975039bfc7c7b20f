/* The state of a sender and a receiver that are held back from their communicator. */
#pragma once

#include "models/runtime/shortcuts/pairs/post.h"
#include "models/runtime/shortcuts/shortcuts.h"

/* The sender or the receiver. Its calls that wait for a transfer are one post, or a line of tasks. */
struct end {
    struct post post;   /* first, so that a post is its end */
    int64_t due_ps;     /* when the latest transfer is done with it; TIME_NEVER while a message has yet to say */
    struct task *first; /* in line */
};

/* The latest send that was matched. */
struct transfer {
    const struct op *op; /* null once it has been counted */
    int64_t start_ps;
    struct exchange *exchange; /* null unless its links were shared, and it is under way as a message */
};

enum { FEW_LINKS = 4 };

/* Every call reads the first two cache lines, which end within `holder`, and every transfer three more. */
struct pair {
    struct end ends[2];
    struct holder holder; /* in force while the communicator has no matches */
    int32_t link_count;
    int32_t few_links[FEW_LINKS]; /* where `links` are, if they fit */
    bool is_one_flow;             /* then it needs no replay until it has left */
    uint32_t link_epoch;
    struct task *running[2]; /* in the latest transfer; null for a post */
    struct transfer transfer;
    const struct call *call; /* its outcome, wiring and links are as of `link_epoch`; null if none is known */
    struct outcome *outcome;
    struct wiring *wiring;
    struct uncharged uncharged;
    int64_t sends;        /* that the communicator has yet to count */
    const int32_t *links; /* the contended ones */
    struct run *run;

    struct task *last[2]; /* in each line */
    int64_t tickets[2];   /* a `running` task with another has ended */
    struct comm *comm;
};

static inline struct pair *pair_of_holder(struct holder *holder)
{
    return (struct pair *)((char *)holder - offsetof(struct pair, holder));
}

static inline int32_t endpoint_of(const struct op *op)
{
    return op->kind == OP_SEND ? SENDER : RECEIVER;
}

/* The post must have been used for such an operation. */
static inline struct pair *pair_of(struct post *post, const struct op *op)
{
    return (struct pair *)((struct end *)post - endpoint_of(op));
}

static inline bool pair_is_running(const struct pair *pair, int32_t endpoint)
{
    const struct task *task = pair->running[endpoint];
    return task && pair->ends[endpoint].due_ps >= run_now(pair->run) && task->ticket == pair->tickets[endpoint] &&
           !task->ended;
}

/* pairs.c */
/* Where a call can be posted; null if its pair is not held, or has calls in line at that end. */
struct end *pair_free_end(struct run *run, struct place *place);
/* For a call that was posted there, and may have been given its task or its match since. */
void pair_start(struct end *end, const struct op *op);
void pair_replace_post(struct end *end, struct task *task);

/* transfer.c */
/* Takes the first in line into the transfer. */
void transfer_run_first(struct pair *pair, int32_t endpoint);
/* For a post that has a waiter and is matched, whenever its `due_ps` has been set. */
void transfer_expect_end(struct end *end);
/* Matches the two calls that are ready. False if they need a match of the communicator's instead. */
bool transfer_begin(struct pair *pair, const struct op *send, const struct op *recv);
/* For the pair's holder. False if the transfer needs such a match. */
bool transfer_share_links(struct pair *pair);
/* Counts the transfers in the communicator, and gives one that is under way its match. The ends must have no posts. */
void transfer_hand_over(struct pair *pair);
void transfer_forget_call(struct pair *pair);
