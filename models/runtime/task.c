#include "models/runtime/task.h"

#include "models/runtime/actor.h"
#include "models/runtime/hooks.h"
#include "models/runtime/match.h"

enum { TASKS_AT_ONCE = 32, TASKS_FETCHED_AHEAD = 8 };

static void on_task_due(void *object, int64_t ticket)
{
    struct task *task = object;
    if (task->ticket == ticket)
        task_end(task);
}

struct task *task_of_event(const struct event *event)
{
    return event->handle == on_task_due ? event->object : NULL;
}

void drop_cancelled_timers(struct run *run)
{
    struct queue *queue = &run->engine->queue;
    while (queue_next_ps(queue) != TIME_NEVER) {
        const struct event *event = queue_peek(queue);
        const struct task *task = task_of_event(event);
        bool cancelled = task ? task->ticket != event->argument : run->shortcuts && run->shortcuts->event_lapsed(event);
        if (!cancelled)
            return;
        queue_pop(queue);
    }
}

void task_end_at(struct run *run, struct task *task, int64_t time_ps)
{
    task->ticket = ++run->status.tickets;
    engine_at(run->engine, time_ps, (struct event){on_task_due, task, task->ticket});
}

void task_end_soon(struct task *task)
{
    task_end_at(task->actor->run, task, run_now(task->actor->run));
}

static bool wait_is_over(const struct task *wait)
{
    const struct actor *actor = wait->actor;
    if (wait->op->awaited != ALL_STREAMS)
        return actor->streams.items[wait->op->awaited].ended >= wait->awaited_count;
    if (!wait->op->async)
        return actor->open_tasks == 1;
    VEC_EACH(stream, &actor->streams)
        if (stream->head && stream->head->serial < wait->serial)
            return false;
    return true;
}

static void release_if_over(struct task *wait, int64_t matched_ps)
{
    if (!wait || wait->op->kind != OP_WAIT || wait->started_ps == TIME_NEVER || wait->ticket || !wait_is_over(wait))
        return;
    wait->matched_ps = matched_ps;
    task_end_soon(wait);
}

static void start_batch(struct task *batch)
{
    batch->matched_ps = batch->started_ps;
    if (!batch->parts)
        task_end_soon(batch);
    for (struct task *part = batch->parts; part; part = part->next)
        task_start(part);
}

void task_start(struct task *task)
{
    struct actor *actor = task->actor;
    task->started_ps = run_now(actor->run);
    if (task->record >= 0 && actor->run->recording)
        actor->result.ops.items[task->record].start_ps = task->started_ps;
    switch (task->op->kind) {
    case OP_COMPUTE:
        compute_start(task);
        break;
    case OP_WAIT:
        if (task->op->async)
            actor->waits_on_streams++;
        else
            actor->awaited = task->op->awaited;
        release_if_over(task, task->started_ps);
        break;
    case OP_BATCH:
        start_batch(task);
        break;
    default:
        match_start(task);
    }
    if (task->op->contends && !actor->contending++)
        actor_update_speed(actor);
}

static void recycle(struct run *run, struct task *task)
{
    task->ticket = 0;
    VEC_PUSH(run->arena, &run->spare_tasks, task);
}

struct task *task_take(struct run *run)
{
    if (!run->spare_tasks.count) {
        struct task *tasks = NEW_ALIGNED(run->arena, struct task, TASKS_AT_ONCE);
        for (int32_t i = 0; i < TASKS_AT_ONCE; i++)
            recycle(run, &tasks[i]);
    }
    int32_t last = --run->spare_tasks.count;
    prefetch(run->spare_tasks.items[MAX(last - TASKS_FETCHED_AHEAD, 0)], sizeof(struct task));
    return run->spare_tasks.items[last];
}

static void charge_host(struct actor *actor, const struct task *task, int64_t now_ps)
{
    enum account account = task->op->account;
    actor->result.blocked_ps[account] += now_ps - task->issued_ps;
    if (task->op->kind != OP_COMPUTE && task->matched_ps > task->issued_ps)
        actor->result.idle_ps[account] += MIN(task->matched_ps, now_ps) - task->issued_ps;
}

