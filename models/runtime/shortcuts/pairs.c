#include "models/runtime/shortcuts/pairs.h"

#include "models/runtime/comm.h"
#include "models/runtime/match.h"
#include "models/runtime/shortcuts/post.h"
#include "models/runtime/shortcuts/shortcuts.h"
#include "sim/network/fair/fair.h"

enum posted { NOT_POSTED, POSTED, POSTED_AND_MATCHED };

/* The sender or the receiver. Its calls that have not been given an end time are a post, or a line of tasks. */
struct end {
    struct post post; /* first, so that a post is its end */
    enum posted posted;
    int32_t endpoint;
    struct task *first;   /* in line */
    struct task *running; /* in the latest transfer; null for a post */
};

/* The latest send that was given its ends. */
struct transfer {
    const struct op *op; /* null once it has been charged */
    int64_t start_ps;
};

/* Members are in order of how often they are read. */
struct pair {
    struct holder holder; /* in force while the communicator has no matches */
    struct transfer transfer;
    const struct call *call; /* what follows the ends is of this one, as of `link_epoch`; null if none is known */
    struct outcome *outcome;
    struct end ends[2];
    uint32_t link_epoch;
    int32_t link_count;
    const int32_t *links; /* the contended ones */
    struct wiring *wiring;
    struct unmetered unmetered;
    int64_t charged; /* sends that the communicator has yet to count */

    struct task *last[2]; /* in each line */
    int64_t tickets[2];   /* a `running` task with another has ended */
    struct comm *comm;
};

static struct pair *pair_of(struct end *end)
{
    return (struct pair *)((char *)(end - end->endpoint) - offsetof(struct pair, ends));
}

static int64_t due_ps(const struct pair *pair, int32_t endpoint)
{
    return time_add(pair->transfer.start_ps, pair->outcome->done_ps[endpoint]);
}

static bool is_running(const struct pair *pair, int32_t endpoint)
{
    const struct task *task = pair->ends[endpoint].running;
    return task && pair->transfer.op && task->ticket == pair->tickets[endpoint] && !task->ended;
}

static void line_up(struct pair *pair, int32_t endpoint, struct task *task)
{
    struct end *end = &pair->ends[endpoint];
    task->pair = pair;
    task->endpoint = endpoint;
    *(end->first ? &pair->last[endpoint]->next_in_line : &end->first) = task;
    pair->last[endpoint] = task;
}

/* Takes the first in line into the transfer. */
static void run_first(struct pair *pair, int32_t endpoint, bool sets_end)
{
    struct end *end = &pair->ends[endpoint];
    struct task *task = end->running = end->first;
    end->first = task->next_in_line;
    task->matched_ps = pair->transfer.start_ps;
    if (sets_end)
        task_end_at(task->actor->run, task, due_ps(pair, endpoint));
    pair->tickets[endpoint] = task->ticket;
}

static void give_task(struct pair *pair, struct end *end)
{
    line_up(pair, end->endpoint, post_to_task(&end->post));
    if (end->posted == POSTED_AND_MATCHED)
        run_first(pair, end->endpoint, true);
}

void pairs_settle(struct post *post)
{
    struct end *end = (struct end *)post;
    struct pair *pair = pair_of(end);
    int64_t end_ps = end->posted == POSTED_AND_MATCHED ? due_ps(pair, end->endpoint) : TIME_NEVER;
    if (end_ps <= run_now(post->actor->run))
        post_end(post, end_ps);
    else
        give_task(pair, end);
    end->posted = NOT_POSTED;
}

static void settle(struct end *end)
{
    if (end->posted)
        pairs_settle(&end->post);
}

static void charge(struct run *run, struct pair *pair)
{
    struct transfer *transfer = &pair->transfer;
    if (!transfer->op)
        return;
    outcome_charge(run->shortcut_state->outcomes, &pair->unmetered, pair->wiring, pair->outcome, transfer->start_ps,
                   transfer->op->account);
    transfer->op = NULL;
    pair->charged++;
}

static const struct call *known_call(const struct run *run, const struct pair *pair)
{
    return pair->link_epoch == run->shortcut_state->link_epoch ? pair->call : NULL;
}

