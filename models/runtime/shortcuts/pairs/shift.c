#include "models/runtime/shortcuts/pairs/shift.h"

#include "models/runtime/comm.h"
#include "models/runtime/shortcuts/overlap.h"

enum { PARTS = 2 };

/* The actor's cursor is just past the batch. */
struct shift {
    struct actor *actor;
    struct end *ends[PARTS]; /* in the batch's order */
    struct overlap overlap;
    int64_t computed_ps;
    int64_t end_ps; /* TIME_NEVER unless it is under way, and both its calls' ends are known */
};

static const struct op *batch_of(const struct shift *shift)
{
    return cursor_last(&shift->actor->cursor);
}

static int64_t due_ps(const struct end *end)
{
    return end->post.state == POSTED_AND_MATCHED ? end->due_ps : TIME_NEVER;
}

static int64_t batch_end_ps(const struct shift *shift)
{
    return MAX(due_ps(shift->ends[0]), due_ps(shift->ends[1]));
}

/* Returns when it was matched. */
static int64_t end_part(struct end *end)
{
    post_note_end(&end->post, end->due_ps);
    end->post.state = NOT_POSTED;
    return pair_of(&end->post, end->post.op)->transfer.start_ps;
}

/* Returns when the later of its calls was matched. */
static int64_t end_batch(struct shift *shift)
{
    shift->actor->streams.items[batch_of(shift)->stream].ended++;
    int64_t matched_ps = end_part(shift->ends[0]), other_ps = end_part(shift->ends[1]);
    return MAX(matched_ps, other_ps);
}

static void close_shift(struct shift *shift)
{
    shift->ends[0]->post.waiter = shift->ends[1]->post.waiter = NO_WAITER;
    shift->end_ps = TIME_NEVER;
    shift->actor->awaited = NOT_WAITING;
}

/* At its `end_ps`. */
static void finish(struct shift *shift)
{
    struct actor *actor = shift->actor;
    int64_t now_ps = run_now(actor->run), matched_ps = end_batch(shift);
    close_shift(shift);
    const struct op *compute = cursor_take(&actor->cursor), *wait = cursor_take(&actor->cursor);
    actor_book_op(actor, (struct op_span){compute, shift->overlap.work.as_of_ps, .end_ps = shift->computed_ps}, 1);
    actor_book_wait(actor, (struct op_span){wait, shift->computed_ps, matched_ps, now_ps}, 1);
    actor_count_issued(actor, 1);
    actor->last_ps = now_ps;
}

static void on_shift_due(void *object, int64_t end_ps)
{
    struct shift *shift = object;
    if (shift->end_ps != end_ps)
        return;
    finish(shift);
    actor_advance(shift->actor);
}

struct actor *shift_actor_of_event(const struct event *event)
{
    return event->handle == on_shift_due ? ((const struct shift *)event->object)->actor : NULL;
}

bool shift_event_lapsed(const struct event *event)
{
    return event->handle == on_shift_due && ((const struct shift *)event->object)->end_ps != event->argument;
}

void shift_expect_end(const struct actor *actor)
{
    struct shift *shift = actor->shift;
    int64_t batch_ps = batch_end_ps(shift);
    shift->end_ps = TIME_NEVER;
    if (batch_ps == TIME_NEVER)
        return;
    shift->computed_ps = overlap_computed_ps(actor, &shift->overlap, batch_ps);
    shift->end_ps = MAX(batch_ps, shift->computed_ps);
    engine_at(actor->run->engine, shift->end_ps, (struct event){on_shift_due, shift, shift->end_ps});
}

/* For a batch that has not ended. */
static void give_tasks(const struct shift *shift)
{
    struct actor *actor = shift->actor;
    int64_t start_ps = shift->overlap.work.as_of_ps;
    struct task *batch =
        post_to_task(&(struct post){batch_of(shift), actor, start_ps, actor->issued - 1, .record = -1});
    batch->matched_ps = start_ps;
    struct task **last = &batch->parts;
    for (int32_t index = 0; index < PARTS; index++, last = &(*last)->next) {
        struct end *end = shift->ends[index];
        struct task *part = *last = post_make_task(&end->post);
        part->batch = batch;
        part->ended = due_ps(end) <= run_now(actor->run);
        if (part->ended) {
            part->matched_ps = end_part(end);
            batch->matched_ps = MAX(batch->matched_ps, part->matched_ps);
        } else {
            batch->open_parts++;
            actor->contending += part->op->contends;
            pair_replace_post(end, part);
        }
    }
}

void shift_settle(struct actor *actor)
{
    struct shift *shift = actor->shift;
    int64_t now_ps = run_now(actor->run), batch_ps = batch_end_ps(shift);
    if (batch_ps <= now_ps && shift->computed_ps < now_ps) {
        finish(shift);
        actor_advance_soon(actor);
        return;
    }
    close_shift(shift);
    if (batch_ps <= now_ps)
        end_batch(shift);
    else
        give_tasks(shift);
    overlap_resume(actor, &shift->overlap, batch_ps <= now_ps ? batch_ps : TIME_NEVER);
}

/* A cosimulator reads the ranks' totals, and a lazy communicator may be a batch's own. */
static bool is_shift(const struct actor *actor, const struct op *batch)
{
    const struct op *parts = batch->block->ops.items;
    return batch->block->ops.count == PARTS && opens_overlap(batch, actor->cursor.inner.end) &&
           parts[0].kind != OP_COLLECTIVE && parts[1].kind != OP_COLLECTIVE && parts[0].kind != parts[1].kind &&
           parts[0].contends == parts[1].contends && !actor->computing && actor->speed > 0 &&
           !actor->run->options.cosimulator && !actor->run->options.lazy;
}

static struct shift *shift_of(struct actor *actor)
{
    if (!actor->shift)
        actor->shift = NEW_ALIGNED(actor->run->shortcut_state->hot, struct shift, 1);
    return actor->shift;
}

bool shift_post(struct actor *actor, const struct op *batch, struct stream *stream)
{
    if (!is_shift(actor, batch))
        return false;
    struct run *run = actor->run;
    const struct op *parts = batch->block->ops.items;
    struct end *ends[PARTS];
    for (int32_t index = 0; index < PARTS; index++)
        if (!(ends[index] = pair_free_end(run, comm_place(actor, &parts[index], true))))
            return false;
    bool slows = parts->contends && !actor->contending;
    *shift_of(actor) = (struct shift){actor,
                                      {ends[0], ends[1]},
                                      overlap_of(actor, batch + 1, actor->issued + 1, run_now(run), slows),
                                      .end_ps = TIME_NEVER};
    for (int32_t index = 0; index < PARTS; index++)
        post_issue(&ends[index]->post, actor, &parts[index], SHIFT_WAITS);
    stream->issued++;
    stream->post = &ends[0]->post;
    actor->awaited = batch->stream;
    actor_count_issued(actor, 1);
    actor->last_ps = run_now(run);
    for (int32_t index = 0; index < PARTS; index++)
        pair_start(ends[index], &parts[index]);
    return true;
}
