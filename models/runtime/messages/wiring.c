#include "models/runtime/messages/wiring.h"

#include "models/runtime/messages/buffers.h"

#include <string.h>

static int64_t lane_even_bytes(const struct plan *plan, const struct lane *lane)
{
    if (!lane->count)
        return 0;
    if (lane->pieces == 1 && lane->slices == 1)
        return lane->length * plan->element_bytes;
    struct span first = lane_span(lane, 0);
    bool one_piece = lane->count <= lane->slices || lane->piece_step % lane->pieces == 0;
    if (lane->count > 1 && !one_piece && lane->length % lane->pieces)
        return -1;
    int64_t piece = ((int64_t)lane->first_piece % lane->pieces + lane->pieces) % lane->pieces;
    if (lane->count > 1 && span_part((struct span){0, lane->length}, piece, lane->pieces).length % lane->slices)
        return -1;
    return first.length * plan->element_bytes;
}

uint64_t lane_sizes_hash(const struct plan *plan, const struct lane *lane)
{
    int64_t even_bytes = lane_even_bytes(plan, lane);
    if (even_bytes >= 0)
        return (uint64_t)even_bytes;
    return HASH_OF((uint64_t)lane->length, (uint64_t)plan->element_bytes, (uint64_t)lane->pieces,
                   (uint64_t)lane->slices, (uint64_t)lane->first_piece, (uint64_t)lane->piece_step);
}

/* Appends the path's contended links, or its others. A class that is crossed twice is one hop of double weight. */
static int32_t add_hops(struct wiring *wiring, const struct wire *wire, const struct route_path *path, bool contended,
                        hop_vec *hops)
{
    struct link_view *view = wiring->view;
    int32_t start = hops->count;
    for (int32_t i = 0; i < path->count; i++) {
        int32_t link = view->class_of[view->route.links.items[path->first + i]];
        if (view->contended[link] != contended)
            continue;
        if (!view->marks[link]) {
            VEC_PUSH(wiring->arena, hops, (struct hop){link, 0});
            view->marks[link] = hops->count;
        }
        ASSERT(hops->items);
        hops->items[view->marks[link] - 1].weight++;
    }
    for (int32_t i = start; i < hops->count; i++) {
        struct hop *hop = &hops->items[i];
        view->marks[hop->link] = 0;
        int64_t crossings = hop->weight * wire->stands_for;
        if (view->class_size) {
            ASSERT(crossings % view->class_size[hop->link] == 0);
            crossings /= view->class_size[hop->link];
        }
        ASSERT(crossings <= INT32_MAX);
        hop->weight = (int32_t)crossings;
    }
    return hops->count - start;
}

struct route_request lane_route(const struct link_view *view, const struct wiring_request *request,
                                const struct lane *lane)
{
    const struct plan *plan = request->plan;
    int32_t from = lane_node(plan, request->chips, lane->from), to = lane_node(plan, request->chips, lane->to);
    bool pxn = plan->pxn && view->rank_of_chip[fabric_pxn_proxy(view->fabric, from, to)] >= 0;
    return (struct route_request){from, to, request->flow_key, view->avoid, pxn, plan->detours};
}

/* Where no way avoids the dead links, the message takes its usual one and waits. */
static bool find_route(struct wiring *wiring, const struct lane *lane, struct error *error)
{
    struct link_view *view = wiring->view;
    struct route_request ends = lane_route(view, &wiring->request, lane);
    if (ends.avoid && fabric_route(view->fabric, &ends, &view->route))
        return true;
    ends.avoid = NULL;
    return fabric_route(view->fabric, &ends, &view->route) ||
           FAIL(error, "the fabric has no route from %s to %s", fabric_node_name(view->fabric, ends.from).text,
                fabric_node_name(view->fabric, ends.to).text);
}

static const struct path_buffers *lay_buffers(const struct wiring *wiring, const struct wire *wire,
                                              const struct route_path *route)
{
    const struct link_view *view = wiring->view;
    struct path_buffers *buffers = arena_alloc(wiring->arena, 1, sizeof *buffers + (size_t)route->count);
    uint64_t which = (uint64_t)(wire - wiring->wires.items) << 32 | (uint64_t)(route - view->route.paths.items);
    buffers->key = hash_mix(hash_mix(wiring->request.flow_key, wiring->request.caller), which);
    for (int32_t i = 0; i < route->count; i++)
        buffers->key = hash_mix(buffers->key, (uint64_t)view->route.links.items[route->first + i]);
    buffers->priority = wiring->request.priority;
    if (route->count)
        path_choose_buffers(view->fabric, view->route.links.items + route->first, route->count, buffers);
    return buffers;
}

