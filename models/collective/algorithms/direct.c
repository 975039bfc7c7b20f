#include "models/collective/patterns/patterns.h"
#include "models/collective/patterns/tree.h"

static bool build(struct builder *builder)
{
    enum call_op op = builder->call->op;
    int32_t n = builder->plan->member_count;
    if (op == CALL_SEND_RECV)
        return builder_reserve(builder, 1, 0) && builder_lane(builder, 0, 1, plan_buffer(builder->plan));
    if (op == CALL_ALL_TO_ALL)
        return builder_must_aggregate(builder) ? build_as(builder, &algorithm_aggregated)
                                               : exchange_flat(builder, false);
    if (call_has_root(op)) {
        struct tree star = {0};
        for (int32_t i = 0; i < n; i++)
            tree_add(builder, &star, i, i == builder->call->root ? -1 : builder->call->root);
        tree_serve(builder, &star, (struct chunking){.span = plan_buffer(builder->plan), .count = 1});
        return true;
    }
    double pairs = (double)n * (n - 1);
    if (!builder_reserve(builder, op == CALL_ALL_REDUCE ? 2 * (pairs + n) : pairs, 0))
        return false;
    struct phase phase = phase_of_group(builder);
    if (op == CALL_ALL_REDUCE)
        phase.passed = NEW_ARRAY(builder->scratch, struct milestone, n);
    if (op == CALL_BARRIER)
        phase.kind = PHASE_GATHER;
    phase_direct(builder, &phase);
    phase_share(builder, &phase);
    return true;
}

const struct algorithm algorithm_direct = {
    .kind = {"direct", "Every rank sends to every other at once."},
    .ops = ~0U,
    .build = build,
};
