/* A chip's load is its mean since the last wake. While no chip could reach a limit even at full load, wakes serve only
 * the samples, and the run is never touched. Otherwise they also come every second, and at each predicted crossing. */
#include "models/facility/cooled_run.h"

#include "models/facility/change.h"
#include "models/facility/plant.h"
#include "models/facility/sensors.h"
#include "models/facility/totals.h"

#include <math.h>

#define TICK_PS PS_PER_S
#define SHORTEST_WAKE_PS (PS_PER_S / 100)
/* In a long run, ticks are this many to the time that has passed. */
enum { TICKS_PER_ELAPSED = 1000, CLOCK_EVENTS_MAX = 10000 };

struct watched_chip {
    bool has_rank, was_slowed;
    int64_t compute_ps;
    double clock; /* as the run has it */
    const char *offline_reason;
};

struct fault_edge {
    int64_t time_ps;
    const struct fault *fault;
    bool starts;
};

struct cooled_run {
    struct arena *arena;
    struct cooled_run_setup setup;
    struct thermal *thermal;
    struct sampler sampler;
    struct watched_chip *chips;
    VEC(struct fault_edge) edges;
    int32_t edges_done;
    int32_t dangers; /* reasons why a chip may reach a limit */
    int64_t now_ps, alarm_ps;
    double lowest_clock;
};

static int compare_edges(const void *left, const void *right)
{
    const struct fault_edge *a = left, *b = right;
    if (a->time_ps != b->time_ps)
        return a->time_ps < b->time_ps ? -1 : 1;
    return (a->fault > b->fault) - (a->fault < b->fault);
}

static void list_edges(struct cooled_run *cooled)
{
    VEC_EACH(fault, &cooled->setup.faults->faults) {
        int64_t from_ps = time_from_s(fault->at_s), until_ps = time_add(from_ps, time_from_s(fault->for_s));
        if (from_ps == until_ps || !(fault->kind->effect == EFFECT_CHIPS_DOWN || fault_is_facility(fault->kind)))
            continue;
        VEC_PUSH(cooled->arena, &cooled->edges, (struct fault_edge){from_ps, fault, true});
        VEC_PUSH(cooled->arena, &cooled->edges, (struct fault_edge){until_ps, fault, false});
    }
    VEC_SORT(&cooled->edges, compare_edges);
}

static void apply_edges(struct cooled_run *cooled)
{
    for (; cooled->edges_done < cooled->edges.count; cooled->edges_done++) {
        const struct fault_edge *edge = &cooled->edges.items[cooled->edges_done];
        if (edge->time_ps > cooled->now_ps)
            return;
        (edge->starts ? thermal_start_fault : thermal_end_fault)(cooled->thermal, edge->fault);
        if (fault_needs_coolant(edge->fault->kind))
            cooled->dangers += edge->starts ? 1 : -1;
    }
}

/* The plant is settled at full load. */
static bool has_margin(const struct thermal *thermal)
{
    const struct cooling *cooling = &thermal->cooling;
    double limit_c =
        fmin(cooling->throttle.throttle_c, cooling->monitor.enabled ? cooling->monitor.drain_at_c - 2 : INFINITY);
    for (const struct loop *loop = thermal->loops; loop < thermal->loops + thermal->loop_count; loop++) {
        double supply_c = heat_steady_supply_c(thermal, loop);
        for (const struct plate *plate = thermal->plates + loop->first_chip; plate < thermal->plates + loop->end_chip;
             plate++)
            if (plate->level || supply_c + plate->design->rated_w / plate->conductance_w_per_k >= limit_c)
                return false;
    }
    return true;
}

static void start_plant(struct cooled_run *cooled, const double *loads)
{
    struct thermal *thermal = cooled->thermal;
    cooled->dangers = !has_margin(thermal);
    bool moved = false;
    for (int32_t chip = 0; loads && chip < thermal->chip_count; chip++) {
        thermal_set_load(thermal, chip, chip + 1, loads[chip]);
        moved |= loads[chip] != 1;
    }
    if (moved)
        thermal_settle(thermal);
    apply_edges(cooled);
    if (cooled->edges_done)
        thermal_settle(thermal);

    thermal->changes.count = 0;
    for (int32_t chip = 0; chip < thermal->chip_count; chip++) {
        if (thermal->plates[chip].level)
            plant_note(thermal, THERMAL_CLOCK, chip, chip + 1, thermal_clock(thermal, chip));
        plant_note_peak(thermal, chip);
    }
}

