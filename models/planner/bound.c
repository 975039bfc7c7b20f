#include "models/planner/bound.h"

#include "models/planner/walk.h"
#include "models/workload/training/estimate.h"
#include "models/workload/training/parallel/stage.h"

#include <math.h>

/* For rates and times that the simulation rounds. */
static const double rounding_margin = 1 - 1e-5;
/* With jitter no time is certain. This takes all compute to be this many sigmas fast at once. */
static const double jitter_sigmas = 3;

double bound_margin(const struct training *training)
{
    return rounding_margin * exp(-training->jitter * (jitter_sigmas + training->jitter / 2));
}

/* The least that a stage takes over the parts of a step. */
struct stage_times {
    double pass_s[PASS_COUNT]; /* one micro-batch through all its chunks */
    double first_chunk_s[PASS_COUNT];
    double dp_stream_s, ep_stream_s; /* of one micro-batch; the second if its all-to-alls can be hidden */
    double start_s; /* from the start of the step to the end of its first action, if that waits for weights alone */
    double tail_s;  /* after its last action: the rest of the gradients, and the update */
    double hop_s;   /* of activations to the next stage */
};

/* The ranks of one stage that are followed; the chain goes through the first. The arrays are by rank. */
struct followed {
    struct walker *walkers;
    struct stage **stages;
    struct blocks *blocks; /* scratch */
    int32_t count;
};

static struct stretch time_action(const struct followed *followed, struct action action)
{
    for (int32_t i = 0; i < followed->count; i++)
        followed->blocks[i] =
            (struct blocks){stage_action_block(followed->stages[i], action, (struct dp_sync){0}), NULL};
    return walk_blocks(followed->walkers, followed->blocks, followed->count);
}

static void time_ends(const struct followed *followed, struct stage_times *times)
{
    struct writer *writer = followed->walkers->writer;
    const struct layout *layout = writer->layout;
    struct dp_sync sync = {0};
    for (int32_t i = 0; i < followed->count; i++) {
        struct emitter before = emitter_start(writer, NULL);
        sync = stage_emit_step_start(followed->stages[i], &before, true);
        followed->blocks[i] = (struct blocks){
            before.block, stage_action_block(followed->stages[i], (struct action){.pass = PASS_FORWARD}, sync)};
    }
    times->start_s = walk_blocks(followed->walkers, followed->blocks, followed->count).host_s;

    struct action last = {.pass = schedule_gradient_pass(layout->training->schedule),
                          .micro_batch = layout->pipeline.micro_batches - 1};
    for (int32_t i = 0; i < followed->count; i++) {
        struct emitter after = emitter_start(writer, NULL);
        stage_emit_gradient_finish(followed->stages[i], &after, sync);
        followed->blocks[i] = (struct blocks){stage_action_block(followed->stages[i], last, sync), after.block};
    }
    const struct stage *stage = followed->stages[0];
    struct parameters parameters = layout_stage_parameters(layout, &stage->layers);
    times->tail_s = walk_blocks(followed->walkers, followed->blocks, followed->count).host_s -
                    times->first_chunk_s[last.pass] + stage_update_s(&stage->costs, layout, &parameters);
}

/* Of one micro-batch in all its chunks. */
static double joined_turns_s(struct walker *walker, struct stage *stage)
{
    double seconds = 0;
    for (int32_t chunk = 0; chunk < walker->writer->layout->pipeline.chunks; chunk++) {
        struct action turn[PASS_COUNT];
        for (enum pass pass = 0; pass < PASS_COUNT; pass++)
            turn[pass] = (struct action){.pass = pass, .chunk = chunk, .micro_batch = -1};
        struct blocks blocks = {stage_actions_block(stage, turn, PASS_COUNT, (struct dp_sync){0}), NULL};
        seconds += stretch_least_s(walk_blocks(walker, &blocks, 1), walker->writer->layout);
    }
    return seconds;
}

