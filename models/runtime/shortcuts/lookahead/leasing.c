#include "models/runtime/shortcuts/lookahead/leasing.h"

#include "models/runtime/shortcuts/outcomes.h"

/* By contended link of the wiring, the one endpoint that it serves. Null if one serves several. */
static const int32_t *find_link_users(struct wiring *wiring, uint64_t *key)
{
    const int32_vec *links = wiring_links(wiring);
    int32_t *marks = wiring->view->marks, *users = NEW_ARRAY(wiring->arena, int32_t, wiring->contended_count);
    bool apart = true;
    VEC_EACH(wire, &wiring->wires)
        for (const struct wire_path *path = wire->paths; path && path < wire->paths + wire->path_count; path++)
            for (int32_t hop = 0; hop < path->path.contended_count; hop++) {
                int32_t *mark = &marks[path->path.hops[hop].link];
                int32_t endpoint = hop == 0 && wire->from_endpoint >= 0 ? wire->from_endpoint : wire->to_endpoint;
                apart &= endpoint >= 0 && (!*mark || *mark == endpoint + 1);
                *mark = endpoint + 1;
            }
    *key = 1;
    for (int32_t i = 0; i < wiring->contended_count; i++) {
        users[i] = marks[links->items[i]] - 1;
        marks[links->items[i]] = 0;
        *key += hash_mix(0, pair_key(links->items[i], users[i]));
    }
    return apart ? users : NULL;
}

bool lease_links(struct claims *claims, struct holder *holder, uint64_t *held_key, struct wiring *wiring)
{
    struct leasing *leasing = &wiring->memo->leasing;
    wiring_refresh(wiring);
    if (!leasing->users || leasing->route_epoch != wiring->route_epoch) {
        leasing->users = wiring->request.plan->all_needed ? find_link_users(wiring, &leasing->key) : NULL;
        leasing->route_epoch = wiring->route_epoch;
    }
    leasing->refused = !leasing->users;
    for (int32_t i = 0; !leasing->refused && leasing->key != *held_key && i < wiring->contended_count; i++) {
        struct claim *claim = &claims->links[wiring->links.items[i]];
        if (!claims_take(claims, holder, wiring->links.items[i]))
            return false;
        leasing->refused = claim->endpoint >= 0 && claim->endpoint != leasing->users[i];
        claim->endpoint = claim->endpoint < 0 ? leasing->users[i] : claim->endpoint;
    }
    if (leasing->refused)
        return false;
    leasing->ticket = holder->ticket;
    *held_key = leasing->key;
    return true;
}
