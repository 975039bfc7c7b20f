/* Flows start, are metered and finish. One that is alone on all its links needs no solving, and only has a clock. */
#include "sim/network/fair/fair.h"

#include "sim/network/fair/sharing.h"

#include <math.h>

enum { FINISHES_AT_ONCE = 32, CACHED_LINKS_MAX = 8192, CACHED_FLOWS_MAX = 1024, CACHED_CLOCKS_MAX = 32 };

static struct network *create(struct arena *arena, struct meter *meter, const struct link_spec *links)
{
    struct fair *fair = NEW(arena, struct fair);
    fair->network = (struct network){&fair_network, meter, &fair->network, .next_ps = TIME_NEVER};
    fair->arena = fair->clocks.arena = arena;
    fair->links = NEW_ALIGNED(arena, struct fair_link, meter->link_count);
    fair->clock_of = NEW_ARRAY(arena, struct clock *, meter->link_count);
    fair->specs = links;
    fair->fullness = NEW_ARRAY(arena, struct fullness, meter->link_count);
    maxmin_init(&fair->solver, arena, meter->link_count);
    fair->clusters = (struct clusters){.arena = arena, .capacities = fair->solver.capacities, .links = fair->links};
    return &fair->network;
}

void fair_watch(struct network *network, void (*on_rate)(struct flow *flow, uint64_t rate))
{
    FAIR(network)->on_rate = on_rate;
}

static int32_t flow_count(const struct network *network, int32_t link)
{
    return link == ALL_LINKS ? FAIR(network)->flow_count : FAIR(network)->links[link].flow_count;
}

static struct flow *flow_at(const struct network *network, int32_t link, int32_t index)
{
    return &flow_on(FAIR(network), link, index)->flow;
}

uint64_t fair_capacity(const struct network *network, int32_t link)
{
    return FAIR(network)->solver.capacities[link];
}

inline uint64_t fair_rate_alone(const struct network *network, const struct path *path)
{
    return maxmin_ceiling(&FAIR(network)->solver, path->hops, path->contended_count, limit_of(path));
}

int64_t fair_sending_ps(int64_t wire_bytes, uint64_t rate)
{
    return work_duration_ps((uint128)wire_bytes * WORK_PER_BYTE, rate);
}

/* Tells the engine what is to come. */
static void publish(struct fair *fair)
{
    int64_t clocks_ps = clocks_next_ps(&fair->clocks);
    fair->network.next_ps = MIN(clocks_ps, clusters_next_ps(&fair->clusters));
    fair->network.unsettled = maxmin_is_stale(&fair->solver) || fair->clusters.unsolved.count;
    fair->network.out_of_range |= fair->clocks.out_of_range;
}

static void set_bandwidth(struct network *network, int32_t link, double bytes_per_s)
{
    sharing_tell_solver(FAIR(network), link);
    maxmin_set_capacity(&FAIR(network)->solver, link, rate_from(bytes_per_s));
    network->meter->ps_per_byte[link] = bytes_per_s > 0 ? (double)PS_PER_S / bytes_per_s : INFINITY;
    network->unsettled |= maxmin_is_stale(&FAIR(network)->solver);
}

/* There must be a spare one. */
static inline struct fair_flow *take_flow(struct fair *fair, const struct flow *like, int64_t metered_ps,
                                          int64_t metered_bytes)
{
    int32_t place = fair->flow_count++;
    struct fair_flow *flow = fair->flows.items[place];
    flow->flow = *like;
    flow->metered_ps = metered_ps;
    flow->metered_bytes = metered_bytes;
    flow->place = place;
    return flow;
}

static inline void keep_spare_flow(struct fair *fair)
{
    if (fair->flow_count == fair->flows.count)
        VEC_PUSH(fair->arena, &fair->flows, NEW_ALIGNED(fair->arena, struct fair_flow, 1));
}

