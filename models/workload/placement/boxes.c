/* Ranks nest in levels, such as tp within ep within a pipeline stage, and each group is a run of levels. A level takes
 * some length along each dimension of the machine, outside those of the levels before it. The search tries every
 * choice of lengths, by branch and bound. */
#include "models/workload/placement/boxes.h"

#include <math.h>
#include <string.h>

enum { DIMS_MAX = FABRIC_TIERS_MAX * TIER_DIMS_MAX, LEVELS_MAX = 32, STEPS_MAX = 1 << 18 };

/* A later choice must cost at most this share of the best so far, so that near ties go to rank order. */
static const double WORTHWHILE = 0.98;

enum wiring { WIRED_SWITCH, WIRED_LINE, WIRED_RING, WIRED_FULL };

struct dimension {
    int32_t length, tier;
    enum wiring wiring;
    double bytes_per_s; /* of a link; through a switch, of a chip */
};

struct search {
    struct dimension dims[DIMS_MAX];
    int32_t dim_count;
    int32_t *chip_at, cell_count; /* by cell, counted along the first dimension first; -1 if it is not free */
    const rank_groups_vec *groups;
    int32_t rank_count;
    int32_t ranks[LEVELS_MAX + 1], level_count; /* in one box of the first so many levels */
    int32_t boxed;                              /* levels; the ranks beyond them repeat their box wherever it fits */
    int32_t extent[LEVELS_MAX + 1][DIMS_MAX];   /* of that box */
    int32_t steps;
    double best_s;
    int32_t *origins, *chips;
};

static void add_dimensions(struct search *search, const struct fabric *fabric, const slice_vec *slices)
{
    for (int32_t index = 0; index < fabric->tiers.count; index++) {
        const struct tier *tier = &fabric->tiers.items[index];
        const struct tier_spec *spec = &tier->spec;
        bool grid = tier_is_grid(tier);
        for (int32_t dim = 0; dim < (grid ? spec->dim_count : 1); dim++) {
            int32_t whole = grid ? spec->dims[dim] : spec->size;
            int32_t length = (int32_t)MIN(whole, divide_up(fabric->chip_count, tier_dim_stride(tier, dim)));
            bool wraps = tier_wraps(tier, dim) && length == whole;
            if (slices->count > 0) {
                length = index == 0 ? slices->items->dims[dim] : index == 1 && dim == 0 ? slices->count : 1;
                wraps = index == 0 && slices->items->wraps[dim];
            }
            enum wiring wiring = !grid                 ? WIRED_SWITCH
                                 : spec->kind->cliques ? WIRED_FULL
                                 : wraps               ? WIRED_RING
                                                       : WIRED_LINE;
            double bytes_per_s = (double)MAX(grid ? spec->bytes_per_s : spec->chip_bytes_per_s, 1);
            if (length > 1)
                search->dims[search->dim_count++] = (struct dimension){length, index, wiring, bytes_per_s};
        }
    }
}

static void list_cells(struct arena *arena, struct search *search, const struct fabric *fabric, const slice_vec *slices,
                       const bool *is_free)
{
    const struct tier *tier = fabric->tiers.items;
    int32_t each = slices->count ? slice_chip_count(tier, slices->items) : 0;
    search->cell_count = slices->count ? slices->count * each : fabric->chip_count;
    search->chip_at = NEW_ARRAY(arena, int32_t, search->cell_count);
    for (int32_t cell = 0; cell < search->cell_count; cell++)
        search->chip_at[cell] = each            ? slice_chip(tier, &slices->items[cell / each], cell % each)
                                : is_free[cell] ? cell
                                                : -1;
}

/* The level that ends at so many ranks, or -1. */
static int32_t find_level(const struct search *search, int32_t ranks)
{
    for (int32_t level = 0; level <= search->level_count; level++)
        if (search->ranks[level] == ranks)
            return level;
    return -1;
}

