#include "models/recovery/speeds.h"

#include "base/map.h"
#include "base/parallel.h"
#include "models/recovery/resize.h"

/* The default budget allows about this many messages' worth of simulation. */
enum { BUDGET_MESSAGES = 10000000, BUDGET_MAX = 1000, MESSAGES_PER_RANK_MAX = 20000, SETUP_MESSAGES_PER_CHIP = 100 };

struct order {
    const struct state *state;
    struct speed *speed;
    uint8_t *carries;
    bool failed;
    struct error error;
};

struct speeds {
    struct arena *arena;
    struct experiment *experiment; /* cut to one period of its steps */
    int64_t period_ps, whole_ps;   /* of the healthy workload, so cut and as given */
    const struct home *home;
    bool no_shortcuts;
    int32_t budget, simulated; /* neither counts the healthy step */
    int64_t *healthy_bytes;    /* by full-duplex link */
    bool sends, sends_empty;
    struct map known[LIKENESS_COUNT];
    VEC(struct order) orders;
};

static int64_t duplex_bytes(const struct run_result *result, int32_t duplex)
{
    const int64_t *bytes = result->meter->total_bytes;
    return bytes[result->meter_link[2 * duplex]] + bytes[result->meter_link[2 * duplex + 1]];
}

static int32_t duplex_count(const struct speeds *speeds)
{
    return speeds->experiment->system->fabric->links.count / 2;
}

/* The whole workload slows as one period of it does. */
static int64_t whole_time_ps(const struct speeds *speeds, int64_t period_ps)
{
    __extension__ __int128 time_ps = (__int128)period_ps * speeds->whole_ps / speeds->period_ps;
    return (int64_t)MAX(1, MIN(time_ps, TIME_NEVER - 1));
}

static void record(const struct speeds *speeds, const struct run_result *result, struct order *order)
{
    *order->speed =
        (struct speed){result->stop == STOP_COMPLETED, whole_time_ps(speeds, result->time_ps), order->carries};
    for (int32_t duplex = 0; duplex < duplex_count(speeds); duplex++)
        if (duplex_bytes(result, duplex) > 0)
            order->carries[duplex / 8] |= (uint8_t)(1U << duplex % 8);
}

static struct order reserve(struct speeds *speeds, const struct state *state)
{
    struct order order = {.state = state,
                          .speed = NEW(speeds->arena, struct speed),
                          .carries = NEW_ARRAY(speeds->arena, uint8_t, duplex_count(speeds) / 8 + 1)};
    for (enum likeness likeness = 0; likeness < LIKENESS_COUNT; likeness++) {
        void **slot =
            map_slot(speeds->arena, &speeds->known[likeness], state_key(state, likeness, speeds->healthy_bytes));
        *slot = *slot ? *slot : order.speed;
    }
    return order;
}

static int32_t default_budget(const struct experiment *experiment, const struct run_result *healthy)
{
    int64_t cost = MIN(healthy->messages, (int64_t)experiment->workload.rank_count * MESSAGES_PER_RANK_MAX) +
                   (int64_t)experiment->system->fabric->chip_count * SETUP_MESSAGES_PER_CHIP;
    return (int32_t)MIN(BUDGET_MESSAGES / cost, BUDGET_MAX);
}

/* Whether any rank makes a call, such as a barrier, whose messages have no bytes and so leave no mark on a link. */
static bool sends_empty_messages(struct arena *parent, const struct job *job)
{
    struct arena *arena = arena_create(parent);
    struct map seen = {0};
    VEC(const struct block *) blocks = {0};
    bool found = false;
    VEC_EACH(rank, &job->ranks)
        VEC_PUSH(arena, &blocks, rank->program);
    VEC_EACH(message, &job->traffic)
        found |= message->bytes == 0;
    while (blocks.count && !found) {
        const struct block *block = blocks.items[--blocks.count];
        void **slot = map_slot(arena, &seen, (uintptr_t)block);
        if (!block || *slot)
            continue;
        *slot = &seen;
        VEC_EACH(op, &block->ops) {
            found |= op->call && op->call->bytes == 0 && !op->call->matrix;
            if (op->block)
                VEC_PUSH(arena, &blocks, op->block);
        }
    }
    arena_destroy(arena);
    return found;
}

struct speeds *speeds_create(struct arena *arena, const struct experiment *experiment, const struct home *home,
                             const struct trial *healthy, const struct trial_options *options, int32_t budget,
                             struct error *error)
{
    struct speeds *speeds = NEW(arena, struct speeds);
    *speeds = (struct speeds){.arena = arena,
                              .experiment = arena_copy(arena, experiment, 1, sizeof *experiment),
                              .whole_ps = healthy->result->time_ps,
                              .home = home,
                              .no_shortcuts = options->run.no_shortcuts};
    speeds->experiment->workload = resize_to_period(arena, &experiment->workload);
    struct trial period = {0};
    if (speeds->experiment->workload.steps < experiment->workload.steps) {
        struct trial_options plain = {.run.no_shortcuts = speeds->no_shortcuts, .chip_of_rank = home->chip_of_rank};
        if (!trial_run(arena, speeds->experiment, &plain, &period, error))
            return NULL;
        healthy = &period;
    }
    speeds->period_ps = MAX(1, healthy->result->time_ps);
    speeds->budget = budget >= 0 ? budget : default_budget(experiment, healthy->result);
    speeds->healthy_bytes = NEW_ARRAY(arena, int64_t, duplex_count(speeds));
    for (int32_t duplex = 0; duplex < duplex_count(speeds); duplex++)
        speeds->healthy_bytes[duplex] = duplex_bytes(healthy->result, duplex);
    speeds->sends = healthy->result->messages > 0;
    speeds->sends_empty = speeds->sends && sends_empty_messages(arena, healthy->job);
    struct state state = {.seating = seating_create(arena, home)};
    struct order order = reserve(speeds, &state);
    record(speeds, healthy->result, &order);
    return speeds;
}

