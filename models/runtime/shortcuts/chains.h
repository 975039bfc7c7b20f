/* Pipelined broadcasts and reductions by arithmetic. Their members finish one after another and go on to the next call,
 * so such a call never waits to be reused. But if its flows can never slow each other, all of a lane's chunks follow
 * from those of the lane before, and are worked out in one pass as soon as both its ends have started. If a flow or a
 * fault touches a link that it still needs, the call is replayed up to the present and goes on as messages. */
#pragma once

#include "models/runtime/internal.h"

struct chains *chains_create(struct run *run);

/* As in hooks.h. */
bool chains_take_over(struct match *match);
bool chains_event_lapsed(const struct event *event);
