#include "models/fabric/slice.h"

#include "base/divisor.h"
#include "models/fabric/internal.h"

int32_t slice_chip_count(const struct tier *tier, const struct slice *slice)
{
    int32_t count = 1;
    for (int32_t dim = 0; dim < tier->spec.dim_count; dim++)
        count *= slice->dims[dim];
    return count;
}

int32_t slice_chip(const struct tier *tier, const struct slice *slice, int32_t index)
{
    int32_t chip = slice->origin;
    for (int32_t dim = 0; dim < tier->spec.dim_count; index /= slice->dims[dim++])
        chip += index % slice->dims[dim] * tier_dim_stride(tier, dim);
    return chip;
}

int32_t slice_neighbour(const struct tier *tier, const struct slice *slice, int32_t chip, int32_t dim, int32_t step)
{
    int32_t length = slice->dims[dim];
    int32_t at = tier_coordinate(tier, chip, dim) - tier_coordinate(tier, slice->origin, dim);
    return chip + ((at + step + length) % length - at) * tier_dim_stride(tier, dim);
}

/* The shape, turned `turns` times, without the last planes if the job has no use for them. False if it is too small,
 * or too large for the pod. */
static bool cut_shape(const struct tier *tier, const int32_vec *shape, int32_t turns, int32_t chip_count,
                      struct slice *slice)
{
    int32_t dims = tier->spec.dim_count, last = dims - 1;
    if (shape->count != dims)
        return false;
    for (int32_t dim = 0; dim < dims; dim++)
        if ((slice->dims[dim] = shape->items[(dim + turns) % dims]) > tier->spec.dims[dim])
            return false;
    int32_t room = slice_chip_count(tier, slice), planes = (int32_t)divide_up(chip_count, room / slice->dims[last]);
    for (int32_t dim = 0; dim < dims; dim++)
        slice->wraps[dim] = grid_wraps(tier, dim) && room >= tier->spec.mesh_below && slice->dims[dim] > 2;
    slice->wraps[last] &= planes == slice->dims[last];
    slice->dims[last] = planes;
    return room >= chip_count;
}

/* Slices start on the boundaries of the blocks that both they and the pod are made of. */
static bool slice_is_free(const struct fabric *fabric, const struct slice *slice, const bool *is_free)
{
    const struct tier *tier = fabric->tiers.items;
    for (int32_t dim = 0; dim < tier->spec.dim_count; dim++) {
        int32_t at = tier_coordinate(tier, slice->origin, dim), length = tier->spec.dims[dim];
        if (at % common_divisor(slice->dims[dim], length) != 0 || at + slice->dims[dim] > length)
            return false;
    }
    for (int32_t index = slice_chip_count(tier, slice) - 1; index >= 0; index--) {
        int32_t chip = slice_chip(tier, slice, index);
        if (chip >= fabric->chip_count || !is_free[chip])
            return false;
    }
    return true;
}

slice_vec slices_find(struct arena *arena, const struct fabric *fabric, const bool *is_free, int32_t chip_count)
{
    const struct tier *tier = fabric->tiers.items;
    int32_t pods = (int32_t)divide_up(chip_count, tier->span), each = (int32_t)divide_up(chip_count, pods);
    VEC_EACH(shape, &tier->spec.slices) {
        for (int32_t turns = 0; turns < shape->count; turns++) {
            struct slice slice = {0};
            slice_vec found = {0};
            if (!cut_shape(tier, shape, turns, each, &slice) || slice_chip_count(tier, &slice) == tier->span)
                continue;
            for (; slice.origin < fabric->chip_count && found.count < pods; slice.origin++) {
                if (!slice_is_free(fabric, &slice, is_free))
                    continue;
                VEC_PUSH(arena, &found, slice);
                slice.origin = (tier_domain(tier, slice.origin) + 1) * tier->span - 1;
            }
            if (found.count == pods)
                return found;
        }
    }
    return (slice_vec){0};
}

/* Null if there is none. */
static const struct fabric_link *link_between(const struct fabric *fabric, int32_t chip, int32_t other)
{
    int32_t out = fabric_first_link_to(fabric, chip, other);
    const struct fabric_link *link = &fabric->links.items[fabric->out_links[MIN(out, fabric->links.count - 1)]];
    return link->from == chip && link->to == other ? link : NULL;
}

/* A wrap-around link is made of the cables that leave the two faces: it is as fast as its chips' other links, and has
 * no cable of its own. */
static void wrap_slice(struct arena *arena, const struct fabric *pod, const struct slice *slice, struct fabric *sliced)
{
    struct tier *tier = sliced->tiers.items;
    for (int32_t index = 0; index < slice_chip_count(tier, slice); index++) {
        int32_t chip = slice_chip(tier, slice, index);
        for (int32_t dim = 0; dim < tier->spec.dim_count; dim++) {
            if (!slice->wraps[dim])
                continue;
            tier->slice_of_chip[chip] = slice;
            int32_t next = slice_neighbour(tier, slice, chip, dim, 1), stride = tier_dim_stride(tier, dim);
            if (link_between(pod, chip, next))
                continue;
            struct fabric_link link = tier_link(tier, chip, next);
            link.cables = 0;
            link.bytes_per_s = MIN(link_between(pod, chip, chip - stride)->bytes_per_s,
                                   link_between(pod, next, next + stride)->bytes_per_s);
            VEC_PUSH(arena, &sliced->links, link);
            link.from = next, link.to = chip;
            VEC_PUSH(arena, &sliced->links, link);
        }
    }
}

const struct fabric *fabric_with_slices(struct arena *arena, const struct fabric *fabric, const slice_vec *slices)
{
    struct fabric *sliced = arena_copy(arena, fabric, 1, sizeof *sliced);
    VEC_UNSHARE(arena, &sliced->tiers);
    VEC_UNSHARE(arena, &sliced->links);
    struct tier *grid = sliced->tiers.items;
    grid->slice_of_chip = NEW_ARRAY(arena, const struct slice *, fabric->chip_count);
    sliced->links.count = grid->link_count;
    VEC_EACH(slice, slices)
        wrap_slice(arena, fabric, slice, sliced);
    int32_t added = sliced->links.count - grid->link_count;
    for (int32_t link = grid->link_count; link < fabric->links.count; link++)
        VEC_PUSH(arena, &sliced->links, fabric->links.items[link]);
    grid->link_count += added;
    for (int32_t index = 1; index < sliced->tiers.count; index++)
        sliced->tiers.items[index].first_link += added;
    fabric_index_links(arena, sliced);
    return sliced;
}
