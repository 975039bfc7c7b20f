#include "models/runtime/shortcuts/sandbox.h"

#include "models/runtime/shortcuts/rings/lockstep.h"
#include "models/runtime/shortcuts/rings/pacing.h"
#include "models/runtime/shortcuts/rounds.h"
#include "models/runtime/shortcuts/trees.h"

enum { INSTANTS_BETWEEN_REPORTS = 1024 };

struct sandbox *sandbox_create(struct arena *arena, const struct network_model *model, const struct link_view *view,
                               struct rings *rings, struct link_loads *loads)
{
    const int32_t link_count = view->count;
    struct sandbox *sandbox = NEW(arena, struct sandbox);
    sandbox->meter = meter_create(arena, link_count, 0);
    sandbox->meter->spans = NEW_ARRAY(arena, struct meter_span, link_count);
    sandbox->engine = engine_create(arena, model, sandbox->meter, view->specs);
    sandbox->rounds = rounds_create(arena);
    sandbox->lockstep = lockstep_create(arena, loads);
    sandbox->trees = trees_create(arena, loads);
    sandbox->rings = rings;
    sandbox->link_epoch = 1;
    return sandbox;
}

void sandbox_set_bandwidth(struct sandbox *sandbox, int32_t link, double bytes_per_s)
{
    engine_set_bandwidth(sandbox->engine, link, bytes_per_s);
    sandbox->link_epoch++;
}

static void on_endpoint_done(void *object, int32_t endpoint)
{
    struct sandbox *sandbox = object;
    if (sandbox->done_ps)
        sandbox->done_ps[endpoint] = sandbox->engine->now_ps;
}

static void on_finished(void *object)
{
    ((struct sandbox *)object)->exchange = NULL;
}

static void on_held_up(void *object, const struct wire *wire, const struct holdup *holdup)
{
    struct sandbox *sandbox = object;
    VEC_PUSH(sandbox->meter->arena, &sandbox->holdups, (struct wire_holdup){wire, *holdup});
}

/* A ring that runs to its end here was no case for lockstep, and so is none for this. */
static void on_offer(void *object, struct exchange *exchange)
{
    struct sandbox *sandbox = object;
    if (!sandbox->done_ps)
        rings_pace(sandbox->rings, exchange, true);
}

static struct exchange_site site_of(struct sandbox *sandbox, int64_t sequence)
{
    static const struct exchange_hooks hooks = {
        .endpoint_done = on_endpoint_done, .finished = on_finished, .held_up = on_held_up, .offer = on_offer};
    return (struct exchange_site){sandbox->engine, &hooks, sandbox, &sandbox->tally, sequence};
}

static void clear(struct sandbox *sandbox, const int32_vec *links, int64_t now_ps, int64_t *done_ps)
{
    VEC_EACH(link, links) {
        sandbox->meter->total_bytes[*link] = 0;
        sandbox->meter->spans[*link] = (struct meter_span){TIME_NEVER, 0};
        if (sandbox->meter->total_queues)
            sandbox->meter->total_queues[*link] = (struct queue_use){0};
    }
    sandbox->links = links;
    sandbox->exchange = NULL;
    sandbox->done_ps = done_ps;
    sandbox->holdups.count = 0;
    sandbox->tally = (struct tally){0};
    sandbox->engine->now_ps = now_ps;
}

static void run_until(struct sandbox *sandbox, int64_t until_ps, bool may_skip)
{
    double message_count = (double)sandbox->exchange->wiring->message_count;
    for (int64_t next_ps, instants = 1; (next_ps = engine_next_ps(sandbox->engine)) < until_ps; instants++) {
        engine_advance(sandbox->engine, next_ps);
        engine_run_instant(sandbox->engine);
        may_skip = may_skip && sandbox->exchange && !sandbox->exchange->pacer;
        if (may_skip)
            rounds_skip(sandbox->rounds, until_ps);
        engine_run_ahead(sandbox->engine, until_ps);
        if (instants % INSTANTS_BETWEEN_REPORTS == 0 && sandbox->on_progress && until_ps == TIME_NEVER &&
            !sandbox->on_progress(sandbox->context, (double)sandbox->tally.simulated / message_count))
            return;
    }
    if (until_ps != TIME_NEVER && sandbox->exchange && sandbox->exchange->pacer) {
        sandbox->engine->now_ps = until_ps;
        ring_give_way(sandbox->exchange);
    }
    if (until_ps != TIME_NEVER)
        engine_meter(sandbox->engine, until_ps, ALL_LINKS);
}

void sandbox_run(struct sandbox *sandbox, struct wiring *wiring, int64_t sequence, const int64_t *start_ps,
                 int64_t until_ps, int64_t *done_ps)
{
    int64_t first_ps = until_ps;
    for (int32_t endpoint = 0; endpoint < wiring->request.endpoint_count; endpoint++)
        first_ps = MIN(first_ps, start_ps[endpoint]);
    clear(sandbox, wiring_links(wiring), first_ps, done_ps);
    if (until_ps == TIME_NEVER && (lockstep_run(sandbox->lockstep, sandbox, wiring, start_ps) ||
                                   trees_run(sandbox->trees, sandbox, wiring, start_ps)))
        return;
    sandbox->exchange = exchange_begin(wiring, site_of(sandbox, sequence));
    for (int32_t endpoint = 0; endpoint < wiring->request.endpoint_count; endpoint++)
        if (start_ps[endpoint] != TIME_NEVER)
            exchange_join_at(sandbox->exchange, endpoint, start_ps[endpoint]);
    run_until(sandbox, until_ps,
              !network_has_queues(sandbox->engine->network) && rounds_begin(sandbox->rounds, sandbox->exchange));
}

void sandbox_run_lanes(struct sandbox *sandbox, struct exchange *exchange, const int32_vec *wires, int64_t ready_ps,
                       int64_t until_ps, int64_t *done_ps)
{
    clear(sandbox, &sandbox->some_links, ready_ps, done_ps);
    sandbox->exchange = exchange;
    exchange->site = site_of(sandbox, exchange->site.sequence);
    VEC_EACH(wire, wires)
        exchange_send_next(&exchange->lanes[*wire], ready_ps);
    run_until(sandbox, until_ps, false);
}
