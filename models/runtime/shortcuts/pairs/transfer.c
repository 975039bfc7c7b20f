/* One send of a pair: its outcome if its links are free, and otherwise a message that still needs no match. */
#include "models/runtime/comm.h"
#include "models/runtime/match.h"
#include "models/runtime/shortcuts/pairs/pairs.h"
#include "models/runtime/shortcuts/pairs/shift.h"
#include "sim/network/fair/fair.h"

#include <string.h>

void transfer_run_first(struct pair *pair, int32_t endpoint)
{
    struct end *end = &pair->ends[endpoint];
    struct task *task = pair->running[endpoint] = end->first;
    end->first = task->next_in_line;
    task->matched_ps = pair->transfer.start_ps;
    if (end->due_ps != TIME_NEVER)
        task_end_at(pair->run, task, end->due_ps);
    pair->tickets[endpoint] = task->ticket;
}

static void end_wait(struct end *end)
{
    post_end_wait(&end->post, pair_of(&end->post, end->post.op)->transfer.start_ps);
    end->post.state = NOT_POSTED;
    actor_advance(end->post.actor);
}

static bool wait_ends_at(const struct end *end, int64_t time_ps)
{
    return end->post.waiter == HOST_WAITS && end->post.state == POSTED_AND_MATCHED && end->due_ps == time_ps;
}

static void on_wait_due(void *object, int64_t due_ps)
{
    if (wait_ends_at(object, due_ps))
        end_wait(object);
}

void transfer_expect_end(struct end *end)
{
    if (end->post.waiter == SHIFT_WAITS)
        shift_expect_end(end->post.actor);
    else if (end->due_ps != TIME_NEVER)
        engine_at(end->post.actor->run->engine, end->due_ps, (struct event){on_wait_due, end, end->due_ps});
}

struct actor *pairs_actor_of_event(const struct event *event)
{
    return event->handle == on_wait_due ? ((const struct end *)event->object)->post.actor : shift_actor_of_event(event);
}

bool pairs_event_lapsed(const struct event *event)
{
    return event->handle == on_wait_due ? !wait_ends_at(event->object, event->argument) : shift_event_lapsed(event);
}

static void count_send(struct pair *pair)
{
    pair->transfer = (struct transfer){.start_ps = pair->transfer.start_ps};
    pair->sends++;
}

static inline void charge(struct pair *pair)
{
    const struct transfer *transfer = &pair->transfer;
    if (!transfer->op)
        return;
    charges_add(&pair->run->shortcut_state->charges, &pair->uncharged, pair->wiring, pair->outcome, transfer->start_ps,
                transfer->op->account);
    count_send(pair);
}

static void on_endpoint_done(void *object, int32_t endpoint)
{
    struct pair *pair = object;
    struct end *end = &pair->ends[endpoint];
    struct task *task = pair->running[endpoint];
    pair->running[endpoint] = NULL;
    end->due_ps = run_now(pair->run);
    if (pair->ends[!endpoint].due_ps != TIME_NEVER)
        count_send(pair);
    if (task)
        task_end(task);
    else if (wait_ends_at(end, end->due_ps))
        end_wait(end);
    else if (end->post.waiter == SHIFT_WAITS)
        shift_expect_end(end->post.actor);
}

static void on_finished(void *object)
{
    (void)object;
}

static void on_flow_starting(void *object, const struct path *path, const struct pacer *pacer)
{
    run_make_way(((struct pair *)object)->run, path, pacer);
}

static struct task *const *task_at(const void *object, int32_t endpoint)
{
    return &((const struct pair *)object)->running[endpoint];
}

/* Its links have been idle since it started, and its claims on them lapse. */
static void send_as_message(struct pair *pair)
{
    static const struct exchange_hooks hooks = {on_endpoint_done, on_finished, .flow_starting = on_flow_starting,
                                                .task_at = task_at};
    struct run *run = pair->run;
    fair_fetch_links(run->engine->network, pair->links, pair->link_count);
    exchange_fetch_ahead(pair->wiring);
    pair->holder.ticket = ++run->status.tickets;
    struct exchange_site site = {run->engine, &hooks, pair, .tally = &run->status.tallies[pair->transfer.op->account]};
    pair->transfer.exchange = exchange_resume_one(pair->wiring, site, pair->transfer.start_ps);
}

bool transfer_share_links(struct pair *pair)
{
    if (!pair->is_one_flow || !pair->transfer.op || pair->ends[SENDER].due_ps <= run_now(pair->run))
        return false;
    for (int32_t endpoint = SENDER; endpoint <= RECEIVER; endpoint++) {
        struct end *end = &pair->ends[endpoint];
        end->due_ps = TIME_NEVER;
        if (pair->running[endpoint])
            pair->running[endpoint]->ticket = pair->tickets[endpoint] = 0;
        else if (end->post.waiter)
            transfer_expect_end(end);
    }
    send_as_message(pair);
    return true;
}

