#include "models/diagnosis/disputes.h"

void disputes_add(struct disputes *disputes, int32_t one, int32_t other)
{
    void **pair = map_slot(disputes->arena, &disputes->pairs, pair_key(MIN(one, other), MAX(one, other)));
    if (*pair)
        return;
    *pair = disputes;
    for (int32_t end = 0; end < 2; end++) {
        int32_vec *peers = MAP_ITEM(disputes->arena, &disputes->peers, (uint64_t)(end ? other : one), int32_vec);
        VEC_PUSH(disputes->arena, peers, end ? one : other);
    }
}

int32_vec disputes_peers(const struct disputes *disputes, int32_t rank)
{
    const int32_vec *peers = map_get(&disputes->peers, (uint64_t)rank);
    return peers ? *peers : (int32_vec){0};
}

int32_t disputes_shared_end(const struct disputes *disputes, int32_t one, int32_t other)
{
    int32_t lead = disputes_peers(disputes, one).count - disputes_peers(disputes, other).count;
    return lead > 0 ? one : lead < 0 ? other : -1;
}