struct cooled_run *cooled_run_create(struct arena *arena, const struct cooled_run_setup *setup, const double *loads)
{
    struct cooled_run *cooled = NEW(arena, struct cooled_run);
    *cooled = (struct cooled_run){.arena = arena, .setup = *setup, .lowest_clock = 1};
    cooled->thermal = thermal_create(arena, setup->cooling, setup->system, setup->seed, 1);
    cooled->sampler = sampler_create(arena, cooled->thermal, setup->recording && setup->cooling);
    cooled->chips = NEW_ARRAY(arena, struct watched_chip, cooled->thermal->chip_count);
    VEC_EACH(rank, &setup->job->ranks)
        cooled->chips[rank->chip] = (struct watched_chip){.has_rank = true, .clock = 1};
    if (setup->faults)
        list_edges(cooled);
    start_plant(cooled, loads);
    return cooled;
}

bool cooled_run_is_calm(const struct cooled_run *cooled, int64_t until_ps)
{
    return !cooled->dangers && (!cooled->edges.count || cooled->edges.items[0].time_ps > until_ps);
}

static void take_loads(struct cooled_run *cooled, int64_t now_ps, const int64_t *compute_ps)
{
    for (int32_t chip = 0; compute_ps && now_ps > cooled->now_ps && chip < cooled->thermal->chip_count; chip++) {
        double load = (double)(compute_ps[chip] - cooled->chips[chip].compute_ps) / (double)(now_ps - cooled->now_ps);
        cooled->chips[chip].compute_ps = compute_ps[chip];
        thermal_set_load(cooled->thermal, chip, chip + 1, fmax(0, fmin(load, 1)));
    }
}

static void set_clock(struct cooled_run *cooled, struct run *run, int32_t number)
{
    struct watched_chip *chip = &cooled->chips[number];
    double clock = thermal_clock(cooled->thermal, number);
    if (!chip->has_rank || clock == chip->clock || clock == 0)
        return;
    chip->clock = clock;
    chip->was_slowed = true;
    cooled->lowest_clock = fmin(cooled->lowest_clock, clock);
    run_set_chip_clock(run, number, clock);
}

/* With no recovery policy, nothing can take over a drained chip's rank. */
static void drain(struct cooled_run *cooled, const struct thermal_change *change, const char *reason)
{
    struct verdict verdict = {.cause = "dead-rank"};
    const struct job *job = cooled->setup.job;
    for (int32_t rank = 0; rank < job->ranks.count; rank++)
        if (job->ranks.items[rank].chip >= change->first_chip && job->ranks.items[rank].chip < change->end_chip)
            VEC_PUSH(cooled->arena, &verdict.ranks, rank);
    if (!verdict.ranks.count)
        return;
    verdict.explanation = arena_printf(cooled->arena,
                                       "%s The job stopped there, before any hardware failed; with a `recovery` policy "
                                       "such as `spares` it would go on.",
                                       reason);
    VEC_PUSH(cooled->arena, cooled->setup.verdicts, verdict);
}

/* With no `run`, the change is only logged. */
static void act_on(struct cooled_run *cooled, struct run *run, const struct thermal_change *change)
{
    struct logged_event event = change_describe(cooled->arena, cooled->thermal, change);
    if (change->kind != THERMAL_CLOCK || cooled->setup.events->count < CLOCK_EVENTS_MAX)
        VEC_PUSH(cooled->arena, cooled->setup.events, event);
    if (!run || change->kind == THERMAL_LEAK_ALARM)
        return;
    if (change->kind == THERMAL_CLOCK) {
        for (int32_t chip = change->first_chip; chip < change->end_chip; chip++)
            set_clock(cooled, run, chip);
        return;
    }
    const char *reason = arena_printf(cooled->arena, "At %s, %s went offline: %s.", format_seconds(event.time_s).text,
                                      event.target, event.detail);
    if (change->kind == THERMAL_DRAIN_HOT || change->kind == THERMAL_DRAIN_LEAK) {
        drain(cooled, change, reason);
        return;
    }
    for (int32_t chip = change->first_chip; chip < change->end_chip; chip++) {
        if (cooled->chips[chip].offline_reason)
            continue;
        cooled->chips[chip].offline_reason = reason;
        run_set_chip_down(run, chip);
    }
}

/* How much the changes deserve a sample of their own. */
enum urgency { URGENCY_NONE, URGENCY_THROTTLE, URGENCY_ALARM };

/* Acts on the changes, joining those of neighbouring chips. */
static enum urgency take_changes(struct cooled_run *cooled, struct run *run)
{
    thermal_change_vec *changes = thermal_changes(cooled->thermal);
    enum urgency urgency = URGENCY_NONE;
    for (int32_t i = 0; i < changes->count;) {
        struct thermal_change change = changes->items[i++];
        while (i < changes->count && change_absorb(&change, &changes->items[i]))
            i++;
        if (change.kind != THERMAL_CLOCK)
            urgency = URGENCY_ALARM;
        else if (!cooled->chips[change.first_chip].was_slowed)
            urgency = MAX(urgency, URGENCY_THROTTLE);
        act_on(cooled, run, &change);
    }
    changes->count = 0;
    return urgency;
}

