/* A fabric as the simulator sees it: nodes, directed links, and routes computed on demand. Read-only once built, so
 * threads may share it. */
#pragma once

#include "base/error.h"
#include "base/format.h"
#include "models/fabric/tier.h"

/* One direction of a full-duplex link. Link i ^ 1 is the other direction. */
struct fabric_link {
    int32_t from, to; /* nodes: chips come first, then switches */
    uint64_t bytes_per_s;
    int64_t latency_ps;
    int32_t tier;
    /* The links that feed it cannot fill it, whatever the traffic, as with a non-blocking leaf's uplink. While it is
     * healthy and nothing is rerouted between switches, the rate solver leaves it out. */
    bool never_full;
    int32_t cables; /* the physical links that it stands for; 0 round a slice, or to a gateway */
};

/* Its end with the lower number, which is a chip if either is. */
static inline int32_t fabric_link_lower_end(const struct fabric_link *link)
{
    return MIN(link->from, link->to);
}

struct fabric {
    int32_t chip_count, node_count;
    VEC(struct fabric_link) links;
    VEC(struct tier) tiers; /* innermost first */
    /* The links that leave node n are out_links[first_out[n]] up to out_links[first_out[n + 1]], in order of `to`. */
    int32_t *first_out, *out_links;
    int32_t *out_ends; /* the `to` of each of `out_links`, side by side for searching */
};

/* `chip_count` may leave the last domains partly filled; 0 fills them. Null, with an error that starts with the
 * tier's number, if the tiers make no sense or are too large. */
struct fabric *fabric_build(struct arena *arena, const struct tier_spec *specs, int32_t tier_count, int32_t chip_count,
                            struct error *error);

/* Slows a chip's links in a tier, as an older chip's would be. It never speeds one up. Not for a `links` tier, and only
 * before the fabric is shared. */
void fabric_limit_chip(struct fabric *fabric, int32_t tier, int32_t chip, uint64_t chip_bytes_per_s);

/* A message takes one or more paths at once, and is split among them in proportion to `share`. */
struct route_path {
    int32_t first, count; /* its stretch of the route's `links` */
    double share;         /* the shares of a route sum to 1 */
};

/* Start one as `{.arena = arena}`, and reuse it from call to call. */
struct route {
    struct arena *arena;
    VEC(struct route_path) paths;
    int32_vec links;
    struct route_scratch *scratch;
};

struct route_request {
    int32_t from, to;  /* chips; or, for reduction in a switch, that switch at one end or both */
    uint64_t flow_key; /* what ECMP hashes, besides the ends */
    const bool *avoid; /* by link, or null: where the usual route has such a link, take a shortest one with none */
    bool pxn;          /* go by way of fabric_pxn_proxy */
    const struct detours *detours; /* the call that the message is part of; null takes no detours */
};

/* NCCL's PXN: the chip beside `from` that is on the rail of `to`, and whose NIC a send can leave through. It is `from`
 * itself if the two share a rail, if the network has no rails, or if no scale-up link but PCIe leads to such a chip. */
int32_t fabric_pxn_proxy(const struct fabric *fabric, int32_t from, int32_t to);

/* False if there is no way. From a node to itself there is one path, with no links. */
bool fabric_route(const struct fabric *fabric, const struct route_request *request, struct route *route);

struct path_cost {
    int64_t latency_ps;       /* of its links, and of the chips that pass it on */
    uint64_t max_bytes_per_s; /* that those chips and a window allow; 0 for no limit */
};

/* A window counts as (1 + `window_padding`) times its size. */
struct path_cost fabric_path_cost(const struct fabric *fabric, const struct route *route, const struct route_path *path,
                                  double window_padding);

/* The innermost tier that has both chips in one domain; -1 for a chip and itself. */
int32_t fabric_common_tier(const struct fabric *fabric, int32_t chip, int32_t other);

/* The switch that a chip hangs on in a tier (the first, if it has several), or -1 if it has none. */
int32_t fabric_chip_switch(const struct fabric *fabric, int32_t tier, int32_t chip);

/* The switch above this one in a tree, or -1 at the top. With ECMP it is the first of several, and going up from any
 * two leaves of a tree still meets. */
int32_t fabric_parent_switch(const struct fabric *fabric, int32_t node);

/* A chip's number, or a switch's stable name such as "t1.leaf3". */
struct phrase fabric_node_name(const struct fabric *fabric, int32_t node);

/* The node with that name, or -1. A name may be that of one physical switch among several that act as one node, as
 * "t1.spine2" is in "t1.spines0": then `*share` is its part of each of the node's links, and otherwise 1. */
int32_t fabric_find_node(const struct fabric *fabric, const char *name, double *share);

/* These append one direction of each full-duplex link: the one that leaves `node`. A tier of -1 is any. */
void fabric_links_between(struct arena *arena, const struct fabric *fabric, int32_t node, int32_t other,
                          int32_vec *links);
void fabric_node_links(struct arena *arena, const struct fabric *fabric, int32_t node, int32_t tier, int32_vec *links);