static void leave_stream(struct actor *actor, const struct task *task)
{
    struct stream *stream = &actor->streams.items[task->op->stream];
    stream->ended++;
    stream->head = task->next;
    if (!stream->head)
        return;
    stream->head->tail = task->tail;
    if (!actor->down)
        task_start(stream->head);
}

/* Returns the task that is now over as a whole: this one, its batch, or none. */
static struct task *close_task(struct task *task, int64_t now_ps)
{
    struct actor *actor = task->actor;
    task->ended = true;
    if (task->record >= 0 && actor->run->recording) {
        actor->result.ops.items[task->record].end_ps = now_ps;
        /* Whether a wait of no length is issued at all depends on the order within the instant. */
        actor->result.ops.count -= task->op->kind == OP_WAIT && task->issued_ps == now_ps;
    }
    if (task->op->kind == OP_COMPUTE && !task->op->on_host && !--actor->computing)
        actor->result.compute_ps += now_ps - actor->computing_since_ps;
    actor->waits_on_streams -= task->op->kind == OP_WAIT && task->op->async;
    if (task->op->contends && !--actor->contending) {
        task->started_ps = TIME_NEVER;
        actor_update_speed(actor);
    }
    struct task *batch = task->batch;
    if (!batch)
        return task;
    batch->matched_ps = MAX(batch->matched_ps, MIN(task->matched_ps, now_ps));
    return --batch->open_parts ? NULL : close_task(batch, now_ps);
}

/* A wait is idle until the call that it ends with was matched. Of several that end together the latest counts, so that
 * their order does not matter. */
static int64_t latest_match_ps(struct actor *actor, int64_t matched_ps, int64_t now_ps)
{
    actor->tie_matched_ps = MAX(matched_ps, actor->tie_ps == now_ps ? actor->tie_matched_ps : 0);
    actor->tie_ps = now_ps;
    return actor->tie_matched_ps;
}

/* Returns the wait of the host's that is over because of it, if any. */
static struct task *retire_task(struct task *task, int64_t now_ps)
{
    struct actor *actor = task->actor;
    struct run *run = actor->run;
    actor->open_tasks--;
    run->open_tasks--;
    if (actor->holding == task) {
        charge_host(actor, task, now_ps);
        actor->holding = NULL;
        actor->awaited = NOT_WAITING;
    }
    if (is_on_stream(task->op))
        leave_stream(actor, task);
    int64_t matched_ps = task->op->kind == OP_COMPUTE ? 0 : task->matched_ps;
    if (actor->awaited == ALL_STREAMS)
        matched_ps = latest_match_ps(actor, matched_ps, now_ps);
    for (int32_t i = 0; actor->waits_on_streams && i < actor->streams.count; i++)
        release_if_over(actor->streams.items[i].head, matched_ps);
    struct task *wait = actor->awaited == ALL_STREAMS || actor->awaited == task->op->stream ? actor->holding : NULL;
    if (task->op->kind == OP_BATCH)
        for (struct task *part = task->parts, *next; part; part = next) {
            next = part->next;
            recycle(run, part);
        }
    recycle(run, task);
    if (!wait || wait->ticket || !wait_is_over(wait))
        return NULL;
    wait->matched_ps = matched_ps;
    return wait;
}

void task_end(struct task *task)
{
    struct actor *actor = task->actor;
    int64_t now_ps = actor->last_ps = run_now(actor->run);
    while (task && (task = close_task(task, now_ps)))
        task = retire_task(task, now_ps);
    if (!actor->holding && !actor->is_ahead)
        actor_advance(actor);
}

int64_t op_deadline_ps(const struct actor *actor, const struct op *op, int64_t issued_ps)
{
    if (!op_communicates(op) || op->unwatched)
        return TIME_NEVER;
    return time_add(issued_ps, group_timeout_ps(actor->run->job, actor_group(actor, op)));
}

int64_t task_deadline_ps(const struct task *task)
{
    return task->batch && task->batch->op->unwatched ? TIME_NEVER
                                                     : op_deadline_ps(task->actor, task->op, task->issued_ps);
}
