#include "models/workload/placement.h"

#include "base/names.h"
#include "base/ranks.h"
#include "models/workload/placement/boxes.h"
#include "models/workload/placement/domains.h"
#include "sim/random.h"

#include <gsl/gsl_randist.h>
#include <string.h>

const char *const placement_policy_names[] = {"topology-aware", "linear", "random", NULL};

/* Those that multiply to the ranks, fastest first. Ranks that no axis accounts for make a last one, with no name. */
static axis_vec placement_axes(struct arena *arena, const struct workload *workload)
{
    axis_vec axes = {0};
    int32_t covered = 1;
    VEC_EACH(axis, &workload->axes) {
        if (axis->stride != covered || workload->rank_count / covered % axis->size != 0)
            continue;
        VEC_PUSH(arena, &axes, *axis);
        covered *= axis->size;
    }
    if (covered < workload->rank_count)
        VEC_PUSH(arena, &axes, (struct workload_axis){NULL, workload->rank_count / covered, covered});
    return axes;
}

/* The axes that the order names, and then the rest. They keep the strides that they have among the ranks. */
static bool order_axes(struct arena *arena, const text_vec *order, const axis_vec *axes, axis_vec *ordered,
                       struct error *error)
{
    const char **names = NEW_ARRAY(arena, const char *, axes->count + 1);
    for (int32_t index = 0; index < axes->count; index++)
        names[index] = axes->items[index].name;
    bool *taken = NEW_ARRAY(arena, bool, axes->count);
    VEC_EACH(name, order) {
        int32_t index = name_find(*name, names);
        if (!names[0])
            return FAIL(error, "this workload has no axes to order; training and grpo have");
        if (index < 0)
            return FAIL(error, "'%s' is no axis that can be ordered; %s", *name, name_advice(arena, *name, names));
        if (taken[index])
            return FAIL(error, "the order names '%s' twice", *name);
        taken[index] = true;
        VEC_PUSH(arena, ordered, axes->items[index]);
    }
    for (int32_t index = 0; index < axes->count; index++)
        if (!taken[index])
            VEC_PUSH(arena, ordered, axes->items[index]);
    return true;
}

/* Where a rank comes when the axes vary in this order. */
static int32_t position_of(const axis_vec *ordered, int32_t rank)
{
    int32_t position = 0, stride = 1;
    VEC_EACH(axis, ordered) {
        position += rank / axis->stride % axis->size * stride;
        stride *= axis->size;
    }
    return position;
}

/* The groups whose members stay evenly spaced in that order, with their strides there. */
static rank_groups_vec reorder_groups(struct arena *arena, const struct workload *workload, const axis_vec *ordered)
{
    rank_groups_vec groups = {0};
    VEC_EACH(group, &workload->groups) {
        struct rank_groups moved = *group;
        moved.stride = position_of(ordered, group->stride);
        int32_t member = 2;
        while (member < group->size && position_of(ordered, member * group->stride) == member * moved.stride)
            member++;
        if (member == group->size)
            VEC_PUSH(arena, &groups, moved);
    }
    return groups;
}

/* By chip. */
static bool *mark_pool(struct arena *arena, const struct placement *placement, const struct fabric *fabric)
{
    bool *in_pool = NEW_ARRAY(arena, bool, fabric->chip_count);
    VEC_EACH(slice, &placement->slices)
        for (int32_t index = 0; index < slice_chip_count(fabric->tiers.items, slice); index++)
            in_pool[slice_chip(fabric->tiers.items, slice, index)] = true;
    if (placement->slices.count > 0)
        return in_pool;
    VEC_EACH(chip, &placement->chips)
        in_pool[*chip] = true;
    return placement->chips.count > 0 ? in_pool : memset(in_pool, true, (size_t)fabric->chip_count);
}

void placement_take_slices(struct arena *arena, struct placement *placement, const struct fabric *fabric,
                           int32_t rank_count)
{
    if (placement->policy == PLACEMENT_TOPOLOGY_AWARE)
        placement->slices = slices_find(arena, fabric, mark_pool(arena, placement, fabric), rank_count);
}

