/* Works out a lone pipelined tree by arithmetic, a lane at a time, as when a switch reduces. Its lanes must not be able
 * to slow each other, and must wait only for chunks of others, with no cycle among them. */
#pragma once

#include "models/runtime/shortcuts/link_loads.h"
#include "models/runtime/shortcuts/sandbox.h"

struct trees *trees_create(struct arena *arena, struct link_loads *loads);

/* Leaves the sandbox as running the wiring to its end would. False, having changed nothing, if that is no such tree. */
bool trees_run(struct trees *trees, struct sandbox *sandbox, struct wiring *wiring, const int64_t *start_ps);
