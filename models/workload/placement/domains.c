#include "models/workload/placement/domains.h"

#include "base/divisor.h"

/* Counts the pool's chips that make whole blocks within their domains; and if `kept` is given, lists them there. */
static int32_t whole_blocks(const int32_vec *pool, int32_t domain_chips, int32_t block, int32_t *kept)
{
    int32_t count = 0;
    for (int32_t first = 0, end = 0; first < pool->count; first = end) {
        while (end < pool->count && pool->items[end] / domain_chips == pool->items[first] / domain_chips)
            end++;
        int32_t usable = (end - first) / block * block;
        for (int32_t index = 0; kept && index < usable; index++)
            kept[count + index] = pool->items[first + index];
        count += usable;
    }
    return count;
}

/* How many of a group's `span` consecutive ranks should share a domain: all of them, or else the largest equal part, if
 * that beats the smallest part that whole blocks leave by themselves. A group is as slow as its smallest part. */
static int32_t ranks_together(int32_t span, int32_t rank_count, int32_t domain_chips, int32_t block)
{
    if (span <= domain_chips)
        return span;
    int32_t used = domain_chips / block * block;
    ASSERT(used > 0);
    int64_t smallest = span == rank_count && span % used != 0 ? span % used : common_divisor(span, used);
    for (int32_t part = used; part > smallest && 2 * part > domain_chips; part -= block)
        if (span % part == 0)
            return part;
    return block;
}

void keep_whole_groups(const struct fabric *fabric, const rank_groups_vec *groups, int32_t rank_count, int32_vec *pool)
{
    int32_t block = 1;
    VEC_EACH(tier, &fabric->tiers) {
        if (tier->domains == 1)
            return;
        VEC_EACH(group, groups) {
            int32_t together = ranks_together(group->size * group->stride, rank_count, tier->span, block);
            int64_t wider = common_multiple(block, together);
            if (wider > block && wider <= tier->span &&
                whole_blocks(pool, tier->span, (int32_t)wider, NULL) >= rank_count)
                block = (int32_t)wider;
        }
        pool->count = whole_blocks(pool, tier->span, block, pool->items);
    }
}
