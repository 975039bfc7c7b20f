/* The table of topologies, and the keys that all with links of one speed share. */
#include "models/fabric/internal.h"

extern const struct tier_kind ring_topology, mesh_topology, torus_topology, full_mesh_topology, switch_topology,
    fat_tree_topology, pcie_tree_topology, dragonfly_topology, hyperx_topology, links_topology, long_haul_topology;
const struct kind *const tier_kinds[] = {&ring_topology.kind,      &mesh_topology.kind,      &torus_topology.kind,
                                         &full_mesh_topology.kind, &switch_topology.kind,    &fat_tree_topology.kind,
                                         &pcie_tree_topology.kind, &dragonfly_topology.kind, &hyperx_topology.kind,
                                         &links_topology.kind,     &long_haul_topology.kind, NULL};

static const char *refuse_bandwidths(struct arena *arena, const void *settings, const char **key)
{
    (void)arena;
    const struct tier_spec *spec = settings;
    *key = spec->chip_bytes_per_s > 0 ? "chip_bandwidth" : NULL;
    if (spec->bytes_per_s == 0 && spec->chip_bytes_per_s == 0)
        return "missing key 'bandwidth' (of one link) or 'chip_bandwidth' (of all of a chip's)";
    return spec->bytes_per_s > 0 && spec->chip_bytes_per_s > 0 ? "give `bandwidth` or `chip_bandwidth`, not both"
                                                               : NULL;
}

static const struct key regular_keys[] = {
    {"chip_bandwidth", KEY_BANDWIDTH, SPEC(chip_bytes_per_s),
     "Of all of a chip's links in this tier, in one direction.", .min = 1, .max = 1e15},
    {CABLES_KEY},
    {0},
};
const struct section regular_tier_section = {regular_keys, .refuse = refuse_bandwidths};
