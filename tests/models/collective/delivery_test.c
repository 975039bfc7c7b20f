/* Runs plans in random orders that their needs allow, with no clock and no fabric, and checks what arrives. */
#include "models/collective/library.h"
#include "models/collective/values.h"
#include "models/workload/runtime_settings.h"
#include "tests/support/support.h"

struct replay {
    const struct plan *plan;
    const struct call *call;
    struct values *values;
    int32_t *sent, *arrived; /* by lane; a gate that is complete has 1 */
    int32_t *open;           /* by member: the messages that it has yet to send or receive */
    int32_t *copies;         /* by member and element: how often one was copied there */
    uint64_t luck;
    const char *fault;
};

static int32_t total_of(const struct lane *lane)
{
    return MAX(lane->count, 1);
}

static bool may_send(const struct replay *replay, int32_t index)
{
    const struct lane *lane = &replay->plan->lanes.items[index];
    for (int32_t i = 0; i < lane->need_count; i++) {
        const struct need *need = &replay->plan->needs.items[lane->first_need + i];
        int32_t all = total_of(&replay->plan->lanes.items[need->lane]);
        int32_t wanted = need->kind == NEED_FOLLOW ? MIN(all, replay->sent[index] + need->lead) : all;
        if ((need->kind == NEED_LEFT ? replay->sent : replay->arrived)[need->lane] < wanted)
            return false;
    }
    return replay->sent[index] < total_of(lane);
}

static void close_one(struct replay *replay, int32_t member)
{
    struct wrong_value wrong;
    if (member < replay->plan->member_count && --replay->open[member] == 0 &&
        !values_check(replay->values, member, &wrong))
        replay->fault = "a wrong value";
}

static void arrive(struct replay *replay, int32_t index)
{
    const struct plan *plan = replay->plan;
    const struct lane *lane = &plan->lanes.items[index];
    int32_t k = replay->arrived[index]++;
    values_arrived(replay->values, index, k);
    for (int32_t block = 0; block < MAX(lane->bundle, 1) && k >= lane->reduced && lane->to < plan->member_count;
         block++) {
        struct span span = lane_block(plan, lane, k, block);
        for (int64_t i = 0; i < span.length; i++)
            if (++replay->copies[lane->to * plan->buffer_length + lane->to_offset + span.offset - lane->offset + i] >
                    1 &&
                replay->call->op != CALL_ALL_REDUCE)
                replay->fault = "a piece that came twice";
    }
    close_one(replay, lane->to);
}

/* False if the lane has nothing to do. If it has, it does it or dawdles. */
static bool nudge(struct replay *replay, int32_t index)
{
    const struct lane *lane = &replay->plan->lanes.items[index];
    bool can_arrive = replay->arrived[index] < replay->sent[index], can_send = may_send(replay, index);
    uint64_t dice = (replay->luck = hash_mix(replay->luck, 1)) % (index % 7 ? 3 : 12);
    if (can_send && lane->count == 0) {
        replay->sent[index] = replay->arrived[index] = 1;
    } else if (can_send && dice == 0) {
        values_sent(replay->values, index, replay->sent[index]++);
        close_one(replay, lane->from);
    } else if (can_arrive && dice == 1) {
        arrive(replay, index);
    }
    return can_arrive || can_send;
}

/* What went wrong, or null. */
static const char *replay_plan(struct arena *arena, const struct plan *plan, const struct call *call, uint64_t seed)
{
    struct error error;
    struct replay replay = {plan,
                            call,
                            values_create(arena, plan, call, &error),
                            NEW_ARRAY(arena, int32_t, plan->lanes.count),
                            NEW_ARRAY(arena, int32_t, plan->lanes.count),
                            NEW_ARRAY(arena, int32_t, plan->member_count + plan->relays.count),
                            NEW_ARRAY(arena, int32_t, plan->member_count * plan->buffer_length),
                            seed,
                            NULL};
    VEC_EACH(lane, &plan->lanes) {
        replay.open[lane->from] += lane->count;
        replay.open[lane->to] += lane->count;
    }
    for (int32_t member = 0; member < plan->member_count; member++) {
        values_join(replay.values, member, call, false);
        replay.open[member]++;
    }
    for (int32_t member = 0; member < plan->member_count; member++)
        close_one(&replay, member);
    for (bool busy = true; busy;) {
        busy = false;
        for (int32_t lane = 0; lane < plan->lanes.count; lane++)
            busy = (replay.arrived[lane] < total_of(&plan->lanes.items[lane]) && nudge(&replay, lane)) || busy;
    }
    for (int32_t lane = 0; lane < plan->lanes.count; lane++)
        if (replay.arrived[lane] < total_of(&plan->lanes.items[lane]))
            return "a deadlock";
    return replay.fault;
}

