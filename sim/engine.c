#include "sim/engine.h"

struct engine *engine_create(struct arena *arena, const struct network_model *model, struct meter *meter,
                             const struct link_spec *links)
{
    struct engine *engine = NEW(arena, struct engine);
    engine->queue.arena = arena;
    engine->window_end_ps = meter->window_count ? meter->window_ps : TIME_NEVER;
    engine->network = model->create(arena, meter, links);
    return engine;
}

/* Rates may have changed within the window that ends, but hold from now until `time_ps`. So metering at the first and
 * the last boundary on the way gives every window its exact bytes. */
static void cross_windows(struct engine *engine, int64_t time_ps)
{
    struct meter *meter = engine->network->meter;
    engine_meter(engine, engine->window_end_ps, ALL_LINKS);
    meter_cover(meter, time_ps);
    int64_t last_ps = (time_ps - 1) / meter->window_ps * meter->window_ps;
    if (last_ps > engine->window_end_ps)
        engine_meter(engine, last_ps, ALL_LINKS);
    engine->window_end_ps = time_add(last_ps, meter->window_ps);
}

void engine_advance(struct engine *engine, int64_t time_ps)
{
    if (time_ps > engine->window_end_ps)
        cross_windows(engine, time_ps);
    engine->now_ps = time_ps;
}

void engine_run_instant(struct engine *engine)
{
    const int64_t now_ps = engine->now_ps;
    struct network *network = engine->network;
    for (;;) {
        if (network->next_ps <= now_ps) {
            network->model->advance(network, now_ps);
        } else if (queue_next_ps(&engine->queue) <= now_ps) {
            struct event event = queue_pop(&engine->queue);
            event.handle(event.object, event.argument);
        } else if (network->unsettled) {
            network->model->settle(network, now_ps);
        } else {
            return;
        }
    }
}
