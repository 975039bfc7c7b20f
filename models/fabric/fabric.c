/* Builds a fabric from its tiers, and indexes its links by node. */
#include "models/fabric/search.h"

void fabric_add_link(struct arena *arena, struct fabric *fabric, struct fabric_link link)
{
    link.tier = fabric->tiers.count - 1;
    struct fabric_link back = link;
    back.from = link.to;
    back.to = link.from;
    VEC_PUSH(arena, &fabric->links, link);
    VEC_PUSH(arena, &fabric->links, back);
}

struct fabric_link tier_link(const struct tier *tier, int32_t from, int32_t to)
{
    return (struct fabric_link){.from = from,
                                .to = to,
                                .bytes_per_s = tier->spec.bytes_per_s,
                                .latency_ps = tier->spec.latency_ps,
                                .cables = tier->spec.cables};
}

void tier_share_bandwidth(struct tier *tier, int32_t links_per_chip)
{
    struct tier_spec *spec = &tier->spec;
    uint64_t links = (uint64_t)MAX(links_per_chip, 1);
    if (spec->bytes_per_s == 0)
        spec->bytes_per_s = MAX((spec->chip_bytes_per_s + links / 2) / links, 1);
    else
        spec->chip_bytes_per_s = (uint64_t)MIN((uint128)spec->bytes_per_s * links, (uint128)INT64_MAX);
}

int64_t tier_spec_units(const struct tier_spec *spec, int32_t stride)
{
    int64_t units = 1;
    for (int32_t dim = 0; dim < spec->dim_count; dim++)
        units = MIN(units * spec->dims[dim], INT32_MAX);
    if (spec->dim_count > 0)
        return units;
    if (spec->size > 0 || spec->edges.count == 0)
        return spec->size;
    VEC_EACH(edge, &spec->edges)
        units = MAX(units, MAX(edge->from, edge->to) / stride + 1);
    return units;
}

/* Gives each tier its size, stride and span. */
static bool nest_tiers(struct tier *tiers, const struct tier_spec *specs, int32_t count, struct error *error)
{
    int32_t stride = 1;
    for (int32_t index = 0; index < count; index++) {
        struct tier_spec spec = specs[index];
        int64_t units = tier_spec_units(&spec, stride);
        if (units < 1)
            return FAIL(error, "tier %d: it has no size", index);
        if (units * stride > FABRIC_CHIPS_MAX)
            return FAIL(error, "tier %d: this makes more than %s chips, which is the limit", index,
                        format_count(FABRIC_CHIPS_MAX).text);
        if (spec.size > 0 && spec.size != units)
            return FAIL(error, "tier %d: size is %d, but dims make %d", index, spec.size, (int32_t)units);
        spec.size = (int32_t)units;
        if (spec.dim_count == 0)
            spec.dims[spec.dim_count++] = spec.size;
        spec.cables = MAX(spec.cables, 1);
        spec.planes = MAX(spec.planes, 1);
        tiers[index] = (struct tier){.spec = spec, .stride = stride, .span = stride * spec.size};
        stride *= spec.size;
    }
    return true;
}

static bool add_tier(struct arena *arena, struct fabric *fabric, struct tier tier, struct error *error)
{
    tier.domains = (int32_t)divide_up(fabric->chip_count, tier.span);
    tier.first_node = fabric->node_count;
    tier.first_link = fabric->links.count;
    tier.level[0] = (struct tier_level){.first_node = tier.first_node, .node_width = 1};
    if (tier.spec.kind->between_sites &&
        (fabric->tiers.count == 0 || fabric->tiers.items[fabric->tiers.count - 1].node_count == 0))
        return FAIL(error, "sites are reached through their switches, so put a tier that has some before this one");
    double links = 0;
    if (!tier.spec.kind->settle(&tier, fabric->chip_count, &links, error))
        return false;
    if (links + 0.5 * fabric->links.count > FABRIC_LINKS_MAX)
        return FAIL(error, "this makes about %s links, and the limit is %s", format_count((int64_t)links).text,
                    format_count(FABRIC_LINKS_MAX).text);
    tier.spec.levels = MAX(tier.spec.levels, 1);
    fabric->node_count += tier.node_count;
    VEC_PUSH(arena, &fabric->tiers, tier);
    tier.spec.kind->wire(arena, fabric, &tier);
    fabric->tiers.items[fabric->tiers.count - 1].link_count = fabric->links.count - tier.first_link;
    return true;
}

