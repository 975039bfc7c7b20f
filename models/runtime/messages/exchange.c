#include "models/runtime/messages/exchange.h"

#include "sim/prefetch.h"

static void start_message(void *object, int64_t unused);
static void on_gate_open(void *object, int64_t unused);

static inline bool allows(const struct lane_run *leader, const struct lane_run *lane, int32_t lead)
{
    return leader->arrived >= lane->started + lead || leader->complete;
}

static inline bool leaders_allow(const struct lane_run *lane)
{
    const struct wire *wire = lane->wire;
    if (wire->leaders.count && !allows(lane + wire->to_leader, lane, wire->lead))
        return false;
    for (int32_t i = 2; i < wire->leaders.count; i += 2) {
        const int32_t *pair = lane->exchange->wiring->indexes + wire->leaders.first + i;
        if (!allows(&lane->exchange->lanes[pair[0]], lane, pair[1]))
            return false;
    }
    return true;
}

inline void exchange_send_after(struct lane_run *lane, int64_t wait_ps)
{
    if (wait_ps || lane->wire->before_ps)
        engine_after(lane->exchange->site.engine, time_add(wait_ps, lane->wire->before_ps),
                     (struct event){start_message, lane, 0});
    else
        start_message(lane, 0);
}

bool exchange_shares_link(const struct exchange *exchange, int32_t link)
{
    const struct engine *engine = exchange->site.engine;
    size_t lanes_bytes = (size_t)exchange->wiring->wires.count * sizeof *exchange->lanes;
    for (int32_t i = 0, count = engine_flow_count(engine, link); i < count; i++)
        if ((uintptr_t)engine_flow(engine, link, i)->owner - (uintptr_t)exchange->lanes >= lanes_bytes)
            return true;
    return false;
}

static inline __attribute__((always_inline)) void try_next_message(struct lane_run *lane)
{
    const struct wire *wire = lane->wire;
    if (lane->busy || lane->blockers)
        return;
    if (lane->started == wire->count) {
        if (!wire->count)
            engine_after(lane->exchange->site.engine, 0, (struct event){on_gate_open, lane, 0});
        return;
    }
    if (!leaders_allow(lane))
        return;
    lane->busy = true;
    exchange_send_after(lane, 0);
}

void exchange_close_one(struct exchange *exchange)
{
    if (--exchange->open)
        return;
    exchange->next_spare = exchange->wiring->spare_exchanges;
    exchange->wiring->spare_exchanges = exchange;
    exchange->site.hooks->finished(exchange->site.owner);
}

static void settle_endpoint(struct exchange *exchange, int32_t endpoint)
{
    if (endpoint < 0 || --exchange->endpoints[endpoint].owed)
        return;
    exchange->site.hooks->endpoint_done(exchange->site.owner, endpoint);
    exchange_close_one(exchange);
}

static void unblock(struct exchange *exchange, struct index_range wires)
{
    const int32_t *indexes = exchange->wiring->indexes + wires.first;
    for (int32_t i = 0; i < wires.count; i++)
        if (!--exchange->lanes[indexes[i]].blockers)
            try_next_message(&exchange->lanes[indexes[i]]);
}

static void on_gate_open(void *object, int64_t unused)
{
    (void)unused;
    struct lane_run *gate = object;
    gate->complete = true;
    unblock(gate->exchange, gate->wire->after_left);
    unblock(gate->exchange, gate->wire->after_arrived);
    exchange_close_one(gate->exchange);
}

static __attribute__((noinline)) void pass_arrival_on(struct lane_run *lane)
{
    struct exchange *exchange = lane->exchange;
    const struct wire *wire = lane->wire;
    bool is_last = lane->complete;
    if (exchange->site.hooks->message_arrived)
        exchange->site.hooks->message_arrived(exchange->site.owner, lane);
    const int32_t *followers = exchange->wiring->indexes + wire->followers.first;
    for (int32_t i = 0; i < wire->followers.count; i++)
        try_next_message(&exchange->lanes[followers[i]]);
    if (!is_last)
        return;
    unblock(exchange, wire->after_arrived);
    settle_endpoint(exchange, wire->to_endpoint);
    exchange_close_one(exchange);
}

