#include "sim/network/fair/fair.h"

#include "sim/network/fair/maxmin.h"

#include <math.h>

enum { FINISHES_AT_ONCE = 32 };

/* Rates count fractions of a byte a second, so that even a slow link divides evenly enough. */
enum { RATE_PER_BYTE = 4096 };
#define WORK_PER_BYTE ((uint64_t)PS_PER_S * RATE_PER_BYTE)

struct fair_flow {
    struct demand demand; /* first, so that a demand is its flow */
    struct heap_node node;
    struct flow flow;

    uint64_t rate, earlier_rate; /* in force since `settled_ps`, and just before */
    /* Its place among the finishes is exact if `exact`, and otherwise early enough for any rate up to `safe_rate`. */
    uint64_t safe_rate;
    bool exact;
    uint128 work; /* left at `settled_ps`, in rate times picoseconds, so that nothing drifts */
    int64_t settled_ps;
    int64_t metered_bytes, metered_ps;
};

/* The last answer to whether other callers fill a link. */
struct fullness {
    int64_t asked_ps;
    uint64_t caller;
    bool full;
};

struct fair {
    struct network network;
    struct arena *arena;
    struct maxmin solver;
    heap finishes; /* every flow, by when it may have left; the first is exact */
    VEC(struct fair_flow *) spare;
    const struct link_spec *specs;
    struct fullness *fullness; /* by link */
    void (*on_rate)(struct flow *flow, uint64_t rate);
};

#define FAIR(network) ((struct fair *)(network))
#define FLOW_WITH(member, pointer) ((struct fair_flow *)((char *)(pointer)-offsetof(struct fair_flow, member)))

static struct fair_flow *flow_on(const struct fair *fair, int32_t link, int32_t index)
{
    return link == ALL_LINKS ? FLOW_WITH(node, fair->finishes.items[index].node)
                             : (struct fair_flow *)fair->solver.links[link].uses.items[index].demand;
}

static int32_t flow_count(const struct network *network, int32_t link)
{
    return link == ALL_LINKS ? FAIR(network)->finishes.count : FAIR(network)->solver.links[link].uses.count;
}

static struct flow *flow_at(const struct network *network, int32_t link, int32_t index)
{
    return &flow_on(FAIR(network), link, index)->flow;
}

static uint64_t rate_from(double bytes_per_s)
{
    double rate = bytes_per_s * RATE_PER_BYTE;
    return rate < (double)RATE_UNBOUNDED / 2 ? (uint64_t)rate : RATE_UNBOUNDED / 2;
}

static struct network *create(struct arena *arena, struct meter *meter, const struct link_spec *links)
{
    struct fair *fair = NEW(arena, struct fair);
    *fair = (struct fair){.network = {&fair_network, meter, &fair->network, .next_ps = TIME_NEVER},
                          .arena = arena,
                          .specs = links,
                          .fullness = NEW_ARRAY(arena, struct fullness, meter->link_count)};
    maxmin_init(&fair->solver, arena, meter->link_count);
    return &fair->network;
}

void fair_watch(struct network *network, void (*on_rate)(struct flow *flow, uint64_t rate))
{
    FAIR(network)->on_rate = on_rate;
}

static void set_bandwidth(struct network *network, int32_t link, double bytes_per_s)
{
    maxmin_set_capacity(&FAIR(network)->solver, link, rate_from(bytes_per_s));
    network->meter->ps_per_byte[link] = bytes_per_s > 0 ? (double)PS_PER_S / bytes_per_s : INFINITY;
    network->unsettled = maxmin_is_stale(&FAIR(network)->solver);
}

static struct fair_flow *take_flow(struct fair *fair)
{
    return fair->spare.count ? fair->spare.items[--fair->spare.count] : NEW(fair->arena, struct fair_flow);
}

static uint64_t limit_of(const struct path *path)
{
    return path->max_bytes_per_s ? rate_from((double)path->max_bytes_per_s) : RATE_UNBOUNDED;
}

