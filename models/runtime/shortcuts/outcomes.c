#include "models/runtime/shortcuts/outcomes.h"

#include "models/runtime/conditions.h"
#include "models/runtime/match.h"

#include <string.h>

struct outcomes {
    struct run *run;
    struct sandbox *sandbox; /* made on first use */
    uint64_t epoch;          /* changes with the links */
};

struct outcomes *outcomes_create(struct run *run)
{
    return arena_copy(run->arena, &(struct outcomes){.run = run}, 1, sizeof(struct outcomes));
}

static bool on_sandbox_progress(void *context, double done)
{
    struct run *run = context;
    run_report_progress(run, done);
    return !run->failed;
}

static struct sandbox *sandbox_of(struct outcomes *outcomes)
{
    struct run *run = outcomes->run;
    if (!outcomes->sandbox) {
        outcomes->sandbox = sandbox_create(run->arena, run->engine->network->model, &run->view);
        outcomes->sandbox->on_progress = run->options.on_progress ? on_sandbox_progress : NULL;
        outcomes->sandbox->context = run;
        for (int32_t link = 0; link < run->view.count; link++)
            engine_set_bandwidth(outcomes->sandbox->engine, link, conditions_bandwidth(run->conditions, link));
    }
    return outcomes->sandbox;
}

static void add_tally(struct tally *total, const struct tally *part, int64_t later_ps)
{
    total->messages += part->messages;
    total->bytes = count_add_product(total->bytes, 1, part->bytes);
    total->last_arrival_ps = MAX(total->last_arrival_ps, part->last_arrival_ps + later_ps);
}

void outcome_charge_holdups(struct match *match, const wire_holdup_vec *holdups)
{
    for (int32_t i = 0; match->comm->run->recording && i < holdups->count; i++)
        match_held_up(match, holdups->items[i].wire, &holdups->items[i].holdup);
}

/* What the sandbox has yet to do at this instant moves with it, so the match goes on as if it had never waited. */
void outcome_replay(struct outcomes *outcomes, struct match *match)
{
    struct run *run = outcomes->run;
    struct sandbox *sandbox = sandbox_of(outcomes);
    sandbox_run(sandbox, match->wiring, match->start_ps, run_now(run), NULL);
    VEC_EACH(link, wiring_links(match->wiring)) {
        struct meter_span span = sandbox->meter->spans[*link];
        if (sandbox->meter->total_bytes[*link])
            meter_add(run->engine->network->meter, *link, span.from_ps, span.to_ps, sandbox->meter->total_bytes[*link]);
        if (sandbox->meter->total_queues)
            meter_add_queue(run->engine->network->meter, *link, span.from_ps, span.to_ps,
                            sandbox->meter->total_queues[*link]);
    }
    outcome_charge_holdups(match, &sandbox->holdups);
    match->exchange = sandbox->exchange;
    match->exchange->site = match_site(match);
    add_tally(match->exchange->site.tally, &sandbox->tally, 0);
    match->exchange->site.tally->simulated += sandbox->tally.simulated;
    queue_move(&sandbox->engine->queue, &run->engine->queue);
    run->engine->network->model->move(sandbox->engine->network, run->engine->network);
    run->engine->out_of_range |= sandbox->engine->out_of_range || sandbox->engine->network->out_of_range;
}

static struct outcome *vacant_outcome(struct wiring *wiring, uint64_t key)
{
    struct memo *memo = wiring->memo;
    int32_t index = memo->count < OUTCOMES_KEPT ? memo->count++ : memo->next_to_replace++ % OUTCOMES_KEPT;
    if (!memo->outcomes[index] || memo->outcomes[index]->users)
        memo->outcomes[index] = NEW(wiring->arena, struct outcome);
    struct outcome *outcome = memo->outcomes[index];
    memo->keys[index] = key;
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

static struct outcome *learn(struct outcomes *outcomes, struct wiring *wiring, const int64_t *start_ps,
                             int64_t first_ps, uint64_t key)
{
    wiring_links(wiring);
    struct outcome *outcome = vacant_outcome(wiring, key);
    struct sandbox *sandbox = sandbox_of(outcomes);
    sandbox_run(sandbox, wiring, start_ps, TIME_NEVER, outcome->done_ps);
    if (sandbox->exchange) {
        outcomes->sandbox = NULL;
        memset(wiring->memo->keys, 0, sizeof wiring->memo->keys);
        return NULL;
    }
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
    outcome->end_ps = sandbox->engine->now_ps - first_ps;
    outcome->tally = sandbox->tally;
    outcome->tally.last_arrival_ps -= first_ps;
    return outcome;
}

struct outcome *outcome_find(struct outcomes *outcomes, struct wiring *wiring, const int64_t *start_ps,
                             int64_t first_ps, enum account account, bool *learned)
{
    uint64_t key = hash_mix(1, outcomes->epoch);
    for (int32_t endpoint = 0; endpoint < wiring->request.endpoint_count; endpoint++)
        key = hash_mix(key, (uint64_t)(start_ps[endpoint] - first_ps));
    const struct memo *memo = wiring->memo;
    for (int32_t i = 0; i < memo->count; i++)
        if (memo->keys[i] == key)
            return memo->outcomes[i];
    struct outcome *outcome = learn(outcomes, wiring, start_ps, first_ps, key);
    if (outcome)
        outcomes->run->status.tallies[account].simulated += outcome->tally.simulated;
    *learned = true;
    return outcome;
}

void outcome_charge(struct run *run, const struct wiring *wiring, const struct outcome *outcome, int64_t first_ps,
                    enum account account)
{
    for (int32_t i = 0; i < wiring->links.count; i++) {
        const struct link_outcome *link = &outcome->links[i];
        meter_add(run->engine->network->meter, wiring->links.items[i], first_ps + link->from_ps, first_ps + link->to_ps,
                  link->bytes);
        if (outcome->queues && link->bytes)
            meter_add_queue(run->engine->network->meter, wiring->links.items[i], first_ps + link->from_ps,
                            first_ps + link->to_ps, outcome->queues[i]);
    }
    add_tally(&run->status.tallies[account], &outcome->tally, first_ps);
}

/* Waiting for late members is sound if no endpoint can be done without them, and every lane has an endpoint to claim
 * it. */
struct memo *memo_of(struct wiring *wiring)
{
    if (wiring->memo)
        return wiring->memo;
    struct memo *memo = wiring->memo = NEW(wiring->arena, struct memo);
    memo->may_wait = wiring->request.plan->all_needed;
    VEC_EACH(wire, &wiring->wires)
        memo->may_wait &= !wire->count || wire->from_endpoint >= 0 || wire->to_endpoint >= 0;
    return memo;
}

void outcomes_link_changing(struct outcomes *outcomes, int32_t link, double bytes_per_s)
{
    outcomes->epoch++;
    if (outcomes->sandbox)
        engine_set_bandwidth(outcomes->sandbox->engine, link, bytes_per_s);
}
