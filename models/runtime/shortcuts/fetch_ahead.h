/* The ranks of a large job do not fit in the cache, and an event follows a chain of pointers through one of them. So
 * the chains of the next few events are followed side by side, a step at a time, and their waits for memory overlap. */
#pragma once

#include "models/runtime/internal.h"

/* Neither changes anything. The first is for the queue of a run with shortcuts... */
void fetch_ranks_ahead(const struct event *events, int32_t count);
/* ...and the second for a match whose endpoints are about to be done. */
void fetch_members_ahead(const struct match *match);
