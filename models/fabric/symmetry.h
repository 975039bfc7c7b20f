/* A chip's number as digits, each of which picks among parts of the fabric that are wired alike: a chip in its node, a
 * node under its leaf, a leaf under its spines, a place along a torus's axis. */
#pragma once

#include "models/fabric/fabric.h"

enum digit_kind {
    DIGIT_SWITCHED, /* a route depends only on whether the two ends differ in it */
    DIGIT_CLIQUE,   /* any two values have a link of their own */
    DIGIT_ROW,      /* of a ring or a mesh */
};

/* Its value is the chip's offset within the part that the next digit picks, over `stride`. */
struct digit {
    int32_t stride;
    enum digit_kind kind;
    bool nested; /* it lies under the same switches as the next digit, so it does not matter if that one differs */
};

typedef VEC(struct digit) digit_vec;

/* Innermost first. Returns null, or else why the fabric has no such digits, as in "hashes its routes". */
const char *fabric_digits(struct arena *arena, const struct fabric *fabric, digit_vec *digits);
