#include "models/recovery/policies/rerouted_pipelines.h"

#include "sim/queue.h"

#include <math.h>

/* A pass of one micro-batch through one of the model's chunks. */
struct task {
    enum pass pass;
    int32_t chunk, micro_batch; /* micro-batch k of pipeline p is k x count + p */
};

struct worker {
    struct step *step;
    int32_t stage;
    bool busy;
    struct task running;
    VEC(struct task) ready;
    double
        *held; /* by its own chunks: the micro-batches whose activations it has. Half are freed by the backward pass */
};

struct step {
    struct arena *arena;
    const struct rerouted_pipelines *pipelines;
    struct queue queue;
    int64_t now_ps, *first_ps, *last_ps; /* those two by stage */
    bool breadth_first;                  /* the other order of work: see goes_before */
    struct worker *workers;              /* by stage, then pipeline */
};

/* The gaps of neighbouring stages are in different pipelines. A gap's micro-batches are dealt round the stage's
 * workers. */
static struct worker *worker_of(const struct step *step, struct task task)
{
    const struct rerouted_pipelines *pipelines = step->pipelines;
    int32_t stage = task.chunk % pipelines->stages, count = pipelines->count, live = pipelines->live[stage];
    int32_t place = (task.micro_batch + stage) % count;
    if (place >= live)
        place = (task.micro_batch / count * (count - live) + place - live) % live;
    return &step->workers[stage * count + place];
}

/* No worker holds more activations than the first stage does under 1F1B. Earlier chunks hold theirs longer. */
static bool may_start(const struct worker *worker, struct task task)
{
    const struct rerouted_pipelines *pipelines = worker->step->pipelines;
    int32_t own = task.chunk / pipelines->stages;
    int64_t room = divide_up(2 * (int64_t)pipelines->stages * (pipelines->chunks - own), pipelines->chunks + 1);
    return task.pass != PASS_FORWARD || worker->held[own] + 1 <= (double)room;
}

/* Backward passes and early micro-batches first; or, breadth first, forward passes and the chunks that come early in a
 * pass. */
static bool goes_before(struct task task, struct task other, bool breadth_first)
{
    if (task.pass != other.pass)
        return other.pass == PASS_WEIGHTS || task.pass == (breadth_first ? PASS_FORWARD : PASS_BACKWARD);
    if (breadth_first && task.chunk != other.chunk)
        return (task.chunk < other.chunk) == (task.pass == PASS_FORWARD);
    return task.micro_batch != other.micro_batch ? task.micro_batch < other.micro_batch : task.chunk < other.chunk;
}

static void end_task(void *object, int64_t unused);

static void start_next(void *object, int64_t unused)
{
    (void)unused;
    struct worker *worker = object;
    struct step *step = worker->step;
    struct task *next = NULL;
    VEC_EACH(task, &worker->ready)
        if (may_start(worker, *task) && (!next || goes_before(*task, *next, step->breadth_first)))
            next = task;
    if (worker->busy || !next)
        return;
    const struct rerouted_pipelines *pipelines = step->pipelines;
    worker->busy = true;
    worker->running = *next;
    worker->held[next->chunk / pipelines->stages] += next->pass == PASS_FORWARD ? 1 : -0.5;
    int64_t time_ps = time_from_s(pipelines->turn_s[worker->stage] * pipelines->shares[next->pass] / pipelines->chunks);
    *next = worker->ready.items[--worker->ready.count];
    step->first_ps[worker->stage] = MIN(step->first_ps[worker->stage], step->now_ps);
    queue_push(&step->queue, step->now_ps + time_ps, PHASE_NORMAL, (struct event){end_task, worker, 0});
}

static void make_ready(struct step *step, struct task task)
{
    struct worker *worker = worker_of(step, task);
    VEC_PUSH(step->arena, &worker->ready, task);
    if (!worker->busy)
        queue_push(&step->queue, step->now_ps, PHASE_LATE, (struct event){start_next, worker, 0});
}

static void arrive(void *object, int64_t sent)
{
    make_ready(object, (struct task){sent & 1 ? PASS_BACKWARD : PASS_FORWARD, (int32_t)(sent & INT32_MAX) >> 1,
                                     (int32_t)(sent >> 32)});
}

static void end_task(void *object, int64_t unused)
{
    (void)unused;
    struct worker *worker = object;
    struct step *step = worker->step;
    struct task task = worker->running;
    bool backward = task.pass == PASS_BACKWARD;
    int32_t next = task.chunk + (backward ? -1 : 1), chunks = step->pipelines->stages * step->pipelines->chunks;
    step->last_ps[worker->stage] = step->now_ps;
    if (backward || (task.pass == PASS_FORWARD && next == chunks))
        make_ready(step, (struct task){backward ? PASS_WEIGHTS : PASS_BACKWARD, task.chunk, task.micro_batch});
    if (task.pass != PASS_WEIGHTS && next >= 0 && next < chunks)
        queue_push(&step->queue, step->now_ps + time_from_s(step->pipelines->transfer_s), PHASE_NORMAL,
                   (struct event){arrive, step, (int64_t)task.micro_batch << 32 | next << 1 | backward});
    worker->busy = false;
    queue_push(&step->queue, step->now_ps, PHASE_LATE, (struct event){start_next, worker, 0});
}

static double period_s(struct arena *arena, const struct rerouted_pipelines *pipelines, bool breadth_first)
{
    int32_t stages = pipelines->stages, workers = stages * pipelines->count;
    struct step *step = NEW(arena, struct step);
    *step = (struct step){arena,
                          pipelines,
                          {.arena = arena},
                          0,
                          NEW_ARRAY(arena, int64_t, stages),
                          NEW_ARRAY(arena, int64_t, stages),
                          breadth_first,
                          NEW_ARRAY(arena, struct worker, workers)};
    for (int32_t i = 0; i < workers; i++) {
        step->workers[i] =
            (struct worker){step, i / pipelines->count, .held = NEW_ARRAY(arena, double, pipelines->chunks)};
        step->first_ps[i / pipelines->count] = TIME_NEVER;
    }
    for (int32_t micro_batch = 0; micro_batch < pipelines->count * pipelines->micro_batches; micro_batch++)
        make_ready(step, (struct task){PASS_FORWARD, 0, micro_batch});
    while ((step->now_ps = queue_next_ps(&step->queue)) != TIME_NEVER) {
        struct event event = queue_pop(&step->queue);
        event.handle(event.object, event.argument);
    }
    int64_t period_ps = 0;
    for (int32_t stage = 0; stage < stages; stage++)
        period_ps = MAX(period_ps, step->last_ps[stage] - step->first_ps[stage]);
    return time_to_s(period_ps);
}

double rerouted_period_s(struct arena *arena, const struct rerouted_pipelines *pipelines)
{
    double depth_first_s = period_s(arena, pipelines, false);
    return pipelines->chunks > 1 ? fmin(depth_first_s, period_s(arena, pipelines, true)) : depth_first_s;
}
