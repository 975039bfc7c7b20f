#include "models/runtime/shortcuts/lookahead.h"

#include "models/runtime/actor.h"
#include "models/runtime/comm.h"
#include "models/runtime/match.h"
#include "models/runtime/shortcuts/shortcuts.h"

#include <string.h>

/* A member looks no further ahead than this, which bounds both its memory and the work that catching up wastes. */
enum { OPS_AHEAD_MAX = 64 };
/* Catching up costs about as much as this many collectives save. */
enum { CATCH_UP_COST = 2, DEBT_MAX = 12 };

/* A collective that at least one member has reached ahead of the clock. */
struct call_ahead {
    const struct op *op;
    struct wiring *wiring;
    struct outcome *outcome; /* null until every member has */
    int32_t started, unpassed;
    int64_t first_ps, last_ps;
    int64_t start_ps[]; /* by endpoint */
};

struct op_ahead {
    const struct op *op;
    struct call_ahead *call; /* null for a compute */
    int64_t end_ps;          /* TIME_NEVER while it waits for other members */
};

/* The actor's own state stays as it was at `from_ps`, until the clock has passed the operations. */
struct member {
    struct lease *lease;
    struct actor *actor;
    struct cursor cursor; /* after its operations */
    VEC(struct op_ahead) ops;
    int64_t from_ps, next_sequence, ticket;
};

struct lease {
    struct holder holder;
    struct comm *comm;
    struct member *members;                      /* by endpoint */
    VEC(struct call_ahead *) calls, spare_calls; /* the first is the communicator's `first_sequence` */
    int32_t debt, resting;
};

static struct shortcuts *state_of(const struct lease *lease)
{
    return lease->comm->run->shortcut_state;
}

static void drop_first_call(struct lease *lease)
{
    struct call_ahead *call = lease->calls.items[0];
    if (call->outcome)
        call->outcome->users--;
    VEC_PUSH(lease->comm->run->arena, &lease->spare_calls, call);
    memmove(lease->calls.items, lease->calls.items + 1, (size_t)--lease->calls.count * sizeof *lease->calls.items);
}

/* Books the member's operations that end before `until_ps`. Returns how many those are. */
static int32_t pass_ops(struct member *member, int64_t until_ps)
{
    struct lease *lease = member->lease;
    struct comm *comm = lease->comm;
    int32_t count = 0;
    for (; count < member->ops.count && member->ops.items[count].end_ps < until_ps; count++) {
        const struct op_ahead *ahead = &member->ops.items[count];
        struct call_ahead *call = ahead->call;
        actor_book_op(member->actor, ahead->op, member->from_ps, call ? call->last_ps : 0, ahead->end_ps);
        member->from_ps = ahead->end_ps;
        comm->calls_made[member - lease->members] += call != NULL;
        if (!call || --call->unpassed)
            continue;
        outcome_charge(comm->run, call->wiring, call->outcome, call->first_ps, call->op->account);
        comm->first_sequence++;
        lease->debt -= lease->debt > 0;
        drop_first_call(lease);
    }
    return count;
}

static void on_member_due(void *object, int64_t ticket)
{
    struct member *member = object;
    if (member->ticket != ticket)
        return;
    struct actor *actor = member->actor;
    pass_ops(member, TIME_NEVER);
    const struct cursor passed = actor->cursor;
    actor->cursor = member->cursor;
    member->cursor = passed;
    member->ops.count = 0;
    actor->lease = NULL;
    actor_advance(actor);
}

bool lookahead_event_lapsed(const struct event *event)
{
    return event->handle == on_member_due && ((const struct member *)event->object)->ticket != event->argument;
}

/* Makes a match of the first call, with the starts that have come. */
static struct match *open_match(struct lease *lease, const struct call_ahead *call)
{
    struct comm *comm = lease->comm;
    int64_t sequence = comm->first_sequence + comm->matches.count;
    struct match *match = NULL;
    for (int32_t endpoint = 0; endpoint < comm->endpoint_count; endpoint++) {
        const struct member *member = &lease->members[endpoint];
        bool is_in_it = member->ops.count && member->ops.items->call == call;
        if (!is_in_it && comm->calls_made[endpoint] <= sequence)
            continue;
        match = match ? match : match_add(comm, call->op);
        match->wiring = call->wiring;
        match->start_ps[endpoint] = is_in_it ? member->from_ps : call->start_ps[endpoint];
        match->last_start_ps = MAX(match->last_start_ps, match->start_ps[endpoint]);
        match->started++;
    }
    return match;
}

