/* NCCL's PXN: a send changes rail inside its node, and not at the spines. */
#include "tests/support/support.h"

/* Four nodes of four. A rail is one leaf, whose uplinks carry 10 GB/s, as one NIC does. */
#define RAILS                                                                                                          \
    "{system: {fabric: [{kind: switch, size: 4, bandwidth: 1000 GB/s},"                                                \
    " {kind: fat-tree, size: 4, leaf: 4, rails: true, oversubscription: 4, bandwidth: 10 GB/s}]},"                     \
    " runtime: {library: {preset: ideal, pxn: true}}, workload: "

Test(pxn, an_all_to_all_is_bound_by_the_nics_and_not_by_the_spines)
{
    const char *scenario = RAILS "{kind: collective, op: all_to_all, size: 16 GB}}";
    /* Each NIC carries 12 blocks. Without PXN, a leaf's uplinks carry 9 for each of its 4 chips. */
    ASSERT_NEAR(test_number(SIMULATE(scenario), "time_s"), 12 / 10.0, 1e-6);
    ASSERT_NEAR(test_number(SIMULATE(scenario, "runtime.library.pxn=false"), "time_s"), 36 / 10.0, 1e-6);
}

Test(pxn, a_send_leaves_through_a_neighbour_only_if_that_is_in_the_job)
{
    const char *scenario = RAILS "{kind: collective, op: send_recv, size: 1 GB, ranks: [0, 5]}}";
    const char *slow_nic = "faults=[{at: 0, kind: link-slow, link: [1, t1.leaf1], factor: 0.5}]";
    ASSERT_NEAR(test_number(SIMULATE(scenario, slow_nic), "time_s"), 1 / 5.0, 1e-6);
    const struct value *alone =
        SIMULATE(scenario, slow_nic, "workload.ranks=[0, 1]", "workload.chips=2", "placement=[0, 5]");
    ASSERT_NEAR(test_number(alone, "time_s"), 1 / 10.0, 1e-6);
}

Test(pxn, nccl_on_common_spines_takes_as_long_as_on_rails_alone)
{
    const char *scenario = "{system: {preset: dgx-h100, chips: 64, fabric: {1: {oversubscription: 32}}},"
                           " workload: {kind: collective, op: all_to_all, size: 1 GiB}}";
    ASSERT_NEAR(test_number(SIMULATE(scenario), "time_s"),
                test_number(SIMULATE(scenario, "system.fabric.1.rails=only"), "time_s"), 1e-9);
}