/* Splits a level at so many ranks, unless that does not nest with those that there are. */
static void split_level(struct search *search, int32_t ranks)
{
    int32_t *ends = search->ranks;
    for (int32_t level = 1; level <= search->level_count; level++) {
        if (ends[level - 1] < ranks && ranks < ends[level] && ranks % ends[level - 1] == 0 &&
            ends[level] % ranks == 0) {
            memmove(ends + level + 1, ends + level, (size_t)(++search->level_count - level) * sizeof *ends);
            ends[level] = ranks;
            return;
        }
    }
}

/* What one of `members`, `apart` from each other, can send along a dimension. The groups between share its links. */
static double sending_bytes_per_s(const struct dimension *dim, enum group_traffic traffic, int32_t members,
                                  int32_t apart)
{
    double link = dim->bytes_per_s;
    if (dim->wiring == WIRED_SWITCH)
        return traffic == GROUP_SENDS ? link : link * members / (members - 1);
    if (dim->wiring == WIRED_FULL)
        return traffic == GROUP_SENDS ? link : link * members;
    bool goes_round = dim->wiring == WIRED_RING && members * apart == dim->length;
    if (traffic == GROUP_ALL_TO_ALL) /* by the links across the middle */
        return link / apart * (goes_round ? 8 : 4) / members;
    return link / apart * (traffic == GROUP_RINGS && goes_round && members > 2 ? 2 : 1);
}

/* Rings work along all of a tier's dimensions at once, and leave a smaller share to the next tier. Other traffic is as
 * slow as its slowest dimension. */
static double group_time_s(const struct search *search, const struct rank_groups *group, const int32_t *inner,
                           const int32_t *outer)
{
    double time_s = 0, share = 1, tier_bytes_per_s = 0, tier_members = 1;
    for (int32_t index = 0; index < search->dim_count; index++) {
        const struct dimension *dim = &search->dims[index];
        int32_t members = outer[index] / inner[index];
        double bytes_per_s = members > 1 ? sending_bytes_per_s(dim, group->traffic, members, inner[index]) : 0;
        if (group->traffic != GROUP_RINGS) {
            /* A token crosses to another row once, and is handed on there. */
            if (group->traffic == GROUP_ALL_TO_ALL && dim->wiring == WIRED_FULL && time_s > 0)
                bytes_per_s = fmax(bytes_per_s, dim->bytes_per_s * group->top_k);
            time_s = members > 1 ? fmax(time_s, 1 / bytes_per_s) : time_s;
            continue;
        }
        tier_bytes_per_s += bytes_per_s;
        tier_members *= members;
        if (tier_members > 1 && (index + 1 == search->dim_count || dim[1].tier != dim->tier)) {
            time_s += share / tier_bytes_per_s;
            share /= tier_members;
            tier_bytes_per_s = 0, tier_members = 1;
        }
    }
    return group->bytes * time_s;
}

/* Of the groups that this level completes. */
static double level_time_s(const struct search *search, int32_t level)
{
    double time_s = 0;
    VEC_EACH(group, search->groups) {
        int32_t inner = group->size * group->stride == search->ranks[level] ? find_level(search, group->stride) : -1;
        if (inner >= 0)
            time_s += group_time_s(search, group, search->extent[inner], search->extent[level]);
    }
    return time_s;
}

/* How far a rank's cell is from the first of its box. */
static int32_t cell_offset(const struct search *search, int32_t rank)
{
    int32_t offset = 0;
    for (int32_t level = 1; level <= search->boxed; level++) {
        for (int32_t dim = 0, stride = 1; dim < search->dim_count; stride *= search->dims[dim++].length) {
            int32_t apart = search->extent[level - 1][dim], length = search->extent[level][dim] / apart;
            offset += rank % length * apart * stride;
            rank /= length;
        }
    }
    return offset;
}

/* The first cell of the `index`-th box, of those that tile the machine; -1 past the last. */
static int32_t box_origin(const struct search *search, int32_t index)
{
    int32_t origin = 0;
    for (int32_t dim = 0, stride = 1; dim < search->dim_count; stride *= search->dims[dim++].length) {
        int32_t length = search->extent[search->boxed][dim], boxes = search->dims[dim].length / length;
        origin += index % boxes * length * stride;
        index /= boxes;
    }
    return index == 0 ? origin : -1;
}

