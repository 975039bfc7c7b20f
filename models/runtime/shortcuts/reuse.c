#include "models/runtime/shortcuts/reuse.h"

#include "models/runtime/match.h"
#include "models/runtime/shortcuts/sandbox.h"
#include "models/runtime/shortcuts/shortcuts.h"

/* Fewer messages are quicker to send than to look up. */
enum { FEWEST_MESSAGES = 3, OUTCOMES_KEPT = 16 };

struct link_outcome {
    int64_t bytes, from_ps, to_ps;
};

/* What a wiring did for one pattern of starts. Times count from the first start. */
struct outcome {
    uint64_t key; /* of the starts and of the state of the links */
    int32_t users;
    int64_t *done_ps, end_ps;
    struct link_outcome *links; /* in the order of the wiring's */
    struct queue_use *queues;   /* likewise; null unless the network has them */
    wire_holdup_vec holdups;
    struct tally tally;
};

struct memo {
    struct outcome *outcomes[OUTCOMES_KEPT];
    int32_t count, next_to_replace;
    /* Learning an outcome and then being intruded on does the work twice; a wiring that keeps doing so rests. */
    int32_t wasted, resting;
    bool may_wait; /* for members that start late */
};

struct deferral {
    struct match *match;
    int32_t place; /* among those in force, plus one */
    int64_t ticket, first_start_ps;
    bool review_due, learned;
    int32_vec newcomers; /* endpoints that started since the last review */
    int32_t endpoints_started;
    struct outcome *outcome; /* null until every endpoint has started */
};

struct claim {
    struct deferral *holder;
    int64_t ticket;   /* the claim lapses with the holder's */
    int64_t until_ps; /* with queues it includes the last instant, since a replay can bring back only idle links */
};

struct reuse {
    struct run *run;
    struct sandbox *sandbox; /* made on first use */
    struct claim *claims;    /* by link */
    VEC(struct deferral *) deferrals;
    uint64_t epoch;
};

struct reuse *reuse_create(struct run *run)
{
    struct reuse *reuse = NEW(run->arena, struct reuse);
    *reuse = (struct reuse){.run = run, .claims = NEW_ARRAY(run->arena, struct claim, run->view.count)};
    return reuse;
}

static bool on_sandbox_progress(void *context, double done)
{
    struct run *run = context;
    run_report_progress(run, done);
    return !run->failed;
}

static struct sandbox *sandbox_of(struct reuse *reuse)
{
    struct run *run = reuse->run;
    if (!reuse->sandbox) {
        reuse->sandbox = sandbox_create(run->arena, run->engine->network->model, &run->view);
        reuse->sandbox->on_progress = run->options.on_progress ? on_sandbox_progress : NULL;
        reuse->sandbox->context = run;
        for (int32_t link = 0; link < run->view.count; link++)
            engine_set_bandwidth(reuse->sandbox->engine, link, conditions_bandwidth(run->conditions, link));
    }
    return reuse->sandbox;
}

static struct deferral *holder_of(const struct reuse *reuse, int32_t link)
{
    const struct claim *claim = &reuse->claims[link];
    return claim->until_ps > run_now(reuse->run) && claim->holder->ticket == claim->ticket ? claim->holder : NULL;
}

static void release(struct reuse *reuse, struct deferral *deferral)
{
    struct deferral *last = reuse->deferrals.items[--reuse->deferrals.count];
    reuse->deferrals.items[deferral->place - 1] = last;
    last->place = deferral->place;
    deferral->place = 0;
    deferral->ticket = 0;
    if (deferral->outcome)
        deferral->outcome->users--;
}

static void add_tally(struct tally *total, const struct tally *part, int64_t later_ps)
{
    total->messages += part->messages;
    total->bytes = count_add_product(total->bytes, 1, part->bytes);
    total->last_arrival_ps = MAX(total->last_arrival_ps, part->last_arrival_ps + later_ps);
}

static void add_holdups(struct match *match, const wire_holdup_vec *holdups)
{
    for (int32_t i = 0; match->comm->run->recording && i < holdups->count; i++)
        match_held_up(match, holdups->items[i].wire, &holdups->items[i].holdup);
}

