/* Something worth noting that happened in a run: a fault, an alarm or a recovery action. */
#pragma once

#include "base/vec.h"

struct logged_event {
    int32_t repeat; /* of a campaign */
    double time_s;
    const char *kind, *target, *detail;
};

typedef VEC(struct logged_event) event_vec;