/* The rate that a flow would have alone; 0 unless it has contended links, and they are all idle. */
static inline uint64_t rate_if_idle(const struct fair *fair, const struct path *path)
{
    const struct hop *hop = path->hops, *end = hop + path->contended_count;
    uint64_t rate = hop < end ? limit_of(path) : 0;
    for (; hop < end; hop++) {
        if (fair->links[hop->link].flow_count)
            return 0;
        rate = maxmin_ceiling(&fair->solver, hop, 1, rate);
    }
    return rate;
}

static inline void enter_alone(struct fair *fair, struct fair_flow *flow, const struct path *path)
{
    struct fair_link *links = fair->links;
    for (const struct hop *hop = path->hops, *end = hop + path->contended_count; hop < end; hop++) {
        struct fair_link *link = &links[hop->link];
        link->alone = flow;
        link->flow_count = 1;
    }
    flow->alone = true;
}

/* For a flow that has left its cluster or its clock. It can still be read until the next flow starts. On the way over
 * its links, this adds `bytes` to their totals. */
static inline void retire(struct fair *fair, struct fair_flow *flow, int64_t bytes)
{
    const struct path path = *flow->flow.path;
    int64_t *total_bytes = fair->network.meter->total_bytes;
    struct fair_link *links = fair->links;
    struct fair_flow **flows = fair->flows.items;
    int32_t place = flow->place, last = --fair->flow_count;
    if (place != last) {
        flows[place] = flows[last];
        flows[place]->place = place;
        flows[last] = flow;
    }
    for (int32_t i = 0; i < path.hop_count; i++) {
        struct hop hop = path.hops[i];
        total_bytes[hop.link] += bytes * hop.weight;
        if (i < path.contended_count) {
            links[hop.link].alone = NULL;
            links[hop.link].flow_count--;
        }
    }
}

static inline struct pace first_pace(const struct flow *flow, int64_t now_ps, uint64_t rate)
{
    return (struct pace){now_ps, (uint128)(uint64_t)flow->wire_bytes * WORK_PER_BYTE, rate, 0};
}

/* With no rate, it has to share its links. */
static __attribute__((noinline)) void start_at_rate(struct fair *fair, int64_t now_ps, const struct flow *started,
                                                    uint64_t rate)
{
    keep_spare_flow(fair);
    struct fair_flow *flow = take_flow(fair, started, now_ps, 0);
    struct pace pace = first_pace(started, now_ps, rate);
    if (rate) {
        enter_alone(fair, flow, started->path);
        clocks_join_steady(&fair->clocks, &flow->progress, &pace);
        publish(fair);
    } else {
        sharing_enter(fair, flow, started->path, &pace);
    }
    tell_watcher(fair, flow);
}

/* A flow that takes no time waits for its rate, so that it ends after the other events of its instant. One that is
 * alone, and just like the last, takes no call. */
static void start(struct network *network, int64_t now_ps, const struct flow *started)
{
    struct fair *fair = FAIR(network);
    uint64_t rate = started->wire_bytes ? rate_if_idle(fair, started->path) : 0;
    struct pace pace = first_pace(started, now_ps, rate);
    struct clock *clock = rate ? clocks_latest_at(&fair->clocks, &pace) : NULL;
    if (!clock || fair->flow_count == fair->flows.count || fair->on_rate) {
        start_at_rate(fair, now_ps, started, rate);
        return;
    }
    struct fair_flow *flow = take_flow(fair, started, now_ps, 0);
    enter_alone(fair, flow, started->path);
    clock_add_flow(clock, &flow->progress, &pace, pace.work);
}

void fair_keep_lone_rate(struct network *network)
{
    struct fair *fair = FAIR(network);
    struct fair_flow *flow = fair->flows.items[fair->flow_count - 1];
    if (flow->alone)
        return;
    struct pace pace = {flow->metered_ps, latest_pace(flow).work, fair_rate_alone(network, flow->flow.path), 0};
    if (flow->in_cluster.cluster)
        cluster_set_pace(&fair->clusters, flow->in_cluster, &pace);
    else
        clocks_join_steady(&fair->clocks, &flow->progress, &pace);
    publish(fair);
}

