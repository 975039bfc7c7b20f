/* Gives the flows of the clusters that have changed their rates, and finds which will finish first. */
#include "sim/network/fair/clusters/known_levels.h"
#include "sim/network/fair/clusters/long_flows.h"

/* In flows. The second is one more than an all-to-all of eight ranks has. */
enum { PAIR_WEIGHTS_FROM = 16, LONG_FLOWS_FROM = 57 };

static void count_pairs(struct clusters *clusters, struct cluster *cluster)
{
    VEC_EACH(flow, &cluster->flows)
        if (flow->hop_count > 2)
            return;
    cluster->pairs = cluster->pairs ? memset(cluster->pairs, 0, sizeof *cluster->pairs)
                                    : NEW_ALIGNED(clusters->arena, struct link_pairs, 1);
    cluster->has_pair_weights = true;
    cluster->shape = 0;
    VEC_EACH(flow, &cluster->flows)
        cluster_count_flow(cluster, flow, 1);
    for (int32_t i = 0; i < cluster->link_count; i++)
        cluster->shape += shape_of_link(cluster, cluster->order[i]);
    if (!clusters->known)
        clusters->known = NEW_ALIGNED(clusters->arena, struct known_levels, 1);
}

static inline uint64_t rate_by(const struct cluster_flow *flow, const uint64_t *levels, bool has_two_hops)
{
    uint64_t rate = MIN(levels[flow->hops[0].link], levels[flow->hops[1].link]);
    for (int32_t i = 2; !has_two_hops && i < flow->hop_count; i++)
        rate = MIN(rate, levels[flow->hops[i].link]);
    return MIN(rate, flow->limit);
}

/* Returns the sooner of that time and the one that the flow takes, and keeps the cluster's `first`. */
static __attribute__((noinline)) uint64_t sooner_ps(struct cluster *cluster, const struct cluster_flow *flow,
                                                    uint64_t first_ps)
{
    uint128 served = (uint128)flow->rate * first_ps;
    if (flow->work > served || !flow->rate)
        return first_ps;
    cluster->first = flow->work + flow->rate > served ? NULL : flow->place;
    return cluster->first ? (uint64_t)work_duration_ps(flow->work, flow->rate) : first_ps;
}

/* Brings the flows that are not long up to the present, and gives them their rates; none has finished. Returns how long
 * the first then takes, or `first_ps` if that is less. The newest are the likeliest to be it, and the rest then need no
 * division. */
static inline __attribute__((always_inline)) int64_t
set_rates(struct cluster *cluster, const uint64_t *levels, uint64_t elapsed_ps, bool has_two_hops, uint64_t first_ps)
{
    cluster->first = NULL;
    const struct cluster_flow *start = cluster->flows.items + cluster->long_count;
    for (struct cluster_flow *flow = cluster->flows.items + cluster->flows.count; flow > start;) {
        flow--;
        if (elapsed_ps) {
            flow->earlier_rate = flow->rate;
            flow->work -= (uint128)flow->rate * elapsed_ps;
        }
        flow->rate = rate_by(flow, levels, has_two_hops);
        if (__builtin_expect((uint64_t)(flow->work >> 64) <= (uint64_t)((uint128)flow->rate * first_ps >> 64), 0))
            first_ps = sooner_ps(cluster, flow, first_ps);
    }
    return (int64_t)first_ps;
}

/* For flows of two hops that are up to date. */
static int64_t find_horizon(struct cluster *cluster, const uint64_t *levels)
{
    int64_t first_ps = set_rates(cluster, levels, 0, true, TIME_NEVER);
    cluster->horizon_ps = (uint64_t)first_ps;
    return first_ps;
}

/* Of so many flows few finish within the horizon, which grows when none does and otherwise shrinks. */
static int64_t set_many_rates(struct cluster *cluster, const uint64_t *levels, uint64_t elapsed_ps)
{
    enum { SHRINKAGE = 32 };
    if (!elapsed_ps)
        return set_rates(cluster, levels, 0, true, TIME_NEVER);
    int64_t first_ps = set_rates(cluster, levels, elapsed_ps, true, cluster->horizon_ps);
    if ((uint64_t)first_ps == cluster->horizon_ps)
        return find_horizon(cluster, levels);
    cluster->horizon_ps -= cluster->horizon_ps / SHRINKAGE;
    return first_ps;
}

