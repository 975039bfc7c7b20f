/* Where tokens go in an expert layer. The experts' popularity is drawn once, for every layer and micro-batch. */
#pragma once

#include "models/workload/training/parallel/emit.h"
#include "models/workload/workload.h"

struct expert_shares {
    const double *by_member; /* the share of all routed tokens that each expert-parallel rank keeps */
    double imbalance;        /* the busiest rank's load, over what balanced routing would give it */
    double dropped;          /* the share that exceeds capacity */
    bool even;
    const struct dispatch *dispatch; /* null if every token goes straight to each of its experts */
};

/* One micro-batch's trip to the experts and back. */
struct expert_traffic {
    const struct call *dispatch, *combine;
    double routed_rows; /* of a whole expert-parallel group, before any are dropped */
};

struct expert_shares routing_draw(struct arena *arena, const struct training *training,
                                  const struct build_context *context);

/* `tokens` gives what each member of an expert-parallel group has to route. */
struct expert_traffic routing_traffic(struct writer *writer, const struct expert_shares *shares, const double *tokens);

/* The tokens that the experts of this member work on, with those of its expert-tensor-parallel peers. */
static inline double routing_rows(const struct training *training, const struct expert_shares *shares,
                                  const struct expert_traffic *traffic, int32_t member)
{
    return traffic->routed_rows * shares->by_member[member] * training->parallel.etp;
}