/* Two counting sorts: by `to`, and then, keeping that order, by `from`. A node has as many links in as out. */
void fabric_index_links(struct arena *arena, struct fabric *fabric)
{
    const struct fabric_link *links = fabric->links.items;
    int32_t count = fabric->links.count;
    size_t nodes = (size_t)fabric->node_count;
    int32_t *first = NEW_ARRAY(arena, int32_t, nodes + 1);
    for (int32_t link = 0; link < count; link++)
        first[links[link].from + 1]++;
    for (size_t node = 0; node < nodes; node++)
        first[node + 1] += first[node];

    int32_t *by_end = NEW_ARRAY(arena, int32_t, count);
    int32_t *next_in = arena_copy(arena, first, nodes, sizeof *first);
    for (int32_t link = 0; link < count; link++)
        by_end[next_in[links[link].to]++] = link;
    int32_t *next_out = arena_copy(arena, first, nodes, sizeof *first);
    fabric->out_links = NEW_ARRAY(arena, int32_t, count);
    for (int32_t index = 0; index < count; index++)
        fabric->out_links[next_out[links[by_end[index]].from]++] = by_end[index];
    fabric->out_ends = NEW_ARRAY(arena, int32_t, count);
    for (int32_t out = 0; out < count; out++)
        fabric->out_ends[out] = links[fabric->out_links[out]].to;
    fabric->first_out = first;
    arena_free(by_end);
    arena_free(next_in);
    arena_free(next_out);
}

/* Only a graph of the user's own can leave chips apart. */
static bool check_connected(struct arena *arena, const struct fabric *fabric, struct error *error)
{
    int32_t graph = -1;
    for (int32_t tier = 0; tier < fabric->tiers.count; tier++)
        if (fabric->tiers.items[tier].spec.kind->irregular)
            graph = tier;
    if (graph < 0)
        return true;
    int32_t *hops = NEW_ARRAY(arena, int32_t, 2 * fabric->node_count);
    search_distances(fabric, 0, hops, hops + fabric->node_count);
    for (int32_t chip = 0; chip < fabric->chip_count; chip++)
        if (hops[chip] < 0)
            return FAIL(error, "tier %d: no links lead from chip 0 to chip %d; chips are numbered from 0, with no gaps",
                        graph, chip);
    arena_free(hops);
    return true;
}

struct fabric *fabric_build(struct arena *arena, const struct tier_spec *specs, int32_t tier_count, int32_t chip_count,
                            struct error *error)
{
    struct tier tiers[FABRIC_TIERS_MAX];
    ASSERT(tier_count >= 1 && tier_count <= FABRIC_TIERS_MAX);
    if (!nest_tiers(tiers, specs, tier_count, error))
        return NULL;
    int32_t room = tiers[tier_count - 1].span;
    if (chip_count > room)
        return FAIL_NULL(error, "the tiers hold %d chips, not %d", room, chip_count);
    struct fabric *fabric = NEW(arena, struct fabric);
    fabric->chip_count = fabric->node_count = chip_count > 0 ? chip_count : room;
    for (int32_t index = 0; index < tier_count; index++) {
        if (!add_tier(arena, fabric, tiers[index], error)) {
            error_prefix(error, "tier %d: ", index);
            return NULL;
        }
    }
    fabric_index_links(arena, fabric);
    return check_connected(arena, fabric, error) ? fabric : NULL;
}

void fabric_limit_chip(struct fabric *fabric, int32_t tier, int32_t chip, uint64_t chip_bytes_per_s)
{
    const struct tier_spec *spec = &fabric->tiers.items[tier].spec;
    double share = (double)chip_bytes_per_s / (double)spec->chip_bytes_per_s;
    if (share >= 1)
        return;
    uint64_t limit = (uint64_t)MAX((double)spec->bytes_per_s * share + 0.5, 1);
    for (int32_t out = fabric->first_out[chip]; out < fabric->first_out[chip + 1]; out++) {
        int32_t index = fabric->out_links[out];
        struct fabric_link *link = &fabric->links.items[index];
        if (link->tier == tier && link->bytes_per_s > limit)
            link->bytes_per_s = fabric->links.items[index ^ 1].bytes_per_s = limit;
    }
}
