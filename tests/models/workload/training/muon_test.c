#include "tests/models/workload/training/scenarios.h"

/* Eight machines of four ranks, and one layer: matrices of 4, 4, 3 and 1 times hidden squared. */
#define ONE_LAYER                                                                                                      \
    FAST_SYSTEM(32) SMALL_TRAINING, "system.packaging.node=4", "workload.global_batch=32", "workload.model.layers=1"

static double owned(const struct value *summary, int node)
{
    return test_number(summary, FORMAT("owned_bytes_by_node.%d", node)) / (2.0 * HIDDEN * HIDDEN);
}

static double sum(const struct value *list)
{
    double total = 0;
    VEC_EACH(item, &list->children)
        total += (*item)->number;
    return total;
}

Test(training_muon, first_fit_piles_the_matrices_on_the_first_machine)
{
    const struct value *summary = SIMULATE(ONE_LAYER, "workload.optimizer={kind: muon, owners: first-fit}");
    for (int node = 0; node < 8; node++)
        cr_assert_eq(owned(summary, node), node == 0 ? 12 : 0);
}

/* 12 layers of 12 x 1,024 x 1,024 weights are 576 MiB in fp32: two buffers of 256 MiB and a part, or four of 128. */
Test(training_muon, first_fit_uses_one_rank_more_than_the_buffers_that_the_matrices_fill)
{
#define TWELVE_LAYERS                                                                                                  \
    ONE_LAYER, "system.packaging.node=1", "workload.model={layers: 12, hidden: 1024, heads: 16, vocab: 1024}",         \
        "workload.optimizer=muon"
    const struct value *usual = SIMULATE(TWELVE_LAYERS),
                       *smaller = SIMULATE(TWELVE_LAYERS, "workload.bucket_size=128 MiB");
    for (int rank = 0; rank < 32; rank++) {
        cr_assert_eq(owned(usual, rank), rank < 3 ? 4 * 12 * 16 : 0, "rank %d", rank);
        cr_assert_eq(owned(smaller, rank) > 0, rank < 5, "rank %d", rank);
    }
}

/* The two largest go to the ends. Machines 3 and 4 are then as far from them, and the last matrix goes to 5, whose
 * crowding of 4/5 + 4/2 + 3/2 is the least. */
Test(training_muon, machine_balanced_keeps_loaded_machines_apart)
{
    const struct value *summary = SIMULATE(ONE_LAYER, "workload.optimizer={kind: muon, owners: machine-balanced}");
    const double expected[] = {4, 0, 0, 3, 0, 1, 0, 4};
    for (int node = 0; node < 8; node++)
        cr_assert_eq(owned(summary, node), expected[node], "node %d", node);
}

Test(training_muon, every_matrix_has_one_owner_and_the_checkpoint_is_saved_once)
{
    for (const char *const *owners = muon_owner_names; *owners; owners++) {
        const struct value *summary = SIMULATE(
            ONE_LAYER, WITH_EXPERTS, "workload.model.layers=4", "workload.parallel={tp: 2, pp: 2, ep: 4, etp: 2}",
            "workload.optimizer=muon", FORMAT("workload.optimizer.owners=%s", *owners));
        cr_assert_eq(sum(test_find(summary, "owned_bytes_by_node")), 4 * (4 + 8 * 8) * 2.0 * HIDDEN * HIDDEN);
        ASSERT_NEAR(sum(test_find(summary, "checkpoint_bytes_by_node")), test_number(summary, "checkpoint_bytes"),
                    1e-6);
    }
}
