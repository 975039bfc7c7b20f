/* Reuse of a collective's result. A collective whose links are free is deferred: it claims them, and once its last
 * member has started, its result is looked up by the members' start times, or found in a sandbox. If a flow or a fault
 * touches a claimed link, the collective is replayed up to the present and goes on as messages. */
#pragma once

#include "models/runtime/internal.h"

/* As in hooks.h. Once an endpoint of a match is not taken over, none is. */
bool reuse_take_over(struct match *match, int32_t first, int32_t end);
bool reuse_event_lapsed(const struct event *event);
/* The one that the event is to end, if it is an endpoint's timer; otherwise null. */
struct task *reuse_task_of_event(const struct event *event);
