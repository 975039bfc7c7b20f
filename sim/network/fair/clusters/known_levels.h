/* While a ring's messages come and go beside an all-to-all, a cluster keeps coming back to the same flows. So the
 * levels of those with pair weights are remembered, by their `shape`: the sum of a hash of each flow and of each link.
 */
#pragma once

#include "sim/network/fair/clusters/levels.h"
#include "sim/prefetch.h"

#include <string.h>

/* A larger table hits little more often, and misses the cache. */
enum { KNOWN_SHAPE_BITS = 12, KNOWN_LINKS_MAX = 16 };

struct known_levels {
    uint64_t shapes[1 << KNOWN_SHAPE_BITS]; /* apart, since most are asked for in vain */
    struct known_fill {
        uint64_t top_level;
        uint8_t order[KNOWN_LINKS_MAX];
        uint64_t levels[KNOWN_LINKS_MAX];
    } fills[1 << KNOWN_SHAPE_BITS];
};

static inline uint64_t shape_of_flow(const struct cluster_flow *flow)
{
    uint32_t hops;
    memcpy(&hops, flow->hops, sizeof hops);
    return HASH_OF(hops, flow->limit);
}

static inline uint64_t shape_of_link(const struct cluster *cluster, int32_t index)
{
    return HASH_OF(~(uint64_t)index, share_capacity(cluster->links.items[index].share));
}

static inline void count_pair(pair_weights pairs, struct cluster_hop one, struct cluster_hop other, int sign)
{
    pairs[one.link][other.link] += (uint16_t)(sign * other.weight);
    pairs[other.link][one.link] += (uint16_t)(sign * one.weight);
}

/* Adds a flow to the pair weights and the shape, or with a sign of -1 takes it out. */
static inline void cluster_count_flow(struct cluster *cluster, const struct cluster_flow *flow, int sign)
{
    cluster->shape += (uint64_t)sign * shape_of_flow(flow);
    count_pair(cluster->pairs->all, flow->hops[0], flow->hops[1], sign);
    if (flow->limit >= RATE_UNBOUNDED)
        count_pair(cluster->pairs->unlimited, flow->hops[0], flow->hops[1], sign);
}

/* As cluster_find_levels. */
static inline uint64_t cluster_recall_levels(struct known_levels *known, struct cluster *cluster, uint64_t *levels)
{
    if (cluster->links.count > KNOWN_LINKS_MAX)
        return cluster_find_levels(cluster, levels);
    size_t slot = cluster->shape >> (64 - KNOWN_SHAPE_BITS);
    struct known_fill *fill = &known->fills[slot];
    if (known->shapes[slot] == cluster->shape) {
        memcpy(cluster->order, fill->order, sizeof fill->order);
        memcpy(levels, fill->levels, sizeof fill->levels);
        return fill->top_level;
    }
    known->shapes[slot] = cluster->shape;
    prefetch(fill, sizeof *fill);
    fill->top_level = cluster_find_levels(cluster, levels);
    memcpy(fill->order, cluster->order, sizeof fill->order);
    memcpy(fill->levels, levels, sizeof fill->levels);
    return fill->top_level;
}
