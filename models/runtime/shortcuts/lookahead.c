#include "models/runtime/shortcuts/lookahead.h"

#include "models/runtime/actor.h"
#include "models/runtime/comm.h"
#include "models/runtime/match.h"
#include "models/runtime/shortcuts/components/split.h"
#include "models/runtime/shortcuts/shortcuts.h"

#include <string.h>

/* A member looks no further ahead than this, which bounds the work that catching up wastes. */
enum { OPS_AHEAD_MAX = 64 };
/* Catching up costs about as much as this many collectives save. */
enum { CATCH_UP_COST = 2, DEBT_MAX = 12 };
enum { CALLS_REMEMBERED = 4, MEMBERS_FETCHED = 8, CALLS_FETCHED = 4 };

/* A collective that at least one member has reached ahead of the clock. */
struct call_ahead {
    const struct op *op;
    struct wiring *wiring;
    struct outcome *outcome; /* null until every member has */
    int32_t started;
    bool by_one_op; /* every member so far has come by `op` itself, and so is in the same block */
    int64_t first_ps, last_ps;
    int64_t start_ps[]; /* by endpoint */
};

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
    } leased[CALLS_REMEMBERED]; /* the latest whose links it was found to hold */
    struct member members[];    /* by endpoint */
};

static struct shortcuts *state_of(const struct lease *lease)
{
    return lease->comm->run->shortcut_state;
}

static void drop_first_calls(struct lease *lease, int32_t count)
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

static void retire_first_calls(struct lease *lease, int32_t count)
{
    for (int32_t i = 0; i < count; i++) {
        const struct call_ahead *call = lease->calls.items[i];
        charges_add(&state_of(lease)->charges, &call->wiring->memo->uncharged, call->wiring, call->outcome,
                    call->first_ps, call->op->account);
    }
    lease->comm->first_sequence += count;
    lease->debt = MAX(lease->debt - count, 0);
    drop_first_calls(lease, count);
}

static bool ends_before(const struct call_ahead *call, int64_t time_ps)
{
    return call->outcome && call->first_ps + call->outcome->end_ps < time_ps;
}

static void retire_ended_calls(struct lease *lease, int64_t now_ps)
{
    int32_t count = 0;
    while (count < lease->calls.count && ends_before(lease->calls.items[count], now_ps))
        count++;
    if (count)
        retire_first_calls(lease, count);
}