static const char *check_shares(struct arena *arena, const struct plan *plan)
{
    int64_t *owned = NEW_ARRAY(arena, int64_t, plan->member_count), total = 0;
    bool *taken = NEW_ARRAY(arena, bool, plan->length);
    VEC_EACH(share, &plan->shares) {
        owned[share->member] += share->span.length;
        for (int64_t i = share->span.offset; i < share->span.offset + share->span.length; i++, total++) {
            if (taken[i])
                return "an element with two owners";
            taken[i] = true;
        }
    }
    for (int32_t member = 0; member < plan->member_count; member++)
        if (owned[member] < plan->length / plan->member_count ||
            owned[member] > divide_up(plan->length, plan->member_count))
            return "unequal shares";
    return total == plan->length ? NULL : "an element with no owner";
}

#define LINK "bandwidth: 50 GB/s, latency: 1 us"
static const char *const fabrics[] = {
    "{kind: ring, size: 7, " LINK "}",
    "{kind: mesh, dims: [3, 3], " LINK "}",
    "{kind: torus, dims: [3, 5], " LINK "}",
    "{kind: torus, dims: [3, 6], twisted: true, " LINK "}",
    "{kind: full-mesh, size: 5, " LINK "}",
    "{kind: full-mesh, dims: [3, 3], " LINK "}",
    /* So slow that even these few bytes are worth scattering. */
    "{kind: full-mesh, dims: [4, 2], bandwidth: 1 KB/s}",
    "{kind: torus, dims: [3, 3], " LINK "}, {kind: switch, size: 3, bandwidth: 1 KB/s}",
    "{kind: links, file: graph.csv, reduces: true, " LINK "}",
    "{kind: switch, size: 9, reduces: true, " LINK "}",
    "{kind: fat-tree, size: 11, leaf: 3, reduces: true, " LINK "}",
    "{kind: pcie-tree, size: 7, leaf: 2, " LINK "}",
    "{kind: dragonfly, size: 12, leaf: 2, group: 2, " LINK "}",
    "{kind: switch, size: 5, reduces: true, " LINK
    "}, {kind: fat-tree, size: 3, leaf: 2, rails: true, reduces: true, " LINK "}",
    "{kind: full-mesh, size: 3, " LINK "}, {kind: fat-tree, size: 5, leaf: 2, reduces: true, " LINK "}",
    "{kind: ring, size: 3, " LINK "}, {kind: switch, size: 2, " LINK "}, {kind: ring, size: 3, " LINK "}",
};

static const struct experiment *experiment_on(const char *fabric, const char *library)
{
    return &LOAD(arena_printf(
                     test_arena(),
                     "system: {fabric: [%s]}\nruntime: {library: %s}\nworkload: {kind: collective, op: barrier}",
                     fabric, library))
                ->experiment;
}

/* All of the chips in order, or an odd number of them shuffled. */
static int32_t draw_chips(uint64_t seed, int32_t available, bool all, int32_t *chips)
{
    for (int32_t i = 0; i < available; i++) {
        int32_t other = all ? i : (int32_t)(hash_mix(seed, (uint64_t)i) % (uint64_t)(i + 1));
        chips[i] = i;
        chips[i] = chips[other];
        chips[other] = i;
    }
    return all ? available : (int32_t)(seed % (uint64_t)available) / 2 * 2 + 1;
}

static bool try_call(const struct experiment *experiment, const char *fabric, struct call call, uint64_t seed, bool all)
{
    struct arena *arena = arena_create(NULL);
    int32_t chips[32], count = draw_chips(seed, experiment->system->fabric->chip_count, all, chips);
    /* None, fewer than the members, a multiple of them, a prime, and enough for every rail. */
    const int64_t lengths[] = {
        0,         2,
        6 * count, 6 * count,
        211,       call.algorithm <= test_algorithm("ring") || call.algorithm == test_algorithm("tree") ? 2111 : 97};
    call.bytes = 8 * lengths[hash_mix(seed, 1) % COUNT_OF(lengths)];
    call.chunks = (int32_t)(hash_mix(seed, 2) % 4);
    call.root = (int32_t)(hash_mix(seed, 3) % (uint64_t)count);
    call.reduction = (enum reduction)(hash_mix(seed, 4) % 5);
    struct plan_request request = {experiment->system, experiment->runtime->library, &call, chips,
                                   .member_count = count};
    struct plan plan;
    struct error error;
    bool built = plan_build(arena, &request, &plan, &error);
    if (built && plan.aggregated) { /* it carries no values, and has a test of its own */
        arena_destroy(arena);
        return true;
    }
    const char *fault = built                                     ? replay_plan(arena, &plan, &call, seed)
                        : call.algorithm < test_algorithm("nvls") ? error.message
                                                                  : NULL;
    if (built && !fault && (call.op == CALL_REDUCE_SCATTER || call.op == CALL_ALL_GATHER))
        fault = check_shares(arena, &plan);
    if (fault)
        cr_assert_fail("%s by %s under %s, %d bytes, %d ranks of [%s], seed %llu: %s", call_op_names[call.op],
                       algorithms[call.algorithm]->name, experiment->runtime->library->name, (int)call.bytes, count,
                       fabric, (unsigned long long)seed, fault);
    arena_destroy(arena);
    return built && count > 1;
}

