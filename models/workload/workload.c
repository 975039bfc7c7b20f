#include "models/workload/workload.h"

struct workload workload_resized(struct arena *arena, const struct workload *workload, int32_t rank_count)
{
    struct workload smaller = *workload;
    smaller.rank_count = rank_count;
    smaller.steps = workload->period > 0 ? workload->period : workload->steps;
    if (workload->kind->resize)
        workload->kind->resize(arena, workload, &smaller);
    return smaller;
}

int32_t workload_busy_ranks(const struct workload *workload)
{
    int32_t count = workload->parts.count > 0 ? 0 : workload->rank_count;
    VEC_EACH(part, &workload->parts)
        count += part->workload.rank_count;
    return count;
}
