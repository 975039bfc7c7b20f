#include "models/workload/training/parallel/layout.h"

/* Bounds the memory that a schedule takes. */
static const double chunk_passes_max = 2e7;

const struct axis_use axis_uses[AXIS_COUNT] = {
    [AXIS_TP] = {"tp", STREAM_TP, ACCOUNT_TP},
    [AXIS_CP] = {"cp", STREAM_CP, ACCOUNT_CP},
    [AXIS_DP] = {"dp", STREAM_DP, ACCOUNT_DP},
    [AXIS_DP_REPLICAS] = {"dp-replicas", STREAM_DP_REPLICAS, ACCOUNT_DP},
    [AXIS_ETP] = {"etp", STREAM_EP, ACCOUNT_EP},
    [AXIS_EP] = {"ep", STREAM_EP, ACCOUNT_EP},
    [AXIS_EXPERT_DP] = {"edp", STREAM_DP, ACCOUNT_DP},
    [AXIS_EXPERT_DP_REPLICAS] = {"dp-replicas", STREAM_DP_REPLICAS, ACCOUNT_DP},
    [AXIS_PP] = {"pp", STREAM_SEND_FORWARD, ACCOUNT_PP},
    [AXIS_PP_BACKWARD] = {"pp", STREAM_SEND_BACKWARD, ACCOUNT_PP},
    [AXIS_TIED] = {"pp", STREAM_SEND_FORWARD, ACCOUNT_PP},
};

