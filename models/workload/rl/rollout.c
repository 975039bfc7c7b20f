#include "models/workload/rl/rollout.h"

#include <math.h>
#include <stdlib.h>

enum { DECODE_SEGMENTS = 8, LIVE_SEQUENCES_MAX = 1024 };

/* Assumed: an engine's share of the memory; the least time of a small all-reduce; and the norms, activation and other
 * small kernels of a layer. Engines replay CUDA graphs, so the host sets no limit. */
static const double usable_memory = 0.9, small_all_reduce_s = 10e-6, small_kernels_per_layer = 5;

/* At this decode step, a sequence starts with `tokens` in the KV cache, or ends and frees them. */
struct batch_change {
    int64_t step;
    int32_t sequences;
    double tokens;
};

struct engine {
    const struct grpo *grpo;
    const struct cost_model *costs;
    int32_t ranks;
    const int32_t *lengths;
    int32_t count;
};

static double weight_bytes(const struct grpo *grpo, int32_t ranks)
{
    return transformer_parameters(&grpo->training.model) * VALUE_BYTES / ranks;
}

int32_t rollout_engine_ranks(const struct grpo *grpo, int32_t rank_count, const struct chip *chip)
{
    int32_t tp = grpo->training.parallel.tp, ranks = tp;
    if (grpo->generation_tp > 0)
        return grpo->generation_tp;
    while (ranks < rank_count && (rank_count % ranks != 0 || weight_bytes(grpo, ranks) > chip->memory_bytes / 2))
        ranks += tp;
    return ranks;
}

/* Of one token in all layers, on one rank. */
static double kv_cache_bytes(const struct engine *engine)
{
    return transformer_kv_cache(&engine->grpo->training.model, engine->ranks, 1) * VALUE_BYTES;
}

static double layer_decode_s(const struct engine *engine, struct kernels *kernels, const struct layer_type *type,
                             double sequences)
{
    const struct training *training = &engine->grpo->training;
    const struct transformer *model = &training->model;
    struct layer_shape shape = layer_shape_of(model, (struct weight_split){engine->ranks, 1, engine->ranks}, 1, 1);
    bool inner = type->role == LAYER_TRANSFORMER;
    double seconds = inner ? small_kernels_per_layer * kernels->efficiency->launch_s : 0;
    VEC_EACH(kind, &type->sublayers) {
        struct sublayer sublayer = sublayer_describe(*kind, shape);
        VEC_EACH(matrix, &sublayer.matrices) {
            struct gemm gemm = {sequences, matrix->outputs, matrix->inputs, 1,
                                .fp8 = inner && training->precision == PRECISION_FP8};
            if (matrix->weights == WEIGHTS_EXPERT) {
                /* Only the experts that some token picks are read. */
                gemm.copies = model->experts * (1 - pow(1 - (double)model->top_k / model->experts, sequences));
                gemm.rows = sequences * model->top_k / gemm.copies;
            }
            seconds += kernel_gemm(kernels, gemm);
        }
    }
    return seconds;
}

/* One more token for each of the sequences, which have `cached` tokens between them. */
static double decode_step_s(const struct engine *engine, double sequences, double cached)
{
    struct kernels kernels = {engine->costs->chip, engine->costs->efficiency, 0};
    double seconds = kernel_memory(&kernels, cached * kv_cache_bytes(engine));
    VEC_EACH(type, &engine->grpo->training.model.types)
        seconds += (*type)->copies * layer_decode_s(engine, &kernels, *type, sequences);
    return seconds;
}

static int earliest_first(const void *left, const void *right)
{
    const struct batch_change *a = left, *b = right;
    return (a->step > b->step) - (a->step < b->step);
}

/* As many sequences are live as the KV cache holds at their mean length. When one ends, the next takes its slot. */
static struct batch_change *list_changes(struct arena *arena, const struct engine *engine)
{
    double tokens = 0;
    for (int32_t index = 0; index < engine->count; index++)
        tokens += engine->lengths[index];
    double room = usable_memory * engine->costs->chip->memory_bytes - weight_bytes(engine->grpo, engine->ranks);
    double fitting = room / (kv_cache_bytes(engine) * tokens / engine->count);
    int32_t slots = (int32_t)MAX(MIN(fitting, MIN(engine->count, LIVE_SEQUENCES_MAX)), 1);

