/* Calls on one communicator that differ only in their sizes share their routes, and nothing else. */
#include "tests/support/support.h"

/* With no latency, each rank's link carries the time. */
#define PROGRAM(fabric, ops)                                                                                           \
    "{system: {fabric: [{" fabric ", size: 4, bandwidth: 1 GB/s, latency: 0}]}, runtime: {library: ideal},"            \
    " workload: {kind: program, ops: [" ops "]}}"
#define CALL(op, size) "{op: " op ", algorithm: direct, size: " size "}, "
#define RING(op, size) "{op: " op ", algorithm: ring, size: " size "}, "

Test(wiring, calls_of_one_shape_each_send_their_own_bytes)
{
    const struct value *run = SIMULATE(PROGRAM(
        "kind: switch", CALL("all_to_all", "4 GB") CALL("all_to_all", "8 GB") RING("all_gather", "4 GB")
                            RING("reduce_scatter", "12 GB") RING("all_reduce", "4 GB") CALL("all_to_all", "16 GB")));
    ASSERT_NEAR(test_number(run, "time_s"), 0.75 * (4 + 8 + 4 + 12 + 2 * 4 + 16), 1e-9);
}

Test(wiring, a_call_after_rerouting_does_not_take_the_routes_of_one_before)
{
    const char *scenario =
        PROGRAM("kind: ring", RING("all_gather", "4 GB") "{op: compute, time: 2 s}, " RING("all_gather", "8 GB"));
    const struct value *run =
        SIMULATE(scenario, "recovery.policy=reroute", "faults=[{at: 3.5 s, kind: link-down, link: [0, 1]}]");
    /* The way round the other side uses links that the ring leaves idle. */
    ASSERT_NEAR(test_number(run, "time_s"), 3 + 2 + 6, 1e-9);
}
