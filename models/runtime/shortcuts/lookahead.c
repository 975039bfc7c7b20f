#include "models/runtime/shortcuts/lookahead.h"

#include "models/runtime/actor.h"
#include "models/runtime/comm.h"
#include "models/runtime/match.h"
#include "models/runtime/shortcuts/components/split.h"
#include "models/runtime/shortcuts/shortcuts.h"

/* A member looks no further ahead than this, which bounds the work that catching up wastes. */
enum { OPS_AHEAD_MAX = 64 };
/* Catching up costs about as much as this many collectives save. */
enum { CATCH_UP_COST = 2, DEBT_MAX = 12 };
enum { MEMBERS_FETCHED = 8, CALLS_FETCHED = 4 };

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
    uint64_t links_key;      /* see lease_links */
    struct member members[]; /* by endpoint */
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
        outcome_charge(state_of(lease)->outcomes, &call->wiring->memo->unmetered, call->wiring, call->outcome,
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

static struct call_ahead *add_call(struct lease *lease, const struct op *op)
{
    struct comm *comm = lease->comm;
    struct wiring *wiring = map_get(&comm->wirings, (uintptr_t)op->call);
    if (!wiring)
        return NULL;
    const struct leasing *leasing = &memo_of(wiring)->leasing;
    if (leasing->ticket != lease->holder.ticket &&
        (leasing->refused || !lease_links(state_of(lease)->claims, &lease->holder, &lease->links_key, wiring)))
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
    int64_t deadline_ps = time_add(first_ps, comm->timeout_ps);
    call->first_ps = call->wiring->together ? last_ps : first_ps;
    call->last_ps = last_ps;
    bool learned = false;
    struct outcome *outcome =
        outcome_find(state_of(lease)->outcomes, call->wiring, call->first_ps < last_ps ? call->start_ps : NULL,
                     call->first_ps, call->op->account, &learned);
    if (!outcome || time_add(call->first_ps, outcome->end_ps) >= deadline_ps)
        return false;
    call->outcome = outcome;
    outcome->users++;
    return true;
}

static inline void enter_call(struct lease *lease, int32_t endpoint, struct call_ahead *call, int64_t start_ps)
{
    lease->comm->calls_made[endpoint]++;
    call->start_ps[endpoint] = start_ps;
    call->started++;
    lease->members[endpoint].end_ps = TIME_NEVER;
}

/* Takes the member on from that time to its next collective, which it returns; or to anything else, and sets its event.
 */
static struct call_ahead *look_ahead(struct lease *lease, int32_t endpoint, int64_t time_ps)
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
            enter_call(lease, endpoint, call, time_ps);
            member->call_op = op;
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

/* For members that are all in one call by one operation: the next, if it follows in that block after at most a compute.
 */
static struct call_ahead *next_call_of_all(struct lease *lease, const struct call_ahead *call)
{
    const struct op *op = call->op + 1, *end = op + cursor_left_in_block(&lease->members->actor->cursor);
    op += op < end && op->kind == OP_COMPUTE && holds_host_alone(op);
    return op < end && op->kind == OP_COLLECTIVE && holds_host_alone(op) ? call_for(lease, 0, op) : NULL;
}

/* As look_ahead, but to a call that next_call_of_all gave, with no need to read the member's program. */
static inline bool go_straight_to(struct lease *lease, int32_t endpoint, struct call_ahead *call, int64_t time_ps)
{
    struct member *member = &lease->members[endpoint];
    struct actor *actor = member->actor;
    const struct op *compute = member->call_op + 1 < call->op ? member->call_op + 1 : NULL;
    int64_t start_ps = compute ? time_add(time_ps, actor_compute_takes_ps(actor, compute, actor->issued)) : time_ps;
    if (member->op_count >= OPS_AHEAD_MAX || start_ps == TIME_NEVER)
        return false;
    if (compute)
        actor_book_op(actor, (struct op_span){compute, time_ps, .end_ps = start_ps}, 1);
    cursor_skip_some(&actor->cursor, compute ? 2 : 1);
    member->op_count += compute ? 2 : 1;
    member->call_op = call->op;
    enter_call(lease, endpoint, call, start_ps);
    return true;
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
        const struct call_ahead *ended = call;
        struct call_ahead *of_all = ended->by_one_op ? next_call_of_all(lease, ended) : NULL;
        call = of_all;
        for (int32_t endpoint = 0; endpoint < count; endpoint++) {
            const struct member *member = &lease->members[endpoint];
            struct op_span span = {member->call_op, ended->start_ps[endpoint], ended->last_ps,
                                   ended->first_ps + ended->outcome->done_ps[endpoint]};
            actor_book_op(member->actor, span, 1);
            if (of_all && go_straight_to(lease, endpoint, of_all, span.end_ps))
                continue;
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
    } else if (step == 1) {
        prefetch(lease->comm, sizeof *lease->comm + MEMBERS_FETCHED * sizeof(int64_t));
        prefetch(lease->calls.items, 1);
        prefetch(lease->spare_calls.items, 1);
    } else if (step == 2) {
        prefetch(lease->comm->wirings.entries, MIN(lease->comm->wirings.capacity, 16) * sizeof(struct map_entry));
    }
    for (int32_t i = 0; step >= 2 && i < MIN(lease->calls.count, CALLS_FETCHED); i++) {
        const struct call_ahead *call = lease->calls.items[i];
        if (step == 2)
            prefetch(call, sizeof *call + MEMBERS_FETCHED * sizeof(int64_t) + CACHE_LINE);
        else
            prefetch(step == 3 ? (const void *)call->wiring : call->wiring->memo, CACHE_LINE + 1);
    }
}