Test(collective_delivery, every_algorithm_on_every_topology_delivers_each_piece_once)
{
    int32_t served[64] = {0};
    uint64_t seed = 0;
    test_write("graph.csv", "from,to\n0,a\n1,a\n2,a\n3,b\n4,b\na,top\nb,top\nb,top\n2,3\n");
    for (size_t f = 0; f < 2 * COUNT_OF(fabrics); f++) {
        const struct experiment *experiment = experiment_on(fabrics[f / 2], f % 2 ? "nccl" : "ideal");
        for (struct call call = {.dtype = DTYPE_INT64, .factor = 3}; algorithms[call.algorithm]; call.algorithm++)
            for (call.op = 0; call_op_names[call.op]; call.op++)
                for (int32_t round = 0; round < 4 && algorithm_serves(call.algorithm, call.op); round++)
                    served[call.algorithm] +=
                        try_call(experiment, fabrics[f / 2], call, hash_mix(7, seed++), round < 2) &&
                        call.op != CALL_SEND_RECV;
    }
    for (size_t algorithm = 0; algorithms[algorithm]; algorithm++)
        cr_assert_gt(served[algorithm], 20, "%s", algorithms[algorithm]->name);
}

static struct plan plan_for(const struct call *call, int32_t count)
{
    const struct experiment *experiment = experiment_on("{kind: switch, size: 40, " LINK "}", "ideal");
    int32_t chips[40];
    draw_chips(0, count, true, chips);
    struct plan plan;
    struct error error;
    cr_assert(plan_build(test_arena(),
                         &(struct plan_request){experiment->system, NULL, call, chips, .member_count = count}, &plan,
                         &error));
    return plan;
}

Test(collective_delivery, every_dtype_and_reduction_is_right_and_a_planted_fault_shows)
{
    for (struct call call = {.algorithm = test_algorithm("ring"), .factor = 0.3}; dtype_names[call.dtype];
         call.dtype++) {
        call.bytes = 257 * dtype_bytes(call.dtype);
        struct plan plan = plan_for(&call, 19);
        for (call.reduction = 0; reduction_names[call.reduction]; call.reduction++)
            cr_assert_null(replay_plan(test_arena(), &plan, &call, 1), "%s %s", dtype_names[call.dtype],
                           reduction_names[call.reduction]);
        call.reduction = REDUCE_SUM;
        plan.lanes.items[4].reduced--;
        cr_assert_str_eq(replay_plan(test_arena(), &plan, &call, 1), "a wrong value", "%s", dtype_names[call.dtype]);
    }
}

Test(collective_delivery, a_missing_or_impossible_need_shows)
{
    struct call call = {.algorithm = test_algorithm("ring"), .dtype = DTYPE_FP32, .bytes = 400};
    struct plan plan = plan_for(&call, 5);
    plan.lanes.items[2].need_count = 0;
    cr_assert_str_eq(replay_plan(test_arena(), &plan, &call, 1), "a wrong value");
    plan = plan_for(&call, 5);
    VEC_EACH(need, &plan.needs)
        need->lead = 1;
    cr_assert_str_eq(replay_plan(test_arena(), &plan, &call, 1), "a deadlock");
}

Test(collective_delivery, uneven_all_to_all_puts_each_block_in_its_place)
{
    int64_t matrix[25];
    for (int32_t i = 0; i < 25; i++)
        matrix[i] = i * 7 % 4 * (i + 1);
    const int32_t tried[] = {test_algorithm("direct"), test_algorithm("pairwise"), test_algorithm("hierarchical")};
    for (size_t i = 0; i < COUNT_OF(tried); i++) {
        struct call call = {.op = CALL_ALL_TO_ALL, .algorithm = tried[i], .matrix = matrix};
        struct plan plan = plan_for(&call, 5);
        cr_assert_null(replay_plan(test_arena(), &plan, &call, i));
        plan.lanes.items[1].to_offset++;
        cr_assert_not_null(replay_plan(test_arena(), &plan, &call, i));
    }
}

Test(collective_delivery, one_rank_that_drops_its_factor_is_caught)
{
    struct call call = {.op = CALL_REDUCE_SCATTER,
                        .dtype = DTYPE_BF16,
                        .reduction = REDUCE_PREMUL_SUM,
                        .factor = 0.5,
                        .bytes = 2 * 8193};
    struct plan plan = plan_for(&call, 1);
    cr_assert_eq(plan.lanes.count, 0);
    for (int32_t drops = 0; drops < 2; drops++) {
        struct error error;
        struct wrong_value wrong;
        struct values *values = values_create(test_arena(), &plan, &call, &error);
        values_join(values, 0, &call, drops);
        cr_assert_eq(values_check(values, 0, &wrong), !drops);
        cr_assert_eq(wrong.wrong_count, drops ? 8193 : 0);
        cr_assert_eq(wrong.got, 2 * wrong.expected);
    }
}