/* Until such a send has left, it needs no replay. */
static bool is_one_flow(const struct wiring *wiring)
{
    const struct wire *wire = wiring->wires.items;
    return wiring->wires.count == 1 && wire->count == 1 && wire->path_count == 1 && wiring->contended_count > 0;
}

static void resume_as_messages(struct pair *pair)
{
    struct transfer *transfer = &pair->transfer;
    struct comm *comm = pair->comm;
    struct match *match = match_add(comm, transfer->op);
    for (int32_t end = SENDER; end <= RECEIVER; end++) {
        match->start_ps[end] = match->last_start_ps = transfer->start_ps;
        match->started++;
        if (is_running(pair, end)) {
            pair->ends[end].running->ticket = 0;
            match_enter(pair->ends[end].running, comm, end);
        } else {
            comm->calls_made[end]++;
        }
    }
    transfer->op = NULL;
    match->wiring = pair->wiring;
    if (is_one_flow(pair->wiring) && due_ps(pair, SENDER) > run_now(comm->run))
        match->exchange = exchange_resume_one(pair->wiring, match_site(match), transfer->start_ps);
    else
        outcome_replay(comm->run->shortcut_state->outcomes, match);
}

/* In order of issue. A task that `is_starting` is left for its caller to start. */
static void match_lines(struct pair *pair, const struct task *is_starting)
{
    struct end *ends = pair->ends;
    while (ends[SENDER].first || ends[RECEIVER].first) {
        int32_t end = !ends[SENDER].first ||
                      (ends[RECEIVER].first && ends[RECEIVER].first->issued_ps < ends[SENDER].first->issued_ps);
        struct task *task = ends[end].first;
        ends[end].first = task->next_in_line;
        match_enter(task, pair->comm, end);
        if (task->started_ps != TIME_NEVER && task != is_starting)
            match_start(task);
    }
}

/* A send is about to go as a message. */
static void fetch_for_message(const struct pair *pair)
{
    prefetch(pair->comm, sizeof *pair->comm + 2 * sizeof(int64_t));
    prefetch(pair->wiring, sizeof *pair->wiring);
    prefetch(pair->links, 1);
    prefetch(pair->comm->spare_matches, sizeof(struct match) + CACHE_LINE);
    prefetch(pair->comm->matches.items, 1);
    fair_fetch_links(pair->comm->run->engine->network, pair->links, pair->link_count);
    exchange_fetch_ahead(pair->wiring);
}

static void release(struct pair *pair, const struct task *is_starting)
{
    struct comm *comm = pair->comm;
    claims_release(comm->run->shortcut_state->claims, &pair->holder);
    settle(&pair->ends[SENDER]);
    settle(&pair->ends[RECEIVER]);
    if (!is_running(pair, SENDER) && !is_running(pair, RECEIVER))
        charge(comm->run, pair);
    if ((pair->transfer.op || is_starting) && known_call(comm->run, pair))
        fetch_for_message(pair);
    comm->first_sequence += pair->charged;
    comm->calls_made[SENDER] += pair->charged;
    comm->calls_made[RECEIVER] += pair->charged;
    pair->charged = 0;
    if (pair->transfer.op)
        resume_as_messages(pair);
    match_lines(pair, is_starting);
}

static void give_way(struct holder *holder)
{
    release((struct pair *)holder, NULL);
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
        comm->pair = NEW_ALIGNED(run->arena, struct pair, 1);
        *comm->pair = (struct pair){.holder.give_way = give_way, .ends[RECEIVER].endpoint = RECEIVER, .comm = comm};
    }
    place->pair = comm->pair;
    if (!comm->pair->holder.place)
        claims_enrol(run->shortcut_state->claims, &comm->pair->holder);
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
    line_up(place->pair, place->endpoint, task);
    return true;
}

static bool look_up(struct pair *pair, const struct op *op)
{
    struct run *run = pair->comm->run;
    if (pair->call)
        outcome_release(pair->outcome);
    pair->call = NULL;
    pair->link_epoch = run->shortcut_state->link_epoch;
    struct wiring *wiring = pair->wiring = comm_wiring(pair->comm, op);
    if (!wiring || !wiring->message_count)
        return false;
    bool learned = false;
    pair->links = wiring_links(wiring)->items;
    pair->link_count = wiring->contended_count;
    pair->outcome = outcome_find(run->shortcut_state->outcomes, wiring, NULL, run_now(run), op->account, &learned);
    if (!pair->outcome)
        return false;
    pair->outcome->users++;
    pair->call = op->call;
    return true;
}

