#include "models/workload/training/parallel/routing.h"

#include "models/collective/library.h"
#include "models/collective/plan.h"
#include "sim/random.h"

#include <gsl/gsl_randist.h>
#include <math.h>

/* Scales the weights to sum to 1 with none above `limit`, which is at least 1 / count. */
static void normalize_below(double *weights, int32_t count, double limit)
{
    double scale = 0;
    for (int32_t round = 0; round <= count; round++) {
        double free_weight = 0, free_share = 1;
        for (int32_t index = 0; index < count; index++) {
            bool full = weights[index] * scale >= limit;
            free_weight += full ? 0 : weights[index];
            free_share -= full ? limit : 0;
        }
        if (free_weight == 0 || free_share / free_weight <= scale)
            break;
        scale = free_share / free_weight;
    }
    for (int32_t index = 0; index < count; index++)
        weights[index] = MIN(weights[index] * scale, limit);
}

static struct expert_shares draw_shares(struct arena *arena, const struct training *training,
                                        const struct build_context *context, int32_t draw)
{
    const struct routing *routing = &training->routing;
    int32_t experts = training->model.experts, members = training->parallel.ep;
    double *by_member = NEW_ARRAY(arena, double, members);
    struct expert_shares shares = {.by_member = by_member, .even = routing->skew == 0 || members == 1};
    if (routing->skew == 0) {
        double kept = routing->capacity > 0 ? MIN(routing->capacity, 1) : 1;
        for (int32_t member = 0; member < members; member++)
            by_member[member] = kept / members;
        shares.imbalance = kept;
        shares.dropped = 1 - kept;
        return shares;
    }

    gsl_rng *random = random_stream(arena, context->seed, "expert popularity", (uint64_t)draw);
    double *popularity = NEW_ARRAY(arena, double, experts);
    for (int32_t expert = 0; expert < experts; expert++)
        popularity[expert] = gsl_ran_lognormal(random, 0, routing->skew);
    /* A token visits an expert at most once. */
    normalize_below(popularity, experts, 1.0 / training->model.top_k);

    for (int32_t expert = 0; expert < experts; expert++) {
        double kept = routing->capacity > 0 ? MIN(popularity[expert], routing->capacity / experts) : popularity[expert];
        by_member[expert * members / experts] += kept;
        shares.dropped += popularity[expert] - kept;
    }
    for (int32_t member = 0; member < members; member++)
        shares.imbalance = MAX(shares.imbalance, by_member[member] * members);
    return shares;
}

static struct dispatch dispatch_of(const struct training *training, double kept)
{
    const struct transformer *model = &training->model;
    return (struct dispatch){model->experts,    model->top_k, model->expert_groups,
                             model->top_groups, kept,         training->routing.dispatch == DISPATCH_LOW_LATENCY};
}

enum dispatch_mode routing_choose_dispatch(const struct training *training, const struct build_context *context)
{
    /* So many that no launch counts, and so the choice holds for micro-batches of any size. */
    const double routed_bytes = 1e14;
    const struct library *library = context->library;
    if (training->routing.dispatch != DISPATCH_AUTO || training->model.experts == 0)
        return training->routing.dispatch;
    if (!library || library->kind == LIBRARY_IDEAL || !library->auto_dispatch || training->routing.pad)
        return DISPATCH_PER_EXPERT;

    struct arena *arena = arena_create(NULL);
    int32_t members = training->parallel.ep, *chips = NEW_ARRAY(arena, int32_t, members);
    for (int32_t member = 0; member < members; member++)
        chips[member] = context_chip(context, member * training->parallel.etp);
    const struct dispatch dispatch = dispatch_of(training, 1);
    const struct call call = {CALL_ALL_TO_ALL, .bytes = (int64_t)routed_bytes, .dispatch = &dispatch};
    const struct plan_request request = {context->system, library, &call, chips, .member_count = members};
    /* The sort reads and writes each token in 16 bits, there and back; the tokens may go there in 8. */
    struct cost_model costs = cost_model_of(training, context->system, chips[0]);
    double sort_s = cost_of_traffic(&costs, 4 * routed_bytes * costs.efficiency->routing_traffic);
    bool plain = plan_plain_beats_dispatch(&request, sort_s / (training->routing.fp8 ? 1.5 : 2));
    arena_destroy(arena);
    return plain ? DISPATCH_PER_EXPERT : DISPATCH_PER_DOMAIN;
}

static struct expert_shares numbered_draw(struct arena *arena, const struct training *training,
                                          const struct build_context *context, int32_t draw)
{
    struct expert_shares shares = draw_shares(arena, training, context, draw);
    if (training->routing.pad) {
        /* The slots are sent and worked on, whether or not a token fills them. */
        double *by_member = NEW_ARRAY(arena, double, training->parallel.ep);
        for (int32_t member = 0; member < training->parallel.ep; member++)
            by_member[member] = training->routing.capacity / training->parallel.ep;
        return (struct expert_shares){by_member, shares.imbalance, shares.dropped, .even = true};
    }
    struct dispatch dispatch = dispatch_of(training, 1 - shares.dropped);
    if (training->routing.dispatch == DISPATCH_PER_DOMAIN || dispatch.low_latency)
        shares.dispatch = arena_copy(arena, &dispatch, 1, sizeof dispatch);
    return shares;
}

