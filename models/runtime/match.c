#include "models/runtime/match.h"

#include "models/runtime/actor.h"
#include "models/runtime/comm.h"
#include "models/runtime/hooks.h"

#include <string.h>

enum { CROSSINGS_KEPT = 1000 };

struct match *match_add(struct comm *comm, const struct op *op)
{
    struct arena *arena = comm->run->arena;
    struct match *match = comm->spare_matches;
    if (match) {
        comm->spare_matches = match->next_spare;
    } else {
        comm->run->match_endpoints += comm->endpoint_count;
        /* In one piece, since a large run waits mostly for memory. */
        match = arena_alloc(arena, 1,
                            sizeof *match + (size_t)comm->endpoint_count * (sizeof(struct task *) + sizeof(int64_t)));
        match->start_ps = (int64_t *)(match + 1);
        match->tasks = (struct task **)(match->start_ps + comm->endpoint_count);
    }
    *match = (struct match){.comm = comm,
                            .op = op,
                            .sequence = comm->first_sequence + comm->matches.count,
                            .tasks = match->tasks,
                            .start_ps = match->start_ps,
                            .deferral = match->deferral,
                            .split = match->split};
    for (int32_t endpoint = 0; endpoint < comm->endpoint_count; endpoint++)
        match->start_ps[endpoint] = TIME_NEVER;
    VEC_PUSH(arena, &comm->matches, match);
    return match;
}

/* The calls that started in this very instant are taken back, or what is sent would depend on the order within it. */
static void disagree(struct match *match)
{
    int64_t now_ps = match->disagreed_ps = run_now(match->comm->run);
    match->disagrees = true;
    for (int32_t endpoint = 0; endpoint < match->comm->endpoint_count; endpoint++) {
        if (match->start_ps[endpoint] != now_ps)
            continue;
        match->start_ps[endpoint] = TIME_NEVER;
        match->started--;
        if (match->exchange)
            match->exchange->endpoints[endpoint].withdrawn = true;
    }
}

void match_enter(struct task *task, struct comm *comm, int32_t endpoint)
{
    const struct op *op = task->op;
    int64_t index = comm->calls_made[endpoint]++ - comm->first_sequence;
    struct match *match = index < comm->matches.count ? comm->matches.items[index] : match_add(comm, op);
    if (op->call != match->op->call && !match->disagrees && !calls_agree(op->call, match->op->call, comm->member_count))
        disagree(match);
    if (op->kind != OP_COLLECTIVE)
        *(op->kind == OP_SEND ? &match->send : &match->recv) = op;
    match->tasks[endpoint] = task;
    task->match = match;
    task->endpoint = endpoint;
}

void match_issue(struct task *task)
{
    struct run *run = task->actor->run;
    struct place *place = comm_place(task->actor, task->op, task->batch);
    if (task->op->kind != OP_COLLECTIVE && run->shortcuts && run->shortcuts->hold(task, place))
        return;
    if (run->shortcuts && place->comm->lease_is_active)
        run->shortcuts->catch_up(run, place->comm->lease);
    match_enter(task, place->comm, place->endpoint);
}

static void note_crossing(const struct match *match)
{
    struct run *run = match->comm->run;
    if (!match->send->label || !match->recv->label || strcmp(match->send->label, match->recv->label) == 0 ||
        run->crossings.count == CROSSINGS_KEPT)
        return;
    struct comm_id id = match->comm->id;
    VEC_PUSH(run->arena, &run->crossings,
             (struct crossing){id.group, comm_rank(run->job, id, SENDER), comm_rank(run->job, id, RECEIVER),
                               match->send, match->recv, run_now(run)});
}

void match_endpoint_done(void *object, int32_t endpoint)
{
    struct match *match = object;
    struct task *task = match->tasks[endpoint];
    if (!task || (match->disagrees && match->disagreed_ps < run_now(match->comm->run)))
        return;
    struct run *run = match->comm->run;
    match->tasks[endpoint] = NULL;
    if (match->started == match->comm->endpoint_count)
        task->matched_ps = match->last_start_ps;
    if (run->options.observer)
        run->options.observer->done(match->observed, endpoint, task->actor->rank, run_now(run));
    task_end(task);
}

