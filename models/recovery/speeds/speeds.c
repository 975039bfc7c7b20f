#include "models/recovery/speeds/speeds.h"

#include "base/os/parallel.h"
#include "models/recovery/speeds/apart.h"
#include "models/recovery/speeds/lookup.h"
#include "models/recovery/speeds/sample.h"

#include <math.h>

/* The default budget allows about this many messages' worth of simulation. */
enum { BUDGET_MESSAGES = 10000000, BUDGET_MAX = 1000, MESSAGES_PER_RANK_MAX = 20000, SETUP_MESSAGES_PER_CHIP = 100 };

static int64_t duplex_bytes(const struct run_result *result, int32_t duplex)
{
    const int64_t *bytes = result->meter->total_bytes;
    return bytes[result->meter_link[2 * duplex]] + bytes[result->meter_link[2 * duplex + 1]];
}

static int32_t duplex_count(const struct speeds *speeds)
{
    return speeds->experiment->system->fabric->links.count / 2;
}

/* The whole workload slows as one period of it does. A failure may happen to give it better routes or a better size
 * than it was given, but that is no work done by recovery, so it never counts as faster than the healthy job. */
static int64_t whole_time_ps(const struct speeds *speeds, int64_t period_ps)
{
    __extension__ __int128 time_ps = (__int128)period_ps * speeds->whole_ps / speeds->period_ps;
    return (int64_t)MAX(speeds->whole_ps, MIN(time_ps, TIME_NEVER - 1));
}

static void record(const struct speeds *speeds, const struct run_result *result, struct order *order)
{
    *order->speed =
        (struct speed){result->stop == STOP_COMPLETED, whole_time_ps(speeds, result->time_ps), order->carries};
    for (int32_t duplex = 0; order->carries && duplex < duplex_count(speeds); duplex++)
        if (duplex_bytes(result, duplex) > 0)
            order->carries[duplex / 8] |= (uint8_t)(1U << duplex % 8);
}

/* Makes room for the order's result. False if it has been ordered before. */
static bool reserve(struct speeds *speeds, struct order *order)
{
    struct arena *arena = speeds->arena;
    struct envelope *envelope = &order->envelope;
    void **slot = map_slot(arena, &speeds->known, order->state ? state_key(order->state) : envelope_key(*envelope));
    if (*slot)
        return false;
    *slot = order->speed = NEW(arena, struct speed);
    order->speed->time_ps = PENDING;
    if (order->state) {
        struct state *state = arena_copy(arena, order->state, 1, sizeof *state);
        VEC_UNSHARE(arena, &state->damage);
        order->state = state;
        order->carries = NEW_ARRAY(arena, uint8_t, duplex_count(speeds) / 8 + 1);
    } else if (envelope->count) {
        envelope->slowdowns = arena_copy(arena, envelope->slowdowns, (size_t)envelope->count, sizeof(struct slowdown));
    }
    return true;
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
        if (!block || !map_add(arena, &seen, (uintptr_t)block))
            continue;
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
    speeds->experiment->workload = workload_resized(arena, &experiment->workload, experiment->workload.rank_count);
    struct trial period = {0};
    if (speeds->experiment->workload.steps < experiment->workload.steps) {
        struct trial_options plain = {.run.no_shortcuts = speeds->no_shortcuts, .chip_of_rank = home->chip_of_rank};
        if (!trial_run(arena, speeds->experiment, &plain, &period, error))
            return NULL;
        healthy = &period;
    }
    speeds->period_ps = MAX(1, healthy->result->time_ps);
    speeds->variants =
        variants_create(arena, speeds->experiment, home, time_to_s(speeds->period_ps), speeds->no_shortcuts);
    speeds->budget = budget >= 0 ? budget : default_budget(experiment, healthy->result);
    speeds->healthy_bytes = NEW_ARRAY(arena, int64_t, duplex_count(speeds));
    for (int32_t duplex = 0; duplex < duplex_count(speeds); duplex++)
        speeds->healthy_bytes[duplex] = duplex_bytes(healthy->result, duplex);
    speeds->sends = healthy->result->messages > 0;
    speeds->sends_empty = speeds->sends && sends_empty_messages(arena, healthy->job);
    speeds->replicas_alike = workload_training(&experiment->workload) && healthy->job->jitter == 0;
    speeds->roles = roles_find(arena, experiment->system, healthy);
    speeds->classifier = classifier_create(arena, home, &speeds->roles);
    struct order order = {.state = &(struct state){.rank_map = rank_map_create(arena, home)}};
    if (reserve(speeds, &order))
        record(speeds, healthy->result, &order);
    return speeds;
}

bool speeds_find(const struct speeds *speeds, const struct state *state, struct speed *speed)
{
    struct lookup lookup;
    bool found = speeds_look_up(&lookup, speeds, state, speed);
    arena_destroy(lookup.arena);
    return found;
}