/* What the sandbox has yet to do at this instant moves with it, so the match goes on as if it had never waited. */
static void replay(struct reuse *reuse, struct deferral *deferral)
{
    struct run *run = reuse->run;
    struct match *match = deferral->match;
    struct memo *memo = match->wiring->memo;
    if (deferral->learned && ++memo->wasted > 1)
        memo->resting = 1 << MIN(memo->wasted, 20);
    release(reuse, deferral);

    struct sandbox *sandbox = sandbox_of(reuse);
    sandbox_run(sandbox, match->wiring, match->start_ps, run_now(run), NULL);
    VEC_EACH(link, wiring_links(match->wiring)) {
        struct meter_span span = sandbox->meter->spans[*link];
        if (sandbox->meter->total_bytes[*link])
            meter_add(run->engine->network->meter, *link, span.from_ps, span.to_ps, sandbox->meter->total_bytes[*link]);
        if (sandbox->meter->total_queues)
            meter_add_queue(run->engine->network->meter, *link, span.from_ps, span.to_ps,
                            sandbox->meter->total_queues[*link]);
    }
    add_holdups(match, &sandbox->holdups);
    match->exchange = sandbox->exchange;
    match->exchange->site = match_site(match);
    add_tally(match->exchange->site.tally, &sandbox->tally, 0);
    match->exchange->site.tally->simulated += sandbox->tally.simulated;
    queue_move(&sandbox->engine->queue, &run->engine->queue);
    run->engine->network->model->move(sandbox->engine->network, run->engine->network);
    run->engine->out_of_range |= sandbox->engine->out_of_range || sandbox->engine->network->out_of_range;
}

void reuse_give_way(struct run *run, const struct path *path)
{
    struct reuse *reuse = run->shortcut_state->reuse;
    while (!path && reuse->deferrals.count)
        replay(reuse, reuse->deferrals.items[reuse->deferrals.count - 1]);
    for (int32_t i = 0; reuse->deferrals.count && path && i < path->contended_count; i++) {
        struct deferral *holder = holder_of(reuse, path->hops[i].link);
        if (holder)
            replay(reuse, holder);
    }
}

void reuse_link_changing(struct run *run, int32_t link, double bytes_per_s)
{
    struct reuse *reuse = run->shortcut_state->reuse;
    reuse_give_way(run, NULL);
    reuse->epoch++;
    if (reuse->sandbox)
        engine_set_bandwidth(reuse->sandbox->engine, link, bytes_per_s);
}

static bool claim(struct reuse *reuse, struct deferral *deferral, int32_t link)
{
    const struct run *run = reuse->run;
    if (!run->view.contended[link])
        return true;
    const struct deferral *holder = holder_of(reuse, link);
    if (holder)
        return holder == deferral;
    if (engine_flow_count(run->engine, link) ||
        (conditions_any_link_down(run->conditions) && conditions_bandwidth(run->conditions, link) == 0))
        return false;
    reuse->claims[link] = (struct claim){deferral, deferral->ticket, TIME_NEVER};
    return true;
}

static bool claim_all(struct reuse *reuse, struct deferral *deferral)
{
    const int32_vec *links = wiring_links(deferral->match->wiring);
    for (int32_t i = 0; i < links->count; i++)
        if (!claim(reuse, deferral, links->items[i]))
            return false;
    return true;
}

/* Claims only the lanes that both ends have reached: a late member may still be using its links for something else. */
static bool claim_newcomers(struct reuse *reuse, struct deferral *deferral)
{
    const struct match *match = deferral->match;
    const struct wiring *wiring = match->wiring;
    VEC_EACH(endpoint, &deferral->newcomers) {
        struct index_range range = wiring->endpoint_wires[*endpoint];
        for (int32_t i = 0; i < range.count; i++) {
            const struct wire *wire = &wiring->wires.items[wiring->indexes[range.first + i]];
            int32_t other = wire->from_endpoint == *endpoint ? wire->to_endpoint : wire->from_endpoint;
            if (other >= 0 && match->start_ps[other] == TIME_NEVER)
                continue;
            for (int32_t p = 0; p < wire->path_count; p++)
                for (int32_t h = 0; h < wire->paths[p].path.contended_count; h++)
                    if (!claim(reuse, deferral, wire->paths[p].path.hops[h].link))
                        return false;
        }
    }
    return true;
}

static struct outcome *vacant_outcome(struct wiring *wiring)
{
    struct memo *memo = wiring->memo;
    int32_t index = memo->count < OUTCOMES_KEPT ? memo->count++ : memo->next_to_replace++ % OUTCOMES_KEPT;
    if (!memo->outcomes[index] || memo->outcomes[index]->users)
        memo->outcomes[index] = NEW(wiring->arena, struct outcome);
    struct outcome *outcome = memo->outcomes[index];
    outcome->key = 0;
    outcome->done_ps =
        arena_resize(wiring->arena, outcome->done_ps, (size_t)wiring->request.endpoint_count, sizeof(int64_t));
    outcome->links = arena_resize(wiring->arena, outcome->links, (size_t)wiring->links.count, sizeof *outcome->links);
    return outcome;
}

