#include "models/workload/rl/iteration.h"

#include "models/workload/layers/sublayer.h"

#include <math.h>

/* By enum engine_dtype. FP4 has an 8-bit scale for 16 values. */
static const double value_bytes[] = {2, 2, 1, 0.5625};

/* The choice of the top k, the sort by expert and the sum are kernels that training's description has as one. */
static const double routing_kernels = 3;
/* Bytes read and written for each logit in sampling. */
static const double logit_bytes = 24;
/* A tile of a GEMM has this many rows, and on average half of the last is empty. */
static const double tile_rows = 64;
/* vLLM records CUDA graphs for batches of up to this many tokens. */
static const double graph_tokens_max = 512;

/* A sequence's cache grows steadily, but for the layers whose window it has outgrown. */
static struct kv_cache cache_of(const struct transformer *model, const struct rollout *rollout)
{
    const double far = 1 << 28, bytes = value_bytes[rollout->kv_dtype] / rollout->pp;
    double one = transformer_kv_cache(model, rollout->tp, 1), many = transformer_kv_cache(model, rollout->tp, far);
    double at_first = transformer_kv_cache(model, rollout->tp, 2) - one, state = one - at_first;
    double at_last = (transformer_kv_cache(model, rollout->tp, 2 * far) - many) / far, windowed = at_first - at_last;
    double window = windowed > 0.5 ? (many - state - at_last * far) / windowed : 0;
    return (struct kv_cache){at_last * bytes, windowed * bytes, window, round(state) * VALUE_BYTES / rollout->pp};
}

static void add_gemm(struct arena *arena, struct iteration_model *cost, struct engine_gemm gemm)
{
    double bytes = gemm.quantized ? value_bytes[cost->rollout->dtype] : VALUE_BYTES;
    cost->weight_bytes += gemm.inputs * gemm.outputs * gemm.count * MAX(gemm.experts, 1) * bytes / cost->rollout->pp;
    cost->kernels += gemm.count;
    VEC_PUSH(arena, &cost->gemms, gemm);
}

/* Of one token's way through a sublayer. Returns the FLOPs of attention for each token that it attends to. */
static double add_sublayer(struct arena *arena, struct iteration_model *cost, const struct sublayer *sublayer,
                           double layers)
{
    const struct transformer *model = cost->model;
    for (int32_t index = 0; index < sublayer->matrices.count; index++) {
        const struct matrix *matrix = &sublayer->matrices.items[index];
        bool routed = matrix->weights == WEIGHTS_EXPERT;
        add_gemm(arena, cost,
                 (struct engine_gemm){matrix->inputs, matrix->outputs, layers, routed ? matrix->copies : 0,
                                      cost->rollout->dtype >= ENGINE_FP8 && !matrix->precise});
        double values = (matrix->inputs + matrix->outputs) * (routed ? model->top_k : 1) + 4.0 * model->hidden;
        cost->activation_bytes =
            MAX(cost->activation_bytes, cost->engine->max_num_batched_tokens * values * VALUE_BYTES);
    }
    for (int32_t index = 0; index < sublayer->kernels.count; index++)
        cost->elementwise_bytes += layers * sublayer->kernels.items[index].forward;
    cost->kernels +=
        layers * (sublayer->kernels.count + 2 * (sublayer->kv_cache > 0) + routing_kernels * sublayer->expert_parallel);
    cost->other_flops += layers * sublayer->other_flops;
    cost->expert_layers += layers * sublayer->expert_parallel;
    return 2 * layers * sublayer->scores * sublayer->score_width;
}

