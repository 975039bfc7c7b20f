/* A send or receive that has been issued and has started, with no task. It is alone on its stream, and nothing waits
 * for it yet; so it can end without an event, whenever the stream is next looked at. */
#pragma once

#include "models/runtime/actor.h"

enum post_state { NOT_POSTED, POSTED, POSTED_AND_MATCHED };

struct post {
    const struct op *op;
    struct actor *actor;
    int64_t issued_ps, serial;
    int32_t record;        /* in the actor's timeline, or -1 */
    enum post_state state; /* the pair's to keep */
};

static inline void post_issue(struct post *post, struct actor *actor, const struct op *op, struct stream *stream)
{
    const struct run *run = actor->run;
    *post = (struct post){
        op, actor, run_now(run), actor->issued, run->recording ? actor_record_issue(actor, op) : -1, POSTED};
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

/* Puts the task that it would have had on its stream. */
static inline struct task *post_to_task(const struct post *post)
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
    return task;
}
