/* The runtime's rules, each against arithmetic. Links move 1 GB a second and have no latency. */
#include "models/runtime/state.h"
#include "tests/support/support.h"

struct rig {
    const struct system *system;
    struct job *job;
    struct block programs[4];
    struct run_options options;
    struct run *run;
};

static struct rig *ring_of_four(void)
{
    struct rig *rig = NEW(test_arena(), struct rig);
    rig->system = LOAD("{system: {fabric: [{kind: ring, size: 4, bandwidth: 1 GB/s, latency: 0}]},"
                       " workload: {kind: collective, op: barrier}}")
                      ->experiment.system;
    rig->job = job_create(test_arena(), 4);
    job_add_group(rig->job, "world", (const int32_t[]){0, 1, 2, 3}, 4);
    for (int32_t rank = 0; rank < 4; rank++)
        rig->job->ranks.items[rank].program = &rig->programs[rank];
    return rig;
}

static struct op *add(struct rig *rig, int32_t rank, struct op op)
{
    VEC_PUSH(test_arena(), &rig->programs[rank].ops, op);
    return &rig->programs[rank].ops.items[rig->programs[rank].ops.count - 1];
}

static struct op compute(double seconds)
{
    return (struct op){.kind = OP_COMPUTE, .time_ps = time_from_s(seconds)};
}

static struct op transfer(enum op_kind kind, int32_t peer, double gigabytes)
{
    struct call *call = NEW(test_arena(), struct call);
    *call = (struct call){.op = CALL_SEND_RECV, .bytes = (int64_t)(gigabytes * 1e9)};
    return (struct op){.kind = kind, .call = call, .peer = peer, .account = ACCOUNT_PP};
}

static void send_one(struct rig *rig, int32_t from, int32_t to, double gigabytes)
{
    add(rig, from, transfer(OP_SEND, to, gigabytes));
    add(rig, to, transfer(OP_RECV, from, gigabytes));
}

static void disturb(struct rig *rig, enum disturbance_kind kind, int32_t target, double factor, double from_s,
                    double for_s)
{
    struct disturbance fault = {kind, target, factor, time_from_s(from_s), time_from_s(from_s + for_s)};
    rig->options.disturbances = arena_copy(test_arena(), &fault, 1, sizeof fault);
    rig->options.disturbance_count = 1;
}

static int32_t link_0_to_1(const struct rig *rig)
{
    int32_vec links = {0};
    fabric_links_between(test_arena(), rig->system->fabric, 0, 1, &links);
    return links.items[0];
}

static const struct run_result *expect(struct rig *rig, enum stop stop, double seconds)
{
    struct error error;
    rig->run = run_job(test_arena(), rig->system, rig->job, &rig->options, &error);
    cr_assert(rig->run, "%s", error.message);
    const struct run_result *result = run_result(rig->run);
    cr_assert_eq(result->stop, stop);
    cr_assert_eq(result->time_ps, time_from_s(seconds), "%g s, not %g s", time_to_s(result->time_ps), seconds);
    return result;
}

Test(runtime, a_message_waits_for_both_ends_and_the_wait_counts_as_idle)
{
    struct rig *rig = ring_of_four();
    add(rig, 0, compute(2));
    send_one(rig, 0, 1, 1);
    const struct rank_result *receiver = expect(rig, STOP_COMPLETED, 3)->ranks[1];
    cr_assert_eq(receiver->blocked_ps[ACCOUNT_PP], time_from_s(3));
    cr_assert_eq(receiver->idle_ps[ACCOUNT_PP], time_from_s(2));
}

Test(runtime, one_stream_is_in_order_and_two_overlap)
{
    for (int32_t second_stream = 0; second_stream < 2; second_stream++) {
        struct rig *rig = ring_of_four();
        add(rig, 0, transfer(OP_SEND, 1, 1))->async = true;
        struct op *second = add(rig, 0, transfer(OP_SEND, 3, 1));
        second->async = true;
        second->stream = second_stream;
        add(rig, 1, transfer(OP_RECV, 0, 1));
        add(rig, 3, transfer(OP_RECV, 0, 1));
        expect(rig, STOP_COMPLETED, 2 - second_stream);
    }
}

Test(runtime, a_stream_keeps_its_line_while_many_others_are_added)
{
    enum { STREAMS = 50 };
    struct rig *rig = ring_of_four();
    for (int32_t stream = 1; stream <= STREAMS; stream++) {
        add(rig, 0, compute(2))->async = true;
        struct op *beside = add(rig, 0, compute(1));
        beside->async = true;
        beside->stream = stream;
        add(rig, 0, compute(1));
    }
    expect(rig, STOP_COMPLETED, 2 * STREAMS);
}

Test(runtime, a_wait_may_leave_the_last_operations_running)
{
    struct rig *rig = ring_of_four();
    for (int i = 0; i < 3; i++)
        add(rig, 0, compute(1))->async = true;
    add(rig, 0, (struct op){.kind = OP_WAIT, .awaited = 0, .keep = 1});
    add(rig, 0, compute(5));
    expect(rig, STOP_COMPLETED, 7);
}

