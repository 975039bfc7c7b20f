#include "models/planner/placements.h"

#include "base/os/clock.h"
#include "base/os/parallel.h"
#include "models/workload/placement.h"
#include "models/workload/training/assembly.h"

#include <math.h>

/* Another placement must take less than this share of the time, so that near ties go to the default. */
static const double WORTHWHILE = 0.99;

/* Tensor parallelism has the most traffic and cannot hide it, so it stays innermost. The first is the default. */
enum { AXES = 4 };
static const char *const orders[][AXES] = {{"tp", "cp", "dp", "pp"}, {"tp", "cp", "pp", "dp"},
                                           {"tp", "dp", "cp", "pp"}, {"tp", "dp", "pp", "cp"},
                                           {"tp", "pp", "cp", "dp"}, {"tp", "pp", "dp", "cp"}};

struct attempt {
    struct candidate *layout;
    struct candidate placed;
};

struct attempts {
    const struct search *search;
    struct floors *floors;
    double wall_s;
    VEC(struct attempt) list;
};

/* Whether no earlier placement of this workload gave every rank the same chip. */
static bool is_new(struct arena *arena, const struct placement *placement, const struct system *system,
                   const struct workload *workload, struct map *seen)
{
    const int32_t *chips = placement_chips(arena, placement, system, workload, &(struct error){0});
    uint64_t hash = 0;
    for (int32_t rank = 0; chips && rank < workload->rank_count; rank++)
        hash = hash_mix(hash, (uint64_t)chips[rank]);
    return map_add(arena, seen, hash) && chips;
}

static void list_attempts(struct arena *arena, struct attempts *attempts, struct candidate *layout)
{
    const struct experiment *experiment = attempts->search->experiment;
    const struct training training = knobs_applied(attempts->search->training, &layout->knobs);
    struct arena *scratch = arena_create(arena);
    struct workload workload = {
        .kind = experiment->workload.kind, .settings = &training, .rank_count = experiment->workload.rank_count};
    assembly_describe(scratch, &training, &workload);
    struct map seen = {0};
    is_new(scratch, experiment->placement, experiment->system, &workload, &seen);
    /* A linear placement would have no slice, and so another fabric. */
    enum placement_policy last = experiment->placement->slices.count ? PLACEMENT_TOPOLOGY_AWARE : PLACEMENT_LINEAR;
    for (enum placement_policy policy = PLACEMENT_TOPOLOGY_AWARE; policy <= last; policy++) {
        for (size_t order = 0; order < COUNT_OF(orders); order++) {
            struct placement *placement = arena_copy(arena, experiment->placement, 1, sizeof *placement);
            placement->policy = policy;
            placement->order = (text_vec){arena_copy(arena, orders[order], AXES, sizeof **orders), AXES, AXES};
            if (is_new(scratch, placement, experiment->system, &workload, &seen))
                VEC_PUSH(arena, &attempts->list,
                         (struct attempt){layout, {layout->knobs, .rough_s = layout->rough_s, .placement = placement}});
        }
    }
    arena_destroy(scratch);
}

static void try_placement(void *context, int32_t index)
{
    const struct attempts *attempts = context;
    struct attempt *attempt = &attempts->list.items[index];
    struct candidate *placed = &attempt->placed;
    double limit_s = WORTHWHILE * attempt->layout->step_time_s;
    if (clock_wall_s() > attempts->wall_s)
        return;
    placed->rough_s = 0; /* that was for the default placement */
    candidate_examine(attempts->search, attempts->floors, placed);
    if (placed->verdict == VERDICT_OPEN && placed->bound_s >= limit_s)
        placed->verdict = VERDICT_OVERTAKEN;
    if (placed->verdict == VERDICT_OPEN)
        candidate_simulate(attempts->search, (struct run_limits){limit_s, INFINITY, attempts->wall_s}, placed);
    if (placed->verdict == VERDICT_TIMED && placed->step_time_s >= limit_s)
        placed->verdict = VERDICT_OVERTAKEN;
}

struct placement_counts placements_improve(struct arena *arena, const struct search *search, struct floors *floors,
                                           struct candidate *const *layouts, int32_t count, int32_t most, double wall_s)
{
    struct attempts attempts = {search, floors, .wall_s = wall_s};
    for (int32_t index = 0; index < count; index++)
        list_attempts(arena, &attempts, layouts[index]);
    parallel_for(MIN(attempts.list.count, most), search->threads, try_placement, &attempts);
    struct placement_counts counts = {0};
    VEC_EACH(attempt, &attempts.list) {
        *(attempt->placed.verdict == VERDICT_OPEN ? &counts.untried : &counts.tried) += 1;
        if (attempt->placed.arena)
            arena_destroy(attempt->placed.arena);
        if (attempt->placed.verdict == VERDICT_TIMED && attempt->placed.step_time_s < attempt->layout->step_time_s)
            *attempt->layout = attempt->placed;
    }
    return counts;
}
