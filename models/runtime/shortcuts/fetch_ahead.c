/* Each pass goes over all the events, and reads only what the earlier passes asked for. */
#include "models/runtime/shortcuts/fetch_ahead.h"

#include "models/runtime/actor.h"
#include "models/runtime/comm.h"
#include "models/runtime/shortcuts/lookahead/lease.h"
#include "models/runtime/shortcuts/lookahead/lookahead.h"
#include "models/runtime/shortcuts/pairs/pair.h"
#include "models/runtime/shortcuts/pairs/pairs.h"
#include "models/runtime/shortcuts/reuse.h"

/* Between two layers, a stage of a pipeline sends, waits, receives, and makes its first call. */
enum { OPS_FETCHED = 4, TRANSFERS_MAX = OPS_FETCHED * QUEUE_FETCHED_MAX };
enum { MEMBERS_FETCHED = 8, CALLS_FETCHED = 6 };

/* What an actor reads as it goes on, and what the end of a task adds to that. */
enum { ACTOR_HOT_BYTES = 3 * CACHE_LINE, ACTOR_TOTALS_BYTES = 2 * CACHE_LINE };
_Static_assert(offsetof(struct actor, result.blocked_ps[ACCOUNT_TP]) < ACTOR_HOT_BYTES, "a layer adds to this");

enum { PAIR_HOT_BYTES = 2 * CACHE_LINE };
_Static_assert(offsetof(struct pair, holder.place) < PAIR_HOT_BYTES, "every call reads this");

/* What follows one place in a program, at which the ranks of a group arrive one after another. */
struct preview {
    const struct op *from;
    const struct op *transfers[OPS_FETCHED];
    bool batched[OPS_FETCHED];
    int32_t transfer_count;
    int32_t stream; /* of a collective among it, or 0 */
};

/* A send or receive that is about to be issued. One of the two says where its pair is. */
struct next_transfer {
    const struct op *op;
    const struct stream *stream;
    const struct place *place;
    const struct pair *pair;
    bool begins; /* the other end is ready */
};

struct fetching {
    struct actor *hosts[QUEUE_FETCHED_MAX]; /* that are about to go on */
    const struct lease *leases[QUEUE_FETCHED_MAX];
    struct next_transfer transfers[TRANSFERS_MAX];
    int32_t host_count, lease_count, transfer_count;
};

static void fetch_stream(const struct actor *actor, int32_t index)
{
    if (index < actor->streams.count)
        prefetch(&actor->streams.items[index], 1);
}

/* Returns whether the host is likely to go on after the task. */
static bool fetch_for_end(const struct actor *actor, const struct task *task)
{
    fetch_stream(actor, task->op->stream);
    if (task->next)
        prefetch(task->next, sizeof(struct task));
    if (task != actor->holding && task->op->stream != actor->awaited && actor->awaited != ALL_STREAMS)
        return false;
    prefetch(actor->holding, sizeof(struct task));
    prefetch((const char *)actor + ACTOR_HOT_BYTES, ACTOR_TOTALS_BYTES);
    return true;
}

/* The one in which it goes on from the end of its block. */
static const struct cursor_frame *next_frame(const struct cursor *cursor)
{
    bool leaves = cursor->outer.count && cursor->inner.times_left == 1;
    return leaves ? &cursor->outer.items[cursor->outer.count - 1] : &cursor->inner;
}

static void add_host(struct fetching *work, struct actor *actor)
{
    work->hosts[work->host_count++] = actor;
    prefetch(next_frame(&actor->cursor), 1);
    if (actor->lease && (!work->lease_count || work->leases[work->lease_count - 1] != actor->lease))
        work->leases[work->lease_count++] = actor->lease;
}

/* Each has a task that ends, or else an actor whose lookahead does; or neither. */
static void list_hosts(struct fetching *work, struct task *const *tasks, struct actor **actors, int32_t count)
{
    work->host_count = work->lease_count = work->transfer_count = 0;
    for (int32_t i = 0; i < count; i++)
        if ((actors[i] = tasks[i] ? tasks[i]->actor : actors[i]))
            prefetch(actors[i], ACTOR_HOT_BYTES);
    for (int32_t i = 0; i < count; i++)
        if (actors[i] && (!tasks[i] || fetch_for_end(actors[i], tasks[i])) && actors[i]->cursor.inner.block)
            add_host(work, actors[i]);
}

static const struct op *next_op(const struct actor *actor)
{
    return actor->cursor.inner.next;
}

