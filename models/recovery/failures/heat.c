#include "models/recovery/failures/heat.h"

#include "models/facility/change.h"
#include "models/facility/sensors.h"
#include "models/facility/totals.h"
#include "models/recovery/failures/parts.h"
#include "models/recovery/speeds/state_class.h"

#include <math.h>

#define RISE_NOTICED_K 0.05
#define SAMPLE_EVERY_NS ns_from_s(3600) /* a forecast reads temperatures at least this often while a fault lasts */
#define OFF_AT_LEAST_NS ns_from_s(60)   /* a chip that shuts down just as its fault ends */
/* A loop forgets its past loads within this time, so the job's are passed on only to loops this near to a fault. */
#define MEMORY_NS ns_from_s(1800)

/* Something that ends at a later time: a fault, or else chips' time out of service. */
struct pending {
    int64_t end_ns;
    const struct fault *fault;
    int32_t first_chip, end_chip;
};

struct followed_chip {
    double load;
    struct incident *throttle; /* the present one, or null */
    int64_t repaired_ns;       /* when the fault that throttled it ends */
    bool was_slowed, was_off;
};

struct heat {
    struct arena *arena;
    const struct climate *climate;
    const struct system *system;
    struct thermal *thermal;
    struct sampler *sampler; /* null if nothing is recorded */
    load_log *log;
    int64_t now_ns;

    incident_refs faults;
    int32_t started, announced; /* how many of those have begun, and will have within MEMORY_NS */
    int64_t *followed_until_ns; /* by CDU */
    uint64_t work_key;          /* of the loads last passed on; 0 if a loop lacks them */
    VEC(struct pending) pending;
    incident_refs begun;
    struct incident *last_begun;

    struct followed_chip *chips;
    int32_t first_stale, end_stale; /* the chips whose throttlings must be brought up to date */
    double lowest_clock;
};

struct climate *climate_create(struct arena *arena, const struct cooling *cooling, const struct home *home,
                               uint64_t seed, double load)
{
    int32_t chips = home->system->fabric->chip_count;
    struct climate *climate = NEW(arena, struct climate);
    *climate = (struct climate){home, cooling, load, NEW_ARRAY(arena, double, chips), NEW_ARRAY(arena, double, chips)};
    struct arena *scratch = arena_create(arena);
    struct thermal *thermal = thermal_create(scratch, cooling, home->system, seed, load);
    for (int32_t chip = 0; chip < chips; chip++) {
        climate->celsius[chip] = thermal_celsius(thermal, chip);
        climate->clock[chip] = thermal_clock(thermal, chip);
    }
    arena_destroy(scratch);
    return climate;
}

/* When the last of the faults on the chip that are present now will have been repaired; with none, those on its loop.
 */
static int64_t repaired_ns(const struct heat *heat, int32_t chip)
{
    int32_t loop = domain_chips(heat->system, DOMAIN_CDU);
    int64_t own_ns = 0, loop_ns = heat->now_ns;
    VEC_EACH(pending, &heat->pending) {
        if (!pending->fault || chip / loop < pending->first_chip / loop || chip / loop > (pending->end_chip - 1) / loop)
            continue;
        loop_ns = MAX(loop_ns, pending->end_ns);
        if (chip >= pending->first_chip && chip < pending->end_chip)
            own_ns = MAX(own_ns, pending->end_ns);
    }
    return own_ns > heat->now_ns ? own_ns : loop_ns;
}

static void mark_stale(struct heat *heat, int32_t first_chip, int32_t end_chip)
{
    heat->first_stale = heat->end_stale ? MIN(heat->first_stale, first_chip) : first_chip;
    heat->end_stale = MAX(heat->end_stale, end_chip);
}

/* Neighbours that fare alike become one incident. */
static struct incident *begin(struct heat *heat, struct incident incident)
{
    struct incident *last = heat->begun.count ? heat->last_begun : NULL;
    if (last && last->name == incident.name && last->end_ns == incident.end_ns && last->factor == incident.factor &&
        last->end_chip == incident.first_chip) {
        last->end_chip = incident.end_chip;
        return last;
    }
    heat->last_begun = arena_copy(heat->arena, &incident, 1, sizeof incident);
    VEC_PUSH(heat->arena, &heat->begun, heat->last_begun);
    return heat->last_begun;
}

