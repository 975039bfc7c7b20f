#include "models/workload/training/estimate.h"

/* Times are rounded to picoseconds one operation at a time, so a sum of seconds may be a little too high. */
static const double rounding_margin = 1 - 1e-7;

static struct batch_shape balanced_shape(const struct training *training)
{
    const struct parallel *parallel = &training->parallel;
    struct batch_shape shape = batch_shape_uniform(training);
    shape.expert_rows = shape.tokens / parallel->cp / parallel->tp * training->model.top_k * parallel->etp *
                        routing_load(&training->routing);
    return shape;
}

bool training_joins_weight_gradients(const struct training *training)
{
    return training_overlaps_passes(training) && training->schedule->splits_backward;
}

enum pass training_last_pass(const struct training *training)
{
    return training_joins_weight_gradients(training) ? PASS_BACKWARD : schedule_gradient_pass(training->schedule);
}

struct layer_pass training_least_pass(const struct training *training, const struct layer_type *type, enum pass pass,
                                      bool in_full)
{
    struct layer_pass least = layer_pass_of(training, type, pass, in_full);
    least.finds_gradients = pass == training_last_pass(training);
    return least;
}

pass_times *training_pass_times(struct arena *arena, const struct cost_model *costs)
{
    const struct training *training = costs->training;
    struct batch_shape shape = balanced_shape(training);
    /* With both skew and a capacity, any share of the tokens may be dropped. */
    if (training->routing.skew > 0 && training->routing.capacity > 0 && !training->routing.pad)
        shape.expert_rows = 0;

    pass_times *times = NEW_ARRAY(arena, pass_times, training->model.types.count);
    VEC_EACH(type, &training->model.types) {
        for (int in_full = 0; in_full <= (training->recompute_layers > 0); in_full++) {
            for (enum pass pass = 0; pass <= training_last_pass(training); pass++) {
                struct layer_cost cost =
                    cost_of_layer(costs, training_least_pass(training, *type, pass, in_full), &shape);
                times[(*type)->id][in_full][pass] = layer_cost_s(&cost);
            }
        }
    }
    return times;
}

/* A stage cannot start before the first micro-batch has passed the stages before it. It then does all of its work, and
 * the last gradient passes back through those stages, unless weight gradients are put off. The second half of a
 * bidirectional pipeline mirrors the first. */
double training_chain_s(const struct layout *layout, struct layer_times times, const struct cost_model *updates)
{
    const struct training *training = layout->training;
    struct arena *arena = arena_create(NULL);
    double fill_s = 0, drain_s = 0, bound_s = 0;
    for (int32_t stage = 0; stage < training->parallel.pp / schedule_copies(training->schedule); stage++) {
        stage_layer_vec layers = layout_layers(arena, layout, stage);
        double work_s = 0, update_s = 0, forward_s = 0, backward_s = 0;
        if (updates && training->sync_every == 1) {
            struct parameters parameters = layout_stage_parameters(layout, &layers);
            update_s = stage_update_s(updates, layout, &parameters);
        }
        VEC_EACH(layer, &layers) {
            int32_t draw = times.draws > 1 ? routing_layer_draw(layer->index, 0, times.draws) : 0;
            const double *pass_s =
                times.by_stage[stage][layer_times_index(training, layer->type, draw)][layer->recomputed];
            for (enum pass pass = 0; pass < PASS_COUNT; pass++)
                work_s += layout->pipeline.micro_batches * pass_s[pass];
            forward_s += layer->chunk == 0 ? pass_s[PASS_FORWARD] : 0;
            backward_s += layer->chunk == 0 ? pass_s[PASS_BACKWARD] : 0;
        }
        if (training->schedule->drains)
            bound_s = MAX(bound_s, fill_s + work_s + drain_s);
        /* What follows a stage's last gradient may hide the next step's fill. */
        bound_s = MAX(bound_s, fill_s / training->steps + work_s + update_s);

        fill_s += forward_s;
        drain_s += backward_s + (stage == 0 ? update_s : 0);
    }
    arena_destroy(arena);
    return bound_s * rounding_margin;
}

double training_step_bound_s(const struct training *training, int32_t rank_count, const struct system *system,
                             int32_t chip)
{
    struct arena *arena = arena_create(NULL);
    struct layout layout = layout_create(training, rank_count);
    struct cost_model costs = cost_model_of(training, system, chip);
    pass_times **by_stage = NEW_ARRAY(arena, pass_times *, training->parallel.pp);
    for (int32_t stage = 0; stage < training->parallel.pp; stage++)
        by_stage[stage] = stage ? by_stage[0] : training_pass_times(arena, &costs);
    double bound_s = training_chain_s(&layout, (struct layer_times){by_stage, 1}, &costs);
    arena_destroy(arena);
    return bound_s;
}

struct memory training_least_memory(const struct training *training, int32_t rank_count, const struct system *system,
                                    double enough_bytes)
{
    struct layout layout = layout_create(training, rank_count);
    struct writer writer = {.arena = arena_create(NULL), .layout = &layout};
    struct micro_batch batch = {.shape = balanced_shape(training)};
    struct memory fullest = {0};
    for (int32_t index = 0; index < training->parallel.pp && memory_total(&fullest) <= enough_bytes; index++) {
        struct stage *stage = stage_create(&writer, index, cost_model_of(training, system, 0));
        stage->batches = &batch;
        struct memory memory = memory_of_stage(stage);
        struct parameters parameters = layout_stage_parameters(&layout, &stage->layers);
        for (enum weight_class weights = 0; weights < WEIGHT_CLASS_COUNT; weights++) {
            double for_muon = parameters.count[weights] - training_adam_parameters(training, &parameters, weights);
            memory.optimizer += for_muon / layout.axes[layout_shard_axis(weights)].size *
                                training_state_bytes(training, OPTIMIZER_MUON);
        }
        if (memory_total(&memory) > memory_total(&fullest))
            fullest = memory;
    }
    arena_destroy(writer.arena);
    return fullest;
}
