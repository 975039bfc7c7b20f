/* A large run waits mostly for memory. Asking for several things ahead lets those waits overlap. */
#pragma once

#include "base/arena.h"

/* Any address will do, null too. */
static inline void prefetch(const void *start, size_t bytes)
{
    __asm__ volatile(""); /* or GCC drops the calls of a function that does nothing else */
#pragma GCC unroll 8
    for (size_t offset = 0; offset < bytes; offset += CACHE_LINE)
        __builtin_prefetch((const void *)((uintptr_t)start + offset)); // NOLINT(performance-no-int-to-ptr)
}