static double throttle_factor(const struct followed_chip *chip)
{
    return chip->throttle ? chip->throttle->factor : 1;
}

/* Of its healthy clock. A chip that has cooled only because it rests still counts as slow, until the repair. */
static double clock_share(const struct heat *heat, int32_t number)
{
    const struct followed_chip *chip = &heat->chips[number];
    double clock = thermal_clock(heat->thermal, number), share = fmin(1, clock / heat->climate->clock[number]);
    if (clock <= 0)
        return 1;
    return chip->load == 0 && heat->now_ns < chip->repaired_ns ? fmin(share, throttle_factor(chip)) : share;
}

static void set_throttle(struct heat *heat, int32_t first, int32_t end, double share)
{
    const struct incident *present = heat->chips[first].throttle;
    if (present && present->first_chip == first && present->end_chip == end && present->factor == share)
        return;
    struct incident *throttle = NULL;
    if (share < 1)
        throttle =
            begin(heat, (struct incident){heat->now_ns, NS_NEVER, EFFECT_CHIPS_SLOW, .first_chip = first,
                                          .end_chip = end, .factor = share, .name = change_names[THERMAL_CLOCK]});
    for (struct followed_chip *chip = heat->chips + first; chip < heat->chips + end; chip++) {
        if (chip->throttle)
            chip->throttle->end_ns = heat->now_ns;
        if (share < throttle_factor(chip))
            chip->repaired_ns = repaired_ns(heat, (int32_t)(chip - heat->chips));
        chip->throttle = throttle;
    }
}

static void update_throttles(struct heat *heat)
{
    if (!heat->end_stale)
        return;
    const struct incident *low = heat->chips[heat->first_stale].throttle,
                          *high = heat->chips[heat->end_stale - 1].throttle;
    int32_t first = low ? low->first_chip : heat->first_stale, last = high ? high->end_chip : heat->end_stale;
    for (int32_t end = first; first < last; first = end) {
        double share = clock_share(heat, first);
        while (end < last && clock_share(heat, end) == share)
            end++;
        set_throttle(heat, first, end, share);
    }
    heat->end_stale = 0;
}

static void note_clock(struct heat *heat, int32_t chip, double clock)
{
    heat->chips[chip].was_off |= clock <= 0;
    if (clock <= 0 || clock >= 1)
        return;
    heat->chips[chip].was_slowed = true;
    heat->lowest_clock = fmin(heat->lowest_clock, clock);
}

static void take_change(struct heat *heat, const struct thermal_change *change)
{
    bool off =
        change->kind == THERMAL_SHUTDOWN || change->kind == THERMAL_POWER_LOST || change->kind == THERMAL_ISOLATED;
    mark_stale(heat, change->first_chip, change->end_chip);
    if (off || change->kind == THERMAL_CLOCK)
        for (int32_t chip = change->first_chip; chip < change->end_chip; chip++)
            note_clock(heat, chip, off ? 0 : change->value);
    if (change->kind == THERMAL_CLOCK)
        return;
    int64_t end_ns = repaired_ns(heat, change->first_chip);
    end_ns = end_ns > heat->now_ns ? end_ns : heat->now_ns + OFF_AT_LEAST_NS;
    begin(heat, (struct incident){heat->now_ns, end_ns, off ? EFFECT_CHIPS_DOWN : EFFECT_CHIPS_WARNED,
                                  .first_chip = change->first_chip, .end_chip = change->end_chip,
                                  .name = change_names[change->kind]});
    if (change->kind != THERMAL_LEAK_ALARM)
        VEC_PUSH(heat->arena, &heat->pending, (struct pending){end_ns, NULL, change->first_chip, change->end_chip});
}

static void take_changes(struct heat *heat)
{
    thermal_change_vec *changes = thermal_changes(heat->thermal);
    for (thermal_advance(heat->thermal, ns_to_s(heat->now_ns)); changes->count;
         thermal_advance(heat->thermal, ns_to_s(heat->now_ns))) {
        if (heat->sampler)
            sampler_follow(heat->sampler, heat->thermal, false);
        VEC_EACH(change, changes)
            take_change(heat, change);
        changes->count = 0;
    }
}