Test(runtime, overlap_slows_compute_only_while_it_lasts)
{
    struct rig *rig = ring_of_four();
    rig->job->overlap_slowdown = 1;
    struct op *send = add(rig, 0, transfer(OP_SEND, 1, 2));
    send->async = send->contends = true;
    add(rig, 0, compute(3));
    add(rig, 1, transfer(OP_RECV, 0, 2));
    expect(rig, STOP_COMPLETED, 4);
}

Test(runtime, two_sends_first_are_stuck_unless_they_fit_the_buffer)
{
    struct rig *rig = ring_of_four();
    for (int32_t rank = 0; rank < 2; rank++) {
        add(rig, rank, transfer(OP_SEND, 1 - rank, 1));
        add(rig, rank, transfer(OP_RECV, 1 - rank, 1));
    }
    expect(rig, STOP_STUCK, 0);
    const struct rank_state *waiter = &run_state(test_arena(), rig->run)->ranks[1];
    cr_assert(waiter->pending.count == 1 && waiter->pending.items[0].op->kind == OP_SEND);
    rig->options.send_buffer_bytes = 1000000000;
    expect(rig, STOP_COMPLETED, 1);
}

Test(runtime, calls_that_disagree_never_complete)
{
    struct rig *rig = ring_of_four();
    add(rig, 0, transfer(OP_SEND, 1, 1));
    add(rig, 1, transfer(OP_RECV, 0, 2));
    expect(rig, STOP_STUCK, 0);
    cr_assert(run_state(test_arena(), rig->run)->ranks[0].pending.items[0].disagrees);
}

Test(runtime, a_watchdog_fires_exactly_and_the_run_can_go_on)
{
    struct rig *rig = ring_of_four();
    rig->job->groups.items[0].timeout_ps = time_from_s(10);
    add(rig, 0, compute(20));
    add(rig, 1, compute(1));
    send_one(rig, 0, 1, 1);
    expect(rig, STOP_TIMEOUT, 11);
    cr_assert_eq(run_state(test_arena(), rig->run)->stop_rank, 1);
    enum stop stop;
    struct error error;
    cr_assert(run_resume(rig->run, &stop, &error) && stop == STOP_COMPLETED);
    cr_assert_eq(run_result(rig->run)->time_ps, time_from_s(11));
    rig->job->groups.items[0].timeout_ps = time_from_s(20);
    expect(rig, STOP_COMPLETED, 21);
}

Test(runtime, chip_faults_act_in_mid_compute)
{
    struct rig *rig = ring_of_four();
    add(rig, 2, compute(4));
    add(rig, 2, compute(1));
    disturb(rig, DISTURB_CHIP_SPEED, 2, 0.5, 1, 2);
    expect(rig, STOP_COMPLETED, 6);
    disturb(rig, DISTURB_STALL, 2, 0, 1, 9);
    expect(rig, STOP_COMPLETED, 11);
    disturb(rig, DISTURB_CHIP_DOWN, 2, 0, 1, 9);
    expect(rig, STOP_COMPLETED, 14);
    disturb(rig, DISTURB_CHIP_DOWN, 2, 0, 1, INFINITY);
    expect(rig, STOP_STUCK, 1);
}

static int64_t note_waking(void *context, struct run *run, int64_t now_ps)
{
    (void)run;
    *(int64_t *)context = now_ps;
    return now_ps + time_from_s(1);
}

Test(runtime, time_stops_when_the_last_busy_chip_dies)
{
    struct rig *rig = ring_of_four();
    int64_t woken_ps = 0;
    rig->options.cosimulator = &(struct cosimulator){.context = &woken_ps, .wake = note_waking};
    add(rig, 2, compute(600));
    disturb(rig, DISTURB_CHIP_DOWN, 2, 0, 3, INFINITY);
    expect(rig, STOP_STUCK, 3);
    cr_assert_eq(woken_ps, time_from_s(3));
}

Test(runtime, a_message_waits_out_a_dead_link_gives_up_or_goes_round)
{
    struct rig *rig = ring_of_four();
    send_one(rig, 0, 1, 2);
    disturb(rig, DISTURB_LINK_SPEED, link_0_to_1(rig), 0, 1, 45);
    expect(rig, STOP_COMPLETED, 47);
    rig->options.retry_budget_ps = time_from_s(30);
    expect(rig, STOP_GAVE_UP, 31);
    rig->options.reroute = true;
    rig->options.reroute_after_ps = time_from_s(5);
    const struct run_result *result = expect(rig, STOP_COMPLETED, 7);
    cr_assert_eq(result->meter->total_bytes[result->meter_link[link_0_to_1(rig)]], 1000000000);
}

Test(runtime, a_lazy_communicator_holds_the_host_unwatched)
{
    struct rig *rig = ring_of_four();
    rig->job->groups.items[0].timeout_ps = time_from_s(10);
    rig->options.lazy = true;
    add(rig, 0, compute(20));
    send_one(rig, 0, 1, 1);
    expect(rig, STOP_COMPLETED, 21);
}

Test(runtime, a_run_beyond_the_range_of_time_is_an_error)
{
    struct rig *rig = ring_of_four();
    add(rig, 0, compute(60 * 86400));
    add(rig, 0, compute(60 * 86400));
    struct error error;
    cr_assert_null(run_job(test_arena(), rig->system, rig->job, &rig->options, &error));
    ASSERT_CONTAINS(error.message, "106 days");
}