static void on_arrival(void *object, int64_t unused)
{
    (void)unused;
    struct lane_run *lane = object;
    const struct exchange_site *site = &lane->exchange->site;
    const struct wire *wire = lane->wire;
    site->tally->last_arrival_ps = site->engine->now_ps;
    lane->complete = ++lane->arrived == wire->count;
    if (lane->complete || wire->followers.count != 1 || site->hooks->message_arrived)
        pass_arrival_on(lane);
    else
        try_next_message(lane + wire->to_follower);
}

/* Once the lane's `arrival_ps` is known. `message` is the lane as it was when that message was its latest. */
static inline void set_arrival(struct lane_run *lane, const struct lane_run *message)
{
    const struct exchange_site *site = &lane->exchange->site;
    if (site->hooks->message_left)
        site->hooks->message_left(site->owner, message);
    engine_at(site->engine, lane->arrival_ps, (struct event){on_arrival, lane, 0});
}

static void land_oldest(struct lane_run *lane)
{
    struct exchange *exchange = lane->exchange;
    struct in_flight *message = lane->oldest;
    lane->oldest = message->next;
    lane->arrival_ps = MAX(lane->arrival_ps, message->arrival_ps);
    set_arrival(lane, &(struct lane_run){exchange, lane->wire, .bytes = message->bytes, .start_ps = message->start_ps,
                                         .arrival_ps = lane->arrival_ps, .message_id = message->message_id});
    if (message->holdup.lost_ps)
        exchange->site.hooks->held_up(exchange->site.owner, lane->wire, &message->holdup);
    message->next = exchange->wiring->spare_messages;
    exchange->wiring->spare_messages = message;
}

/* A lane's messages arrive in order. */
static void on_flow_through(struct message *through, int64_t latency_ps, const struct holdup *holdup)
{
    struct in_flight *message = (struct in_flight *)through;
    struct lane_run *lane = message->lane;
    int64_t arrival_ps = time_add(lane->exchange->site.engine->now_ps, time_add(latency_ps, message->queueing_ps));
    message->arrival_ps = MAX(message->arrival_ps, arrival_ps);
    message->flows--;
    if (holdup->lost_ps > message->holdup.lost_ps)
        message->holdup = *holdup;
    while (lane->oldest && !lane->oldest->flows)
        land_oldest(lane);
}

static inline void go_on(struct lane_run *lane)
{
    struct exchange *exchange = lane->exchange;
    if (lane->left >= exchange->next_offer) {
        exchange->next_offer = lane->left + lane->left / 2 + 1;
        if (exchange->site.hooks->offer)
            exchange->site.hooks->offer(exchange->site.owner, exchange);
    }
    try_next_message(lane);
}

static void on_flow_left(void *owner, const struct path *path)
{
    struct lane_run *lane = owner;
    struct exchange *exchange = lane->exchange;
    int64_t arrival_ps = time_add(time_add(exchange->site.engine->now_ps, path->latency_ps), lane->queueing_ps);
    if (lane->oldest)
        lane->newest->queueing_ps = lane->queueing_ps;
    else
        lane->arrival_ps = MAX(lane->arrival_ps, arrival_ps);
    if (--lane->flows)
        return;
    if (++lane->left < lane->wire->count && exchange->pacer) {
        lane->arrived++;
        exchange->pacer->message_left(exchange->pacer, lane);
        return;
    }
    lane->busy = false;
    if (!lane->oldest)
        set_arrival(lane, lane);
    if (lane->left < lane->wire->count) {
        go_on(lane);
    } else {
        unblock(exchange, lane->wire->after_left);
        settle_endpoint(exchange, lane->wire->from_endpoint);
    }
}

enum attempt {
    FIRST_ATTEMPT,
    REROUTED,            /* it meets no further queueing delay, which would depend on the order of rerouting */
    REROUTED_AFTER_LEFT, /* its bytes had all left the sender once */
};

