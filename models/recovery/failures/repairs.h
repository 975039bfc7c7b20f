/* What becomes of drawn failures before their repair: they may wait for a crew, and may flap. */
#pragma once

#include "models/recovery/incident.h"

struct repair {
    int32_t incident;
    int64_t start_ns;
    struct fault *fault;
    const struct failure_class *class;
    const void *part; /* the same for all of one part's failures of that class */
};

typedef VEC(struct repair) repair_vec;

/* Lengthens the incidents that must wait for one of the crews, if those are counted, and splits those that flap. A
 * part does not fail while it waits, so some incidents come to start at NS_NEVER. */
void repairs_schedule(struct arena *arena, repair_vec *repairs, int32_t crews, double until_s, incident_vec *incidents);
