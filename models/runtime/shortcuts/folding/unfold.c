/* A communicator is made anew, and given its calls. Every other object is copied whole, and only then are its pointers
 * and its counts of other objects set. So a new field is carried over with no change here; and one that points into the
 * old run is left dangling, which ASan's run of the tests reports. */
#include "models/runtime/shortcuts/folding/unfold.h"

#include "models/runtime/actor.h"
#include "models/runtime/comm.h"
#include "models/runtime/hooks.h"
#include "models/runtime/match.h"
#include "sim/network/fair/fair.h"

#include <string.h>

/* An event or a flow of the old run, listed under the object that it belongs to. */
struct pending_item {
    struct pending_item *next;
    int64_t time_ps;
    struct event event;
    int32_t flow; /* its index in the old network; -1 for an event */
};

struct unfolding {
    struct arena *scratch;
    struct run *old, *run;
    const struct fold *fold; /* the old one */
    struct map pending;
    int32_t *old_wire_of_class;
};

static void note(struct unfolding *unfolding, const void *object, struct pending_item pending_item)
{
    void **slot = map_slot(unfolding->scratch, &unfolding->pending, (uintptr_t)object);
    pending_item.next = *slot;
    *slot = arena_copy(unfolding->scratch, &pending_item, 1, sizeof pending_item);
}

static void list_pending(struct unfolding *unfolding)
{
    struct engine *engine = unfolding->old->engine;
    for (int64_t time_ps; (time_ps = queue_next_ps(&engine->queue)) != TIME_NEVER;) {
        struct event event = queue_pop(&engine->queue);
        note(unfolding, event.object, (struct pending_item){.time_ps = time_ps, .event = event, .flow = -1});
    }
    for (int32_t i = 0; i < engine_flow_count(engine, ALL_LINKS); i++)
        note(unfolding, engine_flow(engine, ALL_LINKS, i)->owner, (struct pending_item){.flow = i});
}

/* Gives the copy of an object the events of the original. */
static void inherit(struct unfolding *unfolding, const void *original, void *copy)
{
    for (const struct pending_item *item = map_get(&unfolding->pending, (uintptr_t)original); item; item = item->next)
        if (item->flow < 0)
            engine_at(unfolding->run->engine, item->time_ps,
                      (struct event){item->event.handle, copy, item->event.argument});
}

static void inherit_flows(struct unfolding *unfolding, const struct lane_run *original, struct lane_run *copy)
{
    const struct engine *old = unfolding->old->engine;
    for (const struct pending_item *item = map_get(&unfolding->pending, (uintptr_t)original); item; item = item->next) {
        if (item->flow < 0)
            continue;
        const struct wire_path *path = (const struct wire_path *)engine_flow(old, ALL_LINKS, item->flow)->path;
        fair_adopt(unfolding->run->engine->network, old->network, item->flow,
                   &copy->wire->paths[path - original->wire->paths].path, copy);
    }
}

static int32_t lane_number(const struct wiring *wiring, const struct wire *wire)
{
    return (int32_t)(wire->lane - wiring->request.plan->lanes.items);
}

static void copy_exchange(struct unfolding *unfolding, const struct match *old, struct match *match,
                          const int32_t *old_endpoints)
{
    const struct comm *comm = match->comm;
    VEC_EACH(wire, &old->wiring->wires)
        unfolding->old_wire_of_class[old->wiring->request.class_of_lane[lane_number(old->wiring, wire)]] =
            (int32_t)(wire - old->wiring->wires.items);
    const int32_t *old_classes =
        fold_lane_classes(unfolding->fold, comm->id, call_hash(match->op->call, comm->member_count));

    struct exchange *exchange = match->exchange = exchange_create(match->wiring, match_site(match));
    const struct exchange fresh = *exchange;
    *exchange = *old->exchange;
    exchange->site = fresh.site;
    exchange->wiring = fresh.wiring;
    exchange->lanes = fresh.lanes;
    exchange->endpoints = fresh.endpoints;
    for (int32_t i = 0; i < match->wiring->wires.count; i++) {
        struct lane_run *lane = &exchange->lanes[i];
        const struct wire *wire = lane->wire;
        const struct lane_run *original =
            &old->exchange->lanes[unfolding->old_wire_of_class[old_classes[lane_number(match->wiring, wire)]]];
        *lane = *original;
        lane->exchange = exchange;
        lane->wire = wire;
        inherit(unfolding, original, lane);
        inherit_flows(unfolding, original, lane);
    }
    for (int32_t endpoint = 0; endpoint < comm->endpoint_count; endpoint++) {
        exchange->endpoints[endpoint] = old->exchange->endpoints[old_endpoints[endpoint]];
        exchange->endpoints[endpoint].exchange = exchange;
        inherit(unfolding, &old->exchange->endpoints[old_endpoints[endpoint]], &exchange->endpoints[endpoint]);
    }
    exchange_recount(exchange);
}

static void copy_match(struct unfolding *unfolding, const struct match *old, struct comm *comm,
                       const int32_t *old_endpoints)
{
    struct match *match = match_add(comm, old->op);
    const struct match fresh = *match;
    *match = *old;
    match->comm = comm;
    match->tasks = fresh.tasks;
    match->start_ps = fresh.start_ps;
    match->wiring = NULL;
    match->exchange = NULL;
    match->deferral = NULL;
    match->split = NULL;
    match->started = 0;
    for (int32_t endpoint = 0; endpoint < comm->endpoint_count; endpoint++) {
        match->start_ps[endpoint] = old->start_ps[old_endpoints[endpoint]];
        match->started += match->start_ps[endpoint] != TIME_NEVER;
    }
    if (old->wiring && !old->finished)
        match->wiring = comm_wiring(comm, match->op);
    if (old->exchange && old->wiring && match->wiring)
        copy_exchange(unfolding, old, match, old_endpoints);
}

