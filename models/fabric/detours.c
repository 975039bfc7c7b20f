#include "models/fabric/detours.h"

#include "models/fabric/internal.h"
#include "sim/time.h"

/* In place of a peer: all of them. */
enum { ANY = -1 };

static uint64_t key_of(struct peers row, int32_t from, int32_t to)
{
    return (uint64_t)(row.tier * TIER_DIMS_MAX + row.dim) << 56 | (uint64_t)from << 28 | (uint64_t)(to - ANY);
}

static int32_t count_of(const struct detours *detours, struct peers row, int32_t from, int32_t to)
{
    const int32_t *count = map_get(&detours->counts, key_of(row, from, to));
    return count ? *count : 0;
}

static int32_t count_up(struct detours *detours, struct peers row, int32_t to)
{
    return ++*MAP_ITEM(detours->arena, &detours->counts, key_of(row, row.from, to), int32_t);
}

bool fabric_has_detours(const struct fabric *fabric)
{
    VEC_EACH(tier, &fabric->tiers)
        if (tier->spec.routing == ROUTING_DETOURS)
            return true;
    return false;
}

void detours_add(struct detours *detours, const struct fabric *fabric, int32_t from, int32_t to)
{
    for (int32_t index = fabric_common_tier(fabric, from, to); index >= 0; index--) {
        const struct tier *tier = &fabric->tiers.items[index];
        for (int32_t dim = 0; tier->spec.routing == ROUTING_DETOURS && dim < tier->spec.dim_count; dim++) {
            struct peers row = {index, dim, tier->spec.kind->peer_of(tier, from, dim),
                                tier->spec.kind->peer_of(tier, to, dim)};
            if (row.from != row.to && count_up(detours, row, row.to) == 1)
                count_up(detours, row, ANY);
        }
        if (!tier_keeps_position(tier))
            return;
    }
}

/* The link to `via` carries the first hop of a detour to each of the sender's peers and, if `via` sends too, as many
 * second hops of others. */
double detour_weight(const struct detours *detours, struct peers peers, int32_t via)
{
    if (via == peers.from || via == peers.to || count_of(detours, peers, peers.from, via) > 0 ||
        count_of(detours, peers, via, peers.to) > 0)
        return 0;
    bool idle = detours->alone && count_of(detours, peers, via, ANY) == 0;
    return (idle ? 1 : 0.5) / MAX(count_of(detours, peers, peers.from, ANY), 1);
}

bool detours_pay(const struct detours *detours, double weight, double direct_bytes_per_s, int64_t delay_ps)
{
    return detours->message_bytes / direct_bytes_per_s * (1 - 1 / weight) > time_to_s(delay_ps);
}
