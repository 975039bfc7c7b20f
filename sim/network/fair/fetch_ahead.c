/* In a large fabric, a flow's links and the flows beside it have left the cache by the time that it finishes. Many
 * finish together, so each pass goes over them all, and reads only what the earlier passes asked for. */
#include "sim/network/fair/fair.h"
#include "sim/network/fair/state.h"

enum { FLOWS_FETCHED = 48, NEIGHBOURS_FETCHED = 2 * FLOWS_FETCHED, FEW_FLOWS = 3 };

static void fetch_link(const struct fair *fair, int32_t link)
{
    prefetch(&fair->solver.flows[link], CACHE_LINE + 1);
    prefetch(&fair->solver.links[link], 1);
    prefetch(&fair->solver.capacities[link], 1);
    prefetch(&fair->links[link], 1);
    prefetch(&fair->clock_of[link], 1);
    prefetch(&fair->fullness[link], 1);
    prefetch(&fair->specs[link], 1);
    prefetch(&fair->network.meter->total_bytes[link], 1);
}

static void fetch_lists(const struct maxmin_flows *flows)
{
    prefetch(flows->uses.items, 1);
    prefetch(flows->held.items, 1);
    prefetch(flows->held_hops.items, 1);
}

void fair_fetch_links(const struct network *network, const int32_t *links, int32_t count)
{
    for (int32_t i = 0; i < count; i++)
        fetch_link(FAIR(network), links[i]);
}

void fair_fetch_finished(struct progress *const *finished, int32_t count)
{
    for (int32_t i = 0; i < count; i++)
        prefetch(finished[i], offsetof(struct fair_flow, demand));
    for (int32_t i = 0; i < count; i++) {
        const struct flow *flow = &FLOW_WITH(progress, finished[i])->flow;
        prefetch(flow->path, 1);
        prefetch(flow->owner, 1);
    }
}

/* Looks as far ahead as gives about half of what there is room for. */
static int32_t list_due_clocks(struct fair *fair, int64_t now_ps, const struct clock **clocks)
{
    enum { SPAN_MAX_PS = 1000000000 };
    for (;; fair->fetch_span_ps /= 2) {
        fair->fetched_ps = time_add(now_ps, fair->fetch_span_ps);
        int32_t count = clocks_list_due(&fair->clocks, fair->fetched_ps, clocks, FLOWS_FETCHED);
        if (count < FLOWS_FETCHED / 3)
            fair->fetch_span_ps = MIN(2 * fair->fetch_span_ps + 1, SPAN_MAX_PS);
        if (count < FLOWS_FETCHED || !fair->fetch_span_ps)
            return count;
    }
}

static int32_t list_due_flows(struct fair *fair, int64_t now_ps, const struct fair_flow **flows)
{
    const struct clock *clocks[FLOWS_FETCHED];
    int32_t clock_count = list_due_clocks(fair, now_ps, clocks), count = 0;
    for (int32_t i = 0; i < clock_count; i++)
        prefetch(clocks[i], sizeof(struct clock) + CACHE_LINE);
    for (int32_t i = 0; i < clock_count; i++)
        prefetch(&clocks[i]->flows.items[clocks[i]->flows.count - 1], 1);
    for (int32_t i = 0; i < clock_count; i++)
        for (int32_t place = clocks[i]->flows.count - 1; place >= 0 && count < FLOWS_FETCHED; place--)
            prefetch(flows[count++] = FLOW_WITH(progress, clocks[i]->flows.items[place]),
                     sizeof(struct fair_flow) + CACHE_LINE);
    return count;
}

static void fetch_links_of(const struct fair *fair, const struct fair_flow *const *flows, int32_t count)
{
    for (int32_t i = 0; i < count; i++) {
        prefetch(flows[i]->flow.owner, 2 * CACHE_LINE);
        prefetch(flows[i]->flow.path, CACHE_LINE + 1);
        prefetch(flows[i]->progress.clock, sizeof(struct clock));
        prefetch(flows[i]->demand.places.items, 1);
        prefetch(flows[i]->demand.hops, 1);
    }
    for (int32_t i = 0; i < count; i++) {
        const struct demand *demand = &flows[i]->demand;
        for (int32_t hop = 0; !flows[i]->alone && hop < demand->hop_count; hop++)
            fetch_link(fair, demand->hops[hop].link);
    }
}

/* Those that share a link of few flows with this one. */
static int32_t add_neighbours(const struct fair *fair, const struct fair_flow *flow,
                              const struct fair_flow **neighbours, int32_t count)
{
    for (int32_t hop = 0; !flow->alone && hop < flow->demand.hop_count; hop++) {
        const struct maxmin_flows *on_link = &fair->solver.flows[flow->demand.hops[hop].link];
        for (int32_t i = 0; on_link->uses.count <= FEW_FLOWS && i < on_link->uses.count; i++)
            if (on_link->uses.items[i].demand != &flow->demand && count < NEIGHBOURS_FETCHED)
                prefetch(neighbours[count++] = FLOW_WITH(demand, on_link->uses.items[i].demand),
                         sizeof(struct fair_flow) + CACHE_LINE);
    }
    return count;
}

void fair_fetch_due(struct fair *fair, int64_t now_ps)
{
    const struct fair_flow *flows[FLOWS_FETCHED], *neighbours[NEIGHBOURS_FETCHED];
    int32_t count = list_due_flows(fair, now_ps, flows), neighbour_count = 0;
    if (!count)
        return;
    fetch_links_of(fair, flows, count);
    for (int32_t i = 0; i < count; i++)
        for (int32_t hop = 0; !flows[i]->alone && hop < flows[i]->demand.hop_count; hop++)
            fetch_lists(&fair->solver.flows[flows[i]->demand.hops[hop].link]);
    for (int32_t i = 0; i < count; i++)
        neighbour_count = add_neighbours(fair, flows[i], neighbours, neighbour_count);
    fetch_links_of(fair, neighbours, neighbour_count);
}
