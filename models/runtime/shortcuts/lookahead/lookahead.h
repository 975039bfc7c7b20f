/* Lookahead: the members of a communicator run through their computes and its collectives by arithmetic, ahead of the
 * clock, as a tensor-parallel group does through a layer. Each then has one event, where it reaches anything else.
 *
 * That is sound while the communicator leases its links and its members' speeds hold. If either changes, each member
 * is put into the operation that it would be in by then, and goes on as usual. */
#pragma once

#include "models/runtime/internal.h"

/* As in hooks.h. */
bool lookahead_begin(struct actor *actor, const struct op *op);
void lookahead_catch_up(struct lease *lease);
bool lookahead_event_lapsed(const struct event *event);

void lookahead_catch_up_all(struct run *run);

/* The actor that the event would set going, if it is a lookahead's; otherwise null. */
struct actor *lookahead_actor_of_event(const struct event *event);
