#include "models/runtime/shortcuts/rings/ring.h"

/* Fewer messages to come, in the mean lane, would not repay the setting up. */
enum { MESSAGES_MIN = 7 };

/* Such a flow loads links that the wiring no longer lists for its lane. */
static bool may_be_on_old_route(const struct lane_run *lane)
{
    const struct link_view *view = lane->exchange->wiring->view;
    return view->route_epoch && lane->flows && lane->start_ps <= view->rerouted_ps;
}

/* A lane must not have two messages on their way, since only the latest one's arrival is on record. */
static bool suits(const struct exchange *exchange)
{
    struct wiring *wiring = exchange->wiring;
    if (wiring->wires.items[0].count <= MESSAGES_MIN || network_has_queues(exchange->site.engine->network))
        return false;
    wiring_links(wiring);
    if (!wiring_is_ring(wiring))
        return false;
    int64_t to_come = 0;
    for (const struct lane_run *lane = exchange->lanes; lane < exchange->lanes + wiring->wires.count; lane++) {
        const struct wire *wire = lane->wire;
        if (!wire->leaders.count || wire->followers.count != 1 || !wire->paths->path.contended_count ||
            wire->lane->length < wire->lane->pieces || lane->left > lane->arrived + 1 || may_be_on_old_route(lane))
            return false;
        to_come += wire->count - lane->started;
    }
    return to_come >= (int64_t)MESSAGES_MIN * wiring->wires.count;
}

/* Its tickets go on, since events of its last exchange may still be in the queue. */
static void clear(struct arena *arena, struct ring *ring, struct exchange *exchange)
{
    int32_t count = exchange->wiring->wires.count;
    *ring = (struct ring){.exchange = exchange,
                          .count = count,
                          .last_message = exchange->wiring->wires.items[0].count - 1,
                          .update_ps = TIME_NEVER,
                          .tickets = ring->tickets,
                          .runners = arena_resize(arena, ring->runners, (size_t)count, sizeof *ring->runners),
                          .lanes = arena_resize(arena, ring->lanes, (size_t)count, sizeof *ring->lanes),
                          .arrival_ps = arena_resize(arena, ring->arrival_ps, (size_t)count, sizeof(int64_t)),
                          .hops = {ring->hops.items, 0, ring->hops.capacity}};
    for (int32_t i = 0; i < count; i++) {
        ring->lanes[i] = (struct runner_lane){.runner_of_wire = -1};
        ring->arrival_ps[i] = 0;
    }
}

static void order_cycles(struct ring *ring)
{
    const struct wiring *wiring = ring->exchange->wiring;
    for (int32_t start = 0, placed = 0; start < ring->count; start++) {
        int32_t first = placed;
        for (int32_t wire = start; ring->lanes[wire].runner_of_wire < 0;
             wire += wiring->wires.items[wire].to_follower) {
            ring->lanes[placed].lane = &ring->exchange->lanes[wire];
            ring->lanes[wire].runner_of_wire = placed++;
        }
        for (int32_t i = first; i < placed; i++)
            ring->runners[i] = (struct runner){.cycle_first = first, .cycle_last = placed - 1};
    }
}

static void list_hops(struct arena *arena, struct ring *ring)
{
    struct wiring *wiring = ring->exchange->wiring;
    int32_t *latest = wiring->view->marks; /* by link: a hop, plus one */
    for (int32_t runner = 0; runner < ring->count; runner++) {
        const struct path *path = &ring->lanes[runner].lane->wire->paths->path;
        ring->lanes[runner].first_hop = ring->hops.count;
        for (const struct hop *hop = path->hops; hop < path->hops + path->contended_count; hop++) {
            int32_t own = ring->hops.count, other = latest[hop->link] - 1;
            struct ring_hop added = {runner, other < 0 ? own : ring->hops.items[other].next};
            VEC_PUSH(arena, &ring->hops, added);
            if (other >= 0)
                ring->hops.items[other].next = own;
            latest[hop->link] = own + 1;
        }
    }
    VEC_EACH(link, &wiring->links) {
        int32_t count = 1, last = latest[*link] - 1;
        for (int32_t hop = last; last >= 0 && (hop = ring->hops.items[hop].next) != last;)
            count++;
        ring->most_on_a_link = MAX(ring->most_on_a_link, count);
        latest[*link] = 0;
    }
}

/* A lane is never calculated if the others could slow it, or if its end might lie beyond the range of time. */
static void line_up(struct ring *ring, struct runner *runner, const struct link_loads *loads)
{
    struct lane_run *lane = lane_of(ring, runner)->lane;
    struct ring_lane *times = &runner->times;
    *times = ring_lane_of(ring->exchange->site.engine->network, ring->exchange->wiring, lane->wire);
    if (!link_loads_fit(loads, &lane->wire->paths->path) ||
        time_add(times->busy_ps[1], times->latency_ps) > (TIME_NEVER - now_of(ring)) / 4 / lane->wire->count)
        times->busy_ps[0] = TIME_NEVER;
    bool has_sent_all = lane->left + lane->busy == lane->wire->count;
    ring->unfinished += !has_sent_all;
    runner->sent = MIN(lane->left, ring->last_message);
    runner->piece = piece_of(ring, runner, runner->sent);
    runner->left_ps = now_of(ring);
    runner->mode = lane->busy || lane->blockers || has_sent_all ? SENDING : WAITING;
    lane->busy |= runner->mode == WAITING;
    if (runner->sent > lane->arrived) {
        int32_t piece = piece_of(ring, runner, lane->left - 1);
        ring->arrival_ps[piece] = lane->arrival_ps;
        ring->lanes[piece].real_arrival = lane->left;
    }
}

static bool most_fit(const struct wiring *wiring, const struct link_loads *loads)
{
    int32_t count = 0;
    VEC_EACH(wire, &wiring->wires)
        count += link_loads_fit(loads, &wire->paths->path);
    return 2 * count > wiring->wires.count;
}

bool ring_line_up(struct arena *arena, struct ring *ring, struct exchange *exchange, struct link_loads *loads)
{
    if (!suits(exchange))
        return false;
    link_loads_set(loads, exchange->site.engine->network, exchange->wiring);
    if (!most_fit(exchange->wiring, loads))
        return false;
    clear(arena, ring, exchange);
    order_cycles(ring);
    list_hops(arena, ring);
    for (struct runner *runner = ring->runners; runner < ring->runners + ring->count; runner++)
        line_up(ring, runner, loads);
    return true;
}