static bool is_due(const struct flow *flow, int64_t now_ps)
{
    struct pace pace = pace_at(FLOW_WITH(flow, flow), now_ps);
    return pace.rate && !pace.work;
}

static void settle(struct network *network, int64_t now_ps)
{
    struct fair *fair = FAIR(network);
    sharing_solve(fair, now_ps);
    publish(fair);
    fair_fetch_first(fair);
}

static void meter_up_to(struct fair *fair, struct fair_flow *flow, int64_t now_ps, int64_t carried_bytes)
{
    const struct path *path = flow->flow.path;
    int64_t bytes = carried_bytes - flow->metered_bytes;
    for (const struct hop *hop = path->hops, *end = hop + path->hop_count; hop < end; hop++)
        meter_add(fair->network.meter, hop->link, flow->metered_ps, now_ps, bytes * hop->weight);
    flow->metered_bytes = carried_bytes;
    flow->metered_ps = now_ps;
}

int64_t fair_carried_bytes(const struct flow *flow, int64_t now_ps)
{
    if (!flow->wire_bytes)
        return 0;
    uint128 wire_left = (pace_at(FLOW_WITH(flow, flow), now_ps).work + WORK_PER_BYTE - 1) / WORK_PER_BYTE;
    return (int64_t)(((uint64_t)flow->wire_bytes - wire_left) * (uint64_t)flow->bytes / (uint64_t)flow->wire_bytes);
}

static inline int32_t take_from_clock(struct fair *fair, struct fair_flow **flows, bool is_large)
{
    struct progress *finished[FINISHES_AT_ONCE];
    int32_t count = clocks_take_finished(&fair->clocks, finished, FINISHES_AT_ONCE);
    if (is_large && count > 1)
        fair_fetch_finished(finished, count);
    for (int32_t i = 0; i < count; i++)
        if (!(flows[i] = FLOW_WITH(progress, finished[i]))->alone)
            maxmin_remove(&fair->solver, &flows[i]->demand);
    return count;
}

static int32_t take_from_cluster(struct fair *fair, struct fair_flow **flows)
{
    struct cluster_place *finished[FINISHES_AT_ONCE];
    int32_t count = clusters_take_finished(&fair->clusters, finished, FINISHES_AT_ONCE);
    for (int32_t i = 0; i < count; i++)
        flows[i] = FLOW_WITH(in_cluster, finished[i]);
    return count;
}

static void finish_due(struct network *network, int64_t now_ps)
{
    struct fair *fair = FAIR(network);
    struct fair_flow *finished[FINISHES_AT_ONCE];
    struct {
        void (*left)(void *owner, const struct path *path);
        void *owner;
        const struct path *path;
    } calls[FINISHES_AT_ONCE];
    bool is_large = network->meter->link_count > CACHED_LINKS_MAX;
    bool is_busy = fair->flow_count > CACHED_FLOWS_MAX &&
                   fair->clocks.finishes.count + fair->clusters.finishes.count > CACHED_CLOCKS_MAX;
    if ((is_large || is_busy) && now_ps > fair->fetched_ps)
        fair_fetch_due(fair, now_ps);
    int32_t count = clusters_next_ps(&fair->clusters) <= now_ps ? take_from_cluster(fair, finished)
                                                                : take_from_clock(fair, finished, is_large);
    for (int32_t i = 0; !meter_keeps_only_totals(network->meter) && i < count; i++)
        meter_up_to(fair, finished[i], now_ps, finished[i]->flow.bytes);
    for (int32_t i = 0; i < count; i++) {
        struct fair_flow *flow = finished[i];
        calls[i] = (__typeof__(*calls)){flow->flow.left, flow->flow.owner, flow->flow.path};
        retire(fair, flow, flow->flow.bytes - flow->metered_bytes);
    }
    publish(fair);
    for (int32_t i = 0; i < count; i++)
        calls[i].left(calls[i].owner, calls[i].path);
}

