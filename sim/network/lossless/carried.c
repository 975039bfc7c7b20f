/* What a flow has carried over each of its links. */
#include "sim/network/fair/fair.h"
#include "sim/network/lossless/state.h"

#include <math.h>

/* On the wire, with the part of a chunk that is being sent. */
static int64_t carried_bytes(const struct stage *stage, int64_t now_ps)
{
    const struct lossless_flow *flow = stage->flow;
    if (flow->state != FLOW_CHUNKED)
        return flow->delivered_bytes + (flow->state == FLOW_FLUID ? fair_carried_bytes(flow->fluid, now_ps) : 0);
    const struct link *link = stage->link;
    if (!link->sending || link->sending->stage != stage || link->ps_per_byte == 0)
        return stage->sent_bytes;
    double unsent = ceil((double)(link->due_ps - now_ps) / link->ps_per_byte);
    return stage->sent_bytes + (int64_t)MAX(0, (double)link->sending->bytes - unsent);
}

int64_t payload_bytes(const struct flow *flow, int64_t wire_bytes)
{
    return wire_bytes ? (int64_t)((uint128)wire_bytes * (uint64_t)flow->bytes / (uint64_t)flow->wire_bytes) : 0;
}

void meter_flow(struct lossless_flow *flow, int64_t now_ps)
{
    VEC_EACH(stage, &flow->stages) {
        int64_t bytes = MAX(0, payload_bytes(&flow->flow, carried_bytes(stage, now_ps)) - stage->metered_bytes);
        meter_add(flow->network->network.meter, stage->link->number, flow->metered_ps, now_ps, bytes);
        stage->metered_bytes += bytes;
    }
    flow->metered_ps = now_ps;
}
