/* A private engine in which one exchange at a time runs alone, to learn its result or to catch up with the present. */
#pragma once

#include "models/runtime/messages/exchange.h"

struct wire_holdup {
    const struct wire *wire;
    struct holdup holdup;
};

typedef VEC(struct wire_holdup) wire_holdup_vec;

struct link_outcome {
    int64_t bytes, from_ps, to_ps;
};

struct link_loads;
struct rings;

struct sandbox {
    struct engine *engine;
    struct meter *meter;       /* totals and spans of the present exchange */
    const int32_vec *links;    /* that it uses */
    int32_vec some_links;      /* those, if only some lanes are run */
    struct exchange *exchange; /* null once it has finished */
    struct tally tally;
    wire_holdup_vec holdups;
    int64_t *done_ps; /* by endpoint; the caller's, and null unless it runs to the end */
    struct rounds *rounds;
    struct lockstep *lockstep;
    struct trees *trees;
    struct rings *rings; /* the run's */
    uint32_t link_epoch; /* changes with a bandwidth or a route, and starts at 1 */
    /* If set, it is told now and then what share of a long exchange is done. False abandons the exchange. */
    bool (*on_progress)(void *context, double done);
    void *context;
};

struct sandbox *sandbox_create(struct arena *arena, const struct network_model *model, const struct link_view *view,
                               struct rings *rings, struct link_loads *loads);

/* Also before the routes across the link change. */
void sandbox_set_bandwidth(struct sandbox *sandbox, int32_t link, double bytes_per_s);

/* Runs the wiring, with each endpoint starting at its time (or never), through every instant before `until_ps`. If the
 * exchange is still under way then, the caller moves it and the engine's contents elsewhere; `sequence` is as in the
 * site that it then gets. */
void sandbox_run(struct sandbox *sandbox, struct wiring *wiring, int64_t sequence, const int64_t *start_ps,
                 int64_t until_ps, int64_t *done_ps);
/* The same for some busy lanes of an exchange, which start their next messages at `ready_ps`. The caller lists their
 * links in `some_links`. */
void sandbox_run_lanes(struct sandbox *sandbox, struct exchange *exchange, const int32_vec *wires, int64_t ready_ps,
                       int64_t until_ps, int64_t *done_ps);

/* For an exchange that is worked out by arithmetic: these two leave the clock, `done_ps` and the last arrival as
 * running it would. The first comes before any wire... */
static inline void sandbox_join_all(struct sandbox *sandbox, const struct wiring *wiring, const int64_t *start_ps)
{
    for (int32_t endpoint = 0; endpoint < wiring->request.endpoint_count; endpoint++) {
        sandbox->done_ps[endpoint] = time_add(start_ps[endpoint], wiring->request.plan->launch_ps);
        sandbox->engine->now_ps = MAX(sandbox->engine->now_ps, sandbox->done_ps[endpoint]);
    }
}

/* ...and the second is told when the last message of each has left. */
static inline void sandbox_end_wire(struct sandbox *sandbox, const struct wire *wire, int64_t left_ps)
{
    int64_t arrival_ps = left_ps + wire->paths->path.latency_ps;
    if (wire->from_endpoint >= 0)
        sandbox->done_ps[wire->from_endpoint] = MAX(sandbox->done_ps[wire->from_endpoint], left_ps);
    if (wire->to_endpoint >= 0)
        sandbox->done_ps[wire->to_endpoint] = MAX(sandbox->done_ps[wire->to_endpoint], arrival_ps);
    sandbox->tally.last_arrival_ps = MAX(sandbox->tally.last_arrival_ps, arrival_ps);
    sandbox->engine->now_ps = MAX(sandbox->engine->now_ps, arrival_ps);
}

/* What one of its links has carried, with times that count from `first_ps`. */
static inline struct link_outcome sandbox_link(const struct sandbox *sandbox, int32_t link, int64_t first_ps)
{
    struct meter_span span = sandbox->meter->spans[link];
    return (struct link_outcome){sandbox->meter->total_bytes[link], span.from_ps - first_ps, span.to_ps - first_ps};
}
