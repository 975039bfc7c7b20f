#include "models/runtime/shortcuts/pairs/pairs.h"

#include "models/runtime/comm.h"
#include "models/runtime/match.h"
#include "models/runtime/shortcuts/pairs/shift.h"

static void line_up(struct pair *pair, struct task *task)
{
    int32_t endpoint = task->endpoint = endpoint_of(task->op);
    struct end *end = &pair->ends[endpoint];
    task->pair = pair;
    *(end->first ? &pair->last[endpoint]->next_in_line : &end->first) = task;
    pair->last[endpoint] = task;
}

void pair_replace_post(struct end *end, struct task *task)
{
    struct pair *pair = pair_of(&end->post, end->post.op);
    line_up(pair, task);
    if (end->post.state == POSTED_AND_MATCHED)
        transfer_run_first(pair, endpoint_of(end->post.op));
    end->post.state = NOT_POSTED;
}

static __attribute__((noinline)) void give_task(struct end *end)
{
    if (end->post.waiter == SHIFT_WAITS)
        shift_settle(end->post.actor);
    else
        pair_replace_post(end, post_to_task(&end->post));
}

static inline bool end_if_due(struct end *end)
{
    if (end->post.state == POSTED || end->due_ps > run_now(end->post.actor->run))
        return false;
    post_end(&end->post, end->due_ps);
    end->post.state = NOT_POSTED;
    return true;
}

void pairs_settle(struct post *post)
{
    if (post->waiter || !end_if_due((struct end *)post))
        give_task((struct end *)post);
}

bool pairs_await(struct post *post)
{
    struct end *end = (struct end *)post;
    if (end_if_due(end))
        return false;
    post->waiter = HOST_WAITS;
    if (post->state == POSTED_AND_MATCHED)
        transfer_expect_end(end);
    return true;
}

static inline void settle(struct end *end)
{
    if (end->post.state)
        pairs_settle(&end->post);
}

/* In order of issue. A task that `is_starting` is left for its caller to start. */
static void match_lines(struct pair *pair, const struct task *is_starting)
{
    struct end *ends = pair->ends;
    while (ends[SENDER].first || ends[RECEIVER].first) {
        int32_t endpoint = !ends[SENDER].first ||
                           (ends[RECEIVER].first && ends[RECEIVER].first->issued_ps < ends[SENDER].first->issued_ps);
        struct task *task = ends[endpoint].first;
        ends[endpoint].first = task->next_in_line;
        match_enter(task, pair->comm, endpoint);
        if (task->started_ps != TIME_NEVER && task != is_starting)
            match_start(task);
    }
}

static void release(struct pair *pair, const struct task *is_starting)
{
    claims_release(pair->run->shortcut_state->claims, &pair->holder);
    settle(&pair->ends[SENDER]);
    settle(&pair->ends[RECEIVER]);
    transfer_hand_over(pair);
    match_lines(pair, is_starting);
}

static void give_way(struct holder *holder)
{
    release(pair_of_holder(holder), NULL);
}

static void give_up_link(struct holder *holder, int32_t link, const struct pacer *pacer)
{
    (void)link;
    (void)pacer;
    if (!transfer_share_links(pair_of_holder(holder)))
        give_way(holder);
}

/* A receiver often posts its next receive as the last ends, just before that match is finished. */
static bool has_ended(const struct match *match)
{
    return match->started == 2 && !match->tasks[SENDER] && !match->tasks[RECEIVER];
}

/* A pair that talks only once is not worth it. */
static bool enrol(struct run *run, struct place *place)
{
    struct comm *comm = place->comm;
    bool is_between_sends = !comm->matches.count || (comm->matches.count == 1 && has_ended(comm->matches.items[0]));
    if (!comm->calls_made[RECEIVER] || !is_between_sends || run->view.lossless)
        return false;
    if (!comm->pair) {
        comm->pair = NEW_ALIGNED(run->shortcut_state->hot, struct pair, 1);
        *comm->pair =
            (struct pair){.holder = {.give_way = give_way, .give_up_link = give_up_link}, .run = run, .comm = comm};
    }
    struct pair *pair = place->pair = comm->pair;
    if (pair->link_epoch != run->shortcut_state->link_epoch)
        transfer_forget_call(pair);
    if (!pair->holder.place)
        claims_enrol(run->shortcut_state->claims, &pair->holder);
    return true;
}

static bool holds(struct run *run, struct place *place)
{
    return (place->pair && place->pair->holder.place) || enrol(run, place);
}

bool pairs_hold(struct task *task, struct place *place)
{
    if (!holds(task->actor->run, place))
        return false;
    settle(&place->pair->ends[place->endpoint]);
    line_up(place->pair, task);
    return true;
}

/* The call that has started and waits for the other end's, or null. */
static inline const struct op *ready_op(const struct end *end)
{
    if (end->post.state == POSTED)
        return end->post.op;
    return end->first && end->first->started_ps != TIME_NEVER ? end->first->op : NULL;
}

/* Begins a transfer if the other end is ready too. False if the pair must be released instead. */
static inline bool go_on(struct pair *pair, const struct op *op)
{
    const struct op *other = ready_op(&pair->ends[!endpoint_of(op)]);
    return !other || (op->kind == OP_SEND ? transfer_begin(pair, op, other) : transfer_begin(pair, other, op));
}

bool pairs_start(struct task *task)
{
    struct pair *pair = task->pair;
    if (task == pair->ends[task->endpoint].first && go_on(pair, task->op))
        return true;
    release(pair, task);
    return false;
}

/* A stream usually has the same peer as last time. Null if the pair is not held. */
static inline struct pair *pair_for(struct actor *actor, const struct op *op, const struct stream *stream)
{
    const struct op *last = stream->post ? stream->post->op : NULL;
    if (last && last->kind == op->kind && last->slot == op->slot && last->peer == op->peer &&
        pair_of(stream->post, op)->holder.place)
        return pair_of(stream->post, op);
    struct place *place = comm_place(actor, op, false);
    return holds(actor->run, place) ? place->pair : NULL;
}

static inline struct end *free_end(struct pair *pair, int32_t endpoint)
{
    struct end *end = &pair->ends[endpoint];
    settle(end);
    return end->first ? NULL : end;
}

bool pairs_post(struct actor *actor, const struct op *op, struct stream *stream)
{
    struct pair *pair = pair_for(actor, op, stream);
    if (!pair)
        return false;
    struct end *end = free_end(pair, endpoint_of(op));
    if (!end)
        return false;
    post_issue(&end->post, actor, op, NO_WAITER);
    stream->issued++;
    stream->post = &end->post;
    if (!go_on(pair, op))
        release(pair, NULL);
    return true;
}

struct end *pair_free_end(struct run *run, struct place *place)
{
    return holds(run, place) ? free_end(place->pair, place->endpoint) : NULL;
}

void pair_start(struct end *end, const struct op *op)
{
    struct pair *pair = pair_of(&end->post, op);
    if (pair->holder.place && ready_op(end) && !go_on(pair, op))
        release(pair, NULL);
}
