#include "models/workload/training/memory.h"

static const double mask_bytes = 1, logit_bytes = 4;

/* Keeps the inputs of the norms, of the matrices, of attention and of the activation, and any dropout masks. Under FP8
 * a matrix keeps its input in 8 bits. */
static double layer_bytes(const struct training *training, enum piece_kind kind, const struct batch_shape *shape,
                          double outer, enum recompute recompute)
{
    const struct transformer *model = &training->model;
    const struct parallel *parallel = &training->parallel;
    double input_bytes = training->precision == PRECISION_FP8 ? 1 : VALUE_BYTES;
    double derived_bytes =
        recomputes_elementwise(training, recompute) ? 0 : input_bytes; /* of a norm's or activation's output */
    double inner_bytes = (model->gated_mlp ? 2 : 1) * VALUE_BYTES + derived_bytes;
    double heads = (double)model->heads / parallel->tp;
    double attention =
        VALUE_BYTES * (heads * (model->head_dim + model->value_dim) + transformer_kv_width(model, parallel->tp));
    double mlp = inner_bytes * transformer_mlp_width(model, kind) / parallel->tp;
    double bytes = 2 * outer * (VALUE_BYTES + derived_bytes + model->dropout * mask_bytes) +
                   shape->tokens / parallel->cp * (attention + mlp);
    if (kind == PIECE_EXPERT_LAYER)
        bytes +=
            shape->expert_rows * (input_bytes * model->hidden + inner_bytes * model->expert_ffn_hidden / parallel->etp);
    return bytes;
}

double memory_of_activations(const struct training *training, enum piece_kind kind, const struct batch_shape *shape,
                             enum recompute recompute)
{
    const struct transformer *model = &training->model;
    const struct parallel *parallel = &training->parallel;
    double tokens = shape->tokens / parallel->cp;
    double outer = tokens * model->hidden / (training->sequence_parallel ? parallel->tp : 1);
    if (kind == PIECE_EMBEDDING)
        return model->dropout * mask_bytes * outer;
    if (kind == PIECE_HEAD)
        return 2 * VALUE_BYTES * outer + logit_bytes * tokens * model->vocab / parallel->tp;
    if (recompute == RECOMPUTE_FULL)
        return VALUE_BYTES * outer;

    /* The softmax's output, and the dropout's mask and output. */
    double score_bytes = VALUE_BYTES + model->dropout * (mask_bytes + VALUE_BYTES);
    bool keeps_scores = !training->flash_attention && recompute == RECOMPUTE_NONE;
    double scores = keeps_scores ? shape->token_pairs * model->heads / parallel->tp / parallel->cp : 0;
    return layer_bytes(training, kind, shape, outer, recompute) + score_bytes * scores;
}

/* The keys and values of other context-parallel ranks, and their gradients, while one layer's backward pass runs: all
 * of them, or under ring attention the block at work and the block that is arriving. */
static double context_parallel_bytes(const struct training *training, const struct batch_shape *shape)
{
    int32_t cp = training->parallel.cp, blocks = training_uses_ring_attention(training) ? 2 : cp;
    double block_bytes =
        shape->tokens / cp * transformer_kv_width(&training->model, training->parallel.tp) * VALUE_BYTES;
    return cp > 1 ? 2 * blocks * block_bytes : 0;
}

/* How many pieces of each kind a chunk has. */
typedef int32_t piece_counts[PIECE_KIND_COUNT];

/* `working` is what one layer needs besides, while its backward pass runs. */
struct action_memory {
    double kept, working;
};

static struct action_memory memory_of_action(const struct training *training, const piece_counts counts,
                                             const struct batch_shape *shape)
{
    struct action_memory memory = {0};
    for (enum piece_kind kind = 0; kind < PIECE_KIND_COUNT; kind++) {
        if (counts[kind] == 0)
            continue;
        double kept = memory_of_activations(training, kind, shape, training->recompute);
        double recomputed = memory_of_activations(training, kind, shape, RECOMPUTE_NONE) - kept;
        memory.kept += counts[kind] * kept;
        memory.working =
            MAX(memory.working, recomputed + (piece_is_layer(kind) ? context_parallel_bytes(training, shape) : 0));
    }
    return memory;
}

static double peak_activations(const struct stage *stage)
{
    const struct training *training = stage->costs.training;
    struct arena *arena = arena_create(NULL);
    piece_counts *counts = NEW_ARRAY(arena, piece_counts, training->parallel.vpp);
    VEC_EACH(piece, &stage->pieces)
        counts[piece->chunk][piece->kind]++;

    action_vec actions = pipeline_actions(arena, &stage->writer->layout->pipeline, stage->index);
    double held = 0, peak = 0;
    VEC_EACH(action, &actions) {
        struct action_memory memory =
            memory_of_action(training, counts[action->chunk], &stage_batch(stage, action->micro_batch)->shape);
        held += action->pass == PASS_FORWARD ? memory.kept : 0;
        peak = MAX(peak, held + memory.working);
        held -= action->pass == schedule_gradient_pass(training->schedule) ? memory.kept : 0;
    }
    arena_destroy(arena);
    return peak;
}

static double largest_piece(const struct stage *stage)
{
    double largest = 0;
    VEC_EACH(piece, &stage->pieces) {
        struct parameters parameters = layout_piece_parameters(stage->writer->layout, piece->kind);
        largest = MAX(largest, parameters.count[WEIGHTS_DENSE] + parameters.count[WEIGHTS_EXPERT]);
    }
    return largest;
}

struct memory memory_of_stage(const struct stage *stage)
{
    const struct layout *layout = stage->writer->layout;
    const struct training *training = layout->training;
    struct parameters parameters = layout_stage_parameters(layout, &stage->pieces);
    bool sharded = training->sharding == SHARDING_FSDP;
    struct memory memory = {.activations = peak_activations(stage)};
    for (enum weight_class weights = 0; weights < WEIGHT_CLASS_COUNT; weights++) {
        int32_t shards = training->sharding == SHARDING_NONE ? 1 : layout->axes[layout_shard_axis(weights)].size;
        double held = parameters.count[weights] / (sharded ? shards : 1);
        memory.weights += held * VALUE_BYTES;
        memory.gradients += held * training_gradient_bytes(training);
        memory.optimizer += training_adam_parameters(training, &parameters, weights) / shards * ADAM_STATE_BYTES;
    }
    if (sharded && stage->bucket_calls > 0) {
        /* The pieces that are gathered at one time, and the one whose gradients wait to be scattered. */
        int32_t gathered = MIN(training->fsdp.prefetch + 1, stage->pieces.count);
        memory.weights += gathered * largest_piece(stage) * VALUE_BYTES;
        memory.gradients += largest_piece(stage) * training_gradient_bytes(training);
    }
    return memory;
}

double memory_of_checkpoint(const struct training *training)
{
    const struct transformer *model = &training->model;
    double bytes = transformer_parameters(model) * (VALUE_BYTES + ADAM_STATE_BYTES);
    if (training->optimizer.kind != OPTIMIZER_MUON)
        return bytes;
    for (enum piece_kind kind = PIECE_DENSE_LAYER; kind <= PIECE_EXPERT_LAYER; kind++) {
        struct parameters layer = transformer_piece_parameters(model, kind, (struct weight_split){1, 1, 1});
        double matrices = layer.in_matrices[WEIGHTS_DENSE] + layer.in_matrices[WEIGHTS_EXPERT];
        bytes -= matrices * transformer_layers_of_kind(model, kind) * (ADAM_STATE_BYTES - MUON_STATE_BYTES);
    }
    return bytes;
}
