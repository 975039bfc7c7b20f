#include "models/runtime/messages/buffers.h"

static const struct tier *tier_of(const struct fabric *fabric, int32_t link)
{
    return &fabric->tiers.items[fabric->links.items[link].tier];
}

bool fabric_is_lossless(const struct fabric *fabric)
{
    VEC_EACH(tier, &fabric->tiers)
        if (tier->spec.transport.kind == TRANSPORT_LOSSLESS)
            return true;
    return false;
}

/* A chip's NIC serves its flows in turn, so only a switch's output has a queue for congestion control to keep. */
struct link_spec link_spec_of(const struct fabric *fabric, int32_t link)
{
    const struct fabric_link *own = &fabric->links.items[link];
    const struct tier_spec *tier = &tier_of(fabric, link)->spec;
    struct link_spec spec = {.latency_ps = own->latency_ps, .ports = MAX(own->cables, 1)};
    if (tier->transport.kind == TRANSPORT_LOSSLESS) {
        spec.pause_bytes = tier->transport.pause_bytes;
        spec.resume_bytes = tier->transport.resume_bytes;
    } else if (own->from >= fabric->chip_count) {
        spec.queueing_ps = tier->queueing_ps;
    }
    return spec;
}

/* The first dimension of a grid along which the link leads; 0 in any other tier. */
static int32_t dimension_of(const struct tier *tier, const struct fabric_link *link)
{
    int32_t dim = 0;
    while (tier_is_grid(tier) && dim + 1 < tier->spec.dim_count &&
           tier_coordinate(tier, link->from, dim) == tier_coordinate(tier, link->to, dim))
        dim++;
    return dim;
}

/* Within a dimension, buffers cannot wait for each other in a circle if paths climb the nodes' numbers and then fall.
 * So a path that climbs again after a fall moves to the next virtual channel, which on a ring is the dateline. A later
 * dimension starts from the lower of a pair of channels, and an earlier one takes the next pair. Where the tier has
 * too few, the path stays on the last, and may deadlock. */
static int32_t next_channel(const struct tier *tier, const struct fabric_link *from, const struct fabric_link *to,
                            int32_t channel)
{
    int32_t turn = dimension_of(tier, to) - dimension_of(tier, from);
    if (turn)
        return channel - channel % 2 + (turn < 0 ? 2 : 0);
    return channel + (from->to < from->from && to->to > to->from);
}

void path_choose_buffers(const struct fabric *fabric, const int32_t *links, int32_t count, struct path_buffers *buffers)
{
    for (int32_t hop = 0, channel = 0; hop < count; hop++) {
        const struct tier *tier = tier_of(fabric, links[hop]);
        /* Between tiers a chip passes data on through its memory, with flow control for each connection. */
        bool own_queue =
            !hop || tier_of(fabric, links[hop - 1]) != tier || tier->spec.transport.kind != TRANSPORT_LOSSLESS;
        channel = own_queue ? 0
                            : next_channel(tier, &fabric->links.items[links[hop - 1]], &fabric->links.items[links[hop]],
                                           channel);
        buffers->channels[hop] =
            (uint8_t)(own_queue ? OWN_QUEUE : MIN(channel, MAX(tier->spec.virtual_channels, 1) - 1));
        buffers->adaptive |= tier->spec.adaptive;
    }
}
