/* A plan laid on the fabric: each lane with its routes, and with the lanes that wait for it. When ranks are folded, it
 * has one lane for each class of lanes and one endpoint for each class of members; otherwise an endpoint is a member.
 */
#pragma once

#include "base/map.h"
#include "models/collective/plan.h"
#include "sim/network/network.h"

/* How the fabric's links appear to the engine. */
struct link_view {
    const struct fabric *fabric;
    const int32_t *rank_of_chip;   /* -1 for a chip outside the job */
    int32_t count;                 /* simulated links */
    const int32_t *class_of;       /* by fabric link */
    const int32_t *first_link;     /* by simulated link: the fabric link that stands for it */
    const int32_t *class_size;     /* by simulated link; null if nothing is folded */
    const bool *contended;         /* by simulated link: the solver must see it */
    const struct link_spec *specs; /* by simulated link */
    bool has_queueing;             /* some link has a `queueing_ps` */
    bool lossless;                 /* paths need their buffers; nothing is folded, and every link is contended */
    const bool *avoid;             /* by fabric link, or null */
    uint32_t route_epoch;          /* changes with `avoid` */
    int64_t rerouted_ps;           /* when that last was, if `route_epoch` is not 0 */
    struct route route;            /* scratch */
    int32_t *marks;                /* scratch, by simulated link: zero between uses */
};

struct wire_path {
    struct path path;    /* first, so that a path is its wire_path */
    double share_so_far; /* of the message, with the earlier paths */
};

typedef VEC(struct wire_path) path_vec;
typedef VEC(struct hop) hop_vec;

/* A stretch of the wiring's `indexes`. */
struct index_range {
    int32_t first, count;
};

/* What every message reads comes first. */
struct wire {
    int32_t count;
    int32_t path_count;
    const struct wire_path *paths;
    int64_t even_bytes; /* of every message, or -1 if they differ */
    int64_t stands_for; /* real lanes */
    int64_t before_ps;  /* as in the lane's cost, kept at hand */
    double padding;
    struct index_range leaders; /* pairs of wire and lead */
    struct index_range followers;
    int32_t to_leader, lead, to_follower; /* the first of each, by how many wires further on it is */
    bool meets_queues;                    /* a link of its paths has a `queueing_ps` */

    const struct lane *lane;
    int32_t from_endpoint, to_endpoint; /* -1 for a relay, and at both ends of a gate */
    int32_t blockers;                   /* ends to join and whole lanes to wait for */
    struct index_range after_left, after_arrived;
};

struct wiring_request {
    int32_t endpoint_count, priority;
    const struct plan *plan;
    const int32_t *chips; /* by member */
    uint64_t flow_key;
    uint64_t caller; /* equal for equal calls, whose cost already holds the queues that they make for each other */
    /* For folding; all null otherwise. */
    const int32_t *endpoint_of_member, *class_of_lane, *class_size;
};

/* What reusing an outcome reads comes first. */
struct wiring {
    struct memo *memo; /* what the shortcuts keep of it */
    struct link_view *view;
    int64_t message_count;
    int32_vec links;         /* all that it uses, each once; see wiring_links */
    int32_t contended_count; /* the first so many of those */
    uint32_t route_epoch;
    bool together; /* as in the plan */
    struct wiring_request request;

    struct arena *arena;
    VEC(struct wire) wires;
    struct index_range *endpoint_wires; /* by endpoint: a wire appears once for each end that is there */
    int32_t *indexes;
    struct exchange *spare_exchanges;
    path_vec paths; /* the wires' present ones... */
    hop_vec hops;   /* ...and theirs */
    struct in_flight *spare_messages;
};

/* Null, with an error, if two ends have no route. The request's arrays must outlive the wiring. */
struct wiring *wiring_create(struct arena *arena, struct link_view *view, const struct wiring_request *request,
                             struct error *error);

/* Whether another request for the same communicator differs only in the sizes of its messages, as the dispatches of two
 * layers do. If so its wiring can be a copy, which shares the routes. */
bool wiring_suits(const struct wiring *wiring, const struct wiring_request *request);
struct wiring *wiring_copy(const struct wiring *model, const struct wiring_request *request);

/* Routes it anew after links to avoid have changed. Flows under way keep their paths. */
void wiring_reroute(struct wiring *wiring);

/* Reuses an idle wiring of one lane, for the same plan with other chips and another length. */
bool wiring_renew(struct wiring *wiring, const struct wiring_request *request, struct error *error);

static inline bool wiring_is_fresh(const struct wiring *wiring)
{
    return wiring->route_epoch == wiring->view->route_epoch;
}

static inline void wiring_refresh(struct wiring *wiring)
{
    if (!wiring_is_fresh(wiring))
        wiring_reroute(wiring);
}

const int32_vec *wiring_links(struct wiring *wiring);
/* Replaces `links` with those that some of its wires use. */
void wiring_list_links(const struct wiring *wiring, const int32_vec *wires, struct arena *arena, int32_vec *links);

/* Equal for two lanes whose messages have the same sizes. */
uint64_t lane_sizes_hash(const struct plan *plan, const struct lane *lane);

/* The fabric node at one end of a lane. */
static inline int32_t lane_node(const struct plan *plan, const int32_t *chips, int32_t end)
{
    return end < plan->member_count ? chips[end] : plan->relays.items[end - plan->member_count];
}

/* The route that a lane asks for. Only a chip of the job forwards for PXN. */
struct route_request lane_route(const struct link_view *view, const struct wiring_request *request,
                                const struct lane *lane);

/* The part of a message that takes one of the wire's paths. */
static inline int64_t wire_path_bytes(const struct wire *wire, int32_t index, int64_t bytes)
{
    int64_t before = index ? (int64_t)(wire->paths[index - 1].share_so_far * (double)bytes) : 0;
    return (index + 1 < wire->path_count ? (int64_t)(wire->paths[index].share_so_far * (double)bytes) : bytes) - before;
}

/* What those bytes take up on the links. */
static inline int64_t wire_padded(const struct wire *wire, int64_t bytes)
{
    return wire->padding == 0 ? bytes : bytes + (int64_t)(wire->padding * (double)bytes);
}
