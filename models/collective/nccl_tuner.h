/* Picks an algorithm and a protocol as NCCL 2.30 does (src/graph/tuning.cc): it estimates each as a latency plus bytes
 * over a bandwidth, and takes the least. The estimates are NCCL's beliefs. They decide what runs, and never how long
 * it takes, so where NCCL switches too early podsim shows the same bump. */
#pragma once

#include "models/collective/patterns/patterns.h"

struct nccl_tuner {
    const struct builder *builder;
    enum call_op op;
    enum protocol protocol; /* to estimate */
    double bytes, ranks, nodes, per_node;
    double inner, network, ring; /* bytes per second: in a node, over all its NICs, and the lesser */
    double ll_ceiling;           /* the same, for protocol LL */
    double nvls;                 /* the same, for reduction in the scale-up switches; 0 if they cannot */
};

/* Microseconds, by protocol. */
struct nccl_latency {
    double base, hop, network;
};

extern const struct nccl_latency nccl_ring_latencies[], nccl_tree_latencies[];

/* For a group on switches. */
void choose_as_nccl(struct builder *builder);
