#include "models/runtime/match.h"

#include "models/runtime/actor.h"
#include "models/runtime/hooks.h"
#include "models/runtime/team.h"
#include "sim/prefetch.h"

#include <string.h>

enum { CROSSINGS_KEPT = 1000, SEATS_FETCHED = 16, SENDER = 0, RECEIVER = 1 };

struct match *match_add(struct team *team, const struct op *op)
{
    struct arena *arena = team->run->arena;
    struct match *match = team->spare_matches;
    if (match) {
        team->spare_matches = match->next_spare;
    } else {
        team->run->match_seats += team->seat_count;
        match = NEW(arena, struct match);
        match->tasks = NEW_ARRAY(arena, struct task *, team->seat_count);
        match->start_ps = NEW_ARRAY(arena, int64_t, team->seat_count);
    }
    *match = (struct match){.team = team,
                            .op = op,
                            .sequence = team->first_sequence + team->matches.count,
                            .tasks = match->tasks,
                            .start_ps = match->start_ps,
                            .deferral = match->deferral};
    for (int32_t seat = 0; seat < team->seat_count; seat++)
        match->start_ps[seat] = TIME_NEVER;
    VEC_PUSH(arena, &team->matches, match);
    return match;
}

void match_issue(struct task *task)
{
    const struct op *op = task->op;
    struct place place = team_place(task->actor, op, task->batch);
    struct team *team = place.team;
    int64_t index = team->calls_made[place.seat]++ - team->first_sequence;
    struct match *match = index < team->matches.count ? team->matches.items[index] : match_add(team, op);
    if (op->call != match->op->call && !calls_agree(op->call, match->op->call, team->member_count))
        match->disagrees = true;
    if (op->kind != OP_COLLECTIVE)
        *(op->kind == OP_SEND ? &match->send : &match->recv) = op;
    match->tasks[place.seat] = task;
    task->match = match;
    task->seat = place.seat;
}

static void note_crossing(const struct match *match)
{
    struct run *run = match->team->run;
    if (!match->send->label || !match->recv->label || strcmp(match->send->label, match->recv->label) == 0 ||
        run->crossings.count == CROSSINGS_KEPT)
        return;
    struct team_id id = match->team->id;
    VEC_PUSH(run->arena, &run->crossings,
             (struct crossing){id.group, team_rank(run->job, id, SENDER), team_rank(run->job, id, RECEIVER),
                               match->send, match->recv, run_now(run)});
}

void match_seat_done(void *object, int32_t seat)
{
    struct match *match = object;
    struct task *task = match->tasks[seat];
    if (!task || match->disagrees)
        return;
    struct run *run = match->team->run;
    match->tasks[seat] = NULL;
    if (match->started == match->team->seat_count)
        task->matched_ps = match->last_start_ps;
    if (run->options.observer)
        run->options.observer->done(match->observed, seat, task->actor->rank, run_now(run));
    task_end(task);
}

void match_fetch_ahead(const struct match *match)
{
    int32_t count = MIN(match->team->seat_count, SEATS_FETCHED);
    for (int32_t seat = 0; seat < count; seat++)
        prefetch(match->tasks[seat], sizeof(struct task));
    for (int32_t seat = 0; seat < count; seat++)
        if (match->tasks[seat])
            prefetch(match->tasks[seat]->actor, offsetof(struct actor, recent_pairs));
    for (int32_t seat = 0; seat < count; seat++)
        if (match->tasks[seat])
            actor_fetch_ahead(match->tasks[seat]->actor);
}

void match_finished(void *object)
{
    struct match *match = object;
    struct team *team = match->team;
    match->finished = true;
    team->buffered_bytes -= match->buffered_bytes;
    struct match **matches = team->matches.items;
    for (; team->first_open < team->matches.count && matches[team->first_open]->finished; team->first_open++) {
        matches[team->first_open]->next_spare = team->spare_matches;
        team->spare_matches = matches[team->first_open];
    }
    if (2 * team->first_open >= team->matches.count) {
        team->matches.count -= team->first_open;
        memmove(matches, matches + team->first_open, (size_t)team->matches.count * sizeof *matches);
        team->first_sequence += team->first_open;
        team->first_open = 0;
    }
}

static void on_flow_starting(void *object, const struct path *path)
{
    run_make_way(((struct match *)object)->team->run, path);
}

static int32_t record_end(const struct match *match, int32_t end)
{
    const struct team *team = match->team;
    if (end < team->member_count)
        return team_rank(team->run->job, team->id, end);
    return -1 - lane_node(match->wiring->request.plan, team->chips, end);
}

