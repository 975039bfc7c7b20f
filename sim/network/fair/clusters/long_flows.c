#include "sim/network/fair/clusters/long_flows.h"

#include <string.h>

/* They outlast so many of the cluster's horizons, even at its top level. Fewer flows than this are not worth a log. */
enum { LONG_HORIZONS = 8, LONG_FLOWS_MIN = 32 };

static inline bool is_long(const struct cluster_flow *flow, uint128 least_work)
{
    return (flow->work > least_work) & (flow->limit >= RATE_UNBOUNDED);
}

void long_flows_pick(struct arena *arena, struct cluster *cluster, const uint64_t *levels, uint64_t top_level)
{
    uint128 long_work = (uint128)top_level * cluster->horizon_ps * LONG_HORIZONS;
    int32_t count = 0;
    VEC_EACH(flow, &cluster->flows)
        count += is_long(flow, long_work);
    if (count < LONG_FLOWS_MIN || count == cluster->flows.count)
        return;
    struct solve_log *log = cluster->log = cluster->log ? cluster->log : NEW(arena, struct solve_log);
    uint128 least_work = ~(uint128)0;
    const struct cluster_flow *flows = cluster->flows.items;
    for (int32_t index = 0, later = count; index < count; index++) {
        if (!is_long(&flows[index], long_work)) {
            while (!is_long(&flows[later], long_work))
                later++;
            cluster_swap_flows(cluster, index, later);
        }
        least_work = MIN(least_work, flows[index].work);
    }
    cluster->long_count = count;
    log->least_work = least_work;
    log->top_rate = top_level;
    log->latest = log->solves;
    memmove(log->latest->levels, levels, (size_t)cluster->links.count * sizeof *levels);
}

static inline uint64_t rate_in(const struct logged_solve *solve, const struct cluster_flow *flow)
{
    return MIN(solve->levels[flow->hops[0].link], solve->levels[flow->hops[1].link]);
}

static inline void catch_up(const struct solve_log *log, struct cluster_flow *flow)
{
    uint128 work = flow->work;
    uint64_t earlier_rate = flow->earlier_rate;
    for (const struct logged_solve *solve = log->solves; solve < log->latest; solve++) {
        earlier_rate = rate_in(solve, flow);
        work -= (uint128)earlier_rate * solve->lasted_ps;
    }
    flow->work = work;
    flow->earlier_rate = earlier_rate;
    flow->rate = rate_in(log->latest, flow);
}

void long_flows_catch_up(struct cluster *cluster)
{
    for (int32_t index = 0; index < cluster->long_count; index++)
        catch_up(cluster->log, &cluster->flows.items[index]);
    cluster->long_count = 0;
}

struct pace long_flow_pace(const struct cluster *cluster, const struct cluster_flow *flow, int64_t now_ps)
{
    struct cluster_flow copy = *flow;
    catch_up(cluster->log, &copy);
    return cluster_flow_pace(cluster, &copy, now_ps);
}

uint64_t long_flow_earlier_rate(const struct cluster *cluster, const struct cluster_flow *flow, int64_t now_ps)
{
    const struct solve_log *log = cluster->log;
    if (cluster->set_ps < now_ps)
        return rate_in(log->latest, flow);
    return log->latest > log->solves ? rate_in(log->latest - 1, flow) : flow->earlier_rate;
}