/* `message` is null unless the network has queues. */
static inline __attribute__((always_inline)) void start_flow(struct lane_run *lane, const struct path *path,
                                                             int64_t bytes, struct in_flight *message,
                                                             enum attempt attempt)
{
    const struct exchange_site *site = &lane->exchange->site;
    if (site->hooks->flow_starting)
        site->hooks->flow_starting(site->owner, path, lane->exchange->pacer);
    uint64_t caller = lane->exchange->wiring->request.caller;
    if (lane->wire->meets_queues && attempt == FIRST_ATTEMPT) {
        int64_t queueing_ps = network_queueing_ps(site->engine->network, site->engine->now_ps, path, caller);
        lane->queueing_ps = MAX(lane->queueing_ps, queueing_ps);
    }
    bool has_left = attempt == REROUTED_AFTER_LEFT;
    lane->flows += !has_left;
    if (message)
        message->flows++;
    engine_start_flow(site->engine, (struct flow){path, has_left ? NULL : on_flow_left, lane, bytes,
                                                  wire_padded(lane->wire, bytes), caller, (struct message *)message});
}

static void start_flows(struct lane_run *lane, int64_t bytes, struct in_flight *message, enum attempt attempt)
{
    const struct wire *wire = lane->wire;
    for (int32_t i = 0; i < wire->path_count; i++)
        start_flow(lane, &wire->paths[i].path, wire_path_bytes(wire, i, bytes), message, attempt);
}

static struct in_flight *add_in_flight(struct lane_run *lane)
{
    struct wiring *wiring = lane->exchange->wiring;
    struct in_flight *message = wiring->spare_messages ? wiring->spare_messages : NEW(wiring->arena, struct in_flight);
    wiring->spare_messages = message->next;
    *message = (struct in_flight){{on_flow_through, lane->exchange->site.sequence},
                                  lane,
                                  .bytes = lane->bytes,
                                  .start_ps = lane->start_ps,
                                  .message_id = lane->message_id};
    *(lane->oldest ? &lane->newest->next : &lane->oldest) = message;
    return lane->newest = message;
}

/* Counts the lane's next message as started. */
static inline void count_message(struct lane_run *lane, int64_t bytes)
{
    struct tally *tally = lane->exchange->site.tally;
    int64_t stands_for = lane->wire->stands_for, now_ps = lane->exchange->site.engine->now_ps;
    tally->simulated++;
    tally->messages += stands_for;
    tally->bytes = count_add_product(tally->bytes, stands_for, bytes);
    lane->bytes = bytes;
    lane->started++;
    lane->start_ps = now_ps;
    lane->queueing_ps = 0;
}

static __attribute__((noinline)) void start_any_message(struct lane_run *lane)
{
    const struct exchange_site *site = &lane->exchange->site;
    const struct wire *wire = lane->wire;
    struct wiring *wiring = lane->exchange->wiring;
    count_message(lane, wire->even_bytes >= 0
                            ? wire->even_bytes
                            : lane_span(wire->lane, lane->started).length * wiring->request.plan->element_bytes);
    if (site->hooks->message_started)
        site->hooks->message_started(site->owner, lane);
    wiring_refresh(wiring);
    start_flows(lane, lane->bytes, network_has_queues(site->engine->network) ? add_in_flight(lane) : NULL,
                FIRST_ATTEMPT);
}

/* Most are one flow of a known size, by a route that still holds, and nobody needs to hear of them. */
static inline bool sends_plainly(const struct lane_run *lane)
{
    const struct exchange *exchange = lane->exchange;
    const struct wire *wire = lane->wire;
    return !exchange->site.hooks->flow_starting && !wire->meets_queues && wire->even_bytes >= 0 &&
           wire->path_count == 1 && wiring_is_fresh(exchange->wiring) &&
           !network_has_queues(exchange->site.engine->network);
}

static void start_message(void *object, int64_t unused)
{
    (void)unused;
    struct lane_run *lane = object;
    if (!sends_plainly(lane)) {
        start_any_message(lane);
        return;
    }
    const struct wire *wire = lane->wire;
    struct engine *engine = lane->exchange->site.engine;
    struct flow flow = {&wire->paths->path,
                        on_flow_left,
                        lane,
                        wire->even_bytes,
                        wire_padded(wire, wire->even_bytes),
                        .caller = lane->exchange->wiring->request.caller};
    count_message(lane, flow.bytes);
    lane->flows++;
    engine_start_flow(engine, flow);
}