static void withdraw(struct fair *fair, struct fair_flow *flow)
{
    sharing_leave(fair, flow);
    retire(fair, flow, 0);
    publish(fair);
}

static int64_t cancel(struct network *network, int64_t now_ps, struct flow *cancelled)
{
    struct fair_flow *flow = FLOW_WITH(flow, cancelled);
    meter_up_to(FAIR(network), flow, now_ps, fair_carried_bytes(cancelled, now_ps));
    withdraw(FAIR(network), flow);
    return cancelled->bytes - flow->metered_bytes;
}

/* Rates must not have changed after `now_ps`. */
static void meter(struct network *network, int64_t now_ps, int32_t link)
{
    for (int32_t i = 0; i < flow_count(network, link); i++) {
        struct fair_flow *flow = flow_on(FAIR(network), link, i);
        meter_up_to(FAIR(network), flow, now_ps, fair_carried_bytes(&flow->flow, now_ps));
    }
}

/* The copy keeps the original's rate until the network settles. */
void fair_adopt(struct network *network, const struct network *from, int32_t index, const struct path *path,
                void *owner)
{
    struct fair *fair = FAIR(network);
    const struct fair_flow *original = flow_on(FAIR(from), ALL_LINKS, index);
    keep_spare_flow(fair);
    struct fair_flow *flow = take_flow(fair, &original->flow, original->metered_ps, original->metered_bytes);
    flow->flow.path = path;
    flow->flow.owner = owner;
    struct pace pace = latest_pace(original);
    sharing_enter(fair, flow, path, &pace);
    publish(fair);
    tell_watcher(fair, flow);
}

static void move(struct network *from, struct network *to)
{
    struct fair *fair = FAIR(from);
    while (fair->flow_count) {
        struct fair_flow *flow = flow_on(fair, ALL_LINKS, fair->flow_count - 1);
        fair_adopt(to, from, flow->place, flow->flow.path, flow->flow.owner);
        withdraw(fair, flow);
    }
    settle(from, 0);
}

void fair_shift(struct network *network, int64_t later_ps)
{
    struct fair *fair = FAIR(network);
    for (int32_t i = 0; i < fair->flow_count; i++) {
        fair->flows.items[i]->progress.joined_ps += later_ps;
        fair->flows.items[i]->metered_ps += later_ps;
    }
    clocks_shift(&fair->clocks, later_ps);
    clusters_shift(&fair->clusters, later_ps);
    publish(fair);
}

uint64_t fair_fingerprint(const struct network *network, int64_t now_ps)
{
    uint64_t sum = 0;
    for (int32_t i = 0; i < flow_count(network, ALL_LINKS); i++) {
        const struct fair_flow *flow = flow_on(FAIR(network), ALL_LINKS, i);
        uint128 work = pace_at(flow, now_ps).work;
        uint64_t which = hash_mix(hash_mix(0, (uintptr_t)flow->flow.owner), (uintptr_t)flow->flow.path);
        sum += hash_mix(hash_mix(which, (uint64_t)(work >> 64)), (uint64_t)work);
    }
    return sum;
}

static double load(const struct network *network, int32_t link)
{
    const struct fair *fair = FAIR(network);
    bool is_solved_apart = fair->links[link].alone || fair->links[link].place.cluster;
    uint64_t used = is_solved_apart ? 0 : maxmin_load(&fair->solver, link);
    for (int32_t i = 0; is_solved_apart && i < fair->links[link].flow_count; i++)
        used += latest_pace(flow_on(fair, link, i)).rate * weight_on(fair, link, i);
    uint64_t capacity = fair->solver.capacities[link];
    return capacity ? MIN(1, (double)used / (double)capacity) : 1;
}

const struct network_model fair_network = {create, set_bandwidth, start,   cancel, finish_due, settle,
                                           meter,  flow_count,    flow_at, is_due, load,       .move = move};
