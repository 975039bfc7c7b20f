/* HyperX (Ahn et al., SC 2009): routers on a grid, with a link between any two that differ in one coordinate. A route
 * puts one coordinate right with each hop. */
#include "models/fabric/internal.h"

struct hyperx {
    struct tier_spec spec;
    int32_vec routers; /* along each dimension */
};

static const int32_vec *sides(const struct tier *tier)
{
    return &((const struct hyperx *)tier->spec.own)->routers;
}

static int32_t router_count(const struct tier *tier)
{
    int64_t count = 1;
    VEC_EACH(side, sides(tier))
        count = MIN(count * *side, INT32_MAX);
    return (int32_t)count;
}

static int32_t router_node(const struct tier *tier, int32_t chip)
{
    return tier->first_node + tier_domain(tier, chip) * router_count(tier) + tier_unit(tier, chip) / tier->spec.leaf;
}

static bool settle(struct tier *tier, int32_t chip_count, double *links, struct error *error)
{
    struct tier_spec *spec = &tier->spec;
    int32_t routers = router_count(tier);
    if (routers > spec->size)
        return FAIL(error, "there are more routers than the %d units that they join", spec->size);
    if (spec->leaf == 0)
        spec->leaf = (int32_t)divide_up(spec->size, routers);
    if ((int64_t)spec->leaf * routers < spec->size)
        return FAIL(error, "%d routers with %d units each cannot join %d", routers, spec->leaf, spec->size);
    tier_share_bandwidth(tier, 1);
    tier->node_count = tier->domains * routers;
    *links = chip_count;
    VEC_EACH(side, sides(tier))
        *links += 0.5 * tier->node_count * (*side - 1);
    return true;
}

static void wire(struct arena *arena, struct fabric *fabric, const struct tier *tier)
{
    for (int32_t chip = 0; chip < fabric->chip_count; chip++)
        fabric_add_link(arena, fabric, tier_link(tier, chip, router_node(tier, chip)));
    for (int32_t router = 0; router < tier->node_count; router++) {
        int32_t node = tier->first_node + router, stride = 1;
        VEC_EACH(side, sides(tier)) {
            for (int32_t step = 1; router / stride % *side + step < *side; step++)
                fabric_add_link(arena, fabric, tier_link(tier, node, node + step * stride));
            stride *= *side;
        }
    }
}

static void route(struct leg *leg)
{
    const struct tier *tier = &leg->fabric->tiers.items[leg->tier];
    int32_t last = router_node(tier, leg->to) - tier->first_node, stride = 1;
    leg_open(leg, 1);
    leg_step(leg, router_node(tier, leg->from), 0);
    VEC_EACH(side, sides(tier)) {
        int32_t steps = last / stride % *side - (leg->at - tier->first_node) / stride % *side;
        leg_step(leg, leg->at + steps * stride, 0);
        stride *= *side;
    }
    leg_step(leg, leg->to, 0);
}

static int32_t most_hops(const struct tier *tier, bool same_position)
{
    (void)same_position;
    return sides(tier)->count + 2;
}

/* Between routers, each link of a row of n carries one n-th of what a router's chips send. */
static double all_to_all_s(const struct tier *tier, double bytes_per_s)
{
    double most = 1 - 1.0 / tier->spec.size;
    VEC_EACH(side, sides(tier))
        most = MAX(most, *side > 1 ? (double)tier->spec.leaf / *side : 0);
    return tier->stride == 1 && tier->spec.size == (int64_t)tier->spec.leaf * router_count(tier) ? most / bytes_per_s
                                                                                                 : 0;
}

static const struct key keys[] = {
    {"routers", KEY_INTEGERS, FIELD(struct hyperx, routers), "Routers along each dimension, as in [4, 4].",
     .required = true, .min = 1, .max = FABRIC_CHIPS_MAX},
    {LEAF_KEY},
    {0},
};
static const struct section section = {keys, .include = &regular_tier_section, .size = sizeof(struct hyperx)};

const struct tier_kind hyperx_topology = {{"hyperx", "Routers on a grid, each row of which is a full mesh.", &section},
                                          .flat = true,
                                          .scale_out = true,
                                          .routings = "dimension-order",
                                          .switch_words = (const char *const[]){"router"},
                                          .settle = settle,
                                          .wire = wire,
                                          .route = route,
                                          .most_hops = most_hops,
                                          .all_to_all_s = all_to_all_s};