/* The block that it enters after its present one, if that is where it goes. */
static const struct block *next_block(const struct cursor *cursor)
{
    const struct cursor_frame *frame = next_frame(cursor);
    const struct op *op = frame->next < frame->end ? frame->next : frame->block->ops.items;
    return op->kind == OP_REPEAT ? op->block : NULL;
}

/* Ranks in a row often share one. */
static void fetch_programs(const struct fetching *work)
{
    const struct cursor *cursors[QUEUE_FETCHED_MAX];
    const struct block *blocks[QUEUE_FETCHED_MAX];
    int32_t count = 0;
    for (int32_t i = 0; i < work->host_count; i++)
        if (!count || next_op(work->hosts[i]) != cursors[count - 1]->inner.next)
            cursors[count++] = &work->hosts[i]->cursor;
    for (int32_t i = 0; i < count; i++) {
        const struct cursor_frame *frame = next_frame(cursors[i]);
        prefetch(cursors[i]->inner.next, OPS_FETCHED * sizeof(struct op));
        prefetch(frame->next < frame->end ? frame->next : (const void *)frame->block, sizeof(struct op));
    }
    for (int32_t i = 0; i < count; i++)
        prefetch(blocks[i] = next_block(cursors[i]), 1);
    for (int32_t i = 0; i < count; i++)
        if (blocks[i])
            prefetch(blocks[i]->ops.items, OPS_FETCHED * sizeof(struct op));
}

static void note_op(struct preview *preview, const struct op *op, bool batched)
{
    if (op->kind == OP_COLLECTIVE || op->kind == OP_BATCH)
        preview->stream = op->stream;
    if ((op->kind == OP_SEND || op->kind == OP_RECV) && preview->transfer_count < OPS_FETCHED) {
        preview->batched[preview->transfer_count] = batched;
        preview->transfers[preview->transfer_count++] = op;
    }
    for (int32_t part = 0; op->kind == OP_BATCH && part < MIN(op->block->ops.count, OPS_FETCHED); part++)
        note_op(preview, &op->block->ops.items[part], true);
}

static struct preview preview_of(const struct actor *actor)
{
    struct preview preview = {next_op(actor), .stream = 0};
    const struct op *ops[OPS_FETCHED];
    for (int32_t i = 0, count = cursor_preview(&actor->cursor, ops, OPS_FETCHED); i < count; i++)
        note_op(&preview, ops[i], false);
    return preview;
}

static void fetch_streams(struct fetching *work, struct actor *actor, const struct preview *preview)
{
    if (!actor->lease || actor_may_use_stream_async(actor, preview->stream))
        fetch_stream(actor, preview->stream);
    for (int32_t i = 0; i < preview->transfer_count; i++) {
        const struct op *op = preview->transfers[i];
        struct next_transfer *next = &work->transfers[work->transfer_count++];
        *next = (struct next_transfer){.op = op};
        if (op->async && op->stream < actor->streams.count)
            prefetch(next->stream = &actor->streams.items[op->stream], 1);
        else
            prefetch(next->place = &comm_recent_pair(actor, op, preview->batched[i])->place, 1);
    }
}

static void fetch_pair(struct next_transfer *next)
{
    if (next->place)
        next->pair = next->place->pair;
    else if (next->stream->post)
        next->pair = pair_of(next->stream->post, next->op);
    if (next->pair)
        prefetch(next->pair, PAIR_HOT_BYTES);
}

/* A stream that has changed between sends and receives gave a wrong address for its pair. */
static void fetch_transfer(struct next_transfer *next)
{
    const struct pair *pair = next->pair;
    if (!pair || (next->stream && next->stream->post->op->kind != next->op->kind) || !pair->holder.place)
        return;
    const struct end *other = &pair->ends[!endpoint_of(next->op)];
    if (other->first)
        prefetch(other->first, sizeof(struct task));
    else if (other->post.state != POSTED)
        return;
    prefetch((const char *)pair + PAIR_HOT_BYTES, offsetof(struct pair, last) - PAIR_HOT_BYTES);
    next->begins = true;
}

static void fetch_claims(const struct claims *claims, const struct pair *pair)
{
    for (int32_t i = 0; i < MIN(pair->link_count, FEW_LINKS); i++)
        prefetch(&claims->links[pair->few_links[i]], 1);
}

static void fetch_comm(const struct lease *lease)
{
    prefetch(lease->comm, sizeof *lease->comm + MEMBERS_FETCHED * sizeof(int64_t));
    prefetch(lease->calls.items, 1);
    prefetch(lease->spare_calls.items, 1);
    for (int32_t i = 0; i < CALLS_REMEMBERED && lease->leased[i].memo; i++)
        prefetch(lease->leased[i].memo, 1);
}

