#include "models/planner/rough_bound.h"

#include "models/planner/bound.h"
#include "models/planner/walk.h"
#include "models/workload/training/pass.h"

#include <math.h>

/* As pass_times; null where there is no such pass. */
typedef const struct block *pass_blocks[2][PASS_COUNT];

static void write_passes(struct writer *writer, const struct cost_model *costs, const struct layer_type *type,
                         const struct micro_batch *batch, pass_blocks blocks)
{
    const struct training *training = costs->training;
    for (int in_full = 0; in_full <= (training->recompute_layers > 0); in_full++)
        for (enum pass pass = 0; pass <= training_last_pass(training); pass++)
            blocks[in_full][pass] =
                pass_block(writer, costs, training_least_pass(training, type, pass, in_full), batch);
}

/* Raises the times. */
static void time_passes(struct walker *walker, pass_blocks blocks, pass_times times)
{
    for (int in_full = 0; in_full < 2; in_full++)
        for (enum pass pass = 0; pass < PASS_COUNT && blocks[in_full][pass]; pass++) {
            struct stretch stretch = walk_blocks(walker, &(struct blocks){blocks[in_full][pass], NULL}, 1);
            times[in_full][pass] = fmax(times[in_full][pass], stretch_least_s(stretch, walker->writer->layout));
        }
}

struct layer_times bound_layer_times(struct arena *arena, const struct training *given, int32_t rank_count,
                                     const struct build_context *context, struct floors *floors)
{
    const struct training copy = context->chip_of_rank ? floors_settle(floors, given, context) : *given,
                          *training = &copy;
    struct layout layout = layout_create(training, rank_count);
    struct cost_model costs = cost_model_of(training, context->system, 0);
    pass_times *balanced = training_pass_times(arena, &costs);
    pass_times **by_stage = NEW_ARRAY(arena, pass_times *, training->parallel.pp);
    for (int32_t stage = 0; stage < training->parallel.pp; stage++)
        by_stage[stage] = balanced;
    if (!context->chip_of_rank)
        return (struct layer_times){by_stage, 1};

    struct writer writer = {.arena = arena, .layout = &layout};
    struct routing_draws draws = routing_draw_all(&writer, context);
    int32_t rank = bound_busiest_rank(training, draws.shares), count = draws.count * training->model.types.count;
    const struct micro_batch *batches = routing_batches(&writer, &draws, rank);
    pass_blocks *blocks = NEW_ARRAY(arena, pass_blocks, count);
    for (int32_t layer = 0; layer < training->model.chain.count; layer++) {
        const struct layer_type *type = training->model.chain.items[layer];
        int32_t draw = routing_layer_draw(layer, 0, draws.count), index = layer_times_index(training, type, draw);
        if (!blocks[index][0][0])
            write_passes(&writer, &costs, type, &batches[draw], blocks[index]);
    }
    for (int32_t stage = 0; stage < training->parallel.pp; stage++) {
        struct walker walker = {&writer, context, floors, .rank = rank + stage * layout.stage_ranks};
        /* With skew, this rank may have less to compute than a balanced one. */
        by_stage[stage] = training->routing.skew > 0 ? NEW_ARRAY(arena, pass_times, count)
                                                     : arena_copy(arena, balanced, (size_t)count, sizeof *balanced);
        for (int32_t index = 0; index < count; index++)
            time_passes(&walker, blocks[index], by_stage[stage][index]);
    }
    return (struct layer_times){by_stage, draws.count};
}

double bound_rough_s(const struct training *training, int32_t rank_count, const struct system *system,
                     struct layer_times times)
{
    /* One step's drain may overlap the next one's fill. */
    if (system->kind_of_chip || (training->steps > 1 && training->parallel.pp > 1))
        return 0;
    struct layout layout = layout_create(training, rank_count);
    return bound_margin(training) * training_chain_s(&layout, times, NULL);
}