static bool box_is_free(const struct search *search, int32_t origin)
{
    for (int32_t rank = search->ranks[search->boxed] - 1; rank >= 0; rank--) {
        int32_t cell = origin + cell_offset(search, rank);
        if (cell >= search->cell_count || search->chip_at[cell] < 0)
            return false;
    }
    return true;
}

/* Places the ranks in the first free boxes of the present shape, if there are enough. */
static bool fill_boxes(struct search *search)
{
    int32_t each = search->ranks[search->boxed], found = 0;
    for (int32_t index = 0, origin; found * each < search->rank_count; index++, search->steps++) {
        if ((origin = box_origin(search, index)) < 0)
            return false;
        if (box_is_free(search, origin))
            search->origins[found++] = origin;
    }
    for (int32_t rank = 0; rank < search->rank_count; rank++)
        search->chips[rank] = search->chip_at[search->origins[rank / each] + cell_offset(search, rank % each)];
    return true;
}

/* Rank order is how real jobs lie if it gives every group whole dimensions for its rings. */
static bool has_whole_dimensions(const struct search *search)
{
    VEC_EACH(group, search->groups)
        if (group->traffic == GROUP_ALL_TO_ALL)
            return false;
    int32_t dim = 0, cells = 1;
    for (int32_t level = 1; level <= search->level_count; level++) {
        while (cells < search->ranks[level] && dim < search->dim_count)
            cells *= search->dims[dim++].length;
        if (cells != search->ranks[level])
            return false;
    }
    return true;
}

/* Shares the factor that is `left` of a level among the dimensions from `dim` on, the longest first: so the first
 * choice of all is rank order. */
static void choose_lengths(struct search *search, int32_t level, int32_t dim, int32_t left, double time_s)
{
    if (dim < search->dim_count) {
        int32_t inner = search->extent[level - 1][dim], least = dim + 1 == search->dim_count ? left : 1;
        for (int32_t length = MIN(left, search->dims[dim].length / inner); length >= least; length--) {
            if (left % length != 0 || search->steps++ > STEPS_MAX)
                continue;
            search->extent[level][dim] = inner * length;
            choose_lengths(search, level, dim + 1, left / length, time_s);
        }
        return;
    }
    time_s += level_time_s(search, level);
    if (time_s >= WORTHWHILE * search->best_s)
        return;
    if (level < search->boxed)
        choose_lengths(search, level + 1, 0, search->ranks[level + 1] / search->ranks[level], time_s);
    else if (fill_boxes(search))
        search->best_s = has_whole_dimensions(search) ? 0 : time_s;
}

static bool is_grid(const struct search *search)
{
    int32_t grid_dims = 0;
    for (int32_t dim = 0; dim < search->dim_count; dim++)
        grid_dims += search->dims[dim].wiring != WIRED_SWITCH;
    return grid_dims >= 2;
}

bool places_in_boxes(const struct fabric *fabric)
{
    struct search search = {0};
    add_dimensions(&search, fabric, &(slice_vec){0});
    return is_grid(&search);
}

bool place_in_boxes(struct arena *arena, const struct fabric *fabric, const slice_vec *slices, const bool *is_free,
                    const rank_groups_vec *groups, int32_t rank_count, int32_t *chips)
{
    struct search *search = NEW(arena, struct search);
    add_dimensions(search, fabric, slices);
    if (!is_grid(search))
        return false;
    for (int32_t dim = 0; dim < search->dim_count; dim++)
        search->extent[0][dim] = 1;
    list_cells(arena, search, fabric, slices, is_free);
    search->groups = groups;
    search->chips = chips;
    search->origins = NEW_ARRAY(arena, int32_t, rank_count);
    search->ranks[0] = 1;
    search->ranks[++search->level_count] = search->rank_count = rank_count;
    VEC_EACH(group, groups) {
        split_level(search, group->stride);
        split_level(search, group->size * group->stride);
    }
    search->best_s = INFINITY;
    for (search->boxed = search->level_count; search->boxed > 0 && isinf(search->best_s); search->boxed--) {
        search->steps = 0;
        choose_lengths(search, 1, 0, search->ranks[1], 0);
    }
    return !isinf(search->best_s);
}
