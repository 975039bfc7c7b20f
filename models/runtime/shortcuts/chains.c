#include "models/runtime/shortcuts/chains.h"

#include "models/runtime/match.h"
#include "models/runtime/shortcuts/lone_wire.h"
#include "models/runtime/shortcuts/shortcuts.h"

#include <string.h>

/* Wires that each pass on what the one before brings. */
struct chain {
    int32_t next;        /* the first that has not been worked out; -1 if all have */
    int64_t *arrival_ps; /* by chunk, at that one's sender */
};

struct chain_end {
    int32_t owed; /* its wires that have not been worked out */
    int64_t done_ps;
};

struct chained_call {
    struct holder holder;
    struct match *match;
    VEC(struct chain) chains;
    int64_t *arrivals_ps;     /* room for the chains' */
    struct chain_end *ends;   /* by endpoint */
    struct meter_span *spans; /* by wire */
    int32_t open_ends;
    int64_t last_arrival_ps;
    bool review_due;
};

struct chains {
    VEC(struct chained_call *) spare;
};

struct chains *chains_create(struct run *run)
{
    return NEW(run->arena, struct chains);
}

static struct run *run_of(const struct chained_call *call)
{
    return call->match->comm->run;
}

static bool has_shape(const struct wiring *wiring)
{
    int32_t count = wiring->wires.count ? wiring->wires.items[0].count : 0;
    if (count < 2 || wiring->request.plan->together)
        return false;
    VEC_EACH(wire, &wiring->wires) {
        const struct lane *lane = wire->lane;
        bool follows = wire->leaders.count == 2 && wire->lead == 1;
        bool in_order = lane->pieces == count && lane->slices == 1 && lane->first_piece == 0 && lane->piece_step == 1;
        if (wire->count != count || !in_order || wire->path_count != 1 || wire->from_endpoint < 0 ||
            wire->to_endpoint < 0 || wire->blockers != 2 || (wire->leaders.count && !follows) ||
            wire->followers.count > 1)
            return false;
    }
    for (int32_t endpoint = 0; endpoint < wiring->request.endpoint_count; endpoint++)
        if (!wiring->endpoint_wires[endpoint].count)
            return false;
    return true;
}

static void release(struct chained_call *call)
{
    struct run *run = run_of(call);
    claims_release(run->shortcut_state->claims, &call->holder);
    call->match->chained = NULL;
    VEC_PUSH(run->arena, &run->shortcut_state->chains->spare, call);
}

static void replay(struct holder *holder)
{
    struct chained_call *call = (struct chained_call *)holder;
    release(call);
    outcome_replay(run_of(call)->shortcut_state->outcomes, call->match);
}

static void charge(const struct chained_call *call)
{
    struct run *run = run_of(call);
    const struct wiring *wiring = call->match->wiring;
    struct tally *tally = &run->status.tallies[call->match->op->account];
    for (int32_t i = 0; i < wiring->wires.count; i++) {
        const struct wire *wire = &wiring->wires.items[i];
        int64_t bytes = wire->lane->length * wiring->request.plan->element_bytes;
        wire_charge(wire, wire->count, bytes, call->spans[i], run->engine->network->meter, tally);
    }
    tally->simulated += wiring->message_count;
    tally->last_arrival_ps = MAX(tally->last_arrival_ps, call->last_arrival_ps);
}

/* The argument of an endpoint's timer holds the low half of the ticket, and then the endpoint. */
static bool timer_holds(const struct chained_call *call, int64_t argument)
{
    return call->holder.place && (uint32_t)call->holder.ticket == (uint32_t)(argument >> 31);
}

static void on_endpoint_due(void *object, int64_t argument)
{
    struct chained_call *call = object;
    if (!timer_holds(call, argument))
        return;
    struct match *match = call->match;
    bool last = !--call->open_ends;
    if (last) {
        charge(call);
        release(call);
    }
    match_endpoint_done(match, (int32_t)(argument & INT32_MAX));
    if (last)
        match_finished(match);
}

bool chains_event_lapsed(const struct event *event)
{
    return event->handle == on_endpoint_due && !timer_holds(event->object, event->argument);
}

static void settle_end(struct chained_call *call, int32_t endpoint, int64_t done_ps)
{
    struct chain_end *end = &call->ends[endpoint];
    end->done_ps = MAX(end->done_ps, done_ps);
    if (!--end->owed)
        engine_at(run_of(call)->engine, end->done_ps,
                  (struct event){on_endpoint_due, call, (int64_t)(uint32_t)call->holder.ticket << 31 | endpoint});
}

static bool claim_until(struct chained_call *call, const struct path *path, int64_t until_ps)
{
    struct claims *claims = run_of(call)->shortcut_state->claims;
    for (const struct hop *hop = path->hops; hop < path->hops + path->contended_count; hop++) {
        if (!claims_take(claims, &call->holder, hop->link))
            return false;
        struct claim *claim = &claims->links[hop->link];
        claim->until_ps = claim->until_ps == TIME_NEVER ? until_ps : MAX(claim->until_ps, until_ps);
    }
    return true;
}

/* Turns the chunks' arrivals at a wire's sender into those at its receiver. Returns when the last has left. */
static int64_t pass_chunks(int64_t *arrival_ps, int32_t count, int64_t free_ps, int64_t busy_ps, int64_t latency_ps)
{
    for (int32_t chunk = 0; chunk < count; chunk++) {
        free_ps = MAX(free_ps, arrival_ps[chunk]) + busy_ps;
        arrival_ps[chunk] = free_ps + latency_ps;
    }
    return free_ps;
}

