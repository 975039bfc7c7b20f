/* In a large fabric, a flow and its links have left the cache by the time that it finishes. So the next few are asked
 * for together: each pass goes over them all, and reads only what the earlier passes asked for. */
#include "sim/network/fair/fair.h"
#include "sim/network/fair/state.h"

enum { FLOWS_FETCHED = 48, CLUSTER_FLOWS_FETCHED = 4 };

/* The flows that finish next, and the clusters and clocks that they are found by. */
struct due {
    const struct heap_node *clusters[FLOWS_FETCHED], *clocks[FLOWS_FETCHED];
    const struct fair_flow *flows[FLOWS_FETCHED];
    int32_t cluster_count, clock_count, flow_count;
};

static inline void fetch_link(const struct fair *fair, int32_t link)
{
    prefetch(&fair->links[link], 1);
    prefetch(&fair->network.meter->total_bytes[link], 1);
}

void fair_fetch_links(const struct network *network, const int32_t *links, int32_t count)
{
    for (int32_t i = 0; i < count; i++) {
        prefetch(&FAIR(network)->links[links[i]], 1);
        prefetch(&FAIR(network)->solver.capacities[links[i]], 1);
    }
}

static inline void fetch_flow(const struct fair_flow *flow)
{
    prefetch(flow, offsetof(struct fair_flow, progress) + 1);
}

void fair_fetch_finished(struct progress *const *finished, int32_t count)
{
    for (int32_t i = 0; i < count; i++)
        fetch_flow(FLOW_WITH(progress, finished[i]));
    for (int32_t i = 0; i < count; i++) {
        const struct flow *flow = &FLOW_WITH(progress, finished[i])->flow;
        prefetch(flow->path, 1);
        prefetch(flow->owner, 1);
    }
}

void fair_fetch_first(const struct fair *fair)
{
    struct cluster_place *first = fair->clusters.finishes.count ? clusters_filed_at(&fair->clusters, 0)->first : NULL;
    if (!first)
        return;
    const struct flow *flow = &FLOW_WITH(in_cluster, first)->flow;
    prefetch(flow->owner, 2 * CACHE_LINE);
    prefetch(flow->path->hops, 1);
}

/* Looks as far ahead as gives about half of what there is room for. */
static void list_due(struct fair *fair, int64_t now_ps, struct due *due)
{
    enum { SPAN_MAX_PS = 1000000000 };
    for (;; fair->fetch_span_ps /= 2) {
        uint64_t until_ps = (uint64_t)(fair->fetched_ps = time_add(now_ps, fair->fetch_span_ps));
        due->cluster_count = heap_list_up_to(&fair->clusters.finishes, until_ps, due->clusters, FLOWS_FETCHED);
        due->clock_count =
            heap_list_up_to(&fair->clocks.finishes, until_ps, due->clocks, FLOWS_FETCHED - due->cluster_count);
        int32_t count = due->cluster_count + due->clock_count;
        if (count < FLOWS_FETCHED / 3)
            fair->fetch_span_ps = MIN(2 * fair->fetch_span_ps + 1, SPAN_MAX_PS);
        if (count < FLOWS_FETCHED || !fair->fetch_span_ps)
            return;
    }
}

static void add_flow(struct due *due, const struct fair_flow *flow)
{
    fetch_flow(due->flows[due->flow_count++] = flow);
}

static void list_flows(struct due *due)
{
    for (int32_t i = 0; i < due->cluster_count; i++)
        prefetch(due->clusters[i], sizeof(struct cluster));
    for (int32_t i = 0; i < due->clock_count; i++)
        prefetch(clock_of_node(due->clocks[i]), sizeof(struct clock));
    for (int32_t i = 0; i < due->clock_count; i++) {
        const struct clock *clock = clock_of_node(due->clocks[i]);
        prefetch(&clock->flows.items[clock->flows.count - 1], 1);
    }
    due->flow_count = 0;
    for (int32_t i = 0; i < due->cluster_count; i++) {
        const struct cluster *cluster = (const struct cluster *)due->clusters[i];
        prefetch(cluster->flows.items, CLUSTER_FLOWS_FETCHED * sizeof *cluster->flows.items);
        prefetch(cluster->links.items, CLUSTER_FLOWS_FETCHED * sizeof *cluster->links.items + CACHE_LINE);
        if (cluster->first)
            add_flow(due, FLOW_WITH(in_cluster, cluster->first));
    }
    for (int32_t i = 0; i < due->clock_count; i++) {
        const struct clock *clock = clock_of_node(due->clocks[i]);
        for (int32_t place = clock->flows.count - 1; place >= 0 && due->flow_count < FLOWS_FETCHED; place--)
            add_flow(due, FLOW_WITH(progress, clock->flows.items[place]));
    }
}

static void fetch_for_solver(const struct fair *fair, const struct fair_flow *flow)
{
    const struct path *path = flow->flow.path;
    prefetch(flow->demand.places.items, 1);
    for (const struct hop *hop = path->hops; hop < path->hops + path->contended_count; hop++) {
        prefetch(&fair->solver.links[hop->link], 1);
        prefetch(fair->solver.flows[hop->link].uses.items, 2 * CACHE_LINE);
    }
}

void fair_fetch_due(struct fair *fair, int64_t now_ps)
{
    struct due due;
    list_due(fair, now_ps, &due);
    list_flows(&due);
    const struct fair_flow **end = due.flows + due.flow_count;
    for (const struct fair_flow **flow = due.flows; flow < end; flow++) {
        prefetch((*flow)->flow.owner, 2 * CACHE_LINE);
        prefetch((*flow)->flow.path, CACHE_LINE + 1);
        if (!(*flow)->in_cluster.cluster)
            prefetch(&(*flow)->demand.places, 1);
    }
    for (const struct fair_flow **flow = due.flows; flow < end; flow++)
        prefetch((*flow)->flow.path->hops, CACHE_LINE + 1);
    for (const struct fair_flow **flow = due.flows; flow < end; flow++) {
        const struct path *path = (*flow)->flow.path;
        for (int32_t i = 0; i < path->hop_count; i++)
            fetch_link(fair, path->hops[i].link);
        if (!(*flow)->alone && !(*flow)->in_cluster.cluster)
            fetch_for_solver(fair, *flow);
    }
    if (fair->network.fetch_owners)
        fair->network.fetch_owners((const struct flow *const *)due.flows, due.flow_count);
}
