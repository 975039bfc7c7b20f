/* A machine: its chips, the fabric between them, how they are packaged, and what the parts cost. */
#pragma once

#include "models/fabric/chip.h"
#include "models/fabric/fabric.h"

/* A part that carries more or less than `bytes_per_s` is priced in proportion; with 0, each physical one counts once.
 */
struct price {
    double usd, watts;
    double bytes_per_s;
    int32_t radix; /* for a port: how many one switch has; 0 for any number */
};

struct price_list {
    const char *name;
    struct price copper_link, optical_link; /* the whole link, with both of its ends */
    struct price scale_up_port, scale_out_port;
    struct price nic, ocs_port;
    struct price long_haul_link, long_haul_km; /* its ends, and each kilometre between them */
    double chip_usd;                           /* 0 if unknown */
};

struct system {
    const char *name; /* the preset's, or null */
    const struct fabric *fabric;
    VEC(struct chip) chip_kinds;
    const int32_t *kind_of_chip; /* null if there is one kind */
    int32_t chips_per_node, chips_per_rack, racks_per_cdu;
    const char *library;             /* the preset's collective library, or null */
    const struct price_list *prices; /* for topology_measure */
    text_vec notes;                  /* what anyone who reads a result should know, such as how messages are striped */
};

static inline const struct chip *system_chip(const struct system *system, int32_t chip)
{
    return &system->chip_kinds.items[system->kind_of_chip ? system->kind_of_chip[chip] : 0];
}