static void fetch_calls(const struct lease *lease)
{
    const size_t call_bytes = sizeof(struct call_ahead) + MEMBERS_FETCHED * sizeof(int64_t);
    for (int32_t i = 0; i < MIN(lease->calls.count, CALLS_FETCHED); i++)
        prefetch(lease->calls.items[i], 1);
    if (lease->calls.count)
        prefetch(lease->calls.items[lease->calls.count - 1], call_bytes);
}

static void fetch_for_hosts(struct fetching *work)
{
    for (int32_t i = 0; i < work->lease_count; i++)
        prefetch(work->leases[i], sizeof(struct lease) + MEMBERS_FETCHED * sizeof(struct member));
    fetch_programs(work);
    struct preview preview = {0};
    for (int32_t i = 0; i < work->host_count; i++) {
        if (next_op(work->hosts[i]) != preview.from)
            preview = preview_of(work->hosts[i]);
        fetch_streams(work, work->hosts[i], &preview);
    }
    for (int32_t i = 0; i < work->lease_count; i++)
        fetch_comm(work->leases[i]);
    for (int32_t i = 0; i < work->transfer_count; i++)
        fetch_pair(&work->transfers[i]);
    for (int32_t i = 0; i < work->transfer_count; i++)
        fetch_transfer(&work->transfers[i]);
    for (int32_t i = 0; i < work->lease_count; i++)
        fetch_calls(work->leases[i]);
    for (int32_t i = 0; i < work->transfer_count; i++)
        if (work->transfers[i].begins)
            fetch_claims(work->hosts[0]->run->shortcut_state->claims, work->transfers[i].pair);
}

void fetch_ranks_ahead(const struct event *events, int32_t count)
{
    struct actor *actors[QUEUE_FETCHED_MAX];
    struct task *tasks[QUEUE_FETCHED_MAX];
    for (int32_t i = 0; i < count; i++) {
        actors[i] = lookahead_actor_of_event(&events[i]);
        if (!actors[i] && (actors[i] = pairs_actor_of_event(&events[i])))
            prefetch((const char *)actors[i] + ACTOR_HOT_BYTES, ACTOR_TOTALS_BYTES);
        tasks[i] = actors[i] ? NULL : task_of_event(&events[i]);
        if (!actors[i] && !tasks[i] && (tasks[i] = reuse_task_of_event(&events[i])))
            prefetch(tasks[i], sizeof(struct task));
    }
    struct fetching work;
    list_hosts(&work, tasks, actors, count);
    fetch_for_hosts(&work);
}

/* For tasks that are about to end; some may be null. */
static void fetch_for_tasks(struct task *const *tasks, int32_t count)
{
    struct actor *actors[QUEUE_FETCHED_MAX] = {0};
    for (int32_t i = 0; i < count; i++)
        prefetch(tasks[i], sizeof(struct task));
    struct fetching work;
    list_hosts(&work, tasks, actors, count);
    fetch_for_hosts(&work);
}

/* Where the tasks are kept that may end with those flows' lanes. */
static int32_t list_task_places(const struct flow *const *flows, int32_t flow_count, struct task *const **places)
{
    int32_t count = 0;
    for (int32_t i = 0; i < flow_count && count + 2 <= QUEUE_FETCHED_MAX; i++) {
        const struct lane_run *lane = flows[i]->owner;
        const struct exchange_site *site = &lane->exchange->site;
        if (lane->started < lane->wire->count || !site->hooks->task_at)
            continue;
        const int32_t ends[] = {lane->wire->from_endpoint, lane->wire->to_endpoint};
        for (size_t end = 0; end < COUNT_OF(ends); end++)
            if (ends[end] >= 0 && lane->exchange->endpoints[ends[end]].owed <= 2)
                prefetch(places[count++] = site->hooks->task_at(site->owner, ends[end]), 1);
    }
    return count;
}

void fetch_flow_owners_ahead(const struct flow *const *flows, int32_t flow_count)
{
    exchange_fetch_owners(flows, flow_count);
    struct task *const *places[QUEUE_FETCHED_MAX];
    struct task *tasks[QUEUE_FETCHED_MAX];
    int32_t count = list_task_places(flows, flow_count, places);
    for (int32_t i = 0; i < count; i++)
        tasks[i] = *places[i];
    fetch_for_tasks(tasks, count);
}

void fetch_members_ahead(const struct match *match)
{
    if (match->comm->run->engine->queue.fetch_ahead)
        fetch_for_tasks(match->tasks, MIN(match->comm->endpoint_count, QUEUE_FETCHED_MAX));
}
