/* Folding: finds ranks, lanes and links that must behave alike, so that one of each class is simulated for all.
 *
 * The job and the fabric become one graph of ranks, endpoints, communicators, lanes and links, coloured by program,
 * size, bandwidth and fault. Nodes that partition.h cannot tell apart see the same events at the same times, by
 * induction over time, since max-min rates depend on nothing but which flows share which links. No symmetry is assumed
 * or declared. */
#pragma once

#include "models/runtime/conditions.h"
#include "models/runtime/shortcuts/folding/openings.h"
#include "sim/partition.h"

/* The communicator that stands for a class of communicators. */
struct fold_comm {
    struct comm_id id;
    int32_t endpoint_count;
    int32_t *endpoint_of_member;
};

/* A real communicator in the graph. */
struct comm_node {
    struct comm_id id;
    int32_t node;                     /* its members' endpoints follow it */
    int32_t first_lane;               /* the node of the first lane... */
    uint64_t first_call, first_shape; /* ...of the call with these hashes, which for most is the only one */
    struct map later_lanes;           /* likewise, by the other calls' hashes */
};

struct fold {
    int32_t rank_class_count;
    int32_t *first_rank_like; /* by rank */
    struct openings openings; /* its `programs` are null unless only those are folded */
    int32_t link_count;       /* classes of links */
    int32_t *class_of_link, *first_link, *link_class_size;

    struct partition partition;
    VEC(struct comm_node *) comm_nodes;
    struct map comms; /* the same, by comm_key */
    struct fold_comm **comm_of_class;
    int32_t *endpoint_of_class;
};

/* Reads only the run's system, job and options, and leaves it some plans. Null if folding would be unsound, or would
 * save little. Only a run that is `starting` may have just its openings folded. */
const struct fold *fold_job(struct run *run, const effect_vec *effects, bool starting);

/* The communicator that stands for this one; `*member` becomes an endpoint in it. */
const struct fold_comm *fold_find_comm(const struct fold *fold, struct comm_id id, int32_t *member);

/* By lane of the call's plan. Null if the fold did not foresee that call, as when members' programs disagree. */
const int32_t *fold_lane_classes(const struct fold *fold, struct comm_id id, uint64_t call_hash);
