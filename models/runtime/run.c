/* The main loop. Within an instant, faults act first, then the job, then the watchdogs, and then the cosimulator. */
#include "models/runtime/actor.h"
#include "models/runtime/conditions.h"
#include "models/runtime/hooks.h"

/* Progress is reported after about this many operations; a step of the main loop counts as so many. */
enum { PROGRESS_EVERY = 50000, OPS_PER_STEP = 1024, PLAIN_INSTANTS_AT_ONCE = 16 };

/* A resumed run does as much work again as it took to time out, or the first of these if that is more. Of the work
 * that it skipped, no more than the second counts. */
enum { RESUMED_WORK_MIN = 2000000, SKIPPED_WORK_MAX = 100000000 };

void run_make_way(struct run *run, const struct path *path, const struct pacer *pacer)
{
    if (run->shortcuts)
        run->shortcuts->make_way(run, path, pacer);
    conditions_note_flow(run->conditions, path);
}

struct watch {
    int64_t deadline_ps;
    const struct task *task;
};

static void find_earliest(void *context, struct task *task)
{
    struct watch *watch = context;
    int64_t deadline_ps = task_deadline_ps(task);
    if (deadline_ps < watch->deadline_ps)
        *watch = (struct watch){deadline_ps, task};
}

/* One scan serves all operations: nothing issued later can be due before the earliest deadline that it finds. */
static void check_watchdogs(struct run *run)
{
    struct watch watch = {TIME_NEVER, NULL};
    int64_t ahead_ps = TIME_NEVER;
    VEC_EACH(actor, &run->actors) {
        actor_settle_posts(actor);
        if (!actor->down)
            actor_each_task(actor, find_earliest, &watch);
        if (actor->is_ahead)
            ahead_ps = MIN(ahead_ps, actor->lease_deadline_ps);
    }
    run->status.watchdog_ps = MIN(watch.deadline_ps, ahead_ps);
    if (watch.task && watch.deadline_ps <= run_now(run)) {
        run_stop(run, STOP_TIMEOUT);
        run->status.stop_rank = watch.task->actor->rank;
        run->status.stop_op = watch.task->op;
    }
}

static bool may_be_freed(const struct run *run)
{
    const struct cosimulator *cosimulator = run->options.cosimulator;
    return conditions_will_ease(run->conditions) ||
           (cosimulator && cosimulator->will_act && cosimulator->will_act(cosimulator->context));
}

/* When something other than the job and its watchdogs next acts. */
static int64_t next_outside_ps(const struct run *run)
{
    int64_t outside_ps = MIN(conditions_next_ps(run->conditions), run->status.cosimulator_ps);
    return MIN(outside_ps, run->review_ps);
}

/* TIME_NEVER if the job is stuck. */
static int64_t next_instant_ps(struct run *run)
{
    drop_cancelled_timers(run);
    int64_t outside_ps = next_outside_ps(run);
    engine_run_ahead(run->engine, MIN(outside_ps, run->watching ? run->status.watchdog_ps : TIME_NEVER));
    int64_t next_ps = engine_next_ps(run->engine);
    if (next_ps == TIME_NEVER && run->shortcuts) {
        run->shortcuts->give_way(run);
        next_ps = engine_next_ps(run->engine);
    }
    if (run->watching && run->status.watchdog_ps < next_ps) {
        if (next_ps == TIME_NEVER)
            check_watchdogs(run);
        next_ps = run->status.watchdog_ps;
    }
    if (next_ps == TIME_NEVER && !may_be_freed(run))
        return TIME_NEVER;
    return MIN(next_ps, outside_ps);
}

static void run_events(struct run *run)
{
    engine_run_instant(run->engine);
    if (!run->unfinished)
        run_stop(run, STOP_COMPLETED);
}

static void run_instant(struct run *run, int64_t time_ps)
{
    engine_advance(run->engine, time_ps);
    if (run->shortcuts &&
        ((run->watching && run->status.watchdog_ps <= time_ps) || run->status.cosimulator_ps <= time_ps))
        run->shortcuts->catch_up(run, NULL);
    conditions_apply(run->conditions);
    run_events(run);
    if (!run->status.stopped && run->watching && run->status.watchdog_ps <= time_ps)
        check_watchdogs(run);
    if (!run->status.stopped && run->status.cosimulator_ps <= time_ps) {
        const struct cosimulator *cosimulator = run->options.cosimulator;
        run->status.cosimulator_ps = cosimulator->wake(cosimulator->context, run, time_ps);
        ASSERT(run->status.cosimulator_ps > time_ps);
    }
}

