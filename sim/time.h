/* Simulated time: picoseconds in an int64_t, which spans 106 days. Names end in _ps. */
#pragma once

#include "base/common.h"

#define PS_PER_S 1000000000000
#define TIME_NEVER INT64_MAX

/* Rounds to the nearest; what is out of range is TIME_NEVER. */
static inline int64_t time_from_s(double seconds)
{
    double ps = seconds * 1e12 + 0.5;
    return ps < 9.2e18 ? (int64_t)ps : TIME_NEVER;
}

static inline double time_to_s(int64_t ps)
{
    return (double)ps / 1e12;
}

/* Stops at TIME_NEVER. */
static inline int64_t time_add(int64_t a_ps, int64_t b_ps)
{
    int64_t sum;
    return __builtin_add_overflow(a_ps, b_ps, &sum) ? TIME_NEVER : sum;
}

/* Of a time and a count that are not negative; it stops at TIME_NEVER. */
static inline int64_t time_times(int64_t time_ps, int64_t count)
{
    return __builtin_mul_overflow(time_ps, count, &time_ps) ? TIME_NEVER : time_ps;
}
