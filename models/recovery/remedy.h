/* The built-in policies: tries actions in order, each on what those before it left, until the job could run. */
#pragma once

#include "models/recovery/ground.h"
#include "models/recovery/health.h"

/* Built-in policies, none twice. */
struct actions {
    int32_t count;
    enum policy_kind kinds[POLICY_SCRIPT];
};

void actions_add(struct actions *actions, enum policy_kind kind);
bool actions_include(const struct actions *actions, enum policy_kind kind);

struct remedy {
    /* What is asked. */
    struct actions actions;
    bool live;       /* the job has not been stopped, so ranks stay where they are unless an action moves them */
    bool regrow;     /* dropped replicas may come back */
    bool evict_slow; /* slow chips count as failed, as far as there are actions to take */

    /* What is found. */
    struct seating *seating;
    struct job_verdict verdict;
    bool took[POLICY_SCRIPT]; /* by action: whether it changed the seating */
    bool lacks_memory;        /* it would have dropped more replicas, had the rest fitted */
    int32_vec suspects;       /* scratch */
};

enum prospect {
    PROSPECT_UNKNOWN, /* `health->state` must first be simulated */
    PROSPECT_RUNS,    /* with `remedy->seating` */
    PROSPECT_WAITS,   /* for a repair */
    PROSPECT_LOST,    /* the policy gives the job up */
};

/* Sets `remedy->seating` to what a restart begins with: ranks go home, and replicas come back, where they can. */
void remedy_start(struct remedy *remedy, const struct ground *ground, const struct health *health,
                  const struct seating *current);

/* Changes nothing but the remedy and the health's scratch, so it may be called again. */
enum prospect remedy_find(struct remedy *remedy, const struct ground *ground, struct health *health,
                          const struct seating *current);
