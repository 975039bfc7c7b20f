#include "scenarios/what_if/rerun.h"

#include "base/json.h"
#include "base/os/clock.h"

#include <math.h>
#include <pthread.h>

static double first_wall_s, first_cpu_s;

static void start_clock(void)
{
    first_wall_s = clock_wall_s();
    first_cpu_s = clock_read_s(CLOCK_PROCESS_CPUTIME_ID);
}

double rerun_clock_s(void)
{
    static pthread_once_t started = PTHREAD_ONCE_INIT;
    pthread_once(&started, start_clock);
    return fmin(clock_wall_s() - first_wall_s, clock_read_s(CLOCK_PROCESS_CPUTIME_ID) - first_cpu_s);
}

double rerun_clock_lag(void)
{
    const double brief_s = 0.1; /* a shorter time says little about the load */
    double own_s = rerun_clock_s();
    return (clock_wall_s() - first_wall_s + brief_s) / (own_s + brief_s);
}

static bool in_time(void *deadline_s, int64_t now_ps, double done)
{
    (void)now_ps, (void)done;
    return rerun_clock_s() < *(const double *)deadline_s;
}

struct rerun rerun_with(const struct scenario_source *source, const struct value *set, double deadline_s)
{
    double started_s = rerun_clock_s();
    if (started_s >= deadline_s)
        return (struct rerun){.state = RERUN_OUT_OF_TIME};
    struct arena *arena = arena_create(NULL);
    struct scenario_changes changes = {0};
    for (int32_t i = 0; set && i < set->children.count; i++) {
        struct text text = {.arena = arena};
        text_printf(&text, "%s=", set->children.items[i]->key);
        value_to_json(set->children.items[i], false, &text);
        VEC_PUSH(arena, &changes.sets, text.data);
    }
    const struct trial_options options = {.run = {.context = &deadline_s, .on_progress = in_time}};
    struct scenario scenario;
    struct trial trial;
    struct error error;
    struct rerun rerun = {.state = RERUN_INVALID};
    if (scenario_resolve(arena, source, &changes, &scenario, &error)) {
        if (scenario_run(arena, &scenario, &options, &trial, &error))
            rerun = (struct rerun){RERUN_DONE, trial.verdict.outcome, trial.figures, rerun_clock_s() - started_s};
        else if (rerun_clock_s() >= deadline_s)
            rerun.state = RERUN_OUT_OF_TIME;
    }
    arena_destroy(arena);
    return rerun;
}
