/* The state is sampled whenever one lane, the pacer, starts a message, and repeats are found by Brent's method. */
#include "models/runtime/shortcuts/rounds.h"

#include "sim/network/fair/fair.h"

enum { SHORTEST_LANE = 12 };

struct rounds {
    struct arena *arena;
    struct exchange *exchange;
    int32_t pacer, pacer_started; /* -1 for none */
    int32_t instants_since_search;

    /* The sample to compare with. */
    int32_t age, lifetime;
    uint64_t fingerprint;
    int64_t time_ps;
    int32_vec started; /* by wire; empty if there is no sample */
};

struct rounds *rounds_create(struct arena *arena)
{
    struct rounds *rounds = NEW(arena, struct rounds);
    rounds->arena = arena;
    return rounds;
}

static bool can_pace(const struct wire *wire, int32_t started)
{
    return wire->even_bytes >= 0 && wire->count - started >= SHORTEST_LANE / 2;
}

bool rounds_begin(struct rounds *rounds, struct exchange *exchange)
{
    rounds->exchange = exchange;
    rounds->pacer = -1;
    rounds->instants_since_search = INT32_MAX - 1;
    VEC_EACH(wire, &exchange->wiring->wires)
        if (can_pace(wire, SHORTEST_LANE / 2))
            return true;
    return false;
}

/* A search costs as much as a round, so with many lanes it is made only now and then. */
static void find_pacer(struct rounds *rounds)
{
    int32_t wire_count = rounds->exchange->wiring->wires.count;
    rounds->pacer = -1;
    if (++rounds->instants_since_search < MIN(wire_count / 8, 64))
        return;
    rounds->instants_since_search = 0;
    for (int32_t i = 0; i < wire_count && rounds->pacer < 0; i++) {
        const struct lane_run *lane = &rounds->exchange->lanes[i];
        if (!lane->blockers && can_pace(lane->wire, lane->started)) {
            rounds->pacer = i;
            rounds->pacer_started = lane->started;
            rounds->started.count = 0;
            rounds->lifetime = 1;
        }
    }
}

static uint64_t fingerprint(const struct exchange *exchange)
{
    const struct engine *engine = exchange->site.engine;
    uint64_t hash =
        hash_mix(queue_fingerprint(&engine->queue, engine->now_ps), fair_fingerprint(engine->network, engine->now_ps));
    for (int32_t i = 0; i < exchange->wiring->wires.count; i++) {
        const struct lane_run *lane = &exchange->lanes[i];
        hash = hash_mix(hash,
                        (uint64_t)lane->blockers << 32 | (uint64_t)(lane->started - lane->arrived) << 1 | lane->busy);
        if (lane->flows && lane->arrival_ps > engine->now_ps)
            hash = hash_mix(hash, (uint64_t)(lane->arrival_ps - engine->now_ps));
    }
    return hash;
}

static int32_t advance_of(const struct rounds *rounds, int32_t wire)
{
    return rounds->exchange->lanes[wire].started - rounds->started.items[wire];
}

/* How many more messages the lane can start while all stays as it is; 0 if its progress is not in step. */
static int32_t room_of(const struct rounds *rounds, int32_t index, int32_t stride)
{
    const struct exchange *exchange = rounds->exchange;
    const struct lane_run *lane = &exchange->lanes[index];
    const struct wire *wire = lane->wire;
    bool moving = advance_of(rounds, index) != 0;
    if (!moving && (lane->blockers || lane->started == wire->count))
        return INT32_MAX;
    if (moving && (advance_of(rounds, index) != stride || wire->even_bytes < 0))
        return 0;
    int32_t room = moving ? wire->count - lane->started - 1 : INT32_MAX;
    const int32_t *leaders = exchange->wiring->indexes + wire->leaders.first;
    for (int32_t i = 0; i < wire->leaders.count; i += 2) {
        const struct lane_run *leader = &exchange->lanes[leaders[i]];
        if ((advance_of(rounds, leaders[i]) != 0) != moving && leader->arrived < leader->wire->count)
            return 0;
    }
    return room;
}

static void skip_lane(struct lane_run *lane, int32_t messages, int64_t later_ps)
{
    const struct exchange_site *site = &lane->exchange->site;
    const struct wire *wire = lane->wire;
    lane->started += messages;
    lane->left += messages;
    lane->arrived += messages;
    lane->start_ps += later_ps;
    lane->arrival_ps += later_ps;
    site->tally->messages += messages * wire->stands_for;
    site->tally->bytes = count_add_product(site->tally->bytes, messages * wire->stands_for, wire->even_bytes);
    struct meter *meter = site->engine->network->meter;
    for (int32_t p = 0; p < wire->path_count; p++) {
        const struct path *path = &wire->paths[p].path;
        int64_t bytes = messages * wire_path_bytes(wire, p, wire->even_bytes);
        for (int32_t h = 0; h < path->hop_count; h++)
            meter_add(meter, path->hops[h].link, site->engine->now_ps, site->engine->now_ps + later_ps,
                      bytes * path->hops[h].weight);
    }
}

static void skip_periods(struct rounds *rounds, int64_t until_ps)
{
    struct exchange *exchange = rounds->exchange;
    struct engine *engine = exchange->site.engine;
    int32_t stride = advance_of(rounds, rounds->pacer), room = INT32_MAX;
    int64_t period_ps = engine->now_ps - rounds->time_ps;
    for (int32_t i = 0; i < exchange->wiring->wires.count && room >= stride; i++) {
        int32_t own = room_of(rounds, i, stride);
        room = MIN(room, own);
    }
    int64_t periods = MIN(room / stride, (MIN(until_ps, TIME_NEVER / 2) - 1 - engine->now_ps) / period_ps);
    if (periods <= 0)
        return;
    for (int32_t i = 0; i < exchange->wiring->wires.count; i++)
        if (advance_of(rounds, i))
            skip_lane(&exchange->lanes[i], (int32_t)periods * stride, periods * period_ps);
    engine->now_ps += periods * period_ps;
    queue_shift(&engine->queue, periods * period_ps);
    fair_shift(engine->network, periods * period_ps);
    rounds->pacer = -1;
}

void rounds_skip(struct rounds *rounds, int64_t until_ps)
{
    const struct exchange *exchange = rounds->exchange;
    const struct lane_run *pacer = &exchange->lanes[MAX(rounds->pacer, 0)];
    if (rounds->pacer < 0 || !can_pace(pacer->wire, pacer->started)) {
        find_pacer(rounds);
        return;
    }
    if (pacer->started == rounds->pacer_started)
        return;
    rounds->pacer_started = pacer->started;

    uint64_t present = fingerprint(exchange);
    if (rounds->started.count && present == rounds->fingerprint)
        skip_periods(rounds, until_ps);
    if (rounds->pacer < 0 || (rounds->started.count && ++rounds->age < rounds->lifetime))
        return;
    rounds->age = 0;
    rounds->lifetime *= 2;
    rounds->fingerprint = present;
    rounds->time_ps = exchange->site.engine->now_ps;
    rounds->started.count = 0;
    for (int32_t i = 0; i < exchange->wiring->wires.count; i++)
        VEC_PUSH(rounds->arena, &rounds->started, exchange->lanes[i].started);
}
