#include "models/runtime/shortcuts/signature.h"

#include "models/runtime/conditions.h"

/* `numbers` has each link's place among the wiring's. */
static uint64_t hash_path(uint64_t hash, const struct wire_path *wire_path, const int32_t *numbers)
{
    const struct path *path = &wire_path->path;
    hash = HASH_OF(hash, hash_bits(wire_path->share_so_far), (uint64_t)path->latency_ps, path->max_bytes_per_s,
                   (uint64_t)path->hop_count, (uint64_t)path->contended_count);
    for (const struct hop *hop = path->hops; hop < path->hops + path->hop_count; hop++)
        hash = hash_mix(hash, pair_key(numbers[hop->link], hop->weight));
    return hash;
}

static uint64_t hash_range(uint64_t hash, const struct wiring *wiring, struct index_range range)
{
    for (int32_t i = 0; i < range.count; i++)
        hash = hash_mix(hash, (uint64_t)wiring->indexes[range.first + i]);
    return hash_mix(hash, (uint64_t)range.count);
}

static uint64_t hash_wire(const struct wiring *wiring, const struct wire *wire)
{
    uint64_t hash = HASH_OF(lane_sizes_hash(wiring->request.plan, wire->lane), pair_key(wire->count, wire->blockers),
                            pair_key(wire->from_endpoint, wire->to_endpoint), (uint64_t)wire->stands_for,
                            (uint64_t)wire->before_ps, hash_bits(wire->padding));
    hash = hash_range(hash, wiring, wire->leaders);
    hash = hash_range(hash, wiring, wire->after_left);
    hash = hash_range(hash, wiring, wire->after_arrived);
    for (int32_t i = 0; i < wire->path_count; i++)
        hash = hash_path(hash, &wire->paths[i], wiring->view->marks);
    return hash;
}

/* Chunks that reach a queue together are ordered by their links' numbers, so with queues no two wirings are alike. */
uint64_t wiring_signature(const struct run *run, struct wiring *wiring)
{
    const int32_vec *links = wiring_links(wiring);
    uint64_t hash = HASH_OF((uint64_t)wiring->request.plan->launch_ps, (uint64_t)wiring->request.endpoint_count);
    if (run->view.lossless)
        hash = HASH_OF(hash, (uintptr_t)wiring, wiring->route_epoch);
    for (int32_t i = 0; i < links->count; i++) {
        run->view.marks[links->items[i]] = i;
        hash = hash_mix(hash, hash_bits(conditions_bandwidth(run->conditions, links->items[i])));
    }
    VEC_EACH(wire, &wiring->wires)
        hash = hash_mix(hash, hash_wire(wiring, wire));
    VEC_EACH(link, links)
        run->view.marks[*link] = 0;
    return hash;
}
