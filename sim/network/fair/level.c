/* Which flows stop below a level cannot be predicted, so these loops use masks in place of branches. */
#include "sim/network/fair/level.h"

/* What the flows that still rise have to share. */
struct share {
    uint64_t left, weight;
    uint64_t slowest; /* of the contenders */
};

static uint64_t mask_if(bool condition)
{
    return -(uint64_t)condition;
}

static void list_contenders(struct maxmin *solver, int32_t index, uint64_t floor)
{
    const struct maxmin_flows *flows = &solver->flows[index];
    while (flows->uses.count > solver->contenders.capacity)
        solver->contenders.items = vec_grow(solver->arena, solver->contenders.items, &solver->contenders.capacity,
                                            sizeof *solver->contenders.items);
    struct contender *contender = solver->contenders.items;
    uint64_t others_rate = 0;
    for (const struct maxmin_use *use = flows->uses.items, *end = use + flows->uses.count; use < end; use++) {
        uint64_t rate = *use->demand->rate;
        bool other = use->demand->bottleneck != index, reaches = rate >= floor;
        *contender = (struct contender){use->demand, rate, (uint32_t)use->weight};
        contender += other & reaches;
        others_rate = MAX(others_rate, rate & mask_if(other & !reaches));
    }
    solver->contenders.count = (int32_t)(contender - solver->contenders.items);
    solver->links[index].others_rate = others_rate;
}

/* The contenders that are slower than this level keep their rates. */
static void drop_slower(struct maxmin *solver, int32_t index, struct share *share, uint64_t level)
{
    struct contender *kept = solver->contenders.items;
    uint64_t others_rate = solver->links[index].others_rate;
    share->slowest = RATE_UNBOUNDED;
    for (const struct contender *next = kept, *end = next + solver->contenders.count; next < end; next++) {
        struct contender contender = *kept = *next;
        uint64_t dropped = mask_if(contender.rate < level);
        share->left -= contender.rate * (contender.weight & dropped);
        share->weight -= contender.weight & dropped;
        share->slowest = MIN(share->slowest, contender.rate | dropped);
        others_rate = MAX(others_rate, contender.rate & dropped);
        kept += !dropped;
    }
    solver->contenders.count = (int32_t)(kept - solver->contenders.items);
    solver->links[index].others_rate = others_rate;
}

uint64_t level_find(struct maxmin *solver, int32_t index, uint64_t floor)
{
    list_contenders(solver, index, floor);
    struct share share = {solver->links[index].left, solver->links[index].held_weight, RATE_UNBOUNDED};
    VEC_EACH(contender, &solver->contenders) {
        share.left += contender->rate * contender->weight;
        share.weight += contender->weight;
        share.slowest = MIN(share.slowest, contender->rate);
    }
    while (share.weight) {
        uint64_t level = share.left / share.weight;
        if (level <= share.slowest)
            return level;
        drop_slower(solver, index, &share, level);
    }
    return RATE_UNBOUNDED;
}

bool level_may_tie(struct maxmin *solver, int32_t index)
{
    const struct maxmin_flows *flows = &solver->flows[index];
    const struct maxmin_use *end = flows->uses.items + flows->uses.count;
    uint64_t fastest = 0, gap = UINT64_MAX; /* less one, to the next fastest */
    for (const struct maxmin_use *use = flows->uses.items; use < end; use++) {
        uint64_t rate = *use->demand->rate, faster = MAX(fastest, rate);
        gap = MIN(gap, faster - MIN(fastest, rate) - 1);
        fastest = faster;
    }
    solver->links[index].others_rate = fastest;
    return gap < solver->links[index].weight;
}