static void on_join(void *object, int64_t unused)
{
    (void)unused;
    struct endpoint_run *joining = object;
    struct exchange *exchange = joining->exchange;
    ptrdiff_t endpoint = joining - exchange->endpoints;
    if (joining->withdrawn)
        return;
    joining->joined = true;
    unblock(exchange, exchange->wiring->endpoint_wires[endpoint]);
    settle_endpoint(exchange, (int32_t)endpoint);
}

void exchange_join_at(struct exchange *exchange, int32_t endpoint, int64_t start_ps)
{
    struct engine *engine = exchange->site.engine;
    struct event event = {on_join, &exchange->endpoints[endpoint], 0};
    if (exchange->wiring->request.plan->launch_ps)
        engine_at(engine, time_add(start_ps, exchange->wiring->request.plan->launch_ps), event);
    else
        queue_push(&engine->queue, start_ps, PHASE_LATE, event);
}

void exchange_join(struct exchange *exchange, int32_t endpoint)
{
    if (!exchange->wiring->request.plan->launch_ps && exchange->wiring->endpoint_wires[endpoint].count)
        on_join(&exchange->endpoints[endpoint], 0);
    else
        exchange_join_at(exchange, endpoint, exchange->site.engine->now_ps);
}

struct exchange *exchange_create(struct wiring *wiring, struct exchange_site site)
{
    int32_t endpoint_count = wiring->request.endpoint_count;
    struct exchange *exchange = wiring->spare_exchanges;
    if (exchange) {
        wiring->spare_exchanges = exchange->next_spare;
    } else {
        exchange = NEW(wiring->arena, struct exchange);
        exchange->wiring = wiring;
        exchange->lanes = NEW_ARRAY(wiring->arena, struct lane_run, wiring->wires.count);
        exchange->endpoints = NEW_ARRAY(wiring->arena, struct endpoint_run, endpoint_count);
    }
    exchange->site = site;
    exchange->next_offer = 1;
    exchange->open = endpoint_count + wiring->wires.count;
    for (int32_t endpoint = 0; endpoint < endpoint_count; endpoint++)
        exchange->endpoints[endpoint] =
            (struct endpoint_run){exchange, .owed = wiring->endpoint_wires[endpoint].count + 1};
    for (int32_t i = 0; i < wiring->wires.count; i++) {
        const struct wire *wire = &wiring->wires.items[i];
        exchange->lanes[i] = (struct lane_run){.exchange = exchange, .wire = wire, .blockers = wire->blockers};
    }
    return exchange;
}

void exchange_recount(struct exchange *exchange)
{
    exchange->open = exchange->wiring->request.endpoint_count + exchange->wiring->wires.count;
    for (int32_t endpoint = 0; endpoint < exchange->wiring->request.endpoint_count; endpoint++)
        exchange->endpoints[endpoint].owed = exchange->wiring->endpoint_wires[endpoint].count + 1;
    for (int32_t i = 0; i < exchange->wiring->wires.count; i++) {
        const struct lane_run *lane = &exchange->lanes[i];
        exchange->open -= lane->complete;
        if (lane->wire->from_endpoint >= 0)
            exchange->endpoints[lane->wire->from_endpoint].owed -= lane->left == lane->wire->count;
        if (lane->wire->to_endpoint >= 0)
            exchange->endpoints[lane->wire->to_endpoint].owed -= lane->complete;
    }
    for (int32_t endpoint = 0; endpoint < exchange->wiring->request.endpoint_count; endpoint++) {
        exchange->endpoints[endpoint].owed -= exchange->endpoints[endpoint].joined;
        exchange->open -= !exchange->endpoints[endpoint].owed;
    }
}

struct exchange *exchange_create_finished(struct wiring *wiring, struct exchange_site site)
{
    struct exchange *exchange = wiring->spare_exchanges;
    if (exchange) {
        wiring->spare_exchanges = exchange->next_spare;
        exchange->site = site;
        return exchange;
    }
    exchange = exchange_create(wiring, site);
    for (struct lane_run *lane = exchange->lanes; lane < exchange->lanes + wiring->wires.count; lane++)
        *lane = (struct lane_run){exchange, lane->wire, .started = 1, .left = 1, .arrived = 1, .complete = true};
    for (int32_t endpoint = 0; endpoint < wiring->request.endpoint_count; endpoint++)
        exchange->endpoints[endpoint] = (struct endpoint_run){exchange, .joined = true};
    exchange->open = 0;
    return exchange;
}

