/* What a fabric is made of, how far and wide it is, what it costs, and what one failure takes down. */
#pragma once

#include "base/value.h"
#include "models/fabric/system.h"

/* What `podsim topology --json` prints. Takes well under a second for 131,072 chips. */
struct value *topology_measure(struct arena *arena, const struct system *system);

/* Adds its `fault_domains` to the list. */
void topology_fault_domains(struct arena *arena, const struct system *system, struct value *list);

/* Physical parts: a link or a node of the fabric may stand for several. */
struct network_parts {
    int64_t links, optical_links, switches;
    double cost_usd, power_w;
};

/* Of one tier, or of all if `tier` is -1. Much quicker than topology_measure. With no price list, all is free. */
struct network_parts topology_parts(const struct system *system, int32_t tier);

/* What all the chips draw at full load. */
double topology_chips_power_w(const struct system *system);

/* The physical switches that a node stands for; 0 if a partly filled domain has no use for it. */
int32_t topology_switches_in(const struct fabric *fabric, int32_t node);
