/* Links mostly fill in the order that they did last time. So each round divides for that order's next link alone, and
 * only multiplies to see that none of the others comes first. */
#include "sim/network/fair/cluster_levels.h"

/* By link: what the flows that still rise have to share. */
struct shares {
    uint64_t left[CLUSTER_LINKS_MAX], weight[CLUSTER_LINKS_MAX];
};

/* The links that have not filled: a stretch of the cluster's `order`. */
struct open_links {
    uint8_t *first, *end;
};

static inline void swap(uint8_t *one, uint8_t *other)
{
    uint8_t link = *one;
    *one = *other;
    *other = link;
}

/* Brings the links that fill next to the front, and returns their end. The first must have a flow that rises. */
static inline uint8_t *order_lowest(const struct shares *shares, struct open_links open, uint64_t *level)
{
    uint8_t *tied_end = open.first + 1;
    uint64_t above = shares->left[*open.first] / shares->weight[*open.first] + 1;
    for (uint8_t *next = tied_end; next < open.end; next++) {
        size_t link = *next;
        if (__builtin_expect(shares->left[link] >= above * shares->weight[link], 1))
            continue;
        uint64_t own = shares->left[link] / shares->weight[link] + 1;
        tied_end = own < above ? open.first : tied_end;
        above = own;
        swap(tied_end++, next);
    }
    *level = above - 1;
    return tied_end;
}

static inline void stop_flow(struct shares *shares, const struct cluster_flow *flow, uint64_t rate)
{
    for (const struct cluster_hop *hop = flow->hops, *end = hop + flow->hop_count; hop < end; hop++) {
        size_t link = hop->link;
        uint64_t weight = hop->weight;
        shares->weight[link] -= weight;
        shares->left[link] -= rate * weight;
    }
}

/* Stops the rising flows whose limits are below the level, and returns those. Sets the lowest limit of the others. */
static uint128 stop_at_limits(const struct cluster *cluster, struct shares *shares, uint128 rising, uint64_t level,
                              uint64_t *lowest_limit)
{
    *lowest_limit = RATE_UNBOUNDED;
    uint128 stopped = 0;
    while (rising) {
        uint128 before = rising;
        const struct cluster_flow *flow = &cluster->flows.items[take_lowest_bit(&rising)];
        if (flow->limit >= level) {
            *lowest_limit = MIN(*lowest_limit, flow->limit);
        } else {
            stop_flow(shares, flow, flow->limit);
            stopped |= before ^ rising;
        }
    }
    return stopped;
}

static inline void fill_by_flows(const struct cluster *cluster, struct shares *shares, struct open_links open,
                                 uint128 rising, uint64_t *levels)
{
    for (uint64_t lowest_limit = cluster->lowest_limit, level; rising;) {
        while (!shares->weight[*open.first])
            open.first++;
        const uint8_t *tied_end = order_lowest(shares, open, &level);
        uint128 stopped = level > lowest_limit ? stop_at_limits(cluster, shares, rising, level, &lowest_limit) : 0;
        if (stopped) {
            rising ^= stopped;
            continue;
        }
        for (; open.first < tied_end; open.first++) {
            levels[*open.first] = level;
            stopped |= cluster->links.items[*open.first].flows;
        }
        stopped &= rising;
        for (rising ^= stopped; rising && stopped;)
            stop_flow(shares, &cluster->flows.items[take_lowest_bit(&stopped)], level);
    }
}

/* Reads no flow, and so stops short of the lowest limit. Returns the first link that is still open. */
static inline uint8_t *fill_by_pairs(const struct cluster *cluster, struct shares *shares, struct open_links open,
                                     uint64_t *levels)
{
    while (open.first < open.end) {
        if (!shares->weight[*open.first]) {
            open.first++;
            continue;
        }
        uint64_t level;
        uint8_t *tied_end = order_lowest(shares, open, &level);
        if (level > cluster->lowest_limit)
            break;
        for (; open.first < tied_end; open.first++) {
            const uint16_t *weights = cluster->pair_weights[*open.first];
            levels[*open.first] = level;
            for (const uint8_t *next = tied_end; next < open.end; next++) {
                size_t link = *next;
                uint64_t weight = weights[link];
                shares->weight[link] -= weight;
                shares->left[link] -= level * weight;
            }
        }
    }
    return open.first;
}

/* As on a link that a few of a library's channels share. */
static inline bool limits_come_first(const struct cluster *cluster)
{
    if (cluster->highest_limit >> CLUSTER_CAPACITY_BITS)
        return false;
    VEC_EACH(link, &cluster->links)
        if (link->weight * cluster->highest_limit > link->capacity)
            return false;
    return true;
}

void cluster_find_levels(struct cluster *cluster, uint64_t *levels)
{
    const struct cluster_link *links = cluster->links.items;
    struct shares shares;
    for (int32_t link = 0, count = cluster->links.count; link < count; link++) {
        shares.left[link] = links[link].capacity;
        shares.weight[link] = links[link].weight;
        levels[link] = RATE_UNBOUNDED;
    }
    if (limits_come_first(cluster))
        return;
    struct open_links open = {cluster->order, cluster->order + cluster->link_count};
    uint128 rising = cluster_all_flows(cluster);
    if (cluster->has_pair_weights) {
        if ((open.first = fill_by_pairs(cluster, &shares, open, levels)) == open.end)
            return;
        for (const uint8_t *link = cluster->order; link < open.first; link++)
            rising &= ~links[*link].flows;
    }
    fill_by_flows(cluster, &shares, open, rising, levels);
}
