/* A step of ring attention: an async batch of a send and a receive, a compute beside it, and a wait for the batch. Its
 * two calls are posts, and it has one event, for when the host goes on. If anything else needs to see it before that,
 * it gets the tasks that it would have. */
#pragma once

#include "models/runtime/shortcuts/pairs/pair.h"

/* As in hooks.h. */
bool shift_post(struct actor *actor, const struct op *batch, struct stream *stream);

/* For the actor of a post that is in one: that post's end has changed; or it is being settled. */
void shift_expect_end(const struct actor *actor);
void shift_settle(struct actor *actor);

/* Null unless the event is the end of one. */
struct actor *shift_actor_of_event(const struct event *event);
bool shift_event_lapsed(const struct event *event);
