#include "models/runtime/actor.h"
#include "models/runtime/conditions.h"

#include <stdlib.h>

struct gathering {
    struct arena *arena;
    VEC(const struct task *) tasks;
};

static void gather(void *context, struct task *task)
{
    struct gathering *gathering = context;
    VEC_PUSH(gathering->arena, &gathering->tasks, task);
}

static int by_issue(const void *a, const void *b)
{
    const struct task *x = *(const struct task *const *)a, *y = *(const struct task *const *)b;
    return x->serial != y->serial ? (x->serial < y->serial ? -1 : 1) : (x->op > y->op) - (x->op < y->op);
}

/* `serials` holds those of each stream's open operations, in order. */
static int64_t awaited_serial(const struct task *wait, const int64_vec *serials)
{
    int32_t awaited = wait->op->awaited;
    if (awaited == ALL_STREAMS)
        return wait->serial - 1;
    int64_t open = wait->awaited_count - wait->actor->streams.items[awaited].ended;
    return open > 0 && open <= serials[awaited].count ? serials[awaited].items[open - 1] : -1;
}

static struct pending_op describe_task(const struct task *task, const int64_vec *serials)
{
    struct pending_op pending = {.op = task->op,
                                 .batch = task->batch ? task->batch->op : NULL,
                                 .serial = task->serial,
                                 .issued_ps = task->issued_ps,
                                 .started_ps = task->started_ps,
                                 .group = -1};
    if (op_communicates(task->op)) {
        pending.group = actor_group(task->actor, task->op);
        pending.sequence = task->match->sequence;
        pending.disagrees = task->match->disagrees;
    } else if (task->op->kind == OP_WAIT) {
        pending.awaited_serial = awaited_serial(task, serials);
    }
    return pending;
}

static struct rank_state describe_actor(struct arena *arena, const struct actor *actor)
{
    struct rank_state state = {.rest = cursor_copy(arena, &actor->cursor),
                               .issued = actor->issued,
                               .creating = actor->creating,
                               .stalled = actor->stalled,
                               .down = actor->down,
                               .speed = actor->down ? 0 : actor->fault_speed * actor->clock,
                               .last_ps = actor->last_ps,
                               .down_ps = actor->down_ps};
    struct gathering gathering = {.arena = arena_create(NULL)};
    int64_vec *serials = NEW_ARRAY(gathering.arena, int64_vec, actor->streams.count);
    for (int32_t i = 0; i < actor->streams.count; i++)
        for (const struct task *task = actor->streams.items[i].head; task; task = task->next)
            VEC_PUSH(gathering.arena, &serials[i], task->serial);
    actor_each_task(actor, gather, &gathering);
    VEC_SORT(&gathering.tasks, by_issue);
    VEC_EACH(task, &gathering.tasks)
        VEC_PUSH(arena, &state.pending, describe_task(*task, serials));
    arena_destroy(gathering.arena);
    return state;
}

struct run_state *run_state(struct arena *arena, const struct run *run)
{
    struct run_state *state = NEW(arena, struct run_state);
    *state = (struct run_state){.stop = run->status.stop,
                                .now_ps = run->status.stop_ps,
                                .ranks = NEW_ARRAY(arena, struct rank_state, run->job->ranks.count),
                                .stop_rank = run->status.stop_rank,
                                .stop_op = run->status.stop_op,
                                .stop_link = run->status.stop_link,
                                .undelivered_traffic = run->unfinished};
    for (int32_t rank = 0; rank < run->job->ranks.count; rank++)
        state->ranks[rank] = describe_actor(arena, run->actor_of_rank[rank]);
    VEC_EACH(actor, &run->actors)
        state->undelivered_traffic -= !actor->finished;
    for (int32_t link = 0; link < run->view.count; link++) {
        struct blocked_link blocked;
        if (!conditions_blocked_link(run->conditions, link, &blocked))
            continue;
        struct message_record message = message_of_lane(engine_flow(run->engine, link, 0)->owner);
        blocked.from_rank = MAX(message.from, -1);
        blocked.to_rank = MAX(message.to, -1);
        VEC_PUSH(arena, &state->blocked_links, blocked);
    }
    if (network_has_queues(run->engine->network))
        run->engine->network->model->find_deadlock(run->engine->network, arena, &state->deadlocked_links);
    VEC_EACH(crossing, &run->crossings)
        VEC_PUSH(arena, &state->crossings, *crossing);
    return state;
}

bool run_crossed(const struct run *run)
{
    return run->crossings.count > 0;
}
