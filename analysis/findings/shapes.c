#include "analysis/findings/shapes.h"

#include <math.h>

int32_t group_span(const struct stored_group *group)
{
    const member_vec *members = &group->members;
    int32_t stride = members->items[1].rank - members->items[0].rank;
    for (int32_t index = 2; index < members->count; index++)
        if (members->items[index].rank != members->items[0].rank + index * stride)
            return 0;
    return MAX(stride, 0) * members->count;
}

/* By the links across the middle of that dimension. */
static double axis_load(const struct stored_tier *tier, int32_t dim, int32_t length)
{
    if (length == 1)
        return 0;
    return !tier->kind->wraps ? length / 4.0 : fmin(length / 4.0, fmax(tier->dims.items[dim] / 8.0, 0.5));
}

struct box box_round(const struct evidence *evidence, const struct stored_tier *tier, int32_t first_rank, int32_t count)
{
    struct box box = {0};
    for (int32_t dim = 0; dim < tier->dims.count; dim++) {
        int32_vec used = {0};
        for (int32_t rank = first_rank; rank < MIN(first_rank + count, evidence->job.ranks.count); rank++)
            VEC_PUSH(evidence->arena, &used, machine_coordinate(tier, evidence->chips_as_placed[rank], dim));
        ranks_sort(&used);
        box.lengths[dim] = tier->kind->cliques ? used.count : used.items[used.count - 1] - used.items[0] + 1;
        box.load = fmax(box.load, axis_load(tier, dim, box.lengths[dim]));
        arena_free(used.items);
    }
    return box;
}

/* Of the dimensions from `dim` on. */
static struct box best_box_from(const struct stored_tier *tier, int32_t dim, int32_t chips)
{
    struct box best = {.load = dim == tier->dims.count && chips == 1 ? 0 : INFINITY};
    for (int32_t length = 1; dim < tier->dims.count && length <= MIN(chips, tier->dims.items[dim]); length++) {
        if (chips % length != 0)
            continue;
        struct box box = best_box_from(tier, dim + 1, chips / length);
        box.lengths[dim] = length;
        box.load = fmax(box.load, axis_load(tier, dim, length));
        best = box.load < best.load ? box : best;
    }
    return best;
}

struct box best_box(const struct stored_tier *tier, int32_t chips)
{
    return best_box_from(tier, 0, chips);
}

const char *box_text(struct arena *arena, const struct stored_tier *tier, const struct box *box)
{
    const char *text = arena_printf(arena, "%d", box->lengths[0]);
    for (int32_t dim = 1; dim < tier->dims.count; dim++)
        text = arena_printf(arena, "%s x %d", text, box->lengths[dim]);
    return text;
}

static bool fills_box(const struct evidence *evidence, int32_t first_rank, int32_t count)
{
    const struct stored_tier *tier = evidence->machine.tiers.items;
    struct box box = box_round(evidence, tier, first_rank, count);
    int32_t chips = 1;
    for (int32_t dim = 0; dim < tier->dims.count; dim++)
        chips *= box.lengths[dim];
    return tier->dims.count > 1 && chips <= count;
}

bool runs_are_compact(const struct evidence *evidence, int32_t span)
{
    bool ascending = true, boxes = true;
    for (int32_t rank = 1; rank < evidence->job.ranks.count; rank++)
        ascending &= evidence->chips_as_placed[rank] > evidence->chips_as_placed[rank - 1];
    for (int32_t first = 0; !ascending && boxes && first < evidence->job.ranks.count; first += span)
        boxes = fills_box(evidence, first, span);
    return ascending || boxes;
}
