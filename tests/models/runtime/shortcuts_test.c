/* Draws fabrics, layouts, programs and faults, and requires the same run with and without shortcuts. */
#include "models/runtime/state.h"
#include "tests/models/runtime/draw.h"
#include "tests/support/support.h"

#include <stdlib.h>

static const struct run *simulate(struct draw *draw, bool no_shortcuts)
{
    struct error error;
    draw->options.no_shortcuts = no_shortcuts;
    struct run *run = run_job(draw->arena, draw->system, draw->job, &draw->options, &error);
    cr_assert(run, "%s", error.message);
    return run;
}

static bool same_timeline(const struct rank_result *a, const struct rank_result *b)
{
    return a->end_ps == b->end_ps && a->compute_ps == b->compute_ps && a->ops.count == b->ops.count &&
           a->marks_ps.count == b->marks_ps.count &&
           (!a->marks_ps.count ||
            memcmp(a->marks_ps.items, b->marks_ps.items, a->marks_ps.count * sizeof(int64_t)) == 0) &&
           memcmp(a->blocked_ps, b->blocked_ps, sizeof a->blocked_ps) == 0 &&
           memcmp(a->idle_ps, b->idle_ps, sizeof a->idle_ps) == 0 &&
           (!a->ops.count || memcmp(a->ops.items, b->ops.items, a->ops.count * sizeof *a->ops.items) == 0);
}

static bool same_pending(const struct rank_state *a, const struct rank_state *b)
{
    bool same = a->issued == b->issued && a->last_ps == b->last_ps && a->pending.count == b->pending.count;
    for (int32_t i = 0; same && i < a->pending.count; i++) {
        const struct pending_op *x = &a->pending.items[i], *y = &b->pending.items[i];
        same = x->op == y->op && x->issued_ps == y->issued_ps && x->started_ps == y->started_ps &&
               x->serial == y->serial && x->awaited_serial == y->awaited_serial && x->sequence == y->sequence &&
               x->disagrees == y->disagrees;
    }
    return same;
}

static bool windows_add_up(const struct meter *meter, int32_t link)
{
    int64_t bytes = 0;
    for (int64_t window = 0; window < meter->window_count; window++)
        bytes += meter->window_bytes[window * meter->link_count + link];
    return !meter->window_count || bytes == meter->total_bytes[link];
}

/* What differs first, or null. Times are equal to the picosecond. */
static const char *difference(const struct draw *draw, const struct run *quick, const struct run *full)
{
    const struct run_result *a = run_result(quick), *b = run_result(full);
    if (a->stop != b->stop || a->time_ps != b->time_ps)
        return "the end";
    if (a->messages != b->messages || a->bytes_by_account[0] != b->bytes_by_account[0])
        return "the messages";
    const struct run_state *states[] = {run_state(draw->arena, quick), run_state(draw->arena, full)};
    for (int32_t rank = 0; rank < draw->job->ranks.count; rank++) {
        if (!same_timeline(a->ranks[rank], b->ranks[rank]))
            return "a timeline";
        if (!same_pending(&states[0]->ranks[rank], &states[1]->ranks[rank]))
            return "a pending operation";
    }
    for (int32_t link = 0; link < draw->system->fabric->links.count; link++)
        if (a->meter->total_bytes[a->meter_link[link]] != b->meter->total_bytes[b->meter_link[link]] ||
            !windows_add_up(a->meter, a->meter_link[link]))
            return "a link's bytes";
    for (int32_t link = 0; a->meter->total_queues && link < a->meter->link_count; link++)
        if (memcmp(&a->meter->total_queues[link], &b->meter->total_queues[link], sizeof(struct queue_use)) != 0)
            return "a link's queue";
    return NULL;
}

struct twins {
    const struct run_result *quick, *full;
};

static struct twins require_same_run(struct draw *draw)
{
    const struct run *quick = simulate(draw, false), *full = simulate(draw, true);
    const char *differs = difference(draw, quick, full);
    cr_assert(!differs, "seed %d%s: %s differs", (int)draw->options.seed,
              draw->options.disturbance_count ? ", with faults" : "", differs);
    return (struct twins){run_result(quick), run_result(full)};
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
        struct draw draw = draw_start(seed, "shortcuts");
        draw_system(&draw);
        draw_job(&draw);
        for (int troubled = 0; troubled < 2; troubled++) {
            struct twins runs = require_same_run(&draw);
            cr_assert(runs.full->simulated_messages == runs.full->messages || draw.aggregates);
            folded += runs.quick->simulated_ranks < draw.job->ranks.count;
            reused += runs.quick->simulated_ranks == draw.job->ranks.count &&
                      runs.quick->simulated_messages < runs.quick->messages;
            draw_trouble(&draw, runs.full->time_ps);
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
        struct draw draw = draw_start(seed, "chains");
        draw_system(&draw);
        draw_chains(&draw);
        for (int troubled = 0; troubled < 2; troubled++) {
            struct twins runs = require_same_run(&draw);
            draw_trouble(&draw, runs.full->time_ps);
        }
        arena_destroy(draw.arena);
    }
}