/* Faults end before chips come back, and a chip that comes back is as new, which also re-arms its monitor. */
static void undo_pending(struct heat *heat)
{
    int32_t loop = domain_chips(heat->system, DOMAIN_CDU), kept = 0;
    VEC_EACH(pending, &heat->pending) {
        if (!pending->fault || pending->end_ns > heat->now_ns)
            continue;
        if (heat->sampler)
            sampler_follow(heat->sampler, heat->thermal, true);
        thermal_end_fault(heat->thermal, pending->fault);
        mark_stale(heat, pending->first_chip / loop * loop,
                   MIN((int32_t)divide_up(pending->end_chip, loop) * loop, heat->system->fabric->chip_count));
    }
    VEC_EACH(pending, &heat->pending) {
        if (pending->end_ns > heat->now_ns) {
            heat->pending.items[kept++] = *pending;
        } else if (!pending->fault) {
            thermal_switch_off(heat->thermal, pending->first_chip, pending->end_chip);
            thermal_switch_on(heat->thermal, pending->first_chip, pending->end_chip);
            mark_stale(heat, pending->first_chip, pending->end_chip);
        }
    }
    heat->pending.count = kept;
}

static int64_t start_ns(const struct heat *heat, int32_t fault)
{
    return fault < heat->faults.count ? heat->faults.items[fault]->start_ns : NS_NEVER;
}

static void start_faults(struct heat *heat)
{
    int32_t loop = domain_chips(heat->system, DOMAIN_CDU);
    ASSERT(heat->faults.items || !heat->faults.count);
    while (heat->announced < heat->faults.count && start_ns(heat, heat->announced) - MEMORY_NS <= heat->now_ns) {
        const struct incident *fault = heat->faults.items[heat->announced++];
        for (int32_t cdu = fault->first_chip / loop; cdu <= (fault->end_chip - 1) / loop; cdu++)
            heat->followed_until_ns[cdu] = MAX(heat->followed_until_ns[cdu], ns_add(fault->end_ns, MEMORY_NS));
        heat->work_key = 0;
    }
    while (heat->started < heat->faults.count && start_ns(heat, heat->started) <= heat->now_ns) {
        const struct incident *fault = heat->faults.items[heat->started++];
        thermal_start_fault(heat->thermal, fault->fault);
        VEC_PUSH(heat->arena, &heat->pending,
                 (struct pending){fault->end_ns, fault->fault, fault->first_chip, fault->end_chip});
    }
}

static void set_load(struct heat *heat, int32_t first_chip, int32_t end_chip, double load)
{
    thermal_set_load(heat->thermal, first_chip, end_chip, load);
    for (int32_t chip = first_chip; chip < end_chip; chip++) {
        if (heat->chips[chip].throttle && heat->chips[chip].load != load)
            mark_stale(heat, chip, chip + 1);
        heat->chips[chip].load = load;
    }
}

/* As in a run, the faults that are there at time 0 have settled. */
static struct heat *start_plant(struct arena *arena, const struct climate *climate, uint64_t seed,
                                const incident_vec *history, bool spares_rest)
{
    const struct system *system = climate->home->system;
    struct heat *heat = NEW(arena, struct heat);
    *heat = (struct heat){.arena = arena,
                          .climate = climate,
                          .system = system,
                          .thermal = thermal_create(arena, climate->cooling, system, seed, climate->load),
                          .followed_until_ns = NEW_ARRAY(arena, int64_t, domain_count(system, DOMAIN_CDU)),
                          .chips = NEW_ARRAY(arena, struct followed_chip, system->fabric->chip_count),
                          .lowest_clock = 1};
    thermal_changes(heat->thermal)->count = 0;
    VEC_EACH(incident, history)
        if (incident->effect == EFFECT_HIDDEN && incident->end_ns > incident->start_ns)
            VEC_PUSH(arena, &heat->faults, incident);
    for (int32_t chip = 0; chip < system->fabric->chip_count; chip++) {
        set_load(heat, chip, chip + 1, spares_rest && climate->home->rank_of_chip[chip] < 0 ? 0 : climate->load);
        note_clock(heat, chip, heat->chips[chip].load > 0 ? climate->clock[chip] : 1);
    }
    thermal_settle(heat->thermal);
    start_faults(heat);
    if (heat->started)
        thermal_settle(heat->thermal);
    return heat;
}

