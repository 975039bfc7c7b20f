/* Call matching: the n-th calls of a communicator's members belong together, and become one exchange. */
#pragma once

#include "models/runtime/internal.h"

/* The communicator's next match, in which no call has been made. */
struct match *match_add(struct comm *comm, const struct op *op);

/* Gives a collective, send or receive its sequence number and its match, unless a shortcut holds it back. */
void match_issue(struct task *task);
void match_enter(struct task *task, struct comm *comm, int32_t endpoint);

/* The task has reached the head of its stream. */
void match_start(struct task *task);

/* Where its exchange runs when it is not deferred. */
struct exchange_site match_site(struct match *match);

/* These end an endpoint's task, if that has not ended, and then the match. */
void match_endpoint_done(void *object, int32_t endpoint);
void match_finished(void *object);

void match_held_up(void *object, const struct wire *wire, const struct holdup *holdup);

/* The record of a lane's latest message. */
struct message_record match_message(const struct match *match, const struct lane_run *lane);