static struct stage_times time_stage(const struct followed *followed)
{
    struct walker *walker = followed->walkers;
    const struct layout *layout = walker->writer->layout;
    const struct training *training = layout->training;
    struct stage_times times = {0};
    for (enum pass pass = 0; pass <= schedule_gradient_pass(training->schedule); pass++) {
        for (int32_t chunk = layout->pipeline.chunks - 1; chunk >= 0; chunk--) {
            struct action action = {.pass = pass, .chunk = chunk, .micro_batch = -1}; /* not the first or last */
            struct stretch stretch = time_action(followed, action);
            times.pass_s[pass] += stretch_least_s(stretch, layout);
            times.ep_stream_s += layout->pipeline.overlaps ? stretch.ep_s : 0;
            times.first_chunk_s[pass] = stretch.host_s;
            times.dp_stream_s += stretch.dp_stream_s;
        }
    }
    if (training_joins_weight_gradients(training))
        times.pass_s[PASS_WEIGHTS] =
            joined_turns_s(walker, followed->stages[0]) - times.pass_s[PASS_FORWARD] - times.pass_s[PASS_BACKWARD];
    if (training->sync_every == 1)
        time_ends(followed, &times);
    if (followed->stages[0]->index + 1 < training->parallel.pp) {
        double tokens = followed->stages[0]->batches->shape.tokens;
        double bytes = activation_bytes_between_layers(training, tokens) / training->parallel.tp;
        const struct call *call = writer_call(walker->writer, CALL_SEND_RECV, writer_dtype(walker->writer), bytes, 0);
        times.hop_s = walk_send(walker, call, walker->rank + layout->stage_ranks);
    }
    return times;
}

/* `ranks` are those of the first stage. */
static struct followed follow(struct walker like, int32_t index, const int32_vec *ranks,
                              const struct routing_draws *draws)
{
    struct arena *arena = like.writer->arena;
    const struct layout *layout = like.writer->layout;
    const struct training *training = layout->training;
    struct followed followed = {NEW_ARRAY(arena, struct walker, ranks->count),
                                NEW_ARRAY(arena, struct stage *, ranks->count),
                                NEW_ARRAY(arena, struct blocks, ranks->count), ranks->count};
    for (int32_t i = 0; i < ranks->count; i++) {
        like.rank = ranks->items[i] + index * layout->stage_ranks;
        struct cost_model costs = cost_model_of(training, like.context->system, context_chip(like.context, like.rank));
        like.overlap_slowdown = training->times.given ? 0 : costs.efficiency->overlap_slowdown;
        followed.walkers[i] = like;
        followed.stages[i] = stage_create(like.writer, index, costs);
        followed.stages[i]->batches = routing_batches(like.writer, draws, like.rank);
        followed.stages[i]->draws = draws->count;
    }
    return followed;
}

int32_t bound_busiest_rank(const struct training *training, const struct expert_shares *shares)
{
    const struct parallel *parallel = &training->parallel;
    if (training->model.experts == 0 && training_uses_ring_attention(training))
        return (parallel->cp - 1) * parallel->tp;
    int32_t busiest = 0;
    for (int32_t member = 0; member < parallel->ep; member++)
        busiest = shares->by_member[member] > shares->by_member[busiest] ? member : busiest;
    return busiest * parallel->etp;
}

/* Lengths of chains through the steps so far. Stages overlap one step with the next, so only those that end where the
 * next step's begin add up. */
struct chains {
    double *in_stage_s; /* by stage */
    double drained_s;   /* that end in the first stage */
};

/* A stage starts once the first micro-batch has reached it, and does all its work. Then the last gradient passes back
 * to the first stage, unless weight gradients are put off. These times are of `later_steps`, and perhaps of the first.
 */
