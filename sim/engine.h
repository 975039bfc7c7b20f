/* A clock with its events and its flows. All that happens in an instant is applied, and then the network settles once.
 */
#pragma once

#include "sim/network/network.h"
#include "sim/queue.h"

struct engine {
    int64_t now_ps;
    struct queue queue;
    struct network *network;
    int64_t window_end_ps; /* of the meter's window that holds `now_ps` */
    bool out_of_range;     /* an event was set beyond the range of time */
};

struct engine *engine_create(struct arena *arena, const struct network_model *model, struct meter *meter,
                             const struct link_spec *links);

static inline void engine_at(struct engine *engine, int64_t time_ps, struct event event)
{
    if (time_ps == TIME_NEVER)
        engine->out_of_range = true;
    else
        queue_push(&engine->queue, time_ps, PHASE_NORMAL, event);
}

static inline void engine_after(struct engine *engine, int64_t delay_ps, struct event event)
{
    engine_at(engine, time_add(engine->now_ps, delay_ps), event);
}

/* When something next happens, or TIME_NEVER. */
static inline int64_t engine_next_ps(const struct engine *engine)
{
    if (engine->network->unsettled)
        return engine->now_ps;
    return MIN(queue_next_ps(&engine->queue), engine->network->next_ps);
}

/* Lets the network get on with work of its own, given that nothing but the queue's events happens before `until_ps`. */
static inline void engine_run_ahead(struct engine *engine, int64_t until_ps)
{
    struct network *network = engine->network;
    if (network->model->run_ahead && !network->unsettled)
        network->model->run_ahead(network, MIN(MIN(until_ps, engine->window_end_ps), queue_next_ps(&engine->queue)));
}

/* Moves the clock, no further than engine_next_ps. */
void engine_advance(struct engine *engine, int64_t time_ps);

/* Does everything that is due now. */
void engine_run_instant(struct engine *engine);

/* Its network, at its time. */
static inline void engine_start_flow(struct engine *engine, struct flow flow)
{
    engine->network->model->start(engine->network, engine->now_ps, &flow);
}

static inline void engine_set_bandwidth(struct engine *engine, int32_t link, double bytes_per_s)
{
    engine->network->model->set_bandwidth(engine->network, link, bytes_per_s);
}

static inline void engine_meter(struct engine *engine, int64_t until_ps, int32_t link)
{
    engine->network->model->meter(engine->network, until_ps, link);
}

static inline int32_t engine_flow_count(const struct engine *engine, int32_t link)
{
    return engine->network->model->flow_count(engine->network, link);
}

static inline struct flow *engine_flow(const struct engine *engine, int32_t link, int32_t index)
{
    return engine->network->model->flow_at(engine->network, link, index);
}
