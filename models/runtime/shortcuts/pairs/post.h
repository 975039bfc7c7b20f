/* A send or receive that has been issued and has started, with no task. It is alone on its stream. Unless its host waits
 * for it, it can end without an event, whenever the stream is next looked at. */
#pragma once

#include "models/runtime/actor.h"

enum __attribute__((packed)) post_state { NOT_POSTED, POSTED, POSTED_AND_MATCHED };

struct post {
    const struct op *op;
    struct actor *actor;
    int64_t issued_ps, serial;
    int32_t record;        /* in the actor's timeline, or -1 */
    enum post_state state; /* the pair's to keep */
    bool is_awaited;       /* by its host, in a wait that has no task either */
};

static inline void post_issue(struct post *post, struct actor *actor, const struct op *op, struct stream *stream)
{
    const struct run *run = actor->run;
    int32_t record = run->recording ? actor_record_issue(actor, op) : -1;
    *post = (struct post){op, actor, run_now(run), actor->issued, record, POSTED, false};
    stream->issued++;
    stream->post = post;
    actor_watch(actor, op);
}

/* As of a time that has come. */
static inline void post_end(const struct post *post, int64_t end_ps)
{
    struct actor *actor = post->actor;
    actor->streams.items[post->op->stream].ended++;
    actor->last_ps = MAX(actor->last_ps, end_ps);
    if (post->record >= 0 && actor->run->recording)
        actor->result.ops.items[post->record].end_ps = end_ps;
}

/* Ends it now, and then the wait for it. */
static inline void post_end_wait(struct post *post, int64_t matched_ps)
{
    struct actor *actor = post->actor;
    const struct op *wait = cursor_last(&actor->cursor);
    int64_t issued_ps = actor->wait_issued_ps, now_ps = run_now(actor->run);
    post_end(post, now_ps);
    post->is_awaited = false;
    actor->awaited = NOT_WAITING;
    actor->result.blocked_ps[wait->account] += now_ps - issued_ps;
    if (matched_ps > issued_ps)
        actor->result.idle_ps[wait->account] += matched_ps - issued_ps;
    if (actor->run->recording && now_ps > issued_ps)
        actor_record(actor, (struct op_record){wait, issued_ps, now_ps});
}

/* Puts the task that it would have had on its stream, and gives the wait for it one. */
static inline struct task *post_to_task(struct post *post)
{
    struct actor *actor = post->actor;
    struct task *task = task_take(actor->run);
    *task = (struct task){.op = post->op,
                          .actor = actor,
                          .serial = post->serial,
                          .issued_ps = post->issued_ps,
                          .started_ps = post->issued_ps,
                          .matched_ps = TIME_NEVER,
                          .record = post->record};
    stream_append(&actor->streams.items[post->op->stream], task);
    actor->open_tasks++;
    actor->run->open_tasks++;
    if (post->is_awaited) {
        actor->issued--;
        actor->run->issued--;
        actor_reissue(actor, cursor_last(&actor->cursor), actor->wait_issued_ps);
    }
    post->is_awaited = false;
    return task;
}
