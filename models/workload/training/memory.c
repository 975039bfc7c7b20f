#include "models/workload/training/memory.h"

/* The loss keeps at most one copy in fp32 for its backward pass. */
static const double saved_logit_bytes = 4;

double memory_of_activations(const struct training *training, const struct layer_type *type,
                             const struct batch_shape *shape, struct recomputation policy, unsigned offloaded)
{
    /* Without flash attention: the softmax's output, and the dropout's mask and output. */
    bool keeps_scores = !training->flash_attention && !(policy.whole & MODULE_SCORES);
    double score_bytes = VALUE_BYTES + training->model.dropout * (1 + VALUE_BYTES), bytes = 0;
    VEC_EACH(kind, &type->sublayers) {
        struct sublayer sublayer = sublayer_describe(*kind, batch_layer_shape(training, shape));
        bytes += keeps_scores ? sublayer.scores * score_bytes : 0;
        bytes += sublayer.logits * MIN(training->memory.logit_bytes, saved_logit_bytes);
        VEC_EACH(tensor, &sublayer.saved) {
            bool narrow =
                tensor->gemm_input || (training->memory.fp8_activation_input && tensor->modules & MODULE_MLP_IN);
            if (!(tensor->modules & offloaded))
                bytes += tensor->bytes * (1 - recomputed_share(policy, tensor->modules)) /
                         (narrow && training->precision == PRECISION_FP8 ? 2 : 1);
        }
    }
    return bytes;
}

/* The keys and values of other context-parallel ranks, and their gradients, while one layer's backward pass runs: all
 * of them, or under ring attention the block at work and the block that is arriving. */
static double context_parallel_bytes(const struct training *training, const struct batch_shape *shape)
{
    int32_t cp = training->parallel.cp, blocks = training_uses_ring_attention(training) ? 2 : cp;
    double block_bytes =
        shape->tokens / cp * transformer_kv_width(&training->model, training->parallel.tp) * VALUE_BYTES;
    return cp > 1 && training->cp_comm_type != CP_ALL_TO_ALL ? 2 * blocks * block_bytes : 0;
}

/* The gradients of the layer's largest tensor and, gathered, of its input and output; and the loss's other copies. */
static double workspace_bytes(const struct training *training, const struct layer_type *type,
                              const struct batch_shape *shape)
{
    double largest = 0;
    VEC_EACH(kind, &type->sublayers) {
        struct sublayer sublayer = sublayer_describe(*kind, batch_layer_shape(training, shape));
        largest = MAX(largest, sublayer.logits * (training->memory.logit_bytes - saved_logit_bytes));
        largest = MAX(largest, training->flash_attention ? 0 : sublayer.scores * VALUE_BYTES);
        VEC_EACH(tensor, &sublayer.saved)
            largest = MAX(largest, tensor->bytes);
    }
    return largest + 2 * activation_bytes_between_layers(training, shape->tokens);
}

/* One micro-batch in one chunk: what it leaves there, and the most that its backward pass needs besides. */
struct action_memory {
    double kept;
    double restored, workspace;
};

/* One micro-batch in one layer. Most are like the last. */
struct layer_memory {
    const struct layer_type *type;
    const struct batch_shape *shape;
    bool recomputed;
    double kept, unrecomputed, workspace;
};

static void measure_layer(const struct training *training, const struct stage_layer *layer,
                          const struct batch_shape *shape, struct layer_memory *last)
{
    if (last->type && last->type == layer->type && last->shape == shape && last->recomputed == layer->recomputed)
        return;
    struct recomputation policy = training_recomputation(training, layer->recomputed);
    double peers_bytes = layer->type->role == LAYER_TRANSFORMER ? context_parallel_bytes(training, shape) : 0;
    *last = (struct layer_memory){
        layer->type,
        shape,
        layer->recomputed,
        .kept = memory_of_activations(training, layer->type, shape, policy, training->offloaded),
        .unrecomputed = memory_of_activations(training, layer->type, shape, (struct recomputation){0}, 0),
        .workspace = workspace_bytes(training, layer->type, shape) + peers_bytes};
}

/* By the time that a layer's backward pass runs, the heads after it have freed their logits. */
static struct action_memory memory_of_action(const struct stage *stage, struct action action, struct layer_memory *last)
{
    struct action_memory memory = {0};
    double freed = 0;
    for (int32_t index = stage->layers.count - 1; index >= 0; index--) {
        const struct stage_layer *layer = &stage->layers.items[index];
        if (layer->chunk != action.chunk)
            continue;
        measure_layer(stage->costs.training, layer, &stage_layer_batch(stage, layer, action.micro_batch)->shape, last);
        double restored = last->unrecomputed - last->kept - freed;
        if (restored + last->workspace > memory.restored + memory.workspace)
            memory = (struct action_memory){memory.kept, restored, last->workspace};
        memory.kept += last->kept;
        freed += layer->type->role == LAYER_HEAD ? last->kept : 0;
    }
    return memory;
}