struct iteration_model iteration_model_of(struct arena *arena, const struct transformer *model,
                                          const struct rollout *rollout, const struct engine_model *engine,
                                          const struct chip *chip)
{
    struct iteration_model cost = {model, rollout, engine, chip, .cache = cache_of(model, rollout)};
    const struct weight_split split = {rollout->tp, rollout->ep, MAX(rollout->tp / rollout->ep, 1)};
    struct layer_shape token = layer_shape_of(model, split, 1, 1);
    token.expert_rows *= (double)rollout_dp(rollout) / rollout->ep;
    double pair_flops = 0;
    VEC_EACH(type, &model->types)
        for (int32_t index = 0; (*type)->role == LAYER_TRANSFORMER && index < (*type)->sublayers.count; index++) {
            const struct sublayer sublayer = sublayer_describe((*type)->sublayers.items[index], token);
            pair_flops += add_sublayer(arena, &cost, &sublayer, (*type)->copies);
        }
    cost.prefill_flops_per_byte =
        pair_flops / MAX((cost.cache.token_bytes + cost.cache.window_token_bytes) * rollout->pp, 1);
    /* MLA decodes in the latent space, with its projections absorbed into the query and the output. */
    double latent = (2.0 * model->kv_rank + model->rope_dim) / (model->head_dim + model->value_dim);
    cost.decode_flops_per_byte = cost.prefill_flops_per_byte * (model->kv_rank > 0 ? latent : 1);

    double tables = model->tied_embeddings || rollout->pp > 1 ? 1 : 2;
    cost.weight_bytes += tables * model->vocab * model->hidden * VALUE_BYTES / rollout->tp;
    cost.activation_bytes = MAX(cost.activation_bytes, engine->sampler_bytes * engine->max_num_seqs * model->vocab);
    return cost;
}

/* The longer of the arithmetic and the reads, rounded off where they meet. */
static double roofline_s(double arithmetic_s, double read_s)
{
    return sqrt(hypot(arithmetic_s * arithmetic_s, read_s * read_s));
}

/* Of one GEMM. A grouped one reads only the experts that some token has chosen. */
static double gemm_s(const struct iteration_model *cost, const struct engine_gemm *gemm, double rows)
{
    const struct engine_model *engine = cost->engine;
    const struct chip *chip = cost->chip;
    double matrices = 1, rate = chip->flops * engine->gemm;
    if (gemm->quantized && chip->fp8_flops > 0)
        rate = chip->fp8_flops * engine->gemm * engine->quantized_gemm *
               (cost->rollout->dtype == ENGINE_FP4 ? engine->fp4_speedup : 1);
    if (gemm->experts > 0) {
        double chosen = (double)cost->model->top_k / cost->model->experts;
        matrices = gemm->experts * (1 - pow(1 - chosen, rows));
        rows *= chosen * gemm->experts;
        rate *= engine->expert_gemm;
    }
    double weights = gemm->inputs * gemm->outputs;
    double bytes = matrices * weights * (gemm->quantized ? value_bytes[cost->rollout->dtype] : VALUE_BYTES) +
                   rows * (gemm->inputs + gemm->outputs) * VALUE_BYTES;
    return roofline_s(2 * MAX(rows + matrices * tile_rows / 2, matrices * tile_rows) * weights / rate,
                      bytes / (chip->memory_bytes_per_s * engine->weight_reads));
}

struct iteration_time iteration_time(const struct iteration_model *cost, struct iteration iteration,
                                     double routed_tokens)
{
    const struct engine_model *engine = cost->engine;
    const struct transformer *model = cost->model;
    const struct chip *chip = cost->chip;
    double parts = iteration_micro_batches(cost->rollout, iteration.sequences);
    double tokens = iteration.tokens / parts, sequences = iteration.sequences / parts, routed = routed_tokens / parts;

    const struct engine_gemm head = {model->hidden, (double)model->vocab / cost->rollout->tp, .count = 1};
    double device_s = cost->kernels * engine->kernel_s + gemm_s(cost, &head, MAX(sequences, 1));
    VEC_EACH(gemm, &cost->gemms)
        device_s += gemm->count * gemm_s(cost, gemm, MAX(gemm->experts > 0 ? routed : tokens, 1));

    double bytes = tokens * cost->elementwise_bytes + sequences * model->vocab * logit_bytes;
    device_s += tokens * cost->other_flops / (chip->flops * engine->attention) +
                bytes / (chip->memory_bytes_per_s * engine->weight_reads);

    double stages = cost->rollout->pp / parts, rate = chip->flops * engine->attention;
    double read_bytes = iteration.decode_bytes * stages;
    device_s += roofline_s(read_bytes * cost->decode_flops_per_byte / rate,
                           read_bytes / (chip->memory_bytes_per_s * engine->kv_reads)) +
                iteration.prefill_bytes * stages * cost->prefill_flops_per_byte / rate;

    bool eager = engine->enforce_eager || tokens > graph_tokens_max;
    double late_s = eager ? MAX(cost->kernels * engine->eager_kernel_s - device_s, 0) : 0;
    return (struct iteration_time){device_s, late_s + engine->iteration_s + cost->spans_nodes * engine->multi_node_s +
                                                 sequences * engine->sequence_s};
}
