#include "models/workload/training/parallel/muon.h"

#include <stdlib.h>

/* Bounds on the matrices, and on the comparisons that choosing their owners takes. */
static const double matrices_max = 4e6, comparisons_max = 4e9;

/* Paddle's `comm_buffer_size_MB` where none is set. It counts four bytes for a weight. */
static const double default_buffer_bytes = 256 << 20, buffered_weight_bytes = 4;

struct held_matrix {
    struct matrix matrix;
    int32_t first_rank; /* of the group that holds it */
    int32_t order;
};

typedef VEC(struct held_matrix) held_matrix_vec;

struct chooser {
    struct muon *muon;
    const struct layout *layout;
    const struct build_context *context;
    double *crowding;                 /* by node: the others' loads, each over its distance in node numbers */
    double *held[WEIGHT_CLASS_COUNT]; /* the parameters of a group's matrices, by its first rank */
};

static double size_of(const struct held_matrix *item)
{
    return item->matrix.inputs * item->matrix.outputs;
}

static int largest_first(const void *left, const void *right)
{
    const struct held_matrix *a = left, *b = right;
    if (size_of(a) != size_of(b))
        return size_of(a) > size_of(b) ? -1 : 1;
    return a->order - b->order;
}

static void list_layer(struct arena *arena, held_matrix_vec *list, const struct layout *layout, int32_t stage,
                       const struct layer_type *type)
{
    const struct training *training = layout->training;
    struct layer_shape shape = layer_shape_of(&training->model, training_split(training), 1, 1);
    VEC_EACH(kind, &type->sublayers) {
        struct sublayer sublayer = sublayer_describe(*kind, shape);
        VEC_EACH(matrix, &sublayer.matrices) {
            int32_t groups = layout->axes[layout_shard_axis(matrix->weights)].stride;
            for (int32_t index = 0; !matrix->precise && index < groups * matrix->copies; index++) {
                struct held_matrix item = {*matrix, stage * layout->stage_ranks + index % groups, list->count};
                VEC_PUSH(arena, list, item);
            }
        }
    }
}

static int32_t node_of(const struct build_context *context, int32_t rank)
{
    return context_chip(context, rank) / context->system->chips_per_node;
}

/* First-fit looks only at the loads within the group. The other rule takes the least loaded machine, of those the one
 * farthest from loaded machines, and on it the least loaded rank. */
static bool is_better(const struct chooser *chooser, enum weight_class weights, int32_t rank, int32_t best)
{
    const struct muon *muon = chooser->muon;
    if (chooser->layout->training->optimizer.owners == OWNERS_FIRST_FIT)
        return muon->owned[weights][rank] < muon->owned[weights][best];
    int32_t node = node_of(chooser->context, rank), best_node = node_of(chooser->context, best);
    if (node == best_node)
        return muon_owned(muon, rank) < muon_owned(muon, best);
    if (muon->owned_by_node[node] != muon->owned_by_node[best_node])
        return muon->owned_by_node[node] < muon->owned_by_node[best_node];
    return chooser->crowding[node] < chooser->crowding[best_node];
}

/* First-fit uses only the first of a group's ranks: one more than the buffers that the group's matrices fill. */
static int32_t candidate_count(const struct chooser *chooser, enum weight_class weights, int32_t first_rank)
{
    const struct training *training = chooser->layout->training;
    int32_t members = chooser->layout->axes[layout_shard_axis(weights)].size;
    double buffer_bytes = training->bucket_bytes > 0 ? (double)training->bucket_bytes : default_buffer_bytes;
    double buffers = chooser->held[weights][first_rank] * buffered_weight_bytes / buffer_bytes;
    return training->optimizer.owners == OWNERS_FIRST_FIT ? (int32_t)MIN(buffers + 1, members) : members;
}

