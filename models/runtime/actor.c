#include "models/runtime/actor.h"

#include "models/runtime/hooks.h"
#include "models/runtime/match.h"

/* The second bounds the room kept in matches for calls yet to be made, as when one rank runs far ahead of many. */
enum { OPEN_TASKS_MAX = 50000000, MATCH_ENDPOINTS_MAX = 200000000 };

void actor_move_streams(struct actor *actor, int32_t capacity)
{
    struct stream *moved = NEW_ALIGNED(actor->run->arena, struct stream, capacity);
    for (int32_t index = 0; index < actor->streams.count; index++)
        moved[index] = actor->streams.items[index];
    actor->streams.items = moved;
    actor->streams.capacity = capacity;
}

void actor_make_room(struct actor *actor)
{
    enum { STREAMS = 12, OUTER_BLOCKS = 4 };
    actor_move_streams(actor, STREAMS);
    VEC_RESERVE(actor->run->arena, &actor->cursor.outer, OUTER_BLOCKS);
}

static __attribute__((noinline)) void add_streams(struct actor *actor, int32_t last)
{
    if (last >= actor->streams.capacity)
        actor_move_streams(actor, MAX(last + 1, 2 * actor->streams.capacity));
    actor->streams.count = last + 1;
}

static inline struct stream *stream_of(struct actor *actor, int32_t index)
{
    if (index >= actor->streams.count)
        add_streams(actor, index);
    return &actor->streams.items[index];
}

static inline struct stream *settled_stream(struct actor *actor, int32_t index)
{
    struct stream *stream = stream_of(actor, index);
    if (stream_is_posted(stream))
        actor->run->shortcuts->settle(stream->post);
    return stream;
}

void actor_settle_posts(struct actor *actor)
{
    for (int32_t index = 0; index < actor->streams.count; index++)
        settled_stream(actor, index);
}

static inline struct task *create_task(struct actor *actor, const struct op *op, struct task *batch)
{
    struct run *run = actor->run;
    struct task *task = task_take(run);
    static const struct task queued = {.started_ps = TIME_NEVER, .matched_ps = TIME_NEVER, .record = -1};
    *task = queued;
    task->op = op;
    task->actor = actor;
    task->batch = batch;
    task->serial = actor->issued;
    task->issued_ps = run_now(run);
    if (run->recording && op->kind != OP_BATCH && (op->kind != OP_WAIT || !op->async))
        task->record = actor_record_issue(actor, op);
    if (op_communicates(op)) {
        match_issue(task);
        actor_watch(actor, op);
    }
    return task;
}

/* Settles the posts that it waits for. */
static bool wait_is_needless(struct actor *actor, const struct op *op)
{
    if (op->awaited == ALL_STREAMS) {
        actor_settle_posts(actor);
        return !op->async && !actor->open_tasks;
    }
    const struct stream *stream = settled_stream(actor, op->awaited);
    return !op->async && stream->ended >= stream->issued - op->keep;
}

/* True if the wait is for nothing but a post, and so needs no task. */
static inline bool await_post(struct actor *actor, const struct op *op)
{
    if (!holds_host_alone(op) || op->keep || (uint32_t)op->awaited >= (uint32_t)actor->streams.count)
        return false;
    const struct stream *stream = &actor->streams.items[op->awaited];
    if (!stream_is_posted(stream))
        return false;
    if (actor->run->shortcuts->await(stream->post)) {
        actor->awaited = op->awaited;
        actor->wait_issued_ps = run_now(actor->run);
    }
    return true;
}

static __attribute__((cold)) void refuse_backlog(const struct actor *actor)
{
    error_set(actor->run->error, STATUS_BAD_INPUT,
              "rank %d has %s operations pending, and the ranks together have too many; add a wait", actor->rank,
              format_count(actor->open_tasks).text);
    run_fail(actor->run);
}

/* Returns its task if that can start at once. */
static struct task *enqueue(struct actor *actor, const struct op *op)
{
    struct stream *stream = is_on_stream(op) ? settled_stream(actor, op->stream) : NULL;
    struct task *task = create_task(actor, op, NULL);
    if (op->kind == OP_BATCH) {
        struct task **last = &task->parts;
        VEC_EACH(part, &op->block->ops) {
            *last = create_task(actor, part, task);
            last = &(*last)->next;
        }
        task->open_parts = op->block->ops.count;
    } else if (op->kind == OP_WAIT && op->awaited != ALL_STREAMS) {
        task->awaited_count = actor->streams.items[op->awaited].issued - op->keep;
    }
    actor->open_tasks++;
    if (++actor->run->open_tasks > OPEN_TASKS_MAX || actor->run->match_endpoints > MATCH_ENDPOINTS_MAX)
        refuse_backlog(actor);
    if (!op->async)
        actor->holding = task;
    if (!stream)
        return task;
    stream->issued++;
    stream_append(stream, task);
    return stream->head == task ? task : NULL;
}

static void issue(struct actor *actor, const struct op *op)
{
    struct task *task = enqueue(actor, op);
    if (task)
        task_start(task);
}

