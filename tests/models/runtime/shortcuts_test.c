/* Draws fabrics, layouts, programs and faults, and requires the same run with and without shortcuts. */
#include "models/runtime/run.h"
#include "models/workload/runtime_settings.h"
#include "sim/random.h"
#include "tests/support/support.h"

#include <stdlib.h>

struct draw {
    struct arena *arena;
    gsl_rng *random;
    struct system *system;
    struct job *job;
    struct run_options options;
    int32_t inner, outer; /* sizes of the groups in slots 0 and 1; slot 2 is the world */
    bool multipath;       /* favour all-to-alls, whose distant pairs have several paths */
    bool lossless;
    bool aggregates; /* in some call, one flow stands for many messages */
};

static int32_t below(struct draw *draw, int32_t limit)
{
    return (int32_t)gsl_rng_uniform_int(draw->random, limit);
}

static const char *draw_tier(struct draw *draw, int32_t size, bool outer)
{
    const char *speed =
        arena_printf(draw->arena, "bandwidth: %d GB/s, latency: %d ns", 25 << below(draw, 3), 250 * below(draw, 4));
    switch (below(draw, outer ? 8 : 5)) {
    case 0:
        return arena_printf(draw->arena, "{kind: ring, size: %d, %s}", size, speed);
    case 1:
        return arena_printf(draw->arena, "{kind: full-mesh, size: %d, %s}", size, speed);
    case 2:
        return arena_printf(draw->arena, "{kind: %s, dims: [%d], routing: balanced, %s}",
                            below(draw, 2) ? "torus" : "mesh", size, speed);
    case 3:
    case 4:
        return arena_printf(draw->arena, "{kind: switch, size: %d, %s}", size, speed);
    default:
        return arena_printf(draw->arena, "{kind: fat-tree, size: %d, leaf: 2, rails: %s, oversubscription: %d, %s%s}",
                            size, below(draw, 2) ? "true" : "false", 1 + below(draw, 2), speed,
                            below(draw, 5) ? "" : ", routing: ecmp");
    }
}

static void load_system(struct draw *draw, const char *system)
{
    const char *library = below(draw, 2) ? "ideal" : "nccl";
    const struct experiment *experiment =
        &LOAD(arena_printf(draw->arena,
                           "{system: %s, runtime: {library: %s}, workload: {kind: collective, op: barrier}}", system,
                           library))
             ->experiment;
    draw->system = (struct system *)experiment->system;
    draw->options.library = experiment->runtime->library;
    VEC_EACH(tier, &draw->system->fabric->tiers) {
        tier->spec.queueing_ps = 3000000 * below(draw, 2);
        tier->spec.virtual_channels = 1 + below(draw, 4);
        tier->spec.adaptive = below(draw, 2);
        int64_t pause_bytes = 32768 << below(draw, 3);
        if (draw->lossless && below(draw, 5))
            tier->spec.transport = (struct transport){TRANSPORT_LOSSLESS, pause_bytes, pause_bytes / 2};
    }
}

static void draw_system(struct draw *draw)
{
    const char *system;
    draw->inner = 2 + below(draw, 3);
    draw->outer = below(draw, 6) ? 2 + below(draw, 5) : 16;
    if (below(draw, 5)) {
        const char *inner = draw_tier(draw, draw->inner, false);
        system = arena_printf(draw->arena, "{fabric: [%s, %s]}", inner, draw_tier(draw, draw->outer, true));
    } else {
        draw->inner = 4 << below(draw, 2);
        draw->outer = 2 + 2 * below(draw, 2);
        system = arena_printf(draw->arena, "{preset: dgx-h100, chips: %d}", draw->inner * draw->outer);
    }
    load_system(draw, system);
}

static void add_axis(struct draw *draw, const char *name, int32_t size, int32_t stride)
{
    int32_t ranks[256];
    for (int32_t first = 0; first < draw->job->ranks.count; first++) {
        if (first / stride % size)
            continue;
        for (int32_t member = 0; member < size; member++)
            ranks[member] = first + member * stride;
        job_add_group(draw->job, name, ranks, size)->timeout_ps = time_from_s(0.02);
    }
}

