#include "models/recovery/ranks/home.h"

#include "base/ranks.h"
#include "models/trial/trial.h"

#include <string.h>

/* The ranks that one group of the axis spans; 1 if there is no such axis. */
static int32_t axis_span(const axis_vec *axes, const char *name)
{
    VEC_EACH(axis, axes)
        if (!strcmp(axis->name, name))
            return axis->size * axis->stride;
    return 1;
}

static bool within_first_tier(const struct home *home, const int32_t *ranks, int32_t count, int32_t span)
{
    for (int32_t i = 0; i < count; i++)
        if (fabric_common_tier(home->system->fabric, home->chip_of_rank[ranks[i]],
                               home->chip_of_rank[ranks[i - i % span]]) > 0)
            return false;
    return true;
}

/* `ranks` are the run's, for each of the job's own. */
static void add_job(struct home *home, const struct workload *workload, const int32_t *ranks)
{
    int32_t tp = axis_span(&workload->axes, "tp"), spans[LOCALITY_COUNT] = {tp, tp, 1};
    VEC_EACH(group, &workload->groups) {
        int32_t wider = group->size * group->stride;
        if (group->model_parallel && home->system->fabric->tiers.count > 1 && wider % spans[LOCALITY_SCALE_UP] == 0 &&
            within_first_tier(home, ranks, workload->rank_count, wider))
            spans[LOCALITY_SCALE_UP] = wider;
    }
    home->tensor_parallel |= tp > 1;
    for (int32_t i = 0; i < workload->rank_count; i++) {
        home->rank_of_chip[home->chip_of_rank[ranks[i]]] = ranks[i];
        for (enum locality locality = 0; locality < LOCALITY_COUNT; locality++)
            home->next_in_group[locality][ranks[i]] = ranks[i - i % spans[locality] + (i + 1) % spans[locality]];
    }
}

/* A replica has an equal stretch of ranks in each pipeline stage. */
static void share_among_replicas(struct home *home, const struct workload *part, const int32_t *ranks)
{
    int32_t stage_ranks = part->axes.count ? axis_span(&part->axes, "dp") : part->rank_count;
    for (int32_t rank = 0; rank < part->rank_count; rank++)
        home->replica_of_rank[ranks[rank]] = rank % stage_ranks / (stage_ranks / home->replica_count);
}

static void find_replicas(struct arena *arena, struct home *home, const struct workload *workload)
{
    home->replica_ranks = workload->replica_ranks ? workload->replica_ranks : home->busy_ranks;
    home->replica_count = home->busy_ranks / home->replica_ranks;
    int32_t *filled = NEW_ARRAY(arena, int32_t, home->replica_count);
    home->replica_of_rank =
        memset(NEW_ARRAY(arena, int32_t, home->rank_count), -1, (size_t)home->rank_count * sizeof(int32_t));
    home->place_of_rank = NEW_ARRAY(arena, int32_t, home->rank_count);
    home->ranks_by_replica = NEW_ARRAY(arena, int32_t, home->busy_ranks);
    if (workload->parts.count == 0)
        share_among_replicas(home, workload, ranks_all(arena, workload->rank_count).items);
    VEC_EACH(part, &workload->parts)
        share_among_replicas(home, &part->workload, part->ranks);
    for (int32_t rank = 0; rank < home->rank_count; rank++) {
        int32_t replica = home->replica_of_rank[rank];
        if (replica < 0)
            continue;
        home->place_of_rank[rank] = replica * home->replica_ranks + filled[replica]++;
        home->ranks_by_replica[home->place_of_rank[rank]] = rank;
    }
}

/* An error is left for the step's simulation to report. */
static bool exceeds_memory(const struct home *home, const struct experiment *experiment, int32_t replicas)
{
    struct arena *arena = arena_create(NULL);
    int32_vec chips = {0};
    for (int32_t rank = 0; rank < home->rank_count; rank++)
        if (home->replica_of_rank[rank] < replicas)
            VEC_PUSH(arena, &chips, home->chip_of_rank[rank]);
    struct experiment smaller = *experiment;
    smaller.workload = workload_resized(arena, &experiment->workload, chips.count);
    struct built_workload built = {0};
    bool exceeds =
        trial_build(arena, &smaller, chips.items, &built, &(text_vec){0}, &(struct error){0}) && built.exceeds_memory;
    arena_destroy(arena);
    return exceeds;
}

static int32_t fewest_replicas(const struct home *home, const struct experiment *experiment)
{
    int32_t too_few = 1, enough = home->replica_count;
    if (enough == 1 || !exceeds_memory(home, experiment, 1) || exceeds_memory(home, experiment, enough))
        return 1;
    while (too_few + 1 < enough) {
        int32_t middle = too_few + (enough - too_few) / 2;
        *(exceeds_memory(home, experiment, middle) ? &too_few : &enough) = middle;
    }
    return enough;
}

struct home *home_create(struct arena *arena, const struct experiment *experiment, const int32_t *chip_of_rank,
                         bool may_shrink)
{
    const struct system *system = experiment->system;
    const struct workload *workload = &experiment->workload;
    int32_t chips = system->fabric->chip_count, spare_run = 0;
    struct home *home = NEW(arena, struct home);
    *home = (struct home){.system = system,
                          .rank_count = workload->rank_count,
                          .busy_ranks = workload_busy_ranks(workload),
                          .chip_of_rank = chip_of_rank,
                          .rank_of_chip = NEW_ARRAY(arena, int32_t, chips)};
    memset(home->rank_of_chip, -1, (size_t)chips * sizeof(int32_t));
    for (enum locality locality = 0; locality < LOCALITY_COUNT; locality++)
        home->next_in_group[locality] = NEW_ARRAY(arena, int32_t, home->rank_count);
    if (workload->parts.count == 0)
        add_job(home, workload, ranks_all(arena, workload->rank_count).items);
    VEC_EACH(part, &workload->parts)
        add_job(home, &part->workload, part->ranks);
    for (int32_t chip = 0; chip < chips; chip++) {
        spare_run = (chip % system->chips_per_node ? spare_run : 0) + (home->rank_of_chip[chip] < 0);
        home->has_spare_node |= spare_run == system->chips_per_node;
    }
    VEC_EACH(link, &system->fabric->links)
        home->direct |= MAX(link->from, link->to) < chips;
    home->tp = axis_span(&workload->axes, "tp");
    home->pp = axis_span(&workload->axes, "pp") / axis_span(&workload->axes, "dp");
    find_replicas(arena, home, workload);
    home->fewest_replicas = may_shrink ? fewest_replicas(home, experiment) : 1;
    return home;
}

double home_transfer_s(const struct home *home, int32_t from, int32_t to, double bytes)
{
    const struct fabric *fabric = home->system->fabric;
    struct route route = {.arena = arena_create(NULL)};
    struct route_request request = {.from = home->chip_of_rank[from], .to = home->chip_of_rank[to]};
    double time_s = 0;
    if (fabric_route(fabric, &request, &route))
        VEC_EACH(path, &route.paths)
            for (int32_t i = path->first; i < path->first + path->count; i++)
                time_s =
                    MAX(time_s, bytes * path->share / (double)fabric->links.items[route.links.items[i]].bytes_per_s);
    arena_destroy(route.arena);
    return time_s;
}
