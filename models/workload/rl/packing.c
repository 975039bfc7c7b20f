#include "models/workload/rl/packing.h"

#include <stdlib.h>
#include <string.h>

enum { JOINED_MAX = 256, RUNS_FOR_STAGE = 16 };

/* verl balances a sequence of length s by this times s, plus s squared. */
static const double linear_cost = 24576;

struct bin {
    double load;
    int32_t index;
};

static int lightest_first(const void *left, const void *right)
{
    const struct bin *a = left, *b = right;
    return a->load != b->load ? (a->load > b->load) - (a->load < b->load) : a->index - b->index;
}

static int longest_first(const void *left, const void *right)
{
    return *(const int32_t *)right - *(const int32_t *)left;
}

/* Equal counts: in each round, the longest sequences that are left go to the replicas with the least work so far. Each
 * replica's end up longest first. */
static void balance(struct arena *arena, const int32_t *lengths, int32_t count, int32_t dp, int32_vec *replicas)
{
    int32_t *sorted = arena_copy(arena, lengths, (size_t)count, sizeof *lengths);
    qsort(sorted, (size_t)count, sizeof *sorted, longest_first);
    struct bin *bins = NEW_ARRAY(arena, struct bin, dp);
    for (int32_t index = 0; index < dp; index++)
        bins[index].index = index;
    for (int32_t index = 0; index < count; index++) {
        if (index % dp == 0)
            qsort(bins, (size_t)dp, sizeof *bins, lightest_first);
        bins[index % dp].load += (linear_cost + sorted[index]) * sorted[index];
        VEC_PUSH(arena, &replicas[bins[index % dp].index], sorted[index]);
    }
}

static void add_sequence(struct batch_shape *shape, double length)
{
    shape->tokens += length;
    shape->token_pairs += length * length;
}

/* The first of a heap has grown. */
static void sift_down(struct bin *heap, int32_t count)
{
    struct bin moved = heap[0];
    int32_t at = 0;
    for (int32_t child = 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && lightest_first(&heap[child + 1], &heap[child]) < 0;
        if (lightest_first(&moved, &heap[child]) < 0)
            break;
        heap[at] = heap[child];
    }
    heap[at] = moved;
}

/* Each sequence, longest first, goes to the emptiest micro-batch. False if one that has several exceeds the budget. */
static bool fill_evenly(struct arena *arena, const int32_vec *lengths, double budget, int32_t count,
                        struct batch_shape *shapes)
{
    struct bin *heap = NEW_ARRAY(arena, struct bin, count);
    for (int32_t index = 0; index < count; index++)
        heap[index].index = index;
    bool fits = true;
    VEC_EACH(length, lengths) {
        fits &= heap->load == 0 || heap->load + *length <= budget;
        heap->load += *length;
        add_sequence(&shapes[heap->index], *length);
        sift_down(heap, count);
    }
    arena_free(heap);
    return fits;
}

/* The shortest first, if they are balanced. */
static void fill_by_count(const struct grpo *grpo, const int32_vec *lengths, struct batch_shape *shapes)
{
    int32_t size = grpo->training.micro_batch;
    for (int32_t first = 0; first < lengths->count; first += size) {
        int32_t end = MIN(first + size, lengths->count);
        double longest = 0;
        struct batch_shape *shape = &shapes[first / size];
        for (int32_t index = first; index < end; index++) {
            double length = lengths->items[grpo->balance_batch ? lengths->count - 1 - index : index];
            add_sequence(shape, length);
            longest = MAX(longest, length);
        }
        if (!grpo->padding_free)
            *shape = (struct batch_shape){.tokens = longest * (end - first),
                                          .token_pairs = longest * longest * (end - first)};
    }
}

static int32_t least_count(const struct grpo *grpo, const int32_vec *lengths)
{
    if (grpo->micro_batch_tokens == 0)
        return (int32_t)divide_up(lengths->count, grpo->training.micro_batch);
    int64_t tokens = 0;
    VEC_EACH(length, lengths)
        tokens += MIN(*length, grpo->micro_batch_tokens);
    return (int32_t)divide_up(tokens, grpo->micro_batch_tokens);
}

/* Some schedules need a multiple of the stages. */
static int32_t next_count(const struct layout *layout, int32_t least)
{
    struct pipeline pipeline = layout->pipeline;
    const char *key = NULL;
    pipeline.micro_batches = least;
    while (!pipeline.schedule->check(&pipeline, &key, &(struct error){0}))
        pipeline.micro_batches++;
    return pipeline.micro_batches;
}

