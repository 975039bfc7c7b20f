#include "models/runtime/shortcuts/reuse.h"

#include "models/runtime/match.h"
#include "models/runtime/shortcuts/components/split.h"
#include "models/runtime/shortcuts/endpoint_links.h"
#include "models/runtime/shortcuts/fetch_ahead.h"
#include "models/runtime/shortcuts/shortcuts.h"

struct deferral {
    struct holder holder;
    struct match *match;
    int64_t first_start_ps;
    bool review_due, learned;
    int32_vec newcomers; /* endpoints that started since the last review */
    int32_t endpoints_started;
    struct outcome *outcome; /* null until every endpoint has started */
};

static struct shortcuts *state_of(const struct deferral *deferral)
{
    return deferral->match->comm->run->shortcut_state;
}

static void release(struct deferral *deferral)
{
    claims_release(state_of(deferral)->claims, &deferral->holder);
    if (deferral->outcome)
        outcome_release(deferral->outcome);
}

static void replay(struct holder *holder)
{
    struct deferral *deferral = (struct deferral *)holder;
    struct memo *memo = deferral->match->wiring->memo;
    if (deferral->learned && ++memo->wasted > 1)
        memo->resting = 1 << MIN(memo->wasted, 20);
    release(deferral);
    split_or_replay(deferral->match);
}

static bool claim_all(struct deferral *deferral)
{
    const int32_vec *links = wiring_links(deferral->match->wiring);
    for (int32_t i = 0; i < deferral->match->wiring->contended_count; i++)
        if (!claims_take(state_of(deferral)->claims, &deferral->holder, links->items[i]))
            return false;
    return true;
}

/* Claims only the lanes that both ends have reached: a late member may still be using its links for something else. */
static bool claim_newcomers(struct deferral *deferral)
{
    const struct match *match = deferral->match;
    struct claims *claims = state_of(deferral)->claims;
    const struct endpoint_links *needs = endpoint_links_of(match->wiring, &match->wiring->memo->endpoint_links);
    VEC_EACH(endpoint, &deferral->newcomers)
        for (int32_t i = needs->first[*endpoint]; i < needs->first[*endpoint + 1]; i++) {
            struct endpoint_link need = needs->links.items[i];
            bool is_reached = need.other < 0 || match->start_ps[need.other] != TIME_NEVER;
            if (is_reached && !claims_take(claims, &deferral->holder, need.link))
                return false;
        }
    return true;
}

/* The argument of an endpoint's timer holds the low half of the ticket, and then the endpoint. */
static bool endpoint_timer_holds(const struct deferral *deferral, int64_t argument)
{
    return deferral->holder.place && (uint32_t)deferral->holder.ticket == (uint32_t)(argument >> 31);
}

static void on_endpoint_due(void *object, int64_t argument)
{
    struct deferral *deferral = object;
    if (endpoint_timer_holds(deferral, argument))
        match_endpoint_done(deferral->match, (int32_t)(argument & INT32_MAX));
}

struct task *reuse_task_of_event(const struct event *event)
{
    const struct deferral *deferral = event->object;
    return event->handle == on_endpoint_due ? deferral->match->tasks[event->argument & INT32_MAX] : NULL;
}

static void on_end_due(void *object, int64_t ticket)
{
    struct deferral *deferral = object;
    if (deferral->holder.ticket != ticket)
        return;
    struct match *match = deferral->match;
    struct run *run = match->comm->run;
    const struct outcome *outcome = deferral->outcome;
    charges_add(&run->shortcut_state->charges, &match->wiring->memo->uncharged, match->wiring, outcome,
                deferral->first_start_ps, match->op->account);
    outcome_charge_holdups(match, &outcome->holdups);
    if (!deferral->learned && match->wiring->memo->wasted)
        match->wiring->memo->wasted--;
    release(deferral);
    fetch_members_ahead(match);
    for (int32_t endpoint = 0; endpoint < match->comm->endpoint_count; endpoint++)
        match_endpoint_done(match, endpoint);
    match_finished(match);
}