static void keep_queues(const struct sandbox *sandbox, const struct wiring *wiring, struct outcome *outcome)
{
    outcome->queues =
        arena_resize(wiring->arena, outcome->queues, (size_t)wiring->links.count, sizeof *outcome->queues);
    for (int32_t i = 0; i < wiring->links.count; i++)
        outcome->queues[i] = sandbox->meter->total_queues[wiring->links.items[i]];
    outcome->holdups.count = 0;
    VEC_EACH(holdup, &sandbox->holdups)
        VEC_PUSH(wiring->arena, &outcome->holdups, *holdup);
}

/* Null if the exchange never ends, as when it would outlast the range of time, or if the run is cancelled. */
static struct outcome *learn(struct reuse *reuse, struct deferral *deferral, uint64_t key)
{
    struct match *match = deferral->match;
    struct wiring *wiring = match->wiring;
    struct outcome *outcome = vacant_outcome(wiring);
    struct sandbox *sandbox = sandbox_of(reuse);
    sandbox_run(sandbox, wiring, match->start_ps, TIME_NEVER, outcome->done_ps);
    if (sandbox->exchange) {
        reuse->sandbox = NULL;
        return NULL;
    }
    int64_t first_ps = deferral->first_start_ps;
    for (int32_t endpoint = 0; endpoint < wiring->request.endpoint_count; endpoint++)
        outcome->done_ps[endpoint] -= first_ps;
    for (int32_t i = 0; i < wiring->links.count; i++) {
        int32_t link = wiring->links.items[i];
        struct meter_span span = sandbox->meter->spans[link];
        outcome->links[i] =
            (struct link_outcome){sandbox->meter->total_bytes[link], span.from_ps - first_ps, span.to_ps - first_ps};
    }
    if (sandbox->meter->total_queues)
        keep_queues(sandbox, wiring, outcome);
    outcome->key = key;
    outcome->end_ps = sandbox->engine->now_ps - first_ps;
    outcome->tally = sandbox->tally;
    outcome->tally.last_arrival_ps -= first_ps;
    reuse->run->status.tallies[match->op->account].simulated += sandbox->tally.simulated;
    deferral->learned = true;
    return outcome;
}

static struct outcome *find_outcome(struct reuse *reuse, struct deferral *deferral)
{
    const struct match *match = deferral->match;
    uint64_t key = hash_mix(0, reuse->epoch);
    for (int32_t endpoint = 0; endpoint < match->comm->endpoint_count; endpoint++)
        key = hash_mix(key, (uint64_t)(match->start_ps[endpoint] - deferral->first_start_ps));
    const struct memo *memo = match->wiring->memo;
    for (int32_t i = 0; i < memo->count; i++)
        if (memo->outcomes[i]->key == key)
            return memo->outcomes[i];
    return learn(reuse, deferral, key);
}

/* The argument of an endpoint's timer holds the low half of the ticket, and then the endpoint. */
static bool endpoint_timer_holds(const struct deferral *deferral, int64_t argument)
{
    return deferral->place && (uint32_t)deferral->ticket == (uint32_t)(argument >> 31);
}

static void on_endpoint_due(void *object, int64_t argument)
{
    struct deferral *deferral = object;
    if (endpoint_timer_holds(deferral, argument))
        match_endpoint_done(deferral->match, (int32_t)(argument & INT32_MAX));
}

static void on_end_due(void *object, int64_t ticket)
{
    struct deferral *deferral = object;
    if (deferral->ticket != ticket)
        return;
    struct match *match = deferral->match;
    struct run *run = match->comm->run;
    const struct outcome *outcome = deferral->outcome;
    int64_t first_ps = deferral->first_start_ps;
    for (int32_t i = 0; i < match->wiring->links.count; i++) {
        const struct link_outcome *link = &outcome->links[i];
        meter_add(run->engine->network->meter, match->wiring->links.items[i], first_ps + link->from_ps,
                  first_ps + link->to_ps, link->bytes);
        if (outcome->queues && link->bytes)
            meter_add_queue(run->engine->network->meter, match->wiring->links.items[i], first_ps + link->from_ps,
                            first_ps + link->to_ps, outcome->queues[i]);
    }
    add_holdups(match, &outcome->holdups);
    add_tally(&run->status.tallies[match->op->account], &outcome->tally, first_ps);
    if (!deferral->learned && match->wiring->memo->wasted)
        match->wiring->memo->wasted--;
    release(run->shortcut_state->reuse, deferral);
    match_fetch_ahead(match);
    for (int32_t endpoint = 0; endpoint < match->comm->endpoint_count; endpoint++)
        match_endpoint_done(match, endpoint);
    match_finished(match);
}

