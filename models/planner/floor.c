#include "models/planner/floor.h"

#include "sim/time.h"

#include <math.h>

struct load {
    int32_t link;
    double bytes;
};

/* What one member's messages put on the links that touch its chip. */
struct tally {
    const struct fabric *fabric;
    int32_t chip;
    struct route route;
    VEC(struct load) loads;
};

static void add_load(struct tally *tally, int32_t index, double bytes)
{
    const struct fabric_link *link = &tally->fabric->links.items[index];
    const struct tier_spec *spec = &tally->fabric->tiers.items[link->tier].spec;
    /* Which link a hash picks is not known here. Under a switch, a chip has only one. */
    if ((link->from != tally->chip && link->to != tally->chip) ||
        (spec->routing == ROUTING_ECMP && (spec->kind->direct || spec->kind->irregular)))
        return;
    VEC_EACH(load, &tally->loads) {
        if (load->link == index) {
            load->bytes += bytes;
            return;
        }
    }
    VEC_PUSH(tally->route.arena, &tally->loads, (struct load){index, bytes});
}

static void add_route(struct tally *tally, const struct route_request *ends, double bytes)
{
    if (!fabric_route(tally->fabric, ends, &tally->route))
        return;
    VEC_EACH(path, &tally->route.paths)
        for (int32_t hop = 0; hop < path->count; hop++)
            add_load(tally, tally->route.links.items[path->first + hop], bytes * path->share);
}

static int32_t node_of(const struct plan_request *request, const struct plan *plan, int32_t end)
{
    return end < plan->member_count ? request->chips[end] : plan->relays.items[end - plan->member_count];
}

static double padded_bytes(const struct plan *plan, const struct lane *lane)
{
    double bytes = 0;
    for (int32_t k = 0; k < lane->count; k++)
        bytes += floor((double)lane_span(lane, k).length * plan->element_bytes * (1 + lane->cost.padding));
    return bytes;
}

static struct floor work_out(struct arena *arena, const struct plan_request *request, int32_t member)
{
    struct plan plan = {0};
    if (!plan_build(arena, request, &plan, &(struct error){0}))
        return (struct floor){0};
    struct tally tally = {request->system->fabric, request->chips[member], .route.arena = arena};
    double longest_s = 0;
    VEC_EACH(lane, &plan.lanes) {
        if (lane->count == 0 || lane->from == lane->to || (lane->from != member && lane->to != member))
            continue;
        double bytes = padded_bytes(&plan, lane);
        int32_t from = node_of(request, &plan, lane->from), to = node_of(request, &plan, lane->to);
        /* Which of its links PXN takes depends on where the job's other ranks are. */
        if (plan.pxn && lane->from == member && fabric_pxn_proxy(tally.fabric, from, to) != from)
            continue;
        add_route(&tally, &(struct route_request){from, to, .detours = plan.detours}, bytes * lane->copies);
        if (lane->cost.max_bytes_per_s > 0 && tally.route.paths.count == 1)
            longest_s = fmax(longest_s, bytes / (double)lane->cost.max_bytes_per_s);
    }
    VEC_EACH(load, &tally.loads)
        longest_s = fmax(longest_s, load->bytes / (double)tally.fabric->links.items[load->link].bytes_per_s);
    return (struct floor){time_to_s(plan.launch_ps) + longest_s, plan.together};
}

static const void *recall(struct floors *floors, uint64_t key)
{
    pthread_mutex_lock(&floors->lock);
    const void *known = map_get(&floors->known, key);
    pthread_mutex_unlock(&floors->lock);
    return known;
}

static void remember(struct floors *floors, uint64_t key, const void *answer, size_t size)
{
    pthread_mutex_lock(&floors->lock);
    *map_slot(floors->arena, &floors->known, key) = arena_copy(floors->arena, answer, 1, size);
    pthread_mutex_unlock(&floors->lock);
}

struct floor floor_of_call(struct floors *floors, uint64_t key, const struct plan_request *request, int32_t member)
{
    const struct floor *known = recall(floors, key);
    if (known)
        return *known;
    struct arena *arena = arena_create(NULL);
    struct floor found = work_out(arena, request, member);
    arena_destroy(arena);
    remember(floors, key, &found, sizeof found);
    return found;
}

static enum dispatch_mode choose_dispatch(struct floors *floors, const struct training *training,
                                          const struct build_context *context)
{
    uint64_t key = hash_text(0, "dispatch");
    for (int32_t member = 0; member < training->parallel.ep; member++)
        key = hash_mix(key, (uint64_t)context_chip(context, member * training->parallel.etp));
    const enum dispatch_mode *known = recall(floors, key);
    if (known)
        return *known;
    enum dispatch_mode chosen = routing_choose_dispatch(training, context);
    remember(floors, key, &chosen, sizeof chosen);
    return chosen;
}

struct training floors_settle(struct floors *floors, const struct training *given, const struct build_context *context)
{
    struct training training = *given;
    training.routing.dispatch = choose_dispatch(floors, given, context);
    return training;
}
