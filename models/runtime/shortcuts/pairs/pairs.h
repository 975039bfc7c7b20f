/* Sends with no match and no messages. The sends and receives of one pair of ranks wait in line; once the first of each
 * has started and their links are free, both are given the ends of the send's outcome. A send of one flow that has to
 * share a link goes as a message. Whatever else happens, they get the matches that they would have had, and a send
 * under way is replayed. */
#pragma once

#include "models/runtime/internal.h"

/* As in hooks.h. */
bool pairs_hold(struct task *task, struct place *place);
bool pairs_start(struct task *task);
bool pairs_post(struct actor *actor, const struct op *op, struct stream *stream);
void pairs_settle(struct post *post);
bool pairs_await(struct post *post);

/* Null unless the event is the end of a wait for a post, or of a shift. */
struct actor *pairs_actor_of_event(const struct event *event);
bool pairs_event_lapsed(const struct event *event);
