/* Greatest common divisors and least common multiples. */
#pragma once

#include <stdint.h>

static inline int64_t common_divisor(int64_t a, int64_t b)
{
    while (b != 0) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

static inline int64_t common_multiple(int64_t a, int64_t b)
{
    return a / common_divisor(a, b) * b;
}
