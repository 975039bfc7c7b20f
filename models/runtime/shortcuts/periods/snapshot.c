/* One walk through the state serves both to take a snapshot and to skip. It tells each value as one of four kinds: one
 * that must repeat, a time that must repeat relative to the clock, a time that is only reported, or a count. */
#include "models/runtime/shortcuts/periods/snapshot.h"

#include "models/runtime/actor.h"
#include "models/runtime/conditions.h"
#include "sim/network/fair/fair.h"

/* No count or time is taken past this, which leaves room for what the rest of the run adds. */
#define VALUE_MAX (INT64_MAX / 2)

struct walk {
    struct run *run;
    const struct snapshot *earlier;
    struct snapshot *snapshot; /* null while skipping */
    int32_t next_count;
    int64_t periods, period_ps; /* to skip; 0 for a snapshot */
};

static void repeats(struct walk *walk, uint64_t value)
{
    if (walk->snapshot)
        walk->snapshot->fingerprint = hash_mix(walk->snapshot->fingerprint, value);
}

static void allow_at_most(struct walk *walk, int64_t periods)
{
    if (walk->snapshot)
        walk->snapshot->periods_left = MIN(walk->snapshot->periods_left, periods);
}

static void put_off(const struct walk *walk, int64_t *time_ps)
{
    *time_ps = time_add(*time_ps, walk->periods * walk->period_ps);
}

static void time_repeats(struct walk *walk, int64_t *time_ps)
{
    repeats(walk, (uint64_t)(*time_ps == TIME_NEVER ? TIME_NEVER : *time_ps - run_now(walk->run)));
    put_off(walk, time_ps);
}

/* Of the latest time that something happened, which it may not do in every period. */
static void time_is_latest(const struct walk *walk, int64_t *time_ps)
{
    if (*time_ps >= walk->earlier->time_ps)
        put_off(walk, time_ps);
}

/* Returns how much it has grown in the period. */
static int64_t counts(struct walk *walk, int64_t *count)
{
    const int64_vec *earlier = &walk->earlier->counts;
    int64_t growth = walk->next_count < earlier->count ? *count - earlier->items[walk->next_count++] : 0;
    if (walk->snapshot)
        VEC_PUSH(walk->run->arena, &walk->snapshot->counts, *count);
    if (growth > 0)
        allow_at_most(walk, (VALUE_MAX - *count) / growth);
    *count += walk->periods * growth;
    return growth;
}

/* It may have gone round one loop, whose last iteration is as far as it can be taken. */
static void walk_cursor(struct walk *walk, struct cursor *cursor)
{
    cursor_peek(cursor);
    repeats(walk, (uint64_t)cursor_depth(cursor));
    bool has_looped = false;
    for (int32_t depth = 0; depth < cursor_depth(cursor); depth++) {
        struct cursor_frame *frame = (struct cursor_frame *)cursor_frame(cursor, depth);
        repeats(walk, (uintptr_t)frame->next);
        int64_t iterations = -counts(walk, &frame->times_left);
        if (iterations)
            allow_at_most(walk, has_looped || iterations < 0 ? 0 : (frame->times_left - 1) / iterations);
        has_looped |= iterations != 0;
    }
}

static void walk_task(struct walk *walk, struct task *task)
{
    const struct actor *actor = task->actor;
    const struct op *op = task->op;
    repeats(walk, HASH_OF((uintptr_t)op, (uint64_t)(actor->issued - task->serial), task->ended));
    counts(walk, &task->serial);
    time_repeats(walk, &task->issued_ps);
    time_repeats(walk, &task->started_ps);
    time_repeats(walk, &task->matched_ps);
    if (op->kind == OP_COMPUTE && task->started_ps != TIME_NEVER) {
        repeats(walk, (uint64_t)task->work.left_ps);
        time_repeats(walk, &task->work.as_of_ps);
    } else if (op->kind == OP_WAIT && op->awaited != ALL_STREAMS) {
        repeats(walk, (uint64_t)(task->awaited_count - actor->streams.items[op->awaited].ended));
        counts(walk, &task->awaited_count);
    } else if (op->kind == OP_BATCH) {
        for (struct task *part = task->parts; part; part = part->next)
            walk_task(walk, part);
    }
}

