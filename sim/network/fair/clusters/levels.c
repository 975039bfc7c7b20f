/* Links mostly fill in the order that they did last time. So each round divides for that order's next link alone, and
 * only multiplies to see that none of the others comes first. */
#include "sim/network/fair/clusters/levels.h"

/* The links that have not filled: a stretch of the cluster's `order`. */
struct open_links {
    uint8_t *first, *end;
};

/* Flows that have stopped at one rate, and are yet to be taken out of the links' shares. */
struct stopped {
    const uint16_t *weights; /* by link */
    uint64_t each;           /* the share of a weight of 1 */
};

static const struct stopped none_stopped = {(const uint16_t[CLUSTER_LINKS_MAX]){0}, 0};

static inline uint64_t take_out(uint64_t *shares, size_t link, struct stopped stopped)
{
    return shares[link] -= stopped.each * stopped.weights[link];
}

static inline uint64_t level_of(uint64_t share)
{
    return share_capacity(share) / share_weight(share);
}

/* Brings the links that fill next to the front, and returns their end. The first must have a flow that rises; on the
 * way, this takes the stopped flows out of the others. */
static inline uint8_t *order_lowest(uint64_t *shares, struct open_links open, struct stopped stopped, uint64_t *level)
{
    uint8_t *tied_end = open.first + 1;
    uint64_t above = level_of(shares[*open.first]) + 1;
    for (uint8_t *next = tied_end; next < open.end; next++) {
        uint8_t link = *next;
        uint64_t share = take_out(shares, link, stopped);
        if (__builtin_expect(share_capacity(share) >= above * share_weight(share), 1))
            continue;
        uint64_t own = level_of(share) + 1;
        tied_end = own < above ? open.first : tied_end;
        above = own;
        *next = *tied_end;
        *tied_end++ = link;
    }
    *level = above - 1;
    return tied_end;
}

static inline void stop_flow(uint64_t *shares, const struct cluster_flow *flow, uint64_t rate)
{
    for (const struct cluster_hop *hop = flow->hops, *end = hop + flow->hop_count; hop < end; hop++)
        shares[hop->link] -= share_of(rate, 1) * hop->weight;
}

/* Stops the rising flows whose limits are below the level, and returns those. Sets the lowest limit of the others. */
static uint128 stop_at_limits(const struct cluster *cluster, uint64_t *shares, uint128 rising, uint64_t level,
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

static inline uint64_t fill_by_flows(const struct cluster *cluster, uint64_t *shares, struct open_links open,
                                     uint128 rising, uint64_t lowest_limit, uint64_t *levels)
{
    uint64_t level = 0;
    while (rising) {
        while (!share_weight(shares[*open.first]))
            open.first++;
        const uint8_t *tied_end = order_lowest(shares, open, none_stopped, &level);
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
    return level;
}

/* Reads no flow, and so stops at a level above the limit. Returns the first link that is still open. */
static inline __attribute__((always_inline)) uint8_t *fill_by_pairs(pair_weights pairs, uint64_t *shares,
                                                                    struct open_links open, uint64_t limit,
                                                                    uint64_t *level, uint64_t *levels)
{
    for (struct stopped stopped = none_stopped; open.first < open.end;) {
        if (!share_weight(take_out(shares, *open.first, stopped))) {
            open.first++;
            continue;
        }
        const uint8_t *tied_end = order_lowest(shares, open, stopped, level);
        if (*level > limit)
            break;
        for (;;) {
            levels[*open.first] = *level;
            stopped = (struct stopped){pairs[*open.first], share_of(*level, 1)};
            if (++open.first == tied_end)
                break;
            for (const uint8_t *next = tied_end; next < open.end; next++)
                take_out(shares, *next, stopped);
        }
    }
    return open.first;
}

/* Goes by pairs while no flow has come to its limit, and again once all have, as a ring's channels do together. */
static inline uint64_t fill_around_limits(const struct cluster *cluster, uint64_t *shares, struct open_links open,
                                          uint64_t *levels)
{
    uint64_t level = 0, lowest_limit = cluster->lowest_limit;
    open.first = fill_by_pairs(cluster->pairs->all, shares, open, lowest_limit, &level, levels);
    if (open.first == open.end)
        return level;
    uint128 rising = cluster_all_flows(cluster);
    for (const uint8_t *link = cluster->order; link < open.first; link++)
        rising &= ~cluster->links.items[*link].flows;
    rising ^= stop_at_limits(cluster, shares, rising & cluster->limited, level, &lowest_limit);
    if (rising & cluster->limited)
        return fill_by_flows(cluster, shares, open, rising, lowest_limit, levels);
    fill_by_pairs(cluster->pairs->unlimited, shares, open, RATE_UNBOUNDED, &level, levels);
    return level;
}

/* As on a link that a few of a library's channels share. */
static inline bool limits_come_first(const struct cluster *cluster)
{
    if (cluster->highest_limit >> CLUSTER_CAPACITY_BITS)
        return false;
    VEC_EACH(link, &cluster->links)
        if (share_weight(link->share) * cluster->highest_limit > share_capacity(link->share))
            return false;
    return true;
}

uint64_t cluster_find_levels(struct cluster *cluster, uint64_t *levels)
{
    const struct cluster_link *links = cluster->links.items;
    uint64_t shares[CLUSTER_LINKS_MAX];
    for (int32_t link = 0, count = cluster->links.count; link < count; link++) {
        shares[link] = links[link].share;
        levels[link] = RATE_UNBOUNDED;
    }
    if (limits_come_first(cluster))
        return 0;
    struct open_links open = {cluster->order, cluster->order + cluster->link_count};
    if (cluster->has_pair_weights)
        return fill_around_limits(cluster, shares, open, levels);
    return fill_by_flows(cluster, shares, open, cluster_all_flows(cluster), cluster->lowest_limit, levels);
}
