#include "models/fabric/topology.h"

#include "models/fabric/metrics.h"

/* The fields that the whole fabric and each tier share. */
static void put_measures(struct value *map, const struct system *system, int32_t tier)
{
    struct arena *scratch = arena_create(map->arena);
    struct fabric_view view = fabric_view(scratch, system->fabric, tier);
    struct network_parts parts = topology_parts(system, tier);
    struct metric diameter = view_diameter(scratch, &view), bisection = view_bisection(scratch, &view);
    value_put_number(map, "chips", view.graph->chip_count);
    value_put_number(map, "links", (double)parts.links);
    value_put_number(map, "optical_links", (double)parts.optical_links);
    value_put_number(map, "switches", (double)parts.switches);
    value_put_number(map, "diameter", diameter.value);
    value_put_bool(map, "diameter_exact", diameter.exact);
    value_put_number(map, "bisection_bytes_per_s", bisection.value);
    value_put_bool(map, "bisection_exact", bisection.exact);
    value_put_number(map, "cost_usd", parts.cost_usd);
    value_put_number(map, "power_w", parts.power_w);
    arena_destroy(scratch);
}

static void put_tier(struct value *map, const struct system *system, int32_t index)
{
    const struct tier *tier = &system->fabric->tiers.items[index];
    const struct tier_spec *spec = &tier->spec;
    value_put_text(map, "kind", spec->kind->kind.name);
    value_put_text(map, "network", spec->scale_out ? "scale-out" : "scale-up");
    if (spec->technology)
        value_put_text(map, "technology", spec->technology);
    value_put_number(map, "size", spec->size);
    if (spec->kind->describe)
        spec->kind->describe(tier, map);
    value_put_number(map, "domains", tier->domains);
    value_put_number(map, "chip_bytes_per_s", (double)spec->chip_bytes_per_s);
    put_measures(map, system, index);
}

double topology_chips_power_w(const struct system *system)
{
    double power_w = 0;
    for (int32_t chip = 0; chip < system->fabric->chip_count; chip++)
        power_w += system_chip(system, chip)->power_w;
    return power_w;
}

static void put_chips(struct value *map, const struct system *system)
{
    int32_t *counts = NEW_ARRAY(map->arena, int32_t, system->chip_kinds.count);
    for (int32_t chip = 0; chip < system->fabric->chip_count; chip++)
        counts[system->kind_of_chip ? system->kind_of_chip[chip] : 0]++;
    struct value *kinds = value_put_list(map, "chip_kinds");
    for (int32_t index = 0; index < system->chip_kinds.count; index++) {
        if (counts[index] == 0)
            continue;
        struct value *kind = value_put_map(kinds, NULL);
        value_put_text(kind, "name", system->chip_kinds.items[index].name);
        value_put_number(kind, "count", counts[index]);
    }
    value_put_number(map, "chips_power_w", topology_chips_power_w(system));
    if (system->prices && system->prices->chip_usd > 0)
        value_put_number(map, "chips_cost_usd", system->prices->chip_usd * system->fabric->chip_count);
}

struct value *topology_measure(struct arena *arena, const struct system *system)
{
    struct value *map = value_create(arena, VALUE_MAP);
    if (system->name)
        value_put_text(map, "preset", system->name);
    put_measures(map, system, -1);
    value_put_text(map, "prices", system->prices && system->prices->name ? system->prices->name : "custom");
    put_chips(map, system);
    struct value *tiers = value_put_list(map, "tiers");
    for (int32_t tier = 0; tier < system->fabric->tiers.count; tier++)
        put_tier(value_put_map(tiers, NULL), system, tier);
    struct arena *scratch = arena_create(arena);
    topology_fault_domains(scratch, system, value_put_list(map, "fault_domains"));
    arena_destroy(scratch);
    return map;
}
