/* Skips the repeated rounds of an exchange that runs alone. When its whole state, relative to the clock and to the
 * lanes' counts, is what it was some rounds ago, the same stretch must follow again until a lane nears its end. */
#pragma once

#include "models/runtime/messages/exchange.h"

struct rounds;

struct rounds *rounds_create(struct arena *arena);

/* False if no lane is long and even enough to be worth watching. */
bool rounds_begin(struct rounds *rounds, struct exchange *exchange);

/* Call after each instant. It may move the exchange, its engine and its tally on to a time before `until_ps`. */
void rounds_skip(struct rounds *rounds, int64_t until_ps);
