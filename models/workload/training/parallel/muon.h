/* Muon: each matrix has one owner among the ranks that hold it. The owner receives the sum of its gradients,
 * orthogonalises it, and broadcasts the new weights. A tensor-parallel rank's share counts as a matrix of its own. */
#pragma once

#include "models/workload/training/parallel/stage.h"
#include "models/workload/workload.h"

struct muon {
    double *owned[WEIGHT_CLASS_COUNT]; /* parameters, by rank */
    double *update_s;                  /* by rank */
    int32_t node_count;                /* up to the last node that the job uses */
    double *owned_by_node;             /* parameters */
    struct map blocks;
};

/* Chooses the owners. Null on error. */
struct muon *muon_create(struct arena *arena, const struct layout *layout, const struct build_context *context,
                         struct error *error);

/* `op` is CALL_REDUCE or CALL_BROADCAST: one for each owner in the rank's groups, with all of that owner's matrices. */
void muon_emit_calls(struct muon *muon, struct emitter *out, int32_t rank, enum call_op op);

static inline double muon_owned(const struct muon *muon, int32_t rank)
{
    return muon->owned[WEIGHTS_DENSE][rank] + muon->owned[WEIGHTS_EXPERT][rank];
}