bool reuse_event_lapsed(const struct event *event)
{
    const struct deferral *deferral = event->object;
    if (event->handle == on_endpoint_due)
        return !endpoint_timer_holds(deferral, event->argument);
    return event->handle == on_end_due && deferral->holder.ticket != event->argument;
}

static bool schedule_outcome(struct deferral *deferral)
{
    const struct match *match = deferral->match;
    struct outcome *outcome = outcome_find(state_of(deferral)->outcomes, match->wiring, match->start_ps,
                                           deferral->first_start_ps, match->op->account, &deferral->learned);
    if (!outcome)
        return false;
    deferral->outcome = outcome;
    outcome->users++;
    struct engine *engine = match->comm->run->engine;
    const struct wiring *wiring = deferral->match->wiring;
    int64_t first_ps = deferral->first_start_ps;
    for (int32_t i = 0; i < wiring->contended_count; i++) {
        struct claim *held = &state_of(deferral)->claims->links[wiring->links.items[i]];
        if (held->holder == &deferral->holder)
            held->until_ps = time_add(first_ps, outcome->links[i].to_ps + (outcome->queues != NULL));
    }
    for (int32_t endpoint = 0; endpoint < wiring->request.endpoint_count; endpoint++) {
        int64_t done_ps = time_add(first_ps, outcome->done_ps[endpoint]);
        ASSERT(done_ps >= engine->now_ps);
        if (outcome->done_ps[endpoint] < outcome->end_ps)
            engine_at(
                engine, done_ps,
                (struct event){on_endpoint_due, deferral, (int64_t)(uint32_t)deferral->holder.ticket << 31 | endpoint});
    }
    engine_at(engine, time_add(first_ps, outcome->end_ps),
              (struct event){on_end_due, deferral, deferral->holder.ticket});
    return true;
}

/* At the end of an instant in which endpoints have started. */
static void on_review(void *object, int64_t ticket)
{
    struct deferral *deferral = object;
    if (deferral->holder.ticket != ticket)
        return;
    const struct match *match = deferral->match;
    deferral->review_due = false;
    bool holds = deferral->endpoints_started == match->comm->endpoint_count
                     ? claim_all(deferral) && schedule_outcome(deferral)
                     : match->wiring->memo->may_wait && claim_newcomers(deferral);
    deferral->newcomers.count = 0;
    if (!holds)
        replay(&deferral->holder);
}

static bool begin_deferral(struct match *match)
{
    struct run *run = match->comm->run;
    struct wiring *wiring = match->wiring;
    if (!wiring->message_count)
        return false;
    if (memo_of(wiring)->resting) {
        wiring->memo->resting--;
        return false;
    }
    wiring_refresh(wiring);
    if (!match->deferral)
        match->deferral = NEW(run->arena, struct deferral);
    struct deferral *deferral = match->deferral;
    *deferral = (struct deferral){.holder.give_way = replay,
                                  .match = match,
                                  .first_start_ps = run_now(run),
                                  .newcomers = {deferral->newcomers.items, 0, deferral->newcomers.capacity}};
    claims_enrol(run->shortcut_state->claims, &deferral->holder);
    return true;
}

/* Both ends of a send start together, so if its links are not free there is nothing to replay. */
static bool defer_send(struct deferral *deferral)
{
    if (claim_all(deferral) && schedule_outcome(deferral))
        return true;
    release(deferral);
    return false;
}

bool reuse_take_over(struct match *match, int32_t first, int32_t end)
{
    if (!(match->deferral && match->deferral->holder.place) && !begin_deferral(match))
        return false;
    struct deferral *deferral = match->deferral;
    if (match->op->kind != OP_COLLECTIVE)
        return defer_send(deferral);
    struct run *run = match->comm->run;
    deferral->endpoints_started += end - first;
    for (int32_t endpoint = first; endpoint < end; endpoint++)
        VEC_PUSH(run->arena, &deferral->newcomers, endpoint);
    if (!deferral->review_due)
        queue_push(&run->engine->queue, run_now(run), PHASE_LATE,
                   (struct event){on_review, deferral, deferral->holder.ticket});
    deferral->review_due = true;
    return true;
}
