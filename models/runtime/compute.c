#include "models/runtime/compute.h"

#include "models/runtime/hooks.h"
#include "models/runtime/task.h"
#include "sim/random.h"

#include <gsl/gsl_cdf.h>
#include <math.h>

int64_t work_end_ps(struct work work, double speed)
{
    if (speed == 0)
        return TIME_NEVER;
    return time_add(work.as_of_ps, speed == 1 ? work.left_ps : time_from_s(time_to_s(work.left_ps) / speed));
}

struct work work_at(struct work work, double speed, int64_t time_ps)
{
    int64_t done_ps = llround((double)(time_ps - work.as_of_ps) * speed);
    return (struct work){MAX(0, work.left_ps - done_ps), time_ps};
}

static void schedule_compute(struct task *task, struct work work)
{
    task->work = work;
    task->ticket = 0;
    double speed = task->op->on_host ? 1 : task->actor->speed;
    if (speed > 0)
        task_end_at(task->actor->run, task, work_end_ps(work, speed));
}

/* Rounding must not depend on the order within an instant. So the work is settled from how it stood before the instant,
 * and not at all if the speed is back to what it was. False unless the task is a compute that the chip is running. */
static bool reschedule_compute(struct task *task)
{
    if (!task || task->op->kind != OP_COMPUTE || task->op->on_host || task->started_ps == TIME_NEVER)
        return false;
    const struct actor *actor = task->actor;
    int64_t now_ps = run_now(actor->run);
    if (task->work.as_of_ps < now_ps)
        task->earlier_work = task->work;
    struct work work = task->earlier_work;
    if (actor->speed != actor->earlier_speed && work.as_of_ps < now_ps) {
        bool is_due = work_end_ps(work, actor->earlier_speed) == now_ps;
        work = is_due ? (struct work){0, now_ps} : work_at(work, actor->earlier_speed, now_ps);
    }
    schedule_compute(task, work);
    return true;
}

/* Gives the host's operation its task, since that may be a compute. */
static void catch_up(struct actor *actor)
{
    if (actor->is_ahead)
        actor->run->shortcuts->catch_up(actor->run, actor->lease);
    else if (actor->awaited != NOT_WAITING && !actor->holding)
        actor->run->shortcuts->settle(actor->streams.items[actor->awaited].post);
}

void actor_update_speed(struct actor *actor)
{
    catch_up(actor);
    double speed = actor->down ? 0 : actor->fault_speed * actor->clock;
    actor_set_speed(actor, actor->contending ? contended_speed(actor, speed) : speed);
}

void actor_set_speed(struct actor *actor, double speed)
{
    double old_speed = actor->speed;
    actor->speed = speed;
    if (actor->speed == old_speed || !actor->computing)
        return;
    if (actor->speed_changed_ps != run_now(actor->run))
        actor->earlier_speed = old_speed;
    actor->speed_changed_ps = run_now(actor->run);
    if (old_speed > 0)
        actor->result.compute_ps += run_now(actor->run) - actor->computing_since_ps;
    actor->computing_since_ps = run_now(actor->run);
    int32_t on_streams = actor->computing - reschedule_compute(actor->holding);
    for (int32_t i = 0; on_streams && i < actor->streams.count; i++)
        on_streams -= reschedule_compute(actor->streams.items[i].head);
}

int64_t actor_compute_ps(const struct actor *actor)
{
    bool running = actor->computing && actor->speed > 0;
    return actor->result.compute_ps + (running ? run_now(actor->run) - actor->computing_since_ps : 0);
}

int64_t actor_work_ps(const struct actor *actor, const struct op *op, int64_t serial)
{
    const struct run *run = actor->run;
    if (run->job->jitter <= 0 || op->on_host)
        return op->time_ps;
    uint64_t key = hash_mix(run->jitter_key, (uint64_t)actor->rank);
    double deviation = gsl_cdf_ugaussian_Pinv(random_at(hash_mix(key, (uint64_t)serial)));
    return time_from_s(time_to_s(op->time_ps) * exp(run->job->jitter * deviation));
}

int64_t actor_altered_compute_takes_ps(const struct actor *actor, const struct op *op, int64_t serial)
{
    return work_end_ps((struct work){actor_work_ps(actor, op, serial), 0}, op->on_host ? 1 : actor->speed);
}

void compute_start(struct task *task)
{
    struct actor *actor = task->actor;
    catch_up(actor);
    const struct run *run = actor->run;
    if (!task->op->on_host && !actor->computing++)
        actor->computing_since_ps = run_now(run);
    task->earlier_work = (struct work){actor_work_ps(actor, task->op, task->serial), run_now(run)};
    schedule_compute(task, task->earlier_work);
}
