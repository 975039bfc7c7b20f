#include "models/workload/training/parallel/stage.h"

#include <math.h>

/* As in Megatron: a bucket has at least 40 million parameters, and a million for each rank; a rank's share of it is a
 * multiple of 128 bytes. */
static const double bucket_parameters_min = 40e6, bucket_parameters_per_rank = 1e6, share_alignment_bytes = 128;

static double aligned_bytes(const struct layout *layout, enum axis axis, double bytes)
{
    double unit = share_alignment_bytes * layout->axes[axis].size;
    return ceil(bytes / unit) * unit;
}

const struct call *gradient_call(struct writer *writer, enum axis axis, enum call_op op, double parameters,
                                 int32_t root)
{
    static const enum dtype dtypes[] = {DTYPE_BF16, DTYPE_FP16, DTYPE_FP32};
    const struct training *training = writer->layout->training;
    double bytes = parameters * training_gradient_bytes(training) / training->gradient_compression;
    return writer_call(writer, op, dtypes[training->gradient_precision], aligned_bytes(writer->layout, axis, bytes),
                       root);
}

/* Buckets fill in backward order, and close between two layers. Under FSDP each layer is a bucket. */
static void plan_buckets(struct stage *stage, enum weight_class weights)
{
    const struct layout *layout = stage->writer->layout;
    const struct training *training = layout->training;
    int32_t ranks = layout->axes[layout_shard_axis(weights)].size;
    double size = training->bucket_bytes > 0 ? (double)training->bucket_bytes / training_gradient_bytes(training)
                                             : MAX(bucket_parameters_min, bucket_parameters_per_rank * ranks);
    double filled = 0;
    for (int32_t index = stage->layers.count - 1; index >= 0; index--) {
        struct parameters parameters = layout_layer_parameters(layout, stage->layers.items[index].type);
        filled += training_adam_parameters(training, &parameters, weights);
        if (filled == 0 || (filled < size && index > 0 && training->sharding != SHARDING_FSDP))
            continue;
        double calls = training->bucket_bytes > 0 ? MAX(round(filled / size), 1) : 1;
        struct bucket bucket = {filled, (int32_t)MIN(calls, STAGE_BUCKET_CALLS_MAX + 1)};
        stage->buckets[index][weights] = bucket;
        stage->bucket_calls = MIN(stage->bucket_calls + (ranks > 1 ? bucket.calls : 0), STAGE_BUCKET_CALLS_MAX + 1);
        filled = 0;
    }
}

struct stage *stage_create(struct writer *writer, int32_t index, struct cost_model costs)
{
    struct stage *stage = NEW(writer->arena, struct stage);
    *stage = (struct stage){writer, index, costs, layout_layers(writer->arena, writer->layout, index), .batches = NULL};
    stage->buckets = arena_alloc(writer->arena, (size_t)stage->layers.count, sizeof *stage->buckets);
    for (enum weight_class weights = 0; weights < WEIGHT_CLASS_COUNT; weights++)
        plan_buckets(stage, weights);
    return stage;
}

/* Returns how many operations it issued. `out` may be null, only to count them. */
static int32_t emit_calls(struct stage *stage, struct emitter *out, enum axis axis, const struct call *call,
                          const char *name, int32_t calls)
{
    if (stage->writer->layout->axes[axis].size == 1)
        return 0;
    if (out && calls == 1) {
        emit_call(out, axis, call, name, true);
    } else if (out) {
        struct emitter one = emitter_start(stage->writer, NULL);
        emit_call(&one, axis, call, name, true);
        emit_block(out, one.block, calls);
    }
    return calls;
}

static int32_t gather_weights(struct stage *stage, struct emitter *out, int32_t layer)
{
    struct writer *writer = stage->writer;
    const struct training *training = stage->costs.training;
    bool in_8_bits = training->fp8_param_gather && training->precision == PRECISION_FP8 &&
                     stage->layers.items[layer].type->role == LAYER_TRANSFORMER;
    int32_t issued = 0, weight_bytes = in_8_bits ? 1 : VALUE_BYTES;
    for (enum weight_class weights = 0; weights < WEIGHT_CLASS_COUNT; weights++) {
        const struct bucket *bucket = &stage->buckets[layer][weights];
        if (bucket->calls == 0)
            continue;
        enum axis axis = layout_shard_axis(weights);
        double bytes = aligned_bytes(writer->layout, axis, bucket->parameters * weight_bytes / bucket->calls);
        const struct call *call = writer_call(writer, CALL_ALL_GATHER, writer_dtype(writer), bytes, 0);
        issued += emit_calls(stage, out, axis, call, "weights", bucket->calls);
    }
    return issued;
}

