#include "models/runtime/shortcuts/lookahead/lookahead.h"

#include "models/runtime/actor.h"
#include "models/runtime/comm.h"
#include "models/runtime/shortcuts/lookahead/lease.h"

#include <string.h>

/* A member looks no further ahead than this, which bounds the work that catching up wastes. */
enum { OPS_AHEAD_MAX = 64 };

static void retire_ended_calls(struct lease *lease, int64_t now_ps)
{
    int32_t count = 0;
    while (count < lease->calls.count && lease->calls.items[count]->end_ps < now_ps)
        count++;
    if (count)
        lease_retire_calls(lease, count);
}

static void on_member_due(void *object, int64_t ticket)
{
    struct member *member = object;
    if (member->ticket != ticket)
        return;
    struct actor *actor = member->actor;
    member->op_count = 0;
    actor->is_ahead = false;
    actor->last_ps = run_now(actor->run);
    actor_advance(actor);
}

struct actor *lookahead_actor_of_event(const struct event *event)
{
    return event->handle == on_member_due ? ((const struct member *)event->object)->actor : NULL;
}

bool lookahead_event_lapsed(const struct event *event)
{
    return event->handle == on_member_due && ((const struct member *)event->object)->ticket != event->argument;
}

/* For an operation in the actor's present block. */
static inline bool may_go_ahead(const struct actor *actor, const struct op *op)
{
    if (!op->async)
        return !op->contends;
    return op->kind == OP_COLLECTIVE && opens_overlap(op, actor->cursor.inner.end) && actor->speed > 0;
}

static bool is_plain_collective(const struct actor *actor, const struct op *op)
{
    if (op->kind != OP_COLLECTIVE || !may_go_ahead(actor, op) || op->stream >= actor->streams.count)
        return false;
    const struct stream *stream = &actor->streams.items[op->stream];
    return !actor_may_use_stream_async(actor, op->stream) || stream->ended == stream->issued;
}

/* Null unless the lease holds its links. */
static const struct leased_call *lease_call(struct lease *lease, const struct call *call)
{
    for (int32_t i = 0; i < CALLS_REMEMBERED; i++)
        if (lease->leased[i].call == call)
            return &lease->leased[i];
    struct wiring *wiring = map_get(&lease->comm->wirings, (uintptr_t)call);
    if (!wiring)
        return NULL;
    const struct leasing *leasing = &memo_of(wiring)->leasing;
    if (leasing->ticket != lease->holder.ticket &&
        (leasing->refused || !lease_links(state_of(lease)->claims, &lease->holder, &lease->links_key, wiring)))
        return NULL;
    memmove(lease->leased + 1, lease->leased, sizeof lease->leased - sizeof *lease->leased);
    lease->leased[0] = (struct leased_call){call, wiring, wiring->memo};
    return lease->leased;
}

/* Several at once, so that the first lie beside the lease. */
static __attribute__((noinline)) void add_spare_calls(struct lease *lease)
{
    enum { BYTES_AT_ONCE = 768, LISTED = 12 };
    struct arena *arena = lease->comm->run->arena;
    size_t size = sizeof(struct call_ahead) + (size_t)lease->comm->endpoint_count * sizeof(int64_t);
    VEC_RESERVE(arena, &lease->calls, LISTED);
    VEC_RESERVE(arena, &lease->spare_calls, LISTED);
    for (size_t bytes = 0; bytes < BYTES_AT_ONCE; bytes += size)
        VEC_PUSH(arena, &lease->spare_calls, arena_alloc_aligned(arena, size));
}

static struct call_ahead *add_call(struct lease *lease, const struct op *op)
{
    const struct comm *comm = lease->comm;
    const struct leased_call *leased = lease_call(lease, op->call);
    if (!leased)
        return NULL;
    if (!lease->spare_calls.count)
        add_spare_calls(lease);
    struct call_ahead *call = lease->spare_calls.items[--lease->spare_calls.count];
    *call = (struct call_ahead){op, leased->wiring, leased->memo, .by_one_op = true, .end_ps = TIME_NEVER};
    VEC_PUSH(comm->run->arena, &lease->calls, call);
    return call;
}

/* Null unless the member's next collective can be worked out ahead. */
static inline struct call_ahead *call_for(struct lease *lease, int32_t endpoint, const struct op *op)
{
    const struct comm *comm = lease->comm;
    const struct member *member = &lease->members[endpoint];
    if (op->slot != member->slot || op->stream != member->stream)
        return NULL;
    int64_t index = comm->calls_made[endpoint] - comm->first_sequence;
    if (index == lease->calls.count)
        return add_call(lease, op);
    struct call_ahead *call = lease->calls.items[index];
    return call->op->call == op->call || calls_agree(call->op->call, op->call, comm->member_count) ? call : NULL;
}

