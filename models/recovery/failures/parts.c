#include "models/recovery/failures/parts.h"

#include "models/fabric/topology.h"

#include <stdlib.h>

/* A chip's link fails whole. Between switches, each cable of a bundle fails alone. */
static void list_links(struct arena *arena, const struct fabric *fabric, const struct failure_class *class,
                       part_vec *parts)
{
    for (int32_t id = 0; id < fabric->links.count; id += 2) {
        const struct fabric_link *link = &fabric->links.items[id];
        bool of_chip = fabric_link_lower_end(link) < fabric->chip_count;
        if ((class->tier >= 0 && link->tier != class->tier) ||
            class->links == (of_chip ? LINKS_BETWEEN_SWITCHES : LINKS_OF_CHIPS))
            continue;
        struct component part = {.id = id, .chip = -1, .bundle = of_chip ? 1 : link->cables};
        if (of_chip) {
            part.id += link->from >= fabric->chip_count;
            part.chip = fabric->links.items[part.id].from;
        }
        for (int32_t cable = 0; cable < part.bundle; cable++)
            VEC_PUSH(arena, parts, part);
    }
}

static void list_switches(struct arena *arena, const struct fabric *fabric, int32_t only_tier, part_vec *parts)
{
    VEC_EACH(tier, &fabric->tiers) {
        if (only_tier >= 0 && tier - fabric->tiers.items != only_tier)
            continue;
        for (int32_t node = tier->first_node; node < tier->first_node + tier->node_count; node++) {
            if (fabric->first_out[node] == fabric->first_out[node + 1])
                continue;
            int32_t nearest = fabric->links.items[fabric->out_links[fabric->first_out[node]]].to;
            struct component part = {node, nearest < fabric->chip_count ? nearest : -1, 0,
                                     topology_switches_in(fabric, node)};
            for (int32_t copy = 0; copy < part.bundle; copy++)
                VEC_PUSH(arena, parts, part);
        }
    }
}

static int compare_parts(const void *left, const void *right)
{
    const struct component *a = left, *b = right;
    return a->chip != b->chip ? a->chip - b->chip : a->id - b->id;
}

part_vec parts_list(struct arena *arena, const struct system *system, const struct failure_class *class)
{
    part_vec parts = {0};
    enum domain domain = class->fault.kind->component;
    if (!fault_is_on_links(class->fault.kind)) {
        int32_t count = domain_count(system, domain), chips = domain_chips(system, domain);
        for (int32_t id = 0; id < count; id++)
            for (int32_t ordinal = 0; ordinal < MAX(1, class->pumps); ordinal++)
                VEC_PUSH(arena, &parts, (struct component){id, id * chips, ordinal, 1});
        return parts;
    }
    if (domain == DOMAIN_SWITCH)
        list_switches(arena, system->fabric, class->tier, &parts);
    else
        list_links(arena, system->fabric, class, &parts);
    VEC_SORT(&parts, compare_parts);
    for (int32_t i = 1; i < parts.count; i++)
        if (parts.items[i].chip == parts.items[i - 1].chip)
            parts.items[i].ordinal = parts.items[i - 1].ordinal + 1;
    return parts;
}

int32_t parts_from_chip(const part_vec *parts, int32_t chip)
{
    int32_t low = 0, high = parts->count;
    while (low < high) {
        int32_t middle = low + (high - low) / 2;
        if (parts->items[middle].chip < chip)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct fault part_fault(const struct system *system, const struct fault *model, const struct component *part)
{
    const struct fabric *fabric = system->fabric;
    struct fault fault = *model;
    fault.target = fault.kind->component;
    fault.index = part->id;
    fault.pump += part->ordinal;
    if (!fault_is_on_links(fault.kind))
        return fault;

    fault.factor = part->bundle == 1 ? model->factor : 1 - (1 - model->factor) / part->bundle;
    if (fault.target == DOMAIN_SWITCH) {
        fault.links.items = &fabric->out_links[fabric->first_out[part->id]];
        fault.links.count = fabric->first_out[part->id + 1] - fabric->first_out[part->id];
    } else {
        fault.links.items = (int32_t *)&part->id;
        fault.links.count = 1;
    }
    return fault;
}