struct heat *heat_create(struct arena *arena, const struct climate *climate, uint64_t seed, const incident_vec *history,
                         load_log *log)
{

    struct heat *heat = start_plant(arena, climate, seed, history, true);
    heat->log = log;
    return heat;
}

static int64_t ns_not_before(double seconds)
{
    int64_t ns = ns_from_s(seconds);
    while (ns != NS_NEVER && ns_to_s(ns) < seconds)
        ns++;
    return ns;
}

int64_t heat_next_ns(struct heat *heat)
{
    int64_t next_ns = MIN(ns_from_s(thermal_next_s(heat->thermal)), start_ns(heat, heat->started));
    if (heat->announced < heat->faults.count)
        next_ns = MIN(next_ns, start_ns(heat, heat->announced) - MEMORY_NS);
    VEC_EACH(pending, &heat->pending)
        next_ns = MIN(next_ns, pending->end_ns);
    return heat->end_stale ? heat->now_ns : MAX(next_ns, heat->now_ns);
}

const incident_refs *heat_advance(struct heat *heat, int64_t now_ns)
{
    heat->now_ns = now_ns;
    heat->begun.count = 0;
    take_changes(heat);
    undo_pending(heat);
    start_faults(heat);
    take_changes(heat);
    update_throttles(heat);
    return &heat->begun;
}

static void log_load(struct heat *heat, int32_t chip, double load)
{
    struct load_change *last = chip ? &heat->log->items[heat->log->count - 1] : NULL;
    if (last && last->load == load)
        last->end_chip++;
    else
        VEC_PUSH(heat->arena, heat->log, (struct load_change){heat->now_ns, chip, chip + 1, load});
}

/* A chip that holds the job back is as busy as ever, and the others wait for it. */
void heat_set_work(struct heat *heat, const struct job_work *jobs, int32_t count)
{
    uint64_t key = 0;
    for (const struct job_work *job = jobs; job < jobs + count; job++) {
        key = hash_mix(key + state_key(&(struct state){.rank_map = job->rank_map}), (uint64_t)llround(job->pace * 1e6));
        VEC_EACH(rank, &job->rank_map->absent)
            key = hash_mix(key, (uint64_t)*rank);
    }
    if (key == heat->work_key)
        return;
    heat->work_key = key;
    int32_t loop = domain_chips(heat->system, DOMAIN_CDU), chips = heat->system->fabric->chip_count;
    for (int32_t first = 0; first < chips; first += loop) {
        bool followed = heat->now_ns < heat->followed_until_ns[first / loop];
        for (int32_t chip = first; (followed || heat->log) && chip < MIN(first + loop, chips); chip++) {
            double share = 0;
            for (const struct job_work *job = jobs; job < jobs + count; job++)
                if (rank_map_holds(job->rank_map, chip))
                    share = fmin(1, job->pace / throttle_factor(&heat->chips[chip]));
            if (followed)
                set_load(heat, chip, chip + 1, share * heat->climate->load);
            if (heat->log)
                log_load(heat, chip, share * heat->climate->load);
        }
    }
}

void heat_add_cap(struct heat *heat, const struct incident *cap)
{
    incident_refs *faults = &heat->faults;
    VEC_PUSH(heat->arena, faults, cap);
    for (int32_t i = faults->count - 1; i > heat->started; i--)
        faults->items[i] = faults->items[i - 1];
    faults->items[heat->started] = cap;
    heat->announced = heat->started;
}

bool heat_is_transient(const struct heat *heat)
{
    return heat->announced && heat->now_ns - MEMORY_NS < start_ns(heat, heat->announced - 1);
}