/* Every member has reached it, between those times. False if it would not end in time, or at all. */
static inline bool work_out_between(struct lease *lease, struct call_ahead *call, int64_t first_ps, int64_t last_ps)
{
    const struct comm *comm = lease->comm;
    if (last_ps == TIME_NEVER)
        return false;
    int64_t deadline_ps = time_add(first_ps, comm->timeout_ps);
    call->first_ps = first_ps < last_ps && !call->wiring->together ? first_ps : last_ps;
    call->last_ps = last_ps;
    call->even = first_ps == last_ps;
    const struct shortcuts *state = state_of(lease);
    bool learned = false, together = call->first_ps == last_ps;
    struct outcome *outcome = together && call->memo->epoch == state->link_epoch ? call->memo->even : NULL;
    if (!outcome)
        outcome = outcome_find(state->outcomes, call->wiring, together ? NULL : call->start_ps, call->first_ps,
                               call->op->account, &learned);
    if (!outcome || time_add(call->first_ps, outcome->end_ps) >= deadline_ps)
        return false;
    call->outcome = outcome;
    call->end_ps = call->first_ps + outcome->end_ps;
    outcome->users++;
    return true;
}

static bool work_out(struct lease *lease, struct call_ahead *call)
{
    int64_t first_ps = call->start_ps[0], last_ps = first_ps;
    for (int32_t endpoint = 1, count = lease->comm->endpoint_count; endpoint < count; endpoint++) {
        first_ps = MIN(first_ps, call->start_ps[endpoint]);
        last_ps = MAX(last_ps, call->start_ps[endpoint]);
    }
    return work_out_between(lease, call, first_ps, last_ps);
}

/* Takes the member on from that time to its next collective, which it returns; or to anything else, and sets its event.
 */
static inline __attribute__((always_inline)) struct call_ahead *look_ahead(struct lease *lease, int32_t endpoint,
                                                                           int64_t time_ps)
{
    struct member *member = &lease->members[endpoint];
    struct actor *actor = member->actor;
    const struct op *op;
    while (member->op_count < OPS_AHEAD_MAX && (op = cursor_peek(&actor->cursor)) && may_go_ahead(actor, op)) {
        struct call_ahead *call = op->kind == OP_COLLECTIVE ? call_for(lease, endpoint, op) : NULL;
        int64_t end_ps = TIME_NEVER;
        if (op->kind == OP_COMPUTE)
            end_ps = time_add(time_ps, actor_compute_takes_ps(actor, op, actor->issued));
        if (!call && end_ps == TIME_NEVER)
            break;
        cursor_skip(&actor->cursor);
        member->op_count++;
        if (call) {
            lease->comm->calls_made[endpoint]++;
            call->start_ps[endpoint] = time_ps;
            call->started++;
            member->end_ps = TIME_NEVER;
            member->call_op = op;
            prefetch(op + 1, 3 * sizeof *op); /* each member may have a program of its own */
            call->by_one_op &= op == call->op;
            return call;
        }
        actor_book_op(actor, (struct op_span){op, time_ps, .end_ps = end_ps}, 1);
        time_ps = end_ps;
    }
    member->end_ps = time_ps;
    if (member->op_count) {
        member->ticket = ++actor->run->status.tickets;
        engine_at(actor->run->engine, time_ps, (struct event){on_member_due, member, member->ticket});
    }
    return NULL;
}

/* The first operation after a call, or after the wait for it. */
static inline const struct op *op_after(const struct op *call)
{
    return call + (call->async ? 3 : 1);
}

/* The call that follows one in its block, before that end, after nothing but computes. */
static struct call_ahead *add_following_call(struct lease *lease, const struct call_ahead *call, const struct op *end)
{
    const struct op *op = op_after(call->op);
    while (op < end && op->kind == OP_COMPUTE && holds_host_alone(op))
        op++;
    bool follows = op < end && op->kind == OP_COLLECTIVE && may_go_ahead(lease->members->actor, op) &&
                   op->slot == call->op->slot && op->stream == call->op->stream &&
                   call == lease->calls.items[lease->calls.count - 1];
    return follows ? add_call(lease, op) : NULL;
}

/* Takes all the members from the one call to the other, but not their cursors. False if they must go one by one, as
 * they do unless both calls block, with at most one compute between. */
