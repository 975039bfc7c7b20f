/* Joins the tiers' legs into a route, and finds another where that one is missing or must be avoided. */
#include "models/fabric/detours.h"
#include "models/fabric/lone_pair.h"
#include "models/fabric/search.h"
#include "sim/time.h"

void leg_open(struct leg *leg, double share)
{
    struct route *route = leg->route;
    VEC_PUSH(route->arena, &route->paths, (struct route_path){route->links.count, 0, share});
    leg->at = leg->from;
}

void leg_take(struct leg *leg, int32_t link)
{
    struct route *route = leg->route;
    VEC_PUSH(route->arena, &route->links, link);
    route->paths.items[route->paths.count - 1].count++;
    leg->at = leg->fabric->links.items[link].to;
}

void leg_step(struct leg *leg, int32_t node, uint64_t pick)
{
    const struct fabric *fabric = leg->fabric;
    if (leg->broken || node == leg->at)
        return;
    if (tier_is_grid(&fabric->tiers.items[leg->tier]) && node >= fabric->chip_count) {
        leg->broken = true;
        return;
    }
    /* Look from the end that has fewer links. Of those between two nodes, the innermost tier's come first. */
    bool backward = fabric_degree(fabric, node) < fabric_degree(fabric, leg->at);
    int32_t near = backward ? node : leg->at, far = backward ? leg->at : node;
    int32_t first = fabric_first_link_to(fabric, near, far), count = 0;
    for (int32_t out = first; out < fabric->first_out[near + 1] && fabric->out_ends[out] == far; out++) {
        if (fabric->links.items[fabric->out_links[out]].tier != leg->tier)
            break;
        count++;
    }
    ASSERT(count > 0);
    leg_take(leg, fabric->out_links[first + (count > 1 ? (int32_t)(pick % (uint64_t)count) : 0)] ^ backward);
    leg->at = node; /* as it is already, but the next step need not wait for the link to be read */
}

static void clear(struct route *route)
{
    route->paths.count = route->links.count = 0;
}

static void append_links(struct route *route, const struct route *source, const struct route_path *path)
{
    for (int32_t index = 0; index < path->count; index++)
        VEC_PUSH(route->arena, &route->links, source->links.items[path->first + index]);
}

void route_normalise(struct route *route)
{
    double total = 0;
    VEC_EACH(path, &route->paths)
        total += path->share;
    VEC_EACH(path, &route->paths)
        path->share /= total;
}

/* Follows each of the route's paths by each of the leg's or, if that makes too many, by some of them in turn. */
static void extend(struct route *route, const struct route *leg)
{
    struct route *joined = &route->scratch->joined;
    int32_t each = MIN(leg->paths.count, ROUTE_PATHS_MAX / route->paths.count), turn = 0;
    clear(joined);
    VEC_EACH(head, &route->paths) {
        for (int32_t index = 0; index < each; index++) {
            const struct route_path *tail = &leg->paths.items[turn++ % leg->paths.count];
            struct route_path path = {joined->links.count, head->count + tail->count, head->share * tail->share};
            VEC_PUSH(route->arena, &joined->paths, path);
            append_links(joined, route, head);
            append_links(joined, leg, tail);
        }
    }
    if (each < leg->paths.count)
        route_normalise(joined);
    struct route old = *route;
    *route = *joined;
    *joined = old;
}

int32_t fabric_pxn_proxy(const struct fabric *fabric, int32_t from, int32_t to)
{
    if (from == to || MAX(from, to) >= fabric->chip_count)
        return from;
    const struct tier *network = &fabric->tiers.items[fabric_common_tier(fabric, from, to)];
    if (!network->spec.scale_out || network->spec.rails != RAILS_JOINED)
        return from;
    int32_t rails = network->spec.rail_count;
    int32_t proxy = from + tier_position(network, to) % rails - tier_position(network, from) % rails;
    if (proxy == from || proxy >= fabric->chip_count)
        return from;
    const struct tier_spec *between = &fabric->tiers.items[fabric_common_tier(fabric, from, proxy)].spec;
    return between->scale_out || between->kind->pcie ? from : proxy;
}

/* Innermost tier first. False if that needs a chip which a partly filled domain lacks. */
static bool route_by_tiers(const struct leg *whole, int32_t from, int32_t to, bool pxn)
{
    const struct fabric *fabric = whole->fabric;
    /* Working back from the end: a tier that keeps a chip's position is entered from the chip in that position. */
    int32_t stops[FABRIC_TIERS_MAX + 1] = {to}, tiers[FABRIC_TIERS_MAX], count = 0;
    for (; stops[count] != from; count++) {
        tiers[count] = fabric_common_tier(fabric, from, stops[count]);
        const struct tier *tier = &fabric->tiers.items[tiers[count]];
        int32_t shift = tier_keeps_position(tier) ? tier_position(tier, stops[count]) - tier_position(tier, from) : 0;
        stops[count + 1] = (pxn ? fabric_pxn_proxy(fabric, from, stops[count]) : from) + shift;
        if (stops[count + 1] >= fabric->chip_count)
            return false;
    }
    clear(whole->route);
    for (int32_t index = count - 1; index >= 0; index--) {
        struct leg leg = *whole;
        leg.tier = tiers[index];
        leg.detours = fabric->tiers.items[leg.tier].spec.routing == ROUTING_DETOURS ? whole->detours : NULL;
        leg.from = stops[index + 1];
        leg.to = stops[index];
        leg.route = index == count - 1 ? whole->route : &whole->scratch->leg;
        clear(leg.route);
        fabric->tiers.items[leg.tier].spec.kind->route(&leg);
        if (leg.broken)
            return false;
        if (leg.route != whole->route)
            extend(whole->route, leg.route);
    }
    return true;
}

