/* What the tiers' transports mean for the network: its model, each link's buffer, and the buffers that a path takes. */
#pragma once

#include "models/fabric/fabric.h"
#include "sim/network/network.h"

bool fabric_is_lossless(const struct fabric *fabric); /* in any tier */

struct link_spec link_spec_of(const struct fabric *fabric, int32_t link);

/* Fills `channels` and `adaptive` for a path over those links. */
void path_choose_buffers(const struct fabric *fabric, const int32_t *links, int32_t count,
                         struct path_buffers *buffers);