static bool can_plan(struct draw *draw, const struct call *call, const char *group_name)
{
    VEC_EACH(group, &draw->job->groups) {
        struct plan plan = {0};
        struct error error;
        struct plan_request request = {.system = draw->system,
                                       .library = draw->options.library,
                                       .call = call,
                                       .chips = group->ranks.items,
                                       .member_count = group->ranks.count};
        if (strcmp(group->name, group_name) == 0 && !plan_build(draw->arena, &request, &plan, &error))
            return false;
    }
    return true;
}

static struct op draw_collective(struct draw *draw)
{
    int32_t slot = below(draw, 7) % 3, kinds = 0;
    while (algorithms[kinds])
        kinds++;
    struct call *call = NEW(draw->arena, struct call);
    call->op = (enum call_op)below(draw, CALL_SEND_RECV);
    call->bytes = call->op == CALL_BARRIER ? 0 : below(draw, 5) ? 720 * 128 << below(draw, 6) : below(draw, 3000000);
    call->algorithm = below(draw, 2) ? test_algorithm("ring") : below(draw, kinds);
    if (draw->multipath && below(draw, 2))
        *call = (struct call){.op = CALL_ALL_TO_ALL, .bytes = 1 << 20};
    if (!can_plan(draw, call, (const char *[]){"inner", "outer", "world"}[slot]))
        call->algorithm = ALGORITHM_AUTO;
    draw->aggregates |= call->algorithm == test_algorithm("aggregated");
    bool async = !below(draw, 3);
    return (struct op){
        .kind = OP_COLLECTIVE, .call = call, .slot = slot, .stream = slot, .async = async, .contends = async};
}

/* One line of every rank's program. Programs differ by the outer member if they are `staged`, as a pipeline's do. */
static void draw_line(struct draw *draw, struct block *bodies, bool staged)
{
    int32_t kind = below(draw, 10);
    struct op op = kind < 5 ? draw_collective(draw) : (struct op){.kind = OP_WAIT, .awaited = ALL_STREAMS};
    struct call *sent = NEW(draw->arena, struct call);
    *sent = (struct call){.op = CALL_SEND_RECV, .bytes = 100000 << below(draw, 5)};
    for (int32_t stage = 0; stage < (staged ? draw->outer : 1); stage++) {
        if (kind >= 7 && (!stage || !below(draw, 2)))
            op = (struct op){.kind = OP_COMPUTE, .time_ps = 5000000 * below(draw, 8)};
        if (kind == 6 && staged) {
            op = (struct op){.kind = OP_SEND, .call = sent, .slot = 1, .stream = 3, .async = true};
            op.peer = (stage + 1) % draw->outer;
            VEC_PUSH(draw->arena, &bodies[stage].ops, op);
            op.kind = OP_RECV;
            op.stream = 4;
            op.peer = (stage + draw->outer - 1) % draw->outer;
        }
        VEC_PUSH(draw->arena, &bodies[stage].ops, op);
    }
}

static void draw_job(struct draw *draw)
{
    struct job *job = draw->job = job_create(draw->arena, draw->inner * draw->outer);
    add_axis(draw, "inner", draw->inner, 1);
    add_axis(draw, "outer", draw->outer, draw->inner);
    add_axis(draw, "world", job->ranks.count, 1);
    VEC_EACH(group, &job->groups)
        group->priority = draw->lossless && strcmp(group->name, "outer") == 0 && draw->options.seed % 3 == 0;
    job->overlap_slowdown = 0.25 * below(draw, 2);
    bool staged = below(draw, 2);
    struct block *bodies = NEW_ARRAY(draw->arena, struct block, draw->outer);
    struct block *programs = NEW_ARRAY(draw->arena, struct block, draw->outer);
    for (int32_t lines = 1 + below(draw, 6); lines > 0; lines--)
        draw_line(draw, bodies, staged);
    int32_t times = 1 + below(draw, 3);
    for (int32_t stage = 0; stage < draw->outer; stage++)
        VEC_PUSH(draw->arena, &programs[stage].ops,
                 (struct op){.kind = OP_REPEAT, .block = &bodies[stage], .times = times});
    for (int32_t rank = 0; rank < job->ranks.count; rank++)
        job->ranks.items[rank].program = &programs[staged ? rank / draw->inner : 0];
}

