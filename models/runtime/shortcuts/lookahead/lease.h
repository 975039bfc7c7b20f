/* The state of a communicator whose members may be ahead of the clock. */
#pragma once

#include "models/runtime/shortcuts/shortcuts.h"

#include <string.h>

enum { CALLS_REMEMBERED = 4 };

/* A collective that at least one member has reached ahead of the clock. */
struct call_ahead {
    const struct op *op;
    struct wiring *wiring;
    struct memo *memo;       /* the wiring's */
    struct outcome *outcome; /* null until every member has */
    int32_t started;
    bool by_one_op; /* every member so far has come by `op` itself, and so is in the same block */
    bool even;      /* they all started it together */
    int64_t first_ps, last_ps;
    int64_t start_ps[]; /* by endpoint; see call_start_ps */
};

/* For a member that has reached it. */
static inline int64_t call_start_ps(const struct call_ahead *call, int32_t endpoint)
{
    return call->outcome && call->even ? call->last_ps : call->start_ps[endpoint];
}

/* Its actor's cursor and totals are already past the operations, but for a call that others have yet to reach. */
struct member {
    struct actor *actor;
    int64_t ticket;
    int64_t end_ps;           /* of its last operation; TIME_NEVER while it waits for other members... */
    const struct op *call_op; /* ...in this call */
    int32_t slot, stream;     /* of all its calls */
    int32_t op_count;         /* 0 unless it is ahead */
};

struct lease {
    struct holder holder;
    struct comm *comm;
    VEC(struct call_ahead *) calls, spare_calls; /* the first is the communicator's `first_sequence` */
    int32_t debt, resting;
    uint64_t links_key; /* see lease_links */
    struct leased_call {
        const struct call *call;
        struct wiring *wiring;
        struct memo *memo;
    } leased[CALLS_REMEMBERED]; /* the latest whose links it was found to hold */
    struct member members[];    /* by endpoint */
};

static inline struct shortcuts *state_of(const struct lease *lease)
{
    return lease->comm->run->shortcut_state;
}

static inline void lease_forget_links(struct lease *lease)
{
    lease->links_key = 0;
    memset(lease->leased, 0, sizeof lease->leased);
}

/* Forgets its first calls... */
static inline void lease_drop_calls(struct lease *lease, int32_t count)
{
    struct call_ahead **calls = lease->calls.items;
    for (int32_t i = 0; i < count; i++) {
        if (calls[i]->outcome)
            outcome_release(calls[i]->outcome);
        VEC_PUSH(lease->comm->run->arena, &lease->spare_calls, calls[i]);
    }
    lease->calls.count -= count;
    for (int32_t i = 0; i < lease->calls.count; i++)
        calls[i] = calls[count + i];
}

/* ...or counts them as made, and then does. */
static inline void lease_retire_calls(struct lease *lease, int32_t count)
{
    for (int32_t i = 0; i < count; i++) {
        const struct call_ahead *call = lease->calls.items[i];
        charges_add(&state_of(lease)->charges, &call->memo->uncharged, call->wiring, call->outcome, call->first_ps,
                    call->op->account);
    }
    lease->comm->first_sequence += count;
    lease->debt = MAX(lease->debt - count, 0);
    lease_drop_calls(lease, count);
}

/* Its holder's; see catch_up.c. */
void lease_give_way(struct holder *holder);