Test(shortcuts, change_nothing_under_rerouting)
{
    for (int64_t seed = 0; seed < draws_asked(); seed++) {
        struct draw draw = draw_start(seed, "rerouting");
        if (below(&draw, 3))
            draw_multipath_system(&draw);
        else
            draw_system(&draw);
        draw_job(&draw);
        draw_outages(&draw, run_result(simulate(&draw, false)));
        require_same_run(&draw);
        arena_destroy(draw.arena);
    }
}

Test(shortcuts, change_nothing_under_a_lossless_transport)
{
    int64_t draws = draws_asked() / 4, reused = 0, held_up = 0;
    /* In these it matters in which order the flows of a link that goes down are taken, woken and metered. */
    static const int64_t rare_seeds[] = {1874, 4708, 6642, 10070, 13678};
    for (int64_t i = 0; i < draws + (int64_t)COUNT_OF(rare_seeds); i++) {
        int64_t seed = i < draws ? i : rare_seeds[i - draws];
        struct draw draw = draw_start(seed, "lossless");
        draw.lossless = draw.options.record_timeline = true;
        (below(&draw, 2) ? draw_multipath_system : draw_system)(&draw);
        draw_job(&draw);
        for (int troubled = 0; troubled < 2; troubled++) {
            struct twins runs = require_same_run(&draw);
            reused += runs.quick->simulated_messages < runs.quick->messages;
            held_up += runs.quick->holdups.count > 0;
            if (seed % 2)
                draw_trouble(&draw, runs.full->time_ps);
            else
                draw_outages(&draw, runs.full);
        }
        arena_destroy(draw.arena);
    }
    cr_assert_gt(reused, draws / 8);
    cr_assert_gt(held_up, draws / 4);
}