struct mini_batch pack_mini_batch(struct arena *arena, const struct grpo *grpo, const struct layout *layout,
                                  const int32_t *lengths, int32_t count)
{
    struct arena *scratch = arena_create(NULL);
    int32_t dp = layout->dp, least = 1;
    int32_vec *replicas = NEW_ARRAY(scratch, int32_vec, dp);
    if (grpo->balance_batch)
        balance(scratch, lengths, count, dp, replicas);
    for (int32_t index = 0; !grpo->balance_batch && index < count; index++)
        VEC_PUSH(scratch, &replicas[((int64_t)(index + 1) * dp - 1) / count], lengths[index]);
    for (int32_vec *own = replicas; own < replicas + dp; own++) {
        least = MAX(least, least_count(grpo, own));
        if (grpo->micro_batch_tokens > 0)
            VEC_SORT(own, longest_first);
    }

    struct mini_batch batch = {0};
    for (bool fits = false; !fits; least = batch.micro_batches + 1 + batch.micro_batches / 32) {
        arena_free(batch.shapes);
        batch.micro_batches = next_count(layout, least);
        batch.shapes = NEW_ARRAY(arena, struct batch_shape, (int64_t)dp * batch.micro_batches);
        fits = true;
        for (int32_t replica = 0; fits && replica < dp; replica++) {
            struct batch_shape *shapes = &batch.shapes[(int64_t)replica * batch.micro_batches];
            if (grpo->micro_batch_tokens > 0)
                fits = fill_evenly(scratch, &replicas[replica], grpo->micro_batch_tokens, batch.micro_batches, shapes);
            else
                fill_by_count(grpo, &replicas[replica], shapes);
        }
    }
    for (int64_t index = 0; index < (int64_t)dp * batch.micro_batches; index++)
        if (batch.shapes[index].tokens == 0)
            add_sequence(&batch.shapes[index], 1);
    arena_destroy(scratch);
    return batch;
}

void mini_batch_take_longest(struct mini_batch *batch, int32_t dp, int32_t replicas)
{
    for (int32_t first = 0; first < dp; first += replicas) {
        for (int32_t index = 0; index < batch->micro_batches; index++) {
            struct batch_shape most = {0};
            for (int32_t replica = first; replica < first + replicas; replica++) {
                const struct batch_shape *own = mini_batch_shape(batch, replica, index);
                most.tokens = MAX(most.tokens, own->tokens);
                most.token_pairs = MAX(most.token_pairs, own->token_pairs);
                most.expert_rows += own->tokens / replicas;
            }
            for (int32_t replica = first; replica < first + replicas; replica++)
                *mini_batch_shape(batch, replica, index) = most;
        }
    }
}

/* Returns how many runs there are. The first and last micro-batches, which may gather weights and reduce gradients,
 * stay alone. */
static int32_t find_runs(struct arena *arena, const struct mini_batch *batch, const struct layout *layout,
                         const struct cost_model *costs, int32_t *repeats)
{
    const struct training *training = layout->training;
    const struct layer_pass pass =
        layer_pass_of(training, training->model.chain.items[training->model.layers], PASS_FORWARD, false);
    double *layer_s = NEW_ARRAY(arena, double, batch->micro_batches), longest_s = 0, run_s = 0;
    for (int32_t index = 0; index < batch->micro_batches; index++) {
        for (int32_t replica = 0; replica < layout->dp; replica++) {
            struct batch_shape shape = *mini_batch_shape(batch, replica, index);
            shape.expert_rows = shape.tokens * training->model.top_k / training->parallel.tp / training->parallel.cp;
            const struct layer_cost cost = cost_of_layer(costs, pass, &shape);
            layer_s[index] += layer_cost_s(&cost);
        }
        longest_s = MAX(longest_s, layer_s[index]);
    }
    /* Runs of uneven lengths stall a pipeline a little, which must stay small beside its work. */
    double total_s = 0;
    for (int32_t index = 0; index < batch->micro_batches; index++)
        total_s += layer_s[index];
    longest_s = MIN(longest_s, total_s / (RUNS_FOR_STAGE * layout->pipeline.stages));
    int32_t count = 0;
    for (int32_t index = 0; index < batch->micro_batches; index++) {
        bool joins = count > 1 && run_s + layer_s[index] <= longest_s && index + 1 < batch->micro_batches &&
                     repeats[count - 1] < JOINED_MAX;
        run_s = (joins ? run_s : 0) + layer_s[index];
        count += !joins;
        repeats[count - 1]++;
    }
    arena_free(layer_s);
    return count;
}

void mini_batch_join_short(struct arena *arena, struct mini_batch *batch, const struct layout *layout,
                           const struct cost_model *costs)
{
    struct mini_batch joined = {.repeats = NEW_ARRAY(arena, int32_t, batch->micro_batches)};
    int32_t runs = find_runs(arena, batch, layout, costs, joined.repeats);
    joined.micro_batches = next_count(layout, runs);
    for (int32_t index = 0; runs < joined.micro_batches;) { /* the schedule needs more */
        if (joined.repeats[index] == 1) {
            index++;
            continue;
        }
        memmove(&joined.repeats[index + 1], &joined.repeats[index], (size_t)(runs++ - index) * sizeof *joined.repeats);
        joined.repeats[index] = 1;
        joined.repeats[index + 1]--;
    }
    joined.shapes = NEW_ARRAY(arena, struct batch_shape, (int64_t)layout->dp * runs);
    const struct batch_shape *next = batch->shapes;
    for (int64_t index = 0; index < (int64_t)layout->dp * runs; index++) {
        struct batch_shape *mean = &joined.shapes[index];
        for (int32_t count = joined.repeats[index % runs], taken = 0; taken < count; taken++, next++) {
            mean->tokens += next->tokens / count;
            mean->token_pairs += next->token_pairs / count;
            mean->expert_rows += next->expert_rows / count;
        }
    }
    *batch = joined;
}