bool reuse_event_lapsed(const struct event *event)
{
    const struct deferral *deferral = event->object;
    if (event->handle == on_endpoint_due)
        return !endpoint_timer_holds(deferral, event->argument);
    return event->handle == on_end_due && deferral->ticket != event->argument;
}

static bool schedule_outcome(struct reuse *reuse, struct deferral *deferral)
{
    struct outcome *outcome = find_outcome(reuse, deferral);
    if (!outcome)
        return false;
    deferral->outcome = outcome;
    outcome->users++;
    struct engine *engine = reuse->run->engine;
    const struct wiring *wiring = deferral->match->wiring;
    int64_t first_ps = deferral->first_start_ps;
    for (int32_t i = 0; i < wiring->links.count; i++) {
        struct claim *held = &reuse->claims[wiring->links.items[i]];
        if (held->holder == deferral)
            held->until_ps = time_add(first_ps, outcome->links[i].to_ps + (outcome->queues != NULL));
    }
    for (int32_t endpoint = 0; endpoint < wiring->request.endpoint_count; endpoint++) {
        int64_t done_ps = time_add(first_ps, outcome->done_ps[endpoint]);
        ASSERT(done_ps >= engine->now_ps);
        if (outcome->done_ps[endpoint] < outcome->end_ps)
            engine_at(engine, done_ps,
                      (struct event){on_endpoint_due, deferral, (int64_t)(uint32_t)deferral->ticket << 31 | endpoint});
    }
    engine_at(engine, time_add(first_ps, outcome->end_ps), (struct event){on_end_due, deferral, deferral->ticket});
    return true;
}

/* At the end of an instant in which endpoints have started. */
static void on_review(void *object, int64_t ticket)
{
    struct deferral *deferral = object;
    if (deferral->ticket != ticket)
        return;
    const struct match *match = deferral->match;
    struct reuse *reuse = match->comm->run->shortcut_state->reuse;
    deferral->review_due = false;
    bool holds = deferral->endpoints_started == match->comm->endpoint_count
                     ? claim_all(reuse, deferral) && schedule_outcome(reuse, deferral)
                     : match->wiring->memo->may_wait && claim_newcomers(reuse, deferral);
    deferral->newcomers.count = 0;
    if (!holds)
        replay(reuse, deferral);
}

/* Waiting for late members is sound if no endpoint can be done without them, and every lane has an endpoint to claim
 * it. */
static struct memo *create_memo(const struct wiring *wiring)
{
    struct memo *memo = NEW(wiring->arena, struct memo);
    memo->may_wait = wiring->request.plan->all_needed;
    VEC_EACH(wire, &wiring->wires)
        memo->may_wait &= !wire->count || wire->from_endpoint >= 0 || wire->to_endpoint >= 0;
    return memo;
}

static bool begin_deferral(struct reuse *reuse, struct match *match)
{
    struct run *run = reuse->run;
    struct wiring *wiring = match->wiring;
    if (wiring->message_count < FEWEST_MESSAGES)
        return false;
    if (!wiring->memo)
        wiring->memo = create_memo(wiring);
    if (wiring->memo->resting) {
        wiring->memo->resting--;
        return false;
    }
    wiring_refresh(wiring);
    if (!match->deferral)
        match->deferral = NEW(run->arena, struct deferral);
    struct deferral *deferral = match->deferral;
    VEC_PUSH(run->arena, &reuse->deferrals, deferral);
    *deferral = (struct deferral){.match = match,
                                  .place = reuse->deferrals.count,
                                  .ticket = ++run->status.tickets,
                                  .first_start_ps = run_now(run),
                                  .newcomers = {deferral->newcomers.items, 0, deferral->newcomers.capacity}};
    return true;
}

bool reuse_take_over(struct match *match, int32_t endpoint)
{
    struct reuse *reuse = match->comm->run->shortcut_state->reuse;
    if (!(match->deferral && match->deferral->place) && !begin_deferral(reuse, match))
        return false;
    struct deferral *deferral = match->deferral;
    struct run *run = reuse->run;
    deferral->endpoints_started++;
    VEC_PUSH(run->arena, &deferral->newcomers, endpoint);
    if (!deferral->review_due)
        queue_push(&run->engine->queue, run_now(run), PHASE_LATE,
                   (struct event){on_review, deferral, deferral->ticket});
    deferral->review_due = true;
    return true;
}
