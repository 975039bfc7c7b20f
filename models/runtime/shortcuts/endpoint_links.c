#include "models/runtime/shortcuts/endpoint_links.h"

/* A link's mark says with which other endpoint it was listed last. */
static void list_wire(const struct wiring *wiring, const struct wire *wire, int32_t other, struct endpoint_links *found)
{
    for (const struct wire_path *path = wire->paths; path < wire->paths + wire->path_count; path++)
        for (const struct hop *hop = path->path.hops; hop < path->path.hops + path->path.contended_count; hop++) {
            if (wiring->view->marks[hop->link] != other + 2)
                VEC_PUSH(wiring->arena, &found->links, (struct endpoint_link){hop->link, other});
            wiring->view->marks[hop->link] = other + 2;
        }
}

static void list_endpoint(const struct wiring *wiring, int32_t endpoint, struct endpoint_links *found)
{
    struct index_range range = wiring->endpoint_wires[endpoint];
    for (int32_t i = 0; i < range.count; i++) {
        const struct wire *wire = &wiring->wires.items[wiring->indexes[range.first + i]];
        list_wire(wiring, wire, wire->from_endpoint == endpoint ? wire->to_endpoint : wire->from_endpoint, found);
    }
    found->first[endpoint + 1] = found->links.count;
    for (int32_t i = found->first[endpoint]; i < found->links.count; i++)
        wiring->view->marks[found->links.items[i].link] = 0;
}

const struct endpoint_links *endpoint_links_of(const struct wiring *wiring, struct endpoint_links **known)
{
    if (*known && (*known)->route_epoch == wiring->route_epoch)
        return *known;
    int32_t count = wiring->request.endpoint_count;
    if (!*known)
        *known = arena_alloc(wiring->arena, 1, sizeof **known + ((size_t)count + 1) * sizeof(int32_t));
    (*known)->route_epoch = wiring->route_epoch;
    (*known)->links.count = 0;
    for (int32_t endpoint = 0; endpoint < count; endpoint++)
        list_endpoint(wiring, endpoint, *known);
    return *known;
}