struct expert_shares routing_draw(struct arena *arena, const struct training *training,
                                  const struct build_context *context)
{
    return numbered_draw(arena, training, context, 0);
}

static double uniform_tokens(const struct training *training)
{
    return batch_shape_uniform(training).tokens / training->parallel.cp / training->parallel.tp;
}

/* A call's matrix. `tokens` is as for routing_traffic. */
static int64_t *list_bytes(struct writer *writer, const struct expert_shares *shares, const double *tokens,
                           double narrowed, bool back)
{
    const struct training *training = writer->layout->training;
    int64_t members = training->parallel.ep, *bytes = NEW_ARRAY(writer->arena, int64_t, members * members);
    double uniform = uniform_tokens(training), row_bytes = (double)training->model.hidden * VALUE_BYTES;
    for (int64_t from = 0; from < members; from++)
        for (int64_t to = 0; to < members; to++) {
            int64_t owner = back ? to : from, expert = back ? from : to, *entry = &bytes[from * members + to];
            if (owner > 0 && !tokens) {
                *entry = bytes[back ? from * members : to];
                continue;
            }
            double rows = round((tokens ? tokens[owner] : uniform) * training->model.top_k * shares->by_member[expert]);
            *entry = (int64_t)MIN(round(rows * row_bytes * narrowed), 1e18);
        }
    return bytes;
}

struct expert_traffic routing_traffic(struct writer *writer, const struct expert_shares *shares, const double *tokens)
{
    const struct training *training = writer->layout->training;
    int32_t members = training->parallel.ep, top_k = training->model.top_k;
    double uniform = uniform_tokens(training);
    double row_bytes = (double)training->model.hidden * VALUE_BYTES, most_tokens = 0, routed_rows = 0;
    bool even = shares->even;
    for (int32_t member = 0; member < members; member++) {
        routed_rows += (tokens ? tokens[member] : uniform) * top_k;
        most_tokens = MAX(most_tokens, tokens ? tokens[member] : uniform);
        even = even && (!tokens || tokens[member] == tokens[0]);
    }
    double sent = training->routing.pad ? training->routing.capacity : 1 - shares->dropped;
    double block_bytes = ceil(most_tokens * top_k * row_bytes * sent / members / VALUE_BYTES) * VALUE_BYTES;
    const struct call *plain = writer_call(writer, CALL_ALL_TO_ALL, writer_dtype(writer), block_bytes * members, 0);
    if (even && !shares->dispatch && !training->routing.fp8)
        return (struct expert_traffic){plain, plain, routed_rows};

    double narrowed = training->routing.fp8 ? (double)token_bytes(DTYPE_FP8, training->model.hidden) / row_bytes : 1;
    int64_t *there = even ? NULL : list_bytes(writer, shares, tokens, narrowed, false);
    int64_t *back = even ? NULL : list_bytes(writer, shares, tokens, 1, true);
    struct call *calls = NEW_ARRAY(writer->arena, struct call, 2);
    calls[0] = calls[1] = *plain;
    calls[0].dispatch = calls[1].dispatch = shares->dispatch;
    calls[0].dtype = training->routing.fp8 ? DTYPE_FP8 : plain->dtype;
    calls[0].bytes = plain->bytes - (int64_t)((1 - narrowed) * (double)plain->bytes / members) * members;
    calls[0].matrix = there;
    calls[1].matrix = back;
    calls[1].combine = true;
    return (struct expert_traffic){&calls[0], &calls[1], routed_rows};
}

struct micro_batch routing_batch(const struct layout *layout, const struct expert_shares *shares,
                                 struct expert_traffic traffic, struct batch_shape shape, int32_t rank)
{
    double share = shares->by_member[layout_member(layout, AXIS_EP, rank)];
    shape.expert_rows = traffic.routed_rows * share * layout->training->parallel.etp;
    return (struct micro_batch){shape, traffic, .cp_rank = layout_member(layout, AXIS_CP, rank)};
}

struct routing_draws routing_draw_all(struct writer *writer, const struct build_context *context)
{
    /* Each draw has a size for every pair of expert-parallel ranks. */
    enum { PAIRS_MAX = 1 << 24 };
    const struct training *training = writer->layout->training;
    int32_t members = training->parallel.ep, most = MAX(PAIRS_MAX / members / members, 1);
    struct routing_draws draws = {.count = training->routing.skew > 0 ? MIN(training->routing.draws, most) : 1};
    draws.shares = NEW_ARRAY(writer->arena, struct expert_shares, draws.count);
    draws.traffic = NEW_ARRAY(writer->arena, struct expert_traffic, draws.count);
    for (int32_t draw = 0; draw < draws.count; draw++) {
        draws.shares[draw] = numbered_draw(writer->arena, training, context, draw);
        draws.traffic[draw] = routing_traffic(writer, &draws.shares[draw], NULL);
        draws.imbalance += draws.shares[draw].imbalance / draws.count;
        draws.dropped += draws.shares[draw].dropped / draws.count;
    }
    return draws;
}

const struct micro_batch *routing_batches(struct writer *writer, const struct routing_draws *draws, int32_t rank)
{
    struct micro_batch *batches = NEW_ARRAY(writer->arena, struct micro_batch, draws->count);
    for (int32_t draw = 0; draw < draws->count; draw++)
        batches[draw] = routing_batch(writer->layout, &draws->shares[draw], draws->traffic[draw],
                                      batch_shape_uniform(writer->layout->training), rank);
    return batches;
}