/* Under hybrid FSDP, adds up the shards of all shard groups once the reduce-scatter before it has ended. */
static void reduce_across_replicas(struct stage *stage, struct emitter *out, enum weight_class weights,
                                   const struct bucket *bucket)
{
    const struct layout *layout = stage->writer->layout;
    enum axis axis = layout_replica_axis(weights);
    if (layout->axes[axis].size == 1)
        return;
    emit(
        out,
        (struct op){
            .kind = OP_WAIT, .account = ACCOUNT_DP, .async = true, .stream = STREAM_DP_REPLICAS, .awaited = STREAM_DP});
    double shard = bucket->parameters / layout->axes[layout_shard_axis(weights)].size;
    emit_call(out, axis, gradient_call(stage->writer, axis, CALL_ALL_REDUCE, shard, 0), "gradients", true);
}

/* Returns how many operations it issued on the data-parallel stream. */
static int32_t reduce_gradients(struct stage *stage, struct emitter *out, int32_t layer, bool across_replicas)
{
    const struct training *training = stage->costs.training;
    enum call_op op = training->sharding == SHARDING_NONE ? CALL_ALL_REDUCE : CALL_REDUCE_SCATTER;
    int32_t issued = 0;
    for (enum weight_class weights = 0; weights < WEIGHT_CLASS_COUNT; weights++) {
        const struct bucket *bucket = &stage->buckets[layer][weights];
        if (bucket->calls == 0)
            continue;
        enum axis axis = layout_shard_axis(weights);
        if (training->gradient_compression > 1 && stage->writer->layout->axes[axis].size > 1) {
            /* One pass to compress them, and one to restore them. */
            double bytes = 2 * bucket->parameters * training_gradient_bytes(training);
            emit_compute(out, ACCOUNT_COMPUTE, "gradient compression", cost_of_traffic(&stage->costs, bytes));
        }
        const struct call *call = gradient_call(stage->writer, axis, op, bucket->parameters / bucket->calls, 0);
        issued += emit_calls(stage, out, axis, call, "gradients", bucket->calls);
        if (across_replicas)
            reduce_across_replicas(stage, out, weights, bucket);
    }
    return issued;
}

static const struct block *shared_pass_block(struct stage *stage, const struct stage_layer *layer, struct action action)
{
    uint64_t batch = stage->batches_vary ? (uint64_t)action.micro_batch : 0;
    uint64_t key = batch << 32 | (uint64_t)layer->type->id << 8 | (uint64_t)action.pass << 4 | layer->recomputed;
    void **slot = map_slot(stage->writer->arena, &stage->blocks, key);
    if (!*slot)
        *slot = (void *)pass_block(stage->writer, &stage->costs,
                                   layer_pass_of(stage->costs.training, layer->type, action.pass, layer->recomputed),
                                   stage_batch(stage, action.micro_batch));
    return *slot;
}

/* The layers of a chunk, in the order of one pass. */
struct walk {
    int32_t first, count, step;
};

static struct walk walk_of(const struct stage *stage, struct action action)
{
    int32_t first = 0, count = 0;
    for (int32_t index = 0; index < stage->layers.count; index++) {
        first += stage->layers.items[index].chunk < action.chunk;
        count += stage->layers.items[index].chunk == action.chunk;
    }
    return action.pass == PASS_FORWARD ? (struct walk){first, count, 1} : (struct walk){first + count - 1, count, -1};
}

/* Every pass gathers each layer's weights, some layers ahead, and every micro-batch scatters its gradients. */
static void write_sharded_action(struct stage *stage, struct emitter *out, struct action action, bool across_replicas)
{
    const struct training *training = stage->costs.training;
    struct walk walk = walk_of(stage, action);
    int32_t *issued_with = NEW_ARRAY(stage->writer->arena, int32_t, walk.count);
    int32_t issued = 0, gathered = action.pass == PASS_WEIGHTS ? walk.count : 0;
    for (int32_t index = 0; index < walk.count; index++) {
        for (; gathered < walk.count && gathered <= index + training->fsdp.prefetch; gathered++) {
            issued += gather_weights(stage, out, walk.first + gathered * walk.step);
            issued_with[gathered] = issued;
        }
        int32_t layer = walk.first + index * walk.step;
        if (issued_with[index] > 0)
            emit_wait(out, AXIS_DP, issued - issued_with[index]);
        emit_block(out, shared_pass_block(stage, &stage->layers.items[layer], action), 1);
        if (action.pass == schedule_gradient_pass(training->schedule))
            issued += reduce_gradients(stage, out, layer, across_replicas);
    }
    arena_free(issued_with);
}

