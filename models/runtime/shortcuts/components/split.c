#include "models/runtime/shortcuts/components/split.h"

#include "models/runtime/match.h"
#include "models/runtime/shortcuts/components/components.h"
#include "models/runtime/shortcuts/shortcuts.h"

struct held_component {
    struct holder holder;
    struct split *split;
    const struct lane_component *component;
    int32_t next_end;
};

/* The match's exchange has only the lanes that have become messages, and is kept open while any component is held. */
struct split {
    struct match *match;
    int32_t held_count;
    int32_t *ends_to_come; /* by endpoint, in the held components */
    struct held_component held[COMPONENTS_MAX];
};

static struct run *run_of(const struct split *split)
{
    return split->match->comm->run;
}

/* Every endpoint's. */
static int64_t start_ps_of(const struct split *split)
{
    return split->match->start_ps[0];
}

static void on_endpoint_done(void *object, int32_t endpoint)
{
    struct split *split = object;
    if (!split->ends_to_come[endpoint] && !split->match->exchange->endpoints[endpoint].owed)
        match_endpoint_done(split->match, endpoint);
}

static void on_flow_starting(void *object, const struct path *path, const struct pacer *pacer)
{
    run_make_way(run_of(object), path, pacer);
}

static struct exchange_site site_of(struct split *split)
{
    static const struct exchange_hooks hooks = {.endpoint_done = on_endpoint_done, .flow_starting = on_flow_starting};
    struct exchange_site site = match_site(split->match);
    return (struct exchange_site){site.engine, &hooks, split, site.tally, site.sequence};
}

static void drop_one(struct split *split)
{
    if (--split->held_count)
        return;
    split->match->exchange->site = match_site(split->match);
    exchange_close_one(split->match->exchange);
}

static void replay(struct holder *holder)
{
    struct held_component *held = (struct held_component *)holder;
    struct split *split = held->split;
    struct shortcuts *state = run_of(split)->shortcut_state;
    claims_release(state->claims, holder);
    for (; held->next_end < held->component->ends.count; held->next_end++)
        split->ends_to_come[held->component->ends.items[held->next_end].endpoint]--;
    component_run(held->component, outcomes_sandbox(state->outcomes), split->match->exchange, start_ps_of(split),
                  run_now(run_of(split)), NULL);
    outcomes_take_over_sandbox(state->outcomes, site_of(split));
    drop_one(split);
}

static void finish(struct held_component *held)
{
    struct split *split = held->split;
    const struct exchange *exchange = split->match->exchange;
    claims_release(run_of(split)->shortcut_state->claims, &held->holder);
    tally_add(exchange->site.tally, &held->component->tally, start_ps_of(split));
    VEC_EACH(link, &held->component->links)
        meter_add(exchange->site.engine->network->meter, exchange->wiring->links.items[link->place],
                  start_ps_of(split) + link->outcome.from_ps, start_ps_of(split) + link->outcome.to_ps,
                  link->outcome.bytes);
    drop_one(split);
}

static int64_t next_end_ps(const struct held_component *held)
{
    return time_add(start_ps_of(held->split), held->component->ends.items[held->next_end].done_ps);
}

static void on_end_due(void *object, int64_t ticket);

static void await_next_end(struct held_component *held)
{
    if (held->next_end < held->component->ends.count)
        engine_at(run_of(held->split)->engine, next_end_ps(held),
                  (struct event){on_end_due, held, held->holder.ticket});
    else
        finish(held);
}

static void on_end_due(void *object, int64_t ticket)
{
    struct held_component *held = object;
    if (held->holder.ticket != ticket)
        return;
    int32_t endpoint = held->component->ends.items[held->next_end++].endpoint;
    held->split->ends_to_come[endpoint]--;
    on_endpoint_done(held->split, endpoint);
    if (held->holder.ticket == ticket)
        await_next_end(held);
}

bool split_event_lapsed(const struct event *event)
{
    return event->handle == on_end_due && ((const struct holder *)event->object)->ticket != event->argument;
}

/* A link that it is done with may be another's by now. */
static bool claim_links(struct held_component *held)
{
    struct run *run = run_of(held->split);
    const struct wiring *wiring = held->split->match->wiring;
    struct claims *claims = run->shortcut_state->claims;
    VEC_EACH(link, &held->component->links) {
        int64_t until_ps = time_add(start_ps_of(held->split), link->outcome.to_ps);
        if (link->place < wiring->contended_count && until_ps > run_now(run) &&
            !claims_take_until(claims, &held->holder, wiring->links.items[link->place], until_ps))
            return false;
    }
    return true;
}

/* The endpoints that were done before now have heard of it. */
static void hold(struct split *split, struct held_component *held, const struct lane_component *component)
{
    *held = (struct held_component){{.give_way = replay}, split, component, 0};
    claims_enrol(run_of(split)->shortcut_state->claims, &held->holder);
    while (held->next_end < component->ends.count && next_end_ps(held) < run_now(run_of(split)))
        held->next_end++;
    for (int32_t end = held->next_end; end < component->ends.count; end++)
        split->ends_to_come[component->ends.items[end].endpoint]++;
    split->held_count++;
    if (claim_links(held))
        await_next_end(held);
    else
        replay(&held->holder);
}

static void begin(struct match *match, const struct lane_components *components)
{
    struct arena *arena = match->comm->run->arena;
    if (!match->split) {
        match->split = NEW(arena, struct split);
        match->split->ends_to_come = NEW_ARRAY(arena, int32_t, match->comm->endpoint_count);
    }
    struct split *split = match->split;
    split->match = match;
    match->exchange = exchange_create_finished(match->wiring, site_of(split));
    match->exchange->open = split->held_count = 1;
    wiring_links(match->wiring);
    for (int32_t i = 0; i < components->list.count; i++)
        hold(split, &split->held[i], &components->list.items[i]);
    drop_one(split);
}

void split_or_replay(struct match *match)
{
    struct run *run = match->comm->run;
    struct outcomes *outcomes = run->shortcut_state->outcomes;
    const struct lane_components *components = NULL;
    if (match->wiring->together && !run->view.lossless)
        components = components_of(outcomes, match->wiring, match_site(match).tally);
    if (components)
        begin(match, components);
    else
        outcome_replay(outcomes, match);
}
