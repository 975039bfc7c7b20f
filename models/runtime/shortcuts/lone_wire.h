/* The messages of a wire that has one path, while nothing slows them. */
#pragma once

#include "models/runtime/messages/exchange.h"
#include "sim/network/fair/fair.h"

/* From when one is ready until it has left. `rate` is the path's fair_rate_alone. */
static inline int64_t wire_busy_ps(const struct wire *wire, int64_t bytes, uint64_t rate)
{
    return time_add(wire->before_ps, fair_sending_ps(wire_padded(wire, bytes), rate));
}

/* Adds so many, of those bytes in all, to the meter and, but for `simulated` and the last arrival, to the tally. */
static inline void wire_charge(const struct wire *wire, int32_t count, int64_t bytes, struct meter_span span,
                               struct meter *meter, struct tally *tally)
{
    const struct path *path = &wire->paths->path;
    for (const struct hop *hop = path->hops; hop < path->hops + path->hop_count; hop++)
        meter_add(meter, hop->link, span.from_ps, span.to_ps, bytes * hop->weight);
    tally->messages += count * wire->stands_for;
    tally->bytes = count_add_product(tally->bytes, wire->stands_for, bytes);
}