void match_finished(void *object)
{
    struct match *match = object;
    struct comm *comm = match->comm;
    match->finished = true;
    comm->buffered_bytes -= match->buffered_bytes;
    struct match **matches = comm->matches.items;
    for (; comm->first_open < comm->matches.count && matches[comm->first_open]->finished; comm->first_open++) {
        matches[comm->first_open]->next_spare = comm->spare_matches;
        comm->spare_matches = matches[comm->first_open];
    }
    if (2 * comm->first_open >= comm->matches.count) {
        comm->matches.count -= comm->first_open;
        memmove(matches, matches + comm->first_open, (size_t)comm->matches.count * sizeof *matches);
        comm->first_sequence += comm->first_open;
        comm->first_open = 0;
    }
}

static void on_flow_starting(void *object, const struct path *path, const struct pacer *pacer)
{
    run_make_way(((struct match *)object)->comm->run, path, pacer);
}

static void on_offer(void *object, struct exchange *exchange)
{
    struct run *run = ((struct match *)object)->comm->run;
    if (run->shortcuts && !run->status.stopped)
        run->shortcuts->pace(run, exchange);
}

static int32_t record_end(const struct match *match, int32_t end)
{
    const struct comm *comm = match->comm;
    if (end < comm->member_count)
        return comm_rank(comm->run->job, comm->id, end);
    return -1 - lane_node(match->wiring->request.plan, comm->chips, end);
}

struct message_record match_message(const struct match *match, const struct lane_run *lane)
{
    return (struct message_record){lane->message_id,
                                   record_end(match, lane->wire->lane->from),
                                   record_end(match, lane->wire->lane->to),
                                   lane->bytes,
                                   lane->start_ps,
                                   lane_arrival_ps(lane)};
}

void match_held_up(void *object, const struct wire *wire, const struct holdup *holdup)
{
    const struct match *match = object;
    run_note_holdup(match->comm->run,
                    (struct holdup_record){match->comm->id.group, MAX(record_end(match, wire->lane->from), -1),
                                           MAX(record_end(match, wire->lane->to), -1), holdup->root, holdup->crosses, 1,
                                           holdup->lost_ps, holdup->lost_ps});
}

static void on_message_started(void *object, struct lane_run *lane)
{
    struct match *match = object;
    struct run *run = match->comm->run;
    lane->message_id = run->next_message_id++;
    if (run->options.observer)
        run->options.observer->sent(match->observed, (int32_t)(lane - lane->exchange->lanes), lane->started - 1);
}

static void on_message_left(void *object, const struct lane_run *lane)
{
    const struct run *run = ((struct match *)object)->comm->run;
    if (run->options.on_message) {
        struct message_record record = match_message(object, lane);
        run->options.on_message(run->options.context, &record);
    }
}

static void on_message_arrived(void *object, const struct lane_run *lane)
{
    struct match *match = object;
    const struct data_observer *observer = match->comm->run->options.observer;
    if (observer)
        observer->arrived(match->observed, (int32_t)(lane - lane->exchange->lanes), lane->arrived - 1);
}

static struct task *const *task_at(const void *object, int32_t endpoint)
{
    return &((const struct match *)object)->tasks[endpoint];
}