static void walk_marks(struct walk *walk, int64_vec *marks_ps)
{
    int64_t count = marks_ps->count, each = counts(walk, &count);
    if (each > 0)
        allow_at_most(walk, (INT32_MAX / 2 - count) / each);
    while (marks_ps->count < count) {
        int64_t mark_ps = marks_ps->items[marks_ps->count - each] + walk->period_ps;
        VEC_PUSH(walk->run->arena, marks_ps, mark_ps);
    }
}

static void walk_actor(struct walk *walk, struct actor *actor)
{
    repeats(walk, HASH_OF((uint64_t)actor->streams.count, (uint64_t)actor->open_tasks, actor->finished));
    walk_cursor(walk, &actor->cursor);
    if (actor->holding && !is_on_stream(actor->holding->op))
        walk_task(walk, actor->holding);
    VEC_EACH(stream, &actor->streams) {
        for (struct task *task = stream->head; task; task = task->next)
            walk_task(walk, task);
        counts(walk, &stream->issued);
        counts(walk, &stream->ended);
    }
    if (actor->computing)
        time_repeats(walk, &actor->computing_since_ps);
    time_is_latest(walk, &actor->last_ps);
    counts(walk, &actor->issued);
    counts(walk, &actor->result.compute_ps);
    for (int account = 0; account < ACCOUNT_COUNT; account++) {
        counts(walk, &actor->result.blocked_ps[account]);
        counts(walk, &actor->result.idle_ps[account]);
    }
    walk_marks(walk, &actor->result.marks_ps);
}

/* Events and flows know their lanes by address, so that must repeat too. */
static void walk_exchange(struct walk *walk, struct exchange *exchange)
{
    const struct wiring *wiring = exchange->wiring;
    repeats(walk, HASH_OF((uintptr_t)exchange, (uint64_t)exchange->open));
    for (struct lane_run *lane = exchange->lanes; lane < exchange->lanes + wiring->wires.count; lane++) {
        repeats(walk, HASH_OF(pair_key(lane->started, lane->left), pair_key(lane->arrived, lane->blockers),
                              pair_key(lane->flows, lane->busy), (uint64_t)(lane->flows ? lane->queueing_ps : 0),
                              (uint64_t)MAX(lane->arrival_ps - run_now(walk->run), 0)));
        put_off(walk, &lane->start_ps);
        put_off(walk, &lane->arrival_ps);
    }
    for (int32_t endpoint = 0; endpoint < wiring->request.endpoint_count; endpoint++)
        repeats(walk, pair_key(exchange->endpoints[endpoint].owed, exchange->endpoints[endpoint].joined));
}

static void walk_match(struct walk *walk, struct match *match)
{
    repeats(walk, HASH_OF((uintptr_t)match->op->call, match->op->account, match->finished, match->disagrees));
    counts(walk, &match->sequence);
    if (match->finished)
        return;
    for (int32_t endpoint = 0; endpoint < match->comm->endpoint_count; endpoint++) {
        repeats(walk, match->tasks[endpoint] ? (uintptr_t)match->tasks[endpoint]->op : 0);
        time_repeats(walk, &match->start_ps[endpoint]);
    }
    if (match->started)
        time_repeats(walk, &match->last_start_ps);
    if (match->exchange)
        walk_exchange(walk, match->exchange);
}