static void resume_as_messages(struct lease *lease, struct match *match)
{
    bool together = match->wiring->request.plan->together;
    if (together && match->started < match->comm->endpoint_count)
        return;
    for (int32_t endpoint = 0; together && endpoint < match->comm->endpoint_count; endpoint++)
        match->start_ps[endpoint] = match->last_start_ps;
    outcome_replay(state_of(lease)->outcomes, match);
}

void lookahead_catch_up(struct lease *lease)
{
    struct comm *comm = lease->comm;
    struct member *const end = lease->members + comm->endpoint_count;
    if (lease->holder.place)
        claims_release(state_of(lease)->claims, &lease->holder);
    comm->lease_is_active = false;
    for (struct member *member = lease->members; member < end; member++) {
        if (!member->ops.count)
            continue;
        int32_t passed = pass_ops(member, run_now(comm->run));
        member->ops.items[0] = member->ops.items[passed];
        member->ops.count = 1;
        for (int32_t i = 0; i <= passed; i++) {
            cursor_peek(&member->actor->cursor);
            cursor_skip(&member->actor->cursor);
        }
    }
    if (lease->calls.count) {
        lease->debt = MIN(lease->debt + CATCH_UP_COST, DEBT_MAX);
        lease->resting = lease->debt > 2 * CATCH_UP_COST ? comm->endpoint_count << lease->debt : 0;
    }
    for (; lease->calls.count; drop_first_call(lease)) {
        struct match *match = open_match(lease, lease->calls.items[0]);
        if (match)
            resume_as_messages(lease, match);
    }
    for (struct member *member = lease->members; member < end; member++) {
        if (!member->ops.count)
            continue;
        member->ops.count = 0;
        member->ticket = 0;
        member->actor->lease = NULL;
        actor_reissue(member->actor, member->ops.items->op, member->from_ps);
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

/* Members finish a collective at different times, and the next starts among the early ones. The two never meet on a
 * link that only serves one endpoint, since that has to be done with the first before it joins the second. */
static bool lease_links(struct lease *lease, struct wiring *wiring)
{
    struct claims *claims = state_of(lease)->claims;
    VEC_EACH(wire, &wiring->wires)
        for (const struct wire_path *path = wire->paths; path && path < wire->paths + wire->path_count; path++)
            for (int32_t hop = 0; hop < path->path.contended_count; hop++) {
                int32_t link = path->path.hops[hop].link;
                int32_t endpoint = hop == 0 && wire->from_endpoint >= 0 ? wire->from_endpoint : wire->to_endpoint;
                if (!claims_take(claims, &lease->holder, link))
                    return false;
                struct claim *claim = &claims->links[link];
                if (endpoint < 0 || (claim->endpoint >= 0 && claim->endpoint != endpoint)) {
                    wiring->memo->lease_ticket = -1;
                    return false;
                }
                claim->endpoint = endpoint;
            }
    wiring->memo->lease_ticket = lease->holder.ticket;
    return true;
}

static bool is_plain_collective(const struct actor *actor, const struct op *op)
{
    return op->kind == OP_COLLECTIVE && !op->async && !op->contends && op->stream < actor->streams.count &&
           !actor->streams.items[op->stream].head;
}

/* Null unless the member's next collective can be worked out ahead. */
static struct call_ahead *call_for(struct member *member, const struct op *op)
{
    struct lease *lease = member->lease;
    struct comm *comm = lease->comm;
    if (!is_plain_collective(member->actor, op) || member->actor->places[op->slot].comm != comm || comm->matches.count)
        return NULL;
    int64_t index = member->next_sequence - comm->first_sequence;
    if (index < lease->calls.count)
        return calls_agree(lease->calls.items[index]->op->call, op->call, comm->member_count)
                   ? lease->calls.items[index]
                   : NULL;
    struct wiring *wiring = map_get(&comm->wirings, (uintptr_t)op->call);
    if (!wiring || memo_of(wiring)->lease_ticket < 0 || !wiring->request.plan->all_needed)
        return NULL;
    wiring_refresh(wiring);
    if (wiring->memo->lease_ticket != lease->holder.ticket && !lease_links(lease, wiring))
        return NULL;
    struct arena *arena = comm->run->arena;
    struct call_ahead *call =
        lease->spare_calls.count ? lease->spare_calls.items[--lease->spare_calls.count]
                                 : arena_alloc(arena, 1, sizeof *call + (size_t)comm->endpoint_count * sizeof(int64_t));
    *call = (struct call_ahead){op, wiring, .unpassed = comm->endpoint_count, .first_ps = TIME_NEVER};
    VEC_PUSH(arena, &lease->calls, call);
    return call;
}

/* Every member has reached it. False if it would not end in time, or at all. */
static bool work_out(struct lease *lease, struct call_ahead *call)
{
    const struct comm *comm = lease->comm;
    int64_t deadline_ps = time_add(call->first_ps, comm->timeout_ps);
    for (int32_t endpoint = 0; call->wiring->request.plan->together && endpoint < comm->endpoint_count; endpoint++)
        call->first_ps = call->start_ps[endpoint] = call->last_ps;
    bool learned = false;
    struct outcome *outcome = outcome_find(state_of(lease)->outcomes, call->wiring, call->start_ps, call->first_ps,
                                           call->op->account, &learned);
    if (!outcome || time_add(call->first_ps, outcome->end_ps) >= deadline_ps)
        return false;
    call->outcome = outcome;
    outcome->users++;
    for (int32_t endpoint = 0; endpoint < comm->endpoint_count; endpoint++) {
        struct member *member = &lease->members[endpoint];
        member->ops.items[member->ops.count - 1].end_ps = call->first_ps + outcome->done_ps[endpoint];
    }
    return true;
}

/* Takes the member on from `time_ps` to its next collective, which it returns; or to anything else, and sets its event.
 */
static struct call_ahead *look_ahead(struct member *member, int64_t time_ps)
{
    struct actor *actor = member->actor;
    struct run *run = actor->run;
    for (const struct op *op; member->ops.count < OPS_AHEAD_MAX && (op = cursor_peek(&member->cursor));) {
        struct op_ahead ahead = {op, NULL, TIME_NEVER};
        if (op->kind == OP_COMPUTE && !op->async && !op->contends)
            ahead.end_ps = actor_compute_end_ps(actor, op, actor->issued + member->ops.count, time_ps);
        else
            ahead.call = call_for(member, op);
        if (!ahead.call && ahead.end_ps == TIME_NEVER)
            break;
        cursor_skip(&member->cursor);
        VEC_PUSH(run->arena, &member->ops, ahead);
        struct call_ahead *call = ahead.call;
        if (call) {
            member->next_sequence++;
            call->start_ps[member - member->lease->members] = time_ps;
            call->first_ps = MIN(call->first_ps, time_ps);
            call->last_ps = MAX(call->last_ps, time_ps);
            call->started++;
            return call;
        }
        time_ps = ahead.end_ps;
    }
    if (member->ops.count)
        engine_at(run->engine, time_ps, (struct event){on_member_due, member, member->ticket = ++run->status.tickets});
    return NULL;
}

static struct lease *lease_of(struct comm *comm)
{
    struct arena *arena = comm->run->arena;
    if (!comm->lease) {
        comm->lease = NEW(arena, struct lease);
        *comm->lease = (struct lease){{.give_way = give_way, .yields = true},
                                      comm,
                                      .members = NEW_ARRAY(arena, struct member, comm->endpoint_count)};
        for (int32_t endpoint = 0; endpoint < comm->endpoint_count; endpoint++)
            comm->lease->members[endpoint] = (struct member){comm->lease, .cursor.arena = arena};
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
    struct member *member = &lease->members[place.endpoint];
    member->actor = actor;
    member->from_ps = run_now(run);
    member->next_sequence = place.comm->calls_made[place.endpoint];
    cursor_assign(&member->cursor, &actor->cursor);
    struct call_ahead *call = look_ahead(member, member->from_ps);
    if (!call)
        return false;
    actor->lease = lease;
    actor->lease_deadline_ps = time_add(member->from_ps, place.comm->timeout_ps);
    run->status.watchdog_ps = MIN(run->status.watchdog_ps, actor->lease_deadline_ps);
    while (call && call->started == place.comm->endpoint_count) {
        if (!work_out(lease, call)) {
            lookahead_catch_up(lease);
            break;
        }
        call = NULL;
        for (member = lease->members; member < lease->members + place.comm->endpoint_count; member++) {
            struct call_ahead *next = look_ahead(member, member->ops.items[member->ops.count - 1].end_ps);
            call = next ? next : call;
        }
    }
    return true;
}