uint64_t fair_capacity(const struct network *network, int32_t link)
{
    return FAIR(network)->solver.links[link].capacity;
}

uint64_t fair_rate_alone(const struct network *network, const struct path *path)
{
    struct demand demand = {.hops = path->hops, .hop_count = path->contended_count, .limit = limit_of(path)};
    return maxmin_ceiling(&FAIR(network)->solver, &demand);
}

static int64_t duration_ps(uint128 work, uint64_t rate)
{
    uint128 ps = !rate ? TIME_NEVER : rate >= RATE_UNBOUNDED ? 0 : (work + rate - 1) / rate;
    return ps < TIME_NEVER ? (int64_t)ps : TIME_NEVER;
}

int64_t fair_sending_ps(int64_t wire_bytes, uint64_t rate)
{
    return duration_ps((uint128)wire_bytes * WORK_PER_BYTE, rate);
}

/* A dead link is a state for the hang report to explain, not an error. */
static void file_finish(struct fair *fair, struct fair_flow *flow, uint64_t rate)
{
    int64_t finish_ps = time_add(flow->settled_ps, duration_ps(flow->work, rate));
    fair->network.out_of_range |= rate && finish_ps == TIME_NEVER;
    flow->safe_rate = rate;
    heap_set(fair->arena, &fair->finishes, &flow->node, (uint64_t)finish_ps);
}

static void make_first_exact(struct fair *fair)
{
    while (fair->finishes.count && !flow_on(fair, ALL_LINKS, 0)->exact) {
        struct fair_flow *flow = flow_on(fair, ALL_LINKS, 0);
        flow->exact = true;
        file_finish(fair, flow, flow->rate);
    }
    fair->network.next_ps = fair->finishes.count ? (int64_t)fair->finishes.items[0].key : TIME_NEVER;
}

static void attach(struct fair *fair, struct fair_flow *flow, int64_t finish_ps)
{
    const struct path *path = flow->flow.path;
    flow->demand.hops = path->hops;
    flow->demand.hop_count = path->contended_count;
    flow->demand.limit = limit_of(path);
    maxmin_add(&fair->solver, &flow->demand);
    fair->network.unsettled = true;
    heap_set(fair->arena, &fair->finishes, &flow->node, (uint64_t)finish_ps);
    make_first_exact(fair);
    if (fair->on_rate)
        fair->on_rate(&flow->flow, flow->rate);
}

/* The flow can still be read until the next one starts. */
static void detach(struct fair *fair, struct fair_flow *flow)
{
    maxmin_remove(&fair->solver, &flow->demand);
    fair->network.unsettled = maxmin_is_stale(&fair->solver);
    heap_remove(&fair->finishes, &flow->node);
    VEC_PUSH(fair->arena, &fair->spare, flow);
    make_first_exact(fair);
}

static void start(struct network *network, int64_t now_ps, const struct flow *started)
{
    struct fair_flow *flow = take_flow(FAIR(network));
    flow->flow = *started;
    flow->rate = flow->earlier_rate = 0;
    flow->exact = true;
    flow->work = (uint128)started->wire_bytes * WORK_PER_BYTE;
    flow->settled_ps = flow->metered_ps = now_ps;
    flow->metered_bytes = 0;
    attach(FAIR(network), flow, TIME_NEVER);
}

static uint128 work_at(const struct fair_flow *flow, int64_t now_ps)
{
    uint128 done = (uint128)flow->rate * (uint64_t)(now_ps - flow->settled_ps);
    return done < flow->work ? flow->work - done : 0;
}

static bool is_due(const struct flow *flow, int64_t now_ps)
{
    return FLOW_WITH(flow, flow)->rate && !work_at(FLOW_WITH(flow, flow), now_ps);
}