/* Lowers the clocks of a range of chips, once. */
struct throttle {
    int64_t at_ps;
    int32_t first, end;
};

static int64_t wake_throttle(void *context, struct run *run, int64_t now_ps)
{
    const struct throttle *throttle = context;
    if (now_ps < throttle->at_ps)
        return throttle->at_ps;
    for (int32_t chip = throttle->first; chip < throttle->end; chip++)
        run_set_chip_clock(run, chip, 0.8);
    return TIME_NEVER;
}

static const struct cosimulator *draw_throttle(struct draw *draw, int64_t span_ps)
{
    struct throttle *throttle = NEW(draw->arena, struct throttle);
    *throttle = (struct throttle){span_ps / (1 + below(draw, 5)), below(draw, 2), draw->job->ranks.count};
    struct cosimulator *cosimulator = NEW(draw->arena, struct cosimulator);
    *cosimulator = (struct cosimulator){.context = throttle, .wake = wake_throttle};
    return cosimulator;
}

/* Faults, throttling and stray traffic, at times within the healthy run. */
static void draw_trouble(struct draw *draw, int64_t span_ps)
{
    int32_t count = 1 + below(draw, 2), ranks = draw->job->ranks.count;
    struct disturbance *faults = NEW_ARRAY(draw->arena, struct disturbance, count);
    for (int32_t i = 0; i < count; i++) {
        int64_t from_ps = below(draw, 5) ? (int64_t)(gsl_rng_uniform(draw->random) * (double)span_ps) : 0;
        int64_t until_ps = below(draw, 3) ? from_ps + 1 + span_ps / (1 + below(draw, 8)) : TIME_NEVER;
        faults[i] = (struct disturbance){(enum disturbance_kind)below(draw, DISTURB_LINK_SPEED), below(draw, ranks),
                                         0.5, from_ps, until_ps};
        if (below(draw, 2))
            faults[i] = (struct disturbance){DISTURB_LINK_SPEED, below(draw, draw->system->fabric->links.count),
                                             0.3 * below(draw, 3), from_ps, until_ps};
        if (!below(draw, 4))
            VEC_PUSH(draw->arena, &draw->job->traffic,
                     (struct traffic){below(draw, ranks), below(draw, ranks), below(draw, 1000000), from_ps, 0});
    }
    draw->options.disturbances = faults;
    draw->options.disturbance_count = count;
    draw->options.reroute = !below(draw, 3);
    draw->options.retry_budget_ps = below(draw, 2) * span_ps / 3;
    draw->options.cosimulator = below(draw, 4) ? NULL : draw_throttle(draw, span_ps);
}

static const struct run_result *simulate(struct draw *draw, bool no_shortcuts)
{
    struct error error;
    draw->options.no_shortcuts = no_shortcuts;
    struct run *run = run_job(draw->arena, draw->system, draw->job, &draw->options, &error);
    cr_assert(run, "%s", error.message);
    return run_result(run);
}

static bool same_timeline(const struct rank_result *a, const struct rank_result *b)
{
    return a->end_ps == b->end_ps && a->compute_ps == b->compute_ps && a->ops.count == b->ops.count &&
           memcmp(a->blocked_ps, b->blocked_ps, sizeof a->blocked_ps) == 0 &&
           (!a->ops.count || memcmp(a->ops.items, b->ops.items, a->ops.count * sizeof *a->ops.items) == 0);
}