void transfer_forget_call(struct pair *pair)
{
    if (pair->call)
        outcome_release(pair->outcome);
    pair->call = NULL;
}

static bool look_up(struct pair *pair, const struct op *op)
{
    struct run *run = pair->run;
    transfer_forget_call(pair);
    pair->link_epoch = run->shortcut_state->link_epoch;
    struct wiring *wiring = pair->wiring = comm_wiring(pair->comm, op);
    if (!wiring || !wiring->message_count)
        return false;
    pair->links = wiring_links(wiring)->items;
    pair->link_count = wiring->contended_count;
    if (pair->link_count && pair->link_count <= FEW_LINKS)
        pair->links = memcpy(pair->few_links, pair->links, (size_t)pair->link_count * sizeof *pair->links);
    const struct wire *wire = wiring->wires.items;
    pair->is_one_flow = wiring->wires.count == 1 && wire->count == 1 && wire->path_count == 1 && pair->link_count > 0;
    bool learned = false;
    pair->outcome = outcome_find(run->shortcut_state->outcomes, wiring, NULL, run_now(run), op->account, &learned);
    if (!pair->outcome)
        return false;
    pair->outcome->users++;
    pair->call = op->call;
    return true;
}

static bool claim_links(struct pair *pair, int64_t now_ps)
{
    struct claims *claims = pair->run->shortcut_state->claims;
    for (int32_t i = 0; i < pair->link_count; i++)
        if (!claims_take_until(claims, &pair->holder, pair->links[i], time_add(now_ps, pair->outcome->links[i].to_ps)))
            return false;
    return true;
}

static bool are_plain(const struct op *send, const struct op *recv)
{
    return send->account == recv->account && !(send->label && recv->label) &&
           (send->call == recv->call || calls_agree(send->call, recv->call, 2));
}

static inline void match_end(struct pair *pair, int32_t endpoint, int64_t due_ps)
{
    struct end *end = &pair->ends[endpoint];
    end->due_ps = due_ps;
    pair->running[endpoint] = NULL;
    if (!end->post.state) {
        transfer_run_first(pair, endpoint);
        return;
    }
    end->post.state = POSTED_AND_MATCHED;
    if (end->post.waiter)
        transfer_expect_end(end);
}

bool transfer_begin(struct pair *pair, const struct op *send, const struct op *recv)
{
    if (pair_is_running(pair, SENDER) || pair_is_running(pair, RECEIVER) || !are_plain(send, recv))
        return false;
    charge(pair);
    int64_t now_ps = run_now(pair->run);
    if ((pair->call != send->call && !look_up(pair, send)) || pair->outcome->end_ps >= TIME_NEVER - now_ps)
        return false;
    bool links_are_free = claim_links(pair, now_ps);
    if (!links_are_free && !pair->is_one_flow)
        return false;
    pair->transfer = (struct transfer){send, now_ps, NULL};
    match_end(pair, SENDER, links_are_free ? now_ps + pair->outcome->done_ps[SENDER] : TIME_NEVER);
    match_end(pair, RECEIVER, links_are_free ? now_ps + pair->outcome->done_ps[RECEIVER] : TIME_NEVER);
    if (!links_are_free)
        send_as_message(pair);
    return true;
}

static void give_match(struct pair *pair)
{
    struct transfer *transfer = &pair->transfer;
    struct comm *comm = pair->comm;
    struct match *match = match_add(comm, transfer->op);
    for (int32_t endpoint = SENDER; endpoint <= RECEIVER; endpoint++) {
        match->start_ps[endpoint] = match->last_start_ps = transfer->start_ps;
        match->started++;
        if (pair_is_running(pair, endpoint)) {
            pair->running[endpoint]->ticket = 0;
            match_enter(pair->running[endpoint], comm, endpoint);
        } else {
            comm->calls_made[endpoint]++;
        }
    }
    match->wiring = pair->wiring;
    match->exchange = transfer->exchange;
    *transfer = (struct transfer){0};
    if (match->exchange)
        match->exchange->site = match_site(match);
    else
        outcome_replay(pair->run->shortcut_state->outcomes, match);
}

void transfer_hand_over(struct pair *pair)
{
    struct comm *comm = pair->comm;
    if (!pair_is_running(pair, SENDER) && !pair_is_running(pair, RECEIVER))
        charge(pair);
    comm->first_sequence += pair->sends;
    comm->calls_made[SENDER] += pair->sends;
    comm->calls_made[RECEIVER] += pair->sends;
    pair->sends = 0;
    if (pair->transfer.op)
        give_match(pair);
    pair->running[SENDER] = pair->running[RECEIVER] = NULL;
}
