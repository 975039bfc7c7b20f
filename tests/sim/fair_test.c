/* The fair network against a twin that water-fills from scratch, and advances every flow, at every instant. */
#include "sim/engine.h"
#include "sim/network/fair/fair.h"
#include "sim/network/fair/waterfill.h"
#include "sim/random.h"
#include "tests/support/support.h"

enum { LINKS_MAX = 60, FLOWS = 250, HOPS_MAX = 9, RATE_PER_BYTE = 4096, TICK_PS = 1000000, QUEUEING_PS = 7 };

struct twin_flow {
    struct twins *twins;
    struct hop hops[HOPS_MAX];
    struct path path;
    struct demand demand;
    uint64_t caller, rate;
    uint128 work;
    int64_t bytes, left_ps; /* as the network told */
    bool active;
};

struct twins {
    gsl_rng *random;
    struct engine *engine, *spare; /* they trade places */
    int32_t link_count, flow_count;
    uint64_t capacities[LINKS_MAX];
    struct twin_flow flows[FLOWS];
    int64_t now_ps;
    int seed;
    bool all_to_all;    /* flows go from one of the first half of the links to one of the second, as through a switch */
    int32_t long_flows; /* the first so many start together, and outlast most of the rest */
};

static int32_t below(struct twins *twins, int32_t limit)
{
    return (int32_t)gsl_rng_uniform_int(twins->random, limit);
}

static void on_left(void *owner, const struct path *path)
{
    (void)path;
    struct twin_flow *flow = owner;
    flow->left_ps = flow->twins->engine->now_ps;
}

static void change_bandwidth(struct twins *twins, int32_t link, bool down)
{
    double bytes_per_s = down ? 0 : 1e9 * (1 + below(twins, 2));
    twins->capacities[link] = (uint64_t)bytes_per_s * RATE_PER_BYTE;
    engine_set_bandwidth(twins->engine, link, bytes_per_s);
    engine_set_bandwidth(twins->spare, link, bytes_per_s);
}

/* The load of other callers, by the rates from before this instant. */
static uint64_t load_on(const struct twins *twins, int32_t link, uint64_t caller)
{
    uint64_t load = 0;
    for (const struct twin_flow *flow = twins->flows; flow < twins->flows + twins->flow_count; flow++)
        for (int32_t i = 0; flow->active && flow->caller != caller && i < flow->path.hop_count; i++)
            load += flow->hops[i].link == link ? flow->rate * flow->hops[i].weight : 0;
    return load;
}

/* Sizes are round, so that many flows finish together. */
static void start_flow(struct twins *twins)
{
    struct twin_flow *flow = &twins->flows[twins->flow_count++];
    int32_t count = twins->all_to_all ? 2 : below(twins, 30) ? 1 + below(twins, 4) : below(twins, 2) * HOPS_MAX;
    *flow = (struct twin_flow){twins, .caller = below(twins, 3), .left_ps = -1, .active = true};
    for (int32_t i = 0, link = below(twins, twins->link_count); i < count; i++, link++)
        flow->hops[i] = (struct hop){link % twins->link_count, below(twins, 8) ? 1 : below(twins, 9) ? 3 : 20};
    for (int32_t i = 0, half = twins->link_count / 2; twins->all_to_all && i < count; i++)
        flow->hops[i] = (struct hop){i * half + below(twins, half), 1};
    bool is_long = twins->flow_count <= twins->long_flows;
    uint64_t limit_step = twins->long_flows ? 50000000 : 250000000;
    uint64_t limit = is_long || below(twins, twins->long_flows ? 2 : 6) ? 0 : limit_step * (1 + below(twins, 3));
    flow->path = (struct path){flow->hops, count, count, .max_bytes_per_s = limit};
    flow->demand = (struct demand){flow->hops, count, .limit = limit ? limit * RATE_PER_BYTE : RATE_UNBOUNDED};
    flow->bytes = twins->seed % 2 ? below(twins, 5000) : 1000 * below(twins, 4);
    if (twins->long_flows)
        flow->bytes = is_long ? 4000 + 3 * flow->bytes : flow->bytes / 10;
    flow->work = (uint128)flow->bytes * RATE_PER_BYTE * PS_PER_S;
    engine_start_flow(twins->engine,
                      (struct flow){&flow->path, on_left, flow, flow->bytes, flow->bytes, .caller = flow->caller});
}

static void cancel_flow(struct twins *twins)
{
    int32_t link = below(twins, twins->link_count), count = engine_flow_count(twins->engine, link);
    if (!count)
        return;
    struct flow *cancelled = engine_flow(twins->engine, link, below(twins, count));
    struct twin_flow *flow = cancelled->owner;
    uint64_t work_per_byte = (uint64_t)RATE_PER_BYTE * PS_PER_S;
    flow->active = false;
    cr_assert_eq(fair_network.cancel(twins->engine->network, twins->now_ps, cancelled),
                 (int64_t)((flow->work + work_per_byte - 1) / work_per_byte), "seed %d", twins->seed);
}

static void move_flows(struct twins *twins)
{
    struct engine *from = twins->engine;
    fair_network.move(from->network, twins->spare->network);
    twins->engine = twins->spare;
    twins->engine->now_ps = twins->now_ps;
    twins->spare = from;
}