bool speeds_find(const struct speeds *speeds, const struct state *state, struct speed *speed)
{
    for (enum likeness likeness = 0; likeness < LIKENESS_COUNT; likeness++) {
        const struct speed *known =
            map_get(&speeds->known[likeness], state_key(state, likeness, speeds->healthy_bytes));
        if (known) {
            *speed =
                (struct speed){known->completes, known->time_ps, likeness == LIKENESS_SAME ? known->carries : NULL};
            return true;
        }
        if (speeds->simulated < (int64_t)speeds->budget * (likeness + 1))
            break;
    }
    return false;
}

static bool state_detours(const struct state *state)
{
    VEC_EACH(incident, &state->damage)
        if (incident_cuts(*incident))
            return true;
    return false;
}

bool speeds_uses_link(const struct speeds *speeds, const struct state *state, const struct speed *speed, int32_t link)
{
    const struct seating *seating = state->seating;
    const struct fabric *fabric = speeds->experiment->system->fabric;
    const struct fabric_link *ends = &fabric->links.items[link];
    int32_t duplex = link / 2, chip = MIN(ends->from, ends->to);
    bool to_switch = chip < fabric->chip_count && MAX(ends->from, ends->to) >= fabric->chip_count;
    if (speeds->sends_empty && (!to_switch || seating_holds(seating, chip)))
        return true;
    if (speed->carries)
        return speed->carries[duplex / 8] >> duplex % 8 & 1;

    /* Where routes may have changed, any link that could lie on one is taken to. */
    bool used = speeds->healthy_bytes[duplex] > 0, detours = state_detours(state);
    if (!to_switch)
        return used || (speeds->sends && (detours || seating->moved.count || seating->dropped.count));
    bool was_spare = speeds->home->rank_of_chip[chip] < 0;
    return seating_holds(seating, chip) ? used || (speeds->sends && (detours || was_spare)) : used && was_spare;
}

void speeds_order(struct speeds *speeds, const struct state *state)
{
    struct speed speed;
    if (speeds_find(speeds, state, &speed))
        return;
    struct order order = reserve(speeds, state);
    VEC_PUSH(speeds->arena, &speeds->orders, order);
    speeds->simulated++;
}

static void disturb(struct arena *arena, const struct state *state, struct run_options *options)
{
    disturbance_vec disturbances = {0};
    VEC_EACH(item, &state->damage) {
        const struct incident *incident = *item;
        struct disturbance felt = {incident_cuts(incident) ? DISTURB_CHIP_DOWN : DISTURB_CHIP_SPEED, 0,
                                   incident->factor, 0, TIME_NEVER};
        for (felt.target = incident->first_chip; felt.target < incident->end_chip; felt.target++)
            VEC_PUSH(arena, &disturbances, felt);
        felt.kind = DISTURB_LINK_SPEED;
        for (int32_t i = 0; i < incident_link_count(incident); i++) {
            felt.target = incident->fault->links.items[i];
            VEC_PUSH(arena, &disturbances, felt);
        }
    }
    options->disturbances = disturbances.items;
    options->disturbance_count = disturbances.count;
    options->reroute = state_detours(state);
}

static void simulate(void *context, int32_t index)
{
    struct speeds *speeds = context;
    struct order *order = &speeds->orders.items[index];
    const struct seating *seating = order->state->seating;
    struct arena *arena = arena_create(NULL);
    int32_vec chips = seating_chips(arena, seating);

    struct experiment experiment = *speeds->experiment;
    experiment.workload = resize_ranks(arena, &experiment.workload, chips.count);
    struct trial_options options = {.run.no_shortcuts = speeds->no_shortcuts, .chip_of_rank = chips.items};
    disturb(arena, order->state, &options.run);
    struct trial trial = {0};
    order->failed = !trial_run(arena, &experiment, &options, &trial, &order->error);
    if (!order->failed)
        record(speeds, trial.result, order);
    arena_destroy(arena);
}

bool speeds_simulate(struct speeds *speeds, int32_t threads, struct error *error)
{
    parallel_for(speeds->orders.count, threads, simulate, speeds);
    VEC_EACH(order, &speeds->orders) {
        if (order->failed) {
            *error = order->error;
            error_prefix(error, "simulating the step after a failure: ");
            return false;
        }
    }
    speeds->orders.count = 0;
    return true;
}

int32_t speeds_simulated(const struct speeds *speeds)
{
    return speeds->simulated + 1;
}
