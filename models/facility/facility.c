/* Joins cooling and the control plane into one cosimulator. */
#include "models/facility/facility.h"

#include "base/ranks.h"
#include "models/facility/heartbeat.h"
#include "models/facility/warm_start.h"
#include "models/fault/kinds/kind.h"

#include <string.h>

struct facility_run {
    struct arena *arena;
    struct cosimulator cosimulator;
    const struct control_plane *control;
    struct cooled_run_setup setup;
    struct run_options options;
    struct warm_start *cooled; /* null with neither cooling nor limits on power */
    bool finished;

    /* These belong to one attempt at the run, and live in its arena. */
    struct arena *attempt;
    struct heartbeats *heartbeats;
    int64_t cooled_ps; /* when the cooling is next due */
    event_vec events;
    verdict_vec verdicts;
};

static void start_over(struct facility_run *facility)
{
    if (facility->attempt)
        arena_destroy(facility->attempt);
    facility->attempt = arena_create(facility->arena);
    facility->events = (event_vec){0};
    facility->verdicts = (verdict_vec){0};
    facility->cooled_ps = facility->cooled ? 0 : TIME_NEVER;
    if (facility->cooled)
        warm_start_reset(facility->cooled, facility->attempt);
    if (facility->control)
        facility->heartbeats =
            heartbeats_create(facility->attempt, facility->control, facility->setup.system, facility->setup.job,
                              &facility->options, &facility->events, &facility->verdicts);
}

static void wake_cooling(struct facility_run *facility, struct run *run, int64_t now_ps)
{
    int32_t events_before = facility->events.count;
    facility->cooled_ps = warm_start_wake(facility->cooled, run, now_ps);
    if (!facility->heartbeats || facility->events.count == events_before)
        return;
    for (int32_t chip = 0; chip < facility->setup.system->fabric->chip_count; chip++)
        if (cooled_run_offline_reason(warm_start_plant(facility->cooled), chip))
            heartbeats_chip_died(facility->heartbeats, chip);
}

static int64_t wake(void *context, struct run *run, int64_t now_ps)
{
    struct facility_run *facility = context;
    if (facility->finished)
        return TIME_NEVER;
    if (now_ps == 0)
        start_over(facility);
    if (now_ps >= facility->cooled_ps)
        wake_cooling(facility, run, now_ps);
    int64_t beat_ps = facility->heartbeats ? heartbeats_wake(facility->heartbeats, run, now_ps) : TIME_NEVER;
    if (facility->verdicts.count)
        run_abort(run);
    return MIN(facility->cooled_ps, beat_ps);
}

static bool will_act(void *context)
{
    const struct facility_run *facility = context;
    return !facility->finished && facility->heartbeats && heartbeats_expect_death(facility->heartbeats);
}

static bool limits_power(const struct fault_list *faults)
{
    if (faults)
        VEC_EACH(fault, &faults->faults)
            if (fault->kind->plant.caps_power)
                return true;
    return false;
}

struct facility_run *facility_start(struct arena *arena, const struct facility *facility, const struct system *system,
                                    const struct job *job, const struct fault_list *faults, struct run_options *options)
{
    struct facility settings = facility ? *facility : (struct facility){0};
    bool is_cooled = settings.cooling || limits_power(faults);
    if (!is_cooled && !settings.control)
        return NULL;
    struct facility_run *started = NEW(arena, struct facility_run);
    *started = (struct facility_run){
        .arena = arena,
        .cosimulator = {.context = started,
                        .wake = wake,
                        .will_act = will_act,
                        .reads_links = settings.control && settings.control->network == CONTROL_SHARED},
        .control = settings.control,
        .setup = {settings.cooling, system, job, faults, options->seed, options->record_timeline, &started->events,
                  &started->verdicts},
        .options = *options,
    };
    if (is_cooled)
        started->cooled = warm_start_create(arena, &started->setup, &started->options);
    options->cosimulator = &started->cosimulator;
    return started;
}

const struct facility_log *facility_finish(struct facility_run *facility_run, const struct run *run,
                                           struct value *summary, event_vec *events)
{
    if (!facility_run)
        return NULL;
    if (!facility_run->attempt)
        start_over(facility_run);
    facility_run->finished = true;
    const struct facility_log *log =
        facility_run->cooled ? warm_start_finish(facility_run->cooled, run, summary) : NULL;
    if (facility_run->heartbeats)
        heartbeats_summarize(facility_run->heartbeats, run_result(run)->time_ps, summary);
    VEC_EXTEND(facility_run->arena, events, &facility_run->events);
    return log;
}

/* Adds to a `dead-rank` diagnosis why the first of its chips that the facility took offline went so. */
static void give_reason(const struct facility_run *facility_run, struct diagnosis *diagnosis)
{
    VEC_EACH(rank, &diagnosis->ranks) {
        int32_t chip = facility_run->setup.job->ranks.items[*rank].chip;
        const char *reason = cooled_run_offline_reason(warm_start_plant(facility_run->cooled), chip);
        if (reason) {
            diagnosis->explanation = arena_printf(facility_run->arena, "%s %s", reason, diagnosis->explanation);
            return;
        }
    }
}

void facility_explain(const struct facility_run *facility_run, struct run_verdict *verdict)
{
    if (!facility_run)
        return;
    struct arena *arena = facility_run->arena;
    VEC_EACH(own, &facility_run->verdicts)
        VEC_PUSH(arena, &verdict->diagnoses,
                 (struct diagnosis){own->cause, NULL, arena_text(arena, own->explanation),
                                    .ranks = ranks_sorted(arena, &own->ranks)});
    VEC_EACH(diagnosis, &verdict->diagnoses)
        if (facility_run->cooled && !strcmp(diagnosis->cause, "dead-rank"))
            give_reason(facility_run, diagnosis);
}