/* Null unless the operation may be posted there. */
static inline struct stream *stream_to_post_on(struct actor *actor, const struct op *op)
{
    if (!op->async || op->contends || !actor->run->shortcuts)
        return NULL;
    struct stream *stream = settled_stream(actor, op->stream);
    return stream->head ? NULL : stream;
}

static bool post(struct actor *actor, const struct op *op)
{
    struct stream *stream = stream_to_post_on(actor, op);
    return stream && actor->run->shortcuts->post(actor, op, stream);
}

static bool post_batch(struct actor *actor, const struct op *op)
{
    struct stream *stream = stream_to_post_on(actor, op);
    return stream && actor->run->shortcuts->post_batch(actor, op, stream);
}

void actor_reissue(struct actor *actor, const struct op *op, int64_t start_ps)
{
    struct engine *engine = actor->run->engine;
    int64_t now_ps = engine->now_ps;
    engine->now_ps = start_ps;
    struct task *task = enqueue(actor, op);
    task->started_ps = start_ps;
    if (op->kind == OP_COMPUTE)
        compute_start(task);
    else if (op->kind == OP_WAIT)
        actor->awaited = op->awaited;
    engine->now_ps = now_ps;
    actor->async_streams |= (uint32_t)op->async << op->stream % 32;
    actor->contending += op->contends;
    actor_count_issued(actor, 1);
    actor->last_ps = MAX(actor->last_ps, start_ps);
}

static void crash(struct actor *actor, const struct op *op)
{
    struct run *run = actor->run;
    run_stop(run, STOP_CRASH);
    if (run->status.stop == STOP_CRASH && (!run->status.stop_op || actor->rank < run->status.stop_rank)) {
        run->status.stop_rank = actor->rank;
        run->status.stop_op = op;
    }
}

/* If not, this has done all that the operation does for now. */
static bool needs_task(struct actor *actor, const struct op *op)
{
    switch (op->kind) {
    case OP_MARK:
        VEC_PUSH(actor->run->arena, &actor->result.marks_ps, run_now(actor->run));
        return false;
    case OP_WAIT:
        return !await_post(actor, op) && !wait_is_needless(actor, op);
    case OP_SEND:
        actor->run->sends.count++;
        actor->run->sends.issued_ps += (uint64_t)run_now(actor->run);
        return !post(actor, op);
    case OP_RECV:
        return !post(actor, op);
    default:
        return true;
    }
}

static inline void issue_all(struct actor *actor)
{
    struct run *run = actor->run;
    while (!actor->holding && actor->awaited == NOT_WAITING && !actor->is_ahead && !actor->down && !run->failed) {
        const struct op *op = cursor_peek(&actor->cursor);
        if (!op) {
            actor_settle_posts(actor);
            if (run->openings) {
                run->opening_ended = true;
            } else if (!actor->open_tasks && !actor->finished) {
                actor->finished = true;
                actor->result.end_ps = run_now(run);
                run->unfinished--;
            }
            return;
        }
        if (actor->stalled || (run->options.lazy && (actor->creating || !lazy_connect(actor, op))))
            return;
        if (op->kind == OP_CRASH) {
            crash(actor, op);
            return;
        }
        if ((op->kind == OP_COLLECTIVE || op->kind == OP_COMPUTE) && run->shortcuts &&
            run->shortcuts->run_ahead(actor, op))
            continue;
        cursor_skip(&actor->cursor);
        actor->async_streams |= (uint32_t)op->async << op->stream % 32;
        if (op->kind == OP_BATCH && post_batch(actor, op))
            continue;
        if (needs_task(actor, op))
            issue(actor, op);
        actor_count_issued(actor, 1);
        actor->last_ps = run_now(run);
    }
}

void actor_advance(struct actor *actor)
{
    issue_all(actor);
    if (actor == actor->run->probe)
        actor->run->shortcuts->note_probe(actor->run);
}

static void on_advance(void *object, int64_t unused)
{
    (void)unused;
    actor_advance(object);
}

void actor_advance_soon(struct actor *actor)
{
    engine_after(actor->run->engine, 0, (struct event){on_advance, actor, 0});
}

void actor_condition_changed(struct actor *actor)
{
    actor_update_speed(actor);
    if (actor->down)
        return;
    VEC_EACH(stream, &actor->streams)
        if (stream->head && stream->head->started_ps == TIME_NEVER)
            task_start(stream->head);
    actor_advance_soon(actor);
}

static void visit_task(struct task *task, void (*visit)(void *context, struct task *task), void *context)
{
    if (task->op->kind != OP_BATCH) {
        visit(context, task);
        return;
    }
    for (struct task *part = task->parts; part; part = part->next)
        if (!part->ended)
            visit(context, part);
}

void actor_each_task(const struct actor *actor, void (*visit)(void *context, struct task *task), void *context)
{
    VEC_EACH(stream, &actor->streams)
        for (struct task *task = stream->head; task; task = task->next)
            visit_task(task, visit, context);
    if (actor->holding && !is_on_stream(actor->holding->op))
        visit(context, actor->holding);
}