struct message_record match_message(const struct match *match, const struct lane_run *lane)
{
    return (struct message_record){lane->message_id,
                                   record_end(match, lane->wire->lane->from),
                                   record_end(match, lane->wire->lane->to),
                                   lane->bytes,
                                   lane->start_ps,
                                   lane->flows ? TIME_NEVER : lane->arrival_ps};
}

static void on_message_started(void *object, struct lane_run *lane)
{
    struct match *match = object;
    struct run *run = match->team->run;
    lane->message_id = run->next_message_id++;
    if (run->options.observer)
        run->options.observer->sent(match->observed, (int32_t)(lane - lane->exchange->lanes), lane->started - 1);
}

static void on_message_left(void *object, const struct lane_run *lane)
{
    const struct run *run = ((struct match *)object)->team->run;
    if (run->options.on_message) {
        struct message_record record = match_message(object, lane);
        run->options.on_message(run->options.context, &record);
    }
}

static void on_message_arrived(void *object, const struct lane_run *lane)
{
    struct match *match = object;
    const struct data_observer *observer = match->team->run->options.observer;
    if (observer)
        observer->arrived(match->observed, (int32_t)(lane - lane->exchange->lanes), lane->arrived - 1);
}

struct exchange_site match_site(struct match *match)
{
    static const struct exchange_hooks quiet = {
        .seat_done = match_seat_done, .finished = match_finished, .flow_starting = on_flow_starting};
    static const struct exchange_hooks observed = {match_seat_done,    match_finished,  on_flow_starting,
                                                   on_message_started, on_message_left, on_message_arrived};
    struct run *run = match->team->run;
    return (struct exchange_site){run->engine, run->options.observer || run->options.on_message ? &observed : &quiet,
                                  match, &run->standing.tallies[match->op->account]};
}

static void join(struct match *match, int32_t seat)
{
    struct run *run = match->team->run;
    match->start_ps[seat] = run_now(run);
    if (!match->exchange && run->shortcuts && run->shortcuts->take_over(match, seat))
        return;
    if (!match->exchange)
        match->exchange = exchange_begin(match->wiring, match_site(match));
    exchange_join(match->exchange, seat);
}

/* A send that fits in the buffer ends at once; its bytes move when the receive starts. */
static void buffer_send(struct match *match, struct task *task)
{
    struct team *team = match->team;
    const struct run *run = team->run;
    int64_t bytes = MAX(task->op->call->bytes, 1);
    if (team->buffered_bytes + bytes > run->options.send_buffer_bytes || run->job->groups.items[team->id.group].on_host)
        return;
    team->buffered_bytes += match->buffered_bytes = bytes;
    match->tasks[SENDER] = NULL;
    task->matched_ps = task->started_ps;
    task_end_soon(task);
}

/* A CPU group's transport checks each message against its buffer, where a device's library does not. */
static void crash_if_sizes_differ(const struct match *match, const struct task *task)
{
    struct run *run = match->team->run;
    if (run->standing.stopped || !run->job->groups.items[match->team->id.group].on_host)
        return;
    for (int32_t seat = 0; seat < match->team->seat_count; seat++) {
        const struct task *other = match->tasks[seat];
        if (other && other->started_ps != TIME_NEVER && other->op->call->op == task->op->call->op &&
            other->op->call->bytes != task->op->call->bytes && !task->op->unwatched) {
            run_stop(run, STOP_CRASH);
            run->standing.stop_rank = task->actor->rank;
            run->standing.stop_op = task->op;
            return;
        }
    }
}

void match_start(struct task *task)
{
    struct match *match = task->match;
    struct team *team = match->team;
    struct run *run = team->run;
    if (match->disagrees) {
        crash_if_sizes_differ(match, task);
        return;
    }
    if (!match->wiring)
        match->wiring = team_wiring(team, match->op);
    if (!match->wiring)
        return;
    const struct plan *plan = match->wiring->request.plan;
    bool is_pair = task->op->kind != OP_COLLECTIVE;
    if (!run->standing.first_algorithm && !is_pair)
        run->standing.first_algorithm = plan->name;
    if (run->options.observer)
        run->options.observer->joined(run->options.observer->context, &match->observed, plan, team->id.group,
                                      task->seat, task->op);

    match->start_ps[task->seat] = match->last_start_ps = run_now(run);
    bool is_last = ++match->started == team->seat_count;
    if (task->op->kind == OP_SEND)
        buffer_send(match, task);
    if (!is_pair && !plan->together) {
        join(match, task->seat);
    } else if (is_last) {
        if (is_pair)
            note_crossing(match);
        for (int32_t seat = 0; seat < team->seat_count; seat++)
            join(match, seat);
    }
}
