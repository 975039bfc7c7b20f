#include "models/collective/patterns/patterns.h"

static bool build(struct builder *builder)
{
    return exchange_flat(builder, true);
}

const struct algorithm algorithm_pairwise = {
    .kind = {"pairwise", "In round r, each rank sends to the one r further on."},
    .ops = OP(ALL_TO_ALL),
    .build = build,
};