static void reverse(struct route *route)
{
    VEC_EACH(path, &route->paths) {
        int32_t *links = route->links.items + path->first;
        for (int32_t low = 0, high = path->count - 1; low <= high; low++, high--) {
            int32_t link = links[low];
            links[low] = links[high] ^ 1;
            links[high] = link ^ 1;
        }
    }
}

/* The way back mirrors the way there, so that the two chips can send at once. */
static bool route_lone_pair(const struct leg *whole)
{
    struct leg upward = *whole;
    upward.from = MIN(whole->from, whole->to);
    upward.to = MAX(whole->from, whole->to);
    if (!route_max_flow(&upward))
        return false;
    if (upward.from != whole->from)
        reverse(whole->route);
    return true;
}

static bool route_as_usual(const struct leg *whole, bool pxn)
{
    int32_t chips = whole->fabric->chip_count;
    if (whole->from >= chips || whole->to >= chips || whole->from == whole->to)
        return false;
    if (whole->detours && whole->detours->alone && whole->detours->pair && route_lone_pair(whole))
        return true;
    if (route_by_tiers(whole, whole->from, whole->to, pxn))
        return true;
    /* Leaving a partly filled domain is like entering it, backward. */
    if (!route_by_tiers(whole, whole->to, whole->from, false))
        return false;
    reverse(whole->route);
    return true;
}

/* Drops the paths that have a link to avoid. False if none is left. */
static bool keep_healthy(struct route *route, const bool *avoid)
{
    int32_t kept = 0, used = 0;
    VEC_EACH(path, &route->paths) {
        struct route_path moved = {used, 0, path->share};
        while (moved.count < path->count && !avoid[route->links.items[path->first + moved.count]]) {
            route->links.items[used + moved.count] = route->links.items[path->first + moved.count];
            moved.count++;
        }
        if (moved.count == path->count) {
            route->paths.items[kept++] = moved;
            used += moved.count;
        }
    }
    bool dropped = kept < route->paths.count;
    route->paths.count = kept;
    route->links.count = used;
    if (dropped)
        route_normalise(route);
    return kept > 0;
}

bool fabric_route(const struct fabric *fabric, const struct route_request *request, struct route *route)
{
    if (!route->scratch) {
        route->scratch = NEW(route->arena, struct route_scratch);
        route->scratch->leg = route->scratch->joined = (struct route){.arena = route->arena, .scratch = route->scratch};
    }
    struct leg whole = {.fabric = fabric,
                        .from = request->from,
                        .to = request->to,
                        .hash =
                            hash_mix(hash_mix(request->flow_key, (uint64_t)request->from << 32), (uint64_t)request->to),
                        .detours = request->detours,
                        .route = route,
                        .scratch = route->scratch};
    if (route_as_usual(&whole, request->pxn) && (!request->avoid || keep_healthy(route, request->avoid)))
        return true;
    clear(route);
    search_paths(&whole, &(struct search_bounds){.last_tier = FABRIC_TIERS_MAX, .avoid = request->avoid},
                 SPREAD_HASHED);
    return !whole.broken;
}

/* Of two limits, where 0 is none. */
static double lower_limit(double limit, double other)
{
    return limit == 0 || (other > 0 && other < limit) ? other : limit;
}

struct path_cost fabric_path_cost(const struct fabric *fabric, const struct route *route, const struct route_path *path,
                                  double window_padding)
{
    int64_t latency_ps = 0;
    double most = 0, window_bytes = 0;
    for (int32_t hop = 0; hop < path->count; hop++) {
        const struct fabric_link *link = &fabric->links.items[route->links.items[path->first + hop]];
        const struct tier_spec *spec = &fabric->tiers.items[link->tier].spec;
        bool forwarded = hop > 0 && link->from < fabric->chip_count;
        latency_ps = time_add(latency_ps, link->latency_ps + (forwarded ? spec->forward_latency_ps : 0));
        most = lower_limit(most, forwarded ? (double)spec->forward_bytes_per_s : 0);
        window_bytes = lower_limit(window_bytes, spec->window_bytes);
    }
    if (window_bytes > 0 && latency_ps > 0)
        most =
            lower_limit(most, MAX(window_bytes * (1 + window_padding) * path->share / (2 * time_to_s(latency_ps)), 1));
    return (struct path_cost){latency_ps, (uint64_t)MIN(most, 1e15)};
}
