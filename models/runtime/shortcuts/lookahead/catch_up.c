/* Puts the members of a lease back into the operations that they would be in by the clock. */
#include "models/runtime/actor.h"
#include "models/runtime/match.h"
#include "models/runtime/shortcuts/components/split.h"
#include "models/runtime/shortcuts/lookahead/lease.h"
#include "models/runtime/shortcuts/lookahead/lookahead.h"

/* Catching up costs about as much as this many collectives save. */
enum { CATCH_UP_COST = 2, DEBT_MAX = 12 };

/* Takes back the member's latest operation, or its latest async call with the two that follow. Returns its start. */
static int64_t take_back(struct lease *lease, int32_t endpoint)
{
    struct comm *comm = lease->comm;
    struct member *member = &lease->members[endpoint];
    struct actor *actor = member->actor;
    struct op_span span = {cursor_back(&actor->cursor), .end_ps = member->end_ps};
    member->op_count--;
    if (span.op->kind == OP_COMPUTE) {
        span.start_ps = span.end_ps - actor_compute_takes_ps(actor, span.op, actor->issued - 1);
        actor_book_op(actor, span, -1);
        return span.start_ps;
    }
    const struct call_ahead *call = lease->calls.items[--comm->calls_made[endpoint] - comm->first_sequence];
    if (span.op->kind == OP_WAIT) {
        cursor_back(&actor->cursor);
        member->op_count -= 2;
        member_book_overlap(member, call_span(call, cursor_back(&actor->cursor), endpoint), -1);
    } else if (span.end_ps != TIME_NEVER) {
        actor_book_op(actor, call_span(call, span.op, endpoint), -1);
    }
    return call_start_ps(call, endpoint);
}

/* For a member whose next operation has started. If that is an async call which has ended, takes it past that. */
static void pass_ended_call(struct lease *lease, int32_t endpoint)
{
    struct comm *comm = lease->comm;
    struct member *member = &lease->members[endpoint];
    struct actor *actor = member->actor;
    member->ended_ps = TIME_NEVER;
    if (!cursor_peek(&actor->cursor)->async)
        return;
    const struct call_ahead *call = lease->calls.items[comm->calls_made[endpoint] - comm->first_sequence];
    if (!call->outcome || call_done_ps(call, endpoint) >= run_now(comm->run))
        return;
    comm->calls_made[endpoint]++;
    actor_book_record(actor, call_span(call, cursor_take(&actor->cursor), endpoint), 1);
    actor_count_issued(actor, 1);
    member->ended_ps = call_done_ps(call, endpoint);
    actor->last_ps = MAX(actor->last_ps, member->ended_ps);
}

/* Takes back the operations that the clock has not passed. The first of those stays as the member's only one, and as
 * the next at its cursor; `end_ps` is then its start. */
static void rewind_member(struct lease *lease, int32_t endpoint)
{
    struct member *member = &lease->members[endpoint];
    do
        member->end_ps = take_back(lease, endpoint);
    while (member->op_count && member->end_ps >= run_now(lease->comm->run));
    member->op_count = 1;
    pass_ended_call(lease, endpoint);
}

static void resume_member(struct member *member)
{
    struct actor *actor = member->actor;
    member->op_count = 0;
    member->ticket = 0;
    actor->is_ahead = false;
    if (member->ended_ps == TIME_NEVER)
        actor_reissue(actor, cursor_take(&actor->cursor), member->end_ps);
    const struct op *op = cursor_last(&actor->cursor);
    if (op->async) {
        struct overlap overlap = member_overlap(member, op, actor->issued, member->end_ps);
        overlap_resume(actor, &overlap, member->ended_ps);
    }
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
        match->start_ps[endpoint] = call_start_ps(call, endpoint);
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
    lease_forget_links(lease);
    for (int32_t endpoint = 0; endpoint < comm->endpoint_count; endpoint++)
        if (lease->members[endpoint].op_count)
            rewind_member(lease, endpoint);
    lease_retire_calls(lease, calls_that_all_have_passed(lease));
    if (lease->calls.count) {
        lease->debt = MIN(lease->debt + CATCH_UP_COST, DEBT_MAX);
        lease->resting = lease->debt > 2 * CATCH_UP_COST ? comm->endpoint_count << lease->debt : 0;
    }
    for (; lease->calls.count; lease_drop_calls(lease, 1)) {
        struct match *match = open_match(lease, lease->calls.items[0]);
        if (match)
            resume_as_messages(match);
    }
    for (struct member *member = lease->members; member < lease->members + comm->endpoint_count; member++)
        if (member->op_count)
            resume_member(member);
}

void lease_give_way(struct holder *holder)
{
    lookahead_catch_up((struct lease *)holder);
}

void lookahead_catch_up_all(struct run *run)
{
    const struct claims *claims = run->shortcut_state->claims;
    for (int32_t i = claims->holders.count - 1; i >= 0; i--)
        if (claims->holders.items[i]->give_way == lease_give_way)
            lease_give_way(claims->holders.items[i]);
}