/* Layers of computes and collectives in the inner groups, as tensor parallelism has, between lines of any kind. */
static void draw_layers(struct draw *draw)
{
    draw_system(draw);
    draw_job(draw);
    struct block *layer = NEW(draw->arena, struct block);
    for (int32_t ops = 2 + below(draw, 8); ops > 0; ops--) {
        struct op op = {.kind = OP_COMPUTE, .time_ps = 3000000 * below(draw, 4)};
        for (bool calls = below(draw, 2); calls && (op.kind != OP_COLLECTIVE || op.slot || op.async);)
            op = draw_collective(draw);
        VEC_PUSH(draw->arena, &layer->ops, op);
    }
    /* Training shares a call among the axes that have equally much to send. */
    struct call *shared = NEW(draw->arena, struct call);
    *shared = (struct call){.op = CALL_ALL_REDUCE, .algorithm = test_algorithm("ring"), .bytes = 400000};
    for (int32_t slot = 0; slot < 2 && draw->options.seed % 4 == 0; slot++)
        VEC_PUSH(draw->arena, &layer->ops, (struct op){OP_COLLECTIVE, .stream = slot, .call = shared, .slot = slot});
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

/* The second run has faults or outages, and now and then short timeouts. Returns whether that skipped periods. */
static bool require_same_draw(const char *purpose, int64_t seed, void (*draw_all)(struct draw *draw))
{
    struct draw draw = draw_start(seed, purpose);
    draw_all(&draw);
    const struct run_result *healthy = require_same_run(&draw).full;
    int64_t timeout_ps = below(&draw, 3) ? 0 : 1 + healthy->time_ps / (1 + below(&draw, 1 + below(&draw, 30)));
    VEC_EACH(group, &draw.job->groups)
        group->timeout_ps = timeout_ps;
    if (seed % 3)
        draw_trouble(&draw, healthy->time_ps);
    else
        draw_outages(&draw, healthy);
    bool skipped = require_same_run(&draw).quick->skipped_ps > 0;
    arena_destroy(draw.arena);
    return skipped;
}

/* Returns how many did. */
static int64_t require_same_healthy_and_troubled(const char *purpose, int64_t draws,
                                                 void (*draw_all)(struct draw *draw))
{
    int64_t skipped = 0;
    for (int64_t seed = 0; seed < draws; seed++)
        skipped += require_same_draw(purpose, seed, draw_all);
    return skipped;
}

Test(shortcuts, change_nothing_where_groups_run_ahead)
{
    require_same_healthy_and_troubled("lookahead", draws_asked(), draw_layers);
}

/* As under `tp_overlap`: most of the layer's calls get a compute beside them, and a wait. */
static void draw_overlapped_layers(struct draw *draw)
{
    draw_layers(draw);
    const struct block *body = draw->job->ranks.items->program->ops.items->block;
    struct block *layer = (struct block *)body->ops.items[body->ops.count - 1].block, plain = *layer;
    *layer = (struct block){0};
    VEC_EACH(op, &plain.ops) {
        op->async = op->kind == OP_COLLECTIVE && below(draw, 4);
        op->contends = op->async && below(draw, 5);
        VEC_PUSH(draw->arena, &layer->ops, *op);
        if (!op->async)
            continue;
        VEC_PUSH(draw->arena, &layer->ops, (struct op){OP_COMPUTE, .time_ps = 2000000 * below(draw, 12)});
        VEC_PUSH(draw->arena, &layer->ops, (struct op){OP_WAIT, ACCOUNT_TP, .awaited = op->stream});
    }
}

Test(shortcuts, change_nothing_where_groups_run_ahead_through_overlapped_calls)
{
    require_same_healthy_and_troubled("overlap", draws_asked(), draw_overlapped_layers);
    require_same_draw("overlap", 3614, draw_overlapped_layers); /* its first rank starts an iteration twice */
}

/* After some layers, all ranks make one more call, and a few of them with another size. */
static void draw_mismatch(struct draw *draw)
{
    (below(draw, 2) ? draw_layers : draw_overlapped_layers)(draw);
    struct op usual = draw_collective(draw), odd = usual;
    struct call *other = arena_copy(draw->arena, usual.call, 1, sizeof *other);
    other->bytes += 720;
    odd.call = other;
    struct map programs = {0};
    int32_t period = 2 + below(draw, draw->job->ranks.count), first = below(draw, 2), delayed = below(draw, 3);
    VEC_EACH(rank, &draw->job->ranks) {
        bool is_odd = (rank - draw->job->ranks.items) % period == first;
        struct block *program = MAP_ITEM(draw->arena, &programs, (uintptr_t)rank->program + is_odd, struct block);
        if (!program->ops.count) {
            VEC_EXTEND(draw->arena, &program->ops, &rank->program->ops);
            VEC_PUSH(draw->arena, &program->ops, (struct op){OP_COMPUTE, .time_ps = is_odd == delayed ? 2000000 : 0});
            VEC_PUSH(draw->arena, &program->ops, is_odd ? odd : usual);
        }
        rank->program = program;
    }
}

Test(shortcuts, change_nothing_where_calls_disagree)
{
    require_same_healthy_and_troubled("mismatch", draws_asked(), draw_mismatch);
}

/* Each call is made twice, on two streams, so that the flows of both start together on the same paths. */
static void draw_twin_calls(struct draw *draw)
{
    draw->lossless = draw->options.record_timeline = true;
    (below(draw, 2) ? draw_multipath_system : draw_system)(draw);
    draw_job(draw);
    struct block *program = NEW(draw->arena, struct block);
    for (int32_t calls = 1 + below(draw, 3); calls > 0; calls--) {
        struct op op = draw_collective(draw), twin = op;
        twin.async = true;
        twin.stream += 3;
        VEC_PUSH(draw->arena, &program->ops, twin);
        VEC_PUSH(draw->arena, &program->ops, op);
    }
    VEC_EACH(rank, &draw->job->ranks)
        rank->program = program;
}

Test(shortcuts, keep_the_order_of_equal_calls_under_a_lossless_transport)
{
    require_same_healthy_and_troubled("twins", draws_asked() / 4, draw_twin_calls);
}

/* A send round the stages, in any of the ways that a program can make one. Now and then its two ends disagree. */
static void draw_shift(struct draw *draw, struct block *bodies)
{
    int32_t style = below(draw, 6), step = below(draw, 3) ? 1 : draw->outer - 1, streams = 3 + 2 * below(draw, 2);
    struct call *calls = NEW_ARRAY(draw->arena, struct call, 2);
    calls[0] = calls[1] = (struct call){.op = CALL_SEND_RECV, .bytes = below(draw, 9) ? 30000 << below(draw, 5) : 0};
    calls[1].bytes += !below(draw, 60);
    for (int32_t stage = 0; stage < draw->outer; stage++) {
        struct op ops[2] = {{OP_SEND, .async = style > 1, .contends = style == 2, .stream = streams, .call = calls,
                             .slot = 1, .peer = (stage + step) % draw->outer}};
        ops[1] = ops[0];
        ops[1].kind = OP_RECV;
        ops[1].call = &calls[style % 2];
        ops[1].stream++;
        ops[1].peer = (stage + draw->outer - step) % draw->outer;
        struct block *batch = NEW(draw->arena, struct block);
        for (int32_t i = 0; i < 2; i++)
            VEC_PUSH(draw->arena, &(style == 0 ? batch : &bodies[stage])->ops, ops[(stage + i) % 2]);
        if (style == 0)
            VEC_PUSH(draw->arena, &bodies[stage].ops,
                     (struct op){OP_BATCH, .stream = streams, .slot = 1, .block = batch});
        if (style > 3)
            VEC_PUSH(draw->arena, &bodies[stage].ops, (struct op){OP_WAIT, .awaited = streams + 1, .keep = style - 4});
    }
}

/* With several chips to a `node`, a ring for each rail shares the links there with the others. */
static void draw_stages(struct draw *draw, int32_t node)
{
    draw->inner = node > 1 ? node * (3 + below(draw, 3)) : 6 + below(draw, 15);
    draw->outer = 2 + below(draw, 3);
    const char *kind = (const char *[]){"switch", "ring", "fat-tree, leaf: 4, oversubscription: 2",
                                        "fat-tree, leaf: 2, routing: ecmp"}[below(draw, 4)];
    if (node > 1)
        kind = arena_printf(draw->arena,
                            "switch, size: %d, bandwidth: 200 GB/s}, {kind: fat-tree, leaf: 4, rails: true", node);
    load_system(draw, arena_printf(draw->arena, "{fabric: [{kind: %s, size: %d, bandwidth: 50 GB/s, latency: %d ns}]}",
                                   kind, draw->inner * draw->outer / node, 400 * below(draw, 4)));
    draw->job = job_create(draw->arena, draw->inner * draw->outer);
    add_axis(draw, "inner", draw->inner, 1);
    add_axis(draw, "outer", draw->outer, draw->inner);
    add_axis(draw, "node", node, 1);
    draw->job->overlap_slowdown = 0.25 * below(draw, 2);
    draw->job->jitter = 0.3 * below(draw, 2);
}

/* Gives each stage's ranks its block, so many times. */
static void repeat_on_stages(struct draw *draw, const struct block *blocks, int32_t times)
{
    struct block *programs = NEW_ARRAY(draw->arena, struct block, draw->outer);
    for (int32_t stage = 0; stage < draw->outer; stage++)
        VEC_PUSH(draw->arena, &programs[stage].ops, (struct op){OP_REPEAT, .block = &blocks[stage], .times = times});
    for (int32_t rank = 0; rank < draw->job->ranks.count; rank++)
        draw->job->ranks.items[rank].program = &programs[rank / draw->inner];
}

/* As in a pipeline with data parallelism: each stage's long rings run beside its computes, its sends and the calls
 * within its nodes. */
static void draw_pipeline(struct draw *draw)
{
    draw_stages(draw, below(draw, 3) ? 1 : 2 << below(draw, 2));
    struct block *bodies = NEW_ARRAY(draw->arena, struct block, draw->outer);
    for (int32_t lines = 1 + below(draw, 2); lines > 0; lines--) {
        struct call *tokens = NEW(draw->arena, struct call);
        *tokens = (struct call){.op = CALL_ALL_TO_ALL, .bytes = 100000 << below(draw, 5)};
        for (int32_t stage = 0; stage < draw->outer; stage++) {
            VEC_PUSH(draw->arena, &bodies[stage].ops, (struct op){OP_COMPUTE, .time_ps = 8000000 * below(draw, 5)});
            if (below(draw, 2))
                VEC_PUSH(draw->arena, &bodies[stage].ops,
                         (struct op){OP_COLLECTIVE, .stream = 1, .call = tokens, .slot = 2});
        }
        draw_shift(draw, bodies);
    }
    struct call *ring = NEW(draw->arena, struct call);
    *ring =
        (struct call){.op = below(draw, 2) ? CALL_ALL_REDUCE : CALL_ALL_GATHER, .algorithm = test_algorithm("ring")};
    ring->bytes = (50000 << below(draw, 3)) * draw->inner + 2 * below(draw, 2) * below(draw, draw->inner);
    struct block *steps = NEW_ARRAY(draw->arena, struct block, draw->outer);
    int32_t turns = 2 + below(draw, 4);
    for (int32_t stage = 0; stage < draw->outer; stage++) {
        VEC_PUSH(draw->arena, &steps[stage].ops,
                 (struct op){OP_COLLECTIVE, .async = true, .contends = true, .call = ring});
        VEC_PUSH(draw->arena, &steps[stage].ops, (struct op){OP_REPEAT, .block = &bodies[stage], .times = turns});
    }
    repeat_on_stages(draw, steps, 2);
}

/* As in a pipeline with experts: each stage's tokens go within its nodes and along its rails, where its sends go too.
 */
static void draw_experts(struct draw *draw)
{
    draw_stages(draw, 2 << below(draw, 2));
    struct dispatch *dispatch = NEW(draw->arena, struct dispatch);
    *dispatch =
        (struct dispatch){.experts = 2 * draw->inner, .top_k = 4, .expert_groups = 1, .top_groups = 1, .kept = 1};
    struct block *bodies = NEW_ARRAY(draw->arena, struct block, draw->outer);
    for (int32_t lines = 1 + below(draw, 2); lines > 0; lines--) {
        struct call *tokens = NEW(draw->arena, struct call);
        int64_t *matrix = NEW_ARRAY(draw->arena, int64_t, draw->inner * draw->inner);
        for (int32_t i = 0; i < draw->inner * draw->inner; i++)
            matrix[i] = 20000 * (1 + below(draw, 3));
        *tokens = (struct call){.op = CALL_ALL_TO_ALL, .bytes = 40000 * draw->inner, .dispatch = dispatch};
        tokens->matrix = below(draw, 3) ? matrix : NULL;
        for (int32_t stage = 0; stage < draw->outer; stage++) {
            VEC_PUSH(draw->arena, &bodies[stage].ops, (struct op){OP_COMPUTE, .time_ps = 4000000 * below(draw, 5)});
            VEC_PUSH(draw->arena, &bodies[stage].ops,
                     (struct op){OP_COLLECTIVE, .async = !below(draw, 5), .call = tokens});
        }
        draw_shift(draw, bodies);
    }
    repeat_on_stages(draw, bodies, 4);
}

Test(shortcuts, change_nothing_where_sends_cross_rings)
{
    require_same_healthy_and_troubled("pipeline", draws_asked(), draw_pipeline);
}

Test(shortcuts, change_nothing_where_sends_cross_all_to_alls)
{
    require_same_healthy_and_troubled("experts", draws_asked() / 3, draw_experts);
}

enum { SHARED_STREAMS = 3 };

static struct op draw_wait(struct draw *draw)
{
    int32_t awaited = below(draw, SHARED_STREAMS + 1) - 1;
    return (struct op){OP_WAIT, .async = !below(draw, 6), .stream = SHARED_STREAMS + 1, .awaited = awaited,
                       .keep = awaited == ALL_STREAMS ? 0 : below(draw, 3) / 2};
}

/* Async sends that cross each other, on so few streams that those serve several pairs, and a pair several of them. */
static void draw_posts(struct draw *draw)
{
    draw_stages(draw, 1 << below(draw, 2));
    struct block *bodies = NEW_ARRAY(draw->arena, struct block, draw->outer);
    struct call *calls = NEW_ARRAY(draw->arena, struct call, 3);
    calls[0] = (struct call){.op = CALL_SEND_RECV, .bytes = 100000};
    calls[1] = (struct call){.op = CALL_SEND_RECV, .bytes = 100000 * below(draw, 5)};
    calls[2] = (struct call){.op = CALL_ALL_GATHER, .bytes = 200000};
    for (int32_t sends = 2 + below(draw, 5); sends > 0; sends--) {
        int32_t from = below(draw, draw->outer), to = (from + 1 + below(draw, draw->outer - 1)) % draw->outer;
        const struct call *call = &calls[below(draw, 3) / 2];
        for (int32_t end = 0; end < 2; end++) {
            struct block *body = &bodies[end ? to : from];
            VEC_PUSH(draw->arena, &body->ops,
                     (struct op){end ? OP_RECV : OP_SEND, .async = below(draw, 8),
                                 .stream = below(draw, SHARED_STREAMS), .call = call, .slot = 1,
                                 .peer = end ? from : to});
            if (below(draw, 3))
                VEC_PUSH(draw->arena, &body->ops, (struct op){OP_COMPUTE, .time_ps = 2000000 * below(draw, 6)});
            if (!below(draw, 3))
                VEC_PUSH(draw->arena, &body->ops, draw_wait(draw));
            if (!below(draw, 4))
                VEC_PUSH(draw->arena, &body->ops, (struct op){OP_COLLECTIVE, .call = &calls[2], .slot = 2});
        }
    }
    repeat_on_stages(draw, bodies, 5);
}

Test(shortcuts, change_nothing_where_pairs_share_streams_and_links)
{
    require_same_healthy_and_troubled("posts", draws_asked(), draw_posts);
}

/* As in ring attention: a batch of a send and a receive, a compute and a wait, now and then with a change. */
static void draw_ring_step(struct draw *draw, struct block *bodies)
{
    struct call *call = NEW(draw->arena, struct call);
    *call = (struct call){.op = CALL_SEND_RECV, .bytes = below(draw, 12) ? 50000 << below(draw, 4) : 0};
    int32_t contends = below(draw, 6), stream = 7 - below(draw, 8) / 7 * 4;
    for (int32_t stage = 0; stage < draw->outer; stage++) {
        struct op parts[2] = {{OP_SEND, ACCOUNT_CP, .contends = contends, .stream = stream, .call = call, .slot = 1,
                               .peer = (stage + 1) % draw->outer}};
        parts[1] = parts[0];
        parts[1].kind = OP_RECV;
        parts[1].peer = (stage + draw->outer - 1) % draw->outer;
        struct block *batch = NEW(draw->arena, struct block);
        for (int32_t i = 0; i < 2; i++)
            VEC_PUSH(draw->arena, &batch->ops, parts[(stage + i) % 2]);
        const struct op step[] = {{OP_BATCH, ACCOUNT_CP, .async = true, .stream = stream, .slot = 1, .block = batch},
                                  {OP_COMPUTE, .time_ps = 1000000 * below(draw, 9)},
                                  {OP_WAIT, ACCOUNT_CP, .awaited = stream, .keep = !below(draw, 20)}};
        for (size_t i = 0; i < COUNT_OF(step); i++)
            VEC_PUSH(draw->arena, &bodies[stage].ops, step[i]);
    }
}

/* Such steps, among other sends, calls within the nodes, and async rings and computes that change the ranks' speed. */
static void draw_ring_attention(struct draw *draw)
{
    draw_stages(draw, 1 << below(draw, 3));
    struct block *bodies = NEW_ARRAY(draw->arena, struct block, draw->outer);
    struct call *calls = NEW_ARRAY(draw->arena, struct call, 1);
    *calls =
        (struct call){.op = CALL_ALL_GATHER, .algorithm = test_algorithm("ring"), .bytes = 100000 << below(draw, 4)};
    for (int32_t lines = 1 + below(draw, 3); lines > 0; lines--) {
        const struct op others[] = {{OP_COLLECTIVE, .stream = 1, .call = calls, .slot = 2},
                                    {OP_COLLECTIVE, .async = true, .contends = true, .call = calls},
                                    {OP_COMPUTE, .async = true, .time_ps = 1000000},
                                    {OP_COMPUTE, .time_ps = 2000000}};
        for (int32_t count = below(draw, 4); count > 0; count--)
            for (int32_t stage = 0, which = below(draw, COUNT_OF(others)); stage < draw->outer; stage++)
                VEC_PUSH(draw->arena, &bodies[stage].ops, others[which]);
        if (!below(draw, 3))
            draw_shift(draw, bodies);
        draw_ring_step(draw, bodies);
    }
    repeat_on_stages(draw, bodies, 5);
}

Test(shortcuts, change_nothing_in_the_steps_of_ring_attention)
{
    require_same_healthy_and_troubled("ring attention", draws_asked(), draw_ring_attention);
}

struct loop_blocks {
    struct block blocks[3]; /* an iteration, a step and the program */
};

/* One of the jobs above, in a long loop, which may be within another. Some ranks may leave it early, and so hang. */
static void draw_long_loop(struct draw *draw)
{
    void (*const kinds[])(struct draw * draw) = {draw_layers, draw_overlapped_layers, draw_pipeline, draw_experts,
                                                 draw_posts,  draw_ring_attention};
    kinds[below(draw, COUNT_OF(kinds))](draw);
    draw->options.record_timeline = false;
    draw->job->jitter = 0;
    int32_t times = 10 + below(draw, 30), steps = below(draw, 3) ? 1 : 5, waits = below(draw, 4),
            hangs = !below(draw, 8);
    struct map longer = {0};
    VEC_EACH(rank, &draw->job->ranks) {
        struct block *blocks = MAP_ITEM(draw->arena, &longer, (uintptr_t)rank->program, struct loop_blocks)->blocks;
        if (!blocks[0].ops.count) {
            VEC_EXTEND(draw->arena, &blocks[0].ops, &rank->program->ops.items->block->ops);
            if (waits)
                VEC_PUSH(draw->arena, &blocks[0].ops, (struct op){OP_WAIT, .awaited = ALL_STREAMS});
            VEC_PUSH(draw->arena, &blocks[waits % 2].ops, (struct op){.kind = OP_MARK});
            VEC_PUSH(draw->arena, &blocks[1].ops,
                     (struct op){OP_REPEAT, .block = &blocks[0], .times = times - (hangs && longer.count == 2)});
            VEC_PUSH(draw->arena, &blocks[2].ops, (struct op){OP_REPEAT, .block = &blocks[1], .times = steps});
        }
        rank->program = &blocks[2];
    }
}

Test(shortcuts, change_nothing_where_periods_are_skipped)
{
    int64_t draws = draws_asked() / 3;
    cr_assert_gt(require_same_healthy_and_troubled("periods", draws, draw_long_loop), draws / 8);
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

/* An iteration takes 100 us and four messages. The sixth's first two start in the instant of the crash. */
Test(shortcuts, start_the_call_that_follows_a_compute_in_the_last_instant)
{
    const char *job =
        "{system: {fabric: [{kind: switch, size: 4, bandwidth: 100 GB/s, latency: 0 us}]},"
        " runtime: {library: ideal}, workload: {kind: program, groups: {tp: {size: 2}}, ops: ["
        "{op: repeat, times: 9, ranks: 0-1, ops: [{op: all_reduce, group: tp, algorithm: ring, size: 2 MB},"
        " {op: compute, time: 80 us}]}, {op: compute, ranks: 2, time: 500 us}, {op: crash, ranks: 2}]}}";
    cr_assert_eq(test_simulate((const char *const[]){job, NULL}, NULL)->result->messages, 5 * 4 + 2);
}

#define LOOP_OF(times)                                                                                                 \
    "{system: {fabric: [{kind: ring, size: 4, bandwidth: 100 GB/s, latency: 1 us}]}, runtime: {library: ideal},"       \
    " workload: {kind: program, ops: [{op: repeat, times: " #times ", ops: [{op: compute, time: 1 ms},"                \
    " {op: all_reduce, algorithm: ring, size: 4 MB}]}]}}"

#define SLOWED(chip) "{at: 1066 s, kind: chip-slow, chip: " #chip ", factor: 0.5}"

/* An iteration is its compute, and six steps that each send 1 MB. */
Test(shortcuts, skip_periods_before_and_after_a_fault)
{
    double iteration_s = 1e-3 + 6 * (1e6 / 100e9 + 1e-6);
    const struct trial *trial = test_simulate((const char *const[]){LOOP_OF(10000000), NULL}, NULL);
    ASSERT_NEAR(time_to_s(trial->result->time_ps), 1e7 * iteration_s, 1e-12);
    cr_assert_eq(trial->result->messages, 240000000);
    cr_assert_gt(trial->result->skipped_ps, trial->result->time_ps / 100 * 99);

    /* After a million iterations, every chip computes for twice as long. */
    const char *fault = "faults=[" SLOWED(0) "," SLOWED(1) "," SLOWED(2) "," SLOWED(3) "]";
    trial = test_simulate((const char *const[]){LOOP_OF(10000000), fault, NULL}, NULL);
    ASSERT_NEAR(time_to_s(trial->result->time_ps), 1e7 * iteration_s + 9e6 * 1e-3, 1e-12);
    cr_assert_gt(trial->result->skipped_ps, trial->result->time_ps / 100 * 99);
}

/* The stall outlasts the timeout. The barriers that cross are millions of operations further on, which is too far
 * where buffered sends turn the shortcuts off. */
Test(shortcuts, skip_periods_to_see_what_follows_a_timeout)
{
    const char *job = "{system: {fabric: [{kind: switch, size: 4, bandwidth: 100 GB/s}]}, runtime: {timeout: 1 s, "
                      "subgroups_inherit_timeout: true},"
                      " faults: [{at: 100 s, kind: stall, chip: 1, for: 2 s}], workload: {kind: program,"
                      " groups: {a: {}}, ops: ["
                      "{op: repeat, times: 10000000, ops: [{op: compute, time: 1 ms}, {op: barrier}]},"
                      " {op: barrier, group: a, ranks: 0}, {op: barrier}, {op: barrier, group: a, ranks: 1-3}]}}";
    ASSERT_CONTAINS(test_json(SIMULATE(job), "diagnoses"), "cyclic-wait");
    ASSERT_CONTAINS(test_json(SIMULATE(job, "faults.0.at=1 s", "runtime.send_buffer=1 MiB"), "diagnoses"),
                    "followed no further");
}

Test(shortcuts, fold_round_a_slow_chip_unless_a_ring_tells_the_others_apart)
{
    const char *job = "{system: {fabric: [{kind: switch, size: 8, bandwidth: 100 GB/s, latency: 1 us}]},"
                      " workload: {kind: collective, op: all_gather, algorithm: direct, size: 8 MiB},"
                      " faults: [{at: 0, kind: chip-slow, chip: 3, factor: 0.5}]}";
    cr_assert_eq(test_simulate((const char *const[]){job, NULL}, NULL)->result->simulated_ranks, 2);
    cr_assert_eq(
        test_simulate((const char *const[]){job, "workload.algorithm=ring", NULL}, NULL)->result->simulated_ranks, 8);
}

/* One plan's lanes follow the chips' order and the other's the members', so they are the same in only some pairs. */
Test(shortcuts, fold_pairs_whichever_way_round_their_chips_lie)
{
    const char *job = "{system: {fabric: [{kind: switch, size: 16, bandwidth: 50 GB/s}]}, placement: {policy: random},"
                      " workload: {kind: program, groups: {dp: {size: 2}}, ops: ["
                      "{op: all_reduce, group: dp, size: 16 MiB, algorithm: hierarchical}, {op: barrier, group: dp}]}}";
    cr_assert_eq(test_simulate((const char *const[]){job, NULL}, NULL)->result->simulated_ranks, 1);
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

static const char *run_both_ways(const char *yaml)
{
    const char *scenario = test_write("job.yaml", yaml), *database = test_path("runs.db");
    cr_assert_eq(PODSIM("run", scenario, "-o", database).status, 0);
    cr_assert_eq(PODSIM("run", scenario, "-o", database, "--no-shortcuts").status, 0);
    return database;
}

/* Calls that slow the compute end and start on the instants at which it does. */
Test(shortcuts, leave_the_rounding_of_overlapped_compute_as_it_is)
{
    const char *database = run_both_ways(
        "{system: {preset: tpu-v4-torus, chips: 16}, workload: {kind: training, seq_len: 4096, global_batch: 16,"
        " model: {layers: 8, hidden: 1024, heads: 16, vocab: 32000, experts: 16, top_k: 2, expert_ffn_hidden: 1024},"
        " parallel: {tp: 2, pp: 4, ep: 2}, tp_overlap: true, bucket_size: 8 MB}}");
    cr_assert_str_eq(test_query(database, "SELECT rank, start_s, end_s FROM ops WHERE run_id = 1 EXCEPT "
                                          "SELECT rank, start_s, end_s FROM ops WHERE run_id = 2"),
                     "");
}

/* Sends cross the ring, and it waits for their two ranks. */
Test(shortcuts, show_no_traffic_on_a_link_whose_ring_waits)
{
    const char *database =
        run_both_ways("{system: {fabric: [{kind: fat-tree, size: 32, leaf: 4, bandwidth: 100 GB/s}]},"
                      " workload: {kind: program, groups: {y: {size: 32}}, ops: ["
                      "{op: repeat, times: 3, ops: [{op: all_gather, size: 32 MB}, {op: repeat, times: 9, ops: ["
                      "{op: send, group: y, ranks: 0, peer: 7, size: 5 MB, async: true},"
                      " {op: recv, group: y, ranks: 7, peer: 0, size: 5 MB}]}]}]}}");
    const char *windows = "SELECT count(*) FROM link_usage WHERE link_id = 2 AND run_id = ";
    cr_assert_str_eq(test_query(database, arena_printf(test_arena(), "SELECT (%s 1) <= (%s 2) + 3", windows, windows)),
                     "1");
}

/* Some waits end with two operations at once, which were matched at different times. */
Test(shortcuts, leave_a_wait_as_idle_whichever_of_its_calls_ends_last)
{
    const char *database = run_both_ways(
        "{system: {preset: dgx-h100, chips: 64}, workload: {kind: program, groups: {c: {size: 32}}, ops: ["
        "{op: repeat, times: 2, ops: [{op: send, ranks: 57, peer: 63, size: 16 MB},"
        " {op: recv, ranks: 63, peer: 57, size: 16 MB}]},"
        "{op: repeat, times: 3, ops: [{op: wait}, {op: compute, time: 100 us, async: true},"
        " {op: send, group: c, peer: next, size: 8, async: true, stream: s},"
        " {op: recv, group: c, peer: previous, size: 8}]}]}}");
    cr_assert_str_eq(test_query(database, "SELECT rank, idle_s FROM rank_accounts WHERE run_id = 1 EXCEPT "
                                          "SELECT rank, idle_s FROM rank_accounts WHERE run_id = 2"),
                     "");
}

/* The link comes back under the gradients' rings, some of whose messages are still on their way round it. */
Test(shortcuts, pace_no_ring_with_a_message_on_an_old_route)
{
    const char *database =
        run_both_ways("{system: {fabric: [{kind: switch, size: 4, bandwidth: 400 GB/s},"
                      " {kind: fat-tree, size: 4, leaf: 2, rails: true, oversubscription: 4, bandwidth: 25 GB/s}]},"
                      " workload: {kind: training, model: {preset: llama3-8b, layers: 4, vocab: 1024}, seq_len: 8192,"
                      " global_batch: 32}, runtime: {library: nccl}, recovery: {policy: reroute},"
                      " faults: [{kind: link-down, at: 196613618001 ps, for: 26784772010 ps, link: [7, t0.switch1]}]}");
    cr_assert_str_eq(test_query(database, "SELECT rank, start_s, end_s FROM ops WHERE run_id = 1 EXCEPT "
                                          "SELECT rank, start_s, end_s FROM ops WHERE run_id = 2"),
                     "");
}

struct reading {
    int64_t period_ps, excess_ps; /* of a chip's compute over the time so far, at worst */
};

static int64_t read_compute(void *context, struct run *run, int64_t now_ps)
{
    struct reading *reading = context;
    reading->excess_ps = MAX(reading->excess_ps, run_chip_compute_ps(run, 0) - now_ps);
    return now_ps + reading->period_ps;
}

/* Cooling wakes on the very instants at which a compute ends and a collective starts. */
Test(shortcuts, show_a_cosimulator_no_compute_that_is_yet_to_come)
{
    struct draw draw = draw_start(0, "cosimulator");
    load_system(&draw, "{fabric: [{kind: switch, size: 2, bandwidth: 100 GB/s, latency: 0 us}]}");
    draw.job = job_create(draw.arena, 2);
    add_axis(&draw, "all", 2, 1);
    const struct call call = {.op = CALL_ALL_GATHER, .bytes = 200000}; /* 1 us */
    struct op ops[] = {{OP_COMPUTE, .time_ps = 3000000}, {OP_COLLECTIVE, .call = &call}};
    const struct block layer = {{ops, 2, 2}};
    const struct block program = {{&(struct op){OP_REPEAT, .block = &layer, .times = 10}, 1, 1}};
    VEC_EACH(rank, &draw.job->ranks)
        rank->program = &program;
    struct reading reading = {.period_ps = 1000000};
    draw.options =
        (struct run_options){.cosimulator = &(struct cosimulator){.context = &reading, .wake = read_compute}};
    cr_assert_eq(run_result(simulate(&draw, false))->time_ps, 10 * 4000000);
    cr_assert_eq(reading.excess_ps, 0);
    arena_destroy(draw.arena);
}
