#include "models/workload/training/parallel/stage.h"

#include "models/workload/training/parallel/overlap.h"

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
    struct parameters parameters = {0};
    for (int32_t index = stage->layers.count - 1; index >= 0; index--) {
        const struct stage_layer *layer = &stage->layers.items[index];
        if (index == stage->layers.count - 1 || layer->type != layer[1].type)
            parameters = layout_layer_parameters(layout, layer->type);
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
    *stage = (struct stage){writer, index, costs, layout_layers(writer->arena, writer->layout, index), .draws = 1};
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

const struct micro_batch *stage_layer_batch(const struct stage *stage, const struct stage_layer *layer,
                                            int32_t micro_batch)
{
    return &stage->batches[stage->batches_vary ? micro_batch
                                               : routing_layer_draw(layer->index, stage->step, stage->draws)];
}

/* One action, as it goes through the layers of its chunk. */
struct walk {
    struct action action;
    bool finds_gradients, awaits, reduces;
    bool gathers, scatters; /* within FSDP's shard group */
    int32_t first, count, step, done;
    int32_t gathered, *issued_with; /* under FSDP: layers whose gathers have started, and the calls issued by then */
    int32_t later_gathers;          /* otherwise: the calls that came after those of the layers done */
};

static struct walk walk_of(const struct stage *stage, struct action action, bool finds_gradients, struct dp_sync sync)
{
    const struct training *training = stage->costs.training;
    bool sharded = training->sharding == SHARDING_FSDP, every = training_reshards(training);
    bool first = action.pass == PASS_FORWARD && action.micro_batch == 0;
    bool last = finds_gradients && action.micro_batch == stage->writer->layout->pipeline.micro_batches - 1;
    return (struct walk){action,
                         finds_gradients,
                         .awaits = sync.awaits_weights && first,
                         .reduces = sync.reduces_gradients && training->dp_overlap && last,
                         .gathers = sharded && (every ? action.pass != PASS_WEIGHTS : first),
                         .scatters = sharded && (every ? finds_gradients : last)};
}

static void walk_start(struct stage *stage, struct walk *walk)
{
    VEC_EACH(layer, &stage->layers) {
        walk->first += layer->chunk < walk->action.chunk;
        walk->count += layer->chunk == walk->action.chunk;
    }
    for (int32_t layer = walk->first; walk->awaits && layer < stage->layers.count; layer++)
        walk->later_gathers += gather_weights(stage, NULL, layer);
    walk->step = walk->action.pass == PASS_FORWARD ? 1 : -1;
    walk->first += walk->step < 0 ? walk->count - 1 : 0;
    walk->issued_with = NEW_ARRAY(stage->writer->arena, int32_t, walk->count);
}

static int32_t walk_layer(const struct walk *walk)
{
    return walk->first + walk->done * walk->step;
}

/* Waits for the next layer's weights, and returns its pass. FSDP gathers them some layers ahead.
 * `issued` counts the calls on the data-parallel stream. */
static const struct block *enter_layer(struct stage *stage, struct emitter *out, struct walk *walk, int32_t *issued)
{
    const struct training *training = stage->costs.training;
    if (walk->gathers) {
        for (; walk->gathered < walk->count && walk->gathered <= walk->done + training->fsdp.prefetch;
             walk->gathered++) {
            *issued += gather_weights(stage, out, walk->first + walk->gathered * walk->step);
            walk->issued_with[walk->gathered] = *issued;
        }
        if (walk->issued_with[walk->done] > 0)
            emit_wait(out, AXIS_DP, *issued - walk->issued_with[walk->done]);
    }
    int32_t needed = walk->awaits ? gather_weights(stage, NULL, walk_layer(walk)) : 0;
    walk->later_gathers -= needed;
    if (needed > 0)
        emit_wait(out, AXIS_DP, walk->later_gathers + *issued);

    const struct stage_layer *layer = &stage->layers.items[walk_layer(walk)];
    const struct micro_batch *batch = stage_layer_batch(stage, layer, walk->action.micro_batch);
    uint64_t key = (uint64_t)(batch - stage->batches) << 32 | (uint64_t)layer->type->id << 8 |
                   (uint64_t)walk->action.pass << 4 | 2U * walk->finds_gradients | layer->recomputed;
    void **slot = map_slot(stage->writer->arena, &stage->layer_blocks, key);
    if (!*slot) {
        struct layer_pass pass = layer_pass_of(training, layer->type, walk->action.pass, layer->recomputed);
        pass.finds_gradients = walk->finds_gradients;
        *slot = (void *)pass_block(stage->writer, &stage->costs, pass, batch);
    }
    return *slot;
}

static void leave_layer(struct stage *stage, struct emitter *out, struct walk *walk, int32_t *issued)
{
    if (walk->scatters || walk->reduces)
        *issued += reduce_gradients(stage, out, walk_layer(walk), walk->scatters && walk->reduces);
    walk->done++;
}

static bool is_at_transformer_layer(const struct stage *stage, const struct walk *walk)
{
    return walk->done < walk->count && stage->layers.items[walk_layer(walk)].type->role == LAYER_TRANSFORMER;
}

static const struct block *overlapped_block(struct stage *stage, const struct block *backward,
                                            const struct block *forward)
{
    uint64_t key = hash_mix(hash_mix(0, (uintptr_t)backward), (uintptr_t)forward);
    void **slot = map_slot(stage->writer->arena, &stage->overlapped_blocks, key);
    if (!*slot)
        *slot = (void *)overlap_passes(stage->writer, backward, forward);
    return *slot;
}

/* The second walk is a backward pass beside the first, or has no layers. */
static void write_walks(struct stage *stage, struct emitter *out, struct walk walks[2])
{
    int32_t issued = 0;
    while (walks[0].done < walks[0].count || walks[1].done < walks[1].count) {
        if (is_at_transformer_layer(stage, &walks[0]) && is_at_transformer_layer(stage, &walks[1])) {
            const struct block *forward = enter_layer(stage, out, &walks[0], &issued);
            emit_block(out, overlapped_block(stage, enter_layer(stage, out, &walks[1], &issued), forward), 1);
            leave_layer(stage, out, &walks[0], &issued);
            leave_layer(stage, out, &walks[1], &issued);
            continue;
        }
        struct walk *walk = &walks[walks[1].done < walks[1].count &&
                                   (walks[0].done == walks[0].count || !is_at_transformer_layer(stage, &walks[1]))];
        emit_block(out, enter_layer(stage, out, walk, &issued), 1);
        leave_layer(stage, out, walk, &issued);
    }
}

const struct block *stage_actions_block(struct stage *stage, const struct action *actions, int32_t count,
                                        struct dp_sync sync)
{
    enum pass gradient_pass = schedule_gradient_pass(stage->costs.training->schedule);
    struct walk walks[2] = {0};
    uint64_t key = hash_mix(0, (uint64_t)stage->step);
    for (int32_t index = 0; index < MIN(count, 2); index++) {
        struct action action = actions[index];
        struct walk *walk = &walks[index];
        *walk = walk_of(stage, action, actions[index == 0 ? 0 : count - 1].pass == gradient_pass, sync);
        key = hash_mix(key, (uint64_t)(stage->batches_vary ? action.micro_batch : 0) << 32 |
                                (uint64_t)action.chunk << 8 | (uint64_t)action.pass << 5 | 16U * walk->gathers |
                                8U * walk->scatters | 4U * walk->finds_gradients | 2U * walk->awaits | walk->reduces);
    }
    void **slot = map_slot(stage->writer->arena, &stage->action_blocks, key);
    if (*slot)
        return *slot;
    struct emitter out = emitter_start(stage->writer, count > 1 ? "forward and backward" : pass_names[actions->pass]);
    for (int32_t index = 0; index < MIN(count, 2); index++)
        walk_start(stage, &walks[index]);
    write_walks(stage, &out, walks);
    arena_free(walks[0].issued_with);
    arena_free(walks[1].issued_with);
    *slot = out.block;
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

/* The stage at the other end of a bidirectional pipeline has the same two chunks. They swap their gradients' shards. */
static void add_up_copies(struct stage *stage, struct emitter *out)
{
    const struct layout *layout = stage->writer->layout;
    struct parameters parameters = layout_stage_parameters(layout, &stage->layers);
    double held = 0;
    for (enum weight_class weights = 0; weights < WEIGHT_CLASS_COUNT; weights++)
        held += round(parameters.count[weights]) /
                (layout->training->sharding == SHARDING_NONE ? 1 : layout->axes[layout_shard_axis(weights)].size);
    struct op send = {OP_SEND,
                      ACCOUNT_DP,
                      .name = "gradients of the other copy",
                      .call = gradient_call(stage->writer, AXIS_PP, CALL_SEND_RECV, held, 0),
                      .slot = layout->axes[AXIS_PP].slot,
                      .peer = layout->pipeline.stages - 1 - stage->index},
              receive = send;
    receive.kind = OP_RECV;
    emit_batch(out, (struct op[]){send, receive}, 2, STREAM_SEND_FORWARD, false);
}

void stage_emit_gradient_finish(struct stage *stage, struct emitter *out, struct dp_sync sync)
{
    const struct layout *layout = stage->writer->layout;
    const struct training *training = layout->training;
    bool sharded = training->sharding == SHARDING_FSDP;
    for (int32_t layer = stage->layers.count - 1; sync.reduces_gradients && !training->dp_overlap && layer >= 0;
         layer--) {
        for (enum weight_class weights = 0; sharded && weights < WEIGHT_CLASS_COUNT; weights++)
            if (stage->buckets[layer][weights].calls > 0)
                reduce_across_replicas(stage, out, weights, &stage->buckets[layer][weights]);
        if (!sharded)
            reduce_gradients(stage, out, layer, false);
    }
    if (stage->bucket_calls > 0 && (sync.reduces_gradients || sharded))
        emit_wait(out, AXIS_DP, 0);
    if (layout->axes[AXIS_DP_REPLICAS].size > 1 || layout->axes[AXIS_EXPERT_DP_REPLICAS].size > 1)
        emit_wait(out, AXIS_DP_REPLICAS, 0);
    if (training->schedule->bidirectional)
        add_up_copies(stage, out);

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