/* What differs first, or null. Times are equal to the picosecond. */
static const char *difference(const struct draw *draw, const struct run_result *a, const struct run_result *b)
{
    if (a->stop != b->stop || a->time_ps != b->time_ps)
        return "the end";
    if (a->messages != b->messages || a->bytes_by_account[0] != b->bytes_by_account[0])
        return "the messages";
    for (int32_t rank = 0; rank < draw->job->ranks.count; rank++)
        if (!same_timeline(a->ranks[rank], b->ranks[rank]))
            return "a timeline";
    for (int32_t link = 0; link < draw->system->fabric->links.count; link++)
        if (a->meter->total_bytes[a->meter_link[link]] != b->meter->total_bytes[b->meter_link[link]])
            return "a link's bytes";
    for (int32_t link = 0; a->meter->total_queues && link < a->meter->link_count; link++)
        if (memcmp(&a->meter->total_queues[link], &b->meter->total_queues[link], sizeof(struct queue_use)) != 0)
            return "a link's queue";
    return NULL;
}

/* PODSIM_DRAWS asks for more. */
static int64_t draws_asked(void)
{
    const char *asked = getenv("PODSIM_DRAWS");
    return asked ? strtol(asked, NULL, 10) : 300;
}

Test(shortcuts, change_no_time_message_count_or_link_total)
{
    int64_t draws = draws_asked(), folded = 0, reused = 0;
    for (int64_t seed = 0; seed < draws; seed++) {
        struct draw draw = {.arena = arena_create(test_arena()), .options = {.seed = seed, .record_timeline = true}};
        draw.random = random_stream(draw.arena, seed, "shortcuts", 0);
        draw_system(&draw);
        draw_job(&draw);
        for (int troubled = 0; troubled < 2; troubled++) {
            const struct run_result *quick = simulate(&draw, false), *full = simulate(&draw, true);
            const char *differs = difference(&draw, quick, full);
            cr_assert(!differs, "seed %d%s: %s differs", (int)seed, troubled ? ", with faults" : "", differs);
            cr_assert(full->simulated_messages == full->messages || draw.aggregates);
            folded += quick->simulated_ranks < draw.job->ranks.count;
            reused += quick->simulated_ranks == draw.job->ranks.count && quick->simulated_messages < quick->messages;
            draw_trouble(&draw, full->time_ps);
        }
        arena_destroy(draw.arena);
    }
    cr_assert_gt(folded, draws / 4);
    cr_assert_gt(reused, draws / 8);
}

/* As under Muon: programs that open alike, then a compute of each rank's own, and then broadcasts and reductions from
 * drawn roots. */
static void draw_chains(struct draw *draw)
{
    draw_job(draw);
    struct block *program = NEW(draw->arena, struct block);
    for (int32_t calls = 2 + below(draw, 4); calls > 0; calls--) {
        int32_t slot = below(draw, 5) % 3;
        struct call *call = NEW(draw->arena, struct call);
        *call = (struct call){.op = below(draw, 2) ? CALL_REDUCE : CALL_BROADCAST, .algorithm = test_algorithm("ring")};
        call->root = below(draw, (int32_t[]){draw->inner, draw->outer, draw->job->ranks.count}[slot]);
        call->bytes = 1000 + below(draw, 3000000);
        call->chunks = 2 + below(draw, 8);
        VEC_PUSH(
            draw->arena, &program->ops,
            (struct op){.kind = OP_COLLECTIVE, .call = call, .slot = slot, .stream = slot, .async = !below(draw, 5)});
    }
    int32_t steps = below(draw, 3);
    VEC_EACH(rank, &draw->job->ranks) {
        struct block *step = NEW(draw->arena, struct block), *whole = NEW(draw->arena, struct block);
        VEC_PUSH(draw->arena, &step->ops, (struct op){.kind = OP_REPEAT, .block = rank->program, .times = 1});
        VEC_PUSH(draw->arena, &step->ops, (struct op){.kind = OP_COMPUTE, .time_ps = 3000000 * below(draw, 3)});
        VEC_PUSH(draw->arena, &step->ops, (struct op){.kind = OP_REPEAT, .block = program, .times = 1});
        VEC_PUSH(draw->arena, &whole->ops, (struct op){.kind = OP_REPEAT, .block = step, .times = steps});
        rank->program = steps ? whole : program;
    }
}

