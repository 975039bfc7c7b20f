/* Activation recomputation: the modules of a layer that the backward pass runs again, in place of keeping their output.
 */
#pragma once

#include "models/workload/layers/sublayer.h"

enum {
    MODULES_GEMM = MODULE_Q | MODULE_KV | MODULE_MLA_DOWN | MODULE_ATTENTION_OUT | MODULE_MLP_IN | MODULE_MLP_OUT,
    /* MODULE_DENSE_MLP only names three of these again. */
    MODULES_RECOMPUTABLE =
        MODULES_GEMM | MODULE_NORM | MODULE_SCORES | MODULE_CONTEXT | MODULE_ROUTER | MODULE_ACTIVATION,
};

struct recomputation {
    unsigned whole, half; /* `half` has the pairs of GEMMs of which one is kept: keys and values, gate and up */
    bool stops_early;     /* before a dense MLP's last GEMM, whose output no gradient needs */
};

/* Of an operator or a saved tensor with these modules. */
static inline double recomputed_share(struct recomputation policy, unsigned modules)
{
    if (policy.stops_early && modules == (MODULE_DENSE_MLP | MODULE_MLP_OUT))
        return 0;
    return modules & policy.whole ? 1 : modules & policy.half ? 0.5 : 0;
}

/* Whether it runs as a forward pass of its own, with collectives, and not just as a few kernels of the backward pass.
 */
static inline bool recomputation_is_pass(struct recomputation policy)
{
    return (policy.whole | policy.half) & (MODULES_GEMM | MODULE_CONTEXT | MODULE_ROUTER | MODULE_DENSE_MLP);
}