static bool go_on_to(struct lease *lease, const struct call_ahead *call, struct call_ahead *next)
{
    if (call->op + 2 < next->op || next->op->async)
        return false;
    const struct op *compute = call->op + 1 < next->op ? call->op + 1 : NULL;
    int32_t count = lease->comm->endpoint_count;
    for (int32_t endpoint = 0; endpoint < count; endpoint++) {
        const struct actor *actor = lease->members[endpoint].actor;
        int64_t takes_ps = compute ? actor_compute_takes_ps(actor, compute, actor->issued + 1) : 0;
        next->start_ps[endpoint] = time_add(call_done_ps(call, endpoint), takes_ps);
    }
    if (!work_out(lease, next))
        return false;
    next->started = count;
    for (int32_t endpoint = 0; endpoint < count; endpoint++) {
        struct actor *actor = lease->members[endpoint].actor;
        struct op_span span = call_span(call, call->op, endpoint);
        actor_book_op(actor, span, 1);
        if (compute)
            actor_book_op(actor, (struct op_span){compute, span.end_ps, .end_ps = next->start_ps[endpoint]}, 1);
    }
    return true;
}

/* Whether the members' totals grow alike, for as long as they start and end each call together. */
static bool run_alike(const struct lease *lease)
{
    const struct run *run = lease->comm->run;
    bool alike = !run->recording && run->job->jitter <= 0;
    const struct member *first = lease->members;
    for (const struct member *member = first + 1; member < first + lease->comm->endpoint_count; member++)
        alike &= member->actor->speed == first->actor->speed && member->is_contended == first->is_contended;
    return alike;
}

static inline bool is_in_step(const struct call_ahead *call)
{
    return call->even && call->outcome->ends_together;
}

/* For members that run alike and are in step. Returns when they go on from the call, or from the wait for it. */
static inline int64_t spend_in_call(const struct member *member, struct call_ahead *call, struct spent *spent)
{
    const struct op *op = call->op;
    int64_t start_ps = call->last_ps, done_ps = call_done_ps(call, 0);
    if (!op->async) {
        spent->blocked_ps[op->account] += done_ps - start_ps;
        return done_ps;
    }
    struct overlap overlap = member_overlap(member, op, 0, start_ps);
    int64_t computed_ps = overlap_computed_ps(member->actor, &overlap, done_ps), end_ps = MAX(computed_ps, done_ps);
    spent->compute_ps += computed_ps - start_ps;
    spent->blocked_ps[op[1].account] += computed_ps - start_ps;
    spent->blocked_ps[op[2].account] += end_ps - computed_ps;
    call->end_ps = MAX(call->end_ps, end_ps);
    return end_ps;
}

/* As go_on_to, for such members. What each has spent is only added to `spent`. */
static bool go_on_in_step(struct lease *lease, struct call_ahead *call, struct call_ahead *next, struct spent *spent)
{
    const struct spent before = *spent;
    int64_t time_ps = spend_in_call(lease->members, call, spent);
    for (const struct op *compute = op_after(call->op); compute < next->op; compute++) {
        int64_t end_ps = time_add(time_ps, actor_compute_takes_ps(lease->members->actor, compute, 0));
        spent->blocked_ps[compute->account] += end_ps - time_ps;
        spent->compute_ps += compute->on_host ? 0 : end_ps - time_ps;
        time_ps = end_ps;
    }
    if (!work_out_between(lease, next, time_ps, time_ps)) {
        *spent = before;
        return false;
    }
    next->started = lease->comm->endpoint_count;
    spent->ops += next->op - call->op;
    return true;
}

/* Members that are all in a call by one operation need their program read only once, for the rest of its block. Returns
 * the call that they come to, which has been worked out. */
static struct call_ahead *go_through_block(struct lease *lease, struct call_ahead *call)
{
    const struct op *first = call->op;
    const struct op *end = first + 1 + MIN(cursor_left_in_block(&lease->members->actor->cursor), OPS_AHEAD_MAX);
    int32_t calls = 0;
    struct spent spent = {0};
    bool alike = run_alike(lease);
    for (struct call_ahead *next; (next = add_following_call(lease, call, end)); calls++, call = next)
        if (alike && is_in_step(call) ? !go_on_in_step(lease, call, next, &spent) : !go_on_to(lease, call, next))
            break;
    for (int32_t endpoint = 0; calls && endpoint < lease->comm->endpoint_count; endpoint++) {
        struct member *member = &lease->members[endpoint];
        cursor_skip_some(&member->actor->cursor, (int32_t)(call->op - first));
        actor_book_spent(member->actor, &spent);
        member->op_count += (int32_t)(call->op - first);
        member->call_op = call->op;
        lease->comm->calls_made[endpoint] += calls;
    }
    return call;
}

