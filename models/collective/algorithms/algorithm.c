#include "models/collective/algorithms/algorithm.h"

extern const struct algorithm algorithm_dimensions, algorithm_pairwise, algorithm_pat, algorithm_swing;

const struct algorithm algorithm_auto = {
    .kind = {"auto", "The library's own choice."},
    .ops = ~0U,
    .chunked_ops = OPS_SCATTER_GATHER | OPS_ROOTED,
};

const struct kind *const algorithms[] = {&algorithm_auto.kind,       &algorithm_ring.kind,
                                         &algorithm_direct.kind,     &algorithm_hierarchical.kind,
                                         &algorithm_multi_ring.kind, &algorithm_dimensions.kind,
                                         &algorithm_tree.kind,       &algorithm_halving_doubling.kind,
                                         &algorithm_swing.kind,      &algorithm_pairwise.kind,
                                         &algorithm_pat.kind,        &algorithm_nvls.kind,
                                         &algorithm_nvls_tree.kind,  &algorithm_sharp.kind,
                                         &algorithm_aggregated.kind, NULL};

bool algorithm_serves(int32_t algorithm, enum call_op op)
{
    return op == CALL_SEND_RECV || algorithm_at(algorithm)->ops >> (op == CALL_BARRIER ? CALL_ALL_REDUCE : op) & 1;
}

bool call_check_algorithm(struct arena *arena, const struct call *call, struct error *error)
{
    if (algorithm_serves(call->algorithm, call->op))
        return true;
    struct text valid = {.arena = arena};
    for (int32_t algorithm = 0; algorithms[algorithm]; algorithm++)
        if (algorithm_serves(algorithm, call->op))
            text_printf(&valid, "%s%s", valid.length ? ", " : "", algorithms[algorithm]->name);
    return FAIL(error, "%s does not serve %s; these do: %s", algorithms[call->algorithm]->name, call_op_names[call->op],
                valid.data);
}