static void write_action(struct stage *stage, struct emitter *out, struct action action, bool awaits, bool reduces)
{
    struct walk walk = walk_of(stage, action);
    int32_t later_gathers = 0;
    for (int32_t layer = walk.first; awaits && layer < stage->layers.count; layer++)
        later_gathers += gather_weights(stage, NULL, layer);

    for (int32_t index = 0; index < walk.count; index++) {
        int32_t layer = walk.first + index * walk.step;
        int32_t needed = awaits ? gather_weights(stage, NULL, layer) : 0;
        later_gathers -= needed;
        if (needed > 0)
            emit_wait(out, AXIS_DP, later_gathers);
        emit_block(out, shared_pass_block(stage, &stage->layers.items[layer], action), 1);
        if (reduces)
            reduce_gradients(stage, out, layer, false);
    }
}

const struct block *stage_action_block(struct stage *stage, struct action action, struct dp_sync sync)
{
    const struct training *training = stage->costs.training;
    bool sharded = training->sharding == SHARDING_FSDP;
    bool awaits = sync.awaits_weights && action.pass == PASS_FORWARD && action.micro_batch == 0;
    bool reduces = sync.reduces_gradients && (training->dp_overlap || sharded) &&
                   action.pass == schedule_gradient_pass(training->schedule) &&
                   action.micro_batch == stage->writer->layout->pipeline.micro_batches - 1;

    uint64_t batch = stage->batches_vary ? (uint64_t)action.micro_batch : 0;
    uint64_t key = batch << 32 | (uint64_t)action.chunk << 8 | (uint64_t)action.pass << 4 | 4U | 2U * awaits | reduces;
    const struct block *known = map_get(&stage->blocks, key);
    if (known)
        return known;
    struct emitter out = emitter_start(stage->writer, pass_names[action.pass]);
    if (sharded)
        write_sharded_action(stage, &out, action, reduces);
    else
        write_action(stage, &out, action, awaits, reduces);
    *map_slot(stage->writer->arena, &stage->blocks, key) = out.block;
    return out.block;
}

bool stage_emit_weight_gathers(struct stage *stage, struct emitter *out)
{
    int32_t issued = 0;
    for (int32_t layer = 0; stage->costs.training->sharding == SHARDING_ZERO1 && layer < stage->layers.count; layer++)
        issued += gather_weights(stage, out, layer);
    return issued > 0;
}

struct dp_sync stage_emit_step_start(struct stage *stage, struct emitter *out, bool synced)
{
    bool gathers = synced && stage_emit_weight_gathers(stage, out), overlaps = stage->costs.training->dp_overlap;
    if (gathers && !overlaps)
        emit_wait(out, AXIS_DP, 0);
    return (struct dp_sync){.awaits_weights = gathers && overlaps, .reduces_gradients = synced};
}

void stage_emit_gradient_finish(struct stage *stage, struct emitter *out, struct dp_sync sync)
{
    const struct layout *layout = stage->writer->layout;
    const struct training *training = layout->training;
    bool sharded = training->sharding == SHARDING_FSDP;
    if (sync.reduces_gradients && !training->dp_overlap && !sharded)
        for (int32_t layer = stage->layers.count - 1; layer >= 0; layer--)
            reduce_gradients(stage, out, layer, false);
    if (stage->bucket_calls > 0 && (sync.reduces_gradients || sharded))
        emit_wait(out, AXIS_DP, 0);
    if (layout->axes[AXIS_DP_REPLICAS].size > 1 || layout->axes[AXIS_EXPERT_DP_REPLICAS].size > 1)
        emit_wait(out, AXIS_DP_REPLICAS, 0);

    if (stage->index == 0 || stage->index == training->parallel.pp - 1) {
        double shared = layout_layer_parameters(layout, training->model.chain.items[0]).count[WEIGHTS_DENSE];
        shared /= training->sharding == SHARDING_NONE ? 1 : layout->axes[AXIS_DP].size;
        emit_collective(out, AXIS_TIED, CALL_ALL_REDUCE, shared * training_gradient_bytes(training),
                        "embedding gradients", false);
    }
}

double stage_update_s(const struct cost_model *costs, const struct layout *layout, const struct parameters *parameters)
{
    const struct training *training = layout->training;
    double updated = 0, held = 0;
    for (enum weight_class weights = 0; weights < WEIGHT_CLASS_COUNT; weights++) {
        int32_t shards = training->sharding == SHARDING_NONE ? 1 : layout->axes[layout_shard_axis(weights)].size;
        updated += training_adam_parameters(training, parameters, weights) / shards;
        held += parameters->count[weights] / (training->sharding == SHARDING_FSDP ? shards : 1);
    }
    return cost_of_adam(costs, updated, held);
}
