/* Joins the solver, which gives rates, to the clocks, which give progress. A flow that is alone on all its links needs
 * no solving, and the solver hears of it only when company comes. */
#include "sim/network/fair/fair.h"

#include "sim/network/fair/state.h"

#include <math.h>

enum { FINISHES_AT_ONCE = 32, CACHED_LINKS_MAX = 8192, CACHED_CLOCKS_MAX = 32 };

/* Rates count fractions of a byte a second, so that even a slow link divides evenly enough. */
enum { RATE_PER_BYTE = 4096 };
#define WORK_PER_BYTE ((uint64_t)PS_PER_S * RATE_PER_BYTE)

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

static struct fair_flow *flow_on(const struct fair *fair, int32_t link, int32_t index)
{
    if (link == ALL_LINKS)
        return fair->flows.items[index];
    if (fair->links[link].alone)
        return fair->links[link].alone;
    if (fair->links[link].place.cluster)
        return FLOW_WITH(in_cluster, cluster_flow_on(fair->links[link].place, index)->place);
    return FLOW_WITH(demand, fair->solver.flows[link].uses.items[index].demand);
}

static uint32_t weight_on(const struct fair *fair, int32_t link, int32_t index)
{
    struct cluster_place place = fair->links[link].place;
    if (place.cluster)
        return cluster_flow_weight(cluster_flow_on(place, index), place);
    if (!fair->links[link].alone)
        return (uint32_t)fair->solver.flows[link].uses.items[index].weight;
    const struct hop *hop = fair->links[link].alone->flow.path->hops;
    while (hop->link != link)
        hop++;
    return (uint32_t)hop->weight;
}

/* Its rate must not have changed after `now_ps`. */
static struct pace pace_at(const struct fair_flow *flow, int64_t now_ps)
{
    if (flow->in_cluster.cluster)
        return cluster_pace(flow->in_cluster.cluster, cluster_flow_at(flow->in_cluster), now_ps);
    return progress_at(&flow->progress, now_ps);
}

/* As of the latest change that it has met. */
static struct pace latest_pace(const struct fair_flow *flow)
{
    const struct cluster *cluster = flow->in_cluster.cluster;
    return pace_at(flow, cluster ? cluster->set_ps : MAX(flow->progress.joined_ps, flow->progress.clock->set_ps));
}

static int32_t flow_count(const struct network *network, int32_t link)
{
    return link == ALL_LINKS ? FAIR(network)->flow_count : FAIR(network)->links[link].flow_count;
}

static struct flow *flow_at(const struct network *network, int32_t link, int32_t index)
{
    return &flow_on(FAIR(network), link, index)->flow;
}

static uint64_t rate_from(double bytes_per_s)
{
    double rate = bytes_per_s * RATE_PER_BYTE;
    return rate < (double)CAPACITY_MAX ? (uint64_t)rate : CAPACITY_MAX;
}