static void add_steps(const struct layout *layout, const struct stage_times *stages, bool first_step,
                      int32_t later_steps, struct chains *chains)
{
    const struct training *training = layout->training;
    double batches = layout->pipeline.micro_batches, through_s = 0;
    /* The second half of a bidirectional pipeline mirrors the first. */
    int32_t count = training->parallel.pp / schedule_copies(training->schedule);
    for (int32_t index = 0; index < count && !training->schedule->bidirectional; index++)
        through_s += stages[index].pass_s[PASS_FORWARD] + training->parallel.vpp * stages[index].hop_s;

    double fill_s = 0, bare_fill_s = 0, drain_s = stages[0].tail_s, first_drained_s = 0, later_drained_s = 0;
    for (int32_t index = 0; index < count; index++) {
        const struct stage_times *stage = &stages[index];
        double start_s = fmax(fill_s, stage->start_s - stage->first_chunk_s[PASS_FORWARD]);
        double backward_s = batches * (stage->pass_s[PASS_BACKWARD] + stage->pass_s[PASS_WEIGHTS]);
        double work_s = batches * stage->pass_s[PASS_FORWARD] + backward_s;
        double end_s = fmax(start_s + work_s, through_s + backward_s);
        double alone_s = fmax(work_s + stage->tail_s, batches * fmax(stage->dp_stream_s, stage->ep_stream_s));
        chains->in_stage_s[index] += first_step * fmax(alone_s, end_s + stage->tail_s) + later_steps * alone_s;
        first_drained_s = fmax(first_drained_s, end_s + drain_s);
        later_drained_s = fmax(later_drained_s, bare_fill_s + work_s + drain_s);
        bare_fill_s += stage->first_chunk_s[PASS_FORWARD] + stage->hop_s;
        fill_s = start_s + stage->first_chunk_s[PASS_FORWARD] + stage->hop_s;
        drain_s += stage->first_chunk_s[PASS_BACKWARD];
    }
    if (training->schedule->drains)
        chains->drained_s += first_step * first_drained_s + later_steps * later_drained_s;
}

/* With skew, steps differ, in a cycle of as many as there are draws. */
static double mean_step_s(const struct followed *by_stage, int32_t draws)
{
    const struct writer *writer = by_stage->walkers->writer;
    const struct training *training = writer->layout->training;
    struct stage_times *times = NEW_ARRAY(writer->arena, struct stage_times, training->parallel.pp);
    struct chains chains = {NEW_ARRAY(writer->arena, double, training->parallel.pp), 0};
    for (int32_t step = 0; step < MIN(draws, training->steps); step++) {
        for (int32_t index = 0; index < training->parallel.pp; index++) {
            for (int32_t i = 0; i < by_stage[index].count; i++)
                by_stage[index].stages[i]->step = step;
            times[index] = time_stage(&by_stage[index]);
        }
        add_steps(writer->layout, times, step == 0, (training->steps - 1 - step) / draws + (step > 0), &chains);
    }
    double longest_s = chains.drained_s;
    for (int32_t index = 0; index < training->parallel.pp; index++)
        longest_s = fmax(longest_s, chains.in_stage_s[index]);
    return longest_s / training->steps;
}

/* Of so many of the first draws. */
static int32_vec list_busiest_ranks(struct arena *arena, const struct training *training,
                                    const struct expert_shares *shares, int32_t draws)
{
    int32_vec ranks = {0};
    struct map seen = {0};
    for (int32_t draw = 0; draw < draws; draw++) {
        int32_t rank = bound_busiest_rank(training, &shares[draw]);
        if (map_add(arena, &seen, (uint64_t)rank))
            VEC_PUSH(arena, &ranks, rank);
    }
    return ranks;
}

static double walked_s(const struct training *given, int32_t rank_count, const struct build_context *context,
                       struct floors *floors, int32_t draws_followed)
{
    const struct training copy = floors_settle(floors, given, context), *training = &copy;
    struct layout layout = layout_create(training, rank_count);
    struct writer writer = {.arena = arena_create(NULL), .layout = &layout};
    struct routing_draws draws = routing_draw_all(&writer, context);
    int32_vec ranks = list_busiest_ranks(writer.arena, training, draws.shares, MIN(draws.count, draws_followed));
    struct followed *by_stage = NEW_ARRAY(writer.arena, struct followed, training->parallel.pp);
    for (int32_t index = 0; index < training->parallel.pp; index++)
        by_stage[index] = follow((struct walker){&writer, context, .floors = floors}, index, &ranks, &draws);
    double seconds = mean_step_s(by_stage, draws.count);
    arena_destroy(writer.arena);
    return bound_margin(training) * seconds;
}

double bound_close_s(const struct training *training, int32_t rank_count, const struct build_context *context,
                     struct floors *floors)
{
    return walked_s(training, rank_count, context, floors, 1);
}

double bound_skewed_s(const struct training *training, int32_t rank_count, const struct build_context *context,
                      struct floors *floors)
{
    enum { DRAWS_FOLLOWED_MAX = 32 };
    /* Beside another pass, a wait for a peer may be hidden as the all-to-all is. */
    return training_overlaps_passes(training) ? 0 : walked_s(training, rank_count, context, floors, DRAWS_FOLLOWED_MAX);
}
