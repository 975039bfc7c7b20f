#include "models/runtime/shortcuts/rings/lane.h"

#include "models/runtime/shortcuts/lone_wire.h"

bool wiring_is_ring(const struct wiring *wiring)
{
    VEC_EACH(wire, &wiring->wires) {
        bool follows = wire->leaders.count == 2 && wire->lead == 0;
        if (wire->count != wiring->wires.items[0].count || wire->path_count != 1 || wire->lane->slices != 1 ||
            wire->from_endpoint < 0 || wire->to_endpoint < 0 || wire->blockers != 2 ||
            (wire->leaders.count && !follows))
            return false;
    }
    return wiring->wires.count > 0;
}

static int64_t piece_bytes(const struct wiring *wiring, const struct wire *wire, bool longer)
{
    if (wire->even_bytes >= 0)
        return wire->even_bytes;
    return (wire->lane->length / wire->lane->pieces + longer) * wiring->request.plan->element_bytes;
}

static int32_t wrap(int64_t index, int32_t count)
{
    return (int32_t)((index % count + count) % count);
}

struct ring_lane ring_lane_of(const struct network *network, const struct wiring *wiring, const struct wire *wire)
{
    const struct lane *planned = wire->lane;
    struct ring_lane lane = {.latency_ps = wire->paths->path.latency_ps,
                             .piece = wrap(planned->first_piece, planned->pieces),
                             .step = wrap(planned->piece_step, planned->pieces),
                             .pieces = planned->pieces,
                             .longer = (int32_t)(planned->length % planned->pieces)};
    uint64_t rate = fair_rate_alone(network, &wire->paths->path);
    for (int longer = 0; longer <= (lane.longer > 0); longer++)
        lane.busy_ps[longer] = lane.busy_ps[1] = wire_busy_ps(wire, piece_bytes(wiring, wire, longer), rate);
    return lane;
}

void ring_lane_seek(struct ring_lane *lane, const struct wire *wire, int32_t message)
{
    if (lane->longer)
        lane->piece = wrap(wire->lane->first_piece + (int64_t)message * lane->step, lane->pieces);
}

void ring_messages_charge(struct ring_messages messages, const struct wiring *wiring, const struct wire *wire,
                          struct meter *meter, struct tally *tally)
{
    int64_t bytes = count_add_product(0, messages.count - messages.longer, piece_bytes(wiring, wire, false));
    bytes = count_add_product(bytes, messages.longer, piece_bytes(wiring, wire, true));
    wire_charge(wire, messages.count, bytes, (struct meter_span){messages.from_ps, messages.to_ps}, meter, tally);
}