static int64_t common_divisor(int64_t a, int64_t b)
{
    while (b != 0) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

static int64_t common_multiple(int64_t a, int64_t b)
{
    return a / common_divisor(a, b) * b;
}

int64_t layout_replica_ranks(const struct training *training)
{
    const struct parallel *parallel = &training->parallel;
    int64_t dense = parallel->tp * common_multiple(parallel->cp, MAX(training->fsdp.shard_size, 1));
    return common_multiple(dense, (int64_t)parallel->etp * parallel->ep) * parallel->pp;
}

#define FAIL_KEY(name, ...) (*key = (name), FAIL(error, __VA_ARGS__))

static bool check_ranks(const struct training *training, int32_t rank_count, const char **key, struct error *error)
{
    const struct parallel *parallel = &training->parallel;
    int64_t replica = (int64_t)parallel->tp * parallel->cp * parallel->pp;
    if (rank_count % replica != 0)
        return FAIL_KEY("parallel", "tp %d x cp %d x pp %d = %lld ranks %s the %d chips", parallel->tp, parallel->cp,
                        parallel->pp, (long long)replica, replica > rank_count ? "are more than" : "do not divide",
                        rank_count);
    int32_t stage_ranks = rank_count / parallel->pp;
    if (stage_ranks % ((int64_t)parallel->etp * parallel->ep) != 0)
        return FAIL_KEY("ep", "ep %d x etp %d does not divide the %d ranks of a pipeline stage", parallel->ep,
                        parallel->etp, stage_ranks);
    if (training->fsdp.shard_size > 0 && stage_ranks / parallel->tp % training->fsdp.shard_size != 0)
        return FAIL_KEY("fsdp", "shard_size %d does not divide the %d ranks that share weights (dp x cp)",
                        training->fsdp.shard_size, stage_ranks / parallel->tp);
    return true;
}

static bool check_model(const struct training *training, const char **key, struct error *error)
{
    const struct parallel *parallel = &training->parallel;
    const struct transformer *model = &training->model;
    for (const struct kind *const *row = sublayer_kinds; *row; row++) {
        const struct sublayer_kind *kind = (const struct sublayer_kind *)*row;
        struct objection found = kind->check_split ? kind->check_split(model, training_split(training)) : NO_OBJECTION;
        if (found.key)
            return FAIL_KEY(found.key, "%s", found.text);
    }

    if (training->cp_comm_type == CP_ALL_TO_ALL && model->heads % ((int64_t)parallel->tp * parallel->cp) != 0)
        return FAIL_KEY("cp", "with cp_comm_type a2a, tp %d x cp %d must divide the model's %d heads", parallel->tp,
                        parallel->cp, model->heads);

    int64_t listed = 0, chunks = (int64_t)parallel->pp * parallel->vpp;
    VEC_EACH(count, &training->stage_layers)
        listed += *count;
    if (training->stage_layers.count > 0)
        return (training->stage_layers.count == chunks && listed == model->layers) ||
               FAIL_KEY("stage_layers", "puts %lld layers in %d chunks, but the model has %d and pp x vpp is %lld",
                        (long long)listed, training->stage_layers.count, model->layers, (long long)chunks);
    /* Only the chunks that have the embedding and the head may be left with no layer. */
    if (chunks > model->layers + 2)
        return FAIL_KEY(parallel->vpp > 1 ? "vpp" : "pp", "pp %d x vpp %d is too many chunks for the model's %d layers",
                        parallel->pp, parallel->vpp, model->layers);
    return true;
}

static bool check_batch(const struct training *training, int32_t rank_count, const char **key, struct error *error)
{
    const struct parallel *parallel = &training->parallel;
    int32_t dp = rank_count / (parallel->tp * parallel->cp * parallel->pp);
    if (training->global_batch % ((int64_t)dp * training->micro_batch) != 0)
        return FAIL_KEY("global_batch", "%d sequences are not a multiple of dp %d x micro_batch %d",
                        training->global_batch, dp, training->micro_batch);
    if (training->global_batch / dp / training->micro_batch % schedule_copies(training->schedule) != 0)
        return FAIL_KEY("global_batch", "%s needs an even number of micro-batches for each replica",
                        training->schedule->kind.name);
    if (training->seq_len < parallel->cp)
        return FAIL_KEY("cp", "cp %d is more than the %d tokens of a sequence", parallel->cp, training->seq_len);
    if ((int64_t)training->seq_len * training->micro_batch > INT32_MAX)
        return FAIL_KEY("micro_batch", "a micro-batch may have at most %d tokens", INT32_MAX);
    double passes = (double)training->global_batch / dp / training->micro_batch * parallel->pp * parallel->vpp;
    if (passes > chunk_passes_max)
        return FAIL_KEY("global_batch", "a replica's micro-batches x pp x vpp are %.0f, and may be at most %.0f",
                        passes, chunk_passes_max);
    return true;
}

static struct pipeline pipeline_of(const struct training *training, int32_t rank_count)
{
    const struct parallel *parallel = &training->parallel;
    int64_t dp = rank_count / (parallel->tp * parallel->cp * parallel->pp);
    int32_t copies = schedule_copies(training->schedule);
    return (struct pipeline){training->schedule, parallel->pp, parallel->vpp * copies,
                             (int32_t)divide_up(training->global_batch, dp * training->micro_batch * copies),
                             training_overlaps_passes(training)};
}

bool layout_check(const struct training *training, int32_t rank_count, const char **key, struct error *error)
{
    if (!check_ranks(training, rank_count, key, error))
        return false;
    struct pipeline pipeline = pipeline_of(training, rank_count);
    return training->schedule->check(&pipeline, key, error) && check_model(training, key, error) &&
           check_batch(training, rank_count, key, error);
}

static void set_axis(struct layout *layout, enum axis axis, int32_t size, int32_t stride)
{
    layout->axes[axis] = (struct axis_groups){.size = size, .stride = stride};
}

/* The ranks of a stage that are `stride` apart hold the same weights. Those within `span` ranks form a shard group. */
static void set_data_axes(struct layout *layout, enum weight_class weights, int32_t stride, int32_t span)
{
    int32_t copies = layout->stage_ranks / stride;
    int32_t shards = (int32_t)common_divisor(copies, MAX(span / stride, 1));
    set_axis(layout, layout_shard_axis(weights), shards, stride);
    set_axis(layout, layout_replica_axis(weights), copies / shards, stride * shards);
}

struct layout layout_create(const struct training *training, int32_t rank_count)
{
    const struct parallel *parallel = &training->parallel;
    struct layout layout = {.training = training, .rank_count = rank_count, .stage_ranks = rank_count / parallel->pp};
    layout.dp = layout.stage_ranks / (parallel->tp * parallel->cp);
    layout.pipeline = pipeline_of(training, rank_count);

    int32_t span = training->fsdp.shard_size > 0 ? training->fsdp.shard_size * parallel->tp : layout.stage_ranks;
    set_axis(&layout, AXIS_TP, parallel->tp, 1);
    set_axis(&layout, AXIS_CP, parallel->cp, parallel->tp);
    set_data_axes(&layout, WEIGHTS_DENSE, parallel->tp, span);
    set_axis(&layout, AXIS_ETP, parallel->etp, 1);
    set_axis(&layout, AXIS_EP, parallel->ep, parallel->etp);
    int32_t expert_ranks = training->model.experts > 0 ? parallel->etp * parallel->ep : layout.stage_ranks;
    set_data_axes(&layout, WEIGHTS_EXPERT, expert_ranks, span);
    set_axis(&layout, AXIS_PP, parallel->pp, layout.stage_ranks);
    struct chunk_place first = layout_chunk(&layout, 0, 0), last = layout_chunk(&layout, 0, layout.pipeline.chunks - 1);
    set_axis(&layout, AXIS_PP_BACKWARD, first.to_stage == last.from_stage ? parallel->pp : 1, layout.stage_ranks);
    bool tied = training->model.tied_embeddings && last.to_stage >= 0;
    set_axis(&layout, AXIS_TIED, tied ? 2 : 1, MAX(rank_count - layout.stage_ranks, 1));

    int32_t slot = 0;
    for (enum axis axis = 0; axis < AXIS_COUNT; axis++)
        layout.axes[axis].slot = layout.axes[axis].size > 1 ? slot++ : -1;
    return layout;
}

void layout_add_groups(const struct layout *layout, struct job *job)
{
    int32_t *ranks = NEW_ARRAY(job->arena, int32_t, layout->rank_count);
    for (enum axis axis = 0; axis < AXIS_COUNT; axis++) {
        const struct axis_groups *groups = &layout->axes[axis];
        int32_t first_ranks = axis == AXIS_TIED ? layout->stage_ranks : layout->rank_count;
        for (int32_t first = 0; groups->size > 1 && first < first_ranks; first++) {
            if (layout_member(layout, axis, first) != 0)
                continue;
            for (int32_t member = 0; member < groups->size; member++)
                ranks[member] = first + member * groups->stride;
            job_add_group(job, axis_uses[axis].name, ranks, groups->size);
        }
    }
    arena_free(ranks);
}

/* The first layer of the model's chunk `index`, which may be one past the last chunk. */
static int32_t first_layer(const struct training *training, int32_t index)
{
    if (training->stage_layers.count > 0) {
        int32_t first = 0;
        for (int32_t before = 0; before < index; before++)
            first += training->stage_layers.items[before];
        return first;
    }
    int32_t chunks = training->parallel.pp * training->parallel.vpp;
    int32_t full = (int32_t)divide_up(training->model.layers, chunks), missing = full * chunks - training->model.layers;
    int32_t short_at_start = missing / 2, short_from = chunks - (missing - short_at_start);
    return index * full - MIN(index, short_at_start) - MAX(index - short_from, 0);
}

stage_layer_vec layout_layers(struct arena *arena, const struct layout *layout, int32_t stage)
{
    const struct training *training = layout->training;
    stage_layer_vec layers = {0};
    int32_t to_recompute = training->recompute_layers;
    for (int32_t chunk = 0; chunk < layout->pipeline.chunks; chunk++) {
        struct chunk_place place = layout_chunk(layout, stage, chunk);
        int32_t first = place.from_stage < 0 ? 0 : 1 + first_layer(training, place.index);
        int32_t end = place.to_stage < 0 ? training->model.chain.count : 1 + first_layer(training, place.index + 1);
        for (int32_t index = first; index < end; index++) {
            const struct layer_type *type = training->model.chain.items[index];
            bool recomputed = type->role == LAYER_TRANSFORMER && to_recompute-- > 0;
            VEC_PUSH(arena, &layers, (struct stage_layer){type, index, chunk, recomputed});
        }
    }
    return layers;
}

struct parameters layout_layer_parameters(const struct layout *layout, const struct layer_type *type)
{
    const struct training *training = layout->training;
    if (type->role == LAYER_HEAD && training->model.tied_embeddings && layout->axes[AXIS_TIED].size == 1)
        return (struct parameters){.count = {[WEIGHTS_DENSE] = training->model.hidden}};
    return layer_parameters(&training->model, type, training_split(training));
}

struct parameters layout_stage_parameters(const struct layout *layout, const stage_layer_vec *layers)
{
    struct parameters total = {0}, parameters = {0};
    VEC_EACH(layer, layers) {
        if (layer == layers->items || layer->type != layer[-1].type)
            parameters = layout_layer_parameters(layout, layer->type);
        for (enum weight_class weights = 0; weights < WEIGHT_CLASS_COUNT; weights++) {
            total.count[weights] += parameters.count[weights];
            total.in_matrices[weights] += parameters.in_matrices[weights];
        }
    }
    return total;
}