/* This and the next return how long the first flow takes. */
static int64_t solve_by_pairs(struct clusters *clusters, struct cluster *cluster, uint64_t elapsed_ps)
{
    enum { SOLVES_PER_PICK = 4 };
    struct solve_log *log = cluster->long_count ? cluster->log : NULL;
    uint64_t unlogged[CLUSTER_LINKS_MAX], *levels = log ? solve_log_add(log, elapsed_ps) : unlogged;
    uint64_t top_level = cluster_recall_levels(clusters->known, cluster, levels);
    int64_t first_ps = set_many_rates(cluster, levels, elapsed_ps);
    if (log) {
        log->top_rate = top_level;
        bool may_finish = long_flows_may_finish(log, first_ps);
        if (!may_finish && !solve_log_is_full(log))
            return first_ps;
        long_flows_catch_up(cluster);
        first_ps = may_finish ? find_horizon(cluster, levels) : first_ps;
    }
    bool is_turn = log || cluster->solves % SOLVES_PER_PICK == SOLVES_PER_PICK - 1;
    if (cluster->flows.count >= LONG_FLOWS_FROM && elapsed_ps && is_turn)
        long_flows_pick(clusters->arena, cluster, levels, top_level);
    return first_ps;
}

static int64_t solve_by_flows(struct cluster *cluster, uint64_t elapsed_ps)
{
    uint64_t levels[CLUSTER_LINKS_MAX];
    if (cluster->long_count)
        long_flows_catch_up(cluster);
    cluster_find_levels(cluster, levels);
    return set_rates(cluster, levels, elapsed_ps, false, TIME_NEVER);
}

static void solve(struct clusters *clusters, struct cluster *cluster, int64_t now_ps)
{
    uint64_t elapsed_ps = (uint64_t)(now_ps - cluster->set_ps);
    if (!cluster->has_pair_weights && cluster->flows.count >= PAIR_WEIGHTS_FROM)
        count_pairs(clusters, cluster);
    int64_t finish_ps = time_add(now_ps, cluster->has_pair_weights ? solve_by_pairs(clusters, cluster, elapsed_ps)
                                                                   : solve_by_flows(cluster, elapsed_ps));
    cluster->set_ps = now_ps;
    for (int32_t i = 0; finish_ps == TIME_NEVER && i < cluster->flows.count; i++)
        clusters->out_of_range |= cluster->flows.items[i].rate > 0;
    heap_set(clusters->arena, &clusters->finishes, &cluster->node, (uint64_t)finish_ps);
}

/* A repair costs as much as solving a few flows afresh, and a few more for each that it moves. A flow that is held by
 * a link, in a cluster of so many that it has pair weights, costs next to nothing. The periods are powers of two. */
static inline bool is_wasteful(struct cluster *cluster)
{
    enum {
        REPAIR_COST = 3,
        MOVE_COST = 3,
        SOLVES_PER_SAMPLE = 4,
        SOLVES_PER_SAMPLE_IF_SAVING = 32,
        SAVINGS_MAX = 500,
        WASTED_SOLVES = 2
    };
    int32_t period = cluster->waste > -SAVINGS_MAX / 2 ? SOLVES_PER_SAMPLE : SOLVES_PER_SAMPLE_IF_SAVING;
    if (cluster->flows.count <= REPAIR_COST || cluster->solves++ & (period - 1) || cluster->long_count)
        return false;
    int32_t waste = cluster->waste - REPAIR_COST;
    VEC_EACH(flow, &cluster->flows)
        waste +=
            (!cluster->has_pair_weights || flow->rate == flow->limit) - MOVE_COST * (flow->rate != flow->earlier_rate);
    cluster->waste = MAX(waste, -SAVINGS_MAX);
    return waste > WASTED_SOLVES * cluster->flows.count;
}

void clusters_solve(struct clusters *clusters, int64_t now_ps)
{
    for (int32_t i = 0; i < clusters->unsolved.count; i++) {
        struct cluster *cluster = clusters->unsolved.items[i];
        if (cluster->flows.count) {
            cluster_split_if_loose(clusters, cluster);
            solve(clusters, cluster, now_ps);
            if (is_wasteful(cluster))
                VEC_PUSH(clusters->arena, &clusters->wasteful, cluster);
        }
        cluster->unsolved = false;
    }
    clusters->unsolved.count = 0;
}