static void on_member_due(void *object, int64_t ticket)
{
    struct member *member = object;
    if (member->ticket != ticket)
        return;
    struct actor *actor = member->actor;
    member->op_count = 0;
    actor->lease = NULL;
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

/* Takes back the operations that the clock has not passed. The first of those stays as the member's only one, and as
 * the next at its cursor; `end_ps` is then its start. */
static void rewind_member(struct lease *lease, int32_t endpoint)
{
    struct comm *comm = lease->comm;
    struct member *member = &lease->members[endpoint];
    struct actor *actor = member->actor;
    do {
        struct op_span span = {cursor_back(&actor->cursor), .end_ps = member->end_ps};
        if (span.op->kind == OP_COLLECTIVE) {
            const struct call_ahead *call = lease->calls.items[--comm->calls_made[endpoint] - comm->first_sequence];
            span.start_ps = call->start_ps[endpoint];
            span.matched_ps = call->last_ps;
        } else {
            span.start_ps = span.end_ps - actor_compute_takes_ps(actor, span.op, actor->issued - 1);
        }
        if (span.end_ps != TIME_NEVER)
            actor_book_op(actor, span, -1);
        member->end_ps = span.start_ps;
    } while (--member->op_count && member->end_ps >= run_now(comm->run));
    member->op_count = 1;
}

static int32_t calls_that_all_have_passed(const struct lease *lease)
{
    const struct comm *comm = lease->comm;
    int64_t count = lease->calls.count;
    for (int32_t endpoint = 0; endpoint < comm->endpoint_count; endpoint++)
        count = MIN(count, comm->calls_made[endpoint] - comm->first_sequence);
    return (int32_t)count;
}

/* Makes a match of the first call, with the starts that have come. Null if none has. */
static struct match *open_match(struct lease *lease, const struct call_ahead *call)
{
    struct comm *comm = lease->comm;
    int64_t sequence = comm->first_sequence + comm->matches.count;
    struct match *match = NULL;
    for (int32_t endpoint = 0; endpoint < comm->endpoint_count; endpoint++) {
        const struct member *member = &lease->members[endpoint];
        bool is_in_it = member->op_count && comm->calls_made[endpoint] == sequence &&
                        cursor_peek(&member->actor->cursor)->kind == OP_COLLECTIVE;
        if (!is_in_it && comm->calls_made[endpoint] <= sequence)
            continue;
        match = match ? match : match_add(comm, call->op);
        match->wiring = call->wiring;
        match->start_ps[endpoint] = call->start_ps[endpoint];
        match->last_start_ps = MAX(match->last_start_ps, match->start_ps[endpoint]);
        match->started++;
    }
    return match;
}

static void resume_as_messages(struct match *match)
{
    bool together = match->wiring->together;
    if (together && match->started < match->comm->endpoint_count)
        return;
    for (int32_t endpoint = 0; together && endpoint < match->comm->endpoint_count; endpoint++)
        match->start_ps[endpoint] = match->last_start_ps;
    split_or_replay(match);
}

void lookahead_catch_up(struct lease *lease)
{
    struct comm *comm = lease->comm;
    if (lease->holder.place)
        claims_release(state_of(lease)->claims, &lease->holder);
    comm->lease_is_active = false;
    lease->links_key = 0;
    memset(lease->leased, 0, sizeof lease->leased);
    for (int32_t endpoint = 0; endpoint < comm->endpoint_count; endpoint++)
        if (lease->members[endpoint].op_count)
            rewind_member(lease, endpoint);
    retire_first_calls(lease, calls_that_all_have_passed(lease));
    if (lease->calls.count) {
        lease->debt = MIN(lease->debt + CATCH_UP_COST, DEBT_MAX);
        lease->resting = lease->debt > 2 * CATCH_UP_COST ? comm->endpoint_count << lease->debt : 0;
    }
    for (; lease->calls.count; drop_first_calls(lease, 1)) {
        struct match *match = open_match(lease, lease->calls.items[0]);
        if (match)
            resume_as_messages(match);
    }
    for (struct member *member = lease->members; member < lease->members + comm->endpoint_count; member++) {
        if (!member->op_count)
            continue;
        struct actor *actor = member->actor;
        const struct op *op = cursor_peek(&actor->cursor);
        cursor_skip(&actor->cursor);
        member->op_count = 0;
        member->ticket = 0;
        actor->lease = NULL;
        actor_reissue(actor, op, member->end_ps);
    }
}

static void give_way(struct holder *holder)
{
    lookahead_catch_up((struct lease *)holder);
}

void lookahead_catch_up_all(struct run *run)
{
    const struct claims *claims = run->shortcut_state->claims;
    for (int32_t i = claims->holders.count - 1; i >= 0; i--)
        if (claims->holders.items[i]->give_way == give_way)
            give_way(claims->holders.items[i]);
}

static inline bool holds_host_alone(const struct op *op)
{
    return !op->async && !op->contends;
}

static bool is_plain_collective(const struct actor *actor, const struct op *op)
{
    return op->kind == OP_COLLECTIVE && holds_host_alone(op) && op->stream < actor->streams.count &&
           actor->streams.items[op->stream].ended == actor->streams.items[op->stream].issued;
}

/* Null unless the lease holds its links. */
static struct wiring *leased_wiring(struct lease *lease, const struct call *call)
{
    for (int32_t i = 0; i < CALLS_REMEMBERED; i++)
        if (lease->leased[i].call == call)
            return lease->leased[i].wiring;
    struct wiring *wiring = map_get(&lease->comm->wirings, (uintptr_t)call);
    if (!wiring)
        return NULL;
    const struct leasing *leasing = &memo_of(wiring)->leasing;
    if (leasing->ticket != lease->holder.ticket &&
        (leasing->refused || !lease_links(state_of(lease)->claims, &lease->holder, &lease->links_key, wiring)))
        return NULL;
    memmove(lease->leased + 1, lease->leased, sizeof lease->leased - sizeof *lease->leased);
    lease->leased[0] = (struct leased_call){call, wiring};
    return wiring;
}

static struct call_ahead *add_call(struct lease *lease, const struct op *op)
{
    const struct comm *comm = lease->comm;
    struct wiring *wiring = leased_wiring(lease, op->call);
    if (!wiring)
        return NULL;
    struct arena *arena = comm->run->arena;
    struct call_ahead *call =
        lease->spare_calls.count ? lease->spare_calls.items[--lease->spare_calls.count]
                                 : arena_alloc(arena, 1, sizeof *call + (size_t)comm->endpoint_count * sizeof(int64_t));
    *call = (struct call_ahead){.op = op, .wiring = wiring, .by_one_op = true};
    VEC_PUSH(arena, &lease->calls, call);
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

/* Every member has reached it. False if it would not end in time, or at all. */
static bool work_out(struct lease *lease, struct call_ahead *call)
{
    const struct comm *comm = lease->comm;
    int64_t first_ps = call->start_ps[0], last_ps = first_ps;
    for (int32_t endpoint = 1; endpoint < comm->endpoint_count; endpoint++) {
        first_ps = MIN(first_ps, call->start_ps[endpoint]);
        last_ps = MAX(last_ps, call->start_ps[endpoint]);
    }
    if (last_ps == TIME_NEVER)
        return false;
    int64_t deadline_ps = time_add(first_ps, comm->timeout_ps);
    call->first_ps = call->wiring->together ? last_ps : first_ps;
    call->last_ps = last_ps;
    const struct shortcuts *state = state_of(lease);
    bool learned = false;
    struct outcome *outcome =
        call->first_ps == last_ps
            ? outcome_of_equal_starts(state->outcomes, state->link_epoch, call->wiring, last_ps, call->op->account)
            : outcome_find(state->outcomes, call->wiring, call->start_ps, first_ps, call->op->account, &learned);
    if (!outcome || time_add(call->first_ps, outcome->end_ps) >= deadline_ps)
        return false;
    call->outcome = outcome;
    outcome->users++;
    return true;
}

/* Takes the member on from that time to its next collective, which it returns; or to anything else, and sets its event.
 */
static inline __attribute__((always_inline)) struct call_ahead *look_ahead(struct lease *lease, int32_t endpoint,
                                                                           int64_t time_ps)
{
    struct member *member = &lease->members[endpoint];
    struct actor *actor = member->actor;
    const struct op *op;
    while (member->op_count < OPS_AHEAD_MAX && (op = cursor_peek(&actor->cursor)) && holds_host_alone(op)) {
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

static inline int64_t done_ps(const struct call_ahead *call, int32_t endpoint)
{
    return call->first_ps + call->outcome->done_ps[endpoint];
}

static inline struct op_span span_in(const struct call_ahead *call, const struct op *op, int32_t endpoint)
{
    return (struct op_span){op, call->start_ps[endpoint], call->last_ps, done_ps(call, endpoint)};
}

/* The call that follows one in its block, which ends there, after at most a compute. */
static struct call_ahead *add_following_call(struct lease *lease, const struct call_ahead *call, const struct op *end)
{
    const struct op *op = call->op + 1;
    op += op < end && op->kind == OP_COMPUTE && holds_host_alone(op);
    bool follows = op < end && op->kind == OP_COLLECTIVE && holds_host_alone(op) && op->slot == call->op->slot &&
                   op->stream == call->op->stream && call == lease->calls.items[lease->calls.count - 1];
    return follows ? add_call(lease, op) : NULL;
}

/* Takes all the members from the one call to the other, but not their cursors. False if they must go one by one. */
static bool go_on_to(struct lease *lease, const struct call_ahead *call, struct call_ahead *next)
{
    const struct op *compute = call->op + 1 < next->op ? call->op + 1 : NULL;
    int32_t count = lease->comm->endpoint_count;
    for (int32_t endpoint = 0; endpoint < count; endpoint++) {
        const struct actor *actor = lease->members[endpoint].actor;
        int64_t takes_ps = compute ? actor_compute_takes_ps(actor, compute, actor->issued + 1) : 0;
        next->start_ps[endpoint] = time_add(done_ps(call, endpoint), takes_ps);
    }
    if (!work_out(lease, next))
        return false;
    next->started = count;
    for (int32_t endpoint = 0; endpoint < count; endpoint++) {
        struct actor *actor = lease->members[endpoint].actor;
        struct op_span span = span_in(call, call->op, endpoint);
        actor_book_op(actor, span, 1);
        if (compute)
            actor_book_op(actor, (struct op_span){compute, span.end_ps, .end_ps = next->start_ps[endpoint]}, 1);
    }
    return true;
}

/* Members that are all in a call by one operation need their program read only once, for the rest of its block. Returns
 * the call that they come to, which has been worked out. */
static struct call_ahead *go_through_block(struct lease *lease, struct call_ahead *call)
{
    const struct op *first = call->op;
    const struct op *end = first + 1 + MIN(cursor_left_in_block(&lease->members->actor->cursor), OPS_AHEAD_MAX);
    int32_t calls = 0;
    for (struct call_ahead *next; (next = add_following_call(lease, call, end)) && go_on_to(lease, call, next); calls++)
        call = next;
    for (int32_t endpoint = 0; calls && endpoint < lease->comm->endpoint_count; endpoint++) {
        struct member *member = &lease->members[endpoint];
        cursor_skip_some(&member->actor->cursor, (int32_t)(call->op - first));
        member->op_count += (int32_t)(call->op - first);
        member->call_op = call->op;
        lease->comm->calls_made[endpoint] += calls;
    }
    return call;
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
        const struct call_ahead *ended = call->by_one_op ? go_through_block(lease, call) : call;
        call = NULL;
        for (int32_t endpoint = 0; endpoint < count; endpoint++) {
            const struct member *member = &lease->members[endpoint];
            struct op_span span = span_in(ended, member->call_op, endpoint);
            actor_book_op(member->actor, span, 1);
            struct call_ahead *next = look_ahead(lease, endpoint, span.end_ps);
            call = next ? next : call;
        }
    }
}

static struct lease *lease_of(struct comm *comm)
{
    if (!comm->lease) {
        size_t size = sizeof(struct lease) + (size_t)comm->endpoint_count * sizeof(struct member);
        comm->lease = arena_alloc_aligned(comm->run->arena, size);
        comm->lease->holder = (struct holder){.give_way = give_way, .yields = true};
        comm->lease->comm = comm;
    }
    return comm->lease;
}

bool lookahead_begin(struct actor *actor, const struct op *op)
{
    struct run *run = actor->run;
    struct place place = actor->places[op->slot];
    if (!place.comm || place.comm->matches.count || actor->computing || !is_plain_collective(actor, op) ||
        run->options.lazy || run->view.lossless)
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
    struct call_ahead *call = look_ahead(lease, place.endpoint, run_now(run));
    if (!call)
        return false;
    actor->lease = actor->latest_lease = lease;
    actor->lease_deadline_ps = time_add(run_now(run), place.comm->timeout_ps);
    run->status.watchdog_ps = MIN(run->status.watchdog_ps, actor->lease_deadline_ps);
    run_together(lease, call);
    return true;
}

void lookahead_fetch_ahead(const struct lease *lease, int32_t step)
{
    if (step == 0) {
        prefetch(lease, sizeof *lease + MEMBERS_FETCHED * sizeof(struct member));
        return;
    }
    if (step == 1) {
        prefetch(lease->comm, sizeof *lease->comm + MEMBERS_FETCHED * sizeof(int64_t));
        prefetch(lease->calls.items, 1);
        prefetch(lease->spare_calls.items, 1);
    }
    for (const struct leased_call *leased = lease->leased; leased < lease->leased + CALLS_REMEMBERED; leased++)
        if (leased->wiring)
            prefetch(step == 1 ? (const void *)leased->wiring : leased->wiring->memo, CACHE_LINE + 1);
    for (int32_t i = 0; step == 2 && i < MIN(lease->calls.count, CALLS_FETCHED); i++)
        prefetch(lease->calls.items[i], sizeof(struct call_ahead) + MEMBERS_FETCHED * sizeof(int64_t) + CACHE_LINE);
    if (step == 2 && lease->spare_calls.count)
        prefetch(lease->spare_calls.items[lease->spare_calls.count - 1], 3 * CACHE_LINE);
}