static void choose_owner(struct chooser *chooser, const struct held_matrix *item)
{
    struct muon *muon = chooser->muon;
    const struct build_context *context = chooser->context;
    enum weight_class weights = item->matrix.weights;
    const struct axis_groups *group = &chooser->layout->axes[layout_shard_axis(weights)];
    int32_t owner = item->first_rank, candidates = candidate_count(chooser, weights, item->first_rank);
    for (int32_t member = 1; member < candidates; member++)
        if (is_better(chooser, weights, item->first_rank + member * group->stride, owner))
            owner = item->first_rank + member * group->stride;

    struct cost_model costs = cost_model_of(chooser->layout->training, context->system, context_chip(context, owner));
    int32_t node = node_of(context, owner);
    muon->owned[weights][owner] += size_of(item);
    muon->update_s[owner] += cost_of_muon(&costs, item->matrix.inputs, item->matrix.outputs);
    muon->owned_by_node[node] += size_of(item);
    for (int32_t other = 0; other < muon->node_count; other++)
        chooser->crowding[other] += other == node ? 0 : size_of(item) / abs(other - node);
}

struct muon *muon_create(struct arena *arena, const struct layout *layout, const struct build_context *context,
                         struct error *error)
{
    const struct training *training = layout->training;
    struct muon *muon = NEW(arena, struct muon);
    for (int32_t rank = 0; rank < layout->rank_count; rank++)
        muon->node_count = MAX(muon->node_count, node_of(context, rank) + 1);
    double matrices =
        training->model.layers * (4.0 * training->parallel.tp + 2.0 * training->model.experts * training->parallel.etp);
    if (matrices > matrices_max || matrices * (layout->axes[AXIS_DP].size + muon->node_count) > comparisons_max) {
        (void)FAIL(error, "workload.optimizer: %.0f matrices on %d ranks are too many to choose Muon's owners for",
                   matrices, layout->rank_count);
        return NULL;
    }
    for (enum weight_class weights = 0; weights < WEIGHT_CLASS_COUNT; weights++)
        muon->owned[weights] = NEW_ARRAY(arena, double, layout->rank_count);
    muon->update_s = NEW_ARRAY(arena, double, layout->rank_count);
    muon->owned_by_node = NEW_ARRAY(arena, double, muon->node_count);

    struct arena *scratch = arena_create(arena);
    held_matrix_vec list = {0};
    for (int32_t stage = 0; stage < training->parallel.pp; stage++) {
        stage_layer_vec layers = layout_layers(scratch, layout, stage);
        VEC_EACH(layer, &layers)
            list_layer(scratch, &list, layout, stage, layer->type);
    }
    VEC_SORT(&list, largest_first);
    struct chooser chooser = {muon, layout, context, .crowding = NEW_ARRAY(scratch, double, muon->node_count)};
    for (enum weight_class weights = 0; weights < WEIGHT_CLASS_COUNT; weights++)
        chooser.held[weights] = NEW_ARRAY(scratch, double, layout->rank_count);
    VEC_EACH(item, &list)
        chooser.held[item->matrix.weights][item->first_rank] += size_of(item);
    VEC_EACH(item, &list)
        choose_owner(&chooser, item);
    arena_destroy(scratch);
    return muon;
}

static const struct block *group_calls(const struct muon *muon, struct writer *writer, enum weight_class weights,
                                       int32_t first_rank, enum call_op op)
{
    enum axis axis = layout_shard_axis(weights);
    const struct axis_groups *group = &writer->layout->axes[axis];
    struct emitter out = emitter_start(writer, NULL);
    for (int32_t member = 0; member < group->size; member++) {
        double owned = muon->owned[weights][first_rank + member * group->stride];
        if (owned > 0 && op == CALL_REDUCE)
            emit_call(&out, axis, gradient_call(writer, axis, op, owned, member), "gradients to owner", false);
        else if (owned > 0)
            emit_call(&out, axis, writer_call(writer, op, writer_dtype(writer), owned * VALUE_BYTES, member),
                      "weights from owner", false);
    }
    return out.block;
}

void muon_emit_calls(struct muon *muon, struct emitter *out, int32_t rank, enum call_op op)
{
    const struct layout *layout = out->writer->layout;
    for (enum weight_class weights = 0; weights < WEIGHT_CLASS_COUNT; weights++) {
        enum axis axis = layout_shard_axis(weights);
        int32_t first_rank = rank - layout_member(layout, axis, rank) * layout->axes[axis].stride;
        uint64_t key = (uint64_t)first_rank << 8 | (uint64_t)op << 1 | weights;
        void **slot = map_slot(out->writer->arena, &muon->blocks, key);
        if (!*slot)
            *slot = (void *)group_calls(muon, out->writer, weights, first_rank, op);
        emit_block(out, *slot, 1);
    }
}
