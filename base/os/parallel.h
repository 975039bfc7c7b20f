/* Independent pieces of work on several threads. */
#pragma once

#include "base/common.h"

/* The cores that this process may use. */
int32_t core_count(void);

/* Calls `work` once for each index below `count`, in no set order, on at most `threads` threads (0 is one for each
 * core), of which the caller's is one. Returns when all calls have. */
void parallel_for(int32_t count, int32_t threads, void (*work)(void *context, int32_t index), void *context);
