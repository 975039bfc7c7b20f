/* Who finds the rates of flows that share links: a cluster while they are few and move together, and otherwise the
 * solver, which keeps them, and whatever comes onto their links, until they end. */
#pragma once

#include "sim/network/fair/state.h"

/* Puts a flow on its links. It keeps its pace until the network settles. */
void sharing_enter(struct fair *fair, struct fair_flow *flow, const struct path *path, const struct pace *pace);
/* Takes any flow out of its cluster, or off its clock and out of the solver. */
void sharing_leave(struct fair *fair, struct fair_flow *flow);

/* After this the solver knows all that is on the link. */
void sharing_tell_solver(struct fair *fair, int32_t link);
/* Brings every rate up to date, and every clock with it. */
void sharing_solve(struct fair *fair, int64_t now_ps);