/* Takes a member to the end of a call that has been worked out, or of the wait for it. Returns when that is. */
static inline int64_t pass_call(struct member *member, struct call_ahead *call, int32_t endpoint)
{
    struct op_span span = call_span(call, member->call_op, endpoint);
    if (!span.op->async) {
        actor_book_op(member->actor, span, 1);
        return span.end_ps;
    }
    int64_t end_ps = member_book_overlap(member, span, 1);
    cursor_skip_some(&member->actor->cursor, 2);
    member->op_count += 2;
    call->end_ps = MAX(call->end_ps, end_ps);
    return end_ps;
}

/* While every member is in one call, works that out and takes them all on. */
static void run_together(struct lease *lease, struct call_ahead *call)
{
    int32_t count = lease->comm->endpoint_count;
    while (call && call->started == count) {
        if (!work_out(lease, call)) {
            lookahead_catch_up(lease);
            return;
        }
        struct call_ahead *ended = call->by_one_op ? go_through_block(lease, call) : call;
        call = NULL;
        for (int32_t endpoint = 0; endpoint < count; endpoint++) {
            struct call_ahead *next =
                look_ahead(lease, endpoint, pass_call(&lease->members[endpoint], ended, endpoint));
            call = next ? next : call;
        }
    }
}

/* Members that only have computes ahead of them need no links, as when the first of a stage sends on its output. */
static void give_up_links(struct holder *holder, int32_t link, const struct pacer *pacer)
{
    (void)link;
    (void)pacer;
    struct lease *lease = (struct lease *)holder;
    struct run *run = lease->comm->run;
    retire_ended_calls(lease, run_now(run));
    if (lease->calls.count) {
        lookahead_catch_up(lease);
        return;
    }
    holder->ticket = ++run->status.tickets;
    lease_forget_links(lease);
}

static struct lease *lease_of(struct comm *comm)
{
    if (!comm->lease) {
        size_t size = sizeof(struct lease) + (size_t)comm->endpoint_count * sizeof(struct member);
        comm->lease = arena_alloc_aligned(comm->run->arena, size);
        comm->lease->holder =
            (struct holder){.give_way = lease_give_way, .give_up_link = give_up_links, .yields = true};
        comm->lease->comm = comm;
    }
    return comm->lease;
}

/* The lease is in the cache, where the actor's places may not be. */
static inline struct place place_of(const struct actor *actor, int32_t slot)
{
    const struct lease *lease = actor->lease;
    return lease && lease->members[actor->lease_endpoint].slot == slot
               ? (struct place){lease->comm, actor->lease_endpoint, NULL}
               : actor->places[slot];
}

/* A compute is taken only on the way to a call whose links are held already. They would idle until then, and so be
 * more often asked for. */
static bool leads_to_leased_call(const struct actor *actor, const struct op *compute)
{
    const struct lease *lease = actor->lease;
    return lease && lease->links_key && cursor_left_in_block(&actor->cursor) > 1 && compute[1].kind == OP_COLLECTIVE &&
           compute[1].slot == lease->members[actor->lease_endpoint].slot;
}

bool lookahead_begin(struct actor *actor, const struct op *op)
{
    struct run *run = actor->run;
    if (op->kind == OP_COMPUTE && !leads_to_leased_call(actor, op))
        return false;
    op += op->kind == OP_COMPUTE;
    struct place place = place_of(actor, op->slot);
    if (!place.comm || place.comm->matches.count || actor->computing || !is_plain_collective(actor, op) ||
        run->options.lazy || run->view.lossless)
        return false;
    if (run->status.cosimulator_ps <= run_now(run)) /* it reads the ranks' totals when this instant ends */
        return false;
    struct lease *lease = lease_of(place.comm);
    if (lease->resting) {
        lease->resting--;
        return false;
    }
    if (!lease->holder.place)
        claims_enrol(run->shortcut_state->claims, &lease->holder);
    place.comm->lease_is_active = true;
    retire_ended_calls(lease, run_now(run));
    struct member *member = &lease->members[place.endpoint];
    member->actor = actor;
    member->slot = op->slot;
    member->stream = op->stream;
    member->is_contended = actor->contending;
    struct call_ahead *call = look_ahead(lease, place.endpoint, run_now(run));
    if (!member->op_count)
        return false;
    actor->is_ahead = true;
    actor->lease = lease;
    actor->lease_endpoint = place.endpoint;
    actor->lease_deadline_ps = time_add(run_now(run), place.comm->timeout_ps);
    run->status.watchdog_ps = MIN(run->status.watchdog_ps, actor->lease_deadline_ps);
    run_together(lease, call);
    return true;
}