static void check_queueing(struct twins *twins)
{
    struct hop hop = {below(twins, twins->link_count), 1};
    uint64_t caller = below(twins, 4), capacity = twins->capacities[hop.link];
    bool full = load_on(twins, hop.link, caller) > capacity - capacity / 100;
    struct path path = {.hops = &hop, .hop_count = 1, .contended_count = 1};
    if (network_queueing_ps(twins->engine->network, twins->now_ps, &path, caller) != (full ? QUEUEING_PS : 0))
        cr_assert_fail("seed %d, at %lld", twins->seed, (long long)twins->now_ps);
}

static void make_changes(struct twins *twins)
{
    while (twins->flow_count < twins->long_flows)
        start_flow(twins);
    for (int32_t changes = twins->long_flows || below(twins, 20) ? 1 + below(twins, 3) : 70; changes--;) {
        int32_t choice = below(twins, 40);
        if (choice == 0)
            move_flows(twins);
        else if (choice == 1)
            cancel_flow(twins);
        else if (choice < 4 && twins->seed % 3 == 0) /* which gives the link's flows to the solver */
            change_bandwidth(twins, below(twins, twins->link_count), !below(twins, 4));
        else if (twins->flow_count < FLOWS)
            start_flow(twins);
    }
}

static int64_t finish_ps(const struct twins *twins, const struct twin_flow *flow)
{
    if (!flow->active || !flow->rate)
        return TIME_NEVER;
    return twins->now_ps + (flow->rate == RATE_UNBOUNDED ? 0 : (int64_t)((flow->work + flow->rate - 1) / flow->rate));
}

/* Returns when a flow next finishes. */
static int64_t solve(struct twins *twins)
{
    struct demand *demands[FLOWS];
    uint64_t rates[FLOWS];
    int32_t count = 0;
    for (int32_t i = 0; i < twins->flow_count; i++)
        if (twins->flows[i].active)
            demands[count++] = &twins->flows[i].demand;
    waterfill(twins->capacities, twins->link_count, demands, count, rates);
    int64_t next_ps = TIME_NEVER;
    for (int32_t i = twins->flow_count - 1; i >= 0; i--)
        if (twins->flows[i].active) {
            twins->flows[i].rate = rates[--count];
            next_ps = MIN(next_ps, finish_ps(twins, &twins->flows[i]));
        }
    return next_ps;
}

static void advance(struct twins *twins, int64_t time_ps)
{
    for (; engine_next_ps(twins->engine) <= time_ps; engine_run_instant(twins->engine))
        engine_advance(twins->engine, engine_next_ps(twins->engine));
    engine_advance(twins->engine, time_ps);
    for (struct twin_flow *flow = twins->flows; flow < twins->flows + twins->flow_count; flow++) {
        if (!flow->active)
            continue;
        flow->active = finish_ps(twins, flow) > time_ps;
        flow->work -= (uint128)flow->rate * (time_ps - twins->now_ps);
        if (flow->left_ps != (flow->active ? -1 : time_ps))
            cr_assert_fail("seed %d, flow %d", twins->seed, (int)(flow - twins->flows));
    }
    twins->now_ps = time_ps;
}

static struct engine *create_engine(struct arena *arena, int32_t link_count)
{
    struct link_spec *specs = NEW_ARRAY(arena, struct link_spec, link_count);
    for (int32_t link = 0; link < link_count; link++)
        specs[link].queueing_ps = QUEUEING_PS;
    return engine_create(arena, &fair_network, meter_create(arena, link_count, 0), specs);
}

static void run_twins(struct twins *twins)
{
    for (int32_t link = 0; link < twins->link_count; link++)
        change_bandwidth(twins, link, false);
    for (int64_t tick_ps = TICK_PS, next_ps; (next_ps = solve(twins)) != TIME_NEVER || twins->flow_count < FLOWS;) {
        bool at_once = next_ps == twins->now_ps;
        engine_run_instant(twins->engine);
        if (!at_once && engine_next_ps(twins->engine) != next_ps)
            cr_assert_fail("seed %d wakes at the wrong time", twins->seed);
        if (!at_once && !below(twins, 20)) { /* all is put off by a tick */
            fair_shift(twins->engine->network, TICK_PS);
            twins->engine->now_ps = twins->now_ps += TICK_PS;
            tick_ps += TICK_PS;
            next_ps = time_add(next_ps, TICK_PS);
        }
        advance(twins, MIN(next_ps, tick_ps));
        if (at_once)
            continue;
        if (twins->now_ps == tick_ps && twins->flow_count < FLOWS)
            make_changes(twins);
        tick_ps += twins->now_ps == tick_ps ? TICK_PS : 0;
        check_queueing(twins);
    }
}

Test(fair, every_flow_leaves_when_its_plain_twin_does)
{
    for (int seed = 0; seed < 700; seed++) {
        struct arena *arena = arena_create(NULL);
        struct twins *twins = NEW(arena, struct twins);
        twins->seed = seed;
        twins->random = random_stream(arena, seed, "fair", 0);
        twins->long_flows = seed < 600 ? 0 : 40 + below(twins, 40);
        twins->all_to_all = seed % 5 < 2 || twins->long_flows;
        twins->link_count = HOPS_MAX + below(twins, (twins->all_to_all ? 20 : LINKS_MAX) - HOPS_MAX);
        twins->engine = create_engine(arena, twins->link_count);
        twins->spare = create_engine(arena, twins->link_count);
        run_twins(twins);
        arena_destroy(arena);
    }
}