struct exchange_site match_site(struct match *match)
{
    static const struct exchange_hooks plain = {match_endpoint_done, match_finished, .held_up = match_held_up};
    static const struct exchange_hooks quiet = {.endpoint_done = match_endpoint_done,
                                                .finished = match_finished,
                                                .flow_starting = on_flow_starting,
                                                .held_up = match_held_up,
                                                .offer = on_offer,
                                                .task_at = task_at};
    static const struct exchange_hooks observed = {match_endpoint_done,     match_finished,  on_flow_starting,
                                                   on_message_started,      on_message_left, on_message_arrived,
                                                   .held_up = match_held_up};
    struct run *run = match->comm->run;
    bool minds_flows = run->shortcuts || run->options.disturbance_count || run->options.cosimulator;
    bool is_observed = run->options.observer || run->options.on_message;
    return (struct exchange_site){run->engine,
                                  is_observed   ? &observed
                                  : minds_flows ? &quiet
                                                : &plain,
                                  match, &run->status.tallies[match->op->account], match->sequence};
}

static void join(struct match *match, int32_t first, int32_t end)
{
    struct run *run = match->comm->run;
    for (int32_t endpoint = first; endpoint < end; endpoint++)
        match->start_ps[endpoint] = run_now(run);
    if (!match->exchange && run->shortcuts && run->shortcuts->take_over(match, first, end))
        return;
    if (!match->exchange)
        match->exchange = exchange_begin(match->wiring, match_site(match));
    for (int32_t endpoint = first; endpoint < end; endpoint++)
        if (match->started == match->comm->endpoint_count)
            exchange_join(match->exchange, endpoint);
        else
            exchange_join_at(match->exchange, endpoint, run_now(run));
}

/* A send that fits in the buffer ends at once; its bytes move when the receive starts. */
static void buffer_send(struct match *match, struct task *task)
{
    struct comm *comm = match->comm;
    const struct run *run = comm->run;
    int64_t bytes = MAX(task->op->call->bytes, 1);
    if (comm->buffered_bytes + bytes > run->options.send_buffer_bytes || run->job->groups.items[comm->id.group].on_host)
        return;
    comm->buffered_bytes += match->buffered_bytes = bytes;
    match->tasks[SENDER] = NULL;
    task->matched_ps = task->started_ps;
    task_end_soon(task);
}

/* A CPU group's transport checks each message against its buffer, where a device's library does not. */
static void crash_if_sizes_differ(const struct match *match, const struct task *task)
{
    struct run *run = match->comm->run;
    if (run->status.stopped || !run->job->groups.items[match->comm->id.group].on_host)
        return;
    for (int32_t endpoint = 0; endpoint < match->comm->endpoint_count; endpoint++) {
        const struct task *other = match->tasks[endpoint];
        if (other && other->started_ps != TIME_NEVER && other->op->call->op == task->op->call->op &&
            other->op->call->bytes != task->op->call->bytes && !task->op->unwatched) {
            run_stop(run, STOP_CRASH);
            run->status.stop_rank = task->actor->rank;
            run->status.stop_op = task->op;
            return;
        }
    }
}

void match_start(struct task *task)
{
    struct run *run = task->actor->run;
    if (!task->match && run->shortcuts->start_held(task))
        return;
    struct match *match = task->match;
    struct comm *comm = match->comm;
    if (match->disagrees) {
        crash_if_sizes_differ(match, task);
        return;
    }
    if (!match->wiring)
        match->wiring = comm_wiring(comm, match->op);
    if (!match->wiring)
        return;
    bool is_pair = task->op->kind != OP_COLLECTIVE;
    if (!run->status.first_algorithm && !is_pair)
        run->status.first_algorithm = match->wiring->request.plan->name;
    if (run->options.observer)
        run->options.observer->joined(run->options.observer->context, &match->observed, match->wiring->request.plan,
                                      comm->id.group, task->endpoint, task->op);

    match->start_ps[task->endpoint] = task->started_ps;
    match->last_start_ps = MAX(match->last_start_ps, task->started_ps);
    bool is_last = ++match->started == comm->endpoint_count;
    if (task->op->kind == OP_SEND)
        buffer_send(match, task);
    if (!is_pair && !match->wiring->together) {
        join(match, task->endpoint, task->endpoint + 1);
    } else if (is_last) {
        if (is_pair)
            note_crossing(match);
        join(match, 0, comm->endpoint_count);
    }
}