/* The chips in the order that ranks take them, once their axes are ordered. */
static const int32_t *order_pool(struct arena *arena, const struct placement *placement, const struct fabric *fabric,
                                 const axis_vec *ordered, const struct workload *workload)
{
    const bool *in_pool = mark_pool(arena, placement, fabric);
    bool aware = placement->policy == PLACEMENT_TOPOLOGY_AWARE;
    int32_t count = workload->rank_count;
    int32_vec pool = {0};
    if (aware || placement->chips.count == 0) {
        for (int32_t chip = 0; chip < fabric->chip_count; chip++)
            if (in_pool[chip])
                VEC_PUSH(arena, &pool, chip);
    } else {
        VEC_EACH(chip, &placement->chips)
            VEC_PUSH(arena, &pool, *chip);
    }
    if (placement->policy == PLACEMENT_RANDOM)
        gsl_ran_shuffle(random_stream(arena, placement->seed, "placement", 0), pool.items, (size_t)pool.count,
                        sizeof *pool.items);
    if (!aware || workload->slices)
        return pool.items;

    rank_groups_vec groups = reorder_groups(arena, workload, ordered);
    if (groups.count > 0 && place_in_boxes(arena, fabric, &placement->slices, in_pool, &groups, count, pool.items))
        return pool.items;
    if (placement->slices.count == 1 && placement->slices.items->cubes) {
        for (int32_t index = 0; index < pool.count; index++)
            pool.items[index] = slice_chip(fabric->tiers.items, placement->slices.items, index);
        return pool.items;
    }
    if (workload->groups.count == 0 && count <= fabric->tiers.items->span)
        VEC_PUSH(arena, &groups, (struct rank_groups){.name = "world", .size = count, .stride = 1});
    keep_whole_groups(fabric, &groups, count, &pool);
    return pool.items;
}

/* Each part takes its chips from those that the earlier ones have left. An order of axes is the first part's. */
static int32_t *place_parts(struct arena *arena, struct placement placement, const struct system *system,
                            const struct workload *workload, struct error *error)
{
    int32_t *chips = NEW_ARRAY(arena, int32_t, workload->rank_count);
    bool *vacant = mark_pool(arena, &placement, system->fabric);
    const int32_vec pool = placement.chips.count > 0 ? placement.chips : ranks_all(arena, system->fabric->chip_count);
    VEC_EACH(part, &workload->parts) {
        const int32_t *own = placement_chips(arena, &placement, system, &part->workload, error);
        if (!own)
            return NULL;
        for (int32_t rank = 0; rank < part->workload.rank_count; rank++)
            vacant[chips[part->ranks[rank]] = own[rank]] = false;
        placement = (struct placement){placement.policy, .seed = placement.seed};
        VEC_EACH(chip, &pool)
            if (vacant[*chip])
                VEC_PUSH(arena, &placement.chips, *chip);
    }
    return chips;
}

int32_t *placement_chips(struct arena *arena, const struct placement *placement, const struct system *system,
                         const struct workload *workload, struct error *error)
{
    static const struct placement by_default = {0};
    placement = placement ? placement : &by_default;
    int32_t count = workload->rank_count;
    int32_t room = placement->chips.count > 0 ? placement->chips.count : system->fabric->chip_count;
    if (count > room) {
        error_set(error, STATUS_BAD_INPUT,
                  "the workload has %d ranks, but there are only %d chips to place them on; set the workload's `chips`",
                  count, room);
        return NULL;
    }
    if (workload->parts.count > 0 && !workload->slices)
        return place_parts(arena, *placement, system, workload, error);
    struct arena *scratch = arena_create(arena);
    axis_vec axes = placement_axes(scratch, workload), ordered = {0};
    int32_t *chips = NULL;
    if (order_axes(scratch, &placement->order, &axes, &ordered, error)) {
        const int32_t *pool = order_pool(scratch, placement, system->fabric, &ordered, workload);
        chips = NEW_ARRAY(arena, int32_t, count);
        for (int32_t rank = 0; rank < count; rank++)
            chips[rank] = pool[position_of(&ordered, rank)];
    }
    arena_destroy(scratch);
    return chips;
}

/* The most domains that any one of the groups lies in. Its members' chips ascend. */
static int32_t most_domains(const struct rank_groups *group, const struct tier *tier, const int32_t *chip_of_rank,
                            int32_t rank_count)
{
    int32_t span = group->size * group->stride, most = 0;
    for (int32_t first = 0; first + span <= rank_count; first += span)
        most = MAX(most, tier_domain(tier, chip_of_rank[first + span - 1]) - tier_domain(tier, chip_of_rank[first]));
    return most + 1;
}

const char *placement_shortage(struct arena *arena, const struct fabric *fabric, const struct workload *workload,
                               const int32_t *chip_of_rank)
{
    const struct tier *tier = fabric->tiers.items;
    VEC_EACH(group, &workload->groups) {
        int32_t span = group->size * group->stride, needed = (int32_t)divide_up(span, tier->span);
        if (!group->model_parallel || tier->spec.dim_count > 1 || span % needed != 0 ||
            most_domains(group, tier, chip_of_rank, workload->rank_count) <= needed)
            continue;
        int64_t domains = divide_up(workload->rank_count, (int64_t)tier->span / (span / needed) * (span / needed));
        if (domains * tier->span > fabric->chip_count)
            return arena_printf(arena,
                                "%s groups straddle domains of %d chips, as the system has too few to keep them whole; "
                                "that takes system.chips: %lld, with workload.chips: %d",
                                group->name, tier->span, (long long)domains * tier->span, workload->rank_count);
    }
    return NULL;
}
