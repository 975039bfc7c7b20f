/* Rings by arithmetic. If an exchange runs alone and its flows can never slow each other, each message takes a known
 * time, and starts when its lane's last has left and its neighbour's has arrived. A round is then one pass over an
 * array, with no event and no flow. */
#pragma once

#include "models/runtime/shortcuts/link_loads.h"
#include "models/runtime/shortcuts/sandbox.h"

struct lockstep;

/* `loads` is scratch. */
struct lockstep *lockstep_create(struct arena *arena, struct link_loads *loads);

/* Leaves in a cleared sandbox what running the wiring to its end would. False, having changed nothing, if it cannot, or
 * if it is told to stop. Every endpoint must have a start. */
bool lockstep_run(struct lockstep *lockstep, struct sandbox *sandbox, struct wiring *wiring, const int64_t *start_ps);