static bool claim_links(struct run *run, struct pair *pair)
{
    for (int32_t i = 0; i < pair->link_count; i++)
        if (!claims_take_until(run->shortcut_state->claims, &pair->holder, pair->links[i],
                               time_add(run_now(run), pair->outcome->links[i].to_ps)))
            return false;
    return true;
}

static bool are_plain(const struct op *send, const struct op *recv)
{
    return send->account == recv->account && !(send->label && recv->label) &&
           (send->call == recv->call || calls_agree(send->call, recv->call, 2));
}

/* The call that has started and waits for the other end's, or null. */
static const struct op *ready_op(const struct end *end)
{
    if (end->posted == POSTED)
        return end->post.op;
    return end->first && end->first->started_ps != TIME_NEVER ? end->first->op : NULL;
}

static void send_as_message(struct pair *pair, const struct op *op)
{
    pair->transfer = (struct transfer){op, run_now(pair->comm->run)};
    for (int32_t endpoint = SENDER; endpoint <= RECEIVER; endpoint++) {
        settle(&pair->ends[endpoint]);
        run_first(pair, endpoint, false);
    }
    release(pair, NULL);
}

/* Begins a transfer if both ends are ready. False if the pair must be released instead. */
static bool go_on(struct run *run, struct pair *pair)
{
    const struct op *send = ready_op(&pair->ends[SENDER]), *recv = ready_op(&pair->ends[RECEIVER]);
    if (!send || !recv)
        return true;
    if (is_running(pair, SENDER) || is_running(pair, RECEIVER) || !are_plain(send, recv))
        return false;
    charge(run, pair);
    if (known_call(run, pair) != send->call && !look_up(pair, send))
        return false;
    if (!claim_links(run, pair)) {
        if (!is_one_flow(pair->wiring))
            return false;
        send_as_message(pair, send);
        return true;
    }
    pair->transfer = (struct transfer){send, run_now(run)};
    for (struct end *end = pair->ends; end <= &pair->ends[RECEIVER]; end++) {
        end->running = NULL;
        if (end->posted)
            end->posted = POSTED_AND_MATCHED;
        else
            run_first(pair, end->endpoint, true);
    }
    return true;
}

bool pairs_start(struct task *task)
{
    struct pair *pair = task->pair;
    if (task == pair->ends[task->endpoint].first && go_on(task->actor->run, pair))
        return true;
    release(pair, task);
    return false;
}

/* A stream usually has the same peer as last time. Null if the pair is not held. */
static struct end *end_for(struct actor *actor, const struct op *op, const struct stream *stream)
{
    struct end *end = (struct end *)stream->post;
    const struct op *last = end ? end->post.op : NULL;
    if (last && last->kind == op->kind && last->slot == op->slot && last->peer == op->peer &&
        pair_of(end)->holder.place)
        return end;
    struct place *place = comm_place(actor, op, false);
    return holds(actor->run, place) ? &place->pair->ends[place->endpoint] : NULL;
}

bool pairs_post(struct actor *actor, const struct op *op, struct stream *stream)
{
    struct end *end = end_for(actor, op, stream);
    if (!end)
        return false;
    settle(end);
    if (end->first)
        return false;
    post_issue(&end->post, actor, op, stream);
    end->posted = POSTED;
    if (!go_on(actor->run, pair_of(end)))
        release(pair_of(end), NULL);
    return true;
}

void pairs_fetch_ahead(const struct run *run, const struct pair *pair, int32_t step)
{
    if (step == 0) {
        prefetch(pair, offsetof(struct pair, last));
        return;
    }
    if (step == 1)
        prefetch(pair->links, 1);
    for (int32_t i = 0; step == 2 && i < pair->link_count; i++)
        prefetch(&run->shortcut_state->claims->links[pair->links[i]], 1);
}
