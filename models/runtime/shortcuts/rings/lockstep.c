#include "models/runtime/shortcuts/rings/lockstep.h"

#include "models/runtime/shortcuts/rings/lane.h"

enum { MESSAGES_BETWEEN_REPORTS = 1 << 24 };

struct runner {
    struct ring_lane times;
    int64_t left_ps, arrival_ps[2]; /* of its latest message; arrivals by the parity of the round */
    int32_t leader;                 /* a wire, or -1 */
    int32_t longer_sent;
};

/* A wiring's runners before they start; none if it does not suit. */
struct lineup {
    VEC(struct runner) runners;
    uint32_t link_epoch;
};

struct lockstep {
    struct map lineups; /* by wiring */
    struct arena *arena;
    VEC(struct runner) runners; /* by wire */
    int64_vec sample;           /* each runner's `left_ps`, some rounds ago */
    struct link_loads *loads;
};

struct lockstep *lockstep_create(struct arena *arena, struct link_loads *loads)
{
    struct lockstep *lockstep = NEW(arena, struct lockstep);
    *lockstep = (struct lockstep){.arena = arena, .loads = loads};
    return lockstep;
}

static int64_t joined_ps(const struct wiring *wiring, const struct wire *wire, const int64_t *start_ps)
{
    return time_add(MAX(start_ps[wire->from_endpoint], start_ps[wire->to_endpoint]), wiring->request.plan->launch_ps);
}

static const struct lineup *lineup_of(struct lockstep *lockstep, const struct sandbox *sandbox, struct wiring *wiring)
{
    const struct network *network = sandbox->engine->network;
    struct lineup *lineup = MAP_ITEM(lockstep->arena, &lockstep->lineups, (uintptr_t)wiring, struct lineup);
    if (lineup->link_epoch == sandbox->link_epoch)
        return lineup;
    lineup->link_epoch = sandbox->link_epoch;
    lineup->runners.count = 0;
    if (!wiring_is_ring(wiring) || !link_loads_all_fit(lockstep->loads, network, wiring))
        return lineup;
    VEC_EACH(wire, &wiring->wires) {
        struct runner runner = {ring_lane_of(network->fluid, wiring, wire), .leader = ring_leader(wiring, wire)};
        if (time_add(runner.times.busy_ps[1], runner.times.latency_ps) > TIME_NEVER / 4 / wire->count) {
            lineup->runners.count = 0;
            break;
        }
        VEC_PUSH(lockstep->arena, &lineup->runners, runner);
    }
    return lineup;
}

/* False if it is no such ring, or if the end might lie beyond the range of time. */
static bool line_up(struct lockstep *lockstep, const struct sandbox *sandbox, struct wiring *wiring,
                    const int64_t *start_ps)
{
    const struct lineup *lineup = lineup_of(lockstep, sandbox, wiring);
    lockstep->runners.count = 0;
    VEC_EXTEND(lockstep->arena, &lockstep->runners, &lineup->runners);
    for (int32_t i = 0; i < lockstep->runners.count; i++)
        if ((lockstep->runners.items[i].left_ps = joined_ps(wiring, &wiring->wires.items[i], start_ps)) >
            TIME_NEVER / 2)
            return false;
    return lockstep->runners.count > 0;
}

static void run_round(struct lockstep *lockstep, int32_t round)
{
    struct runner *runners = lockstep->runners.items;
    int32_t now = round & 1;
    VEC_EACH(runner, &lockstep->runners) {
        int64_t fed_ps = runner->leader < 0 ? 0 : runners[runner->leader].arrival_ps[!now];
        bool longer = ring_lane_step(&runner->times);
        runner->left_ps = MAX(runner->left_ps, fed_ps) + runner->times.busy_ps[longer];
        runner->arrival_ps[now] = runner->left_ps + runner->times.latency_ps;
        runner->longer_sent += longer;
    }
}

static void take_sample(struct lockstep *lockstep)
{
    lockstep->sample.count = 0;
    VEC_EACH(runner, &lockstep->runners)
        VEC_PUSH(lockstep->arena, &lockstep->sample, runner->left_ps);
}

/* How much later every runner is than in the sample, or -1 if they differ in that. */
static int64_t shift_since_sample(const struct lockstep *lockstep)
{
    int64_t shift_ps = lockstep->runners.items[0].left_ps - lockstep->sample.items[0];
    for (int32_t i = 1; i < lockstep->runners.count; i++)
        if (lockstep->runners.items[i].left_ps - lockstep->sample.items[i] != shift_ps)
            return -1;
    return shift_ps;
}

static void shift(struct lockstep *lockstep, int64_t later_ps)
{
    VEC_EACH(runner, &lockstep->runners) {
        runner->left_ps += later_ps;
        runner->arrival_ps[0] = runner->arrival_ps[1] = runner->left_ps + runner->times.latency_ps;
    }
}

/* With even pieces, repeats are found by Brent's method and skipped. Returns the rounds run, or -1 if told to stop. */
static int32_t run_rounds(struct lockstep *lockstep, const struct sandbox *sandbox, int32_t count)
{
    ASSERT(lockstep->runners.count > 0);
    bool even = true;
    VEC_EACH(runner, &lockstep->runners)
        even &= !runner->times.longer;
    int32_t run = 0, sampled = 0, between_reports = 1 + MESSAGES_BETWEEN_REPORTS / lockstep->runners.count;
    for (int32_t done = 0; done < count;) {
        run_round(lockstep, done++);
        if (++run % between_reports == 0 && sandbox->on_progress &&
            !sandbox->on_progress(sandbox->context, (double)done / count))
            return -1;
        int64_t shift_ps = even && sampled ? shift_since_sample(lockstep) : -1;
        if (shift_ps >= 0) {
            int32_t period = done - sampled, periods = (count - done) / period;
            shift(lockstep, periods * shift_ps);
            done += periods * period;
            even = false;
        } else if (even && done >= 2 * (int64_t)sampled) {
            take_sample(lockstep);
            sampled = done;
        }
    }
    return run;
}

static void record_wire(struct sandbox *sandbox, const struct wiring *wiring, const struct wire *wire,
                        const struct runner *runner, int64_t first_ps)
{
    ring_messages_charge((struct ring_messages){wire->count, runner->longer_sent, first_ps, runner->left_ps}, wiring,
                         wire, sandbox->meter, &sandbox->tally);
    sandbox_end_wire(sandbox, wire, runner->left_ps);
}

bool lockstep_run(struct lockstep *lockstep, struct sandbox *sandbox, struct wiring *wiring, const int64_t *start_ps)
{
    if (!line_up(lockstep, sandbox, wiring, start_ps))
        return false;
    int32_t rounds = run_rounds(lockstep, sandbox, wiring->wires.items[0].count);
    if (rounds < 0)
        return false;

    sandbox_join_all(sandbox, wiring, start_ps);
    for (int32_t i = 0; i < wiring->wires.count; i++) {
        const struct wire *wire = &wiring->wires.items[i];
        record_wire(sandbox, wiring, wire, &lockstep->runners.items[i],
                    joined_ps(wiring, wire, start_ps) + wire->before_ps);
    }
    sandbox->tally.simulated = (int64_t)rounds * wiring->wires.count;
    return true;
}