/* By the rates from before this instant, so that the order of its events does not matter. */
static bool others_fill(const struct maxmin_link *link, int64_t now_ps, uint64_t caller)
{
    uint128 load = 0;
    VEC_EACH(use, &link->uses) {
        const struct fair_flow *flow = (const struct fair_flow *)use->demand;
        if (flow->flow.caller != caller && work_at(flow, now_ps))
            load += (uint128)(flow->settled_ps < now_ps ? flow->rate : flow->earlier_rate) * (uint32_t)use->weight;
    }
    return load > link->capacity - link->capacity / 100;
}

int64_t network_queueing_ps(struct network *network, int64_t now_ps, const struct path *path, uint64_t caller)
{
    struct fair *fair = FAIR(network->fluid);
    int64_t longest_ps = 0;
    for (const struct hop *hop = path->hops; hop < path->hops + path->contended_count; hop++) {
        const struct maxmin_link *link = &fair->solver.links[hop->link];
        if (!link->uses.count || fair->specs[hop->link].queueing_ps <= longest_ps)
            continue;
        struct fullness *known = &fair->fullness[hop->link];
        if (known->asked_ps != now_ps || known->caller != caller)
            *known = (struct fullness){now_ps, caller, others_fill(link, now_ps, caller)};
        if (known->full)
            longest_ps = fair->specs[hop->link].queueing_ps;
    }
    return longest_ps;
}

static void set_rate(struct fair *fair, struct fair_flow *flow, int64_t now_ps, uint64_t rate)
{
    if (fair->on_rate)
        fair->on_rate(&flow->flow, rate);
    if (flow->settled_ps < now_ps)
        flow->earlier_rate = flow->rate;
    flow->work = work_at(flow, now_ps);
    flow->settled_ps = now_ps;
    flow->exact = !flow->rate;
    flow->rate = rate;
    /* A busy fabric nudges most rates at every event, so a flow that has been nudged is filed with room to spare. */
    if (flow->exact || rate > flow->safe_rate)
        file_finish(fair, flow, flow->exact ? rate : rate + rate / 4);
}

