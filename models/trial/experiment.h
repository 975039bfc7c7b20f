/* Everything that a scenario says, as the models take it. */
#pragma once

#include "models/workload/workload.h"

struct experiment {
    uint64_t seed;
    const struct system *system;
    const struct facility *facility; /* cooling, sensors and control plane; null if there is none */
    const struct runtime_settings *runtime;
    struct workload workload;
    const struct placement *placement; /* null is the default */
    const struct fault_list *faults;   /* null if there are none */
    const struct recovery *recovery;   /* null if there is no policy */
    const struct campaign *campaign;   /* null for a single run */
};
