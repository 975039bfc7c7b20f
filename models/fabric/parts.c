/* The physical parts that a fabric takes, given the reach of copper and the radix of a switch, and what they cost. */
#include "models/fabric/internal.h"
#include "models/fabric/topology.h"

#include <math.h>
#include <stdlib.h>

struct purchase {
    const struct fabric *fabric;
    const struct tier *tier;
    const struct price_list *prices;
    int32_t rack; /* chips in one; copper reaches no further */
    double links, optical_links, ocs_ports, switches, cost_usd, power_w;
};

int32_t topology_switches_in(const struct fabric *fabric, int32_t node)
{
    const struct tier *tier = fabric_switch_tier(fabric, node);
    int64_t width = tier->level[tier_level_of(tier, node)].node_width;
    return fabric_degree(fabric, node) > 0 ? (int32_t)MIN(width * tier->spec.planes, INT32_MAX) : 0;
}

/* `count` parts for each of the link's cables. */
static void buy(struct purchase *purchase, const struct price *price, const struct fabric_link *link, double count)
{
    double amount = price->bytes_per_s > 0 ? (double)link->bytes_per_s / price->bytes_per_s : link->cables;
    amount *= link->cables > 0 ? count : 0;
    purchase->cost_usd += amount * price->usd;
    purchase->power_w += amount * price->watts;
}

static void buy_cables(struct purchase *purchase, const struct fabric_link *link, double copper, double optical)
{
    purchase->links += (copper + optical) * link->cables;
    purchase->optical_links += optical * link->cables;
    buy(purchase, &purchase->prices->copper_link, link, copper);
    buy(purchase, &purchase->prices->optical_link, link, optical);
}

/* A link with a chip at one end or both, of which `in_rack` is the share that stays in a rack. */
static void buy_chip_link(struct purchase *purchase, const struct fabric_link *link, double in_rack)
{
    const struct tier_spec *spec = &purchase->tier->spec;
    double copper = spec->medium != MEDIUM_BY_REACH ? spec->medium == MEDIUM_COPPER : spec->scale_out ? 0 : in_rack;
    buy_cables(purchase, link, copper, 1 - copper);
    if (spec->scale_out)
        buy(purchase, &purchase->prices->nic, link, MAX(link->from, link->to) < purchase->fabric->chip_count ? 2 : 1);
}

/* Whether the link is one of those that a switch needs to join its neighbours: in a tree, the ones from below. */
static bool is_joined(const struct tier *tier, const struct fabric_link *link)
{
    return tier_level_of(tier, link->to) <= tier_level_of(tier, link->from);
}

/* A switch with more neighbours than its radix is a non-blocking folded Clos network of smaller ones. Each further
 * level takes one more link and two more ports for each of its links. */
static void buy_switch(struct purchase *purchase, int32_t node)
{
    const struct fabric *fabric = purchase->fabric;
    const struct tier *tier = purchase->tier;
    const struct price *port =
        tier->spec.scale_out ? &purchase->prices->scale_out_port : &purchase->prices->scale_up_port;
    const int32_t *first = fabric->out_links + fabric->first_out[node], *end = first + fabric_degree(fabric, node);
    const struct fabric_link *links = fabric->links.items;
    double radix = tier->spec.radix > 0 ? tier->spec.radix : port->radix, neighbours = 0, chips = 0, ports = 0;
    for (const int32_t *out = first; out < end; out++) {
        const struct fabric_link *link = &links[*out];
        bool another = out == first || links[out[-1]].to != link->to;
        neighbours += another && link->cables > 0 && is_joined(tier, link);
        chips += another && link->to < fabric->chip_count;
    }
    int32_t added_levels = 0;
    while (radix > 0 && neighbours > radix * pow(floor(radix / 2), added_levels))
        added_levels++;
    /* A leaf stands in a rack with as many of its chips as fit there. */
    double in_rack = fmin(1, purchase->rack / (added_levels > 0 ? floor(radix / 2) : fmax(chips, 1)));
    for (const int32_t *out = first; out < end; out++) {
        const struct fabric_link *link = &links[*out];
        int32_t added = is_joined(tier, link) ? added_levels : 0;
        bool between_switches = link->to >= fabric->chip_count && link->to < node;
        bool on_board = tier->spec.kind->pcie;
        ports += (1.0 + 2 * added) * link->cables;
        buy(purchase, port, link, 1 + 2 * added);
        if (between_switches && tier->spec.kind->between_sites) {
            buy(purchase, &purchase->prices->long_haul_link, link, 1);
            buy(purchase, &purchase->prices->long_haul_km, link, tier->spec.distance_km);
        }
        buy_cables(purchase, link, between_switches && on_board, added + (between_switches && !on_board));
        if (link->to < fabric->chip_count)
            buy_chip_link(purchase, link, in_rack);
    }
    purchase->switches += fmax(topology_switches_in(fabric, node), added_levels > 0 ? ceil(ports / radix) : 0);
}

