/* A rank at work: its host issues operations, as tasks on its streams. */
#pragma once

#include "models/runtime/compute.h"
#include "models/runtime/task.h"

/* Lets the host issue whatever it can. */
void actor_advance(struct actor *actor);
void actor_advance_soon(struct actor *actor);

/* After `fault_speed`, `clock`, `stalled` or `down` has changed. */
void actor_condition_changed(struct actor *actor);

/* For as many streams and nested blocks as most programs have. Made for all at once, neighbours' share a page. */
void actor_make_room(struct actor *actor);
/* Into new room for so many. */
void actor_move_streams(struct actor *actor, int32_t capacity);

/* After this, every operation that has been issued and has not ended has its task. */
void actor_settle_posts(struct actor *actor);

/* Visits the actor's tasks that have not ended, in no set order; a batch as its parts. */
void actor_each_task(const struct actor *actor, void (*visit)(void *context, struct task *task), void *context);

/* If not, nothing is on the stream while the host goes on. */
static inline bool actor_may_use_stream_async(const struct actor *actor, int32_t stream)
{
    return actor->async_streams >> stream % 32 & 1;
}

/* Many timelines grow at once, which is more than the processor follows by itself. */
static inline void actor_record(struct actor *actor, struct op_record record)
{
    enum { RECORDS_AHEAD = 10 };
    VEC_PUSH(actor->run->arena, &actor->result.ops, record);
    prefetch(&actor->result.ops.items[MIN(actor->result.ops.count + RECORDS_AHEAD, actor->result.ops.capacity)], 1);
}

/* Adds an operation that is being issued to the actor's timeline, and returns its index there. */
static inline int32_t actor_record_issue(struct actor *actor, const struct op *op)
{
    actor_record(actor, (struct op_record){op, run_now(actor->run), TIME_NEVER});
    return actor->result.ops.count - 1;
}

/* Makes sure that the watchdogs are looked at by the deadline of a call that is being issued. */
static inline void actor_watch(const struct actor *actor, const struct op *op)
{
    struct run *run = actor->run;
    if (time_add(run_now(run), run->shortest_timeout_ps) < run->status.watchdog_ps) {
        int64_t deadline_ps = op_deadline_ps(actor, op, run_now(run));
        run->status.watchdog_ps = MIN(run->status.watchdog_ps, deadline_ps);
    }
}

/* The rest is for operations that the host waits for, when a shortcut runs them ahead of the clock. */

struct op_span {
    const struct op *op;
    int64_t start_ps, matched_ps, end_ps;
};

static inline void actor_count_issued(struct actor *actor, int64_t count)
{
    actor->issued += count;
    actor->run->issued += count;
}

/* Adds one to the timeline, if that is kept; or, with a sign of -1, takes back the latest. */
static inline void actor_book_record(struct actor *actor, struct op_span span, int32_t sign)
{
    if (actor->run->recording && sign > 0)
        actor_record(actor, (struct op_record){span.op, span.start_ps, span.end_ps});
    else if (actor->run->recording)
        actor->result.ops.count--;
}

/* The same, with the totals, for a compute or a collective that has held the host. */
static inline __attribute__((always_inline)) void actor_book_op(struct actor *actor, struct op_span span, int32_t sign)
{
    struct rank_result *result = &actor->result;
    const struct op *op = span.op;
    result->blocked_ps[op->account] += sign * (span.end_ps - span.start_ps);
    if (op->kind == OP_COLLECTIVE && span.matched_ps > span.start_ps)
        result->idle_ps[op->account] += sign * (span.matched_ps - span.start_ps);
    if (op->kind != OP_COLLECTIVE && !op->on_host)
        result->compute_ps += sign * (span.end_ps - span.start_ps);
    actor_book_record(actor, span, sign);
    actor_count_issued(actor, sign);
}

/* The same, for a wait of the host's, but without counting it as issued. `matched_ps` is that of the call that it ended
 * with. */
static inline void actor_book_wait(struct actor *actor, struct op_span span, int32_t sign)
{
    struct rank_result *result = &actor->result;
    if (span.end_ps == span.start_ps)
        return;
    result->blocked_ps[span.op->account] += sign * (span.end_ps - span.start_ps);
    if (span.matched_ps > span.start_ps)
        result->idle_ps[span.op->account] += sign * (span.matched_ps - span.start_ps);
    actor_book_record(actor, span, sign);
}

/* The sums of several that nobody waited in for a peer. */
struct spent {
    int64_t blocked_ps[ACCOUNT_COUNT], compute_ps, ops;
};

/* Records those as issued and ended, in a run that keeps no timeline. */
static inline void actor_book_spent(struct actor *restrict actor, const struct spent *restrict spent)
{
#pragma GCC unroll 8
    for (int account = 0; account < ACCOUNT_COUNT; account++)
        if (spent->blocked_ps[account]) /* the later ones are not in the cache */
            actor->result.blocked_ps[account] += spent->blocked_ps[account];
    actor->result.compute_ps += spent->compute_ps;
    actor_count_issued(actor, spent->ops);
}

/* Makes the task of one that is under way. Its match is the caller's to start, and the actor's speed the caller's to
 * set. */
void actor_reissue(struct actor *actor, const struct op *op, int64_t start_ps);
