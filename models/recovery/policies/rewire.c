/* Optical circuit switches wire a sound cube of the pod into the place of a damaged one, as in TPU v4 (Zu et al., NSDI
 * 2024). The torus keeps its shape and its links, so the step is the one simulated for the first cubes. */
#include "models/recovery/policies/policy.h"

const struct key rewire_keys[] = {
    RESTART_KEY("The time to set the switches and restart; default `restart`."),
    ROLLBACK_KEY("true"),
    {0},
};

static struct slice cube_of(const struct tier *tier, int32_t chip)
{
    struct slice cube = {.origin = chip};
    for (int32_t dim = 0; dim < tier->spec.dim_count; dim++) {
        cube.dims[dim] = tier->spec.ocs_cube;
        cube.origin -= tier_coordinate(tier, chip, dim) % tier->spec.ocs_cube * tier_dim_stride(tier, dim);
    }
    return cube;
}

static bool has_cubes(const struct fabric *fabric)
{
    const struct tier *tier = fabric->tiers.items;
    bool whole = fabric->tiers.count > 0 && tier->spec.ocs_cube > 0;
    for (int32_t dim = 0; whole && dim < tier->spec.dim_count; dim++)
        whole = tier->spec.dims[dim] % tier->spec.ocs_cube == 0;
    return whole;
}

static bool is_free(const struct reconfig *reconfig, const struct fabric *fabric, const struct slice *cube)
{
    for (int32_t index = 0; index < slice_chip_count(fabric->tiers.items, cube); index++) {
        int32_t chip = slice_chip(fabric->tiers.items, cube, index);
        if (chip >= fabric->chip_count || !rank_map_is_free(reconfig->rank_map, chip, reconfig->health->unfit))
            return false;
    }
    return true;
}

static bool evict(struct reconfig *reconfig, int32_t rank)
{
    struct rank_map *map = reconfig->rank_map;
    const struct fabric *fabric = map->home->system->fabric;
    const struct tier *tier = fabric->tiers.items;
    if (!has_cubes(fabric) || map->absent_by[rank])
        return false;
    struct slice damaged = cube_of(tier, map->chip_of_rank[rank]), spare = damaged;
    int32_t first = tier_domain(tier, damaged.origin) * tier->span, end = MIN(first + tier->span, fabric->chip_count);
    for (spare.origin = first; spare.origin < end; spare.origin++)
        if (rank_map_is_free(map, spare.origin, reconfig->health->unfit) &&
            cube_of(tier, spare.origin).origin == spare.origin && is_free(reconfig, fabric, &spare))
            break;
    for (int32_t index = 0; spare.origin < end && index < slice_chip_count(tier, &damaged); index++) {
        int32_t moved = rank_map_own_rank(map, slice_chip(tier, &damaged, index));
        if (moved >= 0 && !map->absent_by[moved]) {
            rank_map_leave_out(map, moved, POLICY_REWIRE);
            rank_map_stand_in(map, moved, slice_chip(tier, &spare, index));
        }
    }
    return spare.origin < end;
}

static const char *useless(struct arena *arena, const struct experiment *experiment, const struct recovery *recovery)
{
    if (!has_cubes(experiment->system->fabric))
        return "`rewire` needs a torus of whole cubes, with `ocs_cube`, as the fabric's first tier";
    return spares_policy.useless(arena, experiment, recovery);
}

const struct policy_kind rewire_policy = {.defaults = {.restart_s = -1, .rollback = true},
                                          .takes_spares = true,
                                          .stands_in = true,
                                          .evict = evict,
                                          .suits = has_cubes,
                                          .useless = useless};