static uint64_t limit_of(const struct path *path)
{
    return path->max_bytes_per_s ? rate_from((double)path->max_bytes_per_s) : RATE_UNBOUNDED;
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

static void add_demand(struct fair *fair, struct fair_flow *flow, const struct path *path)
{
    flow->alone = false;
    flow->demand.hops = path->hops;
    flow->demand.hop_count = path->contended_count;
    flow->demand.limit = limit_of(path);
    maxmin_add(&fair->solver, &flow->demand);
}

static void tell_solver_of(struct fair *fair, struct fair_flow *flow)
{
    const struct path *path = flow->flow.path;
    for (int32_t i = 0; i < path->contended_count; i++)
        fair->links[path->hops[i].link].alone = NULL;
    add_demand(fair, flow, path);
}

static void dissolve(struct fair *fair, const struct cluster *cluster)
{
    while (cluster->flows.count) {
        struct fair_flow *flow = FLOW_WITH(in_cluster, cluster->flows.items[cluster->flows.count - 1].place);
        struct pace pace = latest_pace(flow);
        cluster_remove(&fair->clusters, &flow->in_cluster);
        clocks_join_steady(&fair->clocks, &flow->progress, &pace);
        add_demand(fair, flow, flow->flow.path);
    }
}

/* After this the solver knows all that is on the link. */
static inline void share_link(struct fair *fair, int32_t link)
{
    if (fair->links[link].alone)
        tell_solver_of(fair, fair->links[link].alone);
    else if (fair->links[link].place.cluster)
        dissolve(fair, fair->links[link].place.cluster);
}

static void set_bandwidth(struct network *network, int32_t link, double bytes_per_s)
{
    share_link(FAIR(network), link);
    maxmin_set_capacity(&FAIR(network)->solver, link, rate_from(bytes_per_s));
    network->meter->ps_per_byte[link] = bytes_per_s > 0 ? (double)PS_PER_S / bytes_per_s : INFINITY;
    network->unsettled |= maxmin_is_stale(&FAIR(network)->solver);
}

static inline struct fair_flow *take_flow(struct fair *fair)
{
    if (fair->flow_count == fair->flows.count)
        VEC_PUSH(fair->arena, &fair->flows, NEW(fair->arena, struct fair_flow));
    struct fair_flow *flow = fair->flows.items[fair->flow_count];
    flow->place = fair->flow_count++;
    return flow;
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

static void enter_alone(struct fair *fair, struct fair_flow *flow, const struct path *path)
{
    flow->alone = true;
    for (const struct hop *hop = path->hops, *end = hop + path->contended_count; hop < end; hop++) {
        fair->links[hop->link].alone = flow;
        fair->links[hop->link].flow_count = 1;
    }
}

static struct cluster *add_to_cluster(struct fair *fair, struct cluster *cluster, struct fair_flow *flow,
                                      const struct path *path, const struct pace *pace)
{
    struct demand demand = {path->hops, path->contended_count, .limit = limit_of(path)};
    return cluster_add(&fair->clusters, cluster, &flow->in_cluster, &demand, pace);
}

static struct cluster *add_lone_flow(struct fair *fair, struct cluster *cluster, struct fair_flow *flow)
{
    const struct path *path = flow->flow.path;
    struct pace pace = latest_pace(flow);
    if (!(cluster = add_to_cluster(fair, cluster, flow, path, &pace)))
        return NULL;
    clocks_leave(&fair->clocks, &flow->progress);
    flow->alone = false;
    for (int32_t i = 0; i < path->contended_count; i++)
        fair->links[path->hops[i].link].alone = NULL;
    return cluster;
}

/* Puts the flow into one cluster with all that are on its links. False if some are the solver's, or they are too many.
 */
static bool enter_cluster(struct fair *fair, struct fair_flow *flow, const struct path *path, const struct pace *pace)
{
    struct cluster *cluster = NULL;
    for (const struct hop *hop = path->hops, *end = hop + path->contended_count; hop < end; hop++) {
        const struct fair_link *link = &fair->links[hop->link];
        struct cluster *other = link->place.cluster;
        if (!link->flow_count || (other && other == cluster))
            continue;
        if (other)
            cluster = cluster ? cluster_merge(&fair->clusters, cluster, other) : other;
        else
            cluster = link->alone ? add_lone_flow(fair, cluster, link->alone) : NULL;
        if (!cluster)
            return false;
    }
    return add_to_cluster(fair, cluster, flow, path, pace);
}

/* It keeps its pace until the network settles. A watcher hears of rates only from the solver. */
static void enter_shared(struct fair *fair, struct fair_flow *flow, const struct path *path, const struct pace *pace)
{
    const struct hop *end = path->hops + path->contended_count;
    flow->alone = false;
    if (fair->on_rate || !path->contended_count || !enter_cluster(fair, flow, path, pace)) {
        if (pace->rate || pace->earlier_rate)
            clocks_join_steady(&fair->clocks, &flow->progress, pace);
        else
            flow->progress = (struct progress){pace->work, &fair->stopped, .joined_ps = pace->time_ps};
        for (const struct hop *hop = path->hops; hop < end; hop++)
            share_link(fair, hop->link);
        add_demand(fair, flow, path);
    }
    for (const struct hop *hop = path->hops; hop < end; hop++)
        fair->links[hop->link].flow_count++;
    fair->network.unsettled = true;
}

/* For a flow that has left its cluster, or its clock and the solver. It can still be read until the next flow starts.
 */
static inline void retire(struct fair *fair, struct fair_flow *flow)
{
    const struct hop *hops = flow->flow.path->hops;
    for (int32_t i = 0, count = flow->flow.path->contended_count; i < count; i++) {
        fair->links[hops[i].link].alone = NULL;
        fair->links[hops[i].link].flow_count--;
    }
    struct fair_flow *last = fair->flows.items[--fair->flow_count];
    fair->flows.items[last->place = flow->place] = last;
    fair->flows.items[fair->flow_count] = flow;
}

static void leave_clock(struct fair *fair, struct fair_flow *flow)
{
    if (flow->progress.clock != &fair->stopped)
        clocks_leave(&fair->clocks, &flow->progress);
}

static void tell_watcher(const struct fair *fair, struct fair_flow *flow)
{
    if (fair->on_rate)
        fair->on_rate(&flow->flow, flow->progress.clock->rate);
}

/* A flow that takes no time goes through the solver, so that it ends after the other events of its instant. */
static void start(struct network *network, int64_t now_ps, const struct flow *started)
{
    struct fair *fair = FAIR(network);
    struct fair_flow *flow = take_flow(fair);
    flow->metered_ps = now_ps;
    flow->metered_bytes = 0;
    const struct path *path = started->path;
    uint128 work = (uint128)(uint64_t)started->wire_bytes * WORK_PER_BYTE;
    uint64_t rate = started->wire_bytes ? rate_if_idle(fair, path) : 0;
    if (rate) {
        enter_alone(fair, flow, path);
        if (clocks_join_steady(&fair->clocks, &flow->progress, &(struct pace){now_ps, work, rate, 0}))
            publish(fair);
    } else {
        enter_shared(fair, flow, path, &(struct pace){now_ps, work, 0, 0});
    }
    flow->flow = *started; /* last, since copying what has only just been written is slow */
    tell_watcher(fair, flow);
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

/* By the rates from before this instant, so that the order of its events does not matter. */
static bool others_fill(const struct fair *fair, int32_t link, int64_t now_ps, uint64_t caller)
{
    uint128 load = 0;
    for (int32_t i = 0; i < fair->links[link].flow_count; i++) {
        const struct fair_flow *flow = flow_on(fair, link, i);
        if (flow->flow.caller == caller)
            continue;
        struct pace pace = pace_at(flow, now_ps);
        load += pace.work ? (uint128)pace.earlier_rate * weight_on(fair, link, i) : 0;
    }
    uint64_t capacity = fair->solver.capacities[link];
    return load > capacity - capacity / 100;
}

/* Many flows may start on one link together, so the answer is kept unless it is quickly found. */
static bool is_full(struct fair *fair, int32_t link, int64_t now_ps, uint64_t caller)
{
    enum { FEW_FLOWS = 3 };
    if (fair->links[link].flow_count <= FEW_FLOWS)
        return others_fill(fair, link, now_ps, caller);
    struct fullness *known = &fair->fullness[link];
    if (known->asked_ps != now_ps || known->caller != caller)
        *known = (struct fullness){now_ps, caller, others_fill(fair, link, now_ps, caller)};
    return known->full;
}

int64_t network_queueing_ps(struct network *network, int64_t now_ps, const struct path *path, uint64_t caller)
{
    struct fair *fair = FAIR(network->fluid);
    int64_t longest_ps = 0;
    for (const struct hop *hop = path->hops; hop < path->hops + path->contended_count; hop++) {
        if (fair->links[hop->link].flow_count && fair->specs[hop->link].queueing_ps > longest_ps &&
            is_full(fair, hop->link, now_ps, caller))
            longest_ps = fair->specs[hop->link].queueing_ps;
    }
    return longest_ps;
}

/* Moves the flow to its bottleneck's clock, or at its ceiling to a steady one. */
static void change_clock(struct fair *fair, struct fair_flow *flow, int64_t now_ps)
{
    const struct clock *clock = flow->progress.clock;
    int32_t link = flow->demand.bottleneck;
    if (link == NO_LINK ? clock->steady && clock->rate == flow->demand.ceiling : clock == fair->clock_of[link])
        return;
    struct pace pace = progress_at(&flow->progress, now_ps);
    pace.rate = *flow->demand.rate;
    leave_clock(fair, flow);
    if (link == NO_LINK)
        clocks_join_steady(&fair->clocks, &flow->progress, &pace);
    else
        clocks_join(&fair->clocks, &fair->clock_of[link], &flow->progress, &pace);
}

static void tell_watcher_of_changes(const struct fair *fair)
{
    VEC_EACH(demand, &fair->solver.moved)
        if (*demand)
            tell_watcher(fair, FLOW_WITH(demand, *demand));
    VEC_EACH(link, &fair->solver.releveled)
        VEC_EACH(demand, &fair->solver.flows[*link].held)
            tell_watcher(fair, FLOW_WITH(demand, *demand));
}

static void solve(struct fair *fair, int64_t now_ps)
{
    struct maxmin *solver = &fair->solver;
    maxmin_solve(solver);
    VEC_EACH(demand, &solver->moved)
        if (*demand)
            change_clock(fair, FLOW_WITH(demand, *demand), now_ps);
    VEC_EACH(link, &solver->releveled)
        if (fair->clock_of[*link])
            clocks_set_rate(&fair->clocks, fair->clock_of[*link], now_ps, solver->links[*link].level);
    if (fair->on_rate)
        tell_watcher_of_changes(fair);
    maxmin_clear_changes(solver);
}

static void settle(struct network *network, int64_t now_ps)
{
    struct fair *fair = FAIR(network);
    if (maxmin_is_stale(&fair->solver))
        solve(fair, now_ps);
    if (fair->clusters.unsolved.count)
        clusters_solve(&fair->clusters, now_ps);
    network->out_of_range |= fair->clusters.out_of_range;
    publish(fair);
}

static inline void meter_up_to(struct fair *fair, struct fair_flow *flow, int64_t now_ps, int64_t carried_bytes)
{
    const struct path *path = flow->flow.path;
    int64_t bytes = carried_bytes - flow->metered_bytes;
    struct meter *meter = fair->network.meter;
    if (meter_keeps_only_totals(meter))
        for (int32_t i = 0, count = path->hop_count; i < count; i++)
            meter->total_bytes[path->hops[i].link] += bytes * path->hops[i].weight;
    else
        for (const struct hop *hop = path->hops, *end = hop + path->hop_count; hop < end; hop++)
            meter_add(meter, hop->link, flow->metered_ps, now_ps, bytes * hop->weight);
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
    bool is_busy = fair->clocks.finishes.count + fair->clusters.finishes.count > CACHED_CLOCKS_MAX;
    if ((is_large || is_busy) && now_ps > fair->fetched_ps)
        fair_fetch_due(fair, now_ps);
    int32_t count = clusters_next_ps(&fair->clusters) <= now_ps ? take_from_cluster(fair, finished)
                                                                : take_from_clock(fair, finished, is_large);
    for (int32_t i = 0; i < count; i++) {
        struct fair_flow *flow = finished[i];
        meter_up_to(fair, flow, now_ps, flow->flow.bytes);
        retire(fair, flow);
        calls[i] = (__typeof__(*calls)){flow->flow.left, flow->flow.owner, flow->flow.path};
    }
    publish(fair);
    for (int32_t i = 0; i < count; i++)
        calls[i].left(calls[i].owner, calls[i].path);
}

static void withdraw(struct fair *fair, struct fair_flow *flow)
{
    if (flow->in_cluster.cluster) {
        cluster_remove(&fair->clusters, &flow->in_cluster);
    } else {
        leave_clock(fair, flow);
        if (!flow->alone)
            maxmin_remove(&fair->solver, &flow->demand);
    }
    retire(fair, flow);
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
    struct fair_flow *flow = take_flow(fair);
    flow->flow = original->flow;
    flow->flow.path = path;
    flow->flow.owner = owner;
    flow->metered_bytes = original->metered_bytes;
    flow->metered_ps = original->metered_ps;
    struct pace pace = latest_pace(original);
    enter_shared(fair, flow, path, &pace);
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