static void walk_comm(struct walk *walk, struct comm *comm)
{
    int64_t first_open = comm->first_sequence + comm->first_open;
    repeats(walk, (uint64_t)(comm->matches.count - comm->first_open));
    for (int32_t endpoint = 0; endpoint < comm->endpoint_count; endpoint++) {
        repeats(walk, (uint64_t)(comm->calls_made[endpoint] - first_open));
        counts(walk, &comm->calls_made[endpoint]);
    }
    counts(walk, &first_open);
    comm->first_sequence = first_open - comm->first_open;
    for (int32_t index = comm->first_open; index < comm->matches.count; index++)
        walk_match(walk, comm->matches.items[index]);
}

static void walk_run(struct walk *walk)
{
    struct run *run = walk->run;
    repeats(walk, HASH_OF((uint64_t)conditions_last_change_ps(run->conditions), run->view.route_epoch, run->comms.count,
                          (uint64_t)run->crossings.count));
    VEC_EACH(actor, &run->actors)
        walk_actor(walk, actor);
    MAP_EACH(entry, &run->comms)
        walk_comm(walk, entry->value);
    for (struct tally *tally = run->status.tallies; tally < run->status.tallies + ACCOUNT_COUNT; tally++) {
        counts(walk, &tally->messages);
        counts(walk, &tally->bytes);
        time_is_latest(walk, &tally->last_arrival_ps);
    }
    for (int32_t link = 0; link < run->view.count; link++)
        counts(walk, &run->engine->network->meter->total_bytes[link]);
    counts(walk, &run->issued);
    put_off(walk, &run->status.watchdog_ps);
}

/* Tasks are recycled, so a task's timer is known by its rank and its operation. */
static uint64_t hash_of_event(const struct event *event)
{
    const struct task *task = task_of_event(event);
    if (task)
        return HASH_OF((uintptr_t)task->actor, (uintptr_t)task->op, (uint64_t)(task->actor->issued - task->serial));
    return HASH_OF((uintptr_t)event->handle, (uintptr_t)event->object, (uint64_t)event->argument);
}

/* On the way, this drops the cancelled ones. */
static uint64_t fingerprint_events(struct run *run)
{
    struct queue *queue = &run->engine->queue, kept = {.arena = arena_create_packed(NULL)};
    uint64_t sum = 0;
    for (int64_t time_ps; drop_cancelled_timers(run), (time_ps = queue_next_ps(queue)) != TIME_NEVER;) {
        struct event event = queue_pop(queue);
        sum += hash_mix(hash_of_event(&event), (uint64_t)(time_ps - run_now(run)));
        queue_push(&kept, time_ps, PHASE_NORMAL, event);
    }
    queue_move(&kept, queue);
    arena_destroy(kept.arena);
    return sum;
}

bool snapshot_take(struct run *run, const struct snapshot *earlier, struct snapshot *snapshot)
{
    struct engine *engine = run->engine;
    int64_t now_ps = engine->now_ps;
    drop_cancelled_timers(run);
    if (MIN(queue_next_ps(&engine->queue), engine->network->next_ps) <= now_ps)
        return false;
    engine_run_instant(engine);
    engine_meter(engine, now_ps, ALL_LINKS);
    snapshot->time_ps = now_ps;
    snapshot->fingerprint = hash_mix(fingerprint_events(run), fair_fingerprint(engine->network, now_ps));
    snapshot->counts.count = 0;
    snapshot->periods_left = (VALUE_MAX - now_ps) / (now_ps - earlier->time_ps);
    walk_run(&(struct walk){run, earlier, .snapshot = snapshot});
    return true;
}

void snapshot_skip(struct run *run, const struct snapshot *earlier, int64_t periods)
{
    struct engine *engine = run->engine;
    int64_t period_ps = engine->now_ps - earlier->time_ps;
    walk_run(&(struct walk){run, earlier, .periods = periods, .period_ps = period_ps});
    queue_shift(&engine->queue, periods * period_ps);
    fair_shift(engine->network, periods * period_ps);
    engine->now_ps += periods * period_ps;
}