/* The temperature at the end of a stretch stands for all of it: chips settle in seconds, and faults last hours. */
static void note_spells(struct arena *arena, struct heat *heat, double until_s, spell_vec *spells)
{
    double since_s = ns_to_s(heat->now_ns);
    thermal_advance(heat->thermal, until_s);
    VEC_EACH(pending, &heat->pending) {
        for (int32_t chip = pending->first_chip; pending->fault && chip < pending->end_chip; chip++) {
            double rise_k = thermal_celsius(heat->thermal, chip) - heat->climate->celsius[chip];
            struct warm_spell *last = spells[chip].count ? &spells[chip].items[spells[chip].count - 1] : NULL;
            if (fabs(rise_k) < RISE_NOTICED_K || (last && last->end_s > since_s))
                continue;
            if (last && last->end_s == since_s && fabs(last->rise_k - rise_k) < RISE_NOTICED_K)
                last->end_s = until_s;
            else
                VEC_PUSH(arena, &spells[chip], (struct warm_spell){since_s, until_s, rise_k});
        }
    }
}

int32_t heat_forecast(struct arena *arena, const struct climate *climate, uint64_t seed, const incident_vec *history,
                      double until_s, spell_vec *spells)
{
    struct heat *heat = start_plant(arena_create(arena), climate, seed, history, false);
    int32_t stops = 0;
    while (heat->now_ns < ns_from_s(until_s) && stops < INCIDENTS_MAX) {
        int64_t next_ns = MIN(heat_next_ns(heat), ns_from_s(until_s));
        if (spells && heat->pending.count && next_ns > heat->now_ns) {
            next_ns = MIN(next_ns, heat->now_ns + SAMPLE_EVERY_NS);
            note_spells(arena, heat, ns_to_s(next_ns), spells);
        }
        VEC_EACH(pending, &heat->pending)
            if (!pending->fault && pending->end_ns == next_ns)
                set_load(heat, pending->first_chip, pending->end_chip, climate->load);
        bool stopped = false;
        const incident_refs *begun = heat_advance(heat, next_ns);
        VEC_EACH(item, begun) {
            const struct incident *incident = *item;
            stopped |= incident->effect == EFFECT_CHIPS_DOWN;
            if (incident->effect == EFFECT_CHIPS_WARNED && incident->name != change_names[THERMAL_LEAK_ALARM])
                set_load(heat, incident->first_chip, incident->end_chip, 0);
        }
        stops += stopped;
    }
    arena_destroy(heat->arena);
    return stops;
}

static void put_totals(const struct heat *heat, struct value *summary)
{
    struct cooling_totals totals = {.lowest_clock = heat->lowest_clock};
    for (int32_t chip = 0; chip < heat->system->fabric->chip_count; chip++) {
        thermal_celsius(heat->thermal, chip); /* brings its peak up to date */
        totals.throttled_chips += heat->chips[chip].was_slowed;
        totals.offline_chips += heat->chips[chip].was_off;
    }
    cooling_totals_put(summary, &totals, heat->thermal, heat->climate->cooling != NULL);
}

void heat_replay(struct arena *arena, const struct climate *climate, uint64_t seed, const incident_vec *history,
                 const load_log *loads, double until_s, const struct heat_record *record)
{
    struct heat *heat = start_plant(arena_create(arena), climate, seed, history, true);
    struct sampler sampler;
    if (record->log) {
        sampler = sampler_create(arena, heat->thermal, true);
        sampler_span(&sampler, until_s);
        heat->sampler = &sampler;
    }
    for (int32_t done = 0; heat->now_ns < ns_from_s(until_s);) {
        int64_t next_ns = MIN(heat_next_ns(heat), ns_from_s(until_s));
        next_ns = MIN(next_ns, done < loads->count ? loads->items[done].time_ns : NS_NEVER);
        next_ns = MIN(next_ns, record->log ? ns_not_before(sampler_next_s(&sampler)) : NS_NEVER);
        heat_advance(heat, next_ns);
        if (record->log)
            sampler_follow(&sampler, heat->thermal, false);
        for (; done < loads->count && loads->items[done].time_ns <= next_ns; done++)
            set_load(heat, loads->items[done].first_chip, loads->items[done].end_chip, loads->items[done].load);
    }
    if (record->log) {
        sampler.alarms_left = 1;
        sampler_follow(&sampler, heat->thermal, true);
        *record->log = sampler.log;
    }
    if (record->summary)
        put_totals(heat, record->summary);
    arena_destroy(heat->arena);
}