Test(shortcuts, fold_openings_and_work_out_chains_exactly)
{
    for (int64_t seed = 0; seed < draws_asked() / 2; seed++) {
        struct draw draw = {.arena = arena_create(test_arena()), .options = {.seed = seed, .record_timeline = true}};
        draw.random = random_stream(draw.arena, seed, "chains", 0);
        draw_system(&draw);
        draw_chains(&draw);
        for (int troubled = 0; troubled < 2; troubled++) {
            const struct run_result *quick = simulate(&draw, false), *full = simulate(&draw, true);
            const char *differs = difference(&draw, quick, full);
            cr_assert(!differs, "seed %d%s: %s differs", (int)seed, troubled ? ", with faults" : "", differs);
            draw_trouble(&draw, full->time_ps);
        }
        arena_destroy(draw.arena);
    }
}

/* Fabrics with several paths between two chips. */
static void draw_multipath_system(struct draw *draw)
{
    static const char *const fabrics[] = {
        "{kind: torus, dims: [4, 4], %s}",
        "{kind: torus, dims: [4, 2, 2], routing: ecmp, %s}",
        "{kind: dragonfly, size: 16, leaf: 2, group: 4, %s}",
        "{kind: dragonfly, size: 16, leaf: 2, group: 2, routing: detours, %s}",
        "{kind: full-mesh, dims: [4, 4], routing: detours, forward_latency: 100 ns, forward_bandwidth: 20 GB/s, %s}",
        "{kind: switch, size: 4, bandwidth: 400 GB/s}, {kind: long-haul, size: 4, distance_km: 1, window: 64 KiB, %s}",
        "{kind: switch, size: 4, bandwidth: 400 GB/s}, {kind: fat-tree, size: 4, leaf: 2, rails: true, %s}"};
    const char *speed = arena_printf(draw->arena, "bandwidth: 50 GB/s, latency: %d ns", 500 * below(draw, 3));
    const char *tiers = arena_printf(draw->arena, fabrics[below(draw, COUNT_OF(fabrics))], speed);
    draw->inner = draw->outer = 4;
    draw->multipath = true;
    load_system(draw, arena_printf(draw->arena, "{fabric: [%s]}", tiers));
}

/* An instant at which some operation of the healthy run starts or ends, or a time between. */
static int64_t draw_instant(struct draw *draw, const struct run_result *healthy)
{
    const struct rank_result *rank = healthy->ranks[below(draw, draw->job->ranks.count)];
    if (!rank->ops.count || !below(draw, 4))
        return (int64_t)(gsl_rng_uniform(draw->random) * (double)healthy->time_ps);
    const struct op_record *op = &rank->ops.items[below(draw, rank->ops.count)];
    return below(draw, 2) ? op->start_ps : op->end_ps;
}

/* Several outages and slowdowns, timed so that they and their rerouting fall on instants in which the job acts too. */
static void draw_outages(struct draw *draw, const struct run_result *healthy)
{
    int32_t count = 1 + below(draw, 6);
    struct disturbance *faults = NEW_ARRAY(draw->arena, struct disturbance, count);
    int64_t delay_ps = below(draw, 2) ? 0 : draw_instant(draw, healthy) / 4;
    for (int32_t i = 0; i < count; i++) {
        int64_t noticed_ps = draw_instant(draw, healthy), from_ps = MAX(noticed_ps - delay_ps, 0);
        int64_t until_ps = draw_instant(draw, healthy);
        faults[i] = (struct disturbance){DISTURB_LINK_SPEED, below(draw, draw->system->fabric->links.count),
                                         below(draw, 4) ? 0 : 0.1, from_ps, until_ps > from_ps ? until_ps : TIME_NEVER};
    }
    draw->options.disturbances = faults;
    draw->options.disturbance_count = count;
    draw->options.reroute = true;
    draw->options.reroute_after_ps = delay_ps;
    draw->options.retry_budget_ps = below(draw, 3) ? 0 : delay_ps;
}

