/* How far a run has come, for whoever is watching. */
#include "models/runtime/internal.h"

/* As a double, since repeats multiply. `known` holds the blocks counted so far. */
static double count_ops(struct arena *arena, struct map *known, const struct block *block)
{
    if (!block)
        return 0;
    const double *counted = map_get(known, (uintptr_t)block);
    if (counted)
        return *counted;
    double count = 0;
    VEC_EACH(op, &block->ops)
        count += op->kind == OP_REPEAT ? (double)op->times * count_ops(arena, known, op->block) : 1;
    *map_slot(arena, known, (uintptr_t)block) = arena_copy(arena, &count, 1, sizeof count);
    return count;
}

void run_count_ops(struct run *run)
{
    struct map known = {0};
    VEC_EACH(actor, &run->actors)
        run->total_ops += count_ops(run->arena, &known, actor->spec->program);
}

/* Where a few long collectives are the whole job, any one of their lanes shows how far they are. */
static double share_of_open_ops(const struct run *run)
{
    if (!engine_flow_count(run->engine, ALL_LINKS))
        return 0;
    const struct lane_run *lane = engine_flow(run->engine, ALL_LINKS, 0)->owner;
    return (double)lane->left / lane->wire->count;
}

void run_report_progress(struct run *run, double aside)
{
    double share = aside > 0 ? aside : share_of_open_ops(run), traffic = run->job->traffic.count;
    double done = (double)run->issued - (double)run->open_tasks * (1 - share);
    done += MIN(traffic, (double)run->status.tallies[ACCOUNT_OTHER].messages);
    if (!run->options.on_progress(run->options.context, run_now(run), done / MAX(1, run->total_ops + traffic))) {
        error_set(run->error, STATUS_JOB_FAILED, "the run was cancelled");
        run_fail(run);
    }
}