/* Whether the link leaves a cube by a face, to another or round to itself. */
static bool is_circuit(const struct tier *tier, const struct fabric_link *link)
{
    int32_t side = tier->spec.kind->wraps ? tier->spec.ocs_cube : 0;
    for (int32_t dim = 0; side > 0 && dim < tier->spec.dim_count; dim++) {
        int32_t from = tier_coordinate(tier, link->from, dim), to = tier_coordinate(tier, link->to, dim);
        if (from / side != to / side || abs(from - to) > 1)
            return true;
    }
    return false;
}

static void buy_tier(struct purchase *purchase)
{
    const struct fabric *fabric = purchase->fabric;
    const struct tier *tier = purchase->tier;
    int32_t rack[TIER_DIMS_MAX], units = purchase->rack / tier->stride;
    for (int32_t dim = 0, left = units; dim < tier->spec.dim_count; left /= rack[dim++])
        rack[dim] = tier->spec.kind->rack_box ? 1 : MAX(MIN(tier->spec.dims[dim], left), 1);
    if (tier->spec.kind->rack_box)
        tier->spec.kind->rack_box(tier, units, rack);
    for (int32_t index = tier->first_link; index < tier->first_link + tier->link_count; index += 2) {
        const struct fabric_link *link = &fabric->links.items[index];
        if (MAX(link->from, link->to) >= fabric->chip_count)
            continue;
        bool circuit = is_circuit(tier, link), in_rack = !circuit;
        purchase->ocs_ports += 2.0 * circuit * link->cables;
        buy(purchase, &purchase->prices->ocs_port, link, 2 * circuit);
        for (int32_t dim = 0; dim < tier->spec.dim_count; dim++)
            in_rack &=
                tier_coordinate(tier, link->from, dim) / rack[dim] == tier_coordinate(tier, link->to, dim) / rack[dim];
        buy_chip_link(purchase, link, in_rack);
    }
    for (int32_t node = tier->first_node; node < tier->first_node + tier->node_count; node++)
        buy_switch(purchase, node);
}

struct network_parts topology_parts(const struct system *system, int32_t tier)
{
    static const struct price_list unpriced = {0};
    struct purchase purchase = {.fabric = system->fabric,
                                .prices = system->prices ? system->prices : &unpriced,
                                .rack = system->chips_per_rack};
    for (int32_t index = 0; index < system->fabric->tiers.count; index++) {
        purchase.tier = &system->fabric->tiers.items[index];
        if (tier < 0 || tier == index)
            buy_tier(&purchase);
    }
    if (purchase.prices->ocs_port.radix > 0)
        purchase.switches += ceil(purchase.ocs_ports / purchase.prices->ocs_port.radix);
    return (struct network_parts){llround(purchase.links), llround(purchase.optical_links), llround(purchase.switches),
                                  purchase.cost_usd, purchase.power_w};
}