Test(shortcuts, change_nothing_under_rerouting)
{
    for (int64_t seed = 0; seed < draws_asked(); seed++) {
        struct draw draw = {.arena = arena_create(test_arena()), .options = {.seed = seed, .record_timeline = true}};
        draw.random = random_stream(draw.arena, seed, "rerouting", 0);
        if (below(&draw, 3))
            draw_multipath_system(&draw);
        else
            draw_system(&draw);
        draw_job(&draw);
        draw_outages(&draw, simulate(&draw, false));
        const struct run_result *quick = simulate(&draw, false), *full = simulate(&draw, true);
        const char *differs = difference(&draw, quick, full);
        cr_assert(!differs, "seed %d: %s differs", (int)seed, differs);
        arena_destroy(draw.arena);
    }
}

Test(shortcuts, change_nothing_under_a_lossless_transport)
{
    int64_t draws = draws_asked() / 4, reused = 0, held_up = 0;
    for (int64_t seed = 0; seed < draws; seed++) {
        struct draw draw = {
            .arena = arena_create(test_arena()), .options = {.seed = seed, .record_timeline = true}, .lossless = true};
        draw.random = random_stream(draw.arena, seed, "lossless", 0);
        (below(&draw, 2) ? draw_multipath_system : draw_system)(&draw);
        draw_job(&draw);
        for (int troubled = 0; troubled < 2; troubled++) {
            const struct run_result *quick = simulate(&draw, false), *full = simulate(&draw, true);
            const char *differs = difference(&draw, quick, full);
            cr_assert(!differs, "seed %d%s: %s differs", (int)seed, troubled ? ", with faults" : "", differs);
            reused += quick->simulated_messages < quick->messages;
            held_up += quick->holdups.count > 0;
            if (seed % 2)
                draw_trouble(&draw, full->time_ps);
            else
                draw_outages(&draw, full);
        }
        arena_destroy(draw.arena);
    }
    cr_assert_gt(reused, draws / 8);
    cr_assert_gt(held_up, draws / 4);
}

/* Layers of computes and collectives in the inner groups, as tensor parallelism has, between lines of any kind. */
static void draw_layers(struct draw *draw)
{
    draw_job(draw);
    struct block *layer = NEW(draw->arena, struct block);
    for (int32_t ops = 2 + below(draw, 5); ops > 0; ops--) {
        struct op op = {.kind = OP_COMPUTE, .time_ps = 3000000 * below(draw, 4)};
        for (bool calls = below(draw, 2); calls && (op.kind != OP_COLLECTIVE || op.slot || op.async);)
            op = draw_collective(draw);
        VEC_PUSH(draw->arena, &layer->ops, op);
    }
    int32_t layers = 1 + below(draw, 4);
    VEC_EACH(rank, &draw->job->ranks) {
        struct op *repeat = rank->program->ops.items;
        struct block *body = (struct block *)repeat->block;
        if (body->ops.items[body->ops.count - 1].block != layer)
            VEC_PUSH(draw->arena, &body->ops, (struct op){.kind = OP_REPEAT, .block = layer, .times = layers});
        repeat->times = 3;
    }
    draw->job->jitter = below(draw, 3) ? 0 : 0.2;
}

Test(shortcuts, change_nothing_where_groups_run_ahead)
{
    for (int64_t seed = 0; seed < draws_asked(); seed++) {
        struct draw draw = {.arena = arena_create(test_arena()), .options = {.seed = seed, .record_timeline = true}};
        draw.random = random_stream(draw.arena, seed, "lookahead", 0);
        draw_system(&draw);
        draw_layers(&draw);
        for (int troubled = 0; troubled < 2; troubled++) {
            const struct run_result *quick = simulate(&draw, false), *full = simulate(&draw, true);
            const char *differs = difference(&draw, quick, full);
            cr_assert(!differs, "seed %d%s: %s differs", (int)seed, troubled ? ", with faults" : "", differs);
            int64_t timeout_ps = below(&draw, 3) ? 0 : 1 + full->time_ps / (2 + below(&draw, 30));
            VEC_EACH(group, &draw.job->groups)
                group->timeout_ps = timeout_ps;
            if (seed % 3)
                draw_trouble(&draw, full->time_ps);
            else
                draw_outages(&draw, full);
        }
        arena_destroy(draw.arena);
    }
}