static struct path lay_path(struct wiring *wiring, struct wire *wire, const struct route_path *route, hop_vec *hops)
{
    const struct link_view *view = wiring->view;
    struct path_cost cost = fabric_path_cost(view->fabric, &view->route, route, wire->lane->cost.window_padding);
    struct path path = {.latency_ps = time_add(wire->lane->cost.after_ps,
                                               time_times(cost.latency_ps, MAX(wiring->request.plan->repeats, 1)))};
    if (wire->lane->cost.max_bytes_per_s)
        path.max_bytes_per_s = (uint64_t)MAX(1, (double)wire->lane->cost.max_bytes_per_s * route->share);
    if (cost.max_bytes_per_s && (!path.max_bytes_per_s || cost.max_bytes_per_s < path.max_bytes_per_s))
        path.max_bytes_per_s = cost.max_bytes_per_s;
    path.contended_count = add_hops(wiring, wire, route, true, hops);
    path.hop_count = path.contended_count;
    if (path.hop_count < route->count)
        path.hop_count += add_hops(wiring, wire, route, false, hops);
    for (int32_t i = 0; view->has_queueing && i < path.contended_count; i++)
        wire->meets_queues |= view->specs[hops->items[hops->count - path.hop_count + i].link].queueing_ps > 0;
    wire->meets_queues &= !wiring->request.priority;
    if (view->lossless)
        path.buffers = lay_buffers(wiring, wire, route);
    return path;
}

/* Into those empty vectors. */
static bool route_wires(struct wiring *wiring, path_vec paths, hop_vec hops, struct error *error)
{
    VEC_RESERVE(wiring->arena, &paths, wiring->wires.count);
    VEC_RESERVE(wiring->arena, &hops, 2 * wiring->wires.count + 2);
    VEC_EACH(wire, &wiring->wires) {
        if (!wire->count)
            continue;
        if (!find_route(wiring, wire->lane, error))
            return false;
        double share = 0;
        VEC_EACH(route, &wiring->view->route.paths) {
            share += route->share;
            struct wire_path path = {lay_path(wiring, wire, route, &hops), MIN(share, 1)};
            VEC_PUSH(wiring->arena, &paths, path);
        }
        wire->path_count = wiring->view->route.paths.count;
    }

    /* The arrays have stopped moving. */
    int32_t used = 0;
    VEC_EACH(path, &paths) {
        path->path.hops = path->path.hop_count ? hops.items + used : NULL;
        used += path->path.hop_count;
    }
    used = 0;
    VEC_EACH(wire, &wiring->wires) {
        wire->paths = wire->path_count ? paths.items + used : NULL;
        used += wire->path_count;
    }
    wiring->paths = paths;
    wiring->hops = hops;
    wiring->route_epoch = wiring->view->route_epoch;
    wiring->links.count = 0;
    return true;
}

void wiring_reroute(struct wiring *wiring)
{
    struct error error;
    bool routed = route_wires(wiring, (path_vec){0}, (hop_vec){0}, &error);
    ASSERT(routed);
}

bool wiring_renew(struct wiring *wiring, const struct wiring_request *request, struct error *error)
{
    struct wire *wire = wiring->wires.items;
    ASSERT(wiring->wires.count == 1 && wire->paths);
    wiring->request = *request;
    wire->even_bytes = lane_even_bytes(request->plan, wire->lane);
    wire->meets_queues = false;
    wiring->paths.count = wiring->hops.count = 0;
    return route_wires(wiring, wiring->paths, wiring->hops, error);
}

static int32_t endpoint_of(const struct wiring_request *request, const struct lane *lane, int32_t end)
{
    if (!lane->count || end >= request->plan->member_count)
        return -1;
    return request->endpoint_of_member ? request->endpoint_of_member[end] : end;
}