/* Most instants are the job's alone. Runs a few of those, if they come next. */
static void run_plain_instants(struct run *run)
{
    struct engine *engine = run->engine;
    int64_t outside_ps = next_outside_ps(run);
    for (int32_t i = 0; i < PLAIN_INSTANTS_AT_ONCE && !run->status.stopped && !run->opening_ended; i++) {
        if (engine->network->next_ps == TIME_NEVER) /* otherwise there is real work to come in any case */
            drop_cancelled_timers(run);
        int64_t until_ps = MIN(MIN(outside_ps, run->review_ps), run->status.watchdog_ps);
        engine_run_ahead(engine, until_ps);
        if (engine_next_ps(engine) >= until_ps)
            return;
        engine_advance(engine, engine_next_ps(engine));
        run_events(run);
    }
}

static int64_t last_activity_ps(const struct run *run)
{
    int64_t last_ps = conditions_last_change_ps(run->conditions);
    const struct network *network = run->engine->network;
    if (network_has_queues(network))
        last_ps = MAX(last_ps, network->model->last_move_ps(network));
    VEC_EACH(actor, &run->actors)
        last_ps = MAX(last_ps, actor->last_ps);
    for (int account = 0; account < ACCOUNT_COUNT; account++)
        last_ps = MAX(last_ps, run->status.tallies[account].last_arrival_ps);
    return last_ps;
}

/* Returns the run that takes its place, which may be itself; null on error. */
static struct run *step(struct run *run)
{
    int64_t next_ps = next_instant_ps(run);
    if (next_ps == TIME_NEVER)
        run_stop(run, STOP_STUCK);
    else if (next_ps >= run->review_ps)
        return run->shortcuts->review(run, true);
    else
        run_instant(run, next_ps);
    if (run->watching && !run->requests.count)
        run_plain_instants(run);
    if (run->shortcuts)
        run = run->shortcuts->review(run, false);
    if (run)
        requests_grant(run);
    return run;
}

static struct run *run_until_stopped(struct run *run, int64_t work_max)
{
    for (int64_t steps = 0, reported = 0; run && !run->status.stopped; steps++) {
        int64_t effort = OPS_PER_STEP * steps + run->issued;
        if (run->options.on_progress && effort - reported > PROGRESS_EVERY) {
            reported = effort;
            run_report_progress(run, 0);
        } else if (work_max && run_work(run) > work_max) {
            run_stop(run, STOP_TIMEOUT);
        } else {
            run = step(run);
        }
    }
    if (run && !run->failed && run->shortcuts)
        run = run->shortcuts->finish(run);
    if (!run || run->failed)
        return NULL;
    bool stuck = run->status.stop == STOP_STUCK;
    if (stuck && (run->engine->out_of_range || run->engine->network->out_of_range)) {
        error_set(run->error, STATUS_BAD_INPUT, "the run would outlast the range of simulated time, 106 days");
        return NULL;
    }
    run->status.stop_ps = stuck ? last_activity_ps(run) : run_now(run);
    return run;
}

struct run *run_job(struct arena *arena, const struct system *system, const struct job *job,
                    const struct run_options *options, struct error *error)
{
    struct run *run = run_until_stopped(run_start(arena, system, job, options, NULL, error), 0);
    if (run)
        result_collect(run);
    return run;
}

const struct run_result *run_result(const struct run *run)
{
    return &run->result;
}

bool run_resume(struct run *run, enum stop *stop, struct error *error)
{
    ASSERT(run->status.stop == STOP_TIMEOUT);
    run->error = error;
    run->watching = run->status.stopped = false;
    run->status.stop_rank = -1;
    run->status.stop_op = NULL;
    int64_t more = run_work(run) + MIN(run->status.skipped_work, SKIPPED_WORK_MAX);
    if (!run_until_stopped(run, run_work(run) + MAX(more, RESUMED_WORK_MIN)))
        return false;
    *stop = run->status.stop;
    return true;
}
