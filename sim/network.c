#include "sim/network.h"

#include "sim/prefetch.h"

#include <math.h>

enum { FINISHES_AT_ONCE = 32 };

/* Rates count fractions of a byte a second, so that even a slow link divides evenly enough. */
enum { RATE_PER_BYTE = 4096 };
#define WORK_PER_BYTE ((uint64_t)PS_PER_S * RATE_PER_BYTE)

static uint64_t rate_from(double bytes_per_s)
{
    double rate = bytes_per_s * RATE_PER_BYTE;
    return rate < (double)RATE_UNBOUNDED / 2 ? (uint64_t)rate : RATE_UNBOUNDED / 2;
}

void network_init(struct network *network, struct arena *arena, struct meter *meter)
{
    *network = (struct network){.arena = arena, .meter = meter};
    maxmin_init(&network->solver, arena, meter->link_count);
}

void network_set_bandwidth(struct network *network, int32_t link, double bytes_per_s)
{
    maxmin_set_capacity(&network->solver, link, rate_from(bytes_per_s));
    network->meter->ps_per_byte[link] = bytes_per_s > 0 ? (double)PS_PER_S / bytes_per_s : INFINITY;
}

static struct flow *take_flow(struct network *network)
{
    return network->spare.count ? network->spare.items[--network->spare.count] : NEW(network->arena, struct flow);
}

static uint64_t limit_of(const struct path *path)
{
    return path->max_bytes_per_s ? rate_from((double)path->max_bytes_per_s) : RATE_UNBOUNDED;
}

uint64_t network_rate_alone(const struct network *network, const struct path *path)
{
    struct demand demand = {.hops = path->hops, .hop_count = path->contended_count, .limit = limit_of(path)};
    return maxmin_ceiling(&network->solver, &demand);
}

static int64_t duration_ps(uint128 work, uint64_t rate)
{
    uint128 ps = !rate ? TIME_NEVER : rate >= RATE_UNBOUNDED ? 0 : (work + rate - 1) / rate;
    return ps < TIME_NEVER ? (int64_t)ps : TIME_NEVER;
}

int64_t network_sending_ps(int64_t wire_bytes, uint64_t rate)
{
    return duration_ps((uint128)wire_bytes * WORK_PER_BYTE, rate);
}

/* A dead link is a state for the hang report to explain, not an error. */
static void file_finish(struct network *network, struct flow *flow, uint64_t rate)
{
    int64_t finish_ps = time_add(flow->settled_ps, duration_ps(flow->work, rate));
    network->out_of_range |= rate && finish_ps == TIME_NEVER;
    flow->safe_rate = rate;
    heap_set(network->arena, &network->finishes, &flow->node, (uint64_t)finish_ps);
}

static void make_first_exact(struct network *network)
{
    while (network->finishes.count && !network_flow(network, 0)->exact) {
        struct flow *flow = network_flow(network, 0);
        flow->exact = true;
        file_finish(network, flow, flow->rate);
    }
}

static void attach(struct network *network, struct flow *flow, int64_t finish_ps)
{
    const struct path *path = flow->path;
    flow->demand.hops = path->hops;
    flow->demand.hop_count = path->contended_count;
    flow->demand.limit = limit_of(path);
    maxmin_add(&network->solver, &flow->demand);
    heap_set(network->arena, &network->finishes, &flow->node, (uint64_t)finish_ps);
    make_first_exact(network);
}

/* The flow can still be read until the next one starts. */
static void detach(struct network *network, struct flow *flow)
{
    maxmin_remove(&network->solver, &flow->demand);
    heap_remove(&network->finishes, &flow->node);
    VEC_PUSH(network->arena, &network->spare, flow);
    make_first_exact(network);
}

void network_start(struct network *network, int64_t now_ps, const struct path *path, int64_t bytes, int64_t wire_bytes,
                   void (*left)(void *owner, const struct path *path), void *owner)
{
    struct flow *flow = take_flow(network);
    flow->path = path;
    flow->left = left;
    flow->owner = owner;
    flow->rate = 0;
    flow->exact = true;
    flow->work = (uint128)wire_bytes * WORK_PER_BYTE;
    flow->settled_ps = flow->metered_ps = now_ps;
    flow->bytes = bytes;
    flow->wire_bytes = wire_bytes;
    flow->metered_bytes = 0;
    attach(network, flow, TIME_NEVER);
}

static uint128 work_at(const struct flow *flow, int64_t now_ps)
{
    uint128 done = (uint128)flow->rate * (uint64_t)(now_ps - flow->settled_ps);
    return done < flow->work ? flow->work - done : 0;
}

bool network_flow_is_due(const struct flow *flow, int64_t now_ps)
{
    return flow->rate && !work_at(flow, now_ps);
}

static void set_rate(struct network *network, struct flow *flow, int64_t now_ps, uint64_t rate)
{
    flow->work = work_at(flow, now_ps);
    flow->settled_ps = now_ps;
    flow->exact = !flow->rate;
    flow->rate = rate;
    /* A busy fabric nudges most rates at every event, so a flow that has been nudged is filed with room to spare. */
    if (flow->exact || rate > flow->safe_rate)
        file_finish(network, flow, flow->exact ? rate : rate + rate / 4);
}

