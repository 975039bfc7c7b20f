#include "models/workload/training/memory.h"

double memory_of_activations(const struct training *training, const struct layer_type *type,
                             const struct batch_shape *shape, struct recomputation policy, unsigned offloaded)
{
    /* Without flash attention: the softmax's output, and the dropout's mask and output. */
    bool keeps_scores = !training->flash_attention && !(policy.whole & MODULE_SCORES);
    double score_bytes = VALUE_BYTES + training->model.dropout * (1 + VALUE_BYTES), bytes = 0;
    VEC_EACH(kind, &type->sublayers) {
        struct sublayer sublayer = sublayer_describe(*kind, batch_layer_shape(training, shape));
        bytes += keeps_scores ? sublayer.scores * score_bytes : 0;
        VEC_EACH(tensor, &sublayer.saved)
            if (!(tensor->modules & offloaded))
                bytes += tensor->bytes * (1 - recomputed_share(policy, tensor->modules)) /
                         (tensor->gemm_input && training->precision == PRECISION_FP8 ? 2 : 1);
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

/* `working` is what one layer needs besides, while its backward pass runs. */
struct action_memory {
    double kept, working;
};

static struct action_memory memory_of_action(const struct stage *stage, struct action action)
{
    const struct training *training = stage->costs.training;
    struct action_memory memory = {0};
    const struct stage_layer *last = NULL;
    double kept = 0;
    VEC_EACH(layer, &stage->layers) {
        if (layer->chunk != action.chunk)
            continue;
        const struct batch_shape *shape = &stage_layer_batch(stage, layer, action.micro_batch)->shape;
        if (!last || stage->draws > 1 || layer->type != last->type || layer->recomputed != last->recomputed) {
            struct recomputation policy = training_recomputation(training, layer->recomputed);
            kept = memory_of_activations(training, layer->type, shape, policy, training->offloaded);
            double restored = memory_of_activations(training, layer->type, shape, (struct recomputation){0}, 0) - kept;
            double context = layer->type->role == LAYER_TRANSFORMER ? context_parallel_bytes(training, shape) : 0;
            memory.working = MAX(memory.working, restored + context);
        }
        memory.kept += kept;
        last = layer;
    }
    return memory;
}

static double peak_activations(const struct stage *stage)
{
    const struct training *training = stage->costs.training;
    const struct pipeline *pipeline = &stage->writer->layout->pipeline;
    struct arena *arena = arena_create(NULL);
    struct action_memory *of_chunk = NEW_ARRAY(arena, struct action_memory, pipeline->chunks);
    action_vec actions = pipeline_actions(arena, pipeline, stage->index);
    double held = 0, peak = 0;
    VEC_EACH(action, &actions) {
        struct action_memory *memory = &of_chunk[action->chunk];
        if (stage->batches_vary || (action->micro_batch == 0 && action->pass == PASS_FORWARD))
            *memory = memory_of_action(stage, *action);
        held += action->pass == PASS_FORWARD ? memory->kept : 0;
        peak = MAX(peak, held + memory->working);
        held -= action->pass == schedule_gradient_pass(training->schedule) ? memory->kept : 0;
    }
    arena_destroy(arena);
    return peak;
}

static double largest_layer(const struct stage *stage)
{
    double largest = 0;
    VEC_EACH(layer, &stage->layers)
        largest = MAX(largest, parameters_total(layout_layer_parameters(stage->writer->layout, layer->type)));
    return largest;
}

struct memory memory_of_stage(const struct stage *stage)
{
    const struct layout *layout = stage->writer->layout;
    const struct training *training = layout->training;
    struct parameters parameters = layout_stage_parameters(layout, &stage->layers);
    bool sharded = training->sharding == SHARDING_FSDP;
    struct memory memory = {.activations = peak_activations(stage)};
    for (enum weight_class weights = 0; weights < WEIGHT_CLASS_COUNT; weights++) {
        int32_t shards = training->sharding == SHARDING_NONE ? 1 : layout->axes[layout_shard_axis(weights)].size;
        double held = parameters.count[weights] / (sharded ? shards : 1);
        memory.weights += held * training_weight_bytes(training);
        memory.gradients += held * training_gradient_bytes(training);
        memory.optimizer += training_adam_parameters(training, &parameters, weights) / shards *
                            training_state_bytes(training, OPTIMIZER_ADAM);
    }
    if (sharded && stage->bucket_calls > 0) {
        /* The layers that are gathered at one time, and the one whose gradients wait to be scattered. */
        int32_t gathered = MIN(training->fsdp.prefetch + 1, stage->layers.count);
        memory.weights += gathered * largest_layer(stage) * VALUE_BYTES;
        memory.gradients += largest_layer(stage) * training_gradient_bytes(training);
    }
    return memory;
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