#define RING_OF(ranks, size)                                                                                           \
    "{system: {fabric: [{kind: ring, size: " #ranks ", bandwidth: 100 GB/s, latency: 1 us}]},"                         \
    " workload: {kind: collective, op: all_reduce, algorithm: ring, size: " size "}}"

Test(shortcuts, fold_a_ring_of_16384_and_skip_its_rounds)
{
    const struct value *summary = SIMULATE(RING_OF(16384, "1 GiB"));
    ASSERT_NEAR(test_number(summary, "time_s"), 2 * 16383 * (65536 / 100e9 + 1e-6), 1e-9);
    cr_assert_eq(test_number(summary, "messages"), 2.0 * 16383 * 16384);
    cr_assert_lt(test_number(summary, "simulated_messages"), 100);
}

Test(shortcuts, skip_rounds_where_a_slow_link_prevents_folding)
{
    /* The slow link sends its 1,022 pieces back to back, and the last of them has only to arrive. */
    const struct value *summary =
        SIMULATE(RING_OF(512, "512 MiB"), "faults=[{at: 0, kind: link-slow, link: [0, 1], factor: 0.5}]");
    cr_assert_geq(test_number(summary, "time_s"), 1022 * (1048576 / 50e9) + 1e-6);
    cr_assert_lt(test_number(summary, "simulated_messages"), 0.9 * test_number(summary, "messages"));
}

Test(shortcuts, a_ring_with_uneven_pieces_takes_as_long_as_its_longest_piece)
{
    const struct value *summary = SIMULATE(RING_OF(2048, "1 GB"));
    ASSERT_NEAR(test_number(summary, "time_s"), 2 * 2047 * (488282 / 100e9 + 1e-6), 1e-9);
    cr_assert_eq(test_number(summary, "messages"), 2.0 * 2047 * 2048);
}

Test(shortcuts, a_stuck_run_ends_with_its_last_message_and_meets_no_later_fault)
{
    const struct value *summary = SIMULATE(
        "{system: {fabric: [{kind: ring, size: 8, bandwidth: 50 GB/s, latency: 50 us}]},"
        " workload: {kind: collective, op: broadcast, size: 65536, chips: 4},"
        " faults: [{at: 6 us, kind: chip-down, chip: 2}, {at: 108 us, kind: link-slow, chip: 4, factor: 0.3}]}");
    cr_assert_str_eq(test_text(summary, "outcome"), "hang");
    ASSERT_NEAR(test_number(summary, "time_s"), 65536 / 50e9 + 50e-6, 1e-9);
}

/* Calls that slow the compute end and start on the instants at which it does. */
Test(shortcuts, leave_the_rounding_of_overlapped_compute_as_it_is)
{
    const char *scenario = test_write(
        "step.yaml",
        "{system: {preset: tpu-v4-torus, chips: 16}, workload: {kind: training, seq_len: 4096, global_batch: 16,"
        " model: {layers: 8, hidden: 1024, heads: 16, vocab: 32000, experts: 16, top_k: 2, expert_ffn_hidden: 1024},"
        " parallel: {tp: 2, pp: 4, ep: 2}, tp_overlap: true, bucket_size: 8 MB}}");
    const char *database = test_path("runs.db");
    cr_assert_eq(PODSIM("run", scenario, "-o", database).status, 0);
    cr_assert_eq(PODSIM("run", scenario, "-o", database, "--no-shortcuts").status, 0);
    cr_assert_str_eq(test_query(database, "SELECT rank, start_s, end_s FROM ops WHERE run_id = 1 EXCEPT "
                                          "SELECT rank, start_s, end_s FROM ops WHERE run_id = 2"),
                     "");
}