/* One wire for each class of lanes. Returns each lane's wire. */
static int32_t *choose_wires(struct wiring *wiring, struct arena *scratch)
{
    const struct wiring_request *request = &wiring->request;
    const struct plan *plan = request->plan;
    int32_t *wire_of_lane = NEW_ARRAY(scratch, int32_t, plan->lanes.count);
    struct map first_of_class = {0};
    VEC_RESERVE(wiring->arena, &wiring->wires, request->class_of_lane ? 1 : plan->lanes.count);
    for (int32_t index = 0; index < plan->lanes.count; index++) {
        const struct lane *lane = &plan->lanes.items[index];
        int64_t stands_for = lane->copies;
        if (request->class_of_lane) {
            void **first = map_slot(scratch, &first_of_class, (uint64_t)request->class_of_lane[index]);
            if (*first) {
                wire_of_lane[index] = *(const int32_t *)*first;
                continue;
            }
            *first = &wire_of_lane[index];
            stands_for *= request->class_size[request->class_of_lane[index]];
        }
        wire_of_lane[index] = wiring->wires.count;
        VEC_PUSH(wiring->arena, &wiring->wires,
                 (struct wire){.lane = lane,
                               .count = lane->count,
                               .from_endpoint = endpoint_of(request, lane, lane->from),
                               .to_endpoint = endpoint_of(request, lane, lane->to),
                               .even_bytes = lane_even_bytes(plan, lane),
                               .stands_for = stands_for,
                               .before_ps = lane->cost.before_ps,
                               .padding = lane->cost.padding});
        wiring->message_count += lane->count;
    }
    return wire_of_lane;
}

/* Only counts until `indexes` exists. */
static void list(struct wiring *wiring, struct index_range *range, int32_t item)
{
    if (wiring->indexes)
        wiring->indexes[range->first + range->count] = item;
    range->count++;
}

static void list_dependents(struct wiring *wiring, const int32_t *wire_of_lane)
{
    for (int32_t index = 0; index < wiring->wires.count; index++) {
        struct wire *wire = &wiring->wires.items[index];
        wire->blockers = (wire->from_endpoint >= 0) + (wire->to_endpoint >= 0);
        if (wire->from_endpoint >= 0)
            list(wiring, &wiring->endpoint_wires[wire->from_endpoint], index);
        if (wire->to_endpoint >= 0)
            list(wiring, &wiring->endpoint_wires[wire->to_endpoint], index);
        for (int32_t i = 0; i < wire->lane->need_count; i++) {
            const struct need *need = &wiring->request.plan->needs.items[wire->lane->first_need + i];
            struct wire *needed = &wiring->wires.items[wire_of_lane[need->lane]];
            if (need->kind == NEED_FOLLOW && wire->count && needed->count) {
                list(wiring, &wire->leaders, wire_of_lane[need->lane]);
                list(wiring, &wire->leaders, need->lead);
                list(wiring, &needed->followers, index);
            } else {
                list(wiring, need->kind == NEED_LEFT ? &needed->after_left : &needed->after_arrived, index);
                wire->blockers++;
            }
        }
    }
}

static void reserve(struct index_range *range, int32_t *used)
{
    int32_t count = range->count;
    *range = (struct index_range){*used, 0};
    *used += count;
}

static void note_first_dependents(struct wiring *wiring, int32_t index)
{
    struct wire *wire = &wiring->wires.items[index];
    if (wire->leaders.count) {
        wire->to_leader = wiring->indexes[wire->leaders.first] - index;
        wire->lead = wiring->indexes[wire->leaders.first + 1];
    }
    if (wire->followers.count)
        wire->to_follower = wiring->indexes[wire->followers.first] - index;
}

static void index_dependents(struct wiring *wiring, const int32_t *wire_of_lane)
{
    wiring->endpoint_wires = NEW_ARRAY(wiring->arena, struct index_range, wiring->request.endpoint_count);
    list_dependents(wiring, wire_of_lane);
    int32_t used = 0;
    for (int32_t endpoint = 0; endpoint < wiring->request.endpoint_count; endpoint++)
        reserve(&wiring->endpoint_wires[endpoint], &used);
    VEC_EACH(wire, &wiring->wires) {
        reserve(&wire->leaders, &used);
        reserve(&wire->followers, &used);
        reserve(&wire->after_left, &used);
        reserve(&wire->after_arrived, &used);
    }
    wiring->indexes = NEW_ARRAY(wiring->arena, int32_t, used);
    list_dependents(wiring, wire_of_lane);
    for (int32_t index = 0; index < wiring->wires.count; index++)
        note_first_dependents(wiring, index);
}