/* False if its links are not free, or its end might lie beyond the range of time. */
static bool work_out_wire(struct chained_call *call, const struct chain *chain, int64_t joined_ps)
{
    const struct wiring *wiring = call->match->wiring;
    const struct wire *wire = &wiring->wires.items[chain->next];
    const struct path *path = &wire->paths->path;
    uint64_t rate = fair_rate_alone(run_of(call)->engine->network, path);
    int32_t count = wire->count, longer = (int32_t)(wire->lane->length % count);
    int64_t busy_ps[2];
    for (int32_t extra = 0; extra < 2; extra++) {
        int64_t bytes = (wire->lane->length / count + extra) * wiring->request.plan->element_bytes;
        busy_ps[extra] = wire_busy_ps(wire, bytes, rate);
    }
    if (MAX(joined_ps, chain->arrival_ps[count - 1]) > TIME_NEVER / 2 ||
        time_add(busy_ps[1], path->latency_ps) > TIME_NEVER / 4 / count)
        return false;
    int64_t first_ps = MAX(joined_ps, chain->arrival_ps[0]) + wire->before_ps;
    int64_t left_ps = pass_chunks(chain->arrival_ps, longer, joined_ps, busy_ps[1], path->latency_ps);
    left_ps = pass_chunks(chain->arrival_ps + longer, count - longer, left_ps, busy_ps[0], path->latency_ps);
    if (!claim_until(call, path, left_ps))
        return false;
    call->spans[chain->next] = (struct meter_span){first_ps, left_ps};
    call->last_arrival_ps = MAX(call->last_arrival_ps, left_ps + path->latency_ps);
    settle_end(call, wire->from_endpoint, left_ps);
    settle_end(call, wire->to_endpoint, left_ps + path->latency_ps);
    return true;
}

/* At the end of an instant in which endpoints have started. */
static void on_review(void *object, int64_t ticket)
{
    struct chained_call *call = object;
    if (call->holder.ticket != ticket)
        return;
    call->review_due = false;
    const struct wiring *wiring = call->match->wiring;
    const int64_t *start_ps = call->match->start_ps;
    VEC_EACH(chain, &call->chains)
        while (chain->next >= 0) {
            const struct wire *wire = &wiring->wires.items[chain->next];
            int64_t both_ps = MAX(start_ps[wire->from_endpoint], start_ps[wire->to_endpoint]);
            if (both_ps == TIME_NEVER)
                break;
            if (!work_out_wire(call, chain, time_add(both_ps, wiring->request.plan->launch_ps))) {
                replay(&call->holder);
                return;
            }
            chain->next = wire->followers.count ? (int32_t)(wire - wiring->wires.items) + wire->to_follower : -1;
        }
}

static struct chained_call *begin(struct match *match)
{
    struct run *run = match->comm->run;
    struct arena *arena = run->arena;
    const struct wiring *wiring = match->wiring;
    struct chains *state = run->shortcut_state->chains;
    struct chained_call *call =
        state->spare.count ? state->spare.items[--state->spare.count] : NEW(arena, struct chained_call);
    size_t endpoints = (size_t)wiring->request.endpoint_count, chunks = (size_t)wiring->wires.items[0].count;
    *call = (struct chained_call){
        .holder.give_way = replay,
        .match = match,
        .chains = {call->chains.items, 0, call->chains.capacity},
        .arrivals_ps = call->arrivals_ps,
        .ends = arena_resize(arena, call->ends, endpoints, sizeof *call->ends),
        .spans = arena_resize(arena, call->spans, (size_t)wiring->wires.count, sizeof *call->spans),
        .open_ends = wiring->request.endpoint_count};
    for (size_t endpoint = 0; endpoint < endpoints; endpoint++)
        call->ends[endpoint] = (struct chain_end){.owed = wiring->endpoint_wires[endpoint].count};
    for (int32_t i = 0; i < wiring->wires.count; i++)
        if (!wiring->wires.items[i].leaders.count)
            VEC_PUSH(arena, &call->chains, (struct chain){.next = i});
    call->arrivals_ps = arena_resize(arena, call->arrivals_ps, (size_t)call->chains.count * chunks, sizeof(int64_t));
    VEC_EACH(chain, &call->chains)
        chain->arrival_ps =
            memset(call->arrivals_ps + (size_t)(chain - call->chains.items) * chunks, 0, chunks * sizeof(int64_t));
    claims_enrol(run->shortcut_state->claims, &call->holder);
    return call;
}

static bool suits(struct run *run, struct wiring *wiring)
{
    if (wiring->request.plan->all_needed || run->view.lossless)
        return false;
    wiring_refresh(wiring);
    return has_shape(wiring) && link_loads_all_fit(run->shortcut_state->loads, run->engine->network, wiring);
}

bool chains_take_over(struct match *match)
{
    struct run *run = match->comm->run;
    if (match->started == 1 && suits(run, match->wiring))
        match->chained = begin(match);
    struct chained_call *call = match->chained;
    if (!call)
        return false;
    if (!call->review_due)
        queue_push(&run->engine->queue, run_now(run), PHASE_LATE, (struct event){on_review, call, call->holder.ticket});
    call->review_due = true;
    return true;
}
