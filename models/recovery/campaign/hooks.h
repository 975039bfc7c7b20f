/* Puts a repeat's questions to its list of policies. Scripts are shown symptoms, and never the history. */
#pragma once

#include "models/recovery/campaign/repeat.h"

/* These two set `repeat->failed` if a script does. */
void hooks_open(struct repeat *repeat);

/* For on_failure, and for on_slow below `evict_below`, built-in policies answer with themselves. */
struct answer hooks_ask(struct repeat *repeat, enum hook hook);

void hooks_close(struct repeat *repeat);