void network_solve(struct network *network, int64_t now_ps)
{
    maxmin_solve(&network->solver);
    VEC_EACH(demand, &network->solver.changed) {
        struct flow *flow = (struct flow *)*demand;
        if (flow && flow->demand.rate != flow->rate)
            set_rate(network, flow, now_ps, flow->demand.rate);
    }
    maxmin_clear_changed(&network->solver);
    make_first_exact(network);
}

static void meter_up_to(struct network *network, struct flow *flow, int64_t now_ps, int64_t carried_bytes)
{
    const struct path *path = flow->path;
    int64_t bytes = carried_bytes - flow->metered_bytes;
    for (const struct hop *hop = path->hops, *end = hop + path->hop_count; hop < end; hop++)
        meter_add(network->meter, hop->link, flow->metered_ps, now_ps, bytes * hop->weight);
    flow->metered_bytes = carried_bytes;
    flow->metered_ps = now_ps;
}

static int64_t carried_at(const struct flow *flow, int64_t now_ps)
{
    if (!flow->wire_bytes)
        return 0;
    uint128 wire_left = (work_at(flow, now_ps) + WORK_PER_BYTE - 1) / WORK_PER_BYTE;
    return (int64_t)(((uint64_t)flow->wire_bytes - wire_left) * (uint64_t)flow->bytes / (uint64_t)flow->wire_bytes);
}

/* Each pass asks for what the next one reads. */
static void fetch_ahead(const struct network *network, struct flow *const *flows, int32_t count)
{
    for (int32_t i = 0; i < count; i++) {
        prefetch(flows[i]->path, 1);
        prefetch(flows[i]->demand.hops, 1);
        prefetch(flows[i]->owner, 1);
    }
    for (int32_t i = 0; i < count; i++)
        network_fetch_ahead(network, flows[i]->path);
}

void network_finish_due(struct network *network, int64_t now_ps)
{
    struct flow *flows[FINISHES_AT_ONCE];
    int32_t count = 0;
    while (count < FINISHES_AT_ONCE && network_next_ps(network) <= now_ps) {
        struct flow *flow = flows[count++] = network_flow(network, 0);
        prefetch(flow, sizeof *flow);
        heap_remove(&network->finishes, &flow->node);
        make_first_exact(network);
    }
    if (count > 1)
        fetch_ahead(network, flows, count);
    for (int32_t i = 0; i < count; i++) {
        meter_up_to(network, flows[i], now_ps, flows[i]->bytes);
        maxmin_remove(&network->solver, &flows[i]->demand);
    }
    for (int32_t i = 0; i < count; i++) {
        VEC_PUSH(network->arena, &network->spare, flows[i]);
        flows[i]->left(flows[i]->owner, flows[i]->path);
    }
}

int64_t network_cancel(struct network *network, int64_t now_ps, struct flow *flow)
{
    meter_up_to(network, flow, now_ps, carried_at(flow, now_ps));
    detach(network, flow);
    return flow->bytes - flow->metered_bytes;
}

void network_meter_progress(struct network *network, int64_t now_ps)
{
    for (int32_t i = 0; i < network->finishes.count; i++) {
        struct flow *flow = network_flow(network, i);
        meter_up_to(network, flow, now_ps, carried_at(flow, now_ps));
    }
}

void network_meter_link(struct network *network, int64_t now_ps, int32_t link)
{
    for (int32_t i = 0; i < network_flow_count(network, link); i++) {
        struct flow *flow = network_flow_on(network, link, i);
        meter_up_to(network, flow, now_ps, carried_at(flow, now_ps));
    }
}

void network_adopt(struct network *network, const struct flow *original, const struct path *path, void *owner,
                   int64_t finish_ps)
{
    struct flow *flow = take_flow(network);
    struct demand own = flow->demand;
    *flow = *original;
    flow->demand = own;
    flow->node = (struct heap_node){0};
    flow->path = path;
    flow->owner = owner;
    attach(network, flow, finish_ps);
}

void network_move(struct network *from, struct network *to)
{
    while (from->finishes.count) {
        int32_t last = from->finishes.count - 1;
        struct flow *flow = network_flow(from, last);
        network_adopt(to, flow, flow->path, flow->owner, (int64_t)from->finishes.items[last].key);
        detach(from, flow);
    }
    maxmin_solve(&from->solver);
    maxmin_clear_changed(&from->solver);
}

void network_shift(struct network *network, int64_t later_ps)
{
    for (int32_t i = 0; i < network->finishes.count; i++) {
        struct heap_entry *finish = &network->finishes.items[i];
        finish->key = (uint64_t)time_add((int64_t)finish->key, later_ps);
        network_flow(network, i)->settled_ps += later_ps;
        network_flow(network, i)->metered_ps += later_ps;
    }
}

uint64_t network_fingerprint(const struct network *network, int64_t now_ps)
{
    uint64_t sum = 0;
    for (int32_t i = 0; i < network->finishes.count; i++) {
        const struct flow *flow = network_flow(network, i);
        uint128 work = work_at(flow, now_ps);
        uint64_t which = hash_mix(hash_mix(0, (uintptr_t)flow->owner), (uintptr_t)flow->path);
        sum += hash_mix(hash_mix(which, (uint64_t)(work >> 64)), (uint64_t)work);
    }
    return sum;
}

double network_load(const struct network *network, int32_t index)
{
    const struct maxmin_link *link = &network->solver.links[index];
    return link->capacity ? MIN(1, (double)link->load / (double)link->capacity) : 1;
}