/* Sets the activations and the workspace. */
static struct memory peak_of_actions(const struct stage *stage)
{
    const struct training *training = stage->costs.training;
    const struct pipeline *pipeline = &stage->writer->layout->pipeline;
    struct arena *arena = arena_create(NULL);
    struct action_memory *of_chunk = NEW_ARRAY(arena, struct action_memory, pipeline->chunks);
    const action_vec actions = *writer_actions(stage->writer, stage->index);
    struct memory peak = {0};
    struct layer_memory last = {0};
    double held = 0, passing = 0;
    VEC_EACH(action, &actions) {
        struct action_memory *memory = &of_chunk[action->chunk];
        if (stage->batches_vary || (action->micro_batch == 0 && action->pass == PASS_FORWARD))
            *memory = memory_of_action(stage, *action, &last);
        held += action->pass == PASS_FORWARD ? memory->kept : 0;
        /* A backward pass beside a forward pass frees a layer as the other fills one. */
        const struct action *next = action + 1 < actions.items + actions.count ? action + 1 : NULL;
        if (!action->joined)
            passing = action->pass == PASS_FORWARD && next && next->joined
                          ? MIN(memory->kept, of_chunk[next->chunk].kept)
                          : 0;
        if (held - passing + memory->restored + memory->workspace > memory_total(&peak))
            peak = (struct memory){.activations = held - passing + memory->restored, .workspace = memory->workspace};
        held -= action->pass == schedule_gradient_pass(training->schedule) ? memory->kept : 0;
    }
    arena_destroy(arena);
    return peak;
}

static double largest_matrix(const struct training *training, const struct layer_type *type)
{
    double largest = 0;
    VEC_EACH(kind, &type->sublayers) {
        struct sublayer sublayer =
            sublayer_describe(*kind, layer_shape_of(&training->model, training_split(training), 1, 1));
        VEC_EACH(matrix, &sublayer.matrices)
            largest = MAX(largest, matrix->inputs * matrix->outputs * matrix->copies);
    }
    return largest;
}

/* Under FSDP: the layers that are gathered at one time, and the one whose gradients wait to be scattered. */
static double unsharded_bytes(const struct stage *stage, struct parameters of_stage)
{
    const struct training *training = stage->costs.training;
    if (!training_reshards(training))
        return parameters_total(of_stage) * (VALUE_BYTES + training_gradient_bytes(training));
    bool by_matrix = training->memory.gather_by_matrix;
    double largest = 0;
    VEC_EACH(layer, &stage->layers)
        largest =
            MAX(largest, by_matrix ? largest_matrix(training, layer->type)
                                   : parameters_total(layout_layer_parameters(stage->writer->layout, layer->type)));
    int32_t gathered = by_matrix ? 1 : MIN(training->fsdp.prefetch + 1, stage->layers.count);
    return largest * (gathered * VALUE_BYTES + training_gradient_bytes(training));
}

struct memory memory_of_stage(const struct stage *stage)
{
    const struct layout *layout = stage->writer->layout;
    const struct training *training = layout->training;
    struct parameters parameters = layout_stage_parameters(layout, &stage->layers);
    bool sharded = training->sharding == SHARDING_FSDP;
    struct memory memory = peak_of_actions(stage);
    for (enum weight_class weights = 0; weights < WEIGHT_CLASS_COUNT; weights++) {
        int32_t shards = training->sharding == SHARDING_NONE ? 1 : layout->axes[layout_shard_axis(weights)].size;
        double held = parameters.count[weights] / (sharded ? shards : 1);
        memory.weights += held * training_weight_bytes(training);
        memory.gradients += held * (training_gradient_bytes(training) + training->memory.gradient_copy_bytes);
        memory.optimizer += training_adam_parameters(training, &parameters, weights) / shards *
                            training_state_bytes(training, OPTIMIZER_ADAM);
    }
    memory.workspace += sharded && stage->bucket_calls > 0 ? unsharded_bytes(stage, parameters) : 0;
    memory.fragmentation = training->memory.fragmentation * (memory.activations + memory.workspace);
    return memory;
}

/* Blocks that fragmentation leaves unused are in the same cache. The embedding and the head are gathered only once. */
bool memory_allocator_retries(const struct stage *stage, const struct memory *memory)
{
    const struct training *training = stage->costs.training;
    if (training->memory.cached_bytes == 0 || !training_reshards(training) || stage->bucket_calls == 0)
        return false;
    double largest = 0;
    VEC_EACH(layer, &stage->layers)
        if (layer->type->role == LAYER_TRANSFORMER)
            largest = MAX(largest, parameters_total(layout_layer_parameters(stage->writer->layout, layer->type)));
    return memory_total(memory) - memory->fragmentation + training->memory.cached_bytes * largest >
           chip_usable_bytes(stage->costs.chip);
}

double memory_of_checkpoint(const struct training *training)
{
    const struct transformer *model = &training->model;
    double all = model->tied_embeddings ? -(double)model->vocab * model->hidden : 0, in_matrices = 0;
    VEC_EACH(type, &model->types) {
        struct parameters layer = layer_parameters(model, *type, UNSPLIT);
        all += (*type)->copies * parameters_total(layer);
        in_matrices += (*type)->copies * (layer.in_matrices[WEIGHTS_DENSE] + layer.in_matrices[WEIGHTS_EXPERT]);
    }
    return (all - in_matrices) * memory_saved_bytes(training, OPTIMIZER_ADAM) +
           in_matrices * memory_saved_bytes(training, training->optimizer.kind);
}
