#include "sim/network/fair/sharing.h"

static void add_demand(struct fair *fair, struct fair_flow *flow, const struct path *path)
{
    flow->demand.hops = path->hops;
    flow->demand.hop_count = path->contended_count;
    flow->demand.limit = limit_of(path);
    maxmin_add(&fair->solver, &flow->demand);
}

static void stop_being_alone(struct fair *fair, struct fair_flow *flow)
{
    const struct path *path = flow->flow.path;
    flow->alone = false;
    for (int32_t i = 0; i < path->contended_count; i++)
        fair->links[path->hops[i].link].alone = NULL;
}

static void tell_solver_of(struct fair *fair, struct fair_flow *flow)
{
    stop_being_alone(fair, flow);
    add_demand(fair, flow, flow->flow.path);
}

static void dissolve(struct fair *fair, const struct cluster *cluster)
{
    while (cluster->flows.count) {
        struct fair_flow *flow = FLOW_WITH(in_cluster, cluster->flows.items[cluster->flows.count - 1].place);
        struct pace pace = latest_pace(flow);
        cluster_remove(&fair->clusters, &flow->in_cluster);
        clocks_join_steady(&fair->clocks, &flow->progress, &pace);
        add_demand(fair, flow, flow->flow.path);
    }
}

inline void sharing_tell_solver(struct fair *fair, int32_t link)
{
    if (fair->links[link].alone)
        tell_solver_of(fair, fair->links[link].alone);
    else if (fair->links[link].place.cluster)
        dissolve(fair, fair->links[link].place.cluster);
}

static struct cluster *add_to_cluster(struct fair *fair, struct cluster *cluster, struct fair_flow *flow,
                                      const struct path *path, const struct pace *pace)
{
    struct demand demand = {path->hops, path->contended_count, .limit = limit_of(path)};
    return cluster_add(&fair->clusters, cluster, &flow->in_cluster, &demand, pace);
}

static struct cluster *add_lone_flow(struct fair *fair, struct cluster *cluster, struct fair_flow *flow)
{
    struct pace pace = latest_pace(flow);
    if (!(cluster = add_to_cluster(fair, cluster, flow, flow->flow.path, &pace)))
        return NULL;
    clocks_leave(&fair->clocks, &flow->progress);
    stop_being_alone(fair, flow);
    return cluster;
}

/* Puts the flow into one cluster with all that are on its links. False if some are the solver's, or too many. */
static bool enter_cluster(struct fair *fair, struct fair_flow *flow, const struct path *path, const struct pace *pace)
{
    struct cluster *cluster = NULL;
    for (const struct hop *hop = path->hops, *end = hop + path->contended_count; hop < end; hop++) {
        const struct fair_link *link = &fair->links[hop->link];
        struct cluster *other = link->place.cluster;
        if (!link->flow_count || (other && other == cluster))
            continue;
        if (other)
            cluster = cluster ? cluster_merge(&fair->clusters, cluster, other) : other;
        else
            cluster = link->alone ? add_lone_flow(fair, cluster, link->alone) : NULL;
        if (!cluster)
            return false;
    }
    return add_to_cluster(fair, cluster, flow, path, pace);
}

/* A watcher hears of rates only from the solver. */
void sharing_enter(struct fair *fair, struct fair_flow *flow, const struct path *path, const struct pace *pace)
{
    const struct hop *end = path->hops + path->contended_count;
    flow->alone = false;
    if (fair->on_rate || !path->contended_count || !enter_cluster(fair, flow, path, pace)) {
        if (pace->rate || pace->earlier_rate)
            clocks_join_steady(&fair->clocks, &flow->progress, pace);
        else
            flow->progress = (struct progress){pace->work, &fair->stopped, .joined_ps = pace->time_ps};
        for (const struct hop *hop = path->hops; hop < end; hop++)
            sharing_tell_solver(fair, hop->link);
        add_demand(fair, flow, path);
    }
    for (const struct hop *hop = path->hops; hop < end; hop++)
        fair->links[hop->link].flow_count++;
    fair->network.unsettled = true;
}

static void leave_clock(struct fair *fair, struct fair_flow *flow)
{
    if (flow->progress.clock != &fair->stopped)
        clocks_leave(&fair->clocks, &flow->progress);
}

void sharing_leave(struct fair *fair, struct fair_flow *flow)
{
    if (flow->in_cluster.cluster) {
        cluster_remove(&fair->clusters, &flow->in_cluster);
        return;
    }
    leave_clock(fair, flow);
    if (!flow->alone)
        maxmin_remove(&fair->solver, &flow->demand);
}

/* Moves the flow to its bottleneck's clock, or at its ceiling to a steady one. */
static void change_clock(struct fair *fair, struct fair_flow *flow, int64_t now_ps)
{
    const struct clock *clock = flow->progress.clock;
    int32_t link = flow->demand.bottleneck;
    if (link == NO_LINK ? clock->steady && clock->rate == flow->demand.ceiling : clock == fair->clock_of[link])
        return;
    struct pace pace = progress_at(&flow->progress, now_ps);
    pace.rate = *flow->demand.rate;
    leave_clock(fair, flow);
    if (link == NO_LINK)
        clocks_join_steady(&fair->clocks, &flow->progress, &pace);
    else
        clocks_join(&fair->clocks, &fair->clock_of[link], &flow->progress, &pace);
}

static void tell_watcher_of_changes(const struct fair *fair)
{
    VEC_EACH(demand, &fair->solver.moved)
        if (*demand)
            tell_watcher(fair, FLOW_WITH(demand, *demand));
    VEC_EACH(link, &fair->solver.releveled)
        VEC_EACH(held, &fair->solver.flows[*link].held)
            tell_watcher(fair, FLOW_WITH(demand, held->demand));
}

static void repair(struct fair *fair, int64_t now_ps)
{
    struct maxmin *solver = &fair->solver;
    maxmin_solve(solver);
    VEC_EACH(demand, &solver->moved)
        if (*demand)
            change_clock(fair, FLOW_WITH(demand, *demand), now_ps);
    VEC_EACH(link, &solver->releveled)
        if (fair->clock_of[*link])
            clocks_set_rate(&fair->clocks, fair->clock_of[*link], now_ps, solver->links[*link].level);
    if (fair->on_rate)
        tell_watcher_of_changes(fair);
    maxmin_clear_changes(solver);
}

void sharing_solve(struct fair *fair, int64_t now_ps)
{
    struct clusters *clusters = &fair->clusters;
    if (clusters->unsolved.count) {
        clusters_solve(clusters, now_ps);
        fair->network.out_of_range |= clusters->out_of_range;
        while (clusters->wasteful.count)
            dissolve(fair, clusters->wasteful.items[--clusters->wasteful.count]);
    }
    if (maxmin_is_stale(&fair->solver))
        repair(fair, now_ps);
}
