#include "sim/network/fair/waterfill.h"

struct basin {
    uint64_t left, rising; /* capacity not taken by stopped flows, and the weight of the others */
};

static uint64_t reach(const struct basin *basins, const struct demand *demand)
{
    uint64_t level = demand->limit;
    for (int32_t i = 0; i < demand->hop_count; i++) {
        const struct basin *basin = &basins[demand->hops[i].link];
        ASSERT(basin->rising > 0);
        level = MIN(level, basin->left / basin->rising);
    }
    return level;
}

void waterfill(const uint64_t *capacities, int32_t link_count, struct demand *const *demands, int32_t demand_count,
               uint64_t *rates)
{
    struct arena *arena = arena_create(NULL);
    struct basin *basins = NEW_ARRAY(arena, struct basin, link_count);
    bool *stopped = NEW_ARRAY(arena, bool, demand_count);
    for (int32_t link = 0; link < link_count; link++)
        basins[link].left = capacities[link];
    for (int32_t d = 0; d < demand_count; d++)
        for (int32_t i = 0; i < demands[d]->hop_count; i++)
            basins[demands[d]->hops[i].link].rising += (uint32_t)demands[d]->hops[i].weight;

    for (int32_t rising = demand_count; rising > 0;) {
        uint64_t level = RATE_UNBOUNDED;
        for (int32_t d = 0; d < demand_count; d++)
            if (!stopped[d]) {
                rates[d] = reach(basins, demands[d]);
                level = MIN(level, rates[d]);
            }
        /* Tied links fill together. */
        for (int32_t d = 0; d < demand_count; d++) {
            if (stopped[d] || rates[d] != level)
                continue;
            stopped[d] = true;
            rising--;
            for (int32_t i = 0; i < demands[d]->hop_count; i++) {
                struct hop hop = demands[d]->hops[i];
                basins[hop.link].left -= level * (uint32_t)hop.weight;
                basins[hop.link].rising -= (uint32_t)hop.weight;
            }
        }
    }
    arena_destroy(arena);
}
