/* A send or receive that has been issued and has started, with no task. It is alone on its stream. Unless its host
 * waits for it, it can end without an event, whenever the stream is next looked at. */
#pragma once

#include "models/runtime/actor.h"

enum __attribute__((packed)) post_state { NOT_POSTED, POSTED, POSTED_AND_MATCHED };

/* What its host is in, with no task either. */
enum __attribute__((packed)) post_waiter { NO_WAITER, HOST_WAITS, SHIFT_WAITS };

struct post {
    const struct op *op;
    struct actor *actor;
    int64_t issued_ps, serial;
    int32_t record;        /* in the actor's timeline, or -1 */
    enum post_state state; /* the pair's to keep */
    enum post_waiter waiter;
};

/* Its stream is the caller's to tell. */
static inline void post_issue(struct post *post, struct actor *actor, const struct op *op, enum post_waiter waiter)
{
    const struct run *run = actor->run;
    int32_t record = run->recording ? actor_record_issue(actor, op) : -1;
    *post = (struct post){op, actor, run_now(run), actor->issued, record, POSTED, waiter};
    actor_watch(actor, op);
}

/* As of a time that has come; and the same, with its stream. */
static inline void post_note_end(const struct post *post, int64_t end_ps)
{
    struct actor *actor = post->actor;
    actor->last_ps = MAX(actor->last_ps, end_ps);
    if (post->record >= 0 && actor->run->recording)
        actor->result.ops.items[post->record].end_ps = end_ps;
}

static inline void post_end(const struct post *post, int64_t end_ps)
{
    post->actor->streams.items[post->op->stream].ended++;
    post_note_end(post, end_ps);
}

/* Ends it now, and then the wait for it. */
static inline void post_end_wait(struct post *post, int64_t matched_ps)
{
    struct actor *actor = post->actor;
    post_end(post, run_now(actor->run));
    post->waiter = NO_WAITER;
    actor->awaited = NOT_WAITING;
    actor_book_wait(
        actor, (struct op_span){cursor_last(&actor->cursor), actor->wait_issued_ps, matched_ps, run_now(actor->run)},
        1);
}

/* The task that it would have had, on no stream. */
static inline struct task *post_make_task(const struct post *post)
{
    struct task *task = task_take(post->actor->run);
    *task = (struct task){.op = post->op,
                          .actor = post->actor,
                          .serial = post->serial,
                          .issued_ps = post->issued_ps,
                          .started_ps = post->issued_ps,
                          .matched_ps = TIME_NEVER,
                          .record = post->record};
    return task;
}

/* Puts that task on its stream, and gives the wait for it one. */
static inline struct task *post_to_task(struct post *post)
{
    struct actor *actor = post->actor;
    struct task *task = post_make_task(post);
    stream_append(&actor->streams.items[post->op->stream], task);
    actor->open_tasks++;
    actor->run->open_tasks++;
    if (post->waiter == HOST_WAITS) {
        actor_count_issued(actor, -1);
        actor_reissue(actor, cursor_last(&actor->cursor), actor->wait_issued_ps);
    }
    post->waiter = NO_WAITER;
    return task;
}