static void copy_comm(struct unfolding *unfolding, struct comm_id id)
{
    struct run *run = unfolding->run;
    int32_t endpoint = 0;
    const struct comm *old =
        map_get(&unfolding->old->comms, comm_key(fold_find_comm(unfolding->fold, id, &endpoint)->id));
    struct comm *comm = old ? comm_find_place(run, id, 0).comm : NULL;
    if (!comm || comm_key(comm->id) != comm_key(id))
        return;

    comm->first_sequence = old->first_sequence + old->first_open;
    int32_t *old_endpoints = NEW_ARRAY(unfolding->scratch, int32_t, comm->endpoint_count);
    for (int32_t member = 0; member < comm->member_count; member++) {
        endpoint = comm->endpoint_of_member ? comm->endpoint_of_member[member] : member;
        old_endpoints[endpoint] = member;
        fold_find_comm(unfolding->fold, id, &old_endpoints[endpoint]);
        comm->calls_made[endpoint] = old->calls_made[old_endpoints[endpoint]];
    }
    for (int32_t i = old->first_open; i < old->matches.count; i++)
        copy_match(unfolding, old->matches.items[i], comm, old_endpoints);
    arena_free(old_endpoints);
}

static struct task *copy_task(struct unfolding *unfolding, const struct task *old, struct actor *actor,
                              struct task *batch)
{
    struct task *task = task_take(unfolding->run);
    *task = *old;
    task->actor = actor;
    task->batch = batch;
    task->next = NULL;
    inherit(unfolding, old, task);
    if (old == old->actor->holding)
        actor->holding = task;
    if (old->op->kind == OP_BATCH) {
        struct task **last = &task->parts;
        for (const struct task *part = old->parts; part; part = part->next, last = &(*last)->next)
            *last = copy_task(unfolding, part, actor, task);
    } else if (op_communicates(old->op) && !old->ended) {
        struct place place = *comm_place(actor, old->op, batch);
        task->match = place.comm->matches.items[old->match->sequence - place.comm->first_sequence];
        task->endpoint = place.endpoint;
        task->match->tasks[place.endpoint] = task;
    }
    return task;
}

static void copy_actor(struct unfolding *unfolding, struct actor *actor)
{
    struct run *run = unfolding->run;
    const struct actor *old = unfolding->old->actor_of_rank[actor->rank], fresh = *actor;
    *actor = *old;
    actor->run = run;
    actor->spec = fresh.spec;
    actor->rank = fresh.rank;
    actor->places = fresh.places;
    memset(actor->recent_pairs, 0, sizeof actor->recent_pairs);
    actor->holding = NULL;
    actor->lease = NULL;
    actor->shift = NULL;
    const struct openings *openings = &unfolding->fold->openings;
    actor->cursor = openings->programs ? openings_resume(run->arena, openings, actor->spec->program, &old->cursor)
                                       : cursor_copy(run->arena, &old->cursor);
    if (openings->programs && !cursor_depth(&old->cursor))
        actor_advance_soon(actor);
    actor_move_streams(actor, actor->streams.capacity);
    VEC_UNSHARE(run->arena, &actor->result.ops);
    VEC_UNSHARE(run->arena, &actor->result.marks_ps);
    VEC_EACH(stream, &actor->streams) {
        const struct task *task = stream->head;
        stream->post = NULL;
        for (stream->head = NULL; task; task = task->next)
            stream_append(stream, copy_task(unfolding, task, actor, NULL));
    }
    if (old->holding && !actor->holding)
        copy_task(unfolding, old->holding, actor, NULL);
    inherit(unfolding, old, actor);
    run->unfinished -= actor->finished;
    run->open_tasks += actor->open_tasks;
    run->issued += actor->issued;
}

static void copy_engine(const struct run *old, struct run *run)
{
    int32_t *old_links = NEW_ARRAY(old->arena, int32_t, run->view.count);
    for (int32_t link = 0; link < run->view.count; link++)
        old_links[link] = old->view.class_of[run->view.first_link[link]];
    const struct engine fresh = *run->engine;
    *run->engine = *old->engine;
    run->engine->queue = fresh.queue;
    run->engine->network = fresh.network;
    run->engine->network->out_of_range = old->engine->network->out_of_range;
    meter_copy(fresh.network->meter, old->engine->network->meter, old_links);
}

struct run *run_unfold(struct run *old, enum folding folding)
{
    old->shortcuts->give_way(old);
    old->shortcut_state->next_folding = folding;
    struct run *run = run_build(old);
    ASSERT(run);
    if (run->status.first_algorithm)
        run->status.first_algorithm = arena_text(run->arena, run->status.first_algorithm);
    struct unfolding unfolding = {.scratch = old->arena, .old = old, .run = run, .fold = old->shortcut_state->fold};
    unfolding.old_wire_of_class = NEW_ARRAY(old->arena, int32_t, unfolding.fold->partition.class_count);
    copy_engine(old, run);
    list_pending(&unfolding);
    VEC_EACH(comm, &unfolding.fold->comm_nodes)
        copy_comm(&unfolding, (*comm)->id);
    VEC_EACH(actor, &run->actors)
        copy_actor(&unfolding, actor);
    conditions_carry_over(run->conditions, old->conditions);
    arena_destroy(old->arena);
    return run->failed ? NULL : run;
}
