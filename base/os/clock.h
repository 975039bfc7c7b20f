/* The machine's clocks, for pacing work. No simulated time comes from them. */
#pragma once

#include <time.h>

static inline double clock_read_s(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline double clock_wall_s(void)
{
    return clock_read_s(CLOCK_MONOTONIC);
}

static inline double clock_thread_s(void)
{
    return clock_read_s(CLOCK_THREAD_CPUTIME_ID);
}