bool speeds_uses_link(const struct speeds *speeds, const struct state *state, const struct speed *speed, int32_t link)
{
    const struct rank_map *rank_map = state->rank_map;
    const struct fabric *fabric = speeds->experiment->system->fabric;
    const struct fabric_link *ends = &fabric->links.items[link];
    int32_t duplex = link / 2, chip = fabric_link_lower_end(ends);
    bool to_switch = chip < fabric->chip_count && MAX(ends->from, ends->to) >= fabric->chip_count;
    if (speeds->sends_empty && (!to_switch || rank_map_own_rank(rank_map, chip) >= 0))
        return true;
    if (speed->carries)
        return speed->carries[duplex / 8] >> duplex % 8 & 1;

    /* Where routes may have changed, any link that could lie on one is taken to. */
    bool used = speeds->healthy_bytes[duplex] > 0, detours = state_detours(state);
    if (!to_switch)
        return used || (speeds->sends && (detours || rank_map->moved.count || rank_map->dropped.count));
    bool was_spare = speeds->home->rank_of_chip[chip] < 0;
    return rank_map_own_rank(rank_map, chip) >= 0 ? used || (speeds->sends && (detours || was_spare))
                                                  : used && was_spare;
}

static struct sample *sample_of(struct speeds *speeds, const struct order *order)
{
    void **slot = map_slot(speeds->arena, &speeds->samples, order->sample_key);
    return *slot ? *slot : (*slot = NEW(speeds->arena, struct sample));
}

void speeds_order(struct speeds *speeds, const struct state *state)
{
    struct lookup lookup;
    speeds_look_up(&lookup, speeds, state, &(struct speed){0});
    VEC_EACH(order, &lookup.lacking) {
        if (!reserve(speeds, order))
            continue;
        VEC_PUSH(speeds->arena, &speeds->orders, *order);
        speeds->simulated++;
        if (order->estimate_ps > 0)
            sample_of(speeds, order)->ordered++;
    }
    arena_destroy(lookup.arena);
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

static void set_up_state(struct arena *arena, const struct state *state, struct experiment *experiment,
                         struct trial_options *options)
{
    int32_vec chips = rank_map_chips(arena, state->rank_map);
    experiment->workload = workload_resized(arena, &experiment->workload, chips.count);
    options->chip_of_rank = chips.items;
    disturb(arena, state, &options->run);
}

/* A route through a tree has two links at least, and two for each level at most. */
static const struct system *lengthen_routes(struct arena *arena, const struct system *given)
{
    struct system *system = arena_copy(arena, given, 1, sizeof *given);
    struct fabric *fabric = arena_copy(arena, given->fabric, 1, sizeof *fabric);
    system->fabric = fabric;
    VEC_UNSHARE(arena, &fabric->links);
    VEC_EACH(link, &fabric->links)
        link->latency_ps *= MAX(1, fabric->tiers.items[link->tier].spec.levels);
    return system;
}

static void slow_roles(struct arena *arena, const struct speeds *speeds, struct envelope envelope,
                       struct run_options *options)
{
    disturbance_vec disturbances = {0};
    for (const struct slowdown *slow = envelope.slowdowns; slow < envelope.slowdowns + envelope.count; slow++) {
        for (int32_t rank = 0; rank < speeds->home->rank_count; rank++)
            if (speeds->roles.of_rank[envelope.grain][rank] == slow->role)
                VEC_PUSH(arena, &disturbances,
                         (struct disturbance){DISTURB_CHIP_SPEED, speeds->home->chip_of_rank[rank], slow->factor, 0,
                                              TIME_NEVER});
        for (int32_t duplex = 0; duplex < duplex_count(speeds); duplex++)
            if (speeds->roles.of_link[envelope.grain][duplex] == slow->role)
                VEC_PUSH(arena, &disturbances,
                         (struct disturbance){DISTURB_LINK_SPEED, 2 * duplex, slow->factor, 0, TIME_NEVER});
    }
    options->disturbances = disturbances.items;
    options->disturbance_count = disturbances.count;
}

static bool simulate_apart(const struct speeds *speeds, const struct order *order, const struct experiment *experiment,
                           const struct trial_options *options)
{
    double periods = (double)speeds->whole_ps / (double)speeds->period_ps;
    struct wounded_job wounded = {order->state, experiment, options, llround((double)order->undamaged_ps / periods)};
    int64_t period_ps;
    if (!order->undamaged_ps || !step_apart(&wounded, &period_ps))
        return false;
    *order->speed = (struct speed){.completes = true, .time_ps = whole_time_ps(speeds, period_ps)};
    return true;
}

static void simulate(void *context, int32_t index)
{
    struct speeds *speeds = context;
    struct order *order = &speeds->orders.items[index];
    struct arena *arena = arena_create(NULL);
    struct experiment experiment = *speeds->experiment;
    struct trial_options options = {.run.no_shortcuts = speeds->no_shortcuts,
                                    .chip_of_rank = speeds->home->chip_of_rank};
    if (order->state)
        set_up_state(arena, order->state, &experiment, &options);
    else if (order->envelope.count)
        slow_roles(arena, speeds, order->envelope, &options.run);
    else
        experiment.system = lengthen_routes(arena, experiment.system);
    if (!simulate_apart(speeds, order, &experiment, &options)) {
        struct trial trial = {0};
        order->failed = !trial_run(arena, &experiment, &options, &trial, &order->error);
        if (!order->failed)
            record(speeds, trial.result, order);
    }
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
        if (order->estimate_ps > 0)
            sample_add(sample_of(speeds, order), order->speed->completes,
                       order->estimate_ps / (double)order->speed->time_ps);
    }
    speeds->orders.count = 0;
    return true;
}

int32_t speeds_simulated(const struct speeds *speeds)
{
    return speeds->simulated + 1 + variants_simulated(speeds->variants);
}

struct variants *speeds_variants(const struct speeds *speeds)
{
    return speeds->variants;
}
