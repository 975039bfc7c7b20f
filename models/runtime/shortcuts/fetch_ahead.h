/* The ranks of a large job do not fit in the cache, and an event follows a chain of pointers through one of them. So
 * the chains of the next few events are followed side by side, a step at a time, and their waits for memory overlap. */
#pragma once

#include "models/runtime/internal.h"

/* None changes anything. They are for the queue of a run with shortcuts... */
void fetch_ranks_ahead(const struct event *events, int32_t count);
/* ...for its network, whose flows these are about to finish... */
void fetch_flow_owners_ahead(const struct flow *const *flows, int32_t count);
/* ...and for a match whose endpoints are about to be done. */
void fetch_members_ahead(const struct match *match);
