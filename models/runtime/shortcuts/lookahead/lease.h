/* The state of a communicator whose members may be ahead of the clock. */
#pragma once

#include "models/runtime/shortcuts/overlap.h"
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
    int64_t end_ps;     /* of it, and of the computes beside it; TIME_NEVER without an outcome */
    int64_t start_ps[]; /* by endpoint; see call_start_ps */
};

/* For a member that has reached it. */
static inline int64_t call_start_ps(const struct call_ahead *call, int32_t endpoint)
{
    return call->outcome && call->even ? call->last_ps : call->start_ps[endpoint];
}

static inline int64_t call_done_ps(const struct call_ahead *call, int32_t endpoint)
{
    return call->first_ps + call->outcome->done_ps[endpoint];
}

static inline struct op_span call_span(const struct call_ahead *call, const struct op *op, int32_t endpoint)
{
    return (struct op_span){op, call_start_ps(call, endpoint), call->last_ps, call_done_ps(call, endpoint)};
}

/* Its actor's cursor and totals are already past the operations, but for a call that others have yet to reach. */
struct member {
    struct actor *actor;
    int64_t ticket;
    int64_t end_ps; /* of its last operation; TIME_NEVER while it waits for other members... */
    union {
        const struct op *call_op; /* ...in this call */
        int64_t ended_ps; /* while catching up: when the async call beside its compute did; otherwise TIME_NEVER */
    };
    int32_t slot, stream; /* of all its calls */
    int32_t op_count;     /* 0 unless it is ahead */
    bool is_contended;    /* by other operations than those */
};

/* For an async call of the member's. `serial` is that of the compute beside it. */
static inline struct overlap member_overlap(const struct member *member, const struct op *call, int64_t serial,
                                            int64_t start_ps)
{
    return overlap_of(member->actor, call + 1, serial, start_ps, call->contends && !member->is_contended);
}

/* As actor_book_op, for an async call with the compute and the wait that follow it. Returns when all have ended. */
static inline int64_t member_book_overlap(const struct member *member, struct op_span call, int32_t sign)
{
    struct actor *actor = member->actor;
    struct overlap overlap = member_overlap(member, call.op, actor->issued + (sign > 0 ? 1 : -2), call.start_ps);
    int64_t computed_ps = overlap_computed_ps(actor, &overlap, call.end_ps), end_ps = MAX(computed_ps, call.end_ps);
    actor_book_record(actor, call, sign);
    actor_book_op(actor, (struct op_span){call.op + 1, call.start_ps, .end_ps = computed_ps}, sign);
    actor_book_wait(actor, (struct op_span){call.op + 2, computed_ps, call.matched_ps, end_ps}, sign);
    actor_count_issued(actor, 2 * (int64_t)sign);
    return end_ps;
}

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
