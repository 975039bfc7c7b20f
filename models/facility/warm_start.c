#include "models/facility/warm_start.h"

#define LEAD_IN_PS (60 * PS_PER_S)
/* The lead-in ends early rather than note more compute times than this. */
enum { NOTED_MAX = 1 << 22 };

struct note {
    int64_t time_ps;
    int64_t *compute_ps; /* by chip */
};

struct warm_start {
    struct arena *arena;
    const struct cooled_run_setup *setup;
    const struct run_options *options;
    int32_t chip_count;
    double *loads; /* by chip */
    bool piloted;

    struct arena *attempt;
    struct arena
        *lead_in; /* null once it is over. It holds the notes, and a stand-in for the plant that sets the wakes */
    struct cooled_run *cooled;
    VEC(struct note) notes;
    int64_t *compute_ps;
};

struct warm_start *warm_start_create(struct arena *arena, const struct cooled_run_setup *setup,
                                     const struct run_options *options)
{
    struct warm_start *start = NEW(arena, struct warm_start);
    int32_t chips = setup->system->fabric->chip_count;
    *start = (struct warm_start){arena,
                                 setup,
                                 options,
                                 chips,
                                 .loads = NEW_ARRAY(arena, double, chips),
                                 .compute_ps = NEW_ARRAY(arena, int64_t, chips)};
    return start;
}

/* Communication counts as the compute that would draw as much energy. */
static void read_compute(struct warm_start *start, const struct run *run)
{
    double load = cooling_communication_load(start->setup->cooling);
    for (int32_t chip = 0; chip < start->chip_count; chip++)
        start->compute_ps[chip] =
            run_chip_compute_ps(run, chip) + (int64_t)(load * (double)run_chip_communication_ps(run, chip));
}

static void take_loads(struct warm_start *start, int64_t now_ps)
{
    for (int32_t chip = 0; chip < start->chip_count; chip++)
        start->loads[chip] = now_ps ? MIN((double)start->compute_ps[chip] / (double)now_ps, 1) : 0;
}

static int64_t wake_pilot(void *context, struct run *run, int64_t now_ps)
{
    struct warm_start *start = context;
    start->piloted = now_ps > 0;
    read_compute(start, run);
    take_loads(start, now_ps);
    return start->piloted ? TIME_NEVER : LEAD_IN_PS;
}

static bool pilot_goes_on(void *context, int64_t now_ps, double done)
{
    (void)now_ps, (void)done;
    return !((struct warm_start *)context)->piloted;
}

/* The job with no faults, for the length of the lead-in. An error in it is left for the real run to meet. */
static void run_pilot(struct warm_start *start)
{
    struct arena *arena = arena_create(start->arena);
    struct run_options options = {
        .library = start->options->library,
        .seed = start->options->seed,
        .lazy = start->options->lazy,
        .send_buffer_bytes = start->options->send_buffer_bytes,
        .cosimulator = &(struct cosimulator){.context = start, .wake = wake_pilot},
        .context = start,
        .on_progress = pilot_goes_on,
    };
    const struct run *run = run_job(arena, start->setup->system, start->setup->job, &options, &(struct error){0});
    if (run && !start->piloted) {
        read_compute(start, run);
        take_loads(start, run_result(run)->time_ps);
    }
    start->piloted = true;
    arena_destroy(arena);
}

static void end_lead_in(struct warm_start *start)
{
    start->cooled = cooled_run_create(start->attempt, start->setup, start->loads);
    VEC_EACH(note, &start->notes)
        cooled_run_wake(start->cooled, NULL, note->time_ps, note->compute_ps);
    arena_destroy(start->lead_in);
    start->lead_in = NULL;
}

void warm_start_reset(struct warm_start *start, struct arena *arena)
{
    start->attempt = arena;
    start->lead_in = NULL;
    start->notes = (__typeof__(start->notes)){0};
    const struct cooling *cooling = start->setup->cooling;
    if (!cooling || cooling->start == START_IDLE || start->piloted) {
        start->cooled = cooled_run_create(arena, start->setup, start->loads);
        return;
    }
    struct cooled_run_setup unrecorded = *start->setup;
    unrecorded.recording = false;
    start->lead_in = arena_create(arena);
    start->cooled = cooled_run_create(start->lead_in, &unrecorded, NULL);
    if (!cooled_run_is_calm(start->cooled, LEAD_IN_PS - 1)) {
        run_pilot(start);
        end_lead_in(start);
    }
}

int64_t warm_start_wake(struct warm_start *start, struct run *run, int64_t now_ps)
{
    read_compute(start, run);
    if (start->lead_in && now_ps > 0 && (now_ps >= LEAD_IN_PS || start->notes.count > NOTED_MAX / start->chip_count)) {
        take_loads(start, now_ps);
        end_lead_in(start);
    }
    if (!start->lead_in)
        return cooled_run_wake(start->cooled, run, now_ps, start->compute_ps);
    int64_t *noted = arena_copy(start->lead_in, start->compute_ps, (size_t)start->chip_count, sizeof *noted);
    VEC_PUSH(start->lead_in, &start->notes, (struct note){now_ps, noted});
    return cooled_run_wake(start->cooled, NULL, now_ps, NULL);
}

const struct facility_log *warm_start_finish(struct warm_start *start, const struct run *run, struct value *summary)
{
    int64_t end_ps = run_result(run)->time_ps;
    read_compute(start, run);
    if (start->lead_in) {
        take_loads(start, end_ps);
        end_lead_in(start);
    }
    return cooled_run_finish(start->cooled, end_ps, start->compute_ps, summary);
}

const struct cooled_run *warm_start_plant(const struct warm_start *start)
{
    return start->cooled;
}
