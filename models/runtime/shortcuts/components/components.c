#include "models/runtime/shortcuts/components/components.h"

static bool lanes_are_independent(const struct wiring *wiring)
{
    VEC_EACH(wire, &wiring->wires)
        if (wire->count != 1 || wire->blockers != 2 || wire->leaders.count || wire->from_endpoint < 0 ||
            wire->to_endpoint < 0)
            return false;
    for (int32_t endpoint = 0; endpoint < wiring->request.endpoint_count; endpoint++)
        if (!wiring->endpoint_wires[endpoint].count)
            return false;
    return true;
}

static int32_t first_of_set(int32_t *earlier, int32_t wire)
{
    while (earlier[wire] != wire)
        wire = earlier[wire] = earlier[earlier[wire]];
    return wire;
}

/* Union-find. Each wire points to an earlier one that it is connected with, or to itself. */
static int32_t *connect_wires(struct arena *arena, const struct wiring *wiring)
{
    int32_t *earlier = NEW_ARRAY(arena, int32_t, wiring->wires.count), *user = wiring->view->marks; /* plus one */
    for (int32_t index = 0; index < wiring->wires.count; index++) {
        const struct wire *wire = &wiring->wires.items[index];
        earlier[index] = index;
        for (const struct wire_path *path = wire->paths; path < wire->paths + wire->path_count; path++)
            for (const struct hop *hop = path->path.hops; hop < path->path.hops + path->path.contended_count; hop++) {
                int32_t own = first_of_set(earlier, index);
                int32_t other = user[hop->link] ? first_of_set(earlier, user[hop->link] - 1) : own;
                earlier[MAX(own, other)] = MIN(own, other);
                user[hop->link] = index + 1;
            }
    }
    VEC_EACH(link, &wiring->links)
        user[*link] = 0;
    return earlier;
}

static void divide(struct arena *arena, struct arena *scratch, const struct wiring *wiring,
                   struct lane_components *found)
{
    int32_t *earlier = connect_wires(scratch, wiring), *number = NEW_ARRAY(scratch, int32_t, wiring->wires.count);
    int64_t count = 0;
    for (int32_t wire = 0; wire < wiring->wires.count; wire++)
        number[wire] = earlier[wire] == wire ? (int32_t)count++ : number[earlier[wire]];
    for (int32_t wire = 0; count > 1 && wire < wiring->wires.count; wire++) {
        int64_t index = number[wire] * MIN(count, COMPONENTS_MAX) / count;
        if (index == found->list.count)
            VEC_PUSH(arena, &found->list, (struct lane_component){0});
        VEC_PUSH(arena, &found->list.items[index].wires, wire);
    }
}

void component_run(const struct lane_component *component, struct sandbox *sandbox, struct exchange *exchange,
                   int64_t start_ps, int64_t until_ps, int64_t *done_ps)
{
    VEC_EACH(index, &component->wires) {
        struct lane_run *lane = &exchange->lanes[*index];
        *lane = (struct lane_run){exchange, lane->wire, .busy = true};
        exchange->open += 1 + !exchange->endpoints[lane->wire->from_endpoint].owed++;
        exchange->open += !exchange->endpoints[lane->wire->to_endpoint].owed++;
    }
    sandbox->some_links.count = 0;
    VEC_EACH(link, &component->links)
        VEC_PUSH(sandbox->meter->arena, &sandbox->some_links, exchange->wiring->links.items[link->place]);
    sandbox_run_lanes(sandbox, exchange, &component->wires,
                      time_add(start_ps, exchange->wiring->request.plan->launch_ps), until_ps, done_ps);
}

static int by_time(const void *a, const void *b)
{
    const struct component_end *x = a, *y = b;
    return x->done_ps != y->done_ps ? (x->done_ps < y->done_ps ? -1 : 1) : x->endpoint - y->endpoint;
}

static void find_links(struct arena *arena, struct arena *scratch, const struct wiring *wiring,
                       struct lane_component *component)
{
    int32_vec links = {0};
    wiring_list_links(wiring, &component->wires, scratch, &links);
    int32_t *places = wiring->view->marks;
    for (int32_t place = 0; place < wiring->links.count; place++)
        places[wiring->links.items[place]] = place;
    VEC_EACH(link, &links)
        VEC_PUSH(arena, &component->links, (struct component_link){.place = places[*link]});
    VEC_EACH(link, &wiring->links)
        places[*link] = 0;
}

/* False if it never ends. */
static bool learn(struct arena *arena, struct arena *scratch, struct outcomes *outcomes, struct wiring *wiring,
                  struct lane_component *component)
{
    struct sandbox *sandbox = outcomes_sandbox(outcomes);
    int64_t *done_ps = NEW_ARRAY(scratch, int64_t, wiring->request.endpoint_count);
    for (int32_t endpoint = 0; endpoint < wiring->request.endpoint_count; endpoint++)
        done_ps[endpoint] = TIME_NEVER;
    find_links(arena, scratch, wiring, component);
    component_run(component, sandbox, exchange_create_finished(wiring, (struct exchange_site){0}), 0, TIME_NEVER,
                  done_ps);
    if (sandbox->exchange) {
        outcomes_abandon_sandbox(outcomes);
        return false;
    }
    for (int32_t endpoint = 0; endpoint < wiring->request.endpoint_count; endpoint++)
        if (done_ps[endpoint] != TIME_NEVER)
            VEC_PUSH(arena, &component->ends, (struct component_end){done_ps[endpoint], endpoint});
    VEC_SORT(&component->ends, by_time);
    VEC_EACH(link, &component->links)
        link->outcome = sandbox_link(sandbox, wiring->links.items[link->place], 0);
    component->tally = sandbox->tally;
    return true;
}

const struct lane_components *components_of(struct outcomes *outcomes, struct wiring *wiring, struct tally *tally)
{
    struct lane_components **slot = outcomes_components(outcomes, wiring);
    struct lane_components *components = *slot = *slot ? *slot : NEW(wiring->arena, struct lane_components);
    if (components->times_asked < 2 && ++components->times_asked == 2 && lanes_are_independent(wiring)) {
        struct arena *scratch = arena_create(NULL);
        wiring_links(wiring);
        divide(wiring->arena, scratch, wiring, components);
        VEC_EACH(component, &components->list) {
            if (!learn(wiring->arena, scratch, outcomes, wiring, component))
                components->list.count = 0;
            tally->simulated += component->tally.simulated;
        }
        arena_destroy(scratch);
    }
    return components->list.count ? components : NULL;
}