struct exchange *exchange_begin(struct wiring *wiring, struct exchange_site site)
{
    struct exchange *exchange = exchange_create(wiring, site);
    for (int32_t i = 0; i < wiring->wires.count; i++)
        if (!exchange->lanes[i].blockers)
            try_next_message(&exchange->lanes[i]);
    return exchange;
}

bool exchange_send_next(struct lane_run *lane, int64_t ready_ps)
{
    struct engine *engine = lane->exchange->site.engine;
    int64_t now_ps = engine->now_ps, start_ps = time_add(ready_ps, lane->wire->before_ps);
    if (start_ps >= now_ps) {
        engine_at(engine, start_ps, (struct event){start_message, lane, 0});
        return false;
    }
    engine->now_ps = start_ps;
    start_message(lane, 0);
    engine->now_ps = now_ps;
    return true;
}

struct exchange *exchange_resume_one(struct wiring *wiring, struct exchange_site site, int64_t start_ps)
{
    struct exchange *exchange = exchange_create(wiring, site);
    exchange->endpoints[0].joined = exchange->endpoints[1].joined = true;
    exchange_recount(exchange);
    exchange->lanes->blockers = 0;
    exchange->lanes->busy = true;
    exchange_send_next(exchange->lanes, time_add(start_ps, wiring->request.plan->launch_ps));
    return exchange;
}

void exchange_fetch_ahead(const struct wiring *wiring)
{
    const struct exchange *spare = wiring->spare_exchanges;
    prefetch(spare, sizeof *spare + sizeof(struct lane_run) + 2 * CACHE_LINE); /* its arrays follow it */
    prefetch(wiring->request.plan, sizeof(struct plan));
    prefetch(wiring->memo, 1);
    prefetch(wiring->endpoint_wires, 1);
    prefetch(wiring->indexes, 1);
    prefetch(wiring->wires.items, sizeof(struct wire) + CACHE_LINE);
    prefetch(wiring->wires.items->paths, sizeof(struct wire_path) + CACHE_LINE);
}

void exchange_fetch_owners(const struct flow *const *flows, int32_t count)
{
    for (int32_t i = 0; i < count; i++) {
        const struct lane_run *lane = flows[i]->owner;
        prefetch(lane->exchange, sizeof(struct exchange) + CACHE_LINE / 2);
        prefetch(lane->wire, sizeof(struct wire) + CACHE_LINE / 2);
    }
    for (int32_t i = 0; i < count; i++) {
        const struct lane_run *lane = flows[i]->owner;
        const struct exchange *exchange = lane->exchange;
        if (lane->started < lane->wire->count)
            continue;
        prefetch(&exchange->endpoints[MAX(lane->wire->from_endpoint, 0)], 1);
        prefetch(exchange->wiring, sizeof(struct wiring));
        prefetch(exchange->site.owner, 4 * CACHE_LINE);
    }
}

void exchange_arrive_later(struct lane_run *lane, int64_t arrival_ps)
{
    lane->arrived--;
    lane->arrival_ps = MAX(lane->arrival_ps, arrival_ps);
    engine_at(lane->exchange->site.engine, arrival_ps, (struct event){on_arrival, lane, 0});
}

void exchange_reroute_flow(struct flow *flow)
{
    struct lane_run *lane = flow->owner;
    struct engine *engine = lane->exchange->site.engine;
    struct in_flight *message = (struct in_flight *)flow->message;
    bool has_left = !flow->left;
    lane->flows -= !has_left;
    if (message)
        message->flows--;
    int64_t bytes = engine->network->model->cancel(engine->network, engine->now_ps, flow);
    wiring_refresh(lane->exchange->wiring);
    start_flows(lane, bytes, message, has_left ? REROUTED_AFTER_LEFT : REROUTED);
}
