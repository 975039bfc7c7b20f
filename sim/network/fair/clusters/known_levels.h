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
    uint64_t shape, top_level;
    uint8_t order[KNOWN_LINKS_MAX];
    uint64_t levels[KNOWN_LINKS_MAX];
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

static inline struct known_levels *known_levels_for(const struct clusters *clusters, const struct cluster *cluster)
{
    return &clusters->known[cluster->shape >> (64 - KNOWN_SHAPE_BITS)];
}

/* As cluster_find_levels. */
static inline uint64_t cluster_recall_levels(const struct clusters *clusters, struct cluster *cluster, uint64_t *levels)
{
    if (cluster->links.count > KNOWN_LINKS_MAX)
        return cluster_find_levels(cluster, levels);
    struct known_levels *known = known_levels_for(clusters, cluster);
    if (known->shape == cluster->shape) {
        memcpy(cluster->order, known->order, sizeof known->order);
    } else {
        known->shape = cluster->shape;
        known->top_level = cluster_find_levels(cluster, known->levels);
        memcpy(known->order, cluster->order, sizeof known->order);
    }
    memcpy(levels, known->levels, sizeof known->levels);
    return known->top_level;
}
