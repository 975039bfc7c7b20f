/* The spellings of units, for quantity.c. */
#pragma once

#include "scenarios/read/formats/quantity.h"

/* Two factors, so that "1.5 us" is the double nearest to 1.5e-6. */
struct scale {
    double times, over;
};

/* `unit` has no spaces, and "u" for micro. The error gives the cause alone. */
bool unit_scale(const char *unit, enum quantity quantity, struct scale *scale, struct error *error);