static enum urgency advance(struct cooled_run *cooled, struct run *run)
{
    enum urgency urgency = URGENCY_NONE;
    for (thermal_advance(cooled->thermal, time_to_s(cooled->now_ps)); thermal_changes(cooled->thermal)->count;
         thermal_advance(cooled->thermal, time_to_s(cooled->now_ps))) {
        enum urgency taken = take_changes(cooled, run);
        urgency = MAX(urgency, taken);
    }
    return urgency;
}

/* An alarm gets a sample of its own. Half of those are saved for worse than throttling. */
static void sample(struct cooled_run *cooled, struct run *run, enum urgency urgency)
{
    struct sampler *sampler = &cooled->sampler;
    bool regular = cooled->now_ps >= time_from_s(sampler_next_s(sampler));
    bool alarm = urgency == URGENCY_ALARM
                     ? sampler->alarms_left > 0
                     : urgency == URGENCY_THROTTLE && sampler->alarms_left > sampler->alarms_most / 2;
    alarm &= cooled->now_ps - cooled->alarm_ps >= TICK_PS;
    if (!regular && !alarm)
        return;
    if (sampler->recording || cooled->dangers || cooled->edges_done) {
        plant_update(cooled->thermal);
        advance(cooled, run);
    }
    if (regular)
        sampler_take(sampler, cooled->thermal);
    if (alarm) {
        sampler_take_extra(sampler, cooled->thermal);
        cooled->alarm_ps = cooled->now_ps;
    }
}

/* Wakes close in on each sample by halves, so that the loads that weigh most in it are the best resolved. */
static int64_t next_wake_ps(struct cooled_run *cooled)
{
    int64_t now_ps = cooled->now_ps,
            next_ps = cooled->setup.cooling ? time_from_s(sampler_next_s(&cooled->sampler)) : TIME_NEVER;
    if (next_ps != TIME_NEVER && next_ps - now_ps >= 2 * TICK_PS)
        next_ps = now_ps + (next_ps - now_ps) / 2;
    if (cooled->dangers)
        next_ps = MIN(next_ps, time_add(now_ps, MAX(TICK_PS, now_ps / TICKS_PER_ELAPSED)));
    if (cooled->edges_done < cooled->edges.count)
        next_ps = MIN(next_ps, cooled->edges.items[cooled->edges_done].time_ps);
    int64_t change_ps = time_from_s(thermal_next_s(cooled->thermal));
    return MIN(next_ps, MAX(change_ps, time_add(now_ps, SHORTEST_WAKE_PS)));
}

int64_t cooled_run_wake(struct cooled_run *cooled, struct run *run, int64_t now_ps, const int64_t *compute_ps)
{
    take_loads(cooled, now_ps, compute_ps);
    cooled->now_ps = now_ps;
    enum urgency before = advance(cooled, run);
    apply_edges(cooled);
    enum urgency after = advance(cooled, run), urgency = MAX(before, after);
    sample(cooled, run, urgency);
    if (urgency == URGENCY_ALARM)
        sensors_silence_off(cooled->thermal);
    return next_wake_ps(cooled);
}

const char *cooled_run_offline_reason(const struct cooled_run *cooled, int32_t chip)
{
    return cooled->chips[chip].offline_reason;
}

const struct facility_log *cooled_run_finish(struct cooled_run *cooled, int64_t end_ps, const int64_t *compute_ps,
                                             struct value *summary)
{
    struct thermal *thermal = cooled->thermal;
    take_loads(cooled, end_ps, compute_ps);
    cooled->now_ps = MAX(cooled->now_ps, end_ps);
    advance(cooled, NULL);
    plant_update(thermal);
    sampler_take_extra(&cooled->sampler, thermal);

    struct cooling_totals totals = {.lowest_clock = cooled->lowest_clock};
    for (int32_t chip = 0; chip < thermal->chip_count; chip++) {
        totals.throttled_chips += cooled->chips[chip].was_slowed;
        totals.offline_chips += cooled->chips[chip].offline_reason != NULL;
    }
    struct value *cooling = cooling_totals_put(summary, &totals, thermal, cooled->setup.cooling != NULL);
    value_put_number(cooling, "chip_energy_j", thermal->energy_j);
    return cooled->setup.cooling ? &cooled->sampler.log : NULL;
}