    int64_t free_at[LIVE_SEQUENCES_MAX] = {0};
    struct batch_change *changes = NEW_ARRAY(arena, struct batch_change, 2 * engine->count);
    for (int32_t index = 0; index < engine->count; index++) {
        int32_t slot = 0, length = engine->lengths[index], prompt = MIN(engine->grpo->prompt_length, length);
        for (int32_t other = 1; other < slots; other++)
            slot = free_at[other] < free_at[slot] ? other : slot;
        changes[2 * index] = (struct batch_change){free_at[slot], 1, prompt};
        free_at[slot] += length - prompt;
        changes[2 * index + 1] = (struct batch_change){free_at[slot], -1, -length};
    }
    qsort(changes, 2 * (size_t)engine->count, sizeof *changes, earliest_first);
    return changes;
}

struct segment {
    double compute_s, steps, tokens;
};

static void emit_segment(struct emitter *out, const struct engine *engine, const char *name, struct segment segment)
{
    const struct transformer *model = &engine->grpo->training.model;
    double all_reduces = engine->ranks > 1 ? 2.0 * model->layers : 0;
    if (segment.tokens == 0)
        return;
    emit_compute(out, ACCOUNT_COMPUTE, name, segment.compute_s);
    emit_compute(out, ACCOUNT_TP, "all-reduce latency", segment.steps * all_reduces * small_all_reduce_s);
    emit_collective(out, AXIS_ROLLOUT, CALL_ALL_REDUCE, segment.tokens * all_reduces * model->hidden * VALUE_BYTES,
                    name, false);
}

/* The samples of a prompt share its prefill. */
static struct segment prefill(const struct engine *engine)
{
    const struct grpo *grpo = engine->grpo;
    double tokens = (double)divide_up(engine->count, grpo->group_size) * grpo->prompt_length;
    double flops = transformer_forward_flops(&grpo->training.model, tokens, tokens * grpo->prompt_length);
    double rate = engine->ranks * engine->costs->chip->flops * engine->costs->efficiency->matrix;
    return (struct segment){flops / rate, 1, tokens};
}

struct rollout rollout_of_engine(struct writer *writer, const struct grpo *grpo, const struct cost_model *costs,
                                 int32_t engine_index)
{
    int32_t ranks = writer->layout->axes[AXIS_ROLLOUT].size, engines = writer->layout->rank_count / ranks;
    int32_t first = (int32_t)((int64_t)grpo->lengths.count * engine_index / engines);
    int32_t end = (int32_t)((int64_t)grpo->lengths.count * (engine_index + 1) / engines);
    struct engine engine = {grpo, costs, ranks, grpo->lengths.items + first, end - first};
    struct emitter out = emitter_start(writer, "generation");
    struct rollout rollout = {out.block, 0};
    if (engine.count == 0)
        return rollout;

    struct segment segment = prefill(&engine);
    emit_segment(&out, &engine, "prefill", segment);
    rollout.compute_s = segment.compute_s;
    segment = (struct segment){0};

    struct batch_change *changes = list_changes(writer->arena, &engine);
    int32_t last = 2 * engine.count - 1, changes_in_segment = (int32_t)divide_up(last, DECODE_SEGMENTS);
    double live = 0, cached = 0;
    for (int32_t index = 0; index < last; index++) {
        live += changes[index].sequences;
        cached += changes[index].tokens;
        double steps = (double)(changes[index + 1].step - changes[index].step);
        if (steps > 0) {
            segment.compute_s += steps * decode_step_s(&engine, live, cached + live * steps / 2);
            segment.steps += steps;
            segment.tokens += steps * live;
            cached += steps * live;
        }
        if ((index + 1) % changes_in_segment == 0 || index + 1 == last) {
            emit_segment(&out, &engine, "generation", segment);
            rollout.compute_s += segment.compute_s;
            segment = (struct segment){0};
        }
    }
    arena_free(changes);
    return rollout;
}