static void settle(struct network *network, int64_t now_ps)
{
    struct fair *fair = FAIR(network);
    network->unsettled = false;
    maxmin_solve(&fair->solver);
    VEC_EACH(demand, &fair->solver.changed) {
        struct fair_flow *flow = (struct fair_flow *)*demand;
        if (flow && flow->demand.rate != flow->rate)
            set_rate(fair, flow, now_ps, flow->demand.rate);
    }
    maxmin_clear_changed(&fair->solver);
    make_first_exact(fair);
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

static int64_t carried_at(const struct fair_flow *flow, int64_t now_ps)
{
    if (!flow->flow.wire_bytes)
        return 0;
    uint128 wire_left = (work_at(flow, now_ps) + WORK_PER_BYTE - 1) / WORK_PER_BYTE;
    return (int64_t)(((uint64_t)flow->flow.wire_bytes - wire_left) * (uint64_t)flow->flow.bytes /
                     (uint64_t)flow->flow.wire_bytes);
}

int64_t fair_carried_bytes(const struct flow *flow, int64_t now_ps)
{
    return carried_at(FLOW_WITH(flow, flow), now_ps);
}

/* Each pass asks for what the next one reads. */
static void fetch_ahead(const struct fair *fair, struct fair_flow *const *flows, int32_t count)
{
    for (int32_t i = 0; i < count; i++) {
        prefetch(flows[i]->flow.path, 1);
        prefetch(flows[i]->demand.hops, 1);
        prefetch(flows[i]->flow.owner, 1);
    }
    for (int32_t i = 0; i < count; i++)
        for (int32_t hop = 0; hop < flows[i]->demand.hop_count; hop++)
            prefetch(&fair->solver.links[flows[i]->demand.hops[hop].link], sizeof(struct maxmin_link));
}

static void finish_due(struct network *network, int64_t now_ps)
{
    struct fair *fair = FAIR(network);
    struct fair_flow *flows[FINISHES_AT_ONCE];
    int32_t count = 0;
    while (count < FINISHES_AT_ONCE && network->next_ps <= now_ps) {
        struct fair_flow *flow = flows[count++] = flow_on(fair, ALL_LINKS, 0);
        prefetch(flow, sizeof *flow);
        heap_remove(&fair->finishes, &flow->node);
        make_first_exact(fair);
    }
    if (count > 1)
        fetch_ahead(fair, flows, count);
    for (int32_t i = 0; i < count; i++) {
        meter_up_to(fair, flows[i], now_ps, flows[i]->flow.bytes);
        maxmin_remove(&fair->solver, &flows[i]->demand);
    }
    network->unsettled = maxmin_is_stale(&fair->solver);
    for (int32_t i = 0; i < count; i++) {
        VEC_PUSH(fair->arena, &fair->spare, flows[i]);
        flows[i]->flow.left(flows[i]->flow.owner, flows[i]->flow.path);
    }
}

static int64_t cancel(struct network *network, int64_t now_ps, struct flow *cancelled)
{
    struct fair_flow *flow = FLOW_WITH(flow, cancelled);
    meter_up_to(FAIR(network), flow, now_ps, carried_at(flow, now_ps));
    detach(FAIR(network), flow);
    return cancelled->bytes - flow->metered_bytes;
}

/* Rates must not have changed after `now_ps`. */
static void meter(struct network *network, int64_t now_ps, int32_t link)
{
    for (int32_t i = 0; i < flow_count(network, link); i++) {
        struct fair_flow *flow = flow_on(FAIR(network), link, i);
        meter_up_to(FAIR(network), flow, now_ps, carried_at(flow, now_ps));
    }
}

void fair_adopt(struct network *network, const struct network *from, int32_t index, const struct path *path,
                void *owner)
{
    struct fair_flow *flow = take_flow(FAIR(network));
    struct demand own = flow->demand;
    *flow = *flow_on(FAIR(from), ALL_LINKS, index);
    flow->demand = own;
    flow->node = (struct heap_node){0};
    flow->flow.path = path;
    flow->flow.owner = owner;
    attach(FAIR(network), flow, (int64_t)FAIR(from)->finishes.items[index].key);
}

static void move(struct network *from, struct network *to)
{
    struct fair *fair = FAIR(from);
    while (fair->finishes.count) {
        struct fair_flow *flow = flow_on(fair, ALL_LINKS, fair->finishes.count - 1);
        fair_adopt(to, from, fair->finishes.count - 1, flow->flow.path, flow->flow.owner);
        detach(fair, flow);
    }
    settle(from, 0);
}

void fair_shift(struct network *network, int64_t later_ps)
{
    struct fair *fair = FAIR(network);
    for (int32_t i = 0; i < fair->finishes.count; i++) {
        struct heap_entry *finish = &fair->finishes.items[i];
        finish->key = (uint64_t)time_add((int64_t)finish->key, later_ps);
        flow_on(fair, ALL_LINKS, i)->settled_ps += later_ps;
        flow_on(fair, ALL_LINKS, i)->metered_ps += later_ps;
    }
    make_first_exact(fair);
}

uint64_t fair_fingerprint(const struct network *network, int64_t now_ps)
{
    uint64_t sum = 0;
    for (int32_t i = 0; i < flow_count(network, ALL_LINKS); i++) {
        const struct fair_flow *flow = flow_on(FAIR(network), ALL_LINKS, i);
        uint128 work = work_at(flow, now_ps);
        uint64_t which = hash_mix(hash_mix(0, (uintptr_t)flow->flow.owner), (uintptr_t)flow->flow.path);
        sum += hash_mix(hash_mix(which, (uint64_t)(work >> 64)), (uint64_t)work);
    }
    return sum;
}

static double load(const struct network *network, int32_t index)
{
    const struct maxmin_link *link = &FAIR(network)->solver.links[index];
    return link->capacity ? MIN(1, (double)link->load / (double)link->capacity) : 1;
}

const struct network_model fair_network = {create, set_bandwidth, start,   cancel, finish_due, settle,
                                           meter,  flow_count,    flow_at, is_due, load,       .move = move};
