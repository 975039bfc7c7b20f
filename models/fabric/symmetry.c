#include "models/fabric/symmetry.h"

#include <string.h>

/* Tells the rails apart, or the groups of rails that share spines, among the digits of the inner tiers. */
static void cut_at(struct arena *arena, digit_vec *digits, int32_t stride)
{
    int32_t at = 0;
    for (; at < digits->count && digits->items[at].stride < stride; at++)
        digits->items[at].nested = false;
    if (at == 0 || (at < digits->count && digits->items[at].stride == stride) ||
        digits->items[at - 1].kind != DIGIT_SWITCHED || stride % digits->items[at - 1].stride)
        return;
    VEC_PUSH(arena, digits, (struct digit){0});
    memmove(digits->items + at + 1, digits->items + at, (size_t)(digits->count - 1 - at) * sizeof *digits->items);
    digits->items[at] = (struct digit){stride, DIGIT_SWITCHED, false};
}

/* With joined rails, the leaves are grouped rail by rail: a group holds part of one rail, or several whole ones. */
static void add_tree(struct arena *arena, const struct tier *tier, digit_vec *digits)
{
    const struct tier_spec *spec = &tier->spec;
    int32_t rails = spec->rails == RAILS_JOINED ? spec->rail_count : 1, rail_leaves = tier->level[0].groups / rails;
    VEC_PUSH(arena, digits, (struct digit){tier->stride, DIGIT_SWITCHED, false});
    cut_at(arena, digits, rails);
    int64_t leaves = 1;
    for (int32_t level = 1; level < spec->levels; leaves *= tier->level[level++].children) {
        if (leaves * spec->leaf < spec->size) {
            digits->items[digits->count - 1].nested = true;
            VEC_PUSH(arena, digits, (struct digit){(int32_t)leaves * spec->leaf * tier->stride, DIGIT_SWITCHED, false});
        } else if (leaves / rail_leaves < rails) {
            cut_at(arena, digits, (int32_t)(leaves / rail_leaves));
        }
    }
}

const char *fabric_digits(struct arena *arena, const struct fabric *fabric, digit_vec *digits)
{
    VEC_EACH(tier, &fabric->tiers) {
        const struct tier_spec *spec = &tier->spec;
        if (spec->kind->irregular || spec->kind->flat || spec->twisted)
            return arena_printf(arena, "has a %s%s tier", spec->twisted ? "twisted " : "", spec->kind->kind.name);
        if (spec->routing == ROUTING_ECMP || spec->routing == ROUTING_SPRAY)
            return "hashes its routes";
        enum digit_kind kind = spec->kind->cliques || spec->kind->between_sites ? DIGIT_CLIQUE : DIGIT_ROW;
        if (tier_is_grid(tier) || spec->kind->between_sites)
            for (int32_t dim = 0; dim < spec->dim_count; dim++)
                VEC_PUSH(arena, digits, (struct digit){tier_dim_stride(tier, dim), kind, false});
        else
            add_tree(arena, tier, digits);
    }
    return NULL;
}