static bool lanes_are_alike(const struct lane *one, const struct lane *other)
{
    const struct lane_cost *a = &one->cost, *b = &other->cost;
    return one->from == other->from && one->to == other->to && one->count == other->count &&
           one->copies == other->copies && one->first_need == other->first_need &&
           one->need_count == other->need_count && a->padding == b->padding &&
           a->max_bytes_per_s == b->max_bytes_per_s && a->window_padding == b->window_padding &&
           a->before_ps == b->before_ps && a->after_ps == b->after_ps;
}

/* Detours follow from a call's own traffic, and buffers from its hash. */
bool wiring_suits(const struct wiring *wiring, const struct wiring_request *request)
{
    const struct plan *own = wiring->request.plan, *plan = request->plan;
    if (own->lanes.count != plan->lanes.count || own->pxn != plan->pxn || own->repeats != plan->repeats ||
        own->relays.count || plan->relays.count || plan->detours || wiring->view->lossless ||
        wiring->request.class_of_lane != request->class_of_lane || !wiring_is_fresh(wiring))
        return false;
    if (own->needs.count != plan->needs.count ||
        (plan->needs.count &&
         memcmp(own->needs.items, plan->needs.items, (size_t)plan->needs.count * sizeof(struct need)) != 0))
        return false;
    for (int32_t index = 0; index < plan->lanes.count; index++)
        if (!lanes_are_alike(&own->lanes.items[index], &plan->lanes.items[index]))
            return false;
    return true;
}

struct wiring *wiring_copy(const struct wiring *model, const struct wiring_request *request)
{
    struct wiring *wiring = NEW_ALIGNED(model->arena, struct wiring, 1);
    *wiring = *model;
    wiring->memo = NULL;
    wiring->spare_exchanges = NULL;
    wiring->spare_messages = NULL;
    wiring->request = *request;
    wiring->together = request->plan->together;
    VEC_UNSHARE(wiring->arena, &wiring->wires);
    VEC_UNSHARE(wiring->arena, &wiring->links);
    VEC_EACH(wire, &wiring->wires) {
        wire->lane = &request->plan->lanes.items[wire->lane - model->request.plan->lanes.items];
        wire->even_bytes = lane_even_bytes(request->plan, wire->lane);
    }
    return wiring;
}

struct wiring *wiring_create(struct arena *arena, struct link_view *view, const struct wiring_request *request,
                             struct error *error)
{
    struct wiring *wiring = NEW_ALIGNED(arena, struct wiring, 1);
    *wiring = (struct wiring){.arena = arena, .view = view, .request = *request, .together = request->plan->together};
    struct arena *scratch = arena_create(NULL);
    index_dependents(wiring, choose_wires(wiring, scratch));
    arena_destroy(scratch);
    return route_wires(wiring, (path_vec){0}, (hop_vec){0}, error) ? wiring : NULL;
}

/* Appends its contended links, or its others, unless they are marked; and marks them. */
static void list_links(const struct link_view *view, const struct wire *wire, bool contended, struct arena *arena,
                       int32_vec *links)
{
    for (int32_t p = 0; wire->paths && p < wire->path_count; p++) {
        const struct path *path = &wire->paths[p].path;
        int32_t end = contended ? path->contended_count : path->hop_count;
        for (int32_t h = contended ? 0 : path->contended_count; h < end; h++)
            if (!view->marks[path->hops[h].link]++)
                VEC_PUSH(arena, links, path->hops[h].link);
    }
}

const int32_vec *wiring_links(struct wiring *wiring)
{
    wiring_refresh(wiring);
    if (wiring->links.count)
        return &wiring->links;
    VEC_EACH(wire, &wiring->wires)
        list_links(wiring->view, wire, true, wiring->arena, &wiring->links);
    wiring->contended_count = wiring->links.count;
    VEC_EACH(wire, &wiring->wires)
        list_links(wiring->view, wire, false, wiring->arena, &wiring->links);
    VEC_EACH(link, &wiring->links)
        wiring->view->marks[*link] = 0;
    return &wiring->links;
}

void wiring_list_links(const struct wiring *wiring, const int32_vec *wires, struct arena *arena, int32_vec *links)
{
    links->count = 0;
    VEC_EACH(wire, wires) {
        list_links(wiring->view, &wiring->wires.items[*wire], true, arena, links);
        list_links(wiring->view, &wiring->wires.items[*wire], false, arena, links);
    }
    VEC_EACH(link, links)
        wiring->view->marks[*link] = 0;
}
