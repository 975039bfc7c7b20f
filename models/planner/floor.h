/* The least time that one member can spend in a call: its launch, and then its own messages at the full speed of its
 * own links. No message starts before both its ends have, so neither early peers nor an idle fabric make it less. */
#pragma once

#include "base/map.h"
#include "models/collective/plan.h"
#include "models/workload/training/parallel/routing.h"

#include <pthread.h>

/* Remembers answers, for any number of threads. Start one as `{.arena = arena, .lock = PTHREAD_MUTEX_INITIALIZER}`,
 * with an arena that nothing else uses meanwhile. */
struct floors {
    struct arena *arena;
    pthread_mutex_t lock;
    struct map known;
};

struct floor {
    double seconds; /* 0 if the call cannot be planned */
    bool together;  /* they count from when the last member starts it */
};

/* `key` is a hash of the request and the member. */
struct floor floor_of_call(struct floors *floors, uint64_t key, const struct plan_request *request, int32_t member);

/* With its `dispatch: auto` as the job will have it. One set of floors serves only layouts of one job. */
struct training floors_settle(struct floors *floors, const struct training *given, const struct build_context *context);
