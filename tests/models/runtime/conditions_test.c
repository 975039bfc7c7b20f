/* Faults that overlap, and faults that fall on the instant of another event. */
#include "models/runtime/run.h"
#include "tests/support/support.h"

/* A gigabyte from chip 0 to chip 1 takes 1 s, and arrives 1 ms later. */
static const struct run_result *send_under(struct run_options options)
{
    const struct system *system = LOAD("{system: {fabric: [{kind: ring, size: 4, bandwidth: 1 GB/s, latency: 1 ms}]},"
                                       " workload: {kind: collective, op: barrier}}")
                                      ->experiment.system;
    struct job *job = job_create(test_arena(), 4);
    VEC_PUSH(test_arena(), &job->traffic, (struct traffic){0, 1, 1000000000, 0, 0});
    struct error error;
    struct run *run = run_job(test_arena(), system, job, &options, &error);
    cr_assert(run, "%s", error.message);
    return run_result(run);
}

/* Work that grew with the square of their number would take minutes. */
Test(conditions, many_overlapping_slowdowns_multiply_and_end_without_trace)
{
    enum { COUNT = 200000 };
    struct disturbance *faults = NEW_ARRAY(test_arena(), struct disturbance, COUNT);
    for (int32_t i = 0; i < COUNT; i++)
        faults[i] = (struct disturbance){DISTURB_LINK_SPEED, 0, 0.999999, 0, TIME_NEVER};
    struct run_options options = {.disturbances = faults, .disturbance_count = COUNT};
    ASSERT_NEAR(time_to_s(send_under(options)->time_ps), pow(0.999999, -COUNT) + 1e-3, 1e-9);
    /* Their product is below the least double, and all that is lost is the second that they last. */
    for (int32_t i = 0; i < COUNT; i++)
        faults[i] = (struct disturbance){DISTURB_LINK_SPEED, 0, 0.3, 0, PS_PER_S};
    ASSERT_NEAR(time_to_s(send_under(options)->time_ps), 2 + 1e-3, 1e-8);
}

Test(conditions, a_link_that_fails_as_the_last_byte_leaves_holds_nothing_up)
{
    const struct disturbance fault = {DISTURB_LINK_SPEED, 0, 0, PS_PER_S, TIME_NEVER};
    for (int reroute = 0; reroute < 2; reroute++) {
        const struct run_result *result = send_under((struct run_options){
            .disturbances = &fault, .disturbance_count = 1, .reroute = reroute, .retry_budget_ps = 1000});
        cr_assert_eq(result->stop, STOP_COMPLETED);
        cr_assert_eq(result->time_ps, time_from_s(1.001));
    }
}
